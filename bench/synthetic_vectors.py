"""Gives a large catalog random vectors, where the encoder would take a quarter of an hour. They are only timed.

toolcrib fetches them as from an embeddings endpoint, and its file of them then takes the place of the default
encoder's. So the cache's format stays toolcrib's own business, and queries still go through the real encoder.
"""

import random
import shutil
from pathlib import Path

from common import Json, Toolcrib, require
from loopback import serving

# As the default encoder's.
DIMENSIONS = 384
SIGNS = b" -" * 128
DIGITS = b"12345678" * 32


def embeddings(request: Json) -> bytes:
    """The JSON is spliced together from random bytes, since formatting a number at a time would take minutes."""
    chance = random.Random(request["input"][0])

    def item(index: int) -> bytes:
        numbers = bytearray(b",,," * DIMENSIONS)
        numbers[0::3] = chance.randbytes(DIMENSIONS).translate(SIGNS)
        numbers[1::3] = chance.randbytes(DIMENSIONS).translate(DIGITS)
        return b'{"index":%d,"embedding":[%b]}' % (index, bytes(numbers[:-1]))

    return b'{"data":[%b]}' % b",".join(map(item, range(len(request["input"]))))


def vector_files(toolcrib: Toolcrib) -> set[Path]:
    return set(toolcrib.home.glob("cache/vectors/*.vectors"))


def install(toolcrib: Toolcrib, config: Path) -> None:
    """For the sources of `config`, in place of all the vectors in the home."""
    shutil.rmtree(toolcrib.home / "cache/vectors", ignore_errors=True)
    other = config.with_name("synthetic.toml")
    other.write_text("")
    toolcrib.run("index", "--config", other, "--example")
    require(encoders := vector_files(toolcrib), "the encoder is unavailable")
    with serving(embeddings) as url:
        other.write_text(f"{config.read_text()}\n[search.endpoint]\nbase_url = '{url}'\nmodel = 'random'\n")
        toolcrib.run("index", "--config", other, "--ranker", "hybrid")
    require(endpoints := vector_files(toolcrib) - encoders, "the endpoint gave no vectors")
    endpoints.pop().replace(encoders.pop())
    said = toolcrib.run("index", "--config", config, "--ranker", "hybrid").decode()
    require("(0 newly embedded)" in said, f"the encoder did not take the random vectors for its own:\n{said}")
