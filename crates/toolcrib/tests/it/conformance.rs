//! The official conformance suite, through toolcrib in direct mode to a server built on the TypeScript SDK.

use crate::support::{Workspace, assert_contains, finish, program, script};

fn passes(revision: &str) {
    let workspace = Workspace::new();
    let (_fixture, url) = workspace.listen(&program("node"), &[script("fixture-server.ts")]);
    workspace.configure(&format!("[servers.fixture]\nurl = '{url}'\nprefix = false"));
    assert!(workspace.run(&["index"]).is_success);
    let server = workspace.serve_http(&["--mode", "direct"]);
    let args = [
        "server",
        "--url",
        &server.url,
        "--requirements",
        revision,
        "--expected-failures",
        &script("expected-failures.yml"),
    ];
    let output = finish(&mut workspace.command(&program("conformance"), &args), "");
    assert!(output.is_success, "{}{}", output.stdout, output.stderr);
    assert_contains(&output.stdout, &["tools-call-with-progress"]);
}

#[test]
fn revision_2025_11_25_is_conformant() {
    passes("2025-11-25");
}

#[test]
fn revision_2026_07_28_is_conformant() {
    passes("2026-07-28");
}
