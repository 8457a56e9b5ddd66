//! Bad input gets a message that names the place and the next step, and takes nothing else down.

use serde_json::json;

use crate::support::{Workspace, assert_contains, finish};

fn many_tools(workspace: &Workspace) -> String {
    workspace.catalog(
        (0..40).map(
            |n| json!({"app": "a", "name": format!("tool{n}"), "inputSchema": {"description": "x".repeat(2_000)}}),
        ),
    )
}

#[test]
fn a_missing_or_broken_file_is_named_with_what_to_do() {
    let workspace = Workspace::new();
    workspace.write("typo.toml", "[servers.a]\ncommand = 'x'\n\n[policy]\ndenny = ['*']");
    workspace.write("broken.json", "{\n  \"mcpServers\": {\n    \"a\": {\"env\": {\"KEY\": \"hunter2-hunter2\" :\n}");
    workspace.write("other.json", "{\"name\": \"a package\"}");
    workspace.write("list.json", "[{\"app\": \"a\", \"name\": \"b\"}]");
    for (args, says) in [
        (&["--config", "absent.toml"][..], &["absent.toml: there is no such file"][..]),
        (&["--config", "typo.toml"], &["typo.toml, line 5: unknown key `denny`; did you mean `deny`?"]),
        (&["--config", "broken.json"], &["broken.json, line 3", "not valid JSON"]),
        (&["--config", "other.json"], &["names no MCP servers", "`mcpServers`"]),
        (&["--catalog", "absent.jsonl"], &["absent.jsonl: there is no such catalog file"]),
        (&["--catalog", "list.json"], &["one tool a line", "jq"]),
        (&[], &["toolcrib init"]),
    ] {
        let output = workspace.run(&[&["search", "--ranker", "keyword", "x"], args].concat());
        assert!(!output.is_success && !output.stderr.contains("hunter2"));
        assert_contains(&output.stderr, says);
    }
}

#[test]
fn a_bad_catalog_line_or_file_is_skipped_alone() {
    let workspace = Workspace::new();
    let huge = json!({"app": "a", "name": "huge", "description": "x".repeat(5 << 20)});
    workspace.write(
        "tools.jsonl",
        format!("\u{FEFF}{}\r\n\r\n{{\"app\": \"a\",\r\n{huge}", json!({"app": "a", "name": "walk"})),
    );
    let output = workspace.run(&[
        "search",
        "--ranker",
        "keyword",
        "--catalog",
        "tools.jsonl",
        "--catalog",
        "absent.jsonl",
        "walk",
    ]);
    assert_contains(&output.stdout, &["a__walk"]);
    assert_contains(
        &output.stderr,
        &[
            "tools.jsonl, line 3 is skipped",
            "line 4 is skipped: the definition is over the limit of 4 MiB",
            "absent.jsonl",
        ],
    );
}

#[test]
fn damaged_caches_are_named_and_rebuilt_with_the_same_answers() {
    let workspace = Workspace::with_encoder();
    let catalog = many_tools(&workspace);
    let search = || workspace.run(&["search", "--json", "--catalog", &catalog, "a tool"]);
    let before = search().json();
    for folder in ["catalogs", "vectors"] {
        for file in
            std::fs::read_dir(workspace.path(&format!("home/cache/{folder}"))).unwrap().map(|file| file.unwrap().path())
        {
            let mut bytes = std::fs::read(&file).unwrap();
            bytes.iter_mut().skip(500).take(9).for_each(|byte| *byte ^= 0xff);
            bytes.pop();
            std::fs::write(file, bytes).unwrap();
        }
    }
    let rebuilt = search();
    assert_contains(&rebuilt.stderr, &[".index is damaged", ".vectors is damaged"]);
    assert_eq!((rebuilt.json(), search().stderr), (before, String::new()));
}

#[test]
fn without_the_encoder_search_works_and_says_that_it_is_keyword_only() {
    let workspace = Workspace::new();
    let snapshot = "models/hub/models--Xenova--all-MiniLM-L6-v2/snapshots/751bff37182d3f1213fa05d7196b954e230abad9";
    workspace.write(&format!("{snapshot}/tokenizer.json"), "not the real file");
    let offline = [("HF_HUB_CACHE", workspace.path("models/hub")), ("HF_HUB_OFFLINE", "1".into())];
    let output =
        finish(workspace.toolcrib(&["search", "--example", "--json", "count words"]).envs(offline.clone()), "");
    assert_eq!([&output.json()["hits"][0]["id"], &output.json()["ranker"]], ["text__count_words", "keyword"]);
    assert_contains(&output.stderr, &["tokenizer.json is damaged", "keyword-only", "HF_HUB_OFFLINE"]);
    let reply = finish(
        workspace.toolcrib(&["call", "--example", "find_tools", r#"{"queries": "count words"}"#]).envs(offline),
        "",
    );
    assert_contains(&reply.stdout, &["1. text__count_words", "keyword-only"]);
}

#[test]
fn a_download_with_the_wrong_checksum_is_neither_used_nor_kept() {
    let workspace = Workspace::new();
    workspace
        .write("hub/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9/tokenizer.json", "{}");
    let serve = ["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", "hub"].map(String::from);
    let (_hub, banner) = workspace.listen(&crate::support::program("python"), &serve);
    let mirror = [
        ("HF_ENDPOINT", banner.split(['(', ')']).nth(1).unwrap()),
        ("HF_HUB_CACHE", &workspace.path("models")),
        ("NO_PROXY", "127.0.0.1"),
    ];
    assert_contains(&finish(workspace.toolcrib(&["index", "--example"]).envs(mirror), "").stderr, &["wrong checksum"]);
    assert!(!std::path::Path::new(&workspace.path("models")).exists());
}

#[test]
fn an_unreachable_servers_error_holds_none_of_its_secrets() {
    let workspace = Workspace::new();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    workspace.configure(&format!(
        "[servers.app]\nurl = 'http://user:hunter2-a@{closed}/mcp?key=hunter2-b'\nheaders = {{ X-Key = 'hunter2-c' }}"
    ));
    let output = workspace.run(&["doctor", "--verbose"]);
    assert_contains(&output.stdout, &["`app` is unavailable: it cannot be reached"]);
    assert!(!format!("{}{}", output.stdout, output.stderr).contains("hunter2"));
}
