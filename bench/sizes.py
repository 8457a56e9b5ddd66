"""Accuracy, and how often search says that nothing fits, as the catalog grows."""

import argparse
import random
from collections import Counter
from collections.abc import Iterator

import plot
from accuracy import evaluate
from common import Json, Toolcrib, note, table
from labelled import Label, Labelled, labels

SEED = 1
SIZES = [50, 200, 1_000, 5_000, 20_000]
RANKERS = {"hybrid": "Hybrid", "keyword": "Keyword"}
DEPTHS = {"hit_at_5": "first five", "hit_at_1": "first"}


def catalogs(labelled: Labelled, size: int) -> Iterator[tuple[list[Label], list[Json]]]:
    """Catalogs of one size that share out the queries. Each has its queries' tools, their siblings, then other apps."""
    chance = random.Random(SEED)
    groups: list[list[str]] = [[]]
    for app in chance.sample(labelled.apps, len(labelled.apps)):
        if groups[-1] and sum(len(labelled.tools[member]) for member in [*groups[-1], app]) > size:
            groups.append([])
        groups[-1].append(app)
    others = sorted(labelled.tools.keys() - labelled.apps)
    unanswerable = [query for query in labelled.queries if not labels(query)]
    for number, group in enumerate(groups):
        queries = [query for query in labelled.queries if labels(query) and labels(query)[0][0] in group]
        apps = [*group, *chance.sample(labelled.apps, len(labelled.apps)), *chance.sample(others, len(others))]
        tools = [tool for query in queries for tool in labels(query)]
        tools += [tool for app in apps for tool in labelled.tools[app]]
        # That no tool fits is known only of the labelled apps.
        queries += unanswerable[number :: len(groups)] if size <= len(labelled.own_tools) else []
        yield list(dict.fromkeys(tools))[:size], queries


def measure(toolcrib: Toolcrib, labelled: Labelled, size: int) -> dict[str, float | None]:
    note(f"scoring catalogs of {size:,} tools")
    hits: dict[str, float] = {f"{ranker}, {depth}": 0 for ranker in RANKERS.values() for depth in DEPTHS.values()}
    flags: dict[str, Counter[str]] = {"unanswerable": Counter(), "found": Counter()}
    answerable = sum(bool(labels(query)) for query in labelled.queries)
    for tools, queries in catalogs(labelled, size):
        if not any(map(labels, queries)):
            continue
        with labelled.files(tools, queries) as (catalog, asked):
            for ranker, name in RANKERS.items():
                report = evaluate(toolcrib, ranker, "--no-baseline", "--catalog", catalog, "--queries", asked)
                for key, depth in DEPTHS.items():
                    hits[f"{name}, {depth}"] += 100 * report["all"][key] * report["all"]["queries"] / answerable
                for kind, counts in flags.items():
                    counts.update(report["nothing_fits"][kind] if ranker == "hybrid" else {})
    return {**hits} | {
        f"Flagged, {kind}": 100 * counts["flagged"] / counts["queries"] if counts["queries"] else None
        for kind, counts in flags.items()
    }


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    labelled = Labelled(arguments.catalog, arguments.queries)
    whole = sum(map(len, labelled.tools.values()))
    results = {size: measure(toolcrib, labelled, size) for size in [*(size for size in SIZES if size < whole), whole]}
    columns = list(results[whole])
    if arguments.plot:
        series = {name: [row[name] or 0 for row in results.values()] for name in columns[: len(RANKERS) * len(DEPTHS)]}
        title = "Requests with a right tool first, and among the first five"
        arguments.plot.write_text(plot.shares_by_size(title, list(results), series))
    rows = (
        [f"{size:,}", *("-" if share is None else f"{share:.1f}" for share in row.values())]
        for size, row in results.items()
    )
    return f"{table(['Tools', *columns], rows)}\n\nPercent of queries."
