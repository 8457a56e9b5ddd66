//! Tokens, roles and the limits of plans.

use serde_json::{Value, json};

use crate::support::oauth::Peer;
use crate::support::{Workspace, assert_contains, eventually, program, text};

#[test]
fn a_token_gets_in_only_if_it_is_the_issuers_current_in_scope_and_for_this_server() {
    let workspace = Workspace::new();
    let (peer, stranger) = (Peer::authority(&workspace, 60), Peer::authority(&workspace, 60));
    let (_upstream, url) = workspace.listen(&program("python"), &workspace.faulty_args("app", &["--http", "sessions"]));
    let issuer = peer.stats()["issuer"].take();
    workspace.configure(&format!(
        "default_plan = 'free'\n[servers.app]\nurl = '{url}'\n[plans.free]\napps = []\n[plans.pro]\n\
         [http.oidc]\nissuer = {issuer}\nscopes = ['read']\nplan_claim = 'plan'"
    ));
    let server = workspace.serve_http(&[]);
    let challenge = server.request(&[], "ping", json!({})).send().unwrap();
    let metadata = challenge.headers()["www-authenticate"].to_str().unwrap().split('"').nth(1).unwrap();
    let metadata: Value = server.client.get(metadata).send().unwrap().json().unwrap();
    assert_eq!(
        (challenge.status().as_u16(), &metadata["resource"], &metadata["authorization_servers"][0]),
        (401, &json!(server.url), &issuer)
    );

    let token = |from: &Peer, changes: Value| {
        let mut claims = json!({"sub": "ada", "audience": server.url, "scope": "read write"});
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        from.control("token", claims)["token"].as_str().unwrap().to_owned()
    };
    let good = token(&peer, json!({}));
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    for (token, status) in [
        (good.clone(), 200),
        (unsigned, 401),
        (token(&stranger, json!({"claims": {"iss": issuer}})), 401),
        (token(&peer, json!({"audience": "https://other.example/mcp"})), 401),
        (token(&peer, json!({"expires_in": -120})), 401),
        (token(&peer, json!({"scope": "write"})), 403),
    ] {
        assert_eq!(server.post(&[("authorization", &format!("Bearer {token}"))], "ping", json!({})).status, status);
    }
    assert_contains(&server.call_as(&good, "app__count", json!({})), &["Unknown tool"]);
    assert_eq!(server.call_as(&token(&peer, json!({"claims": {"plan": "pro"}})), "app__count", json!({})), "1");
    assert!(workspace.journal("app", "authorization").iter().all(|sent| !sent.contains("Bearer")));
}

#[test]
fn an_admin_makes_and_revokes_keys_and_only_a_service_acts_for_a_user() {
    let workspace = Workspace::with_faulty(&[], "[http]\nrequire_key = true");
    let (admin, server) = (workspace.key(&["--admin", "root"]), workspace.serve_http(&[]));
    let make =
        |user: &str, role: &str| server.api(&admin, "POST /v1/admin/keys", json!({"user": user, "role": role})).1;
    let made = [make("ada", "user"), make("backend", "service")];
    let [ada, backend] = made.each_ref().map(|made| made["key"].as_str().unwrap());
    let count_for_ada = |key: &str| {
        server.call(
            &[("authorization", &format!("Bearer {key}")), ("toolcrib-user", "ada")],
            json!({"name": "app__count"}),
        )
    };
    assert_eq!(server.call_as(ada, "app__count", json!({})), "1");
    assert_eq!(text(&count_for_ada(backend).message["result"]), "2");
    assert_eq!([count_for_ada(ada).status, count_for_ada(&admin).status], [403, 403]);

    assert!(!server.api(&admin, "GET /v1/admin/keys", "").1.to_string().contains(ada));
    assert_eq!(server.api(&admin, &format!("DELETE /v1/admin/keys/{}", made[1]["id"].as_str().unwrap()), "").0, 204);
    eventually("the key stops working", || count_for_ada(backend).status == 401);
}

#[test]
fn anonymous_callers_have_their_own_plan_and_no_server_that_keeps_state() {
    let workspace = Workspace::new();
    workspace.configure(&format!(
        "default_plan = 'user'\n{}{}shared = true\n[plans.user]\n[plans.guest]\ndeny = ['*__write']\n[http]\nanonymous = true\nanonymous_plan = 'guest'",
        workspace.faulty("own", &[]),
        workspace.faulty("common", &[]),
    ));
    let server = workspace.serve_http(&[]);
    let call = |name: &str| {
        text(&server.call(&[], json!({"name": "call_tool", "arguments": {"name": name}})).message["result"])
    };
    assert_eq!(call("common__count"), "1");
    ["own__count", "common__write"].into_iter().for_each(|name| assert_contains(&call(name), &["Unknown tool"]));
}

#[test]
fn a_quota_counts_calls_by_every_route_and_says_when_to_come_back() {
    let workspace = Workspace::new();
    workspace
        .configure(&format!("default_plan = 'free'\n{}[plans.free]\ncalls_per_day = 3", workspace.faulty("app", &[])));
    let [ada, bo, backend] = [&["ada"][..], &["bo"], &["--service", "backend"]].map(|args| workspace.key(args));
    let server = workspace.serve_http(&[]);
    let session = server.api(&backend, "POST /v1/sessions", json!({"user": "ada", "provider": "anthropic"})).1;
    let turn = |id: &str| {
        let calls = json!({"calls": [{"type": "tool_use", "id": format!("toolu_unique_{id}"), "name": "call_tool", "input": {"name": "app__count"}}]});
        server.api(&backend, &format!("POST /v1/sessions/{}/calls", session["id"].as_str().unwrap()), calls).0
    };
    let ask = || server.api(&backend, "POST /v1/ask", json!({"user": "ada", "question": "count"})).0;
    assert_eq!((server.call_as(&ada, "app__count", json!({})).as_str(), turn("a"), ask()), ("1", 200, 200));
    assert_eq!([turn("a"), turn("b"), ask()], [200, 429, 429], "a turn that is sent again costs nothing");

    let headers = [("authorization", &*format!("Bearer {ada}"))];
    let refused = server.request(&headers, "tools/call", json!({"name": "app__count"})).send().unwrap();
    let wait: u64 = refused.headers()["retry-after"].to_str().unwrap().parse().unwrap();
    assert!(refused.status() == 429 && (1..=86_400).contains(&wait));
    assert_eq!(
        (server.post(&headers, "tools/list", json!({})).status, server.call_as(&bo, "app__count", json!({}))),
        (200, "1".into())
    );
}
