"""Answers in the shape of OpenAI's embeddings API, and refuses requests that it would refuse. It is not a model.

A vector counts a text's words, of which a few are known to be synonyms. The control file is read at each request:

    (empty)      answer
    429 503 ...  answer the next requests with these statuses, one each
    down         answer every request with 503
    slow         answer after 10 s
    short        leave the last vector out

The first line printed is the base URL.
"""

import argparse
import json
import re
import threading
import time
import zlib
from pathlib import Path

from json_http import QUICK_RETRY, Json, LoopbackServer, QuietHandler, Refusal, require
from model_server import OpenAi

DIMENSIONS = 200
MAX_TEXTS = 32
SLOW_SECONDS = 10
SYNONYMS = {"reembolso": "refund", "correo": "email"}


def vector(text: str, dimensions: int) -> list[float]:
    counts = [0.01] * dimensions
    for word in re.findall(r"\w+", text.lower()):
        counts[zlib.crc32(SYNONYMS.get(word, word).encode()) % dimensions] += 1
    return counts


def embed(request: Json) -> Json:
    require(request.keys() <= {"model", "input", "dimensions", "encoding_format", "user"}, "a field is unknown")
    require(request.get("encoding_format", "float") == "float", "only floats are supported")
    texts = [request["input"]] if isinstance(request["input"], str) else request["input"]
    require(0 < len(texts) <= MAX_TEXTS and all(texts), f"`input` must be 1 to {MAX_TEXTS} texts, none empty")
    dimensions = min(request.get("dimensions", DIMENSIONS), DIMENSIONS)
    data = [
        {"object": "embedding", "index": at, "embedding": vector(text, dimensions)} for at, text in enumerate(texts)
    ]
    tokens = sum(len(text.split()) for text in texts)
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    # Backwards, since only `index` says which is which.
    return {"object": "list", "model": request["model"], "data": data[::-1], "usage": usage}


class Server(LoopbackServer):
    def __init__(self, log: Path, control: Path, key: str | None) -> None:
        super().__init__(Handler)
        self.key = key
        self._log = log
        self._control = control
        self._lock = threading.Lock()

    def take_order(self, body: bytes) -> str:
        with self._lock, self._log.open("ab") as log:
            log.write(body + b"\n")
            order, _, rest = self._control.read_text().partition(" ")
            if order.isdigit():
                self._control.write_text(rest)
            return order


class Handler(QuietHandler):
    server: Server

    def do_POST(self) -> None:
        try:
            self.send_json(200, self.answer(self.read_body()))
        except Refusal as refusal:
            self.send_json(refusal.status, OpenAi().error(refusal.status, str(refusal)), QUICK_RETRY)

    def answer(self, body: bytes) -> Json:
        order = self.server.take_order(body)
        if self.path != "/v1/embeddings":
            raise Refusal(f"there is no {self.path}", 404)
        if self.server.key and (given := self.headers["authorization"]) != f"Bearer {self.server.key}":
            raise Refusal(f"Incorrect API key provided: {given}", 401)
        if order == "down" or order.isdigit():
            raise Refusal("the control file fails this request", 503 if order == "down" else int(order))
        if order == "slow":
            time.sleep(SLOW_SECONDS)
        reply = embed(json.loads(body))
        if order == "short":
            reply["data"].pop()
        return reply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--log", type=Path, required=True, metavar="FILE", help="gets each request's body as a line")
    parser.add_argument("--control", type=Path, required=True, metavar="FILE")
    parser.add_argument("--key", help="refuse requests without it")
    options = parser.parse_args()
    Server(options.log, options.control, options.key).announce_and_serve("/v1")


if __name__ == "__main__":
    main()
