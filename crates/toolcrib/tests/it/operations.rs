//! What an operator watches: the audit trail, totals, metrics, traces, logs, and a clean stop.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::{Value, json};

use crate::support::{HttpServer, Workspace, assert_contains, eventually, finish, is_alive, signal, text};

#[test]
fn calls_show_in_the_audit_trail_totals_and_metrics_without_their_arguments() {
    let workspace = Workspace::with_faulty(&[], "[http]\nrequire_key = true");
    let [ada, bo, admin] = [&["ada"][..], &["bo"], &["--admin", "root"]].map(|args| workspace.key(args));
    let server = workspace.serve_http(&[]);
    server.call_as(&ada, "app__echo", json!({"text": "private words"}));
    server.call_as(&bo, "app__made_up", json!({}));
    server.api("", "GET /made/up", "");
    eventually("both are counted", || server.api(&admin, "GET /stats.json", "").1["callers_30d"] == 2);

    let trail = server.api(&admin, "GET /v1/admin/audit", "").1;
    let calls: Vec<_> =
        trail.as_array().unwrap().iter().map(|call| json!([call["user"], call["tool"], call["outcome"]])).collect();
    assert_eq!(calls, [json!(["bo", "app__made_up", "refused"]), json!(["ada", "app__echo", "ok"])]);
    assert_eq!(workspace.run(&["audit", "--user", "ada", "--json"]).json(), trail[1]);
    assert!(!trail.to_string().contains("private"));

    let metrics =
        server.client.get(format!("{}/metrics", server.base())).bearer_auth(&admin).send().unwrap().text().unwrap();
    assert_contains(
        &metrics,
        &[r#"toolcrib_calls_total{kind="mcp",outcome="ok"} 1"#, r#"{route="other",status="404"} 1"#],
    );
    assert!(!metrics.contains("made") && !metrics.contains("ada"));

    assert_eq!(server.api("", "GET /stats.json", "").0, 401);
    workspace.configure(&format!("{}[http]\nrequire_key = true\npublic_stats = true", workspace.faulty("app", &[])));
    eventually("the totals are public", || server.api("", "GET /stats.json", "").1["calls_30d"] == 2);
}

#[test]
fn on_sigterm_a_running_call_finishes_and_no_new_connection_is_taken() {
    let workspace = Workspace::with_faulty(&[], "");
    let server = workspace.serve_http(&[]);
    let session = server.post(&[], "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}})).session;
    let listening = server.client.get(&server.url).header("mcp-session-id", session).send().unwrap();
    std::thread::scope(|scope| {
        let call = scope.spawn(|| server.call(&[], json!({"name": "app__sleep", "arguments": {"seconds": 3}})));
        eventually("the call runs", || !workspace.journal("app", "sleep").is_empty());
        signal(&server.pid, rustix::process::Signal::TERM);
        eventually("the port closes", || TcpStream::connect(server.base().trim_start_matches("http://")).is_err());
        let result = call.join().unwrap().message["result"].take();
        assert!(result["isError"] != true, "{}", text(&result));
    });
    assert!(listening.text().is_ok(), "the stream of notices ends cleanly");
    eventually("the call is in the trail", || workspace.run(&["audit"]).stdout.contains("app__sleep"));
}

#[test]
fn a_call_is_traced_within_its_callers_trace() {
    let (workspace, collector) = (Workspace::with_faulty(&[], ""), TcpListener::bind("127.0.0.1:0").unwrap());
    let mut command = workspace.toolcrib(&["serve", "--http", "0"]);
    command
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", collector.local_addr().unwrap()))
        .env("NO_PROXY", "127.0.0.1");
    let server = HttpServer::spawn(&mut command);
    // In OTLP's protobuf an id is its bytes, and these spell a word.
    let parent = format!("00-{}-00f067aa0ba902b7-01", hex::encode("the-callers-id!!"));
    server.call(&[("traceparent", &parent)], json!({"name": "app__count"}));
    signal(&server.pid, rustix::process::Signal::TERM);

    let mut request = BufReader::new(collector.accept().unwrap().0);
    let head: Vec<_> = request.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap()];
    request.read_exact(&mut body).unwrap();
    request.get_mut().write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").unwrap();
    let spans = String::from_utf8_lossy(&body);
    assert_contains(&spans, &["POST /mcp", "execute_tool", "app__count"]);
    assert_eq!((head[0].as_str(), spans.matches("the-callers-id!!").count()), ("POST /v1/traces HTTP/1.1", 2));
}

#[test]
fn every_line_of_the_log_can_be_json() {
    let workspace = Workspace::new();
    workspace.configure("[servers.broken]\nargs = []");
    for args in [&["index"][..], &["keys", "revoke", "none"]] {
        let log = finish(workspace.toolcrib(args).env("TOOLCRIB_LOG_JSON", "1"), "").stderr;
        assert!(
            !log.is_empty()
                && log
                    .lines()
                    .all(|line| serde_json::from_str::<Value>(line).is_ok_and(|line| line["message"].is_string())),
            "{log}"
        );
    }
}

#[test]
fn requests_beyond_a_plans_limit_are_audited_and_a_flood_of_them_does_not_fill_the_trail() {
    let workspace = Workspace::new();
    workspace
        .configure(&format!("default_plan = 'free'\n{}[plans.free]\ncalls_per_day = 1", workspace.faulty("app", &[])));
    let [ada, admin] = [&["ada"][..], &["--admin", "root"]].map(|args| workspace.key(args));
    let server = workspace.serve_http(&[]);
    server.call_as(&ada, "app__count", json!({}));
    let params = json!({"name": "call_tool", "arguments": {"name": "app__echo"}});
    let flood = (0..100).map(|id| json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}));
    let request = server.client.post(&server.url).bearer_auth(&ada).header("content-type", "application/json");
    assert_eq!(request.body(flood.collect::<Value>().to_string()).send().unwrap().status(), 429);

    signal(&server.pid, rustix::process::Signal::TERM);
    eventually("the trail is written", || !is_alive(&server.pid));
    let trail = workspace.serve_http(&[]).api(&admin, "GET /v1/admin/audit?limit=200", "").1;
    let refused = trail.as_array().unwrap().iter().filter(|call| call["outcome"] == "refused");
    let refused: Vec<_> = refused.map(|call| json!([call["user"], call["tool"]])).collect();
    assert_eq!(refused, vec![json!(["ada", "app__echo"]); 60]);
}
