//! A server's question reaches the user, whichever era each of them speaks.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, modern, program, script, text};

fn question() -> Value {
    json!({"method": "elicitation/create", "params": {"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}}})
}

fn accept() -> Value {
    json!({"action": "accept", "content": {"name": "Ada"}})
}

#[test]
fn a_legacy_servers_question_reaches_a_legacy_client_and_no_deadline_runs_meanwhile() {
    let workspace = Workspace::with_faulty(&[], "call_timeout = '1s'");
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2025-06-18", json!({"elicitation": {}}));
    let request = mcp.begin("app__ask", question());
    let asked = mcp.incoming("elicitation/create");
    std::thread::sleep(std::time::Duration::from_millis(1_500));
    mcp.send_line(&json!({"jsonrpc": "2.0", "id": asked["id"], "result": accept()}).to_string());
    assert_contains(&mcp.text_of(request), &["Ada"]);
}

#[test]
fn a_legacy_servers_question_reaches_a_modern_client_whose_retry_works_once_and_for_that_call_alone() {
    let workspace = Workspace::with_faulty(&[], "");
    let server = workspace.serve_http(&[]);
    let asked = server.call(&[], json!({"name": "app__ask", "arguments": question()})).message["result"].take();
    assert_eq!((&asked["resultType"], &asked["inputRequests"]["input"]), (&json!("input_required"), &question()));

    let retry = |name: &str| json!({"name": name, "arguments": question(), "requestState": asked["requestState"], "inputResponses": {"input": accept()}});
    assert_eq!(server.call(&[], retry("app__write")).message["error"]["code"], -32602);
    assert_contains(&text(&server.call(&[], retry("app__ask")).message["result"]), &["Ada"]);
    assert_eq!(server.call(&[], retry("app__ask")).message["error"]["code"], -32602);
}

#[test]
fn a_modern_servers_question_reaches_a_legacy_client_through_the_dispatcher() {
    let workspace = Workspace::new();
    let (_fixture, url) = workspace.listen(&program("node"), &[script("fixture-server.ts")]);
    workspace.configure(&format!("[servers.app]\nurl = '{url}'"));
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2025-11-25", json!({"elicitation": {}}));
    let request = mcp.begin("app__test_input_required_result_elicitation", json!({}));
    mcp.answer("elicitation/create", accept());
    assert_contains(&mcp.text_of(request), &["Ada"]);
}

#[test]
fn a_question_that_the_client_cannot_take_is_refused_to_the_server_at_once() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"]));
    let answer = mcp.request("tools/call", modern(json!({"name": "app__ask", "arguments": question()}), json!({})));
    assert_contains(&text(&answer["result"]), &["does not support elicitation/create"]);
}

#[test]
fn a_question_that_may_be_another_clients_is_put_to_no_one() {
    let workspace = Workspace::with_faulty(&[], "");
    let server = workspace.serve_http(&[]);
    std::thread::scope(|scope| {
        scope.spawn(|| server.call(&[], json!({"name": "app__sleep", "arguments": {"seconds": 3}})));
        crate::support::eventually("the other call runs", || !workspace.journal("app", "sleep").is_empty());
        let reply = server.call(&[], json!({"name": "app__ask", "arguments": question()}));
        assert_contains(&text(&reply.message["result"]), &["not known whom to ask"]);
    });
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2025-11-25", json!({"elicitation": {}}));
    let request = mcp.begin("app__ask", question());
    let asked = mcp.incoming("elicitation/create");
    mcp.notify("notifications/cancelled", json!({"requestId": request}));
    assert_eq!(mcp.incoming("notifications/cancelled")["params"]["requestId"], asked["id"]);
}
