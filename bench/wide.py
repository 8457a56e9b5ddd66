"""Each feature through each interface at several sizes of catalog, each kind of import, and what embedding costs."""

import argparse
import json
import random
import re
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import synthetic_vectors
import wide_embedding
import wide_imports
from common import (
    Child,
    Json,
    Toolcrib,
    await_tool,
    await_vectors,
    build,
    encode,
    find_tools,
    lines,
    read_queries,
    require,
    text_of,
)
from trial import LAUNCHES, REPEATS, Timings, Trial, by_size, median, sized, timed, trial_of
from users import Backend

LONG_BYTES = 200_000
LIBRARY_EXAMPLE = "timed_library"

Call = Callable[[str, Json], tuple[str, float]]


def features(trial: Trial, queries: list[str], interface: str, call: Call) -> Timings:
    def long_result(_: int) -> float:
        text, seconds = call("echo__echo", {"text": "x" * LONG_BYTES})
        return seconds + call("read_result", {"handle": re.findall(r"r[0-9a-f]{16}", text)[0], "offset": 99})[1]

    def load(number: int) -> float:
        return call("load_skill", {"name": trial.apps[number % len(trial.apps)]})[1]

    yield f"{interface}: search", median(lambda n: call("find_tools", {"queries": [queries[n]]})[1])
    yield f"{interface}: load an app", median(load)
    yield f"{interface}: call", median(lambda _: call("echo__echo", {"text": "x"})[1])
    yield f"{interface}: long result, and a page", median(long_result)
    yield f"{interface}: ask, to its shortlist", median(lambda n: call("ask", {"question": queries[n]})[1])


def list_tools(child: Child) -> tuple[Json, float]:
    reply, seconds = child.rpc("tools/list", {})
    require(any(tool["name"] == "find_tools" for tool in reply["result"]["tools"]), f"the list is not one: {reply}")
    return reply, seconds


def stdio(trial: Trial, queries: list[str]) -> Timings:
    def first_list(server: Child) -> float:
        server.initialize()
        list_tools(server)
        return time.perf_counter() - server.launched

    with trial.toolcrib.start("serve") as server:
        yield "stdio: cold start to first list", first_list(server)
    with trial.toolcrib.start("serve") as server:
        yield "stdio: warm start to first list", first_list(server)
        yield "stdio: list", median(lambda _: list_tools(server)[1])
        yield from features(trial, queries, "stdio", server.call)
        with trial.catalog.open("a") as file:
            file.write(encode({"app": "added", "name": "zyzzyva"}) + "\n")
        yield "stdio: find a tool added to the file", timed(lambda: await_tool(server, "added", "zyzzyva"))


def hybrid(trial: Trial, queries: list[str]) -> Timings:
    synthetic_vectors.install(trial.toolcrib, trial.config)
    with trial.toolcrib.start("serve", "--ranker", "hybrid") as server:
        server.initialize()
        await_vectors(server)
        yield "Hybrid: warm start to first search", time.perf_counter() - server.launched
        yield "Hybrid: search, on stdio", median(lambda n: find_tools(server, {"queries": [queries[n]]})[1])


def library(trial: Trial, queries: list[str], program: Path) -> Timings:
    with Child([program, trial.config], trial.toolcrib.environment) as child:

        def call(name: str, arguments: Json) -> tuple[str, float]:
            reply, _ = child.rpc("tools/call", {"name": name, "arguments": arguments})
            return text_of(reply), reply["seconds"]

        yield "Library: warm start to first list", list_tools(child)[0]["since_open"]
        yield "Library: list", median(lambda _: list_tools(child)[0]["seconds"])
        yield from features(trial, queries, "Library", call)


def http(trial: Trial, queries: list[str]) -> Timings:
    service, admin = (
        trial.toolcrib.run("keys", "create", role, "bench").decode().strip() for role in ("--service", "--admin")
    )
    with trial.toolcrib.start("serve", "--http", "0") as server:
        backend, console = Backend(server.port(), service), Backend(server.port(), admin)
        new_session = partial(backend.send, "POST", "/v1/sessions", {"user": "ada", "provider": "anthropic"})

        def in_new_session(name: str, arguments: Json) -> tuple[str, float]:
            calls = {"calls": [{"type": "tool_use", "id": "1", "name": name, "input": arguments}]}
            reply, seconds = backend.send("POST", f"/v1/sessions/{json.loads(new_session()[0])['id']}/calls", calls)
            return text_of(json.loads(reply)["results"][0]), seconds

        def page(path: str, _: int) -> float:
            return console.send("GET", f"/v1/admin/{path}", {})[1]

        yield "HTTP: list", median(lambda _: backend.list_tools("ada"))
        yield from features(trial, queries, "HTTP", partial(backend.call, "ada"))
        yield "Session: open", median(lambda _: new_session()[1])
        yield from features(trial, queries, "Session", in_new_session)
        for path in ("overview", "sources", "apps", "tools", "tools?filter=order", "view?user=ada"):
            yield f"Console: {path}", median(partial(page, path), 7)


def command_line(trial: Trial, queries: list[str]) -> Timings:
    def launch(command: list[str], _: int) -> float:
        return timed(lambda: trial.toolcrib.run(*command))

    for command in (["search", queries[0]], ["call", "echo__echo", '{"text": "x"}']):
        yield f"Command: {command[0]}", median(partial(launch, command), LAUNCHES)
    for command in (["consolidate"], ["lint"]):
        yield f"Command: {command[0]}", launch(command, 0)


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    program = arguments.library or build("--example", LIBRARY_EXAMPLE)
    tools = [json.loads(line) for line in lines(arguments.catalog)]
    queries = [query["queries"][0] for query in read_queries(arguments.queries)]
    queries = random.Random(1).choices(queries, k=REPEATS)

    def interfaces(size: int) -> Timings:
        with trial_of(toolcrib, sized(tools, size)) as trial:
            for interface in (stdio, hybrid, partial(library, program=program), http, command_line):
                yield from interface(trial, queries)

    sizes = arguments.sizes or [100, 10_000, len(tools), 10 * len(tools)]
    return "\n\n".join(
        [
            by_size("ms", {size: interfaces(size) for size in sizes}),
            wide_imports.measure(toolcrib, tools, arguments.imports),
            wide_embedding.measure(toolcrib, tools, queries),
        ]
    )
