//! The commands that search, index and score.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, finish};

#[test]
fn the_demo_finds_and_calls_a_tool() {
    let output = Workspace::with_encoder().run(&["demo"]);
    assert_contains(&output.stdout, &["1. clock__current_time(zone: string)", "(UTC+09:00)"]);
}

#[test]
fn call_prints_the_result_and_fails_when_the_tool_does() {
    let workspace = Workspace::new();
    let convert = |to: &str| {
        workspace.run(&[
            "call",
            "--example",
            "numbers__convert_units",
            &json!({"value": 5, "from": "mi", "to": to}).to_string(),
        ])
    };
    assert_eq!(convert("km").stdout, "8.04672 km\n");
    let failed = convert("kg");
    assert_eq!(
        (failed.is_success, failed.stderr.as_str()),
        (false, "error: A length cannot be converted to a mass.\n")
    );
}

#[test]
fn an_explained_score_is_the_sum_of_its_parts() {
    let output =
        Workspace::with_encoder().run(&["search", "--example", "--json", "--explain", "get the clock time"]).json();
    let hit = &output["hits"][0];
    let sum: f64 = hit["parts"].as_object().unwrap().values().map(|part| part.as_f64().unwrap()).sum();
    assert!((sum - hit["score"].as_f64().unwrap()).abs() < 1e-3);
    assert!(["keywords", "meaning", "app"].iter().all(|part| hit["parts"][part].as_f64().unwrap() > 0.0), "{hit}");
}

#[test]
fn batch_answers_each_line_before_the_next_is_sent_and_survives_a_bad_one() {
    let workspace = Workspace::new();
    let mut batch =
        Mcp::spawn(&mut workspace.toolcrib(&["search", "--batch", "--example", "--ranker", "overlap", "--limit", "1"]));
    let mut ask = |line: &str| {
        batch.send_line(line);
        serde_json::from_str::<Value>(&batch.line_where(|_| true)).unwrap()
    };
    let hits = json!([{"id": "text__count_words", "app": "text", "name": "count_words", "score": 6.0}]);
    assert_eq!(ask(r#"{"id": 1, "query": "count words"}"#), json!({"id": 1, "hits": hits, "ranker": "overlap"}));
    assert_contains(&ask(r#"{"id": 2, "qery": "x"}"#).to_string(), &[r#""id":2"#, "line 2: there is no `query`"]);
    assert_eq!(ask(r#"{"id": "c", "queries": ["count"], "app": "clock"}"#)["hits"][0]["name"], "days_between");
}

#[test]
fn only_changed_tools_are_embedded_again() {
    let workspace = Workspace::with_encoder();
    let index = |last: Value| {
        let catalog = workspace.catalog((0..20).map(|n| json!({"app": "a", "name": format!("t{n}")})).chain([last]));
        workspace.run(&["index", "--catalog", &catalog]).stdout
    };
    assert_contains(&index(json!({"app": "a", "name": "last"})), &["(21 newly embedded)"]);
    assert_contains(
        &index(json!({"app": "a", "name": "last", "inputSchema": {"required": ["x"]}})),
        &["(0 newly embedded)"],
    );
    assert_contains(&index(json!({"app": "a", "name": "last", "description": "New"})), &["(1 newly embedded)"]);
}

#[test]
fn a_large_new_catalog_is_searched_by_keywords_while_it_is_embedded() {
    let workspace = Workspace::with_encoder();
    let catalog = workspace.catalog((0..20_000).map(|n| json!({"app": "a", "name": format!("tool_{n}")})));
    let output = workspace.run(&["search", "--json", "--catalog", &catalog, "tool 777"]);
    assert_eq!([&output.json()["hits"][0]["name"], &output.json()["ranker"]], ["tool_777", "keyword"]);
    assert_contains(&output.stderr, &["not all embedded yet", "toolcrib index"]);
}

#[test]
fn another_encoder_can_be_named_by_folder() {
    let workspace = Workspace::with_encoder();
    workspace.copy_encoder("model", &[]);
    workspace.write("toolcrib.toml", "[search]\nencoder = './model'\ntool_prefix = 'passage: '");
    assert_contains(&workspace.run(&["index", "--example"]).stdout, &["(8 newly embedded)"]);
    let mut own = workspace.toolcrib(&["index", "--example", "--config", "toolcrib.toml"]);
    assert_contains(
        &finish(own.env("HF_HUB_OFFLINE", "1").env("HF_HUB_CACHE", "absent"), "").stdout,
        &["(8 newly embedded)"],
    );
}

#[test]
fn eval_scores_by_subset_beside_the_baseline_and_lists_the_misses() {
    let workspace = Workspace::new();
    let label = |app: &str, name: &str| json!({"app": app, "name": name});
    let lines = [
        json!({"id": "hit", "subset": "easy", "query": "counting words", "relevant": [label("text", "count_words")]}),
        json!({"id": "miss", "subset": "hard", "query": "fingerprint", "relevant": [label("text", "sha256")]}),
        json!({"id": "half", "subset": "hard", "query": "checksum", "match": "all", "relevant": [label("text", "sha256"), label("clock", "days_between")]}),
        json!({"id": "none", "query": "order a pizza", "relevant": []}),
    ];
    let file = workspace.write("queries.jsonl", lines.map(|line| format!("{line}\r\n")).concat());
    let args = ["eval", "--example", "--ranker", "keyword", "--queries", &file];
    let report = workspace.run(&[&args[..], &["--json"]].concat()).json();
    assert_eq!(
        [&report["subsets"]["easy"]["hit_at_1"], &report["subsets"]["hard"]["hit_at_1"], &report["all"]["recall_at_5"]],
        [1.0, 0.5, 0.5]
    );
    assert_eq!((&report["unanswerable"], &report["baseline"]["all"]["queries"]), (&json!(1), &json!(3)));
    assert_contains(
        &workspace.run(&args).stdout,
        &["nDCG@5", "by token overlap", "\"miss\" fingerprint", "expected text__sha256"],
    );
}

#[test]
fn bash_completes_a_command() {
    let workspace = Workspace::new();
    let script = workspace.run(&["completions", "bash"]).stdout;
    let complete = "COMP_WORDS=(toolcrib conn); COMP_CWORD=1; _toolcrib toolcrib conn toolcrib; echo ${COMPREPLY[*]}";
    assert_eq!(finish(&mut workspace.command("bash", &["-s"]), &(script + complete)).stdout, "connect\n");
}

#[test]
fn the_commands_on_records_take_a_config_and_say_that_all_configs_share_the_store() {
    let workspace = Workspace::new();
    let config = workspace.write("other.toml", "");
    let made = workspace.run(&["keys", "create", "ada", "--json", "--config", &config]);
    assert_contains(&made.stderr, &["the same for every config"]);
    assert_eq!(workspace.run(&["keys", "list", "--json"]).json()[0]["id"], made.json()["id"]);
    assert_eq!(workspace.run(&["misses", "--json", "-c", &config]).json(), json!({"outcomes": [], "misses": []}));
    for command in [&["keys", "list"][..], &["audit"], &["misses"], &["forget"], &["store", "drop-secrets"]] {
        let takes = |config| workspace.run(&[command, &["--config", config]].concat()).is_success;
        assert!(takes(&config) && !takes("missing.toml"), "{command:?}");
    }
}
