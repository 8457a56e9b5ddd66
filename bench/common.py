"""What the benchmarks share: child processes, a bare MCP client, input files and tables."""

import contextlib
import gzip
import itertools
import json
import math
import os
import platform
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

import psutil

Json = dict[str, Any]
Command = Sequence[str | Path]
# For each figure, by its title and unit, the value of each contender.
Figures = dict[str, dict[str, float]]
T = TypeVar("T")

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
ECHO = [sys.executable, "-I", str(BENCH / "echo.py")]
PATIENCE_SECONDS = 180
POLL_SECONDS = 0.01
REVISION = "2025-11-25"
INITIALIZE = {"protocolVersion": REVISION, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
KEYWORD_ONLY = "This search was keyword-only"
SMALLER_CATALOGS = (50, 1_000)
NO_TELEMETRY = {"RATEL_TELEMETRY": "off", "DO_NOT_TRACK": "1", "OTEL_SDK_DISABLED": "true"}


class BenchError(Exception):
    """The figures would not mean what they say."""


@dataclass(frozen=True)
class Measured:
    """A comparison: all of it in words, and its main figures for a plot."""

    markdown: str
    figures: Figures


def require(condition: object, message: str) -> None:
    if not condition:
        raise BenchError(message)


def note(message: str) -> None:
    print(f"bench: {message}", file=sys.stderr)


def encode(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def request(number: int, method: str, params: Json) -> Json:
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def text_of(reply: Json) -> str:
    """The text of a successful `tools/call`."""
    if "result" not in reply or reply["result"].get("isError"):
        raise BenchError(f"a call failed: {reply}")
    return "".join(part["text"] for part in reply["result"]["content"])


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="toolcrib-bench-") as folder:
        yield Path(folder)


def inherited(environment: Mapping[str, str]) -> dict[str, str]:
    return {**os.environ, **NO_TELEMETRY, **environment}


def build(kind: str, name: str) -> Path:
    """The release build of a `--bin` or an `--example`."""
    command = ["cargo", "build", "--release", "--locked", "--message-format", "json-render-diagnostics", kind, name]
    messages = map(json.loads, subprocess.check_output(command, cwd=ROOT).splitlines())
    return next(Path(message["executable"]) for message in messages if message.get("executable"))


class Child:
    """A process that answers a line of JSON with a line of JSON. It is killed with its children on exit."""

    def __init__(self, command: Command, environment: Mapping[str, str] | None = None) -> None:
        self.name = Path(command[0]).name
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._numbers = itertools.count(1)
        self.launched = time.perf_counter()
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=inherited(environment or {}),
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.tree():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self._process.communicate()
        self._log.close()

    def tree(self) -> list[psutil.Process]:
        if self._process.poll() is not None:
            return []
        root = psutil.Process(self._process.pid)
        return [root, *root.children(recursive=True)]

    def log(self) -> str:
        return os.pread(self._log.fileno(), 1 << 20, 0).decode(errors="replace")

    def send(self, message: Json) -> None:
        self._input.write(encode(message).encode() + b"\n")
        self._input.flush()

    def ask(self, message: Json) -> tuple[Json, float]:
        """The answer with the same `id`, and the seconds from writing the one line to reading the other."""
        line = encode(message).encode() + b"\n"
        # An alarm leaves nothing but the write and the read inside the timed span.
        signal.signal(signal.SIGALRM, self._time_out)
        signal.alarm(PATIENCE_SECONDS)
        try:
            started = time.perf_counter()
            self._input.write(line)
            self._input.flush()
            while received := self._output.readline():
                seconds = time.perf_counter() - started
                answer = json.loads(received)
                if answer.get("id") == message["id"] and "method" not in answer:
                    return answer, seconds
        except BrokenPipeError:
            pass
        finally:
            signal.alarm(0)
        raise BenchError(f"{self.name} exited without an answer:\n{self.log()}")

    def _time_out(self, *_: object) -> None:
        raise BenchError(f"{self.name} gave no answer in {PATIENCE_SECONDS} s:\n{self.log()}")

    def rpc(self, method: str, params: Json) -> tuple[Json, float]:
        return self.ask(request(next(self._numbers), method, params))

    def call(self, name: str, arguments: Json) -> tuple[str, float]:
        reply, seconds = self.rpc("tools/call", {"name": name, "arguments": arguments})
        return text_of(reply), seconds

    def initialize(self) -> Json:
        result: Json = self.rpc("initialize", INITIALIZE)[0]["result"]
        self.send(INITIALIZED)
        return result

    def port(self) -> int:
        """The loopback port that the process says it serves, once it does."""

        def announcement() -> re.Match[str] | None:
            require(self._process.poll() is None, f"{self.name} exited:\n{self.log()}")
            return re.search(r"http://127\.0\.0\.1:(\d+)/mcp", self.log())

        return int(wait_until(announcement, f"{self.name} did not listen")[1])

    def peak_megabytes(self) -> float:
        statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in self.tree())
        return sum(int(size) for status in statuses for size in re.findall(r"VmHWM:\s*(\d+)", status)) * 1024 / 1e6


@dataclass(frozen=True)
class Toolcrib:
    binary: Path
    home: Path

    @property
    def environment(self) -> dict[str, str]:
        return {"TOOLCRIB_HOME": str(self.home)}

    @contextlib.contextmanager
    def fresh(self) -> Iterator[Self]:
        """The same binary with an empty home, which is then deleted."""
        with scratch_folder() as home:
            yield replace(self, home=home)

    def start(self, *arguments: str | Path) -> Child:
        return Child([self.binary, *arguments], self.environment)

    def run(self, *arguments: str | Path) -> bytes:
        """Its output. Progress and warnings go to the terminal."""
        return subprocess.check_output([self.binary, *arguments], env=inherited(self.environment))

    def attempt(self, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
        """For a command that may fail."""
        command = [self.binary, *arguments]
        return subprocess.run(
            command, env=inherited(self.environment), capture_output=True, text=True, timeout=PATIENCE_SECONDS
        )

    def unpacked(self, path: Path) -> Path:
        """`path`, or a copy under the home if it is gzipped."""
        if path.suffix != ".gz":
            return path
        copy = self.home / path.stem
        copy.write_bytes(gzip.decompress(path.read_bytes()))
        return copy

    def catalog(self, path: Path, first: int | None = None) -> Path:
        """`path`, or a copy under the home where it has to be unpacked or cut to its first tools."""
        if first is None and path.suffix != ".gz":
            return path
        copy = self.home / "bench-catalogs" / str(first or "whole") / "tools.jsonl"
        shutil.rmtree(copy.parent, ignore_errors=True)
        copy.parent.mkdir(parents=True)
        with copy.open("wb") as file:
            file.writelines(itertools.islice(lines(path), first))
        if (apps := path.with_name("apps.jsonl")).exists():
            shutil.copyfile(apps, copy.with_name(apps.name))
        return copy

    def growing(self, path: Path) -> Iterator[tuple[int, Path]]:
        """The first tools of a catalog, more of them, and then the whole, each with its size."""
        whole = count_lines(path)
        for first in [*(size for size in SMALLER_CATALOGS if size < whole), None]:
            note(f"measuring {first or whole:,} tools")
            yield first or whole, self.catalog(path, first)


def find_tools(server: Child, query: Json, may_lack_vectors: bool = False) -> tuple[str, float]:
    """The reply and the seconds that it took."""
    text, seconds = server.call("find_tools", query)
    require(may_lack_vectors or KEYWORD_ONLY not in text, f"find_tools fell back to keywords:\n{text}")
    return text, seconds


def await_vectors(server: Child) -> None:
    def is_hybrid() -> bool:
        return KEYWORD_ONLY not in find_tools(server, {"queries": ["warm up"]}, may_lack_vectors=True)[0]

    wait_until(is_hybrid, "find_tools stayed keyword-only")


def await_tool(server: Child, app: str, query: str) -> None:
    wait_until(lambda: f"{app}__" in find_tools(server, {"queries": [query]})[0], f"no tool of {app} was found")


def wait_until(condition: Callable[[], T | None], failure: str) -> T:
    """The condition's first true value."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        require(time.monotonic() < deadline, f"{failure} after {PATIENCE_SECONDS} s")
        time.sleep(POLL_SECONDS)
    return value


def lines(path: Path) -> Iterator[bytes]:
    with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        yield from (line for line in file if line.strip())


def count_lines(path: Path) -> int:
    return sum(1 for _ in lines(path))


def write_lines(path: Path, values: Iterable[Json]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(f"{encode(value)}\n" for value in values)
    return path


def read_queries(path: Path) -> list[Json]:
    """Each line as the arguments of `find_tools`."""

    def listed(line: Json, one: str, many: str) -> list[str]:
        value = line.get(many) or line.get(one) or []
        return [value] if isinstance(value, str) else list(value)

    queries = []
    for line in map(json.loads, lines(path)):
        phrasings, apps = listed(line, "query", "queries"), listed(line, "app", "apps")
        require(phrasings, f"{path} has a line with no `query` or `queries`")
        queries.append({"queries": phrasings} | ({"apps": apps} if apps else {}))
    require(queries, f"{path} has no queries")
    return queries


def interleaved(contenders: Iterable[T], rounds: int) -> Iterator[T]:
    """Each contender once a round, with a different one going first each time."""
    order = list(contenders)
    for _ in range(rounds):
        yield from order
        order = order[1:] + order[:1]


def percentile(samples: Sequence[float], percent: int) -> float:
    """By nearest rank."""
    return sorted(samples)[math.ceil(len(samples) * percent / 100) - 1]


def ratio(numerator: float, denominator: float) -> str:
    return f"{numerator / denominator:,.2f}x" if numerator > 0 and denominator > 0 else "-"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return f"Machine: {model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores."
