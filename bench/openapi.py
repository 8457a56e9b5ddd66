"""OpenAPI documents: how many load, how soon, and whether a validating mock accepts the requests."""

import argparse
import collections
import re
import statistics
import sys
import time
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import openapi_requests
from common import BENCH, Child, Measured, Toolcrib, find_tools, interleaved, note, ratio, require, table
from openapi_documents import operations, read

FASTMCP_QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off"}


@dataclass(frozen=True)
class Load:
    tools: int
    skipped: int
    refusal: str | None
    warnings: str
    seconds: float


def load(toolcrib: Toolcrib, document: Path) -> Load:
    """A crash or a hang ends the benchmark."""
    started = time.perf_counter()
    done = toolcrib.attempt("index", "--ranker", "keyword", "--openapi", f"api={document}")
    seconds = time.perf_counter() - started
    tools, refusal = re.search(r"api: ([\d,]+) tool", done.stdout), re.search(r"unusable: (.*)", done.stderr)
    require(tools or refusal, f"{document} neither loaded nor was refused with a cause:\n{done.stderr}")
    skipped = done.stderr.count(" is skipped: ") + sum(map(int, re.findall(r"(\d+) more operations", done.stderr)))
    return Load(
        int(tools[1].replace(",", "")) if tools else 0, skipped, refusal[1] if refusal else None, done.stderr, seconds
    )


def each_document(toolcrib: Toolcrib, documents: list[Path], sample: int) -> str:
    rows, rejections = [], []
    for path in documents:
        document, loaded = read(path), load(toolcrib, path)
        count = len(operations(document))
        require(loaded.tools + loaded.skipped == count, f"{path.name} has {count} operations, but {loaded}")
        verdicts = openapi_requests.judge(toolcrib, path, document, sample)
        rejections += [f"- {path.name}, {label}: {why}" for label, why in verdicts.items() if why]
        accepted = f"{sum(why is None for why in verdicts.values())} of {len(verdicts)}"
        figures = [f"{number:,}" for number in (count, loaded.tools, loaded.skipped, round(loaded.seconds * 1000))]
        rows.append([path.name, *figures, accepted])
    header = ["Document", "Operations", "Tools", "Skipped", "Load (ms)", "Requests accepted"]
    return "\n\n".join([table(header, rows), "\n".join(rejections)])


def directory(toolcrib: Toolcrib, folder: Path) -> str:
    loads = {path: load(toolcrib, path) for path in sorted(folder.rglob("*.json"))}
    require(loads, f"{folder} holds no JSON document")
    causes = collections.Counter(one.refusal for one in loads.values() if one.refusal)
    skips = collections.Counter(why for one in loads.values() for why in re.findall(" is skipped: (.*)", one.warnings))
    loaded, slowest = len(loads) - causes.total(), max(loads, key=lambda path: loads[path].seconds)
    return "\n".join(
        [
            f"{loaded:,} of {len(loads):,} documents load ({loaded / len(loads):.1%}), with "
            f"{sum(one.tools for one in loads.values()):,} tools and "
            f"{sum(one.skipped for one in loads.values()):,} operations skipped. The median takes "
            f"{statistics.median(one.seconds for one in loads.values()) * 1000:.0f} ms, and the slowest, "
            f"{slowest.name}, {loads[slowest].seconds:.1f} s.\n",
            *(f"- {count} refused: {cause}" for cause, count in causes.most_common()),
            *(f"- {count} skipped: {cause}" for cause, count in skips.most_common(10)),
        ]
    )


def race(toolcrib: Toolcrib, document: Path, launches: int) -> Measured:
    note(f"timing launches on {document.name}")
    ours, theirs, their_own_work = [], [], []
    our_megabytes = their_megabytes = 0.0
    for side in interleaved(["toolcrib", "fastmcp"], launches):
        if side == "toolcrib":
            with toolcrib.start("serve", "--ranker", "keyword", "--openapi", f"api={document}") as server:
                server.initialize()
                found, _ = find_tools(server, {"queries": ["list"]}, may_lack_vectors=True)
                ours.append(time.perf_counter() - server.launched)
                require("api__" in found, f"the search found nothing:\n{found}")
                our_megabytes = server.peak_megabytes()
        else:
            with Child([sys.executable, BENCH / "fastmcp_peer.py", document], FASTMCP_QUIET) as peer:
                answer, _ = peer.ask({"id": 1})
                theirs.append(time.perf_counter() - peer.launched)
                require(answer["tools"], "fastmcp listed nothing")
                their_own_work.append(answer["seconds"])
                their_megabytes = peer.peak_megabytes()
    rows = [
        ("toolcrib, launch to the first search's answer", ours, our_megabytes),
        (f"fastmcp {version('fastmcp')}, launch to the list", theirs, their_megabytes),
        ("fastmcp, without starting Python and importing", their_own_work, their_megabytes),
    ]
    median = statistics.median
    markdown = table(
        [document.name, "Median (s)", "Against toolcrib", "Peak memory (MB)"],
        ([name, f"{median(all_):.2f}", ratio(median(all_), median(ours)), f"{peak:.0f}"] for name, all_, peak in rows),
    )
    figures = {
        f"Launch to first answer, {document.stat().st_size / 1e6:.1f} MB (s)": (median(theirs), median(ours)),
        "Peak memory (MB)": (their_megabytes, our_megabytes),
    }
    return Measured(markdown, {title: {"fastmcp": peer, "toolcrib": own} for title, (peer, own) in figures.items()})


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    require(arguments.documents or arguments.race or arguments.directory, "name documents, --race or --directory")
    parts = []
    if arguments.documents:
        parts.append(each_document(toolcrib, list(map(toolcrib.unpacked, arguments.documents)), arguments.sample))
    if arguments.race:
        parts.append(race(toolcrib, toolcrib.unpacked(arguments.race), arguments.launches).markdown)
    if arguments.directory:
        parts.append(directory(toolcrib, arguments.directory))
    return "\n\n".join(parts)
