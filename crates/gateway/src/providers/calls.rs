//! The tool calls in a model's output.

use toolcrib_mcp::{Json, Object};

use super::Provider;

const MAX_CALLS: usize = 128;

pub(crate) struct ModelCall {
    /// The provider's, or for Gemini without one, made from the call's position.
    pub id: String,
    pub has_own_id: bool,
    pub name: String,
    /// Whatever the model gave. The call path refuses what is not an object.
    pub arguments: Option<Json>,
}

impl Provider {
    /// The calls among a reply's content blocks, tool calls, output items or parts. All else is passed over.
    pub(crate) fn calls(self, output: &[Json]) -> Result<Vec<ModelCall>, String> {
        let mut calls: Vec<ModelCall> = Vec::new();
        for item in output.iter().filter_map(|item| Object::parse(item)) {
            let is = |kind: &str| item.text("type").as_deref() == Some(kind);
            let (id, call, key) = match self {
                Self::Anthropic if is("tool_use") => (item.text("id"), item.clone(), "input"),
                Self::OpenaiResponses if is("function_call") => (item.text("call_id"), item.clone(), "arguments"),
                Self::OpenaiChat => (item.text("id"), item.get("function").unwrap_or_default(), "arguments"),
                // The Python SDK dumps its parts in snake case.
                Self::Gemini => match item.get::<Object>("functionCall").or_else(|| item.get("function_call")) {
                    Some(call) => (call.text("id"), call, "args"),
                    None => continue,
                },
                _ => continue,
            };
            let name = call.text("name").ok_or("a call has no name")?;
            if id.is_none() && self != Self::Gemini {
                return Err(format!("the call of {name:.80} has no id"));
            }
            // OpenAI's arguments are JSON inside a string, which is empty where there are none.
            let arguments = match call.text(key) {
                Some(text) if text.trim().is_empty() => None,
                Some(text) => {
                    toolcrib_mcp::RawJson::from_string(text).ok().or_else(|| call.raw(key).map(ToOwned::to_owned))
                }
                None => call.raw(key).map(ToOwned::to_owned),
            };
            let call = ModelCall {
                has_own_id: id.is_some(),
                id: id.unwrap_or_else(|| format!("call_{}", calls.len())),
                name,
                arguments,
            };
            if calls.len() == MAX_CALLS {
                return Err(format!("there are more than {MAX_CALLS} calls"));
            }
            if calls.iter().any(|other| other.id == call.id) {
                return Err(format!("two calls have the id {:.80}", call.id));
            }
            calls.push(call);
        }
        Ok(calls)
    }
}
