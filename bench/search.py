"""Search latency, time to a first answer and memory, beside Ratel."""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median

from common import (
    BENCH,
    Child,
    Json,
    Measured,
    Toolcrib,
    await_vectors,
    count_lines,
    find_tools,
    interleaved,
    note,
    percentile,
    ratio,
    read_queries,
    require,
    table,
)

MEDIAN = "One search, median (ms)"


def start_ratel(catalog: Path) -> Child:
    return Child([sys.executable, BENCH / "ratel_peer.py", catalog])


def start_batch(toolcrib: Toolcrib, catalog: Path, ranker: str) -> Child:
    return toolcrib.start("search", "--batch", "--limit", "8", "--catalog", catalog, "--ranker", ranker)


def time_ratel(child: Child, query: Json) -> float:
    return float(child.ask({"id": 0, **query})[0]["seconds"])


def time_batch(ranker: str, child: Child, query: Json) -> float:
    answer, seconds = child.ask({"id": 0, **query})
    require(answer.get("ranker") == ranker, f"the answer is not by the {ranker} ranker: {answer}")
    return seconds


def time_mcp(child: Child, query: Json) -> float:
    return find_tools(child, query)[1]


def latencies(toolcrib: Toolcrib, catalog: Path, queries: list[Json], passes: int) -> tuple[Measured, float]:
    """Also Ratel's peak memory."""
    note(f"indexing {count_lines(catalog):,} tools")
    toolcrib.run("index", "--catalog", catalog)
    note("timing searches")
    contenders: dict[str, tuple[Child, Callable[[Child, Json], float]]] = {}
    with ExitStack() as stack:
        ratel = f"Ratel {version('ratel-ai')}, keywords, in process"
        contenders[ratel] = stack.enter_context(start_ratel(catalog)), time_ratel
        plotted = {"Ratel": ratel}
        for ranker in ("hybrid", "keyword"):
            batch = stack.enter_context(start_batch(toolcrib, catalog, ranker))
            contenders[f"toolcrib {ranker}, `search --batch`"] = batch, partial(time_batch, ranker)
            server = stack.enter_context(toolcrib.start("serve", "--catalog", catalog, "--ranker", ranker))
            server.initialize()
            await_vectors(server)
            plotted[f"toolcrib {ranker}"] = over_mcp = f"toolcrib {ranker}, MCP `find_tools`"
            contenders[over_mcp] = server, time_mcp
        # Nothing is timed while another contender is still loading.
        for child, time_one in contenders.values():
            time_one(child, queries[0])
        samples: dict[str, list[float]] = {name: [] for name in contenders}
        for name in interleaved(contenders, passes):
            child, time_one = contenders[name]
            samples[name] += [time_one(child, query) * 1e3 for query in queries]
        peaks = {name: child.peak_megabytes() for name, (child, _) in contenders.items()}

    def row(name: str) -> list[str]:
        cells = [name]
        for percent in (50, 99):
            own = percentile(samples[name], percent)
            cells += [f"{own:.3f}", ratio(percentile(samples[ratel], percent), own)]
        return [*cells, f"{peaks[name]:,.0f}", f"{peaks[name] / peaks[ratel]:.0%}"]

    header = ["Search", "p50 ms", "Faster by", "p99 ms", "Faster by", "Peak MB", "Of Ratel's"]
    figures = {
        MEDIAN: {label: percentile(samples[name], 50) for label, name in plotted.items()},
        "One search, p99 (ms)": {label: percentile(samples[name], 99) for label, name in plotted.items()},
        "Peak memory (MB)": {label: peaks[name] for label, name in plotted.items()},
    }
    return Measured(table(header, map(row, contenders)), figures), peaks[ratel]


def starts(toolcrib: Toolcrib, catalog: Path, queries: list[Json], launches: int, ratel_peak: float) -> Measured:
    note("timing launches")
    ratel, cold, warm = "Ratel (it stores no index)", "toolcrib, cold (empty home)", "toolcrib, warm (indexed)"
    seconds, peaks, rankers = defaultdict(list), defaultdict(list), defaultdict(set)
    for name in interleaved([ratel, cold, warm], launches):
        with toolcrib.fresh() as empty:
            own = empty if name == cold else toolcrib
            with start_ratel(catalog) if name == ratel else start_batch(own, catalog, "hybrid") as child:
                answer, _ = child.ask({"id": 0, **queries[0]})
                seconds[name].append(time.perf_counter() - child.launched)
                rankers[name].add(answer.get("ranker", "keyword"))
                if name != ratel:
                    for query in queries:
                        child.ask({"id": 0, **query})
                peaks[name].append(ratel_peak if name == ratel else child.peak_megabytes())
    require(rankers[warm] == {"hybrid"}, "a warm start's first answer was not hybrid")
    rows = [
        [
            name,
            " or ".join(sorted(rankers[name])),
            f"{median(seconds[name]):.3f}",
            ratio(median(seconds[ratel]), median(seconds[name])),
            f"{max(peaks[name]):,.0f}",
            f"{max(peaks[name]) / ratel_peak:.0%}",
        ]
        for name in (ratel, cold, warm)
    ]
    header = ["Launch to first answer", "Ranker", "Seconds", "Sooner by", "Peak MB", "Of Ratel's"]
    plotted = {name.partition(" (")[0]: median(seconds[name]) for name in (ratel, cold, warm)}
    return Measured(table(header, rows), {"Launch to first answer (s)": plotted})


def unscoped_queries(path: Path) -> list[Json]:
    queries = [query for query in read_queries(path) if "apps" not in query]
    require(queries, f"every query in {path} names an app, and Ratel cannot search within one")
    return queries


def compare(toolcrib: Toolcrib, catalog: Path, queries: list[Json], passes: int, launches: int) -> Measured:
    searched, ratel_peak = latencies(toolcrib, catalog, queries, passes)
    started = starts(toolcrib, catalog, queries, launches, ratel_peak)
    return Measured(
        f"{searched.markdown}\n\n{started.markdown}\n\n"
        f"{count_lines(catalog):,} tools, {len(queries):,} queries, {passes} interleaved passes; "
        f"the median of {launches} launches. toolcrib's times include the round trip over a pipe. "
        "Peaks are VmHWM after the queries; Ratel's launch and peak include its Python interpreter.",
        searched.figures | started.figures,
    )


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    catalog, queries = toolcrib.catalog(arguments.catalog), unscoped_queries(arguments.queries)
    return compare(toolcrib, catalog, queries, arguments.passes, arguments.launches).markdown
