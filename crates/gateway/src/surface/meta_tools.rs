//! The tools that toolcrib itself offers. Their descriptions are prompts: each word is paid for on every turn.

use serde_json::{Value, json};
use toolcrib_catalog::Effect;
use toolcrib_config::Mode;
use toolcrib_mcp::Object;

use super::menu;
use crate::View;
use crate::source::Kind;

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

const LOAD_SKILL: &str = "\
Load a skill's instructions, or an app's tools, by name. Load a skill before a task that it describes, and an app when \
you will use several of its tools. What is loaded can be called at once. With no name, lists every app and skill.

";

const ASK: &str = "\
Ask in plain words, with every name and value that matters. The right tool is picked and run, and its result returned. \
A call that would change something is returned for you to run instead.";

// With the apps' menu, these keep all the menus within 1,200 tokens.
const SKILLS_BYTES: usize = 1_500;
const CONNECTABLE_BYTES: usize = 300;

/// The room that the description of `find_tools` leaves for the menu.
pub(super) fn menu_bytes() -> usize {
    super::TEXT_BYTES - FIND_TOOLS.len()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MetaTool {
    FindTools,
    CallTool,
    CallReadTool,
    LoadSkill,
    ReadResult,
    ConnectApp,
    Ask,
}

impl MetaTool {
    const ALL: [Self; 7] = [
        Self::FindTools,
        Self::CallTool,
        Self::CallReadTool,
        Self::LoadSkill,
        Self::ReadResult,
        Self::ConnectApp,
        Self::Ask,
    ];

    /// Those that are listed in this view.
    pub fn offered(view: &View) -> impl Iterator<Item = Self> {
        let is_router = view.snapshot.config.tools.mode == Mode::Router;
        Self::ALL.into_iter().filter(move |tool| match tool {
            Self::Ask => is_router || view.selector().is_some(),
            Self::CallTool if is_router => {
                let is_only_prepared = |tool| {
                    view.snapshot.rule(tool).effect != Effect::ReadOnly
                        || !matches!(view.snapshot.source_of(tool).kind, Kind::Server(_) | Kind::Api(_))
                };
                view.selector().is_none() || view.scope().iter().any(is_only_prepared)
            }
            Self::ConnectApp if is_router => {
                view.snapshot.homes.values().any(|home| home.needs_account) && view.has_connectable_apps()
            }
            _ if is_router => false,
            Self::ConnectApp => view.has_connectable_apps(),
            _ => true,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::FindTools => "find_tools",
            Self::CallTool => "call_tool",
            Self::CallReadTool => "call_read_tool",
            Self::LoadSkill => "load_skill",
            Self::ReadResult => "read_result",
            Self::ConnectApp => "connect_app",
            Self::Ask => "ask",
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
            Self::LoadSkill => {
                let file = json!({"type": "string", "description": "A file that the skill lists"});
                return json!({"type": "object", "properties": {"name": {"type": "string"}, "file": file}});
            }
            Self::Ask => (json!({"question": {"type": "string"}}), "question"),
            Self::ConnectApp => (
                json!({"app": {"type": "string"}, "label": {"type": "string", "description": "Only for a second account, such as work"}}),
                "app",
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

    pub(super) fn definition(self, view: &View, menu: &str) -> Object {
        let local_read = json!({"readOnlyHint": true, "openWorldHint": false});
        let config = &view.snapshot.config;
        let is_router = config.tools.mode == Mode::Router;
        let mut schema = self.input_schema();
        let (description, annotations) = match self {
            Self::Ask if is_router => {
                let question = schema["properties"]["question"].take();
                schema = json!({"type": "object", "properties": Self::ReadResult.input_schema()["properties"]});
                schema["properties"]["question"] = question;
                (
                    format!("{ASK} To read more of a result that was cut, give its handle instead.\n\n{menu}"),
                    json!({"readOnlyHint": config.ask.allow.is_empty()}),
                )
            }
            Self::Ask => (ASK.into(), json!({"readOnlyHint": config.ask.allow.is_empty()})),
            Self::CallTool if is_router => ("Run a call that ask has prepared.".into(), json!({"readOnlyHint": false})),
            Self::FindTools => (format!("{FIND_TOOLS}{menu}"), local_read),
            Self::CallTool => {
                ("Run any tool by its id, as given by find_tools.".into(), json!({"readOnlyHint": false}))
            }
            Self::CallReadTool => (
                "Run a tool that find_tools marks [read-only]. Prefer it to call_tool for those; it refuses any other."
                    .into(),
                json!({"readOnlyHint": true}),
            ),
            Self::LoadSkill => (format!("{LOAD_SKILL}{}", menu::skills(view, SKILLS_BYTES)), local_read),
            Self::ConnectApp => (
                format!(
                    "Get the link at which the user connects an app.\n\n{}",
                    menu::connectable(view, CONNECTABLE_BYTES)
                ),
                local_read,
            ),
            Self::ReadResult => ("Read more of a long result that was cut, by its handle.".into(), local_read),
        };
        let definition = Object::new().with("name", self.name()).with("description", description.trim_end());
        definition.with("inputSchema", &schema).with("annotations", &annotations)
    }
}
