//! The terms of a tool's app, name, description and parameters.

use toolcrib_catalog::Tool;
use toolcrib_catalog::text::{clip, squash};

use crate::words::{self, Analyzer, Term};

pub(super) const COUNT: usize = 4;

/// Text past this is usage notes and examples, which add more noise than signal.
const DESCRIPTION_BYTES: usize = 2_000;
const PARAMETER_NOTE_BYTES: usize = 200;
const ENUM_VALUES: usize = 50;

pub(super) fn of(tool: Tool<'_>, analyzer: &mut Analyzer) -> [Vec<Term>; COUNT] {
    let mut app = analyzer.terms(tool.app());
    if app.len() > 1 {
        // An app spelt `GitHub` is asked for as "github".
        app.push(words::term(&squash(tool.app())));
    }
    let mut parameters = Vec::new();
    let mut add = |text: &str| analyzer.each_term(&clip(text, PARAMETER_NOTE_BYTES), |term| parameters.push(term));
    for (name, schema) in tool.mended_schema().0["properties"].as_object().into_iter().flatten() {
        add(name);
        without_examples(schema["description"].as_str().unwrap_or_default()).for_each(&mut add);
        schema["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .take(ENUM_VALUES)
            .filter_map(|value| value.as_str())
            .for_each(&mut add);
    }
    [app, analyzer.terms(tool.name()), analyzer.terms(&clip(&tool.description(), DESCRIPTION_BYTES)), parameters]
}

/// A parameter's note, less its "(e.g. …)". A value that happens to be the example says nothing of what the tool does.
fn without_examples(note: &str) -> impl Iterator<Item = &str> {
    let mut parts = note[..note.floor_char_boundary(PARAMETER_NOTE_BYTES)].split("(e.g");
    parts.next().into_iter().chain(parts.filter_map(|rest| Some(rest.split_once(')')?.1)))
}
