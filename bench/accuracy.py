"""How often the right tool comes first, and among the first five, on labelled sets."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from common import Json, Toolcrib, note, ratio, require, table

RUNS = [("queries.jsonl", []), ("phrased.jsonl", []), ("phrased.jsonl", ["--ignore-apps"])]


def evaluate(toolcrib: Toolcrib, ranker: str, *arguments: str | Path) -> Json:
    report: Json = json.loads(toolcrib.run("eval", "--json", "--ranker", ranker, *arguments))
    require(report["ranker"] == ranker, f"eval used the {report['ranker']} ranker in place of {ranker}")
    return report


def rows(toolcrib: Toolcrib, queries: Path, flags: list[str]) -> Iterator[list[str]]:
    name = " ".join([f"{queries.parent.name}/{queries.stem}", *(f"`{flag}`" for flag in flags)])
    note(f"scoring {name}")
    inputs: list[str | Path] = ["--catalog", queries.with_name("tools.jsonl"), "--queries", queries, *flags]
    hybrid = evaluate(toolcrib, "hybrid", *inputs)
    reports = [hybrid["baseline"], evaluate(toolcrib, "keyword", "--no-baseline", *inputs), hybrid]
    groups = {name: [report["all"] for report in reports]}
    if "single-tool" in hybrid.get("kinds", {}):
        groups[f"{name}, single-tool"] = [report["kinds"]["single-tool"] for report in reports]
    for label, scores in groups.items():
        shares = [f"{score['hit_at_1'] * 100:.1f} / {score['hit_at_5'] * 100:.1f}" for score in scores]
        gain = ratio(scores[-1]["hit_at_1"], scores[0]["hit_at_1"])
        yield [label, f"{hybrid['tools']:,}", f"{scores[0]['queries']:,}", *shares, gain]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    folders = [path.parent for path in sorted(arguments.data.glob("*/tools.jsonl"))]
    runs = [(folder / name, flags) for folder in folders for name, flags in RUNS if (folder / name).exists()]
    require(runs, f"no folder in {arguments.data} has both tools.jsonl and queries.jsonl")
    header = ["Set", "Tools", "Queries", "Token overlap", "Keyword", "Hybrid", "Hybrid over overlap, first"]
    return (
        f"{table(header, [row for queries, flags in runs for row in rows(toolcrib, queries, flags)])}\n\n"
        "Percent of queries with a relevant tool first / among the first five."
    )
