//! The official SDKs' clients, through toolcrib, to real servers.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Workspace, assert_contains, finish, program, script, text};

fn drive(workspace: &Workspace, sdk: &str, flags: &[&str], steps: &Value) -> Value {
    let runtime = program(if sdk.ends_with(".ts") { "node" } else { "python" });
    finish(&mut workspace.command(&runtime, &[&[script(sdk).as_str()], flags].concat()), &steps.to_string()).json()
}

/// A client's own config file, as a developer already has it.
fn real_servers(workspace: &Workspace) -> String {
    workspace.write("files/readme.txt", "hello");
    assert!(finish(&mut workspace.command("git", &["init", "-q", "-b", "trunk", "files"]), "").is_success);
    let servers = json!({"mcpServers": {
        "filesystem": {"command": "mcp-server-filesystem", "args": [workspace.path("files")]},
        "memory": {"command": "mcp-server-memory", "env": {"MEMORY_FILE_PATH": workspace.path("memory.jsonl")}},
        "git": {"command": "mcp-server-git"},
        "time": {"command": "mcp-server-time"},
    }});
    workspace.write(".mcp.json", servers.to_string())
}

fn finds_and_calls_real_tools(sdk: &str) {
    let workspace = Workspace::with_encoder();
    let config = real_servers(&workspace);
    assert_contains(
        &workspace.run(&["index", "--config", &config]).stdout,
        &["37 tools can be searched, by keywords and meaning"],
    );
    let http = workspace.serve_http(&["--config", &config]);
    let over_stdio = ["--", env!("CARGO_BIN_EXE_toolcrib"), "serve", "--config", &config];

    for (transport, way) in [("stdio", &over_stdio[..]), ("http", &["--url", &http.url])] {
        for (era, revision) in [("legacy", "2025-11-25"), ("modern", "2026-07-28")] {
            let (folder, name) =
                (workspace.path(&format!("files/{transport}-{era}")), format!("Alice {transport} {era}"));
            let alice = json!({"name": name, "entityType": "person", "observations": ["works at Acme"]});
            let steps = json!([
                {"list": true},
                {"find": {"queries": ["make a new folder"]}, "arguments": {"path": folder}},
                {"find": {"queries": ["what time is it in Tokyo"]}, "arguments": {"timezone": "Asia/Tokyo"}},
                {"find": {"queries": ["show the working tree status"]}, "arguments": {"repo_path": workspace.path("files")}},
                {"call": "find_tools", "arguments": {"queries": ["remember that Alice works at Acme"]}},
                {"call": "call_tool", "arguments": {"name": "memory__create_entities", "arguments": {"entities": [alice]}}},
            ]);
            let output = drive(&workspace, sdk, &[&["--era", era], way].concat(), &steps);
            let results = &output["results"];
            assert_eq!(output["protocolVersion"], revision);
            assert_eq!(results[0]["tools"].as_array().unwrap().len(), 5);
            assert_eq!(results[1]["id"], "filesystem__create_directory");
            assert!(Path::new(&folder).is_dir());
            assert_eq!(results[2]["id"], "time__get_current_time");
            assert_contains(&text(&results[2]["result"]), &["+09:00"]);
            assert_eq!(results[3]["id"], "git__git_status");
            assert_contains(&text(&results[3]["result"]), &["On branch trunk"]);
            // A near tie with `git_commit`, which docs/accuracy.md records as a miss.
            assert_contains(&text(&results[4]), &["1. memory__", "memory__create_entities("]);
            assert_contains(&workspace.read("memory.jsonl"), &[&name, "works at Acme"]);
        }
    }
}

#[test]
fn the_typescript_client_finds_and_calls_real_tools_over_both_transports_in_both_eras() {
    finds_and_calls_real_tools("client.ts");
}

#[test]
fn the_python_client_finds_and_calls_real_tools_over_both_transports_in_both_eras() {
    finds_and_calls_real_tools("client.py");
}

#[test]
fn a_real_server_gets_the_clients_roots_and_its_destructive_tool_is_confirmed() {
    for (sdk, era) in [("client.ts", "legacy"), ("client.py", "modern")] {
        let workspace = Workspace::new();
        workspace.configure("[servers.fs]\ncommand = 'mcp-server-filesystem'");
        let file = workspace.write("project/notes.txt", "old");
        let steps = json!([
            {"list": true},
            {"call": "call_tool", "arguments": {"name": "fs__write_file", "arguments": {"path": file, "content": "new"}}},
            {"call": "fs__read_text_file", "arguments": {"path": file}},
        ]);
        let flags = ["--era", era, "--root", &workspace.path("project"), "--", env!("CARGO_BIN_EXE_toolcrib"), "serve"];
        assert!(workspace.run(&["index"]).is_success);
        let output = drive(&workspace, sdk, &flags, &steps);
        assert_contains(&output["elicitations"].to_string(), &["Run fs__write_file", "notes.txt"]);
        assert_eq!(output["results"][2]["structuredContent"]["content"], "new");
    }
}

#[test]
fn a_server_on_the_old_sse_transport_works_whether_or_not_the_config_says_so() {
    let workspace = Workspace::new();
    let (_server, url) = workspace.listen(&program("node"), &[script("sse-server.ts")]);
    let config = workspace.write(
        "mcp.json",
        json!({"mcpServers": {"told": {"type": "sse", "url": url}, "guessed": {"url": url}}}).to_string(),
    );
    for id in ["told__add", "guessed__add"] {
        assert_eq!(workspace.run(&["call", "--config", &config, id, r#"{"a": 40, "b": 2}"#]).stdout, "42\n");
    }
}

#[test]
fn prompts_resources_and_completions_of_real_servers_are_relayed_and_kept_apart() {
    let workspace = Workspace::new();
    workspace.configure(
        "[servers.one]\ncommand = 'mcp-server-everything'\n[servers.two]\ncommand = 'mcp-server-everything'",
    );
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();

    let prompt = mcp.request("prompts/get", json!({"name": "two__args-prompt", "arguments": {"city": "Oslo"}}));
    assert_contains(&prompt["result"]["messages"].to_string(), &["Oslo"]);
    let reference = json!({"type": "ref/prompt", "name": "one__completable-prompt"});
    let completion = mcp
        .request("completion/complete", json!({"ref": reference, "argument": {"name": "department", "value": "Eng"}}));
    assert_eq!(completion["result"]["completion"]["values"], json!(["Engineering"]));

    let resources = mcp.request("resources/list", json!({}))["result"]["resources"].as_array().unwrap().clone();
    let (first, twin) = (&resources[0]["uri"], &resources[resources.len() / 2]["uri"]);
    assert!(first != twin && twin.as_str().unwrap().ends_with(first.as_str().unwrap()));
    let [first, twin] = [first, twin]
        .map(|uri| mcp.request("resources/read", json!({"uri": uri}))["result"]["contents"][0]["text"].take());
    assert!(first.is_string() && first == twin);
}
