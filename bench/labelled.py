"""Labelled queries, and the parts of a large catalog that they are searched in."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from common import Json, lines, scratch_folder, write_lines

Label = tuple[str, str]


def labels(query: Json) -> list[Label]:
    return [(tool["app"], tool["name"]) for tool in query["relevant"]]


class Labelled:
    def __init__(self, catalog: Path, queries: Path) -> None:
        self.descriptions = catalog.with_name("apps.jsonl")
        self.queries: list[Json] = [json.loads(line) for line in lines(queries)]
        self.tools: dict[str, dict[Label, bytes]] = defaultdict(dict)
        for line in lines(catalog):
            tool = json.loads(line)
            self.tools[tool["app"]][tool["app"], tool["name"]] = line
        self.apps = sorted({app for query in self.queries for app, _ in labels(query)})
        self.own_tools = [tool for app in self.apps for tool in self.tools[app]]

    @contextmanager
    def files(self, tools: Iterable[Label], queries: list[Json]) -> Iterator[tuple[Path, Path]]:
        """A catalog of these tools, and a file of these queries."""
        with scratch_folder() as folder:
            catalog, asked = folder / "tools.jsonl", write_lines(folder / "queries.jsonl", queries)
            catalog.write_bytes(b"".join(self.tools[tool[0]][tool] for tool in tools))
            if self.descriptions.exists():
                catalog.with_name("apps.jsonl").symlink_to(self.descriptions)
            yield catalog, asked
