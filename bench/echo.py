"""An MCP server whose one tool returns its text at once: on stdio, or with `--http` on a free loopback port.

With `--listing FILE`, it lists the tools on that file's lines instead.
"""

import json
import os
import selectors
import socket
import sys

TOOL = {
    "name": "echo",
    "description": "Return the text.",
    "inputSchema": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
}


def listing() -> list[object]:
    if "--listing" not in sys.argv:
        return [TOOL]
    with open(sys.argv[sys.argv.index("--listing") + 1], "rb") as file:
        return [json.loads(line) for line in file]


def answer(line: bytes) -> bytes:
    """A line of JSON, or nothing for a notification."""
    message = json.loads(line)
    if "id" not in message:
        return b""
    outcome: dict[str, object]
    match message["method"]:
        case "tools/call":
            outcome = {"result": {"content": [{"type": "text", "text": message["params"]["arguments"]["text"]}]}}
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
            outcome = {"result": {"protocolVersion": "2025-11-25", **about}}
        case "tools/list":
            outcome = {"result": {"tools": listing()}}
        case "ping":
            outcome = {"result": {}}
        case _:
            outcome = {"error": {"code": -32601, "message": "Method not found"}}
    return json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}).encode() + b"\n"


def serve_stdio() -> None:
    rest = b""
    while received := os.read(0, 1 << 16):
        *lines, rest = (rest + received).split(b"\n")
        sys.stdout.buffer.write(b"".join(map(answer, lines)))
        sys.stdout.buffer.flush()


def serve_http() -> None:
    """Enough for the load generator, which writes each request whole and waits for its answer."""
    listener = socket.create_server(("127.0.0.1", 0))
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ, listener)
    print(f"serving http://127.0.0.1:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    while events := selector.select(timeout=600):
        for key, _ in events:
            if key.data is listener:
                connection, _ = listener.accept()
                selector.register(connection, selectors.EVENT_READ, connection)
            elif received := key.data.recv(1 << 16):
                body = answer(received.partition(b"\r\n\r\n")[2])
                head = b"HTTP/1.1 %b\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n"
                key.data.sendall(head % (b"200 OK" if body else b"202 Accepted", len(body)) + body)
            else:
                selector.unregister(key.data)
                key.data.close()


if __name__ == "__main__":
    serve_http() if "--http" in sys.argv else serve_stdio()
