"""What three uses of a tool teach the ranker, and what that costs the tools never used."""

import argparse
import json
import random
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from common import Json, Toolcrib, encode, lines, require, table

SEED = 1
USES = 3
NEVER_USED_SHARE = 0.25
# One scored query in this many is kept for choosing weights, and is not reported.
TUNING_ONE_IN = 3
GROUPS = ("used", "never used")


def split(queries: Path, is_tuning: bool) -> tuple[list[Json], list[Json]]:
    """The queries to learn from and those to score. No request is in both."""
    by_tool: dict[str, list[Json]] = defaultdict(list)
    for line in {line["query"].lower(): line for line in map(json.loads, lines(queries))}.values():
        if len(line["relevant"]) == 1:
            by_tool[encode(line["relevant"])].append(line)
    chance = random.Random(SEED)
    learned: list[Json] = []
    rest: list[Json] = []
    for requests in by_tool.values():
        chance.shuffle(requests)
        is_used = len(requests) > USES and chance.random() >= NEVER_USED_SHARE
        learned += requests[:USES] if is_used else []
        rest += ({**line, "subset": GROUPS[not is_used]} for line in requests[USES * is_used :])
    return learned, [line for place, line in enumerate(rest) if (place % TUNING_ONE_IN == 0) == is_tuning]


def rows(toolcrib: Toolcrib, folder: Path, is_tuning: bool) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as scratch:
        learned, scored = Path(scratch, "learned.jsonl"), Path(scratch, "scored.jsonl")
        for path, part in zip((learned, scored), split(folder / "queries.jsonl", is_tuning), strict=True):
            require(part, f"no tool in {folder} has more than {USES} queries")
            path.write_text("".join(f"{encode(line)}\n" for line in part))
        inputs: list[str | Path] = ["--catalog", folder / "tools.jsonl", "--queries", scored]
        command = ["eval", "--json", "--no-baseline", *inputs]
        reports = [json.loads(toolcrib.run(*command)), json.loads(toolcrib.run(*command, "--learn", learned))]
    require(all(report["ranker"] == "hybrid" for report in reports), "eval did not use the hybrid ranker")
    for group in GROUPS:
        before, after = (report["subsets"][group]["hit_at_1"] * 100 for report in reports)
        scored_count = reports[0]["subsets"][group]["queries"]
        yield [folder.name, group, f"{scored_count:,}", f"{before:.1f}", f"{after:.1f}", f"{after - before:+.1f}"]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    header = ["Set", "Tools", "Queries", "First, before", "First, after", "Change"]
    return table(header, [row for folder in arguments.sets for row in rows(toolcrib, folder, arguments.tuning)])
