//! Policy holds for the real tool, whichever way it is reached.

use serde_json::json;

use crate::support::{Mcp, Workspace, assert_contains, hit_ids, modern, text};

fn with_forms(workspace: &Workspace) -> Mcp {
    Mcp::spawn(&mut workspace.toolcrib(&["serve"])).initialize("2025-11-25", json!({"elicitation": {"form": {}}}))
}

#[test]
fn a_denied_tool_is_absent_from_every_list_search_and_suggestion() {
    for settings in [
        "[policy]\ndeny = ['*DROP*']",
        "exclude_tools = ['drop_table']",
        "include_tools = ['count']",
        "[policy]\ndefault = 'deny'\nallow = ['app__count']",
    ] {
        for mode in ["auto", "progressive"] {
            let workspace =
                Workspace::with_faulty(&[], &format!("{settings}\n[tools]\nmode = '{mode}'\ncore = ['app__d*']"));
            let mut mcp = workspace.serve();
            let shown = [
                json!(mcp.tools()).to_string(),
                mcp.find("drop table"),
                mcp.find("app__drop_table"),
                mcp.dispatch("app__drop_tabel", json!({})),
            ];
            assert!(shown.iter().all(|text| !text.contains("drop_table")), "{shown:?}");
            assert_contains(&mcp.dispatch("app__drop_table", json!({})), &["Unknown tool"]);
            assert_eq!(mcp.request("tools/call", json!({"name": "app__drop_table"}))["error"]["code"], -32602);
            assert_eq!(hit_ids(&mcp.find("count")), ["app__count"]);
            assert!(workspace.journal("app", "write").is_empty());
        }
    }
}

#[test]
fn a_tool_under_ask_runs_only_when_its_user_accepts() {
    let workspace = Workspace::with_faulty(&[], "[policy]\nask = ['app__write']\nallow = ['app__*']");
    let mut mcp = with_forms(&workspace);
    for (key, action) in [("no", "decline"), ("never", "cancel"), ("yes", "accept")] {
        let request = mcp.send("tools/call", json!({"name": "app__write", "arguments": {"key": key}}));
        assert_contains(
            &mcp.answer("elicitation/create", json!({"action": action}))["message"].to_string(),
            &["app__write", key],
        );
        assert_eq!(mcp.text_of(request).contains("did not confirm"), action != "accept");
    }
    assert_contains(
        &workspace.serve().dispatch("app__write", json!({})),
        &["was not run", "does not support elicitation"],
    );
    assert_contains(&workspace.run(&["call", "app__write"]).stderr, &["--yes"]);
    assert!(workspace.run(&["call", "--yes", "app__write", r#"{"key": "cli"}"#]).is_success);
    assert_eq!(workspace.journal("app", "write"), ["yes", "cli"]);
}

#[test]
fn an_answer_sent_before_the_question_confirms_nothing() {
    let workspace = Workspace::with_faulty(&[], "[policy]\nask = ['app__write']");
    let params = json!({"name": "app__write", "inputResponses": {"confirm": {"action": "accept"}}});
    let response = Mcp::spawn(&mut workspace.toolcrib(&["serve"]))
        .request("tools/call", modern(params, json!({"elicitation": {}})));
    assert_eq!(response["result"]["resultType"], "input_required");
    assert!(workspace.journal("app", "write").is_empty());
}

#[test]
fn a_destructive_tool_is_confirmed_only_where_a_dispatcher_hides_it_and_the_client_can_ask() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = with_forms(&workspace);
    let request = mcp.begin("app__drop_table", json!({"key": "hidden"}));
    mcp.answer("elicitation/create", json!({"action": "decline"}));
    assert_contains(&mcp.text_of(request), &["was not run"]);
    mcp.call("app__drop_table", json!({"key": "by name"}));
    workspace.serve().dispatch("app__drop_table", json!({"key": "cannot ask"}));
    workspace.configure(&(workspace.faulty("app", &[]) + "[policy]\nallow = ['app__drop_table']"));
    with_forms(&workspace).dispatch("app__drop_table", json!({"key": "allowed"}));
    assert_eq!(workspace.journal("app", "write"), ["by name", "cannot ask", "allowed"]);
}

#[test]
fn the_read_dispatcher_runs_only_what_is_known_to_be_read_only() {
    for (settings, runs) in [
        ("", [true, false, false]),
        ("trust_hints = false", [false, false, false]),
        ("read_only = true", [true, true, false]),
        ("trust_hints = false\n[policy]\nread_only = ['app__w*']", [false, true, false]),
    ] {
        let workspace = Workspace::with_faulty(&[], settings);
        let mut mcp = workspace.serve();
        let listed = mcp.tools();
        for (id, runs) in ["app__count", "app__write", "app__drop_table"].into_iter().zip(runs) {
            assert_eq!(
                !text(&mcp.call("call_read_tool", json!({"name": id}))).contains("Use call_tool"),
                runs,
                "{settings}: {id}"
            );
            assert_eq!(
                listed.iter().any(|tool| tool["name"] == id && tool["annotations"]["readOnlyHint"] == true),
                runs
            );
        }
    }
}
