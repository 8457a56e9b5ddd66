//! What the operator says about apps, wherever their tools come from, and about who may use them.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Patterns;

/// `[apps.NAME]`. Its patterns and names are tools' own names, without the app.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AppSettings {
    /// What the app is for. Default: the source's.
    pub description: Option<String>,
    /// `"core"` is always listed; `"native"` is listed if there is room, else loaded; `"long_tail"` is neither listed
    /// nor loaded whole, but found and then called. Default: [by its source](polish.md#long-tail-apps).
    pub tier: Option<Tier>,
    /// `true` or a link if users must [connect it](http.md#plans-and-connections), `false` if they never need to.
    pub connect: Option<Connect>,
    /// Whether its tools may be [grouped by entity](entities.md).
    pub consolidate: bool,
    /// Patterns of tools that stay out of automatic groups.
    pub separate: Patterns,
    /// Patterns of tools that no one can see or call.
    pub hide: Patterns,
    /// Whether its parameters are shown in [one spelling](polish.md).
    pub respell: bool,
    /// [Your own grouping](entities.md#your-own-grouping), by the name that is shown.
    pub tools: IndexMap<String, ToolSettings>,
}

impl Default for AppSettings {
    fn default() -> Self {
        Self {
            description: None,
            tier: None,
            connect: None,
            consolidate: true,
            separate: Patterns::default(),
            hide: Patterns::default(),
            respell: true,
            tools: IndexMap::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// Always listed.
    Core,
    /// Listed if there is room, else loaded on demand.
    Native,
    /// Found, then called.
    LongTail,
}

/// Whether a user must connect an app before using it.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected true, false, or the link at which a user connects the app")]
pub enum Connect {
    Needed(bool),
    At(String),
}

/// `[apps.APP.tools.NAME]`: a tool or an automatic entity renamed or described, or an entity of the operator's own.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    /// The tool or automatic entity that this stands for. Default: the one named `NAME`.
    pub from: Option<String>,
    /// A table with the tool for each action.
    pub actions: IndexMap<String, String>,
    /// It replaces a single tool's description, in search too, or the sentence above an entity's actions.
    pub description: Option<String>,
    /// A [JSON Schema](polish.md) in place of the tool's own, or of none.
    pub input_schema: Option<serde_json::Map<String, serde_json::Value>>,
    /// Whether it is always listed.
    pub core: bool,
    /// What a call costs, in any words, for [`ask`](ask.md#steering-the-choice) to weigh. It counts only where `NAME`
    /// is a real tool's name.
    pub cost: Option<String>,
}

/// `[plans.NAME]`
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// Patterns of app names. Default: every app.
    pub apps: Option<Patterns>,
    /// Patterns of tool ids.
    pub deny: Patterns,
    /// The [selector](ask.md#set-up-a-selector) for the plan's users. Default: `ask.selector`.
    pub selector: Option<String>,
    /// Each user's [limit](http.md#plans-and-connections) in a minute. Default: no limit.
    pub calls_per_minute: Option<u32>,
    /// Each user's limit in a day. Default: no limit.
    pub calls_per_day: Option<u32>,
}
