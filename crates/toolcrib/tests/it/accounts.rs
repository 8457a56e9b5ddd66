//! Signing in to remote servers and APIs, against a real authorization server.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;

use crate::support::oauth::{Browser, Peer, client, link_in};
use crate::support::{Mcp, Running, Workspace, assert_contains, eventually, finish, text};

const CLIENT: &str = "client_id = 'toolcrib', client_secret = 'toolcrib-secret'";

/// A workspace with the remote server `notes`, of which the config knows only the address.
fn with_server(token_seconds: u32, settings: &str) -> (Workspace, Peer) {
    let workspace = Workspace::new();
    let peer = Peer::authority(&workspace, token_seconds);
    workspace.configure(&format!("[servers.notes]\nurl = '{}/mcp'\n{settings}", peer.url));
    (workspace, peer)
}

fn with_api(settings: &str) -> (Workspace, Peer) {
    let workspace = Workspace::new();
    let peer = Peer::authority(&workspace, 3_600);
    workspace.configure(&format!("[openapi.crm]\ndocument = '{}/api/openapi.json'\n{settings}", peer.url));
    (workspace, peer)
}

fn connect(mcp: &mut Mcp, arguments: serde_json::Value, user: &str) {
    assert_contains(&Browser::of(user).sign_in(&text(&mcp.call("connect_app", arguments))), &["is connected"]);
}

/// By `toolcrib connect`.
fn connect_as_operator(workspace: &Workspace, app: &str) {
    let mut command =
        Running(workspace.toolcrib(&["connect", app]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut lines = BufReader::new(command.0.stdout.take().unwrap()).lines();
    assert_contains(&Browser::of("operator").sign_in(&lines.next().unwrap().unwrap()), &["is connected"]);
    assert!(command.0.wait().unwrap().success());
}

#[test]
fn a_server_that_wants_a_sign_in_is_found_connected_and_called_with_no_settings() {
    let (workspace, peer) = with_server(3_600, "");
    let mut mcp = workspace.serve();
    assert!(mcp.tool_names().contains(&"connect_app".into()));
    assert_contains(&mcp.find("read my notes"), &["notes is not connected", "connect_app"]);
    connect(&mut mcp, json!({"app": "Notes"}), "ada");
    assert_eq!(mcp.dispatch("notes__whoami", json!({})), "ada");
    assert_eq!(workspace.run(&["call", "notes__whoami"]).stdout.trim(), "ada");
    for file in std::fs::read_dir(workspace.path("home")).unwrap() {
        assert!(
            !String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap_or_default()).contains("eyJhbGci"),
            "a JWT is on disk"
        );
    }

    peer.control("revoke", json!({}));
    assert_contains(&Browser::of("ada again").sign_in(&mcp.dispatch("notes__whoami", json!({}))), &["is connected"]);
    assert_eq!(mcp.dispatch("notes__whoami", json!({})), "ada again");
    assert!(workspace.run(&["connect", "notes", "--remove"]).is_success);
    eventually("the account is gone", || mcp.dispatch("notes__whoami", json!({})).contains("not connected"));
}

#[test]
fn thirty_two_calls_at_the_moment_of_expiry_refresh_once_and_sign_no_one_out() {
    let (workspace, peer) = with_server(8, "");
    let mut mcp = workspace.serve();
    connect(&mut mcp, json!({"app": "notes"}), "ada");
    for _ in 0..2 {
        let before = peer.stats()["refreshes"].as_u64().unwrap();
        std::thread::sleep(Duration::from_secs(8));
        let calls: Vec<_> = (0..32).map(|_| mcp.begin("notes__whoami", json!({}))).collect();
        calls.into_iter().for_each(|call| assert_eq!(mcp.text_of(call), "ada"));
        assert_eq!((&peer.stats()["refreshes"], &peer.stats()["failed_refreshes"]), (&json!(before + 1), &json!(0)));
    }
}

#[test]
fn a_token_endpoint_that_is_down_costs_no_account() {
    let (workspace, peer) = with_server(3, "");
    let mut mcp = workspace.serve();
    connect(&mut mcp, json!({"app": "notes"}), "ada");
    peer.control("outage", json!({"on": true}));
    eventually("the token runs out", || mcp.dispatch("notes__whoami", json!({})).contains("still connected"));
    peer.control("outage", json!({"on": false}));
    assert_eq!(mcp.dispatch("notes__whoami", json!({})), "ada");
}

#[test]
fn a_sign_in_is_finished_once_and_only_by_the_browser_that_began_it_at_its_own_page() {
    let (workspace, _peer) = with_server(3_600, "");
    let mut mcp = workspace.serve();
    let reply = text(&mcp.call("connect_app", json!({"app": "notes", "label": "<b>"})));
    let (link, mut ada) = (link_in(&reply), Browser::of("ada"));
    assert_contains(&ada.get(link), &["The agent of <b>operator</b>", "&lt;b&gt;"]);
    assert_eq!(
        client().post(link).header("origin", "https://other.example").form(&[("key", "")]).send().unwrap().status(),
        400
    );
    assert_contains(&Browser::of("eve").get(&ada.submit(link, "")), &["another browser"]);
    let from_elsewhere = ada.submit(link, "").replace("iss=http", "iss=x");
    assert_contains(&ada.get(&from_elsewhere), &["another authorization server"]);
    assert_contains(&Browser::of("refuser").sign_in(link), &["declined"]);
    assert_eq!(workspace.run(&["connect", "--json"]).json(), json!([]));

    let (callback, mut eve) = (ada.submit(link, ""), Browser::of("eve"));
    let late = eve.submit(link, "");
    assert_contains(&ada.get(&callback), &["is connected"]);
    assert_contains(&eve.get(&late), &["has been used"]);
    [&callback, link].into_iter().for_each(|used| assert_contains(&ada.get(used), &["has been used"]));
}

#[test]
fn of_two_accounts_the_user_chooses_and_never_the_model() {
    let (workspace, _peer) = with_api(&format!("oauth = {{ {CLIENT} }}"));
    let mut mcp = workspace.serve();
    connect(&mut mcp, json!({"app": "crm", "label": "work"}), "ada at work");
    assert_contains(&mcp.dispatch("crm__me", json!({})), &["ada at work"]);
    connect(&mut mcp, json!({"app": "crm", "label": "home"}), "ada at home");
    assert_contains(&mcp.dispatch("crm__me", json!({})), &["several accounts", "home, work"]);
    assert_contains(&workspace.run(&["call", "crm__me", "--account", "home"]).stdout, &["ada at home"]);
    assert_contains(&workspace.run(&["call", "crm__me", "--account", "club"]).stderr, &["was not run"]);

    let mut asking =
        Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2025-11-25", json!({"elicitation": {}}));
    let call = asking.begin("crm__me", json!({}));
    asking.answer("elicitation/create", json!({"action": "accept", "content": {"account": "work"}}));
    assert_contains(&asking.text_of(call), &["ada at work"]);
}

#[test]
fn the_calls_of_an_account_that_is_signed_out_never_go_to_another() {
    let (workspace, peer) = with_api(&format!("oauth = {{ {CLIENT} }}"));
    let mut mcp = workspace.serve();
    connect(&mut mcp, json!({"app": "crm", "label": "work"}), "ada at work");
    peer.control("revoke", json!({}));
    connect(&mut mcp, json!({"app": "crm"}), "ada at home");
    for _ in 0..2 {
        assert_contains(
            &workspace.run(&["call", "crm__me", "--account", "work"]).stderr,
            &["needs a signed-in account"],
        );
    }
    assert_eq!(workspace.run(&["connect", "--json"]).json()[1]["state"], "signed out");
}

#[test]
fn an_api_takes_client_credentials_or_each_users_own_key() {
    let (workspace, peer) = with_api(&format!("oauth = {{ {CLIENT}, client_credentials = true }}"));
    assert_contains(&workspace.run(&["call", "crm__me"]).stdout, &["toolcrib"]);

    workspace.configure(&format!("[openapi.crm]\ndocument = '{}/api/openapi.json'\nper_user = true", peer.url));
    let token = |user: &str| {
        peer.control("token", json!({"sub": user, "audience": format!("{}/api", peer.url)}))["token"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let mut mcp = workspace.serve();
    let reply = text(&mcp.call("connect_app", json!({"app": "crm"})));
    assert_contains(&Browser::of("").submit(link_in(&reply), &token("by page")), &["is connected"]);
    assert_contains(&mcp.dispatch("crm__me", json!({})), &["by page"]);
    assert!(
        finish(&mut workspace.toolcrib(&["connect", "crm", "--secret"]), &format!("{}\r\n", token("by pipe")))
            .is_success
    );
    assert_contains(&mcp.dispatch("crm__me", json!({})), &["by pipe"]);
}

#[test]
fn each_user_has_their_own_account_and_the_operators_serves_only_a_shared_server() {
    let (workspace, peer) = with_server(3_600, "[http]\nrequire_key = true");
    connect_as_operator(&workspace, "notes");
    let [ada, bo] = ["ada", "bo"].map(|user| workspace.key(&[user]));
    let server = workspace.serve_http(&[]);
    Browser::of("ada").sign_in(&server.call_as(&ada, "connect_app", json!({"app": "notes"})));
    assert_eq!(server.call_as(&ada, "notes__whoami", json!({})), "ada");
    assert_contains(&server.call_as(&bo, "notes__whoami", json!({})), &["notes is not connected"]);

    workspace
        .configure(&format!("[servers.notes]\nurl = '{}/mcp'\nshared = true\n[http]\nrequire_key = true", peer.url));
    assert_eq!(workspace.serve_http(&[]).call_as(&bo, "notes__whoami", json!({})), "operator");
}

#[test]
fn a_server_does_not_start_with_another_key_than_that_of_its_accounts() {
    let (workspace, _peer) = with_api("per_user = true");
    assert!(finish(&mut workspace.toolcrib(&["connect", "crm", "--secret"]), "a key").is_success);
    assert_contains(&workspace.run(&["call", "crm__me", "--account", "wrok"]).stderr, &["Run `toolcrib connect crm`"]);
    std::fs::remove_file(workspace.path("home/secret.key")).unwrap();
    assert_contains(&workspace.run(&["serve", "--http", "0"]).stderr, &["another key", "drop-secrets"]);
    assert!(!workspace.run(&["doctor"]).is_success);
    assert_contains(&workspace.run(&["store", "drop-secrets"]).stdout, &["1 account"]);
    assert!(workspace.run(&["doctor"]).is_success);
}
