"""A stand-in for Composio's API v3.1, with the key `composio-key`. check_composio.py holds it to the official SDK.

It is stricter than the service where a client could go wrong unnoticed: accounts are listed only by user, and a
tool runs only with its listed version and a named account.
"""

import base64
import math
from typing import Any, NamedTuple

from json_http import Json, require
from stand_in import (
    PAGE_SIZE,
    Account,
    Reply,
    Request,
    Routes,
    StandIn,
    check_fields,
    mentions,
    serve,
    timestamp,
)

KEY = "composio-key"
CREATED = "2026-01-01T00:00:00.000Z"
LOGO = "https://logos.invalid/logo.png"
STATUSES = {"pending": "INITIATED", "active": "ACTIVE", "revoked": "REVOKED"}


class Toolkit(NamedTuple):
    name: str
    description: str
    version: str
    no_auth: bool = False
    managed: bool = True


TOOLKITS = {
    "github": Toolkit("GitHub", "Code hosting with repositories and pull requests", "20260101_00"),
    "linear": Toolkit("Linear", "Issue tracking with boards, cycles and projects", "20260202_01"),
    "gmail": Toolkit("Gmail", "Email from Google", "20260303_00"),
    "hackernews": Toolkit("Hacker News", "Technology news", "20260404_00", no_auth=True, managed=False),
    "custom": Toolkit("Custom", "An app that needs an OAuth client of your own", "20260505_00", managed=False),
}


def schema(*required: str, **described: str) -> Json:
    properties = {name: {"type": "string", "description": text} for name, text in described.items()}
    return {"type": "object", "properties": properties} | ({"required": list(required)} if required else {})


def tool(slug: str, description: str, parameters: Json, *tags: str, deprecated: bool = False) -> Json:
    app, _, rest = slug.lower().partition("_")
    kit, name = TOOLKITS[app], rest.replace("_", " ").capitalize()
    status = {"version": kit.version, "available_versions": [kit.version], "is_deprecated": deprecated}
    return status | {
        "slug": slug,
        "name": name,
        "description": description,
        "toolkit": {"slug": app, "name": kit.name, "logo": LOGO},
        "input_parameters": parameters,
        "output_parameters": {"type": "object", "properties": {"data": {"type": "object"}}},
        "tags": list(tags),
        "scopes": [],
        "scope_requirements": None,
        "no_auth": kit.no_auth,
        "deprecated": status | {"displayName": name, "toolkit": {"logo": LOGO}},
    }


TOOLS = {
    each["slug"]: each
    for each in [
        tool(
            "GITHUB_ISSUES_LIST_COMMENTS_FOR_A_REPOSITORY_BELONGING_TO_THE_AUTHENTICATED_USER",
            "Lists the comments on a repository's issues.",
            schema(repo="The repository's name."),
            "readOnlyHint",
        ),
        tool("GITHUB_DELETE_REPO", "Deletes a repository.", schema(repo="The repository's name."), "destructiveHint"),
        tool(
            "LINEAR_LIST_ISSUES",
            "Lists the issues on a board.",
            schema("board_id", board_id="The board's id."),
            "readOnlyHint",
        ),
        tool("LINEAR_GET_BOARD", "Gets a board's details.", schema(boardId="The board's id."), "readOnlyHint"),
        # Parameters also come as a bare map of properties, or empty.
        tool(
            "LINEAR_CREATE_ISSUE",
            "Creates an issue on a board.",
            {
                "id_board": {"type": "string", "description": "The board's id.", "required": True},
                "title": {"type": "string", "description": "The issue's title.", "required": True},
            },
        ),
        tool("LINEAR_SYNC", "Synchronizes the workspace.", {}),
        tool("LINEAR_FAIL", "Always fails.", schema()),
        tool("LINEAR_OLD", "Has been superseded.", schema(), deprecated=True),
        tool("GMAIL_SEND_EMAIL", "Sends an email.", schema(to="The recipient.", subject="The subject.", body="Text.")),
        tool("HACKERNEWS_GET_FRONT_PAGE", "Gets the stories on the front page.", schema()),
    ]
}


def required_names(parameters: Json) -> list[str]:
    if "properties" in parameters:
        return list(parameters.get("required", []))
    return [name for name, each in parameters.items() if each["required"]]


def page(request: Request, items: list[Json], optional: str, required: str = "") -> Json:
    """`optional` and `required` name the endpoint's own query parameters."""
    query = {name.partition("[")[0]: value for name, value in request.query.items()}
    check_fields(query, required, f"limit cursor {optional}")
    limit = int(query.get("limit", PAGE_SIZE))
    require(1 <= limit <= 1000, "limit must be from 1 to 1000")
    number = 1
    if "cursor" in query:
        number, earlier_limit = map(int, base64.b64decode(query["cursor"], validate=True).split(b"-"))
        require(limit == earlier_limit, "the cursor was made for another limit")
    size = min(limit, PAGE_SIZE)
    pages = math.ceil(len(items) / size)
    return {
        "items": items[(number - 1) * size : number * size],
        "next_cursor": base64.b64encode(f"{number + 1}-{limit}".encode()).decode() if number < pages else None,
        "current_page": number,
        "total_pages": pages,
        "total_items": len(items),
    }


def passes(request: Request, **values: Any) -> bool:
    """Whether each value is in the comma-joined filter of its name, if there is one."""
    return all(name not in request.query or value in request.query[name].split(",") for name, value in values.items())


class Composio(StandIn):
    account_prefix = "ca_"

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._configs: dict[str, Json] = {}
        self._config_of_account: dict[str, Json] = {}

    def api(self) -> Routes:
        return {
            "GET /api/v3.1/toolkits": self.list_toolkits,
            "GET /api/v3.1/tools": self.list_tools,
            "GET /api/v3.1/tools/([^/]+)": self.get_tool,
            "POST /api/v3.1/tools/execute/([^/]+)": self.execute,
            "GET /api/v3.1/auth_configs": self.list_configs,
            "POST /api/v3.1/auth_configs": self.create_config,
            "GET /api/v3.1/connected_accounts": self.list_accounts,
            "POST /api/v3.1/connected_accounts": lambda _: (400, self.error(400, "use /connected_accounts/link")),
            "POST /api/v3.1/connected_accounts/link": self.link,
            "DELETE /api/v3.1/connected_accounts/([^/]+)": self.delete_account,
        }

    def pages(self) -> Routes:
        return {"GET /link/lk_([^/]+)": self.connect}

    def authenticate(self, request: Request) -> None:
        require(request.headers["x-api-key"] == KEY, "Invalid API key", 401)

    def error(self, status: int, message: str) -> Json:
        return {"error": {"message": message, "code": status, "status": status, "request_id": "req_1"}}

    def list_toolkits(self, request: Request) -> Json:
        items = [
            {
                "slug": slug,
                "name": kit.name,
                "type": "native",
                "auth_schemes": ["NO_AUTH" if kit.no_auth else "OAUTH2"],
                "composio_managed_auth_schemes": ["OAUTH2"] if kit.managed else [],
                "no_auth": kit.no_auth,
                "is_local_toolkit": False,
                "deprecated": {"toolkitId": slug},
                "meta": {
                    "description": kit.description,
                    "logo": LOGO,
                    "categories": [{"id": "productivity", "name": "Productivity"}],
                    "tools_count": sum(each["toolkit"]["slug"] == slug for each in TOOLS.values()),
                    "triggers_count": 0,
                    "version": kit.version,
                    "created_at": CREATED,
                    "updated_at": CREATED,
                },
            }
            for slug, kit in TOOLKITS.items()
            if mentions(request.query.get("search", ""), slug, kit.name, kit.description)
            and passes(request, category="productivity")
        ]
        if request.query.get("sort_by") == "alphabetically":
            items.sort(key=lambda item: str(item["name"]))
        return page(request, items, "search category managed_by sort_by include_deprecated")

    def list_tools(self, request: Request) -> Json:
        query = request.query

        def is_wanted(each: Json) -> bool:
            if "tool_slugs" in query:
                return passes(request, tool_slugs=each["slug"])
            return (
                passes(request, toolkit_slug=each["toolkit"]["slug"])
                and mentions(query.get("query", ""), each["slug"], each["description"])
                and ("tags" not in query or any(passes(request, tags=tag) for tag in each["tags"]))
                and not (each["is_deprecated"] and query.get("include_deprecated") == "false")
            )

        known = "toolkit_slug tool_slugs query tags scopes important auth_config_ids include_deprecated"
        return page(request, list(filter(is_wanted, TOOLS.values())), f"{known} toolkit_versions")

    def get_tool(self, request: Request, slug: str) -> Json:
        require(slug in TOOLS, f"Tool {slug} not found", 404)
        return TOOLS[slug]

    def execute(self, request: Request, slug: str) -> Json:
        found = self.get_tool(request, slug)
        body = request.fields("arguments version", "user_id connected_account_id")
        require(body["version"] == found["version"], f"{slug} has no version {body['version']}", 404)
        user, account = body.get("user_id"), body.get("connected_account_id")
        if account or not found["no_auth"]:
            self.require_account(account, user, found["toolkit"]["slug"])
        missing = set(required_names(found["input_parameters"])) - body["arguments"].keys()
        require(not missing, f"missing arguments: {', '.join(sorted(missing))}")
        if slug == "LINEAR_FAIL":
            return {"successful": False, "data": {}, "error": "the board is locked", "log_id": "log_1"}
        data = {"slug": slug, "arguments": body["arguments"], "user_id": user, "connected_account_id": account}
        return {"successful": True, "data": data, "error": None, "log_id": "log_1"}

    def add_config(self, app: str) -> Json:
        id, managed = f"ac_{len(self._configs) + 1}", TOOLKITS[app].managed
        self._configs[id] = {
            "id": id,
            "uuid": id,
            "name": app,
            "type": "default" if managed else "custom",
            "toolkit": {"slug": app, "logo": LOGO},
            "auth_scheme": "OAUTH2",
            "is_composio_managed": managed,
            "status": "ENABLED",
            "no_of_connections": 0,
            "tool_access_config": {},
        }
        return self._configs[id]

    def list_configs(self, request: Request) -> Json:
        items = [
            each
            for each in self._configs.values()
            if passes(request, toolkit_slug=each["toolkit"]["slug"])
            and passes(request, is_composio_managed=str(each["is_composio_managed"]).lower())
        ]
        return page(request, items, "toolkit_slug is_composio_managed")

    def create_config(self, request: Request) -> Reply:
        body = request.fields("toolkit auth_config")
        app = body["toolkit"]["slug"]
        require(app in TOOLKITS, f"Toolkit {app} not found", 404)
        require(body["auth_config"]["type"] == "use_composio_managed_auth", "only managed auth is played here")
        require(TOOLKITS[app].managed, f"Composio has no managed auth for the toolkit {app}")
        config = {"id": self.add_config(app)["id"], "auth_scheme": "OAUTH2", "is_composio_managed": True}
        return 201, {"toolkit": {"slug": app}, "auth_config": config}

    def add_account(self, user: str, app: str) -> Account:
        # Every account has an auth config, so one made elsewhere brings its own if there is none.
        configs = (each for each in self._configs.values() if each["toolkit"]["slug"] == app)
        config = next(configs, None) or self.add_config(app)
        account = super().add_account(user, app)
        self._config_of_account[account.id] = config
        return account

    def link_of(self, account: Account) -> str:
        return f"{self.url}/link/lk_{account.id}"

    def link(self, request: Request) -> Reply:
        body = request.fields("auth_config_id user_id", "callback_url alias")
        require(body["auth_config_id"] in self._configs, "Auth config not found", 404)
        config = self._configs[body["auth_config_id"]]
        account = super().add_account(body["user_id"], config["toolkit"]["slug"])
        account.state = "pending"
        self._config_of_account[account.id] = config
        return 201, {
            "redirect_url": self.link_of(account),
            "link_token": f"lk_{account.id}",
            "expires_at": timestamp(600),
            "connected_account_id": account.id,
        }

    def connect(self, request: Request, id: str) -> Json:
        require(id in self.accounts and self.accounts[id].state == "pending", "the link is unknown or used", 404)
        self.accounts[id].state = "active"
        return {"connected": id}

    def describe(self, account: Account) -> Json:
        config, status = self._config_of_account[account.id], STATUSES[account.state]
        # The token is here so that a test can look for it where it must not appear.
        data = {"status": status} | {
            "pending": {"redirectUrl": self.link_of(account)},
            "active": {"access_token": "composio-account-secret"},
        }.get(account.state, {})
        return {
            "id": account.id,
            "user_id": account.user,
            "toolkit": {"slug": account.app},
            "auth_config": {name: config[name] for name in ("id", "auth_scheme", "is_composio_managed")}
            | {"is_disabled": False},
            "status": status,
            "status_reason": None,
            "is_disabled": False,
            "state": {"authScheme": "OAUTH2", "val": data},
            "data": data,
            "created_at": CREATED,
            "updated_at": CREATED,
        }

    def list_accounts(self, request: Request) -> Json:
        items = [
            self.describe(each)
            for each in self.accounts.values()
            if passes(request, user_ids=each.user, toolkit_slugs=each.app, statuses=STATUSES[each.state])
            and passes(request, connected_account_ids=each.id, auth_config_ids=self._config_of_account[each.id]["id"])
        ]
        optional = "toolkit_slugs statuses auth_config_ids connected_account_ids account_type"
        return page(request, items, optional, required="user_ids")


if __name__ == "__main__":
    serve(Composio, __doc__)
