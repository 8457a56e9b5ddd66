"""The whole comparison with Ratel, mcp-compressor and fastmcp, with plots. It needs no data of your own."""

import argparse

import openapi
import plot
import public_catalog
import relay
import search
from common import BENCH, ROOT, Measured, Toolcrib, count_lines, machine, note, ratio, table

QUERIES = BENCH / "queries/plain.jsonl"
HOME = ROOT / "target/bench-home"
PLOTS = ROOT / "target/bench-plots"
RACED_DOCUMENT = "github.com/api.github.com.json"
SMALLER_SIZES = [100, 1_000, 10_000]
FOOTNOTES = [
    "Ratel searches by keywords, timed in its process. toolcrib is timed over MCP, and hybrid adds search by meaning.",
    "Cold, toolcrib answers by keywords above 1,000 tools. HTTP callers send quick ACKs, mcp-compressor's better case.",
]


def curve_table(curve: dict[int, dict[str, float]]) -> str:
    def row(size: int, medians: dict[str, float]) -> list[str]:
        peer, *own = medians.values()
        return [f"{size:,}", f"{peer:.3f}", *(cell for each in own for cell in (f"{each:.3f}", ratio(peer, each)))]

    peer, *own = curve[max(curve)]
    header = ["Tools", f"{peer}, p50 ms", *(cell for name in own for cell in (name, "Faster by"))]
    return table(header, (row(*each) for each in curve.items()))


def run(toolcrib: Toolcrib, arguments: argparse.Namespace) -> str:
    arguments.plots.mkdir(parents=True, exist_ok=True)
    queries = search.unscoped_queries(arguments.queries)
    catalog = toolcrib.catalog(arguments.catalog or public_catalog.build(toolcrib, arguments.tools))
    whole = count_lines(catalog)
    searches = search.compare(toolcrib, catalog, queries, arguments.passes, arguments.launches)
    curve: dict[int, dict[str, float]] = {}
    for size in (size for size in SMALLER_SIZES if size < whole):
        smaller, _ = search.latencies(toolcrib, toolcrib.catalog(catalog, size), queries, arguments.passes)
        curve[size] = smaller.figures[search.MEDIAN]
    curve[whole] = searches.figures[search.MEDIAN]

    # The home lasts, for the sake of its vectors. The other jobs must start with nothing cached.
    with toolcrib.fresh() as fresh:
        document = fresh.unpacked(arguments.race or public_catalog.documents() / RACED_DOCUMENT)
        parts: dict[str, Measured] = {
            f"Searching {whole:,} tools": searches,
            "Relaying a call": relay.compare(fresh, None, arguments.rounds, arguments.seconds),
            "From an OpenAPI document to its tools": openapi.race(fresh, document, arguments.launches),
        }

    drawings = {
        "peers.svg": plot.bars({heading: part.figures for heading, part in parts.items()}, [*FOOTNOTES, machine()]),
        "peers-search.svg": plot.times_by_size("One search, at the median (log scale)", curve),
    }
    for name, drawing in drawings.items():
        (arguments.plots / name).write_text(drawing, encoding="utf-8")
        note(f"drew {arguments.plots / name}")
    sections = {heading: part.markdown for heading, part in parts.items()}
    sections["Search by the size of the catalog"] = curve_table(curve)
    return "\n\n".join(f"## {heading}\n\n{markdown}" for heading, markdown in sections.items())
