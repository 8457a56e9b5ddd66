"""Each feature through each interface, at several sizes of catalog. Search is by keywords, so nothing is embedded."""

import argparse
import itertools
import json
import random
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from common import BENCH, Child, Json, Toolcrib, attempts, encode, lines, note, read_queries, request, table, text_of
from users import Backend

REPEATS = 31
LAUNCHES = 3
LONG_BYTES = 200_000

Figures = Iterator[tuple[str, float]]
Call = Callable[[str, Json], tuple[str, float]]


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


class Trial:
    def __init__(self, binary: Path, home: Path, tools: list[Json], queries: list[str]) -> None:
        self.toolcrib, self.queries, self.catalog = Toolcrib(binary, home), queries, home / "tools.jsonl"
        self.apps = list(dict.fromkeys(tool["app"] for tool in tools))
        self.catalog.write_text("".join(encode(tool) + "\n" for tool in tools))
        echo = f"command = {encode(sys.executable)}\nargs = [{encode(str(BENCH / 'echo.py'))}]\nshared = true"
        settings = "[search]\nranker = 'keyword'\n[http]\nrequire_key = true"
        (home / "toolcrib.toml").write_text(f"catalogs = ['tools.jsonl']\n[servers.echo]\n{echo}\n{settings}\n")

    def calls(self, interface: str, call: Call) -> Figures:
        def long_result(_: int) -> float:
            text, seconds = call("echo__echo", {"text": "x" * LONG_BYTES})
            return seconds + call("read_result", {"handle": re.findall(r"r[0-9a-f]{16}", text)[0], "offset": 99})[1]

        yield f"{interface}: search", median(lambda n: call("find_tools", {"queries": [self.queries[n]]})[1])
        yield (
            f"{interface}: load an app",
            median(lambda n: call("load_skill", {"name": self.apps[n % len(self.apps)]})[1]),
        )
        yield f"{interface}: call", median(lambda _: call("echo__echo", {"text": "x"})[1])
        yield f"{interface}: long result, and a page", median(long_result)
        yield f"{interface}: ask, to its shortlist", median(lambda n: call("ask", {"question": self.queries[n]})[1])

    def first_list(self, server: Child) -> float:
        server.initialize()
        server.rpc("tools/list", {})
        return time.perf_counter() - server.launched

    def stdio(self) -> Figures:
        with self.toolcrib.start("serve") as server:
            yield "stdio: cold start to first list", self.first_list(server)
        with self.toolcrib.start("serve") as server:

            def call(name: str, arguments: Json) -> tuple[str, float]:
                reply, seconds = server.rpc("tools/call", {"name": name, "arguments": arguments})
                return text_of(reply), seconds

            def is_found() -> bool:
                return "added__zyzzyva" in call("find_tools", {"queries": ["zyzzyva"]})[0]

            yield "stdio: warm start to first list", self.first_list(server)
            yield "stdio: list", median(lambda _: server.rpc("tools/list", {})[1])
            yield from self.calls("stdio", call)
            with self.catalog.open("a") as file:
                file.write(encode({"app": "added", "name": "zyzzyva"}) + "\n")
            yield "stdio: find a tool added to the file", timed(lambda: any(is_found() for _ in attempts("no reload")))

    def http(self) -> Figures:
        service, admin = (
            self.toolcrib.run("keys", "create", role, "bench").decode().strip() for role in ("--service", "--admin")
        )
        with self.toolcrib.start("serve", "--http", "0") as server:
            backend, console = Backend(server.port(), service), Backend(server.port(), admin)
            new_session = partial(backend.send, "POST", "/v1/sessions", {"user": "ada", "provider": "anthropic"})

            def over_mcp(name: str, arguments: Json) -> tuple[str, float]:
                message = request(1, "tools/call", {"name": name, "arguments": arguments})
                reply, seconds = backend.send("POST", "/mcp", message, "ada")
                return text_of(json.loads(reply)), seconds

            def in_new_session(name: str, arguments: Json) -> tuple[str, float]:
                calls = {"calls": [{"type": "tool_use", "id": "1", "name": name, "input": arguments}]}
                reply, seconds = backend.send("POST", f"/v1/sessions/{json.loads(new_session()[0])['id']}/calls", calls)
                return text_of(json.loads(reply)["results"][0]), seconds

            def page(path: str, _: int) -> float:
                return console.send("GET", f"/v1/admin/{path}", {})[1]

            yield "HTTP: list", median(lambda _: backend.list_tools("ada"))
            yield from self.calls("HTTP", over_mcp)
            yield "Session: open", median(lambda _: new_session()[1])
            yield from self.calls("Session", in_new_session)
            for path in ("overview", "sources", "apps", "tools", "tools?filter=order", "view?user=ada"):
                yield f"Console: {path}", median(partial(page, path), 7)

    def command_line(self) -> Figures:
        def launch(command: list[str], _: int) -> float:
            return timed(lambda: self.toolcrib.run(*command))

        for command in (["search", self.queries[0]], ["call", "echo__echo", '{"text": "x"}']):
            yield f"Command: {command[0]}", median(partial(launch, command), LAUNCHES)
        for command in (["consolidate"], ["lint"]):
            yield f"Command: {command[0]}", launch(command, 0)


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    tools = [json.loads(line) for line in lines(arguments.catalog)]
    queries = [query["queries"][0] for query in read_queries(arguments.queries)]
    queries = random.Random(1).choices(queries, k=REPEATS)
    sizes, rows = arguments.sizes or [100, 10_000, len(tools), 10 * len(tools)], dict[str, list[str]]()
    for size in sizes:
        note(f"{size:,} tools")
        with tempfile.TemporaryDirectory() as home:
            trial = Trial(toolcrib.binary, Path(home), sized(tools, size), queries)
            for name, seconds in itertools.chain(trial.stdio(), trial.http(), trial.command_line()):
                rows.setdefault(name, []).append(f"{1000 * seconds:,.{2 if seconds < 0.1 else 0}f}")
    return table(["ms", *(f"{size:,} tools" for size in sizes)], ([name, *row] for name, row in rows.items()))
