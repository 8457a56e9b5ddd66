"""Each kind of import, into an empty home."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from common import ECHO, Json, Toolcrib, await_tool, encode, note, require, scratch_folder, table, write_lines
from loopback import stand_in
from trial import LAUNCHES, Timings, by_size, median, milliseconds, sized

TOOLS_PER_SERVER = 100
DESCRIPTION_LENGTH = 1_024
# The settings that the stand-in accepts, an app that needs no account, and a word that finds one of its tools.
PLATFORMS = {
    "composio": ("api_key = 'composio-key'", "hackernews", "stories"),
    "pipedream": (
        "client_id = 'pd-client'\nclient_secret = 'pd-secret'\nproject_id = 'proj_test'",
        "formatting",
        "upper",
    ),
}

Options = list[str | Path]


def as_catalog(folder: Path, tools: list[Json]) -> Options:
    return ["--catalog", write_lines(folder / "tools.jsonl", (tool | {"app": "app"} for tool in tools))]


def as_openapi(folder: Path, tools: list[Json]) -> Options:
    def operation(tool: Json) -> Json:
        body = {"content": {"application/json": {"schema": tool["inputSchema"]}}}
        return {"operationId": tool["name"], "description": tool["description"], "requestBody": body}

    paths = {f"/{number}": {"post": operation(tool)} for number, tool in enumerate(tools)}
    document = {"openapi": "3.1.0", "info": {"title": "API"}, "servers": [{"url": "http://127.0.0.1"}], "paths": paths}
    return ["--openapi", f"api={write_lines(folder / 'api.json', [document])}"]


def listing_arguments(path: Path, tools: list[Json]) -> list[str]:
    return [*ECHO[1:], "--listing", str(write_lines(path, tools))]


def as_server(folder: Path, tools: list[Json]) -> Options:
    config, arguments = folder / "toolcrib.toml", listing_arguments(folder / "listing.jsonl", tools)
    config.write_text(f"[servers.one]\ncommand = {encode(ECHO[0])}\nargs = {encode(arguments)}\n")
    return ["--config", config]


def as_client_file(folder: Path, tools: list[Json]) -> Options:
    servers = {
        f"server{start}": {
            "command": ECHO[0],
            "args": listing_arguments(folder / f"{start}.jsonl", tools[start : start + TOOLS_PER_SERVER]),
        }
        for start in range(0, len(tools), TOOLS_PER_SERVER)
    }
    return ["--config", write_lines(folder / "mcp.json", [{"mcpServers": servers}])]


def as_skills(folder: Path, tools: list[Json]) -> Options:
    for number, tool in enumerate(tools):
        (skill := folder / f"skill-{number}").mkdir()
        front = f"name: {skill.name}\ndescription: {encode(tool['description'][:DESCRIPTION_LENGTH])}"
        (skill / "SKILL.md").write_text(f"---\n{front}\n---\n{encode(tool['inputSchema'])}\n", encoding="utf-8")
    return ["--skills", folder]


FORMS: dict[str, Callable[[Path, list[Json]], Options]] = {
    "A catalog file": as_catalog,
    "An OpenAPI document": as_openapi,
    "One MCP server's listing": as_server,
    f"A client's config file, {TOOLS_PER_SERVER} tools a server": as_client_file,
    "A folder of skills, one for each tool": as_skills,
}


def definition(number: int, tool: Json) -> Json:
    """One that every form can hold, with a name that no other app's tool has."""
    return {
        "name": f"{tool['name']}_{number}",
        "description": (tool.get("description") or "").strip() or tool["name"],
        "inputSchema": tool.get("inputSchema") or {"type": "object"},
    }


def index(toolcrib: Toolcrib, options: Options, size: int, _: int) -> float:
    with toolcrib.fresh() as fresh:
        started = time.perf_counter()
        done = fresh.attempt("index", "--ranker", "keyword", *options)
        seconds = time.perf_counter() - started
    total = done.stdout.rstrip().rpartition("\n")[2]
    require(total.startswith(f"{size:,} tool"), f"{options} gave no {size:,} tools: {total}\n{done.stderr:.2000}")
    return seconds


def imports(toolcrib: Toolcrib, tools: list[Json], size: int) -> Timings:
    note(f"importing {size:,} tools")
    definitions = [definition(*each) for each in enumerate(sized(tools, size))]
    for name, write in FORMS.items():
        with scratch_folder() as folder:
            yield name, median(partial(index, toolcrib, write(folder, definitions), size), LAUNCHES)


def connect(toolcrib: Toolcrib, platform: str, _: int) -> float:
    settings, app, word = PLATFORMS[platform]
    with stand_in(f"{platform}_server.py") as url, toolcrib.fresh() as fresh:
        (fresh.home / "toolcrib.toml").write_text(f"[{platform}]\nbase_url = '{url}'\n{settings}\n")
        with fresh.start("serve", "--ranker", "keyword", "--mode", "progressive") as server:
            server.initialize()
            server.call("connect_app", {"app": app})
            await_tool(server, app, word)
            return time.perf_counter() - server.launched


def measure(toolcrib: Toolcrib, tools: list[Json], sizes: list[int]) -> str:
    indexed = by_size("Import, ms", {size: imports(toolcrib, tools, size) for size in sizes})
    rows = ([name.title(), milliseconds(median(partial(connect, toolcrib, name), LAUNCHES))] for name in PLATFORMS)
    return f"{indexed}\n\n{table(['Stand-in', 'Launch, connect an app and find its tool, ms'], rows)}"
