"""How often the shortlist of `ask` has the right tool, and toolcrib's own time in an ask."""

import argparse
import json
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import Json, Toolcrib, encode, lines, ratio, require, table

SAMPLES: Json = {"integer": 1, "number": 1, "boolean": True, "array": []}


def sample(schema: Json) -> object:
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: sample(schema.get("properties", {}).get(name, {})) for name in schema.get("required", [])}
    return SAMPLES.get(str(schema.get("type")), "x")


class FirstTool(BaseHTTPRequestHandler):
    """A selector that calls the first tool offered. It stands in for a model, so its choices are not scored."""

    def do_POST(self) -> None:
        tool = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["tools"][0]["function"]
        function = {"name": tool["name"], "arguments": encode(sample(tool["parameters"]))}
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        body = encode({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    phrased = {line["id"]: line for line in map(json.loads, lines(arguments.set / "phrased.jsonl"))}
    raw = (line for line in map(json.loads, lines(arguments.set / "queries.jsonl")) if line["id"] in phrased)
    with tempfile.TemporaryDirectory() as scratch, ThreadingHTTPServer(("127.0.0.1", 0), FirstTool) as selector:
        threading.Thread(target=selector.serve_forever, daemon=True).start()
        queries, config = Path(scratch, "queries.jsonl"), Path(scratch, "toolcrib.toml")
        queries.write_text("".join(f"{encode({**line, 'phrased': phrased[line['id']]})}\n" for line in raw))
        url = f"http://127.0.0.1:{selector.server_port}/v1"
        config.write_text(
            f"[learning]\nenabled = false\n[selectors.a]\napi = 'openai'\nmodel = 'a'\nbase_url = '{url}'"
        )
        inputs: list[str | Path] = ["-c", config, "--catalog", arguments.set / "tools.jsonl", "--queries", queries]
        report = json.loads(toolcrib.run("eval", "--ask", "--json", *inputs))
        selector.shutdown()
    own, search = report["own_p50_ms"], report["search_p50_ms"]
    require(own, "the selector was never reached")
    rows = [
        ["Right tool in the first shortlist", f"{report['first_shortlist']['share']:.1%}"],
        ["Right tool in it or in the second", f"{report['after_second_search']['share']:.1%}"],
        ["Own time in an ask, p50", f"{own:.2f} ms"],
        ["One search, p50", f"{search:.2f} ms"],
        ["Own time over one search", ratio(own, search)],
    ]
    return table([f"{report['first_shortlist']['queries']} requests", "toolcrib"], rows)
