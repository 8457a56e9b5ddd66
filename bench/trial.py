"""What the parts of `wide` share: a home with a catalog of some size and the echo server, and ways to time it."""

import itertools
import random
import statistics
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from common import ECHO, Json, Toolcrib, encode, note, table, write_lines

REPEATS = 31
LAUNCHES = 3

# Seconds, by the name of their row.
Timings = Iterator[tuple[str, float]]


def sized(tools: list[Json], size: int) -> list[Json]:
    """Whole apps in a seeded order, and then copies of them under other names."""
    apps = [list(group) for _, group in itertools.groupby(tools, key=lambda tool: tool["app"])]
    random.Random(1).shuffle(apps)
    copies = (tool | {"app": tool["app"] + "x" * copy} for copy in itertools.count() for app in apps for tool in app)
    return list(itertools.islice(copies, size))


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median(sample: Callable[[int], float], repeats: int = REPEATS) -> float:
    return statistics.median(map(sample, range(repeats)))


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.1 else 0}f}"


def by_size(corner: str, columns: Mapping[int, Iterable[tuple[str, float]]]) -> str:
    rows: dict[str, list[str]] = {}
    for timings in columns.values():
        for name, seconds in timings:
            rows.setdefault(name, []).append(milliseconds(seconds))
    return table([corner, *(f"{size:,} tools" for size in columns)], ([name, *row] for name, row in rows.items()))


@dataclass(frozen=True)
class Trial:
    toolcrib: Toolcrib
    apps: list[str]

    @property
    def catalog(self) -> Path:
        return self.toolcrib.home / "tools.jsonl"

    @property
    def config(self) -> Path:
        return self.toolcrib.home / "toolcrib.toml"

    def configure(self, *more_catalogs: Path) -> None:
        self.config.write_text(
            f"catalogs = {encode([str(path) for path in (self.catalog, *more_catalogs)])}\n"
            f"[servers.echo]\ncommand = {encode(ECHO[0])}\nargs = {encode(ECHO[1:])}\nshared = true\n"
            "[search]\nranker = 'keyword'\n[http]\nrequire_key = true\n"
        )


@contextmanager
def trial_of(toolcrib: Toolcrib, tools: list[Json]) -> Iterator[Trial]:
    note(f"{len(tools):,} tools")
    with toolcrib.fresh() as fresh:
        trial = Trial(fresh, list(dict.fromkeys(tool["app"] for tool in tools)))
        write_lines(trial.catalog, tools)
        trial.configure()
        yield trial
