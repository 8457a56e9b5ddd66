"""The cost of relaying a call, beside mcp-compressor."""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path

from common import (
    ECHO,
    Child,
    Json,
    Measured,
    Toolcrib,
    count_lines,
    encode,
    interleaved,
    note,
    percentile,
    ratio,
    require,
    table,
    text_of,
)
from http_load import load

ROUND_CALLS = 500
CALLERS = 32
HTTP_ROUNDS = 3


@dataclass(frozen=True)
class Route:
    """A way to reach the echo tool."""

    name: str
    start: Callable[..., Child]
    http_arguments: list[str]
    wrap: Callable[[Json], Json]


def routes(toolcrib: Toolcrib, catalog: Path | None) -> list[Route]:
    """The upstream alone, the peer, then toolcrib."""
    config = toolcrib.home / "echo.json"
    config.write_text(encode({"mcpServers": {"bench": {"command": ECHO[0], "args": ECHO[1:]}}}))
    # This script runs the Rust core inside its own process. The package has no separate binary.
    compressor = Path(sys.executable).with_name("mcp-compressor")
    alone = Route(
        "the upstream alone",
        lambda *more: Child([*ECHO, *more]),
        ["--http"],
        lambda arguments: {"name": "echo", "arguments": arguments},
    )
    peer = Route(
        f"mcp-compressor {version('mcp-compressor')}",
        lambda *more: Child([compressor, "-c", "max", "--config", config, *more]),
        ["--transport", "streamable-http", "--port", "0"],
        lambda arguments: {"name": "invoke_tool", "arguments": {"tool_name": "echo", "tool_input": arguments}},
    )
    own = Route(
        "toolcrib",
        partial(toolcrib.start, "serve", "--config", config),
        ["--http", "127.0.0.1:0"],
        lambda arguments: {"name": "call_tool", "arguments": {"name": "bench__echo", "arguments": arguments}},
    )
    if catalog is None:
        return [alone, peer, own]
    name = f"toolcrib, with {count_lines(catalog):,} more tools"
    start = partial(own.start, "--catalog", toolcrib.catalog(catalog), "--ranker", "keyword")
    return [alone, peer, own, replace(own, name=name, start=start)]


def plotted(routes: list[Route], values: dict[str, float]) -> dict[str, float]:
    """The peer and toolcrib, without versions."""
    return {route.name.split()[0]: values[route.name] for route in routes[1:3]}


def cpu_seconds(child: Child) -> float:
    """User and system time of every thread in the process tree, less the upstream."""
    pids = [process.pid for process in child.tree() if process.cmdline()[1:3] != ECHO[1:]]
    # The clock that clock_getcpuclockid(3) gives. /proc counts only in ticks of 10 ms.
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def settle() -> None:
    """Lets what a gateway does in the background at launch finish."""
    time.sleep(2)


def time_calls(child: Child, route: Route) -> list[float]:
    """In microseconds."""
    samples = []
    for number in range(ROUND_CALLS):
        reply, seconds = child.rpc("tools/call", route.wrap({"text": f"call {number}"}))
        require(text_of(reply) == f"call {number}", f"{route.name} gave a wrong answer")
        samples.append(seconds * 1e6)
    return samples


def over_stdio(routes: list[Route], rounds: int) -> Measured:
    note("timing calls over stdio")
    samples: dict[str, list[float]] = defaultdict(list)
    cpu: dict[str, float] = {}
    with ExitStack() as stack:
        children = {route.name: stack.enter_context(route.start()) for route in routes}
        for route in routes:
            children[route.name].initialize()
            time_calls(children[route.name], route)
        settle()
        # Read around all the rounds, so that work which a gateway puts off is counted too.
        before = {name: cpu_seconds(child) for name, child in children.items()}
        for route in interleaved(routes, rounds):
            samples[route.name] += time_calls(children[route.name], route)
        for name, child in children.items():
            cpu[name] = (cpu_seconds(child) - before[name]) * 1e6 / len(samples[name])

    alone, peer = routes[0].name, routes[1].name
    added = {name: percentile(own, 50) - percentile(samples[alone], 50) for name, own in samples.items()}
    rows = []
    for name in children:
        costs = [f"{added[name]:.1f}", ratio(added[name], added[peer]), f"{cpu[name]:.1f}", ratio(cpu[name], cpu[peer])]
        times = [f"{percentile(samples[name], percent):.1f}" for percent in (50, 99)]
        rows.append([name, *times, *(["-"] * len(costs) if name == alone else costs)])
    header = ["One stdio call", "p50 µs", "p99 µs", "Added µs", "Of the peer's", "CPU µs", "Of the peer's"]
    return Measured(table(header, rows), {"Added to a stdio call, median (µs)": plotted(routes, added)})


def over_http(routes: list[Route], seconds: int) -> Measured:
    note("timing calls over HTTP")
    loads: dict[tuple[str, bool], list[tuple[int, float, float]]] = defaultdict(list)
    with ExitStack() as stack:
        children = {route.name: stack.enter_context(route.start(*route.http_arguments)) for route in routes}

        def run_load(route: Route, seconds: float, acks_at_once: bool) -> tuple[int, float, float]:
            child, params = children[route.name], route.wrap({"text": "TEXT"})
            return load(child.port(), params, CALLERS, seconds, acks_at_once, partial(cpu_seconds, child))

        for route in routes:
            run_load(route, 0.2, True)
        settle()
        for route in interleaved(routes, HTTP_ROUNDS):
            for acks_at_once in (False, True):
                loads[route.name, acks_at_once].append(run_load(route, seconds / HTTP_ROUNDS, acks_at_once))

    totals = {key: [sum(column) for column in zip(*own, strict=True)] for key, own in loads.items()}
    rates = {key: calls / elapsed for key, (calls, elapsed, _) in totals.items()}
    rows = []
    for name in children:
        row = [name]
        for acks_at_once in (False, True):
            rate = rates[name, acks_at_once]
            row += [f"{rate:,.0f}", ratio(rate, rates[routes[1].name, acks_at_once])]
        calls, _, cpu = totals[name, True]
        rows.append([*row, f"{cpu * 1e6 / calls:.1f}" if cpu else "-"])
    header = ["Calls/s", "Of the peer's", "Calls/s, quick ACKs", "Of the peer's", "CPU µs a call, quick ACKs"]
    # Quick ACKs are the peer's better case.
    quick = plotted(routes, {name: rates[name, True] for name in children})
    figures = {f"HTTP calls a second, {CALLERS} callers (more is better)": quick}
    return Measured(table([f"HTTP, {CALLERS} callers", *header], rows), figures)


def compare(toolcrib: Toolcrib, catalog: Path | None, rounds: int, seconds: int) -> Measured:
    contenders = routes(toolcrib, catalog)
    stdio, http = over_stdio(contenders, rounds), over_http(contenders, seconds)
    return Measured(
        f"{stdio.markdown}\n\n{http.markdown}\n\n"
        f"{rounds * ROUND_CALLS:,} stdio calls and {seconds} s of each HTTP load, interleaved, "
        "with every answer checked. CPU is the gateway's process tree, less the upstream. "
        "A server that writes a response in pieces can stall on the caller's delayed ACK; "
        "callers with quick ACKs (TCP_QUICKACK) take that wait out. "
        "The upstream alone serves HTTP itself, which shows the most that this load generator can do.",
        stdio.figures | http.figures,
    )


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    return compare(toolcrib, arguments.catalog, arguments.rounds, arguments.seconds).markdown
