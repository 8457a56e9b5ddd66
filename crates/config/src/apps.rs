//! What the operator says about apps, wherever their tools come from, and about who may use them.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::Patterns;

/// `[apps.NAME]`. Its patterns and names are tools' own names, without the app.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AppSettings {
    pub description: Option<String>,
    /// Unless it is set, that depends on the app's source.
    pub tier: Option<Tier>,
    pub connect: Option<Connect>,
    /// Whether its tools are grouped by entity. They are unless this is false.
    pub consolidate: Option<bool>,
    /// Tools that stay out of automatic groups.
    pub separate: Patterns,
    pub hide: Patterns,
    /// Whether its parameters are shown in one spelling. They are unless this is false.
    pub respell: Option<bool>,
    /// By the name that is shown.
    pub tools: IndexMap<String, ToolSettings>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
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
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected true, false, or the link at which a user connects the app")]
pub enum Connect {
    Needed(bool),
    At(String),
}

/// `[apps.NAME.tools.SHOWN]`: a tool or an automatic entity renamed or described, or an entity of the operator's own.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolSettings {
    /// The tool or automatic entity that this stands for, where that has another name.
    pub from: Option<String>,
    /// Each action's tool.
    pub actions: IndexMap<String, String>,
    pub description: Option<String>,
    /// In place of the tool's own, or of none.
    pub input_schema: Option<serde_json::Map<String, serde_json::Value>>,
    pub core: bool,
    /// What a call costs, in words or figures, for the selector to weigh.
    pub cost: Option<String>,
}

/// `[plans.NAME]`
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// Patterns of app names. Without it, every app.
    pub apps: Option<Patterns>,
    /// Patterns of tool ids.
    pub deny: Patterns,
    /// In place of `ask.selector`.
    pub selector: Option<String>,
    pub calls_per_minute: Option<u32>,
    pub calls_per_day: Option<u32>,
}
