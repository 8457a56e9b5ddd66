"""Drives an MCP server with the official Python client. Its twin, client.ts, describes the steps and the output."""

import argparse
import asyncio
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters, types
from pydantic import BaseModel, FileUrl

MODERN = "2026-07-28"
FIRST_HIT = re.compile(r"^1\. ([A-Za-z0-9_-]+)\(", re.MULTILINE)
# The TypeScript client's default. This one would otherwise wait for ever on a silent server.
TIMEOUT_SECONDS = 60

Json = dict[str, Any]


def wire(result: BaseModel) -> Json:
    return result.model_dump(mode="json", by_alias=True, exclude_unset=True)


async def run(client: Client, step: Json) -> Json:
    arguments = step.get("arguments", {})
    match step:
        case {"list": True}:
            return wire(await client.list_tools())
        case {"call": str(name)}:
            return wire(await client.call_tool(name, arguments))
        case {"find": dict(query)}:
            found = await client.call_tool("find_tools", query)
            text = "\n".join(block.text for block in found.content if isinstance(block, types.TextContent))
            hit = FIRST_HIT.search(text)
            if hit is None:
                raise LookupError(f"find_tools gave no hit:\n{text}")
            result = await client.call_tool("call_tool", {"name": hit[1], "arguments": arguments})
            return {"id": hit[1], "result": wire(result)}
    raise ValueError(f"not a step: {step}")


async def drive(options: argparse.Namespace, steps: list[Json]) -> Json:
    elicitations: list[str] = []

    async def elicit(context: object, params: types.ElicitRequestParams) -> types.ElicitResult:
        elicitations.append(params.message)
        if options.decline:
            return types.ElicitResult(action="decline")
        return types.ElicitResult(action="accept", content={})

    async def list_roots(context: object) -> types.ListRootsResult:
        return types.ListRootsResult(roots=[types.Root(uri=FileUrl(options.root.absolute().as_uri()))])

    # Left to itself the SDK passes on only a few variables, and tests configure the child through the environment.
    server = options.url or StdioServerParameters(
        command=options.command[0], args=options.command[1:], env=dict(os.environ)
    )
    async with Client(
        server,
        # Pinning the revision would skip server/discover, so negotiate and then check.
        mode="auto" if options.era == "modern" else "legacy",
        client_info=types.Implementation(name="toolcrib-interop-python", version="1.0.0"),
        read_timeout_seconds=TIMEOUT_SECONDS,
        elicitation_callback=elicit,
        elicitation_capabilities=types.ElicitationCapability(form=types.FormElicitationCapability()),
        list_roots_callback=list_roots if options.root else None,
    ) as client:
        if options.era == "modern" and client.protocol_version != MODERN:
            raise ConnectionError(f"the server chose {client.protocol_version}, not {MODERN}")
        results = [await run(client, step) for step in steps]
        return {"protocolVersion": client.protocol_version, "results": results, "elicitations": elicitations}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--era", choices=["legacy", "modern"], required=True)
    parser.add_argument("--decline", action="store_true", help="decline forms instead of accepting them")
    parser.add_argument("--root", type=Path, metavar="DIR", help="declare roots, and answer with this folder")
    parser.add_argument("--url", help="a Streamable HTTP endpoint")
    parser.add_argument("command", nargs="*", help="after --, a stdio server and its arguments")
    options = parser.parse_args()
    if bool(options.url) == bool(options.command):
        parser.error("give either --url or a command")
    print(json.dumps(asyncio.run(drive(options, json.load(sys.stdin)))))


if __name__ == "__main__":
    main()
