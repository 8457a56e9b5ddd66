"""Drives a fresh composio_server.py with the official SDK: check_composio.py BASE_URL.

The SDK builds each request, and refuses a reply that is not exactly of its types. It sends no telemetry: that is in
the `composio` package, which is not installed.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import httpx
from composio_client import APIStatusError, Composio


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise AssertionError(f"found {found!r}, wanted {wanted!r}")


def refusal(call: Callable[..., object], *args: Any, **named: Any) -> int | None:
    try:
        call(*args, **named)
    except APIStatusError as error:
        expect(error.response.json()["error"]["status"], error.status_code)
        return error.status_code
    return None


def every(listing: Callable[..., Any], **filters: Any) -> list[Any]:
    page = listing(limit=1000, **filters)
    items = list(page.items)
    while page.next_cursor:
        page = listing(limit=1000, cursor=page.next_cursor, **filters)
        items += page.items
    expect((len(items), page.current_page), (page.total_items, max(page.total_pages, 1)))
    return items


def check_catalog(sdk: Composio) -> None:
    expect([kit.slug for kit in every(sdk.toolkits.list)], ["github", "linear", "gmail", "hackernews", "custom"])
    expect([kit.slug for kit in every(sdk.toolkits.list, search="cycles")], ["linear"])
    tools = every(sdk.tools.list, toolkit_versions="latest")
    expect(len({tool.slug for tool in tools}), 10)
    for tool in tools:
        expect(sdk.tools.retrieve(tool.slug).to_dict(), tool.to_dict())
    pinned = {"linear": sdk.tools.retrieve("LINEAR_OLD").version}
    expect(len(every(sdk.tools.list, toolkit_slug="linear", include_deprecated=False, toolkit_versions=pinned)), 5)
    expect(len(every(sdk.tools.list, toolkit_slug="linear", tool_slugs="GMAIL_SEND_EMAIL,LINEAR_SYNC")), 2)
    expect(refusal(sdk.tools.retrieve, "LINEAR_NOTHING"), 404)
    expect(refusal(sdk.tools.list, limit=1001), 400)
    expect(refusal(sdk.tools.list, limit=2, cursor=sdk.tools.list(limit=1).next_cursor), 400)
    expect(refusal(sdk.with_options(api_key="wrong").tools.list), 401)


def check_linking(sdk: Composio, browser: httpx.Client) -> str:
    """Gives the id of the Linear account that ann connects."""

    def statuses() -> list[str]:
        return [account.status for account in every(sdk.connected_accounts.list, user_ids=["ann"])]

    create = partial(sdk.auth_configs.create, auth_config={"type": "use_composio_managed_auth"})
    expect(every(sdk.auth_configs.list, toolkit_slug="linear"), [])
    expect(refusal(create, toolkit={"slug": "custom"}), 400)
    config = create(toolkit={"slug": "linear"}).auth_config.id
    expect(
        [each.id for each in every(sdk.auth_configs.list, toolkit_slug="linear", is_composio_managed=True)], [config]
    )
    link = sdk.link.create(auth_config_id=config, user_id="ann")
    expect(statuses(), ["INITIATED"])
    browser.get(link.redirect_url).raise_for_status()
    expect(statuses(), ["ACTIVE"])
    others = [("ann", "github"), ("ann", "gmail"), ("bob", "linear")]
    ids = [browser.post("/control/account", json={"user": user, "app": app}).json()["id"] for user, app in others]
    browser.post("/control/revoke", json={"id": ids[0]}).raise_for_status()
    expect(statuses(), ["ACTIVE", "REVOKED", "ACTIVE"])
    filters = {"user_ids": ["ann", "bob"], "toolkit_slugs": ["linear", "github"], "statuses": ["ACTIVE"]}
    expect([each.id for each in every(sdk.connected_accounts.list, **filters)], [link.connected_account_id, ids[2]])
    expect(refusal(sdk.connected_accounts.list), 400)
    return link.connected_account_id


def check_running(sdk: Composio, account: str) -> None:
    def run(slug: str, **changes: Any) -> Any:
        usual: dict[str, Any] = {"arguments": {}, "user_id": "ann", "connected_account_id": account}
        usual["version"] = sdk.tools.retrieve(slug).version
        return sdk.tools.execute(slug, **usual | changes)

    done = run("LINEAR_LIST_ISSUES", arguments={"board_id": "b1"})
    echo = {"slug": "LINEAR_LIST_ISSUES", "arguments": {"board_id": "b1"}, "user_id": "ann"}
    expect((done.successful, done.error, done.data), (True, None, echo | {"connected_account_id": account}))
    failed = run("LINEAR_FAIL")
    expect((failed.successful, failed.error), (False, "the board is locked"))
    expect(run("HACKERNEWS_GET_FRONT_PAGE", connected_account_id=None).successful, True)
    expect(refusal(run, "LINEAR_CREATE_ISSUE", arguments={"title": "No board"}), 400)
    expect(refusal(run, "LINEAR_SYNC", version=None), 400)
    expect(refusal(run, "LINEAR_SYNC", version="latest"), 404)
    expect(refusal(run, "LINEAR_SYNC", user_id="bob"), 403)
    expect(refusal(run, "GMAIL_SEND_EMAIL"), 403)


def check_throttling(sdk: Composio, browser: httpx.Client) -> None:
    browser.post("/control/throttle", json={"count": 2}).raise_for_status()
    expect(refusal(sdk.toolkits.list), 429)
    expect(sdk.with_options(max_retries=1).toolkits.with_raw_response.list().retries_taken, 1)


def main(url: str) -> None:
    # A proxy named in the environment must not see loopback requests.
    with httpx.Client(base_url=url, trust_env=False) as http:
        sdk = Composio(
            base_url=url, api_key="composio-key", max_retries=0, http_client=http, _strict_response_validation=True
        )
        check_catalog(sdk)
        check_running(sdk, check_linking(sdk, http))
        check_throttling(sdk, http)
    print("ok")


if __name__ == "__main__":
    main(sys.argv[1])
