//! What is in the tool list, and when that changes.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, eventually, hit_ids};

const META_TOOLS: [&str; 5] = ["find_tools", "call_tool", "call_read_tool", "load_skill", "read_result"];

fn offering(tools: Value, flags: &[&str], settings: &str) -> Workspace {
    let workspace = Workspace::new();
    let file = workspace.write("tools.json", tools.to_string());
    workspace.configure(&(workspace.faulty("app", &[&["--tools", &file], flags].concat()) + settings));
    workspace
}

fn numbered(count: usize) -> Value {
    (0..count).map(|n| json!({"name": format!("t{n:02}"), "inputSchema": {"type": "object"}})).collect()
}

#[test]
fn the_meta_tools_read_as_intended() {
    let mut mcp = Mcp::spawn(&mut Workspace::new().toolcrib(&[
        "serve",
        "--example",
        "--mode",
        "progressive",
        "--ranker",
        "keyword",
    ]));
    let greeting = mcp.request("initialize", json!({}));
    insta::assert_snapshot!(format!("{}\n\n{:#}", greeting["result"]["instructions"], json!(mcp.tools())));
}

#[test]
fn a_few_tools_are_listed_as_they_are_unknown_fields_included() {
    let tool = json!({"name": "t", "title": "T", "description": "d", "inputSchema": {"type": "object"},
        "annotations": {"readOnlyHint": true, "costHint2030": 3}, "_meta": {"a": 1}, "future": [1]});
    let mut listed = offering(json!([tool]), &[], "").serve().tools().pop().unwrap();
    assert_eq!(std::mem::replace(&mut listed["name"], "t".into()), "app__t");
    assert_eq!(listed, tool);
}

#[test]
fn many_tools_give_way_to_a_menu_and_the_core_tools_on_one_page() {
    let workspace = offering(numbered(31), &[], "[tools]\ncore = ['app__t07']");
    let list = workspace.serve().request("tools/list", json!({}))["result"].take();
    assert!(list.get("nextCursor").is_none());
    let names: Vec<_> = list["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names, [&META_TOOLS[..], &["app__t07"]].concat());
    assert_contains(list["tools"][0]["description"].as_str().unwrap(), &["app: t00, t01,"]);
}

#[test]
fn every_page_is_read_and_a_cursor_that_never_ends_is_given_up_on() {
    for flags in [["--page-size", "2"], ["--cursor", "repeat"], ["--cursor", "endless"]] {
        let output = offering(numbered(5), &flags, "").run(&["index"]);
        assert_contains(&output.stdout, &["app: 5 tools"]);
        assert_eq!(output.stderr.contains("limit of 10000 pages"), flags[1] == "endless");
    }
}

#[test]
fn the_list_is_the_same_byte_for_byte_whatever_order_a_server_gives() {
    let mut reversed = numbered(9);
    reversed.as_array_mut().unwrap().reverse();
    let [first, second] = [numbered(9), reversed].map(|tools| {
        let workspace = offering(tools, &[], "");
        let mut mcp = workspace.serve();
        let request = mcp.send("tools/list", json!({}));
        mcp.response_line(request)
    });
    assert_eq!(first, second);
}

#[test]
fn a_tool_that_a_call_brings_is_found_and_callable_at_once_but_changes_no_list() {
    let workspace = Workspace::with_faulty(&[], "");
    let mut mcp = workspace.serve();
    let before = mcp.tools();
    mcp.dispatch("app__add_tool", json!({"name": "juggle"}));
    eventually("the new tool is found", || hit_ids(&mcp.find("juggle")) == ["app__juggle"]);
    assert_eq!(mcp.dispatch("app__juggle", json!({"balls": 3})), r#"{"balls": 3}"#);
    assert_eq!(mcp.tools(), before);
}

#[test]
fn a_change_that_a_server_does_not_announce_reaches_the_list_at_a_refresh_with_a_notice() {
    let workspace = Workspace::with_faulty(&[], "[tools]\nrefresh = '300ms'");
    assert!(workspace.run(&["index"]).is_success);
    let mut mcp = workspace.serve();
    mcp.dispatch("app__sleep", json!({"seconds": 0.5}));
    mcp.dispatch("app__add_tool", json!({"name": "juggle", "silently": true}));
    mcp.incoming("notifications/tools/list_changed");
    assert!(mcp.tool_names().contains(&"app__juggle".into()));
}

#[test]
fn odd_names_get_short_legal_ids_that_reach_the_right_tool() {
    let names = ["files.read", "files/read", "resolve-library-id", &"very_".repeat(20), "a__b"];
    let workspace = offering(names.map(|name| json!({"name": name})).into(), &[], "");
    let mut mcp = workspace.serve();
    let ids = mcp.tool_names().split_off(META_TOOLS.len());
    assert_eq!(ids.len(), names.len());
    for id in ids {
        assert!(id.len() <= 48 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "{id}");
        assert_eq!(mcp.dispatch(&id, json!({})), "{}");
    }
}

#[test]
fn one_bad_definition_is_mended_or_left_out_alone() {
    let choice = json!({"oneOf": [{"properties": {"a": {"type": "array"}}, "required": ["a"]}, {"properties": {"b": {}}, "required": ["b"]}]});
    let tools = json!([
        {"name": "array_root", "inputSchema": {"type": "array"}},
        "not even an object",
        {"name": "choice", "description": null, "inputSchema": choice, "outputSchema": {}, "annotations": {"readOnlyHint": "yes"}},
    ]);
    let workspace = offering(tools, &[], "");
    let mut mcp = workspace.serve();
    let flat = json!({"type": "object", "properties": {"a": {"type": "array", "items": {}}, "b": {}}, "required": []});
    assert_eq!(mcp.tools()[META_TOOLS.len()..], [json!({"name": "app__choice", "inputSchema": flat})]);
    assert_contains(&mcp.dispatch("app__choice", json!({})), &["Invalid arguments"]);
    eventually("the reason is logged", || mcp.log().contains("`array_root` does not describe an object"));
}
