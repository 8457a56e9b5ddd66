//! Who gets in over HTTP, and that users are kept apart.

use serde_json::{Value, json};

use crate::support::{HttpServer, Workspace, assert_contains, eventually, program, text};

fn key_for(workspace: &Workspace, user: &str) -> String {
    format!("Bearer {}", workspace.run(&["keys", "create", user]).stdout.trim())
}

fn call_as(server: &HttpServer, key: &str, name: &str, arguments: Value) -> String {
    text(&server.call(&[("authorization", key)], json!({"name": name, "arguments": arguments})).message["result"])
}

#[test]
fn a_foreign_host_or_origin_is_turned_away() {
    let workspace = Workspace::with_faulty(&[], "[http]\nallowed_origins = ['https://app.example']");
    let server = workspace.serve_http(&[]);
    let own = server.base();
    for (header, status) in [
        (("host", "rebound.example"), 403),
        (("origin", "https://evil.example"), 403),
        (("origin", "http://localhost:1"), 403),
        (("origin", "null"), 403),
        (("origin", own), 200),
        (("origin", "https://app.example"), 200),
    ] {
        assert_eq!(server.post(&[header], "ping", json!({})).status, status, "{header:?}");
    }
    assert_eq!(server.client.get(format!("{own}/healthz")).send().unwrap().status(), 200);
}

#[test]
fn serving_beyond_this_machine_needs_a_key_or_the_operators_word() {
    let workspace = Workspace::with_faulty(&[], "");
    let refused = workspace.run(&["serve", "--http", "0.0.0.0:0"]);
    assert!(!refused.is_success);
    assert_contains(&refused.stderr, &["toolcrib keys create", "anonymous = true"]);

    let behind_proxy = "[http]\nallowed_hosts = ['tools.example']";
    workspace.configure(behind_proxy);
    assert!(!workspace.run(&["serve", "--http", "0"]).is_success);
    workspace.configure(&format!("{behind_proxy}\nanonymous = true"));
    assert_eq!(workspace.serve_http(&[]).post(&[("host", "tools.example")], "ping", json!({})).status, 200);
}

#[test]
fn a_first_plan_makes_keys_needed_without_a_restart_and_its_removal_lets_no_one_back_in() {
    let workspace = Workspace::with_faulty(&[], "");
    let (ada, server) = (key_for(&workspace, "ada"), workspace.serve_http(&[]));
    let session = server.post(&[], "initialize", json!({})).session;
    let has_app =
        || server.post(&[("authorization", &ada)], "tools/list", json!({})).message.to_string().contains("app__");
    assert!(has_app());

    workspace.configure(&format!("default_plan = 'free'\n{}[plans.free]\napps = []", workspace.faulty("app", &[])));
    eventually("the plan holds", || !has_app());
    assert_eq!(server.post(&[("mcp-session-id", &session)], "ping", json!({})).status, 401);

    workspace.configure(&workspace.faulty("app", &[]));
    eventually("the plan is gone", has_app);
    assert_eq!(server.post(&[], "ping", json!({})).status, 401);
}

#[test]
fn only_a_live_key_gets_in_and_it_is_never_passed_on() {
    let workspace = Workspace::new();
    let (_upstream, url) = workspace.listen(&program("python"), &workspace.faulty_args("app", &["--http", "sessions"]));
    workspace.configure(&format!(
        "[servers.app]\nurl = '{url}'\nheaders = {{ Authorization = 'Bearer upstream' }}\n[http]\nrequire_key = true"
    ));
    let key = key_for(&workspace, "ada");
    let server = workspace.serve_http(&[]);
    assert_eq!(server.post(&[], "ping", json!({})).status, 401);
    assert_eq!(server.post(&[("authorization", "Bearer wrong")], "ping", json!({})).status, 401);
    assert_eq!(call_as(&server, &key, "app__count", json!({})), "1");
    assert!(workspace.journal("app", "authorization").iter().all(|sent| sent == "Bearer upstream"));

    let listed = workspace.run(&["keys", "list", "--json"]).json();
    assert!(workspace.run(&["keys", "revoke", listed[0]["id"].as_str().unwrap()]).is_success);
    eventually("the key stops working", || server.post(&[("authorization", &key)], "ping", json!({})).status == 401);
}

#[test]
fn users_share_no_server_session_handle_or_parked_call_unless_the_server_is_shared() {
    let workspace = Workspace::new();
    workspace.configure(&format!(
        "{}{}shared = true\n[http]\nrequire_key = true",
        workspace.faulty("app", &[]),
        workspace.faulty("common", &[])
    ));
    let [ada, bob] = ["ada", "bob"].map(|user| key_for(&workspace, user));
    let server = workspace.serve_http(&[]);
    let counts = |id| [&ada, &ada, &bob].map(|key| call_as(&server, key, id, json!({})));
    assert_eq!(
        (counts("app__count"), counts("common__count")),
        (["1", "2", "1"].map(String::from), ["1", "2", "3"].map(String::from))
    );

    let session = server.post(&[("authorization", &ada)], "initialize", json!({})).session;
    let statuses = [&ada, &bob]
        .map(|key| server.post(&[("authorization", key), ("mcp-session-id", &session)], "ping", json!({})).status);
    assert_eq!(statuses, [200, 404]);

    let cut = call_as(&server, &ada, "app__big", json!({"bytes": 40_000}));
    let handle = json!({"handle": cut.split('"').nth(3).unwrap(), "offset": 39_997});
    assert_contains(&call_as(&server, &ada, "read_result", handle.clone()), &["xxx"]);
    assert_contains(&call_as(&server, &bob, "read_result", handle), &["No result has this handle"]);

    let mut params = json!({"name": "call_tool", "arguments": {"name": "app__drop_table"}});
    params["requestState"] =
        server.call(&[("authorization", &ada)], params.clone()).message["result"]["requestState"].take();
    params["inputResponses"] = json!({"confirm": {"action": "accept"}});
    assert_eq!([&bob, &ada].map(|key| server.call(&[("authorization", key)], params.clone()).status), [400, 200]);
}

#[test]
fn for_many_users_a_server_gets_only_the_allowlist_and_its_own_variables_and_processes_are_capped() {
    let workspace = Workspace::with_faulty(
        &[],
        "env = { OWN = 'yes' }\npass_env = ['PASSED']\n[http]\nrequire_key = true\nmax_processes = 1",
    );
    let [ada, bob] = ["ada", "bob"].map(|user| key_for(&workspace, user));
    let environment = [("PASSED", "yes"), ("CLOUD_SECRET", "no"), ("LC_TIME", "C")];
    assert!(crate::support::finish(workspace.toolcrib(&["index"]).envs(environment), "").is_success);
    let server = HttpServer::spawn(workspace.toolcrib(&["serve", "--http", "0"]).envs(environment));
    let seen =
        serde_json::from_str::<Value>(&call_as(&server, &ada, "app__environment", json!({}))).unwrap()["variables"]
            .take();
    assert!(
        ["OWN", "PASSED", "PATH", "LC_TIME"].iter().all(|name| seen.get(name).is_some())
            && seen.get("CLOUD_SECRET").is_none()
    );
    assert_contains(&call_as(&server, &bob, "app__count", json!({})), &["too many server processes"]);
}

#[test]
fn sessions_that_are_never_ended_cost_no_processes_and_the_oldest_makes_way() {
    let workspace = Workspace::with_faulty(&[], "");
    assert!(workspace.run(&["index"]).is_success);
    let server = workspace.serve_http(&[]);
    let sessions: Vec<_> = (0..1_030).map(|_| server.post(&[], "initialize", json!({})).session).collect();
    let count =
        |session: &str| server.post(&[("mcp-session-id", session)], "tools/call", json!({"name": "app__count"}));
    assert_eq!(count(&sessions[0]).status, 404);
    assert_eq!([1_000, 1_029].map(|at| text(&count(&sessions[at]).message["result"])), ["1", "2"]);
}
