"""An MCP server that misbehaves on request, in ways that no SDK would allow. It speaks the legacy revisions only."""

import argparse
import fcntl
import json
import os
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from queue import Queue

from json_http import Json, LoopbackServer, QuietHandler

Send = Callable[[str], None]

parser = argparse.ArgumentParser()
parser.add_argument("--journal", type=Path, required=True, help="gets a line for each start, write and cancellation")
parser.add_argument("--revision", default="2025-11-25")
parser.add_argument("--tools", type=Path, help="a JSON list to offer instead of the usual tools, read at each request")
parser.add_argument("--page-size", type=int, default=1000)
parser.add_argument("--cursor", choices=["repeat", "endless"])
parser.add_argument("--instructions", default="")
parser.add_argument("--start-delay", type=float, default=0)
parser.add_argument("--noisy", action="store_true", help="log to stdout")
parser.add_argument("--exclusive", action="store_true", help="hold a lock, and be slow to let it go")
parser.add_argument("--http", choices=["sessions", "stateless"], help="print a URL and serve there")
options = parser.parse_args()

READS = ["echo", "raw", "pid", "environment", "read_once_fatal", "count", "read_slowly"]
WRITES = ["write", "sleep", "freeze", "fork", "add_tool", "ask", "fail", "forget_sessions", "big"]
tools: list[Json] = [
    *({"name": name, "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": True}} for name in READS),
    *({"name": name, "inputSchema": {"type": "object"}} for name in WRITES),
    {"name": "drop_table", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": True}},
]
answers: dict[str, Queue[Json]] = {}
sessions: set[str] = set()
counted: list[None] = []
output_lock = threading.Lock()


def note(event: str) -> None:
    with options.journal.open("a") as journal:
        journal.write(event + "\n")


def message(**fields: object) -> str:
    return json.dumps({"jsonrpc": "2.0", **fields})


def list_tools(cursor: str | None) -> Json:
    offered = json.loads(options.tools.read_text()) if options.tools else tools
    start = int(cursor or 0)
    end = start + options.page_size
    if options.cursor == "repeat":
        return {"tools": offered, "nextCursor": "0"}
    more = end < len(offered) or options.cursor == "endless"
    return {"tools": offered[start:end], **({"nextCursor": str(end)} if more else {})}


def run_tool(params: Json, line: str, send: Send) -> object:
    """Returns what is to be the text of the result."""
    arguments = params.get("arguments", {})
    match params["name"]:
        case "echo":
            return line
        case "pid":
            return os.getpid()
        case "environment":
            return {"variables": dict(os.environ), "folder": os.getcwd()}
        case "count":
            counted.append(None)
            return len(counted)
        case "big":
            return "x" * int(arguments["bytes"])
        case "write" | "drop_table":
            note(f"write {arguments.get('key')}")
            if arguments.get("then_die"):
                print(f"panic: out of disk, token {os.environ.get('API_TOKEN')}", file=sys.stderr, flush=True)
                os._exit(3)
        case "read_once_fatal" if "read" not in options.journal.read_text():
            note("read")
            os._exit(3)
        case "sleep" | "read_slowly":
            note("sleep")
            for step in range(int(arguments["seconds"] * 10)):
                time.sleep(0.1)
                if arguments.get("progress"):
                    token = params["_meta"]["progressToken"]
                    send(message(method="notifications/progress", params={"progressToken": token, "progress": step}))
        case "fork":
            stubborn = ["sh", "-c", "trap '' TERM; exec sleep 120"]
            return [subprocess.Popen(stubborn, start_new_session=leaves).pid for leaves in (False, True)]
        case "add_tool":
            tools.append({"name": arguments["name"], "inputSchema": {"type": "object"}})
            if not arguments.get("silently"):
                send(message(method="notifications/tools/list_changed"))
        case "ask":
            key = uuid.uuid4().hex
            answers[key] = Queue()
            send(message(id=key, **arguments))
            return answers[key].get(timeout=30)
        case "forget_sessions":
            sessions.clear()
    return arguments


def answer(request: Json, line: str, send: Send) -> None:
    params = request.get("params", {})
    outcome: Json = {"error": {"code": -32601, "message": "Method not found"}}
    match request["method"], params.get("name"):
        case "initialize", _:
            note("initialize")
            time.sleep(options.start_delay)
            greeting = {"protocolVersion": options.revision, "instructions": options.instructions}
            info = {"name": "faulty", "version": "1"}
            outcome = {"result": {**greeting, "capabilities": {"tools": {}}, "serverInfo": info}}
        case "ping", _:
            outcome = {"result": {}}
        case "tools/list", _:
            outcome = {"result": list_tools(params.get("cursor"))}
        case "tools/call", "raw":
            send(f'{{"jsonrpc":"2.0","id":{json.dumps(request["id"])},"result":{params["arguments"]["json"]}}}')
            return
        case "tools/call", "fail":
            outcome = {"error": {"code": 4242, "message": f"no luck with {os.environ.get('API_TOKEN')}"}}
        case "tools/call", _:
            value = run_tool(params, line, send)
            text = value if isinstance(value, str) else json.dumps(value)
            outcome = {"result": {"content": [{"type": "text", "text": text}]}}
    send(message(id=request["id"], **outcome))


def receive(line: str) -> Json | None:
    """Deals with anything but a request, which it returns."""
    received: Json = json.loads(line)
    if "method" not in received:
        answers[received["id"]].put(received)
    elif received["method"] == "notifications/cancelled":
        note("cancelled")
    return received if "method" in received and "id" in received else None


def serve_stdio() -> None:
    def send(text: str) -> None:
        with output_lock:
            print(f"[INFO] sending\nworking... {text}" if options.noisy else text, flush=True)

    for line in sys.stdin:
        if options.noisy:
            print(f'{line}[db] row {{"id":{json.loads(line).get("id", 0)},"result":{{"rows":0}}}}', flush=True)
        if request := receive(line):
            name = request.get("params", {}).get("name")
            if name == "freeze":
                time.sleep(120)
            elif name in ("sleep", "read_slowly", "ask"):
                threading.Thread(target=answer, args=(request, line, send), daemon=True).start()
            else:
                answer(request, line, send)


class Handler(QuietHandler):
    # The end of the connection is the end of an event stream.
    protocol_version = "HTTP/1.0"

    def do_POST(self) -> None:
        line = self.read_body().decode()
        request = receive(line)
        session = self.headers["mcp-session-id"]
        note(f"authorization {self.headers['authorization']}")
        if request and request["method"] == "initialize" and options.http == "sessions":
            sessions.add(session := uuid.uuid4().hex)
        elif options.http == "sessions" and session not in sessions:
            self.send_error(404 if session else 400)
            return
        if request and request.get("params", {}).get("name") == "fail":
            note("write refused")
            self.send_response(400)
            self.end_headers()
            self.wfile.write(message(id=request["id"], error={"code": 1, "message": "bad checkout session"}).encode())
            return
        self.send_response(200 if request else 202)
        self.send_header("content-type", "text/event-stream")
        if session:
            self.send_header("mcp-session-id", session)
        self.end_headers()
        if request:
            answer(request, line, self.send_event)

    def send_event(self, text: str) -> None:
        self.wfile.write(f"data: {text}\n\n".encode())


note(f"start {os.getpid()}")
if options.http:
    LoopbackServer(Handler).announce_and_serve("/mcp")
elif options.exclusive:
    with options.journal.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        serve_stdio()
        time.sleep(0.4)
else:
    serve_stdio()
