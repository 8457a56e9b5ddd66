//! A long result is cut, and nothing of it is lost.

use serde_json::{Value, json};

use crate::support::{Mcp, Workspace, assert_contains, eventually, text};

const SETTINGS: &str = "[results]\nmax_bytes = 1000";

fn produce(mcp: &mut Mcp, result: impl ToString) -> (Value, String) {
    let result = mcp.call("call_tool", json!({"name": "app__raw", "arguments": {"json": result.to_string()}}));
    let handle = text(&result).split(r#""handle": ""#).nth(1).map(|rest| rest.split('"').next().unwrap().to_owned());
    (result, handle.unwrap_or_default())
}

fn text_block(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

#[test]
fn the_beginning_and_the_ranges_after_it_add_up_to_the_whole_even_in_another_process() {
    let workspace = Workspace::with_faulty(&[], SETTINGS);
    let whole: String = (0..700).map(|n| format!("{n}é日本🎉\n")).collect();
    let image = json!({"type": "image", "data": "A".repeat(50_000), "mimeType": "image/png"});
    let (result, handle) = produce(
        &mut workspace.serve(),
        json!({"content": [text_block(&whole), image], "isError": true, "_meta": {"k": 1}}),
    );
    assert_eq!((&result["content"][1], &result["isError"], &result["_meta"]), (&image, &json!(true), &json!({"k": 1})));

    let mut later = workspace.serve();
    let mut read = result["content"][0]["text"].as_str().unwrap().to_owned();
    assert_contains(&text(&result), &[&format!(r#""offset": {}"#, read.len())]);
    while read.len() < whole.len() {
        read += later.call("read_result", json!({"handle": handle, "offset": read.len()}))["content"][0]["text"]
            .as_str()
            .unwrap();
    }
    assert_eq!(read, whole);
}

#[test]
fn a_large_image_alone_is_not_cut() {
    let workspace = Workspace::with_faulty(&[], SETTINGS);
    let sent = json!({"content": [{"type": "image", "data": "A".repeat(500_000), "mimeType": "image/png"}, text_block("a cat")]});
    assert_eq!(produce(&mut workspace.serve(), &sent).0, sent);

    let image = &sent["content"][0];
    let (result, _) =
        produce(&mut workspace.serve(), json!({"content": [image], "structuredContent": {"content": [image]}}));
    assert!(result["content"][0] == *image && !text(&result).contains("AAAA"));
}

#[test]
fn a_part_can_be_had_by_pointer_or_by_match() {
    let workspace = Workspace::with_faulty(&[], SETTINGS);
    let mut mcp = workspace.serve();
    let rows: Vec<_> = (0..500).map(|n| format!(r#"{{"id":9007199254740993{n:06},"a/b":"row {n}"}}"#)).collect();
    let (result, handle) =
        produce(&mut mcp, format!(r#"{{"content":[],"structuredContent":{{"rows":[{}]}}}}"#, rows.join(",")));
    assert!(result.get("structuredContent").is_none() && text(&result).starts_with(r#"{"rows":[{"id""#));

    let mut read = |mut arguments: Value| {
        arguments["handle"] = handle.as_str().into();
        text(&mcp.call("read_result", arguments))
    };
    assert_contains(&read(json!({"pointer": "/rows/499/id"})), &["9007199254740993000499"]);
    assert_contains(&read(json!({"pointer": "/rows/7/a~1b"})), &["row 7"]);
    assert_contains(&read(json!({"pointer": "/items"})), &["has the keys rows"]);
    assert_contains(&read(json!({"match": "ROW 321"})), &["row 321", "This is the end"]);
    assert_contains(&read(json!({"match": "row"})), &["Continue with"]);
    assert_contains(&read(json!({"offset": 99_999_999})), &["past the end"]);
}

#[test]
fn a_handle_expires() {
    let workspace = Workspace::with_faulty(&[], &format!("{SETTINGS}\nkeep = '1s'"));
    let mut mcp = workspace.serve();
    let (_, handle) = produce(&mut mcp, json!({"content": [text_block(&"x".repeat(2_000))]}));
    assert!(!handle.is_empty());
    eventually("it has expired", || text(&mcp.call("read_result", json!({"handle": handle}))).contains("expired"));
}

#[test]
fn a_result_is_sent_whole_where_it_cannot_be_stored_or_read_on() {
    let workspace = Workspace::with_faulty(&[], SETTINGS);
    let mut direct = Mcp::spawn(&mut workspace.toolcrib(&["serve", "--mode", "direct"]));
    assert_eq!(text(&direct.call("app__big", json!({"bytes": 5_000}))).len(), 5_000);
    assert_eq!(workspace.run(&["call", "app__big", r#"{"bytes": 5000}"#]).stdout.trim().len(), 5_000);

    let damaged = Workspace::with_faulty(&[], SETTINGS);
    damaged.write("home/store.db", "x".repeat(10_000));
    let mut mcp = damaged.serve();
    assert_eq!(mcp.dispatch("app__big", json!({"bytes": 5_000})).len(), 5_000);
    eventually("the store is reported", || mcp.log().contains("store.db is damaged"));
}
