//! Lists of tool patterns, in which `*` stands for any text and `?` for one character.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_catalog::Tool;
use wildmatch::WildMatch;

/// Case is ignored, so that a rule for `*delete*` also holds for `DELETE_REPO`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Patterns(Vec<(String, WildMatch)>);

impl Patterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.iter().any(|(_, pattern)| pattern.matches(name))
    }

    /// By the tool's id or its long id.
    pub fn matches_tool(&self, tool: Tool<'_>) -> bool {
        !self.is_empty() && (self.matches(tool.id()) || self.matches(&tool.long_id()))
    }

    /// Each pattern's text, and a list of that one alone.
    pub fn each(&self) -> impl Iterator<Item = (&str, Self)> {
        self.0.iter().map(|pattern| (pattern.0.as_str(), Self(vec![pattern.clone()])))
    }
}

impl From<Vec<String>> for Patterns {
    fn from(patterns: Vec<String>) -> Self {
        Self(patterns.into_iter().map(|text| (text.clone(), WildMatch::new_case_insensitive(text.trim()))).collect())
    }
}

impl From<Patterns> for Vec<String> {
    fn from(patterns: Patterns) -> Self {
        patterns.0.into_iter().map(|(text, _)| text).collect()
    }
}
