"""Listing and search over HTTP for many users with different connections, beside one user."""

import argparse
import json
import random
import statistics
import time
from collections.abc import Sequence
from http.client import HTTPConnection

import psutil
from common import (
    KEYWORD_ONLY,
    Json,
    Toolcrib,
    encode,
    lines,
    percentile,
    ratio,
    read_queries,
    request,
    require,
    table,
    text_of,
    wait_until,
)

APPS_PER_USER = (3, 20)
# Every tenth request of a crowd's pass is followed by the same one from the lone user, so both meet the same noise.
LONE_EVERY = 10


class Backend:
    def __init__(self, port: int, key: str) -> None:
        self.connection = HTTPConnection("127.0.0.1", port)
        self.headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}

    def send(self, method: str, path: str, body: Json, user: str = "") -> tuple[bytes, float]:
        headers = self.headers | ({"toolcrib-user": user} if user else {})
        encoded = encode(body).encode() if body else None
        started = time.perf_counter()
        self.connection.request(method, path, encoded, headers)
        response = self.connection.getresponse()
        reply, seconds = response.read(), time.perf_counter() - started
        require(response.status < 300, f"{path} gave {response.status}: {reply!r}")
        return reply, seconds

    def list_tools(self, user: str) -> float:
        reply, seconds = self.send("POST", "/mcp", request(1, "tools/list", {}), user)
        require(b"find_tools" in reply, f"the list is not one: {reply!r}")
        return seconds

    def call(self, user: str, name: str, arguments: Json) -> tuple[str, float]:
        message = request(1, "tools/call", {"name": name, "arguments": arguments})
        reply, seconds = self.send("POST", "/mcp", message, user)
        return text_of(json.loads(reply)), seconds

    def find(self, user: str, queries: list[str]) -> tuple[bool, float]:
        """Whether meaning played a part, and the seconds."""
        text, seconds = self.call(user, "find_tools", {"queries": queries})
        return KEYWORD_ONLY not in text, seconds

    def search(self, user: str, queries: list[str]) -> float:
        is_hybrid, seconds = self.find(user, queries)
        require(is_hybrid, "find_tools fell back to keywords")
        return seconds


def row(name: str, crowd: Sequence[float], lone: Sequence[float]) -> list[str]:
    medians = [statistics.median(times) for times in (lone, crowd)]
    figures = [*medians, *(percentile(times, 99) for times in (lone, crowd))]
    return [name, *(f"{1000 * figure:.2f}" for figure in figures), ratio(medians[1], medians[0])]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    catalog, rng = toolcrib.catalog(arguments.catalog), random.Random(1)
    apps = sorted({json.loads(line)["app"] for line in lines(catalog)})
    queries = [query["queries"] for query in read_queries(arguments.queries)]
    users = [f"user {number}" for number in range(arguments.users)]
    toolcrib.run("index", "--catalog", catalog)
    with toolcrib.fresh() as fresh:
        # A store of its own, beside the vectors that are already there.
        (fresh.home / "cache").symlink_to(toolcrib.home / "cache")
        config = fresh.home / "toolcrib.toml"
        config.write_text(f"catalogs = [{encode(str(catalog))}]\n[http]\nrequire_key = true\n")
        key = fresh.run("keys", "create", "--service", "bench").decode().strip()
        with fresh.start("serve", "--http", "0") as server:
            backend, process = Backend(server.port(), key), psutil.Process(server.tree()[0].pid)
            backend.send("PUT", "/v1/users/lone", {"connections": rng.sample(apps, sum(APPS_PER_USER) // 2)})
            for user in users:
                connections = rng.sample(apps, rng.randint(*APPS_PER_USER))
                backend.send("PUT", f"/v1/users/{user.replace(' ', '%20')}", {"connections": connections})
            wait_until(lambda: backend.find("lone", ["warm up"])[0], "no vectors came")
            before, rows = process.memory_info().rss, []
            for name in ("List, a user's first", "List", "Search"):
                crowd, lone = list[float](), list[float]()
                for number, user in enumerate(rng.sample(users, len(users))):
                    query = queries[number // LONE_EVERY % len(queries)]
                    for who, times in [(user, crowd), ("lone", lone)][: 2 if number % LONE_EVERY == 0 else 1]:
                        times.append(backend.search(who, query) if name == "Search" else backend.list_tools(who))
                rows.append(row(name, crowd, lone))
            grown = (process.memory_info().rss - before) / 1e3
    header = ["ms", "One user, p50", f"{len(users):,} users, p50", "One, p99", "Many, p99", "Ratio of p50"]
    return f"{table(header, rows)}\n\nMemory grew from {before / 1e6:.0f} MB by {grown / len(users):.0f} KB a user."
