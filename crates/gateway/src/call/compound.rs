//! Compound tools: one call that fans out to several, each of which takes the whole call path on its own.

use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};
use toolcrib_config::Compound;
use toolcrib_mcp::{Json, Object, ToolResult, to_json};

use super::{Harness, Route};
use crate::{Caller, Gateway};

pub(crate) const COMPOUND_APP: &str = "compound";

/// As MCP defines a tool. Its effect is not in it, but worked out from those of its calls.
pub(crate) fn definition(name: &str, compound: &Compound) -> Json {
    let field =
        |field: &Value| if field.is_object() { field.clone() } else { json!({"type": "string", "description": field}) };
    let properties: Value = compound.input.iter().map(|(name, input)| (name.clone(), field(input))).collect();
    let schema =
        json!({"type": "object", "properties": properties, "required": compound.input.keys().collect::<Vec<_>>()});
    to_json(&json!({"name": name, "description": compound.description, "inputSchema": schema}))
}

impl Gateway {
    /// Each call's blocks under a heading. It is an error only if every call failed.
    pub(super) fn fan_out<'a>(
        &'a self,
        caller: &'a Caller,
        compound: &'a Compound,
        input: Object,
        harness: Option<Harness>,
    ) -> BoxFuture<'a, ToolResult> {
        async move {
            let calls = compound.calls.iter().map(|call| {
                self.run_alone(
                    caller,
                    &call.tool,
                    fill(&call.arguments.clone().into(), &input),
                    Route::Dispatcher,
                    harness.clone(),
                )
            });
            let results = futures::future::join_all(calls).await;
            let headings = compound.calls.iter().map(|call| call.tool.clone());
            ToolResult::joined(headings.zip(results))
        }
        .boxed()
    }
}

/// A string that is one placeholder becomes the input itself, whatever its type. What an input gives is never filled
/// in again.
fn fill(template: &Value, input: &Object) -> Json {
    match template {
        Value::Object(fields) => {
            to_json(&fields.iter().map(|(name, field)| (name.clone(), fill(field, input))).collect::<Object>())
        }
        Value::Array(items) => to_json(&items.iter().map(|item| fill(item, input)).collect::<Vec<_>>()),
        Value::String(text) => {
            let whole = text.strip_prefix('{').and_then(|name| input.raw(name.strip_suffix('}')?));
            let mut parts = text.split('{');
            let start = parts.next().unwrap_or_default().to_owned();
            let filled = parts.fold(start, |filled, part| {
                match part.split_once('}').and_then(|(name, rest)| Some((name, input.raw(name)?, rest))) {
                    Some((name, value, rest)) => filled + &input.text(name).unwrap_or_else(|| value.to_string()) + rest,
                    None => filled + "{" + part,
                }
            });
            whole.map_or_else(|| to_json(&filled), ToOwned::to_owned)
        }
        other => to_json(other),
    }
}
