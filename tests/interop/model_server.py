"""Plays a script in the shapes of four model APIs, and refuses requests that they would refuse. It is not a model.

The script is a JSON list. Each request takes the next step, even if it is refused, and the list repeats:

    {"call": NAME, "arguments": {...}}    a tool call, or 400 if the request does not make that tool available
    ... with "each": [{...}, {...}]       one call for each set of arguments (Anthropic and Chat only)
    ... with "unchecked": true            a call even of a tool that is not available
    {"text": "..."}                       a final answer
    {"requests": {"APP NAME": [...]}}     the answer to `toolcrib enrich`, for those of its tools that are listed
    {"status": 429}                       an error that asks for a retry in 10 ms

The first line printed is the base URL.
"""

import argparse
import base64
import itertools
import json
import re
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from json_http import QUICK_RETRY, Json, LoopbackServer, QuietHandler, Refusal, require

Listing = Callable[[Json], list[Any]]

BYTES_PER_TOKEN = 4
INLINE_TOOLS_BETA = "inline-tools-2026-09-15"
OPENAI_NAME = r"[a-zA-Z0-9_-]{1,64}"


@dataclass(frozen=True)
class Turn:
    """What one reply says."""

    number: int
    model: str
    step: Json
    input_tokens: int

    @property
    def call(self) -> str | None:
        return self.step.get("call")

    @property
    def arguments(self) -> Any:
        return self.step.get("arguments", {})

    @property
    def calls(self) -> list[tuple[str, Any]]:
        """The end of each call's id, and its arguments."""
        each = self.step.get("each", [self.arguments]) if self.call else []
        return [(f"{self.number}_{place}", arguments) for place, arguments in enumerate(each)]

    @property
    def output_tokens(self) -> int:
        return len(json.dumps(self.step)) // BYTES_PER_TOKEN

    @property
    def total_tokens(self) -> int:
        return self.input_tokens + self.output_tokens


class Api(Protocol):
    def check(self, request: Json, betas: list[str]) -> set[str]:
        """Refuses a bad request, or gives the names of the tools that the model may call."""

    def reply(self, turn: Turn) -> Json: ...

    def error(self, status: int, message: str) -> Json: ...


def legal_names(tools: Iterable[Json], pattern: str) -> set[str]:
    counts = Counter(tool["name"] for tool in tools)
    for name, count in counts.items():
        require(re.fullmatch(pattern, name), f"the tool name {name!r} does not match {pattern}")
        require(count == 1, f"the tool name {name!r} is not unique")
    return set(counts)


def require_results(calls: list[Any], results: list[Any]) -> None:
    require(Counter(calls) == Counter(results), f"the tool calls {calls} are followed by results for {results}")


def require_results_next(history: list[Json], calls: Listing, results: Listing) -> None:
    """Each message must hold the results of exactly the calls in the one before."""
    for before, after in itertools.pairwise([{}, *history, {}]):
        require_results(calls(before), results(after))


def blocks(holder: Json, kind: str) -> list[Json]:
    content = holder.get("content", [])
    return [] if isinstance(content, str) else [block for block in content if block["type"] == kind]


def requests_for_tools(request: Json, by_tool: Json) -> str:
    message = (request.get("messages") or request.get("input") or request["contents"])[-1]
    tools = json.loads(message.get("content") or message["parts"][0]["text"])
    return json.dumps({tool["number"]: by_tool.get(f"{tool['app']} {tool['name']}", []) for tool in tools})


class Anthropic:
    def check(self, request: Json, betas: list[str]) -> set[str]:
        messages, tools = request["messages"], list(request.get("tools", []))
        require_results_next(
            messages,
            lambda message: [block["id"] for block in blocks(message, "tool_use")],
            lambda message: [block["tool_use_id"] for block in blocks(message, "tool_result")],
        )
        available = {tool["name"] for tool in tools if not tool.get("defer_loading")}
        require(available or not tools, "at least one tool must not be deferred")
        padded: list[Json] = [{}, *messages, {}]
        for before, message, after in zip(padded, padded[1:], padded[2:], strict=False):
            for place, result in enumerate(blocks(message, "tool_result")):
                require(message["content"][place] is result, "tool_result blocks must come first in their message")
                if references := blocks(result, "tool_reference"):
                    require(references == result["content"], "tool_reference cannot be mixed with other content")
                    available.update(reference["tool_name"] for reference in references)
            for addition in blocks(message, "tool_addition"):
                require(INLINE_TOOLS_BETA in betas, f"tool_addition needs `anthropic-beta: {INLINE_TOOLS_BETA}`")
                require(
                    (before.get("role"), message["role"], after.get("role", "assistant"))
                    == ("user", "system", "assistant"),
                    "tool_addition goes in a system message, after a user turn and last or before an assistant turn",
                )
                tool = addition["tool"]
                if tool["type"] == "tool_definition":
                    tools.append(tool := tool["definition"])
                available.add(tool["name"])
        unresolved = available - legal_names(tools, r"[a-zA-Z0-9_-]{1,128}")
        require(not unresolved, f"tool_reference names tools that are not in `tools`: {sorted(unresolved)}")
        return available

    def reply(self, turn: Turn) -> Json:
        uses = [
            {"type": "tool_use", "id": f"toolu_{id}", "name": turn.call, "input": given} for id, given in turn.calls
        ]
        return {
            "id": f"msg_{turn.number}",
            "type": "message",
            "role": "assistant",
            "model": turn.model,
            "content": uses or [{"type": "text", "text": turn.step["text"]}],
            "stop_reason": "tool_use" if turn.call else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": turn.input_tokens, "output_tokens": turn.output_tokens},
        }

    def error(self, status: int, message: str) -> Json:
        kinds = {401: "authentication_error", 404: "not_found_error", 429: "rate_limit_error", 529: "overloaded_error"}
        kind = kinds.get(status, "invalid_request_error" if status < 500 else "api_error")
        return {"type": "error", "error": {"type": kind, "message": message}}


class OpenAi:
    def error(self, status: int, message: str) -> Json:
        kind = "invalid_request_error" if status < 500 else "server_error"
        code = "rate_limit_exceeded" if status == 429 else None
        return {"error": {"message": message, "type": kind, "param": None, "code": code}}


class Chat(OpenAi):
    def check(self, request: Json, betas: list[str]) -> set[str]:
        calls: list[str] = []
        results: list[str] = []
        for message in request["messages"]:
            if message["role"] == "tool":
                results.append(message["tool_call_id"])
            else:
                require_results(calls, results)
                calls, results = [call["id"] for call in message.get("tool_calls") or []], []
        require_results(calls, results)
        names = legal_names((tool["function"] for tool in request.get("tools", [])), OPENAI_NAME)
        require(len(names) <= 128, "`tools` holds more than 128 tools")
        return names

    def reply(self, turn: Turn) -> Json:
        message: Json = {"role": "assistant", "content": turn.step.get("text"), "refusal": None}
        for id, arguments in turn.calls:
            function = {"name": turn.call, "arguments": json.dumps(arguments)}
            message.setdefault("tool_calls", []).append({"id": f"call_{id}", "type": "function", "function": function})
        return {
            "id": f"chatcmpl-{turn.number}",
            "object": "chat.completion",
            "created": int(time.time()),
            "model": turn.model,
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if turn.call else "stop"}],
            "usage": {
                "prompt_tokens": turn.input_tokens,
                "completion_tokens": turn.output_tokens,
                "total_tokens": turn.total_tokens,
            },
        }


class Responses(OpenAi):
    def check(self, request: Json, betas: list[str]) -> set[str]:
        def items(kind: str) -> list[Json]:
            history = request["input"]
            return [] if isinstance(history, str) else [item for item in history if item.get("type") == kind]

        require_results(
            [item["call_id"] for item in items("function_call")],
            [item["call_id"] for item in items("function_call_output")],
        )
        additions = items("additional_tools")
        require(all(item["role"] == "developer" for item in additions), "additional_tools needs the developer role")
        return legal_names((tool for item in [request, *additions] for tool in item.get("tools", [])), OPENAI_NAME)

    def reply(self, turn: Turn) -> Json:
        item: Json
        if turn.call:
            item = {"type": "function_call", "id": f"fc_{turn.number}", "call_id": f"call_{turn.number}"}
            item |= {"name": turn.call, "arguments": json.dumps(turn.arguments)}
        else:
            content = [{"type": "output_text", "text": turn.step["text"], "annotations": []}]
            item = {"type": "message", "id": f"msg_{turn.number}", "role": "assistant", "content": content}
        return {
            "id": f"resp_{turn.number}",
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "model": turn.model,
            "output": [item | {"status": "completed"}],
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": turn.input_tokens,
                "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
                "output_tokens": turn.output_tokens,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": turn.total_tokens,
            },
        }


class Gemini:
    @staticmethod
    def signature(call: Json) -> str:
        return base64.b64encode(f"signed {call.get('id')}".encode()).decode()

    def check(self, request: Json, betas: list[str]) -> set[str]:
        def named(content: Json, kind: str) -> list[tuple[str | None, str]]:
            return [(part[kind].get("id"), part[kind]["name"]) for part in content.get("parts", []) if kind in part]

        contents = request["contents"]
        require_results_next(
            contents, lambda content: named(content, "functionCall"), lambda content: named(content, "functionResponse")
        )
        for part in (part for content in contents for part in content["parts"]):
            if call := part.get("functionCall"):
                signed = part.get("thoughtSignature") == self.signature(call)
                require(signed, f"the call of {call['name']} lacks the thoughtSignature that it was given")
        declarations = (each for tool in request.get("tools", []) for each in tool["functionDeclarations"])
        names = legal_names(declarations, r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}")
        require(len(names) <= 512, "`tools` holds more than 512 function declarations")
        return names

    def reply(self, turn: Turn) -> Json:
        if turn.call:
            call = {"id": f"call_{turn.number}", "name": turn.call, "args": turn.arguments}
            part = {"functionCall": call, "thoughtSignature": self.signature(call)}
        else:
            part = {"text": turn.step["text"]}
        return {
            "responseId": f"response_{turn.number}",
            "modelVersion": turn.model,
            "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {
                "promptTokenCount": turn.input_tokens,
                "candidatesTokenCount": turn.output_tokens,
                "totalTokenCount": turn.total_tokens,
            },
        }

    def error(self, status: int, message: str) -> Json:
        kinds = {401: "UNAUTHENTICATED", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
        kind = kinds.get(status, "INVALID_ARGUMENT" if status < 500 else "INTERNAL")
        return {"error": {"code": status, "message": message, "status": kind}}


ROUTES: dict[str, Api] = {
    r"/v1/messages": Anthropic(),
    r"/v1/chat/completions": Chat(),
    r"/v1/responses": Responses(),
    r"/v1(beta)?/models/(?P<model>[^/:]+):generateContent": Gemini(),
}


class Server(LoopbackServer):
    def __init__(self, script: list[Json], log: Path) -> None:
        super().__init__(Handler)
        self._steps = enumerate(itertools.cycle(script), start=1)
        self._log = log
        self._lock = threading.Lock()

    def take_step(self, body: bytes) -> tuple[int, Json]:
        with self._lock, self._log.open("ab") as log:
            # In JSON a raw line break is only ever white space.
            log.write(body.replace(b"\n", b" ") + b"\n")
            return next(self._steps)


class Handler(QuietHandler):
    server: Server

    def do_POST(self) -> None:
        body = self.read_body()
        for pattern, api in ROUTES.items():
            if route := re.fullmatch(pattern, self.path.partition("?")[0]):
                try:
                    self.send_json(200, self.play(api, body, route.groupdict().get("model")))
                except Refusal as refusal:
                    self.send_json(refusal.status, api.error(refusal.status, str(refusal)), QUICK_RETRY)
                return
        self.send_json(404, {"error": {"message": f"there is no {self.path}; the routes are {list(ROUTES)}"}})

    def play(self, api: Api, body: bytes, model: str | None) -> Json:
        number, step = self.server.take_step(body)
        if "status" in step:
            raise Refusal("the script fails this request", step["status"])
        betas = re.split(r"\s*,\s*", ",".join(self.headers.get_all("anthropic-beta", [])))
        try:
            request = json.loads(body)
            require(not request.get("stream"), "streaming is not supported")
            available = api.check(request, betas)
            if "requests" in step:
                step = {"text": requests_for_tools(request, step["requests"])}
            turn = Turn(number, model or request["model"], step, len(body) // BYTES_PER_TOKEN)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise Refusal(f"the request is malformed: {error!r}") from error
        is_allowed = not turn.call or turn.call in available or step.get("unchecked")
        require(is_allowed, f"the script calls {turn.call}, not in {sorted(available)}")
        return api.reply(turn)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--script", type=Path, required=True, metavar="FILE")
    parser.add_argument("--log", type=Path, required=True, metavar="FILE", help="gets each request's body as a line")
    options = parser.parse_args()
    script = json.loads(options.script.read_bytes())
    if not script or any(len({"call", "text", "requests", "status"}.intersection(step)) != 1 for step in script):
        parser.error("the script must be a list of steps, each with one of `call`, `text`, `requests` and `status`")
    options.log.touch()
    Server(script, options.log).announce_and_serve()


if __name__ == "__main__":
    main()
