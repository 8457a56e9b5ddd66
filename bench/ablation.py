"""What each part of the score adds, over the tools of the apps that the queries label."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from accuracy import evaluate
from common import Json, Toolcrib, require, table
from labelled import Labelled, labels

# Hits that are put in order again with a part taken out of their scores.
DEPTH = 64


def figures(first: float, five: float) -> list[str]:
    return [f"{first * 100:.1f}", f"{five * 100:.1f}"]


def without(part: str, answers: list[tuple[Json, list[Json]]]) -> list[str]:
    def rank(query: Json, hits: list[Json]) -> int:
        ordered = sorted(hits, key=lambda hit: hit["parts"].get(part, 0) - hit["score"])
        return next((at for at, hit in enumerate(ordered) if (hit["app"], hit["name"]) in labels(query)), DEPTH)

    ranks = [rank(*answer) for answer in answers]
    return figures(*(sum(rank < depth for rank in ranks) / len(ranks) for depth in (1, 5)))


def rows(toolcrib: Toolcrib, catalog: Path, asked: Path, queries: list[Json]) -> Iterator[list[str]]:
    toolcrib.run("index", "--catalog", catalog)
    with toolcrib.start("search", "--batch", "--explain", "--limit", str(DEPTH), "--catalog", catalog) as search:
        replies = [search.ask(query)[0] for query in queries]
    require(all(reply["ranker"] == "hybrid" for reply in replies), "search did not use the hybrid ranker")
    answers = [(query, reply["hits"]) for query, reply in zip(queries, replies, strict=True)]
    yield ["nothing", *without("", answers)]
    for part in sorted({part for _, hits in answers for hit in hits for part, value in hit["parts"].items() if value}):
        if part != "meaning":
            yield [part.replace("_", " "), *without(part, answers)]

    unadapted = asked.with_name("toolcrib.toml")
    unadapted.write_text("[search]\nadapt = false\n")
    for name, ranker, flags in [
        ("the adapter", "hybrid", ["--config", str(unadapted)]),
        ("the encoder", "keyword", []),
    ]:
        scores = evaluate(toolcrib, ranker, "--no-baseline", "--catalog", catalog, "--queries", asked, *flags)["all"]
        yield [name, *figures(scores["hit_at_1"], scores["hit_at_5"])]


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    labelled = Labelled(arguments.catalog, arguments.queries)
    queries = [query for query in labelled.queries if labels(query)]
    with labelled.files(labelled.own_tools, queries) as (catalog, asked):
        measured = table(["Left out", "First", "First five"], rows(toolcrib, catalog, asked, queries))
    return f"{measured}\n\nPercent of {len(queries):,} queries, over {len(labelled.own_tools):,} tools."
