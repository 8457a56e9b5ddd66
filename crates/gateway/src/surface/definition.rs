//! A real tool as it is listed: as its source wrote it, less whatever would make a client reject the whole list.

use serde_json::{Map, Value, json};
use toolcrib_catalog::{Effect, ToolIndex, schema};
use toolcrib_config::Mode;
use toolcrib_mcp::Object;

use crate::{Item, View};

impl Item {
    /// As MCP defines a tool.
    pub fn definition(&self, view: &View) -> Object {
        if let Self::Tool(tool) = self {
            return listed(view, *tool);
        }
        let (description, schema) = self.outline(view);
        let definition =
            Object::new().with("name", self.id(view)).with("description", &description).with("inputSchema", &schema);
        match self.effect(view) {
            Effect::ReadOnly => definition.with("annotations", &json!({"readOnlyHint": true})),
            Effect::Writes => definition.with("annotations", &json!({"readOnlyHint": false})),
            Effect::Unhinted => definition,
            Effect::Destructive => {
                definition.with("annotations", &json!({"readOnlyHint": false, "destructiveHint": true}))
            }
        }
    }
}

fn listed(view: &View, index: ToolIndex) -> Object {
    let tool = view.tool(index);
    let written: Object = serde_json::from_slice(tool.json()).unwrap_or_default();
    let is_from_server = view.snapshot.source_of(index).server().is_some();
    let is_direct = view.snapshot.config.tools.mode == Mode::Direct;
    let mut definition = written.clone();
    definition.retain(|field| match field {
        "name" | "inputSchema" | "annotations" => true,
        "title" | "description" => written.text(field).is_some(),
        "icons" => {
            written.get::<Vec<Value>>(field).is_some_and(|icons| icons.iter().all(|icon| icon["src"].is_string()))
        }
        "_meta" => written.get::<Object>(field).is_some(),
        // A client that is shown one rejects a result without its structured content, so no result could be cut.
        "outputSchema" => {
            is_direct
                && written
                    .get(field)
                    .is_some_and(|output: Value| output["type"] == "object" && schema::compiles(&output))
        }
        // Tasks are not relayed, so no client should try one.
        "execution" => false,
        // A catalog file's other fields are its author's notes. A server's may be MCP that is newer than toolcrib.
        _ => is_from_server,
    });
    definition.set("name", tool.id());
    tool.own_description().inspect(|own| definition.set("description", own));

    let mut input = tool.input_schema();
    if !is_direct {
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
