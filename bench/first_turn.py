"""What a first turn's tools cost a user with 70 tools, 24 of them core, beside listing them all."""

import argparse
import itertools
import json
import random
import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from common import (
    BenchError,
    Json,
    Toolcrib,
    encode,
    lines,
    note,
    percentile,
    require,
    scratch_folder,
    table,
    write_lines,
)

DRAWS = 100
TOOLS = 70
CORE = 24
APPS = range(4, 9)
# Most apps of a public catalog are stubs, with fewer tools than anyone would connect them for.
SMALLEST_APP = 5
# A larger tool is set aside on export, so nobody could list it.
LARGEST_TOOL_BYTES = 100_000


@dataclass(frozen=True)
class Budget:
    core_tools: int
    all_tools: int
    first_turn: int
    beyond_core: int
    everything: int


def budget(toolcrib: Toolcrib, catalog: Path, core: list[Json]) -> Budget:
    ids = [f"{tool['app']}__{tool['name']}" for tool in core]
    with scratch_folder() as folder:
        config = folder / "toolcrib.toml"
        config.write_text(f'[tools]\ncore = {encode(ids)}\n\n[search]\nranker = "keyword"\n', encoding="utf-8")
        output = toolcrib.run("budget", "--config", config, "--catalog", catalog, "--provider", "anthropic", "--json")
    report = json.loads(output)
    layer = next((layer for layer in report["layers"] if layer["name"] == "core"), {"tools": 0, "tokens": 0})
    total, everything = report["total"]["tokens"], report["everything"]
    return Budget(layer["tools"], everything["tools"], total, total - layer["tokens"], everything["tokens"])


def read_apps(catalog: Path) -> list[list[bytes]]:
    """The lines of each app that a user might have."""
    apps = defaultdict(list)
    for line in lines(catalog):
        if len(line) <= LARGEST_TOOL_BYTES:
            apps[json.loads(line)["app"]].append(line)
    return [tools for tools in apps.values() if len(tools) >= SMALLEST_APP]


def draw_user(apps: list[list[bytes]], chance: random.Random) -> list[Json]:
    """Tools are dealt from each app in turn, so that a large app does not crowd out the others."""
    for _ in range(1_000):
        chosen = chance.sample(apps, min(chance.choice(APPS), len(apps)))
        if len(chosen) in APPS and sum(map(len, chosen)) >= TOOLS:
            rounds = itertools.zip_longest(*(chance.sample(app, len(app)) for app in chosen))
            dealt = [line for lines_of_round in rounds for line in lines_of_round if line]
            return [json.loads(line) for line in dealt[:TOOLS]]
    raise BenchError(f"the catalog has too few apps of {SMALLEST_APP} tools or more to draw {TOOLS} tools from")


def measure_user(toolcrib: Toolcrib, source: Path, apps: list[list[bytes]], seed: int) -> Budget:
    chance = random.Random(seed)
    tools = draw_user(apps, chance)
    with scratch_folder() as folder:
        catalog = write_lines(folder / "tools.jsonl", tools)
        if (descriptions := source.with_name("apps.jsonl")).exists():
            shutil.copy(descriptions, folder)
        cost = budget(toolcrib, catalog, chance.sample(tools, CORE))
    require(
        (cost.all_tools, cost.core_tools) == (TOOLS, CORE),
        f"draw {seed} has {TOOLS} tools and {CORE} core, but toolcrib counts {cost.all_tools} and {cost.core_tools}",
    )
    return cost


def users(toolcrib: Toolcrib, catalog: Path) -> str:
    note(f"measuring {DRAWS} users")
    apps = read_apps(catalog)
    costs = [measure_user(toolcrib, catalog, apps, seed) for seed in range(DRAWS)]

    def row(name: str, samples: list[float], style: str = ",") -> list[str]:
        figures = [min(samples), *(percentile(samples, percent) for percent in (25, 50, 75, 100))]
        return [name, *(format(figure, style) for figure in figures)]

    rows = [
        row("Every tool listed", [cost.everything for cost in costs]),
        row("First turn", [cost.first_turn for cost in costs]),
        row("First turn beyond core", [cost.beyond_core for cost in costs]),
        row("Cut", [1 - cost.first_turn / cost.everything for cost in costs], ".1%"),
    ]
    return table([f"{DRAWS} users", "Min", "p25", "Median", "p75", "Max"], rows)


def sizes(toolcrib: Toolcrib, catalog: Path) -> str:
    rows = []
    for size, part in toolcrib.growing(catalog):
        cost = budget(toolcrib, part, core=[])
        rows.append([f"{figure:,}" for figure in (size, cost.beyond_core, cost.everything)])
    return table(["Tools, none core", "First turn", "Every tool listed"], rows)


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    return (
        f"{users(toolcrib, arguments.catalog)}\n\n{sizes(toolcrib, arguments.catalog)}\n\n"
        f"Tokens as `toolcrib budget` counts them for Anthropic. Each user is a seeded draw of {APPS[0]} to {APPS[-1]} "
        f"apps that have at least {SMALLEST_APP} tools each, {TOOLS} tools spread evenly over them, and {CORE} of "
        "those as core. The smaller catalogs are the first tools of the whole one."
    )
