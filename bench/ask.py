"""How often the shortlist of `ask` has the right tool, and toolcrib's own time in an ask."""

import argparse
import json
from pathlib import Path

from common import Json, Toolcrib, encode, lines, ratio, require, scratch_folder, table, write_lines
from loopback import serving

SAMPLES: Json = {"integer": 1, "number": 1, "boolean": True, "array": []}


def sample(schema: Json) -> object:
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "object":
        return {name: sample(schema.get("properties", {}).get(name, {})) for name in schema.get("required", [])}
    return SAMPLES.get(str(schema.get("type")), "x")


def first_tool(request: Json) -> bytes:
    """A selector that calls the first tool offered. It stands in for a model, so its choices are not scored."""
    tool = request["tools"][0]["function"]
    function = {"name": tool["name"], "arguments": encode(sample(tool["parameters"]))}
    message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
    return encode({"choices": [{"message": message, "finish_reason": "tool_calls"}]}).encode()


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    phrased = {line["id"]: line for line in map(json.loads, lines(arguments.set / "phrased.jsonl"))}
    raw = (line for line in map(json.loads, lines(arguments.set / "queries.jsonl")) if line["id"] in phrased)
    with scratch_folder() as folder, serving(first_tool) as url:
        queries = write_lines(folder / "queries.jsonl", (line | {"phrased": phrased[line["id"]]} for line in raw))
        config = folder / "toolcrib.toml"
        config.write_text(
            f"[learning]\nenabled = false\n[selectors.a]\napi = 'openai'\nmodel = 'a'\nbase_url = '{url}/v1'"
        )
        inputs: list[str | Path] = ["-c", config, "--catalog", arguments.set / "tools.jsonl", "--queries", queries]
        report = json.loads(toolcrib.run("eval", "--ask", "--json", *inputs))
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
