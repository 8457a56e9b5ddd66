"""What three uses of a tool teach the ranker, and what that costs the tools never used."""

import argparse
import json
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import fmean

from accuracy import evaluate
from common import Json, Toolcrib, encode, lines, require, scratch_folder, table, write_lines

SEED = 1
USES = 3
# A few tools have most of a set's queries, so one draw of the used tools says little.
DRAWS = 8
NEVER_USED_SHARE = 0.25
# One scored query in this many is kept for choosing weights, and is not reported.
TUNING_ONE_IN = 3
GROUPS = ("used", "never used")


def by_tool(labelled: Iterable[Json]) -> list[list[Json]]:
    groups: dict[str, list[Json]] = defaultdict(list)
    for line in labelled:
        groups[encode(line["relevant"])].append(line)
    return list(groups.values())


def draw(labelled: Iterable[Json], chance: random.Random, fewest: int) -> tuple[list[Json], list[Json]]:
    """The queries to learn from, of some of the tools that have at least `fewest`, and the other queries."""
    learned: list[Json] = []
    rest: list[Json] = []
    for requests in by_tool(labelled):
        chance.shuffle(requests)
        uses = USES if len(requests) >= fewest and chance.random() >= NEVER_USED_SHARE else 0
        learned += requests[:uses]
        rest += requests[uses:]
    return learned, rest


def splits(queries: Path, is_tuning: bool) -> Iterator[tuple[list[Json], list[Json]]]:
    """For each draw, the queries to learn from and those to score. No draw learns from a query that is reported."""
    distinct = {line["query"].lower(): line for line in map(json.loads, lines(queries))}.values()
    chance = random.Random(SEED)
    learned, rest = draw((line for line in distinct if len(line["relevant"]) == 1), chance, USES + 1)
    tuning = rest[::TUNING_ONE_IN]
    reported = [line for place, line in enumerate(rest) if place % TUNING_ONE_IN]
    for _ in range(DRAWS):
        used = {encode(line["relevant"]) for line in learned}
        scored = tuning if is_tuning else reported
        yield learned, [{**line, "subset": GROUPS[encode(line["relevant"]) not in used]} for line in scored]
        learned, tuning = draw(learned + tuning, chance, USES)


def before_and_after(toolcrib: Toolcrib, folder: Path, split: tuple[list[Json], list[Json]]) -> list[Json]:
    """Each report's scores by group."""
    require(all(split), f"no tool in {folder} has more than {USES} queries")
    with scratch_folder() as scratch:
        learned, scored = (
            write_lines(scratch / "learned.jsonl", split[0]),
            write_lines(scratch / "scored.jsonl", split[1]),
        )
        inputs: list[str | Path] = ["--no-baseline", "--catalog", folder / "tools.jsonl", "--queries", scored]
        reports = [evaluate(toolcrib, "hybrid", *inputs), evaluate(toolcrib, "hybrid", *inputs, "--learn", learned)]
    require(set(reports[0]["subsets"]) == set(GROUPS), f"{folder} has too few tools to leave some never used")
    return [report["subsets"] for report in reports]


def rows(toolcrib: Toolcrib, folder: Path, is_tuning: bool) -> Iterator[list[str]]:
    draws = [before_and_after(toolcrib, folder, split) for split in splits(folder / "queries.jsonl", is_tuning)]
    for group in GROUPS:
        before, after = ([reports[at][group]["hit_at_1"] * 100 for reports in draws] for at in (0, 1))
        changes = [new - old for old, new in zip(before, after, strict=True)]
        scored = fmean(reports[0][group]["queries"] for reports in draws)
        means = [f"{scored:,.0f}", f"{fmean(before):.1f}", f"{fmean(after):.1f}", f"{fmean(changes):+.1f}"]
        yield [folder.name, group, *means, " ".join(f"{change:+.1f}" for change in changes)]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    header = ["Set", "Tools", "Queries", "First, before", "First, after", "Change", "In each draw"]
    return table(header, [row for folder in arguments.sets for row in rows(toolcrib, folder, arguments.tuning)])
