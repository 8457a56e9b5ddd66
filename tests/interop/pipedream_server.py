"""A stand-in for Pipedream Connect, with the client `pd-client` / `pd-secret` and the project `proj_test`.

No SDK checks it, because the licence of Pipedream's SDKs excludes commercial use. It is stricter than the service
where a client could go wrong unnoticed: accounts are listed only by user, and a run's props are validated.
"""

import time
from typing import Any

from json_http import Json, require
from stand_in import (
    PAGE_SIZE,
    Account,
    Request,
    Routes,
    StandIn,
    check_fields,
    mentions,
    serve,
    timestamp,
)

PROJECT = "/v1/connect/proj_test"
VERSION = "0.1.0"
LINK_SECONDS = 14_400

APPS: dict[str, Json] = {
    slug: {
        "id": f"app_{slug}",
        "name_slug": slug,
        "name": name,
        "description": description,
        "auth_type": auth,
        "img_src": "https://logos.invalid/logo.png",
        "categories": ["Productivity"],
        "featured_weight": 0,
        "scope_profiles": [],
    }
    for slug, name, description, auth in [
        ("slack", "Slack", "Team chat with channels and messages", "oauth"),
        ("google_sheets", "Google Sheets", "Spreadsheets with rows and columns", "oauth"),
        ("github", "GitHub", "Code hosting with repositories and pull requests", "oauth"),
        ("formatting", "Formatting", "Helpers that transform text", "none"),
    ]
}


def prop(name: str, type: str = "string", **more: Any) -> Json:
    return {"name": name, "type": type, "label": name.capitalize()} | more


def options(**values: str) -> list[Json]:
    return [{"label": label, "value": value} for label, value in values.items()]


def action(key: str, description: str, *props: Json, **more: Any) -> Json:
    name = key.partition("-")[2].replace("-", " ").title()
    listed = {"key": key, "name": name, "version": VERSION, "description": description, "component_type": "action"}
    return listed | {"configurable_props": list(props)} | more


SLACK = prop("slack", "app", app="slack")
CHANNELS = options(general="C1", random="C2", ops="C3")
COLUMNS = [prop("col_0000", label="Name"), prop("col_0001", label="Email", optional=True)]
ACTIONS = {
    each["key"]: each
    for each in [
        action(
            "slack-send-message",
            "Sends a message to a channel.",
            SLACK,
            prop("channel", description="The channel to post in.", remoteOptions=True, useQuery=True),
            prop("text", description="What the message says."),
            prop("priority", "integer", optional=True, min=1, max=5),
            prop("style", optional=True, options=options(Plain="plain", Markdown="markdown")),
            prop("notice", "alert", alertType="info", content="The app must be in the channel."),
            prop("internal", hidden=True),
            prop("widget", "$.future.widget", optional=True),
        ),
        action(
            "slack-set-topic",
            "Sets a channel's topic.",
            SLACK,
            prop("channel", remoteOptions=True, withLabel=True),
            prop("topic"),
        ),
        action("slack-list-users", "Lists the workspace's users.", SLACK, annotations={"readOnlyHint": True}),
        action("slack-fail", "Always fails.", SLACK),
        action("slack-fail-quietly", "Always fails, and says so only in its observations.", SLACK),
        action(
            "google_sheets-add-row",
            "Adds a row to a spreadsheet.",
            prop("googleSheets", "app", app="google_sheets"),
            prop("sheetId", label="Spreadsheet", reloadProps=True),
        ),
        action("formatting-upper", "Puts text in upper case.", prop("text")),
        action("github-get-repo", "Gets a repository.", prop("app", "app", app="github"), prop("repo", optional=True)),
    ]
}


def page(request: Request, items: list[Json], optional: str, required: str = "") -> Json:
    """Every page with items has an end cursor, so a listing ends with an empty page."""
    check_fields(request.query, required, f"limit after {optional}")
    limit = int(request.query.get("limit", PAGE_SIZE))
    require(limit > 0, "limit must be positive")
    start = int(request.query.get("after", "after_0").removeprefix("after_"))
    data = items[start : start + min(limit, PAGE_SIZE)]
    first, last = (f"after_{start + 1}", f"after_{start + len(data)}") if data else (None, None)
    info = {"count": len(data), "total_count": len(items), "start_cursor": first, "end_cursor": last}
    return {"data": data, "page_info": info}


def is_of_app(request: Request, slug: str) -> bool:
    return request.query.get("app", slug) in (slug, APPS[slug]["id"])


def check_value(spec: Json, value: Any) -> None:
    name = spec["name"]
    if spec.get("withLabel"):
        is_labelled = isinstance(value, dict) and value.get("__lv", {}).keys() == {"label", "value"}
        require(is_labelled, f'{name} must be {{"__lv": {{"label", "value"}}}}')
        value = value["__lv"]["value"]
    if kind := {"string": str, "integer": int}.get(spec["type"]):
        require(type(value) is kind, f"{name} must be of type {spec['type']}")
    if "min" in spec:
        require(spec["min"] <= value <= spec["max"], f"{name} is out of range")
    if "options" in spec:
        require(value in [option["value"] for option in spec["options"]], f"{name} is not one of its options")


def check_props(specs: list[Json], given: Json) -> None:
    inputs = {spec["name"]: spec for spec in specs if spec["type"] != "alert" and not spec.get("hidden")}
    check_fields(given, " ".join(name for name, spec in inputs.items() if not spec.get("optional")), " ".join(inputs))
    for name, value in given.items():
        check_value(inputs[name], value)


def reload_key(found: Json, body: Json) -> list[Any] | None:
    """What a dynamic props id is good for, if the action has dynamic props."""
    names = [spec["name"] for spec in found["configurable_props"] if spec.get("reloadProps")]
    values = [body.get("configured_props", {}).get(name) for name in names]
    require(None not in values, f"missing: {', '.join(names)}")
    return [found["key"], body["external_user_id"], *values] if names else None


class Pipedream(StandIn):
    account_prefix = "apn_"

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self._bearers: set[str] = set()
        self._link_users: dict[str, str] = {}
        self._used_links: set[str] = set()
        self._reloads: dict[str, list[Any] | None] = {}

    def api(self) -> Routes:
        return {
            "POST /v1/oauth/token": self.token,
            "GET /v1/connect/apps": self.list_apps,
            f"GET {PROJECT}/actions": self.list_actions,
            f"GET {PROJECT}/actions/([^/]+)": lambda request, key: {"data": self.find(key, request.query)},
            f"POST {PROJECT}/actions/configure": self.configure,
            f"POST {PROJECT}/actions/props": self.reload,
            f"POST {PROJECT}/actions/run": self.run,
            f"GET {PROJECT}/accounts": self.list_accounts,
            f"DELETE {PROJECT}/accounts/([^/]+)": self.delete_account,
            f"POST {PROJECT}/tokens": self.link,
        }

    def pages(self) -> Routes:
        return {"GET /_static/connect.html": self.connect}

    def authenticate(self, request: Request) -> None:
        if request.path != "/v1/oauth/token":
            require(request.headers["authorization"] in self._bearers, "Unauthorized", 401)
            is_known = request.headers["x-pd-environment"] in ("development", "production")
            require(is_known, "x-pd-environment must be development or production")

    def error(self, status: int, message: str) -> Json:
        return {"error": message}

    def token(self, request: Request) -> Json:
        body = request.fields("grant_type client_id client_secret", "scope")
        require(body["grant_type"] == "client_credentials", "unsupported_grant_type")
        require((body["client_id"], body["client_secret"]) == ("pd-client", "pd-secret"), "invalid_client", 401)
        token = f"pd-token-{len(self._bearers) + 1}"
        self._bearers.add(f"Bearer {token}")
        return {"access_token": token, "token_type": "Bearer", "expires_in": 3600}

    def list_apps(self, request: Request) -> Json:
        items = [app for slug, app in APPS.items() if mentions(request.query.get("q", ""), slug, app["name"])]
        return page(request, items, "q has_actions has_components has_triggers category_ids sort_key sort_direction")

    def list_actions(self, request: Request) -> Json:
        items = [
            each
            for key, each in ACTIONS.items()
            if is_of_app(request, key.partition("-")[0]) and mentions(request.query.get("q", ""), key, each["name"])
        ]
        return page(request, items, "app q registry")

    def find(self, key: str, given: Json) -> Json:
        require(key in ACTIONS and given.get("version", VERSION) == VERSION, "component not found", 404)
        return ACTIONS[key]

    def open_action(self, request: Request, required: str = "", optional: str = "") -> tuple[Json, Json]:
        """The action that a request names and its body, once the account in it is found to be the user's."""
        body = request.fields(
            f"id external_user_id {required}", f"configured_props dynamic_props_id version {optional}"
        )
        found = self.find(body["id"], body)
        for spec in found["configurable_props"]:
            if spec["type"] == "app":
                account = body.get("configured_props", {}).get(spec["name"], {}).get("authProvisionId")
                require(account, f"missing: configured_props.{spec['name']}.authProvisionId")
                self.require_account(account, body["external_user_id"], spec["app"])
        return found, body

    def configure(self, request: Request) -> Json:
        found, body = self.open_action(request, "prop_name", "query page prev_context")
        spec: Json = next((each for each in found["configurable_props"] if each["name"] == body["prop_name"]), {})
        require(spec.get("remoteOptions"), f"{body['prop_name']} has no remote options")
        require(spec.get("useQuery") or not body.get("query"), f"{body['prop_name']} takes no query")
        matches = [option for option in CHANNELS if mentions(body.get("query") or "", option["label"])]
        # Components page by number or by context, so either works.
        start = max(body.get("page", 0) * PAGE_SIZE, (body.get("prev_context") or {}).get("offset", 0))
        end = start + PAGE_SIZE
        return {"options": matches[start:end], "context": {"offset": end} if end < len(matches) else None, "errors": []}

    def reload(self, request: Request) -> Json:
        found, body = self.open_action(request)
        key = reload_key(found, body)
        require(key, f"{found['key']} has no dynamic props")
        id = f"dyp_{len(self._reloads) + 1}"
        self._reloads[id] = key
        return {"dynamicProps": {"id": id, "configurableProps": found["configurable_props"] + COLUMNS}, "errors": []}

    def run(self, request: Request) -> Json:
        found, body = self.open_action(request, optional="stash_id")
        key, given = reload_key(found, body), body.get("configured_props", {})
        require(self._reloads.get(body.get("dynamic_props_id", "")) == key, "dynamic_props_id does not match the props")
        check_props(found["configurable_props"] + (COLUMNS if key else []), given)
        if found["key"] == "slack-fail":
            attribution = {"origin": "upstream_api", "last_call": {"status": 404}}
            error = {"name": "Error", "message": "channel_not_found", "attribution": attribution}
            return {"ret": None, "exports": {}, "os": [], "error": error}
        if found["key"] == "slack-fail-quietly":
            error = {"name": "Error", "message": "rate_limited", "stack": "Error: rate_limited\n    at run"}
            return {"ret": None, "exports": {}, "os": [{"k": "error", "ts": int(time.time() * 1000), "err": error}]}
        ret = {"id": found["key"], "configured_props": given, "external_user_id": body["external_user_id"]}
        return {"ret": ret, "exports": {"$summary": "Done"}, "os": []}

    def add_account(self, user: str, app: str) -> Account:
        require(app in APPS and APPS[app]["auth_type"] != "none", f"{app} is not an app with accounts")
        return super().add_account(user, app)

    def list_accounts(self, request: Request) -> Json:
        require(request.query.get("include_credentials", "false") == "false", "credentials are not given out", 403)
        items: list[Json] = [
            {
                "id": each.id,
                "name": f"{each.user} at {each.app}",
                "external_id": each.user,
                "healthy": each.state == "active",
                "dead": each.state != "active",
                "app": APPS[each.app],
                "authorized_scopes": [],
                "error": None if each.state == "active" else "the authorization was revoked",
            }
            for each in self.accounts.values()
            if each.user == request.query.get("external_user_id") and is_of_app(request, each.app)
        ]
        return page(request, items, "app oauth_app_id include_credentials", required="external_user_id")

    def link(self, request: Request) -> Json:
        optional = "expires_in success_redirect_uri error_redirect_uri webhook_uri allowed_origins scope"
        body = request.fields("external_user_id", optional)
        seconds = body.get("expires_in", LINK_SECONDS)
        require(0 < seconds <= LINK_SECONDS, f"expires_in must be from 1 to {LINK_SECONDS}")
        token = f"ctok_{len(self._link_users) + 1}"
        self._link_users[token] = body["external_user_id"]
        url = f"{self.url}/_static/connect.html?token={token}&connectLink=true"
        return {"token": token, "expires_at": timestamp(seconds), "connect_link_url": url}

    def connect(self, request: Request) -> Json:
        check_fields(request.query, "token connectLink app")
        token = request.query["token"]
        require(token in self._link_users.keys() - self._used_links, "the link is unknown or used", 404)
        account = self.add_account(self._link_users[token], request.query["app"])
        self._used_links.add(token)
        return {"connected": account.id}


if __name__ == "__main__":
    serve(Pipedream, __doc__)
