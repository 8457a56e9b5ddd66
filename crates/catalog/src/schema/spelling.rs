//! One spelling for a parameter that an app's tools spell in several ways: `board_id`, `boardId` and `id_board`.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::words;

/// After "id", these make another thing: an `id_token` is no `token_id`.
const KINDS_OF_ID: [&str; 9] = ["token", "type", "number", "document", "provider", "field", "format", "name", "prefix"];
/// With one of these at its root, a schema names its properties in more places than are rewritten.
const NAMES_ELSEWHERE: [&str; 11] = [
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "patternProperties",
    "propertyNames",
];

/// What all spellings of a name have in common. A name of any other kind than `a_b`, `aB` and `a-b` has only itself.
fn key(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let mut words: Vec<_> = words::split(name).map(str::to_ascii_lowercase).collect();
    match &words[..] {
        // `n` and `N` are often two things.
        _ if !is_plain || name.len() < 3 => return name.to_owned(),
        [first, second] if first == "id" && !KINDS_OF_ID.contains(&second.as_str()) => words.swap(0, 1),
        _ => {}
    }
    words.concat()
}

/// The one candidate that is another spelling of `name`.
pub(super) fn only_other_spelling<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = key(name);
    let mut alike = candidates.filter(|candidate| key(candidate) == wanted);
    alike.next().filter(|_| alike.next().is_none())
}

/// An app's parameters that are shown under another spelling than their own.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Spellings(HashMap<String, String>);

impl Spellings {
    /// From each tool's parameter names. The commonest spelling wins, and snake case breaks a tie.
    pub fn of(tools: impl Iterator<Item = Vec<String>>) -> Self {
        let mut users: HashMap<String, Vec<usize>> = HashMap::default();
        for (tool, names) in tools.enumerate() {
            names.into_iter().for_each(|name| users.entry(name).or_default().push(tool));
        }
        let mut variants: HashMap<String, Vec<&String>> = HashMap::default();
        users.keys().for_each(|name| variants.entry(key(name)).or_default().push(name));

        let mut shown = HashMap::default();
        for mut names in variants.into_values().filter(|names| names.len() > 1) {
            // Where one tool has two of them, they are two things.
            let mut seen = HashSet::default();
            if names.iter().flat_map(|&name| &users[name]).all(|tool| seen.insert(tool)) {
                let is_snake = |name: &str| name.contains('_') && !name.contains(char::is_uppercase);
                names.sort_by_key(|&name| (users[name].len(), is_snake(name), !name.starts_with("id"), name));
                if let [others @ .., best] = &names[..] {
                    shown.extend(others.iter().map(|&own| (own.clone(), (*best).clone())));
                }
            }
        }
        Self(shown)
    }

    /// Respells a schema's own properties. Returns each changed one as it is shown, and as it was.
    pub fn apply(&self, schema: &mut Value) -> Vec<(String, String)> {
        let changed = super::properties(schema).filter_map(|(own, _)| Some((self.0.get(own)?.clone(), own.clone())));
        let changed: Vec<_> = changed.collect();
        if changed.is_empty()
            || NAMES_ELSEWHERE.iter().any(|keyword| schema.get(keyword).is_some())
            || schema.to_string().contains(r##""$ref":"#/properties"##)
        {
            return Vec::new();
        }
        let shown = |own: String| self.0.get(&own).cloned().unwrap_or(own);
        if let Value::Object(fields) = &mut schema["properties"] {
            *fields = std::mem::take(fields).into_iter().map(|(own, field)| (shown(own), field)).collect();
        }
        for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Value::String(name) = name {
                *name = shown(std::mem::take(name));
            }
        }
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spellings(tools: &[&str]) -> Vec<(String, String)> {
        let tools = tools.iter().map(|names| names.split(' ').map(String::from).collect());
        let mut all: Vec<_> = Spellings::of(tools).0.into_iter().collect();
        all.sort();
        all
    }

    #[test]
    fn an_apps_spellings_of_one_name_become_one() {
        let expected =
            [("boardId", "board_id"), ("id_board", "board_id")].map(|(own, shown)| (own.into(), shown.into()));
        assert_eq!(spellings(&["boardId", "id_board pageSize", "board_id"]), expected);
    }

    #[test]
    fn names_that_may_be_two_things_are_left_alone() {
        assert_eq!(spellings(&["userId user_id", "user_id", "id_token", "token_id", "n", "N", "$top", "top"]), []);
    }
}
