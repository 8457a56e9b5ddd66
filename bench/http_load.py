"""MCP callers on loopback, each with its own session, keep-alive connection and one call in flight.

An HTTP library would take more CPU than the gateways do, and they share the cores with it.
"""

import json
import re
import selectors
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack

from common import INITIALIZE, INITIALIZED, REVISION, BenchError, Json, encode, request, require, text_of

PATIENCE_SECONDS = 30
LENGTH = re.compile(rb"\r\ncontent-length: *(\d+)", re.IGNORECASE)
SESSION = re.compile(rb"\r\nmcp-session-id:[^\r]*", re.IGNORECASE)


def unchunk(data: bytes) -> bytes | None:
    """The body, once its last chunk has come."""
    body = b""
    while True:
        size, found, data = data.partition(b"\r\n")
        if not found or len(data) < (length := int(size, 16)) + 2:
            return None
        if length == 0:
            return body
        body, data = body + data[:length], data[length + 2 :]


class Caller:
    def __init__(self, connection: socket.socket, name: int, params: Json, acks_at_once: bool) -> None:
        """`params` are those of a `tools/call` that echoes "TEXT"."""
        self.connection, self.name, self.acks_at_once = connection, name, acks_at_once
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.call = encode(request(0, "tools/call", params)).replace('"id":0', '"id":%d').replace("TEXT", "%s")
        self.number, self.text, self.received = 0, "", b""
        self.head = (
            b"POST /mcp HTTP/1.1\r\nhost: 127.0.0.1:%d\r\ncontent-type: application/json\r\n"
            b"accept: application/json, text/event-stream" % connection.getpeername()[1]
        )
        session = SESSION.search(self.exchange(request(0, "initialize", INITIALIZE)))
        self.head += f"\r\nmcp-protocol-version: {REVISION}".encode() + (session[0] if session else b"")
        self.exchange(INITIALIZED)

    def post(self, body: bytes) -> None:
        self.connection.sendall(b"%b\r\ncontent-length: %d\r\n\r\n%b" % (self.head, len(body), body))

    def receive(self) -> tuple[bytes, bytes] | None:
        """Reads once. The response's head and body, if that completes it."""
        received = self.connection.recv(1 << 16)
        require(received, "the server closed a connection")
        self.received += received
        head, found, rest = self.received.partition(b"\r\n\r\n")
        body = None
        if length := found and LENGTH.search(head):
            body = rest if len(rest) >= int(length[1]) else None
        elif found:
            body = unchunk(rest)
        if body is None:
            if self.acks_at_once:
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            return None
        if not head.startswith(b"HTTP/1.1 2"):
            raise BenchError(f"the server refused a request: {self.received!r}")
        self.received = b""
        return head, body

    def exchange(self, message: Json) -> bytes:
        """The response's head."""
        self.post(encode(message).encode())
        while not (response := self.receive()):
            pass
        return response[0]

    def start_call(self) -> None:
        self.number += 1
        self.text = f"caller {self.name} call {self.number}"
        self.post((self.call % (self.number, self.text)).encode())

    def check(self, body: bytes) -> None:
        if not body.startswith(b"{"):
            # An event stream ends with the answer.
            body = body.rpartition(b"data:")[2].partition(b"\n")[0]
        reply = json.loads(body)
        if reply.get("id") != self.number or text_of(reply) != self.text:
            raise BenchError(f"{self.text} got another's answer: {reply}")


def load(
    port: int, params: Json, callers: int, seconds: float, acks_at_once: bool, cpu_seconds: Callable[[], float]
) -> tuple[int, float, float]:
    """The calls answered, the seconds that took, and what `cpu_seconds` rose by meanwhile."""
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for name in range(callers):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS))
            selector.register(connection, selectors.EVENT_READ, Caller(connection, name, params, acks_at_once))
            # From here the selector bounds the wait, and a socket's own timeout costs a poll for each read and write.
            connection.settimeout(None)
        calls, cpu, started = 0, cpu_seconds(), time.perf_counter()
        for key in selector.get_map().values():
            key.data.start_call()
        while selector.get_map():
            events = selector.select(PATIENCE_SECONDS)
            elapsed = time.perf_counter() - started
            require(events and elapsed < seconds + PATIENCE_SECONDS, "a call was never answered")
            for key, _ in events:
                caller: Caller = key.data
                if response := caller.receive():
                    caller.check(response[1])
                    calls += 1
                    if elapsed < seconds:
                        caller.start_call()
                    else:
                        selector.unregister(caller.connection)
        return calls, time.perf_counter() - started, cpu_seconds() - cpu
