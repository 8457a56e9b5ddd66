//! A real tool as it is listed: as its source wrote it, less whatever would make a client reject the whole list.

use serde_json::{Map, Value};
use toolcrib_catalog::{Effect, ToolIndex, schema};
use toolcrib_config::Mode;
use toolcrib_mcp::Object;

use crate::View;

pub(super) fn listed(view: &View, index: ToolIndex) -> Object {
    let tool = view.tool(index);
    let written: Object = serde_json::from_slice(tool.json()).unwrap_or_default();
    let is_from_server = view.snapshot.source_of(index).server().is_some();
    let mut definition = written.clone();
    definition.retain(|field| match field {
        "name" | "inputSchema" | "annotations" => true,
        "title" | "description" => written.text(field).is_some(),
        "icons" => {
            written.get::<Vec<Value>>(field).is_some_and(|icons| icons.iter().all(|icon| icon["src"].is_string()))
        }
        "_meta" => written.get::<Object>(field).is_some(),
        "outputSchema" => {
            written.get(field).is_some_and(|output: Value| output["type"] == "object" && schema::compiles(&output))
        }
        // Tasks are not relayed, so no client should try one.
        "execution" => false,
        // A catalog file's other fields are its author's notes. A server's may be MCP that is newer than toolcrib.
        _ => is_from_server,
    });
    definition.set("name", tool.id());

    let mut input = tool.input_schema();
    if view.snapshot.config.tools.mode != Mode::Direct {
        input = schema::portable(&input);
    }
    if written.get::<Value>("inputSchema").as_ref() != Some(&input) {
        definition.set("inputSchema", &input);
    }

    match annotations(written.get("annotations").unwrap_or_default(), view.snapshot.rule(index).effect) {
        hints if hints.is_empty() => drop(definition.remove("annotations")),
        hints => definition.set("annotations", &hints),
    }
    definition
}

/// The source's hints, made to agree with what the operator has said of the tool.
fn annotations(mut hints: Map<String, Value>, effect: Effect) -> Map<String, Value> {
    hints.retain(|name, value| match name.as_str() {
        "title" => value.is_string(),
        "readOnlyHint" if effect == Effect::Unhinted => false,
        _ => !name.ends_with("Hint") || value.is_boolean(),
    });
    if effect == Effect::ReadOnly {
        hints.insert("readOnlyHint".into(), true.into());
    }
    hints
}
