//! A server with OpenAI's embeddings API is the encoder, and search outlasts its faults.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::{Running, Workspace, assert_contains, eventually, finish, hit_ids, program, script};

/// To the stand-in, it means "refund".
const FOREIGN: &str = "reembolso";
const KEYWORD_ONLY: &str = "keyword-only";

struct Endpoint {
    workspace: Workspace,
    url: String,
    _server: Running,
}

impl Endpoint {
    fn new(flags: &[&str], settings: &str) -> Self {
        let workspace = Workspace::new();
        let others = (0..40).map(|number| json!({"app": "other", "name": format!("tool_{number}")}));
        let own = [json!({"app": "shop", "name": "refund_order"}), json!({"app": "mail", "name": "send_email"})];
        workspace.catalog(others.chain(own));
        let (log, control) = (workspace.write("requests.jsonl", ""), workspace.write("control", ""));
        let mut args = vec![script("embedding_server.py"), "--log".into(), log, "--control".into(), control];
        args.extend(flags.iter().map(|flag| flag.to_string()));
        let (_server, url) = workspace.listen(&program("python"), &args);
        let endpoint = Self { workspace, url, _server };
        endpoint.configure("first", settings);
        endpoint
    }

    fn configure(&self, model: &str, settings: &str) {
        let (catalog, url) = (self.workspace.path("tools.jsonl"), &self.url);
        let config = format!("catalogs = ['{catalog}']\n[search.endpoint]\nbase_url = '{url}'\nmodel = '{model}'");
        self.workspace.write("home/toolcrib.toml", format!("{config}\n{settings}"));
    }

    fn order(&self, order: &str) {
        self.workspace.write("control", order);
    }

    fn index(&self) -> String {
        let output = self.workspace.run(&["index"]);
        output.stdout + &output.stderr
    }
}

fn finds_by_meaning(reply: &str) -> bool {
    hit_ids(reply).first() == Some(&"shop__refund_order") && !reply.contains(KEYWORD_ONLY)
}

#[test]
fn tools_are_embedded_in_batches_and_once_for_each_model() {
    let endpoint = Endpoint::new(&[], "dimensions = 150\ntimeout = '30s'");
    assert_contains(&endpoint.index(), &["(42 newly embedded)"]);
    let requests = endpoint.workspace.model_requests();
    assert!(requests.len() <= 4 && requests.iter().all(|request| request["dimensions"] == 150));
    assert_contains(&endpoint.index(), &["(0 newly embedded)"]);
    let found = endpoint.workspace.run(&["search", "--json", FOREIGN]).json();
    assert_eq!([&found["ranker"], &found["hits"][0]["id"]], [&Value::from("hybrid"), &"shop__refund_order".into()]);

    endpoint.configure("second", "dimensions = 150");
    assert_contains(&endpoint.index(), &["(42 newly embedded)"]);
}

#[test]
fn the_official_sdk_accepts_the_requests_and_the_stand_ins_answers() {
    let endpoint = Endpoint::new(&[], "dimensions = 64");
    endpoint.index();
    let (workspace, log) = (&endpoint.workspace, endpoint.workspace.read("requests.jsonl"));
    let replay = [script("replay_with_sdk.py"), "embeddings".into(), endpoint.url.clone()];
    let replayed = finish(&mut workspace.command(&program("python"), &replay), &log);
    assert_eq!(replayed.stdout.trim(), "4", "{}", replayed.stderr);
}

#[test]
fn passing_faults_are_retried_and_lasting_ones_are_named() {
    let endpoint = Endpoint::new(&[], "");
    endpoint.order("429 500 503");
    assert_contains(&endpoint.index(), &["(42 newly embedded)"]);
    endpoint.order("400");
    assert_contains(&endpoint.index(), &["by keywords only", "the embeddings endpoint answered 400"]);
    endpoint.order("short");
    assert_contains(&endpoint.index(), &["gave 0 vectors for 1 texts"]);
    endpoint.order("");
    endpoint.configure("first", "dimensions = 999");
    assert_contains(&endpoint.index(), &["remove `search.endpoint.dimensions`"]);
    endpoint.configure("first", "[search]\nencoder = 'owner/model'");
    assert_contains(&endpoint.index(), &["each name an encoder"]);
}

#[test]
fn a_server_starts_by_keywords_while_the_endpoint_is_down_and_recovers_by_itself() {
    let endpoint = Endpoint::new(&[], "");
    endpoint.order("down");
    let mut mcp = endpoint.workspace.serve();
    eventually("the reply says why", || mcp.find("refund").contains("the embeddings endpoint answered 503"));
    assert_eq!(hit_ids(&mcp.find("refund")), ["shop__refund_order"]);
    endpoint.order("");
    eventually("meaning is back", || finds_by_meaning(&mcp.find(FOREIGN)));
}

#[test]
fn a_slow_endpoint_holds_up_no_other_request_and_keywords_answer_in_its_place() {
    let endpoint = Endpoint::new(&[], "timeout = '3s'");
    let mut mcp = endpoint.workspace.serve();
    eventually("the tools are embedded", || finds_by_meaning(&mcp.find(FOREIGN)));
    endpoint.order("slow");
    let search =
        mcp.send("tools/call", json!({"name": "find_tools", "arguments": {"queries": ["refund it", "an email"]}}));
    eventually("the endpoint is asked", || endpoint.workspace.read("requests.jsonl").contains("refund it"));
    let started = Instant::now();
    mcp.request("ping", json!({}));
    assert!(started.elapsed() < Duration::from_secs(2));

    assert_contains(&mcp.text_of(search), &["shop__refund_order", KEYWORD_ONLY, "no vector within 3s"]);
    assert!(!endpoint.workspace.read("requests.jsonl").contains("an email"), "each query waits for itself");
    endpoint.order("");
    eventually("meaning is back", || finds_by_meaning(&mcp.find(FOREIGN)));
}

#[test]
fn the_key_comes_from_the_named_variable_and_is_in_no_message() {
    let endpoint = Endpoint::new(&["--key", "right-key"], "api_key_env = 'EMBEDDING_KEY'");
    let index = |key| {
        let output = finish(endpoint.workspace.toolcrib(&["index", "--verbose"]).env("EMBEDDING_KEY", key), "");
        output.stdout + &output.stderr
    };
    assert_contains(&index(""), &["set EMBEDDING_KEY"]);
    let (refused, accepted) = (index("wrong-key"), index("right-key"));
    assert_contains(&refused, &["401", "[redacted]"]);
    assert_contains(&accepted, &["(42 newly embedded)"]);
    assert!(!(refused + &accepted).contains("-key"));
}
