"""Scores the encoder by cosine alone, without and with an adapter: first / among the first five, in percent."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from base import Base, Runner, normalised, patch
from data import NAME_WEIGHT, Suite, held_out_suite, read_pairs, tuning_suites

HERE = Path(__file__).resolve().parent


def ranks_by_group(runner: Runner, suite: Suite) -> dict[str, list[int]]:
    """How many tools beat each query's best relevant one."""
    tools = suite.tools
    vectors = np.stack([normalised(runner.embed(t.text) + NAME_WEIGHT * runner.embed(t.bare_name)) for t in tools])
    apps = np.array([tool.app for tool in tools])
    rows = {(tool.app, tool.name): row for row, tool in enumerate(tools)}
    ranks = defaultdict(list)
    for query in suite.queries:
        scores = vectors @ runner.embed(query.text)
        best = max(scores[rows[key]] for key in query.relevant)
        rank = int(((scores[apps == query.app] if query.app else scores) > best).sum())
        for group in ("all", query.group):
            ranks[group].append(rank)
    return ranks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--adapter", type=Path, default=HERE.parent / "crates/search/adapter/minilm-tools.bin")
    parser.add_argument("--catalog", type=Path, help="the tools that --queries labels, as JSON lines")
    parser.add_argument("--queries", type=Path, default=HERE.parent / "bench/queries/tuning.jsonl")
    parser.add_argument("--strengths", type=float, nargs="+", default=[0, 1], help="shares of the adapter to apply")
    args = parser.parse_args()

    base = Base()
    suites = [held_out_suite(read_pairs(HERE / "pairs"))]
    if args.catalog:
        suites += tuning_suites(args.queries, args.catalog)
    for strength in args.strengths:
        runner = Runner(base, patch(base.onnx, args.adapter.read_bytes(), strength))
        for suite in suites:
            print(f"strength {strength}, {suite.name}, {len(suite.tools)} tools")
            for group, ranks in sorted(ranks_by_group(runner, suite).items()):
                first, five = (100 * sum(rank < k for rank in ranks) / len(ranks) for k in (1, 5))
                print(f"  {group:9}{len(ranks):5} queries  {first:5.1f} / {five:5.1f}")


if __name__ == "__main__":
    main()
