"""What examples from `toolcrib enrich` gain, what that costs the tools without any, and the time of a search."""

import argparse
import contextlib
import itertools
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from accuracy import evaluate
from common import ROOT, Json, Toolcrib, encode, lines, scratch_folder, table, write_lines
from loopback import stand_in

PAIRS = ROOT / "training/pairs/office.txt"
GROUPS = ("first half", "second half")


def read_pairs() -> Iterator[Json]:
    """Each tool with three requests. Every other app is in the first group."""
    app, apps = "", 0
    for line in filter(None, PAIRS.read_text().splitlines()):
        name, description, *requests = line.removeprefix("# ").split(" | ")
        if line.startswith("# "):
            app, apps = name, apps + 1
        else:
            yield {"app": app, "name": name, "description": description, "requests": requests, "group": apps % 2}


def read_set(folder: Path) -> Iterator[Json]:
    """Each tool with up to six of its distinct single-tool queries, where it has more than two."""
    by_tool: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for line in map(json.loads, lines(folder / "queries.jsonl")):
        if len(line["relevant"]) == 1:
            by_tool[line["relevant"][0]["app"], line["relevant"][0]["name"]][line["query"]] = None
    groups: dict[str, int] = {}
    for tool in map(json.loads, lines(folder / "tools.jsonl")):
        if len(requests := list(by_tool[tool["app"], tool["name"]])[:6]) > 2:
            yield {**tool, "requests": requests, "group": groups.setdefault(tool["app"], len(groups) % 2)}


def write_queries(folder: Path, tools: list[Json]) -> Path:
    def query(tool: Json, request: str) -> Json:
        relevant = [{"app": tool["app"], "name": tool["name"]}]
        return {"query": request, "relevant": relevant, "subset": GROUPS[tool["group"]]}

    return write_lines(
        folder / "queries.jsonl", (query(tool, request) for tool in tools for request in tool["requests"][2:])
    )


@contextlib.contextmanager
def scripted_model(folder: Path, tools: Iterable[Json]) -> Iterator[list[str]]:
    """The options that name a model, which answers with each tool's first two requests."""
    requests = {f"{tool['app']} {tool['name']}": tool["requests"][:2] for tool in tools}
    (script := folder / "script.json").write_text(encode([{"requests": requests}]))
    with stand_in("model_server.py", "--script", script, "--log", "/dev/null") as url:
        yield ["--model", "scripted", "--base-url", url]


def accuracy(binary: Path, folder: Path, tools: list[Json]) -> Iterator[list[str]]:
    catalog = write_lines(
        folder / "tools.jsonl", ({key: tool[key] for key in ("app", "name", "description")} for tool in tools)
    )
    first_apps = [f"--app={app}" for app in {tool["app"] for tool in tools if tool["group"] == 0}]
    queries = write_queries(folder, tools)
    rankings = {"no adapter": ("hybrid", "adapt = false"), "default": ("hybrid", ""), "keywords": ("keyword", "")}
    with scripted_model(folder, tools) as model:
        for ranking, (ranker, setting) in rankings.items():
            toolcrib = Toolcrib(binary, folder / ranking)
            (config := folder / "toolcrib.toml").write_text(f"[search]\nranker = '{ranker}'\n{setting}")
            sources: list[str | Path] = ["--config", config, "--catalog", catalog]
            for enriched, apps in (("none", None), (GROUPS[0], first_apps), ("all", [])):
                if apps is not None:
                    toolcrib.run("enrich", *sources, *model, *apps)
                report = evaluate(toolcrib, ranker, "--no-baseline", *sources, "--queries", queries)
                scores = [report["subsets"][group] for group in GROUPS] + [report["all"]]
                yield [
                    ranking,
                    enriched,
                    *(f"{each['hit_at_1'] * 100:.1f} / {each['hit_at_5'] * 100:.1f}" for each in scores),
                ]


def speed(toolcrib: Toolcrib, folder: Path, tools: list[Json], catalog: Path) -> Iterator[list[str]]:
    """Every tool gets the examples of some other, since time does not depend on their being apt."""
    given = zip(map(json.loads, lines(catalog)), itertools.cycle(tools))
    with scripted_model(folder, ({**tool, "requests": lender["requests"]} for tool, lender in given)) as model:
        # The same examples have the same vector, so after one round of them the rest are in the cache.
        toolcrib.run("enrich", "--catalog", catalog, *model, "--limit", str(2 * len(tools)))
        toolcrib.run("enrich", "--catalog", catalog, *model)
    queries = write_queries(folder, tools)
    for enriched, options in (("none", ["--no-examples"]), ("all", [])) * 2:
        report = evaluate(toolcrib, "hybrid", "--no-baseline", "--catalog", catalog, "--queries", queries, *options)
        yield [f"{report['tools']:,}", enriched, *(f"{report['all'][time]:.2f}" for time in ("p50_ms", "p99_ms"))]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    tools = list(read_set(arguments.set) if arguments.set else read_pairs())
    with scratch_folder() as folder:
        if arguments.catalog:
            rows = speed(toolcrib, folder, tools, toolcrib.catalog(arguments.catalog))
            return table(["Tools", "Enriched", "p50 ms", "p99 ms"], rows)
        sizes = [f"{name} ({sum(tool['group'] == group for tool in tools)})" for group, name in enumerate(GROUPS)]
        return table(["Ranking", "Enriched", *sizes, "all"], accuracy(toolcrib.binary, folder, tools))
