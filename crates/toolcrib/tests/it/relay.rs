//! Arguments and results arrive as they were sent, between any two revisions.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, eventually, modern, program, script, text};

const LEGACY: [&str; 4] = ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"];

fn raw_result(mcp: &mut Mcp, json: &str) -> String {
    let request = mcp.begin("app__raw", json!({"json": json}));
    mcp.response_line(request)
}

#[test]
fn a_result_is_relayed_byte_for_byte() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    for result in [
        r#"{"content":[{"type":"image","data":"AAAA","mimeType":"image/png","_meta":{"k":1}},{"type":"audio","data":"AA","mimeType":"audio/wav"},{"type":"resource_link","uri":"a:b","name":"n"},{"type":"resource","resource":{"uri":"a:c","blob":"AA"}},{"type":"hologram"}],"isError":false,"_meta":{"trace":"x"},"future":1.10}"#,
        r#"{"content":[],"structuredContent":{"id":9007199254740993,"wide":123456789012345678901234567890.5}}"#,
        r#"{"content":[{"type":"text","text":"no"}],"isError":true}"#,
    ] {
        assert_contains(&raw_result(&mut mcp, result), &[result]);
    }
}

#[test]
fn arguments_and_their_meta_arrive_with_their_numbers_exact_even_from_a_string() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let arguments = r#"{"id":9007199254740993,"wide":123456789012345678901234567890,"price":1.10}"#;
    for given in [arguments.to_owned(), json!(arguments).to_string()] {
        let params = format!(
            r#"{{"name":"call_tool","arguments":{{"name":"app__echo","arguments":{given}}},"_meta":{{"traceparent":"t"}}}}"#
        );
        let request = mcp.send("tools/call", params);
        assert_contains(&mcp.text_of(request), &[arguments, r#""traceparent":"t""#]);
    }
}

#[test]
fn arguments_that_cannot_be_read_are_refused_and_not_replaced() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(200), "]".repeat(200));
    for (fields, says) in [
        (json!({"name": "app__write", "arguments": "key=1"}), "must be a JSON object"),
        (json!({"name": "app__write", "key": 1}), "go inside `arguments`"),
        (json!({"name": "app__write", "arguments": deep}), "nesting"),
        (json!({"arguments": {}}), "`name` is required"),
    ] {
        let result = mcp.call("call_tool", fields);
        assert_eq!(result["isError"], true);
        assert_contains(&text(&result), &[says]);
    }
    assert!(workspace.journal("app", "write").is_empty());
}

#[test]
fn a_wrong_call_is_answered_with_what_makes_the_next_one_right() {
    let mut mcp = Mcp::spawn(&mut Workspace::new().toolcrib(&["serve", "--example", "--ranker", "keyword"]));
    let result = mcp.call("call_tool", json!({"name": "clock__current_time", "arguments": {"zones": "UTC"}}));
    assert!(result["isError"] == true && result.get("structuredContent").is_none());
    assert_contains(&text(&result), &["`zone` is required", "did you mean `zone`?", r#""required":["zone"]"#]);
    assert_contains(&mcp.dispatch("clock__curent_time", json!({})), &["The nearest ids are clock__current_time"]);
    let unknown = mcp.request("tools/call", json!({"name": "current_time"}));
    assert_eq!(unknown["error"]["code"], -32602);
    assert_contains(unknown["error"]["message"].as_str().unwrap(), &["clock__current_time"]);
}

#[test]
fn any_client_revision_reaches_any_server_revision() {
    let workspace = Workspace::new();
    let (_fixture, url) = workspace.listen(&program("node"), &[script("fixture-server.ts")]);
    let (_stateful, stateful) =
        workspace.listen(&program("python"), &workspace.faulty_args("http", &["--http", "sessions"]));
    let (_stateless, stateless) = workspace.listen(
        &program("python"),
        &workspace.faulty_args("http", &["--http", "stateless", "--revision", "2025-03-26"]),
    );
    let mut config: String =
        LEGACY.map(|revision| workspace.faulty(&format!("r{revision}"), &["--revision", revision])).concat();
    for (name, url) in [("modern", url), ("stateful", stateful), ("stateless", stateless)] {
        config += &format!("[servers.{name}]\nurl = '{url}'\n");
    }
    workspace.configure(&config);
    let revisions = LEGACY.map(|revision| format!("(MCP {revision})"));
    assert_contains(
        &workspace.run(&["doctor"]).stdout,
        &[&revisions.each_ref().map(String::as_str)[..], &["(MCP 2026-07-28)"]].concat(),
    );

    let ids = LEGACY
        .map(|revision| format!("r{revision}__pid"))
        .into_iter()
        .chain(["modern__test_simple_text", "stateful__pid", "stateless__pid"].map(String::from));
    let ids: Vec<_> = ids.collect();
    for revision in LEGACY.into_iter().map(Some).chain([None]) {
        let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"]));
        if let Some(revision) = revision {
            mcp = mcp.initialize(revision, json!({}));
            assert_eq!(mcp.greeting["protocolVersion"], revision);
        }
        for id in &ids {
            let params = json!({"name": "call_tool", "arguments": {"name": id}});
            let result = mcp.request("tools/call", if revision.is_some() { params } else { modern(params, json!({})) })
                ["result"]
                .take();
            assert!(result["isError"] != true && !text(&result).is_empty(), "{revision:?} {id}: {result}");
            assert_eq!(result["resultType"].as_str(), revision.is_none().then_some("complete"));
        }
    }
}

#[test]
fn content_that_an_old_client_would_reject_is_recast_with_nothing_lost() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2024-11-05", json!({}));
    let sent = r#"{"content":[{"type":"audio","data":"QUJD","mimeType":"audio/wav"},{"type":"resource_link","uri":"a:b"}],"structuredContent":[7]}"#;
    let result = serde_json::from_str::<Value>(&raw_result(&mut mcp, sent)).unwrap()["result"].take();
    assert_eq!(result["content"][0]["resource"]["blob"], "QUJD");
    assert_contains(&text(&result), &["a:b", "[7]"]);
    assert!(result.get("structuredContent").is_none());
}

#[test]
fn a_batch_is_answered_as_a_batch() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2025-03-26", json!({}));
    mcp.send_line(r#"[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","method":"x"},{"jsonrpc":"2.0","id":"b","method":"tools/list"}]"#);
    let batch: Vec<Value> = serde_json::from_str(&mcp.line_where(Value::is_array)).unwrap();
    assert_eq!(batch.iter().map(|response| &response["id"]).collect::<Vec<_>>(), ["a", "b"]);
}

#[test]
fn a_lost_session_is_opened_again_once_for_all_waiting_calls() {
    let workspace = Workspace::new();
    let (_server, url) = workspace.listen(&program("python"), &workspace.faulty_args("app", &["--http", "sessions"]));
    workspace.configure(&format!("[servers.app]\nurl = '{url}'"));
    let mut mcp = workspace.serve();
    mcp.dispatch("app__forget_sessions", json!({}));
    let before = workspace.journal("app", "initialize").len();
    let requests: Vec<_> = (0..16).map(|key| mcp.begin("app__write", json!({"key": key}))).collect();
    requests.into_iter().for_each(|request| assert_contains(&mcp.text_of(request), &["key"]));
    assert_eq!(
        (workspace.journal("app", "initialize").len(), workspace.journal("app", "write").len()),
        (before + 1, 16)
    );
}

#[test]
fn an_http_error_from_the_tool_itself_is_relayed_and_not_taken_for_a_lost_session() {
    let workspace = Workspace::new();
    let (_server, url) = workspace.listen(&program("python"), &workspace.faulty_args("app", &["--http", "sessions"]));
    workspace.configure(&format!("[servers.app]\nurl = '{url}'"));
    assert_contains(&workspace.serve().dispatch("app__fail", json!({})), &["bad checkout session"]);
    assert_eq!(workspace.journal("app", "write").len(), 1);
}

#[test]
fn log_output_on_a_servers_stdout_is_passed_over() {
    assert_eq!(Workspace::with_faulty(&["--noisy"], "").serve().dispatch("app__count", json!({})), "1");
}

#[test]
fn progress_reaches_the_client_under_its_own_token_and_cancellation_reaches_the_server() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let params = json!({"name": "app__sleep", "arguments": {"seconds": 30, "progress": true}, "_meta": {"progressToken": "mine"}});
    let request = mcp.send("tools/call", params);
    assert_eq!(mcp.incoming("notifications/progress")["params"], json!({"progress": 0, "progressToken": "mine"}));
    mcp.notify("notifications/cancelled", json!({"requestId": request}));
    eventually("the server hears of it", || !workspace.journal("app", "cancelled").is_empty());
}

#[test]
fn a_modern_http_client_cancels_by_hanging_up() {
    let workspace = Workspace::with_faulty(&[], "");
    let server = workspace.serve_http(&[]);
    let headers = [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", "app__sleep")];
    let params =
        json!({"name": "app__sleep", "arguments": {"seconds": 30, "progress": true}, "_meta": {"progressToken": 1}});
    drop(server.request(&headers, "tools/call", modern(params, json!({}))).send().unwrap());
    eventually("the server hears of it", || !workspace.journal("app", "cancelled").is_empty());
}

#[test]
fn a_subscription_to_a_resource_brings_its_updates() {
    let workspace = Workspace::new();
    workspace
        .configure(&format!("[servers.app]\ncommand = 'node'\nargs = ['{}', '--stdio']", script("fixture-server.ts")));
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();
    assert_eq!(mcp.request("resources/subscribe", json!({"uri": "test://watched-resource"}))["result"], json!({}));
    mcp.dispatch("app__test_trigger_resource_change", json!({}));
    assert_eq!(mcp.incoming("notifications/resources/updated")["params"]["uri"], "test://watched-resource");
}

#[test]
fn an_oversized_or_broken_message_fails_alone() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let pid = mcp.dispatch("app__pid", json!({}));
    assert_contains(&mcp.dispatch("app__big", json!({"bytes": 65 << 20})), &["over the limit of 64 MiB"]);
    let request = mcp.send("tools/call", format!(r#"{{"name":"{}"}}"#, "x".repeat(65 << 20)));
    assert_contains(&mcp.response_line(request), &["over the limit of 64 MiB"]);
    mcp.send_line("{not json");
    mcp.line_where(|message| message["error"]["code"] == -32700);
    assert_contains(&raw_result(&mut mcp, "42"), &["Invalid message"]);
    assert_contains(&raw_result(&mut mcp, r#"{"mean": NaN}"#), &["not valid JSON", "mean"]);
    assert_eq!(mcp.dispatch("app__pid", json!({})), pid);
}
