"""Calls and searches while tools are embedded in the background, beside the same when toolcrib is idle."""

import time
from collections.abc import Iterator

import synthetic_vectors
from common import (
    KEYWORD_ONLY,
    Child,
    Json,
    Toolcrib,
    await_vectors,
    percentile,
    ratio,
    require,
    table,
    wait_until,
    write_lines,
)
from trial import REPEATS, milliseconds, sized, trial_of

SAMPLES = 300
# Requests with no pause between them would keep the embedding, which has the lowest priority, off a core.
PAUSE_SECONDS = 0.005
# Few enough for search to stay hybrid. With the smallest catalog, they are enough to be left to the background.
ADDED_ONE_IN = 10
SMALLEST_CATALOG = 20_000
# More than the echo tool's vector, which comes first, and less than a batch.
BATCH_BYTES = 10_000

# The seconds of a call and of a search.
Sample = tuple[float, float]


def samples(server: Child, queries: list[str], lacks_vectors: bool = False) -> Iterator[Sample]:
    for number in range(SAMPLES):
        time.sleep(PAUSE_SECONDS)
        _, call = server.call("echo__echo", {"text": "x"})
        time.sleep(PAUSE_SECONDS)
        found, search = server.call("find_tools", {"queries": [queries[number % len(queries)]]})
        require((KEYWORD_ONLY in found) == lacks_vectors, f"a search was by the other ranker:\n{found}")
        yield call, search


def while_embedding(toolcrib: Toolcrib, taken: Iterator[Sample]) -> list[Sample]:
    """The samples that came after one batch of vectors was written and before another."""

    def written() -> int:
        return sum(path.stat().st_size for path in synthetic_vectors.vector_files(toolcrib))

    before = written()
    wait_until(lambda: written() > before + BATCH_BYTES, "nothing was embedded")
    stamped = [(sample, written()) for sample in taken]
    kept = [sample for sample, size in stamped if size < stamped[-1][1]]
    require(len(kept) >= REPEATS, f"only {len(kept)} samples were taken while tools were being embedded")
    return kept


def rows(case: str, ranker: str, idle: list[Sample], busy: list[Sample]) -> Iterator[list[str]]:
    for column, name in enumerate(["call", f"{ranker} search"]):
        times = [[sample[column] for sample in taken] for taken in (idle, busy)]
        medians, tails = ([percentile(each, percent) for each in times] for percent in (50, 99))
        yield [f"{case}: {name}", *map(milliseconds, medians + tails), ratio(medians[1], medians[0]), str(len(busy))]


def measure(toolcrib: Toolcrib, tools: list[Json], queries: list[str]) -> str:
    size = max(len(tools), SMALLEST_CATALOG)
    added = [tool | {"app": f"added-{tool['app']}"} for tool in sized(tools, size // ADDED_ONE_IN)]
    with trial_of(toolcrib, sized(tools, size)) as trial:
        with trial.toolcrib.start("serve") as server:
            server.initialize()
            idle = list(samples(server, queries))
        with trial.toolcrib.start("serve", "--ranker", "hybrid") as server:
            server.initialize()
            busy = while_embedding(trial.toolcrib, samples(server, queries, lacks_vectors=True))
        measured = list(rows("First start", "keyword", idle, busy))

        synthetic_vectors.install(trial.toolcrib, trial.config)
        with trial.toolcrib.start("serve", "--ranker", "hybrid") as server:
            server.initialize()
            await_vectors(server)
            idle = list(samples(server, queries))
            trial.configure(write_lines(trial.catalog.with_name("added.jsonl"), added))
            busy = while_embedding(trial.toolcrib, samples(server, queries))
        measured += rows(f"{len(added):,} tools added", "hybrid", idle, busy)
    header = ["Idle, p50", "Embedding, p50", "Idle, p99", "Embedding, p99", "Ratio of p50", "Samples, embedding"]
    return table([f"ms, with {size:,} tools", *header], measured)
