"""A catalog that anyone can build: the operations of APIs.guru's documents, as toolcrib imports them."""

import itertools
import json
import random
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from common import ROOT, Json, Toolcrib, note, require, write_lines

SEED = 1
# Only Microsoft Graph's two documents are larger, and they would be much of any catalog.
LARGEST_DOCUMENT_BYTES = 10_000_000


def documents() -> Path:
    return Path(subprocess.check_output([ROOT / "scripts/openapi-directory"], text=True).strip())


def app_name(document: Path) -> str:
    """`azure.com/network-route.json` is `azure-network-route`."""
    words = re.findall(r"[a-z0-9]+", str(document.with_suffix("")).lower())
    return "-".join(word for word in words if word != "com")


def tools_of(toolcrib: Toolcrib, app: str, document: Path) -> Iterator[Json]:
    """None for a document that toolcrib refuses. Of the providers' shapes, Gemini's changes a schema least."""
    # An id has a limited length, so a short app leaves the most of it to the tool's name.
    done = toolcrib.attempt("export", "--provider", "gemini", "--ranker", "keyword", "--openapi", f"a={document}")
    require(done.returncode == 0 or "unusable: " in done.stderr, f"{document} was not exported:\n{done.stderr}")
    for line in map(json.loads, filter(None, done.stdout.split("\n"))):
        if tool := line.get("tool"):
            name, schema = line["id"].removeprefix("a__"), tool["parametersJsonSchema"]
            yield {"app": app, "name": name, "description": tool.get("description", ""), "inputSchema": schema}


def build(toolcrib: Toolcrib, size: int) -> Path:
    """Documents are taken in a seeded order, so a smaller catalog is the start of a larger one."""
    folder = documents()
    note(f"building a catalog of {size:,} tools from openapi-directory")
    paths = sorted(path for path in folder.rglob("*.json") if path.stat().st_size <= LARGEST_DOCUMENT_BYTES)
    apps = list({app_name(path.relative_to(folder)): path for path in paths}.items())
    random.Random(SEED).shuffle(apps)
    tools = list(itertools.islice((tool for app, path in apps for tool in tools_of(toolcrib, app, path)), size))
    require(len(tools) == size, f"openapi-directory gives only {len(tools):,} tools")
    (toolcrib.home / "public").mkdir(exist_ok=True)
    return write_lines(toolcrib.home / "public/tools.jsonl", tools)
