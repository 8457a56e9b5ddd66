//! The settings of `ask`, of compound tools, and of learning from use.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::{Config, Patterns, Span};

/// `[ask]`
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ask {
    /// The default selector. It is required if there are several. Default: the only one.
    pub selector: Option<String>,
    /// Patterns of ids that `ask` may run although they are not read-only.
    pub allow: Patterns,
    /// Requests to the selector in one ask. Each is retried up to twice on a status such as 429 or 500.
    pub max_steps: usize,
    /// The selector's tokens in one ask, input and output. No further step starts once they are used.
    pub max_tokens: u64,
    /// The time for a whole ask. A write that has started is not cut short, since its outcome would be unknown.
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
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selector {
    /// `"anthropic"` or `"openai"` (Chat Completions).
    pub api: SelectorApi,
    /// The model that chooses for [`ask`](ask.md).
    pub model: String,
    /// The address of its API. Default: the provider's.
    pub base_url: Option<String>,
    /// The variable that holds the key. Default: the provider's; none with `base_url`.
    pub api_key_env: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SelectorApi {
    Anthropic,
    /// Chat Completions, which Ollama and llama.cpp also serve.
    Openai,
}

/// `[[intents]]`: a question with one of these phrases has these tools in its shortlist.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Intent {
    /// Phrases that a question may hold.
    pub phrases: Vec<String>,
    /// Patterns of the ids that they [put in the shortlist](ask.md#steering-the-choice).
    pub tools: Patterns,
}

/// `[compounds.NAME]`: one tool that runs several side by side.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compound {
    /// What a [compound tool](ask.md#compound-tools) does.
    pub description: String,
    /// Its inputs, all required. Each is the description of a string, or a table of JSON Schema.
    #[serde(default)]
    pub input: IndexMap<String, Value>,
    /// The calls that it makes side by side.
    pub calls: Vec<CompoundCall>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CompoundCall {
    /// The id of a tool to call.
    pub tool: String,
    /// That call's arguments. `{name}` in a string stands for that input.
    #[serde(default)]
    pub arguments: serde_json::Map<String, Value>,
}

/// `[learning]`
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Learning {
    /// Record requests and counts of use, and [learn from them](learning.md).
    pub enabled: bool,
    /// Let each user's requests steer the searches of others.
    pub share: bool,
    /// How long a record is kept.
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
