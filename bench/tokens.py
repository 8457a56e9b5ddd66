"""What toolcrib costs a model's context, in o200k_base tokens."""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

import tiktoken
from common import (
    ROOT,
    Json,
    Toolcrib,
    await_vectors,
    encode,
    find_tools,
    lines,
    percentile,
    ratio,
    read_queries,
    require,
    scratch_folder,
    table,
)

META_TOOLS = {"find_tools", "call_tool", "call_read_tool", "load_skill", "read_result"}
VOCABULARY_URL = b"https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"


def crate_vocabulary() -> Path:
    """The copy in tiktoken-rs, a dev-dependency, so that no more than the build's own registry is needed."""
    command = ["cargo", "metadata", "--format-version", "1", "--locked", "--filter-platform", "host-tuple"]
    packages = json.loads(subprocess.check_output(command, cwd=ROOT))["packages"]
    manifest = next(package["manifest_path"] for package in packages if package["name"] == "tiktoken-rs")
    return Path(manifest).parent / "assets" / "o200k_base.tiktoken"


def token_counter(vocabulary: Path) -> Callable[[str], int]:
    # Before downloading, tiktoken looks in its cache under this name, and checks the SHA-256 of what it finds.
    with scratch_folder() as cache:
        shutil.copyfile(vocabulary, cache / hashlib.sha1(VOCABULARY_URL).hexdigest())
        os.environ["TIKTOKEN_CACHE_DIR"] = str(cache)
        encoding = tiktoken.get_encoding("o200k_base")
    return lambda text: len(encoding.encode_ordinary(text))


def listed_tokens(catalog: Path, count: Callable[[str], int]) -> int:
    """What listing every tool would cost."""
    return sum(
        count(encode({key: tool[key] for key in ("name", "description", "inputSchema") if key in tool}))
        for tool in map(json.loads, lines(catalog))
    )


def measure(toolcrib: Toolcrib, catalog: Path, queries: list[Json], count: Callable[[str], int]) -> list[str]:
    toolcrib.run("index", "--catalog", catalog)
    with toolcrib.start("serve", "--catalog", catalog) as server:
        instructions = server.initialize().get("instructions", "")
        listed = server.rpc("tools/list", {})[0]["result"]["tools"]
        await_vectors(server)
        replies = [count(find_tools(server, query)[0]) for query in queries]

    tools = {tool["name"]: tool for tool in listed if tool["name"] in META_TOOLS}
    require(tools.keys() == META_TOOLS, f"not listed: {META_TOOLS - tools.keys()}")
    longest = max(len(text.encode()) for text in [instructions, *(tool["description"] for tool in tools.values())])
    tools["find_tools"]["description"], _, menu = tools["find_tools"]["description"].rpartition("\n\n")
    require(menu.startswith("Apps"), "the description of find_tools does not end with the menu")
    meta_tools, menus = count(encode(list(tools.values()))), count(menu) + count(instructions)
    everything = listed_tokens(catalog, count)
    figures = [meta_tools, menus, longest, *(percentile(replies, percent) for percent in (50, 95, 100)), everything]
    return [*(f"{figure:,}" for figure in figures), ratio(everything, meta_tools + menus)]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    count = token_counter(arguments.vocabulary or crate_vocabulary())
    queries = read_queries(arguments.queries)
    catalogs = toolcrib.growing(arguments.catalog)
    rows = [[f"{size:,}", *measure(toolcrib, catalog, queries, count)] for size, catalog in catalogs]
    header = ["Tools", "Meta-tools", "Menu and instructions", "Longest text, bytes", "Reply p50", "p95", "Max"]
    return (
        f"{table([*header, 'Every tool listed', 'Over meta-tools and menu'], rows)}\n\n"
        f"o200k_base tokens. Definitions are counted as compact JSON, and `find_tools` replies to {len(queries):,} "
        "queries as text. The smaller catalogs are the first tools of the whole one."
    )
