//! Tools are shown tidier than their sources have them, and sent as their sources want them.

use serde_json::{Value, json};

use crate::support::{Workspace, assert_contains};

fn untidy(settings: &str) -> Workspace {
    let workspace = Workspace::new();
    let takes =
        |field: &str| json!({"type": "object", "properties": {field: {"type": "integer"}}, "required": [field]});
    let tools = [
        ("list_cards", "List cards.", takes("board_id")),
        ("get_board", "Get a board.", takes("boardId")),
        ("read_board", "Get a board.", json!({"id_board": {"type": "int", "required": true}})),
        ("BOARDS_LIST_COMMENTS_FOR_A_REPOSITORY_BELONGING_TO_THE_AUTHENTICATED_USER", "Comments.", takes("board_id")),
        ("sync", "", Value::Null),
    ];
    workspace.catalog(tools.map(|(name, description, schema)| json!({"app": "boards", "name": name, "description": description, "inputSchema": schema})));
    workspace.configure(&format!("catalogs = ['../tools.jsonl']\n{settings}"));
    workspace
}

#[test]
fn a_parameter_is_shown_in_one_spelling_taken_in_any_and_sent_in_its_own() {
    let workspace = untidy("");
    let key = workspace.key(&["--service", "backend"]);
    assert_contains(&workspace.serve().find("boards__read_board"), &["read_board(board_id: integer)"]);
    let server = workspace.serve_http(&[]);
    let session = server.api(&key, "POST /v1/sessions", json!({"user": "ada", "provider": "anthropic"})).1;
    for (tool, given, sent) in [
        ("get_board", "board_id", "boardId"),
        ("read_board", "boardId", "id_board"),
        ("list_cards", "id_board", "board_id"),
    ] {
        let calls = json!({"calls": [{"type": "tool_use", "id": tool, "name": format!("boards__{tool}"), "input": {given: 7}}]});
        let turn = server.api(&key, &format!("POST /v1/sessions/{}/calls", session["id"].as_str().unwrap()), calls).1;
        assert_eq!(turn["pending"][0]["arguments"], json!({sent: 7}), "{turn}");
    }
    assert_contains(
        &untidy("[apps.boards]\nrespell = false").serve().find("boards__get_board"),
        &["(boardId: integer)"],
    );
}

#[test]
fn a_missing_schema_is_called_unknown_until_the_config_gives_one() {
    assert_contains(&untidy("").serve().find("boards__sync"), &["(…arguments unknown)"]);
    let mut mcp = untidy("[apps.boards.tools.sync]\ninput_schema = { properties = { full = { type = 'boolean' } }, required = ['full'] }").serve();
    assert_contains(&mcp.dispatch("boards__sync", json!({})), &["`full` is required"]);
}

#[test]
fn lint_reports_what_was_tidied_and_what_is_left_for_the_operator() {
    let findings = untidy("").run(&["lint", "--json"]).json();
    let lines: Vec<_> = findings
        .as_array()
        .unwrap()
        .iter()
        .map(|found| ["kind", "tool", "detail"].map(|field| found[field].as_str().unwrap()).join(" "))
        .collect();
    let expected = [
        "no_schema boards__sync",
        "no_description boards__sync",
        "too_alike boards__read_board and boards__get_board",
        "repaired boards__read_board its schema is a bare map",
        "respelt boards__get_board board_id for boardId",
        "aliased boards__list_comments_repo_me_",
    ];
    assert_contains(&lines.join("\n"), &expected);
    assert!(lines.iter().all(|line| !line.contains("list_cards")));
}
