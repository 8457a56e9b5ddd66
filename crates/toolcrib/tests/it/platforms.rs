//! Composio and Pipedream, against stand-ins: the live services cannot be reached from a test.

use serde_json::{Value, json};

use crate::support::oauth::{Browser, Peer, link_in};
use crate::support::{Mcp, Workspace, assert_contains, eventually, finish, hit_ids, program, script, text};

struct Platform {
    workspace: Workspace,
    peer: Peer,
}

impl Platform {
    fn new(name: &str, login: &str, settings: &str) -> Self {
        let workspace = Workspace::new();
        let peer = Peer::start(
            &workspace,
            "python",
            &format!("{name}_server.py"),
            &["--log", &workspace.path("requests.jsonl")],
        );
        workspace.configure(&format!("[{name}]\nbase_url = '{}'\n{login}\n{settings}", peer.url));
        Self { workspace, peer }
    }

    fn composio(settings: &str) -> Self {
        Self::new("composio", "api_key = 'composio-key'", settings)
    }

    fn pipedream(settings: &str) -> Self {
        Self::new(
            "pipedream",
            "client_id = 'pd-client'\nclient_secret = 'pd-secret'\nproject_id = 'proj_test'",
            settings,
        )
    }

    /// Made at the platform, and not through toolcrib.
    fn add_account(&self, user: &str, app: &str) -> Value {
        self.peer.control("account", json!({"user": user, "app": app}))["id"].take()
    }

    fn requests_to(&self, part: &str) -> Vec<Value> {
        self.workspace
            .model_requests()
            .into_iter()
            .filter(|request| request["path"].as_str().unwrap().contains(part))
            .collect()
    }
}

fn connect(mcp: &mut Mcp, arguments: Value) {
    // A model may well ask twice, and its user open the first link.
    let [first, _] = [(); 2].map(|()| text(&mcp.call("connect_app", arguments.clone())));
    Browser::of("").get(link_in(&first));
    assert_contains(&text(&mcp.call("connect_app", arguments)), &["ready to use"]);
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|_| panic!("{text}"))
}

#[test]
fn the_composio_stand_in_satisfies_the_official_sdk() {
    let Platform { workspace, peer } = Platform::composio("");
    let checked =
        finish(&mut workspace.command(&program("python"), &[script("check_composio.py"), peer.url.clone()]), "");
    assert!(checked.is_success, "{}", checked.stderr);
}

#[test]
fn a_question_about_an_app_leads_to_its_link_and_connecting_brings_two_tools() {
    let platform = Platform::composio("");
    platform.add_account("toolcrib-operator", "github");
    let mut mcp = platform.workspace.serve();
    assert_contains(&mcp.find("can you work with my Linear board?"), &["linear is not connected", "connect_app"]);
    assert!(platform.requests_to("/tools").iter().all(|request| request["query"]["toolkit_slug"] == "github"));

    assert_contains(&mcp.dispatch("linear__list_issues", json!({})), &["linear is not connected"]);
    assert_contains(&platform.workspace.run(&["search", "my Linear board"]).stderr, &["toolcrib connect linear"]);

    connect(&mut mcp, json!({"app": "Linear"}));
    let names: Vec<_> = mcp.tool_names().into_iter().filter(|name| name.contains("linear")).collect();
    assert_eq!(names, ["integration_linear_find_tools", "integration_linear_call_tool"]);
    let found = text(&mcp.call("integration_linear_find_tools", json!({"queries": ["list issues"]})));
    assert!(
        hit_ids(&found)[0] == "linear__LINEAR_LIST_ISSUES"
            && !found.contains("github")
            && !found.contains("LINEAR_OLD"),
        "{found}"
    );

    let mut call = |name: &str, arguments: Value| {
        mcp.call("integration_linear_call_tool", json!({"name": name, "arguments": arguments}))
    };
    let sent = parsed(&text(&call("LINEAR_CREATE_ISSUE", json!({"board_id": "b", "title": "t"}))));
    assert_eq!(
        (&sent["arguments"], &sent["user_id"]),
        (&json!({"id_board": "b", "title": "t"}), &json!("toolcrib-operator"))
    );
    let failed = call("linear__LINEAR_FAIL", json!({}));
    assert!(failed["isError"] == true && text(&failed).contains("the board is locked"));
    assert_contains(&text(&call("github__GITHUB_DELETE_REPO", json!({}))), &["Unknown tool"]);
    assert_contains(&text(&mcp.call("connect_app", json!({"app": "custom"}))), &["auth config"]);
    assert_contains(&text(&mcp.call("connect_app", json!({"app": "hackernews"}))), &["ready to use"]);
    assert_contains(&mcp.dispatch("hackernews__HACKERNEWS_GET_FRONT_PAGE", json!({})), &["slug"]);
}

#[test]
fn past_the_budget_an_app_is_reached_through_the_menu_and_the_common_search() {
    let platform = Platform::composio("[tools]\nmax_listed = 9");
    ["github", "gmail", "linear"].into_iter().for_each(|app| drop(platform.add_account("toolcrib-operator", app)));
    let mut mcp = platform.workspace.serve();
    let tools = mcp.tools();
    assert!(tools.len() == 8 && tools[0]["description"].as_str().unwrap().contains("linear"), "{tools:?}");
    assert_eq!(hit_ids(&mcp.find("linear get board"))[0], "linear__LINEAR_GET_BOARD");
}

#[test]
fn lists_wait_out_a_rate_limit_and_are_kept_while_a_run_is_never_repeated() {
    let platform = Platform::composio("");
    platform.add_account("toolcrib-operator", "linear");
    platform.peer.control("throttle", json!({"count": 2}));
    assert_contains(&platform.workspace.run(&["index"]).stdout, &["composio: 5 apps", "composio/linear: 5 tools"]);
    let listings = || platform.requests_to("/tool").iter().filter(|request| request["method"] == "GET").count();
    let (before, mut mcp) = (listings(), platform.workspace.serve());
    assert_contains(&mcp.find("linear__LINEAR_SYNC"), &["arguments unknown"]);
    platform.peer.control("throttle", json!({"count": 1}));
    assert_contains(&mcp.dispatch("linear__LINEAR_SYNC", json!({})), &["was not run", "429", "Try again in"]);
    assert_eq!((listings(), platform.requests_to("/execute").len()), (before, 1));
}

#[test]
fn a_call_carries_its_callers_own_user_and_account() {
    let platform = Platform::composio("[http]\nrequire_key = true");
    let (own, _) = (platform.add_account("ada", "linear"), platform.add_account("toolcrib-operator", "linear"));
    let [ada, others @ ..] = ["ada", "bo", "ada,bo", "toolcrib-operator"].map(|user| platform.workspace.key(&[user]));
    let (backend, server) = (platform.workspace.key(&["--service", "backend"]), platform.workspace.serve_http(&[]));
    eventually("it is ready", || server.api("", "GET /readyz", "").0 == 200);
    let sent =
        parsed(&server.call_as(&ada, "linear__LINEAR_SYNC", json!({"user_id": "bo", "connected_account_id": "x"})));
    assert_eq!((&sent["user_id"], &sent["connected_account_id"]), (&json!("ada"), &own));
    for other in others {
        assert_contains(&server.call_as(&other, "linear__LINEAR_SYNC", json!({})), &["linear is not connected"]);
    }

    platform.peer.control("revoke", json!({"id": own}));
    assert_eq!(server.api(&backend, "GET /v1/users/ada/accounts", "").1[0]["state"], "signed out");
    assert_contains(&server.call_as(&ada, "linear__LINEAR_SYNC", json!({})), &["linear is not connected"]);
    Browser::of("").get(
        server.api(&backend, "POST /v1/users/bo/accounts", json!({"app": "gmail", "label": "work"})).1["link"]
            .as_str()
            .unwrap(),
    );
    assert_eq!(
        server.api(&backend, "GET /v1/users/bo/accounts", "").1,
        json!([{"user": "bo", "app": "gmail", "label": "work", "state": "active", "provider": "composio"}])
    );
    assert_eq!(server.api(&backend, "DELETE /v1/users/bo/accounts/gmail/work", "").0, 204);
    assert_eq!(server.api(&backend, "GET /v1/users/bo/accounts", "").1, json!([]));
}

#[test]
fn an_app_of_the_operators_own_keeps_its_name() {
    let platform = Platform::composio("");
    platform.add_account("toolcrib-operator", "linear");
    platform.workspace.catalog([json!({"app": "linear", "name": "list_issues"})]);
    let found = platform
        .workspace
        .run(&["search", "-c", "home/toolcrib.toml", "--catalog", "tools.jsonl", "linear issues"])
        .stdout;
    assert!(found.contains("linear__list_issues") && !found.contains("LINEAR_"), "{found}");
}

#[test]
fn pipedream_props_get_their_account_choices_and_labels() {
    let platform = Platform::pipedream("");
    let mut mcp = platform.workspace.serve();
    connect(&mut mcp, json!({"app": "slack", "label": "work"}));
    let first = parsed(&mcp.dispatch("slack__list_choices", json!({"action": "send-message", "field": "channel"})));
    let second =
        parsed(&mcp.dispatch(
            "slack__list_choices",
            json!({"action": "send-message", "field": "channel", "next": first["next"]}),
        ));
    assert_eq!(
        (&first["choices"][0]["value"], &second["choices"]),
        (&json!("C1"), &json!([{"label": "ops", "value": "C3"}]))
    );

    let message = json!({"channel": "C1", "text": "hi"});
    let sent = parsed(&mcp.dispatch("slack__send-message", message))["ret"]["configured_props"].take();
    assert!(sent["slack"]["authProvisionId"].is_string() && sent["text"] == "hi");
    let forged = json!({"channel": "C1", "text": "hi", "slack": {"authProvisionId": "apn_9"}});
    assert_contains(&mcp.dispatch("slack__send-message", forged), &["was not run"]);
    let sent = parsed(&mcp.dispatch("slack__set-topic", json!({"channel": "C2", "topic": "t"})));
    assert_eq!(sent["ret"]["configured_props"]["channel"], json!({"__lv": {"label": "random", "value": "C2"}}));
    for (tool, cause) in [("slack__fail", "channel_not_found"), ("slack__fail-quietly", "rate_limited")] {
        let result = mcp.call("call_tool", json!({"name": tool}));
        assert!(result["isError"] == true && text(&result).contains(cause), "{result}");
    }
    assert!(platform.workspace.run(&["connect", "slack", "--label", "work", "--remove"]).is_success);
    assert_eq!(platform.workspace.run(&["connect", "--json"]).json(), json!([]));
}

#[test]
fn an_action_whose_fields_depend_on_a_value_names_them_before_it_runs() {
    let platform = Platform::pipedream("");
    platform.add_account("toolcrib-operator", "google_sheets");
    let mut mcp = platform.workspace.serve();
    assert_contains(
        &mcp.dispatch("google_sheets__add-row", json!({"sheetId": "s"})),
        &["`col_0000` is required", "col_0001"],
    );
    assert!(platform.requests_to("/run").is_empty());
    let sent = parsed(&mcp.dispatch("google_sheets__add-row", json!({"sheetId": "s", "col_0000": "x"})));
    assert_eq!(sent["ret"]["configured_props"]["col_0000"], "x");
}

#[test]
fn a_denied_action_gives_no_choices() {
    let platform = Platform::pipedream("[policy]\ndeny = ['slack__set-topic']");
    platform.add_account("toolcrib-operator", "slack");
    let mut mcp = platform.workspace.serve();
    let mut choices = |action: &str| mcp.dispatch("slack__list_choices", json!({"action": action, "field": "channel"}));
    assert!(choices("slack__send-message").contains("general") && !choices("set-topic").contains("general"));
}

#[test]
fn asking_to_sign_in_again_does_not_hand_an_accounts_calls_to_another() {
    let platform = Platform::composio("");
    let mut mcp = platform.workspace.serve();
    connect(&mut mcp, json!({"app": "linear"}));
    let first = parsed(&mcp.dispatch("linear__LINEAR_SYNC", json!({})))["connected_account_id"].take();
    connect(&mut mcp, json!({"app": "linear", "label": "work"}));
    platform.peer.control("revoke", json!({"id": first}));
    assert_eq!(platform.workspace.run(&["connect", "--json"]).json()[0]["state"], "signed out");
    for _ in 0..2 {
        assert_contains(
            &platform.workspace.run(&["call", "linear__LINEAR_SYNC"]).stderr,
            &["needs a signed-in account"],
        );
    }
}
