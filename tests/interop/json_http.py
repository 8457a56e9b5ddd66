"""What the stand-in servers share: listening on loopback, reading a request, and answering or refusing it in JSON."""

import contextlib
import json
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

QUICK_RETRY = {"retry-after-ms": "10"}


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


def require(condition: object, message: str, status: int = 400) -> None:
    if not condition:
        raise Refusal(message, status)


class LoopbackServer(ThreadingHTTPServer):
    # The default of 5 stalls a burst of connections for a second.
    request_queue_size = 128

    def __init__(self, handler: type[BaseHTTPRequestHandler]) -> None:
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def announce_and_serve(self, path: str = "") -> None:
        with self:
            print(self.url + path, flush=True)
            self.serve_forever()


class QuietHandler(BaseHTTPRequestHandler):
    """Keeps connections open, answers without delay, and logs nothing."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # A client that exits resets its idle connection.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def read_body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("content-length", 0)))

    def send_json(self, status: int, reply: Json, headers: Mapping[str, str] | None = None) -> None:
        body = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
