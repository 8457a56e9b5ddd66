//! Is a tool only another route to one that is already shown?
//!
//! APIs offer one operation by GET and by POST, or under several versions. Tools of different apps are never
//! duplicates, since they act on different accounts.

use std::collections::BTreeSet;

use foldhash::HashMap;
use toolcrib_catalog::Tool;

use crate::words;

/// The tools shown so far, by their app and the words of their names that tell operations apart.
#[derive(Default)]
pub(crate) struct Shown<'a>(HashMap<(&'a str, Vec<String>), Vec<Tool<'a>>>);

impl<'a> Shown<'a> {
    /// Adds the tool, and tells whether it is a new choice.
    pub fn insert(&mut self, tool: Tool<'a>) -> bool {
        let alike = self.0.entry((tool.app(), operation(tool.name()))).or_default();
        let is_same = |other: &Tool<'_>| {
            let description = tool.description();
            !description.is_empty() && description == other.description() && parameters(tool) == parameters(*other)
        };
        let is_new = !alike.iter().any(is_same);
        alike.extend(is_new.then_some(tool));
        is_new
    }
}

fn operation(name: &str) -> Vec<String> {
    let mut kept = Vec::new();
    let mut words = words::split(name).map(str::to_lowercase).peekable();
    while let Some(word) = words.next() {
        match word.as_str() {
            "v" | "version" | "alt" if words.next_if(|next| words::is_number(next)).is_some() => {}
            "post" => kept.push("get".into()),
            "put" | "patch" => kept.push("update".into()),
            "partial" => {}
            _ => kept.push(word),
        }
    }
    kept
}

fn parameters(tool: Tool<'_>) -> BTreeSet<String> {
    tool.parameter_names().into_iter().collect()
}
