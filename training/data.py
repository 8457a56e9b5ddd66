"""Tools and the requests that should find them."""

import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

# As `NAME_WEIGHT` in crates/search/src/meaning/tool_text.rs.
NAME_WEIGHT = 0.35
HELD_OUT_ONE_IN = 10
LONG_REQUEST_WORDS = 18

# As `words::split` in crates/search, but letters outside ASCII all count as lower case.
LOWER = r"[^\W\d_A-Z]"
WORD = re.compile(rf"[A-Z]{{2,}}s(?!{LOWER})|[A-Z]+(?!{LOWER})|[A-Z]?{LOWER}+|\d+")


def spaced(identifier: str) -> str:
    return " ".join(WORD.findall(identifier)).lower()


@dataclass(frozen=True)
class Tool:
    app: str
    name: str
    description: str
    requests: tuple[str, ...] = ()

    @property
    def bare_name(self) -> str:
        return spaced(self.name).removeprefix(f"{spaced(self.app)} ")

    @property
    def text(self) -> str:
        app = spaced(self.app)
        heading = app if app == spaced(self.name) else f"{app} {self.bare_name}"
        return f"{heading}: {self.description}"

    def is_app_named_in(self, request: str) -> bool:
        return re.search(rf"\b{spaced(self.app).split()[0]}", request.lower()) is not None

    @property
    def held_out(self) -> bool:
        """Depends on the app's name alone, so that adding pairs moves no app across the split."""
        return zlib.crc32(spaced(self.app).replace(" ", "").encode()) % HELD_OUT_ONE_IN == 0


@dataclass(frozen=True)
class Query:
    text: str
    group: str
    relevant: frozenset[tuple[str, str]]
    app: str | None = None


@dataclass(frozen=True)
class Suite:
    name: str
    tools: list[Tool]
    queries: list[Query]


def read_pairs(folder: Path) -> list[Tool]:
    """Reads `# app | summary` lines, each followed by `name | description | request | request | request` lines."""
    tools: dict[tuple[str, str], Tool] = {}
    for path in sorted(folder.glob("*.txt")):
        app = ""
        for line in path.read_text(encoding="utf-8").splitlines():
            fields = [field.strip() for field in line.split("|")]
            if line.startswith("#"):
                app = fields[0].lstrip("# ")
            elif app and len(fields) == 5 and fields[0] and all(fields[2:]):
                tool = Tool(app, fields[0], fields[1], tuple(fields[2:]))
                tools.setdefault((spaced(app), tool.bare_name), tool)
    return list(tools.values())


def held_out_suite(pairs: list[Tool]) -> Suite:
    """The requests of the apps that training never sees, over the tools of all apps."""
    queries = []
    for tool in filter(lambda tool: tool.held_out, pairs):
        for group, text in zip(("chat", "phrase", "varied"), tool.requests, strict=True):
            is_long = len(text.split()) >= LONG_REQUEST_WORDS
            queries.append(Query(text, "long" if is_long else group, frozenset({(tool.app, tool.name)})))
    return Suite("held-out apps", pairs, queries)


def tuning_suites(queries_path: Path, catalog: Path) -> list[Suite]:
    """Labelled requests over the tools of the labelled apps: as asked, and as a model rephrased them for one app."""
    asked, phrased = [], []
    for row in map(json.loads, queries_path.read_bytes().splitlines()):
        relevant = frozenset((tool["app"], tool["name"]) for tool in row["relevant"])
        asked.append(Query(row["query"], row["subset"], relevant, row.get("app")))
        phrased += [Query(text, "in app", relevant, min(relevant)[0]) for text in row["phrased"]["queries"]]
    apps = {app for query in asked for app, _ in query.relevant}
    rows = map(json.loads, catalog.read_bytes().splitlines())
    tools = [Tool(row["app"], row["name"], row.get("description") or "") for row in rows if row["app"] in apps]
    return [Suite("tuning", tools, asked), Suite("tuning, phrased", tools, phrased)]
