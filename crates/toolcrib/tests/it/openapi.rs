//! OpenAPI documents as sources, against a FastAPI server that writes its own.

use serde_json::{Value, json};

use crate::support::{Running, Workspace, assert_contains, eventually, program, script, text};

fn start(workspace: &Workspace) -> (Running, String) {
    workspace.listen(&program("python"), &[script("openapi_server.py")])
}

fn with_server(settings: &str) -> (Workspace, Running) {
    let workspace = Workspace::new();
    let (server, url) = start(&workspace);
    workspace.configure(&format!("[openapi.api]\ndocument = '{url}/openapi.json'\n{settings}"));
    (workspace, server)
}

fn document(server: &str, name: &str) -> Value {
    json!({"openapi": "3.1.0", "servers": [{"url": server}], "paths": {"/key": {"get": {"operationId": name}}}})
}

#[test]
fn a_real_server_understands_what_is_sent_and_nothing_of_its_answers_is_lost() {
    let (workspace, _server) = with_server("token = 'open-sesame'");
    let mut mcp = workspace.serve();
    let children = json!([{"id": 2, "children": []}]);
    let put = json!({"id": "a b?", "body_id": 9007199254740993u64, "children": children, "tag": ["x&y", "z"]});
    let expected =
        json!({"id": "a b?", "folder": {"id": 9007199254740993u64, "children": children}, "tags": ["x&y", "z"]});
    assert_eq!(mcp.dispatch("api__put_folder", put), expected.to_string());
    let upload = json!({"file": {"base64": "AP8=", "filename": "a.bin"}, "note": "é"});
    assert_eq!(mcp.dispatch("api__upload", upload), r#"["a.bin",[0,255],"é"]"#);

    let latin = mcp.call("api__get_bytes", json!({"hex": "e9", "media": "text/plain; charset=iso-8859-1"}));
    assert_eq!(text(&latin), "é\nLink: </bytes?page=2>; rel=\"next\"");
    let image = mcp.call("api__get_bytes", json!({"hex": "00ff", "media": "image/png"}));
    assert_eq!(image["content"][0], json!({"type": "image", "mimeType": "image/png", "data": "AP8="}));
    assert_contains(
        &mcp.dispatch("api__put_folder", json!({"id": "..", "body_id": 1, "tag": ["x"]})),
        &["was not run"],
    );
}

#[test]
fn a_failure_is_explained_without_the_credential() {
    let (workspace, _server) = with_server("token = 'wrong-secret'\ncall_timeout = 2");
    let mut mcp = workspace.serve();
    let refused = mcp.call("api__get_moved", json!({"to": "/key"}));
    assert_eq!(refused["isError"], true);
    assert_contains(&text(&refused), &["HTTP 403", "[redacted] is not the key"]);
    assert_contains(&mcp.dispatch("api__get_slow", json!({})), &["safe to try again"]);
}

#[test]
fn a_redirect_takes_no_credential_to_another_origin_and_repeats_no_write() {
    let (workspace, _server) = with_server("token = 'open-sesame'");
    let (_other, elsewhere) = start(&workspace);
    let mut mcp = workspace.serve();
    assert_eq!(mcp.dispatch("api__get_moved", json!({"to": "/key"})), "true");
    assert_eq!(mcp.dispatch("api__get_moved", json!({"to": format!("{elsewhere}/key")})), "false");
    assert_contains(&mcp.dispatch("api__post_moved", json!({"to": "/key"})), &["HTTP 307", "Location: /key"]);
}

#[test]
fn a_fetched_document_is_refreshed_but_not_to_a_new_host_and_works_offline() {
    let workspace = Workspace::new();
    let ((server, url), (_other, elsewhere)) = (start(&workspace), start(&workspace));
    let publish = |document: Value| {
        let api = format!("api={url}/openapi.json");
        let output =
            workspace.run(&["call", "--openapi", &api, "api__publish", &json!({"body": document}).to_string()]);
        assert!(output.is_success, "{}", output.stderr);
    };
    let settings = format!("[openapi.api]\ndocument = '{url}/published'\nrefresh = 0.1\n");
    workspace.configure(&settings);
    publish(document(&url, "first"));
    let mut mcp = workspace.serve();
    assert_eq!(mcp.dispatch("api__first", json!({})), "false");
    publish(document(&url, "second"));
    eventually("the new version is used", || mcp.find("key").contains("api__second"));

    publish(document(&elsewhere, "third"));
    eventually("the move is reported", || mcp.log().contains("allow_origins"));
    assert_contains(&workspace.run(&["doctor"]).stdout, &["PROBLEM", &elsewhere]);
    assert!(!mcp.find("key").contains("api__third"));
    workspace.configure(&format!("{settings}allow_origins = ['{elsewhere}']"));
    eventually("the move is accepted", || mcp.find("key").contains("api__third"));

    drop((mcp, server));
    assert_eq!(workspace.run(&["call", "api__third"]).stdout.trim(), "false");
}

#[test]
fn a_file_is_watched_and_its_references_read_only_what_is_allowed() {
    let workspace = Workspace::new();
    let paths = "{/a: {$ref: parts/a.yaml}, /b: {$ref: parts/../b.yaml}}";
    workspace.write("home/api.yaml", format!("openapi: 3.0.3\npaths: {paths}"));
    workspace.write("home/parts/a.yaml", "get: {operationId: pets_before}");
    workspace.write("home/b.yaml", "get: {operationId: pets_outside}");
    workspace.configure("[openapi.api]\ndocument = 'api.yaml'\nallow_references = ['parts']");
    assert_contains(
        &workspace.run(&["doctor"]).stdout,
        &["has 1 tool", "/b is skipped", "allow_references", "base_url"],
    );

    let mut mcp = workspace.serve();
    assert_contains(&mcp.find("pets"), &["api__pets_before"]);
    workspace.write("home/parts/a.yaml", "get: {operationId: pets_afterwards}");
    eventually("the change is taken up", || mcp.find("pets").contains("api__pets_afterwards"));
}

#[test]
fn a_document_that_cannot_be_used_is_refused_with_the_cause() {
    let workspace = Workspace::new();
    workspace.write("page.html", "<html></html>");
    for (argument, cause) in [("a=page.html", "HTML"), ("a=none.json", "none.json cannot be read"), ("a", "pets=")] {
        let output = workspace.run(&["index", "--ranker", "keyword", "--openapi", argument]);
        assert!(!output.is_success);
        assert_contains(&output.stderr, &[cause]);
    }
}
