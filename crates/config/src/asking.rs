//! The settings of `ask`, of compound tools, and of learning from use.

use std::time::Duration;

use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::{Config, Patterns, Span};

/// `[ask]`
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ask {
    /// Needed only where there are several.
    pub selector: Option<String>,
    /// Tools that `ask` may run although they are not read-only.
    pub allow: Patterns,
    /// Calls of the selector, in one `ask`.
    pub max_steps: usize,
    pub max_tokens: u64,
    pub timeout: Span,
}

impl Default for Ask {
    fn default() -> Self {
        Self {
            selector: None,
            allow: Patterns::default(),
            max_steps: 5,
            max_tokens: 40_000,
            timeout: Span(Duration::from_secs(60)),
        }
    }
}

/// `[selectors.NAME]`
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    pub api: SelectorApi,
    pub model: String,
    pub base_url: Option<String>,
    /// The variable that holds the key.
    pub api_key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SelectorApi {
    Anthropic,
    /// Chat Completions, which Ollama and llama.cpp also serve.
    Openai,
}

/// `[[intents]]`: a question with one of these phrases has these tools in its shortlist.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    pub phrases: Vec<String>,
    pub tools: Patterns,
}

/// `[compounds.NAME]`: one tool that runs several side by side.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Compound {
    pub description: String,
    /// Each is required: a string with this description, or whatever a table of JSON Schema says.
    #[serde(default)]
    pub input: IndexMap<String, Value>,
    pub calls: Vec<CompoundCall>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CompoundCall {
    pub tool: String,
    /// `{name}` in a string stands for that input.
    #[serde(default)]
    pub arguments: serde_json::Map<String, Value>,
}

/// `[learning]`
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Learning {
    /// Whether requests and counts of use are recorded, and used.
    pub enabled: bool,
    /// Whether one user's requests also steer the searches of others.
    pub share: bool,
    pub keep: Span,
}

impl Default for Learning {
    fn default() -> Self {
        Self { enabled: true, share: false, keep: Span(Duration::from_secs(30 * 24 * 3600)) }
    }
}

impl Config {
    /// The selector for a plan, with its name.
    pub fn selector_for(&self, plan: Option<&str>) -> Option<(&String, &Selector)> {
        match plan.and_then(|plan| self.plans.get(plan)?.selector.as_ref()).or(self.ask.selector.as_ref()) {
            Some(name) => self.selectors.get_key_value(name),
            None => self.selectors.first_key_value(),
        }
    }
}

pub(crate) fn check(config: &Config) -> Result<(), String> {
    let names = config.selectors.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    let mut named = config.plans.values().filter_map(|plan| plan.selector.as_ref()).chain(&config.ask.selector);
    if let Some(unknown) = named.find(|name| !config.selectors.contains_key(*name)) {
        return Err(format!("there is no [selectors.{unknown}]; the selectors are [{names}]"));
    }
    if config.selectors.len() > 1 && config.ask.selector.is_none() {
        return Err(format!("`selector` under [ask] must say which of [{names}] is the default"));
    }
    match config.compounds.iter().find(|(_, compound)| {
        compound.calls.is_empty() || compound.calls.iter().any(|call| call.tool.starts_with("compound__"))
    }) {
        Some((name, _)) => Err(format!("[compounds.{name}] must have `calls`, and none of another compound")),
        None => Ok(()),
    }
}
