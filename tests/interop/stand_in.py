"""What the stand-ins for hosted tool catalogs share: HTTP, the request log, users' accounts and the control routes.

    POST /control/throttle {"count": N}      the next N API requests get 429
    POST /control/account {"user", "app"}    adds an active account, as if made elsewhere, and gives {"id"}
    POST /control/revoke {"id"}              ends an account

The first line printed is the base URL.
"""

import argparse
import json
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.message import Message
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal
from urllib.parse import parse_qs, unquote, urlsplit

from json_http import Json, LoopbackServer, QuietHandler, Refusal, require

Reply = Json | tuple[int, Json]
# Keyed by a pattern for "METHOD /path". A handler takes the request, then the pattern's groups.
Routes = dict[str, Callable[..., Reply]]

# So small that a client which reads only the first page misses something.
PAGE_SIZE = 2


def check_fields(given: Json, required: str = "", optional: str = "") -> None:
    """Unknown names are refused too, since a misspelt filter would otherwise pass for no filter."""
    missing = [name for name in required.split() if given.get(name) in (None, "")]
    require(not missing, f"missing: {', '.join(missing)}")
    unknown = given.keys() - {*required.split(), *optional.split()}
    require(not unknown, f"unknown: {', '.join(sorted(unknown))}")


def mentions(words: str, *texts: str) -> bool:
    return all(word in " ".join(texts).lower() for word in words.lower().split())


def timestamp(seconds_from_now: int = 0) -> str:
    return (datetime.now(UTC) + timedelta(seconds=seconds_from_now)).strftime("%Y-%m-%dT%H:%M:%S.000Z")


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: dict[str, str]
    body: Any
    headers: Message

    def fields(self, required: str = "", optional: str = "") -> Json:
        is_json = self.headers.get_content_type() == "application/json" and isinstance(self.body, dict)
        require(is_json, "the body must be a JSON object, sent as application/json")
        check_fields(self.body, required, optional)
        return dict(self.body)


@dataclass
class Account:
    id: str
    user: str
    app: str
    state: Literal["pending", "active", "revoked"] = "active"


class StandIn(ABC):
    account_prefix: str

    def __init__(self, url: str) -> None:
        self.url = url
        self.accounts: dict[str, Account] = {}
        self._throttled = 0

    @abstractmethod
    def api(self) -> Routes: ...

    @abstractmethod
    def pages(self) -> Routes:
        """What a user's browser opens, with no credentials."""

    @abstractmethod
    def authenticate(self, request: Request) -> None: ...

    @abstractmethod
    def error(self, status: int, message: str) -> Json: ...

    def add_account(self, user: str, app: str) -> Account:
        account = Account(f"{self.account_prefix}{len(self.accounts) + 1}", user, app)
        self.accounts[account.id] = account
        return account

    def delete_account(self, request: Request, id: str) -> Json:
        require(id in self.accounts, "there is no such account", 404)
        # It stays, under no user, so that its id is not given out again.
        self.accounts[id] = Account(id, "", self.accounts[id].app, "revoked")
        return {"success": True}

    def require_account(self, id: Any, user: Any, app: str) -> None:
        wanted = Account(id, user, app, "active")
        require(self.accounts.get(id) == wanted, f"{id!r} is not an active {app} account of {user!r}", 403)

    def answer(self, request: Request) -> tuple[int, Json]:
        try:
            reply = self._route(request)
        except Refusal as refusal:
            return refusal.status, self.error(refusal.status, str(refusal))
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            return 400, self.error(400, f"the request is malformed: {error!r}")
        return reply if isinstance(reply, tuple) else (200, reply)

    def _route(self, request: Request) -> Reply:
        control: Routes = {
            "POST /control/throttle": self._throttle,
            "POST /control/account": lambda _: {"id": self.add_account(request.body["user"], request.body["app"]).id},
            "POST /control/revoke": self._revoke,
        }
        api = self.api()
        for pattern, handle in (control | self.pages() | api).items():
            if route := re.fullmatch(pattern, f"{request.method} {request.path}"):
                if pattern in api:
                    if self._throttled > 0:
                        self._throttled -= 1
                        raise Refusal("Rate limit exceeded", 429)
                    self.authenticate(request)
                return handle(request, *map(unquote, route.groups()))
        raise Refusal(f"there is no {request.method} {request.path}", 404)

    def _throttle(self, request: Request) -> Json:
        self._throttled = int(request.body["count"])
        return {}

    def _revoke(self, request: Request) -> Json:
        self.accounts[request.body["id"]].state = "revoked"
        return {}


class Server(LoopbackServer):
    def __init__(self, kind: type[StandIn], log: Path | None) -> None:
        super().__init__(Handler)
        self.stand_in = kind(self.url)
        self._log = log
        self._lock = threading.Lock()

    def answer(self, request: Request) -> tuple[int, Json]:
        with self._lock:
            if self._log:
                with self._log.open("a") as log:
                    line = {name: getattr(request, name) for name in ("method", "path", "query", "body")}
                    log.write(json.dumps(line) + "\n")
            return self.stand_in.answer(request)


class Handler(QuietHandler):
    server: Server

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        query = {name: ",".join(values) for name, values in parse_qs(url.query, keep_blank_values=True).items()}
        sent = self.read_body()
        try:
            body = json.loads(sent)
        except ValueError:
            body = sent.decode(errors="replace") or None
        status, reply = self.server.answer(Request(self.command, url.path, query, body, self.headers))
        self.send_json(status, reply, {"retry-after": "1"} if status == HTTPStatus.TOO_MANY_REQUESTS else None)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET


def serve(kind: type[StandIn], description: str) -> None:
    parser = argparse.ArgumentParser(
        description=description, epilog=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--log", type=Path, metavar="FILE", help="gets each request as a line of JSON")
    log = parser.parse_args().log
    if log:
        log.touch()
    Server(kind, log).announce_and_serve()
