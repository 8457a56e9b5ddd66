//! The tools that toolcrib itself offers. Their descriptions are prompts: each word is paid for on every turn.

use serde_json::{Value, json};

/// A model that names the app and words the action as an API would finds the right tool twice as often as one that
/// passes on its user's words. This asks for exactly that.
const FIND_TOOLS: &str = "\
Find tools for a task among all connected apps. Use it whenever no listed tool fits, before saying that something \
cannot be done.
- apps: the product(s) that would do it, likeliest first. Infer them if the user names none.
- queries: one or two phrasings in that API's own words, as verb + object. Leave out names, ids and other values, \
unless they pick the tool (a region, an account). For a task in several steps, give a query for each step.
Example: \"tell Sam that the deploy is done\" -> {\"apps\": [\"slack\"], \"queries\": [\"send direct message\", \"post \
chat message\"]}
Returns signatures, best first, to run with call_tool or call_read_tool. A tool id as the query returns its whole \
definition.

";

/// The room that the description of `find_tools` leaves for the menu.
pub(super) fn menu_bytes() -> usize {
    super::TEXT_BYTES - FIND_TOOLS.len()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetaTool {
    FindTools,
    CallTool,
    CallReadTool,
    ReadResult,
}

impl MetaTool {
    pub const ALL: [Self; 4] = [Self::FindTools, Self::CallTool, Self::CallReadTool, Self::ReadResult];

    pub fn name(self) -> &'static str {
        match self {
            Self::FindTools => "find_tools",
            Self::CallTool => "call_tool",
            Self::CallReadTool => "call_read_tool",
            Self::ReadResult => "read_result",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|tool| tool.name() == name)
    }

    pub fn input_schema(self) -> Value {
        let strings = json!({"type": "array", "items": {"type": "string"}});
        let (properties, required) = match self {
            Self::FindTools => (
                json!({"queries": strings, "apps": strings, "limit": {"type": "integer", "description": "Default 8"}}),
                "queries",
            ),
            Self::CallTool | Self::CallReadTool => (
                json!({
                    "name": {"type": "string", "description": "Tool id"},
                    "arguments": {"type": "object", "description": "The tool's own arguments", "additionalProperties": true},
                }),
                "name",
            ),
            Self::ReadResult => (
                json!({
                    "handle": {"type": "string"},
                    "offset": {"type": "integer", "description": "Byte to start from"},
                    "length": {"type": "integer"},
                    "pointer": {"type": "string", "description": "JSON Pointer to one part, such as /items/0"},
                    "match": {"type": "string", "description": "Show only the places with this text"},
                }),
                "handle",
            ),
        };
        json!({"type": "object", "properties": properties, "required": [required]})
    }

    pub(super) fn definition(self, menu: &str) -> Value {
        let local_read = json!({"readOnlyHint": true, "openWorldHint": false});
        let (description, annotations) = match self {
            Self::FindTools => (format!("{FIND_TOOLS}{menu}").trim_end().to_owned(), local_read),
            Self::CallTool => {
                ("Run any tool by its id, as given by find_tools.".into(), json!({"readOnlyHint": false}))
            }
            Self::CallReadTool => (
                "Run a tool that find_tools marks [read-only]. Prefer it to call_tool for those; it refuses any other."
                    .into(),
                json!({"readOnlyHint": true}),
            ),
            Self::ReadResult => ("Read more of a long result that was cut, by its handle.".into(), local_read),
        };
        json!({"name": self.name(), "description": description, "inputSchema": self.input_schema(), "annotations": annotations})
    }
}
