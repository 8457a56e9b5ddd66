//! Builds a [`KeywordIndex`] from a tool set.

use rayon::prelude::*;
use toolcrib_catalog::text::{clip, squash};
use toolcrib_catalog::{Tool, ToolSet};

use super::KeywordIndex;
use crate::signals::deprecated::is_deprecated;
use crate::words::{self, Analyzer, Term};

const FIELDS: usize = 4;
/// App, name, description, parameters.
const WEIGHTS: [f32; FIELDS] = [1.5, 2.5, 1.0, 0.4];
const SATURATION: f32 = 1.2;
const LENGTH_NORMALISATION: f32 = 0.75;

/// Text past this is usage notes and examples, which add more noise than signal.
const DESCRIPTION_BYTES: usize = 2_000;
const PARAMETER_NOTE_BYTES: usize = 200;
const ENUM_VALUES: usize = 50;
/// Tools from which average field lengths are taken, so that the index is built in one pass.
const LENGTH_SAMPLE: usize = 2_000;

impl KeywordIndex {
    pub fn build(set: &ToolSet) -> Self {
        let averages = average_lengths(set);
        let chunks: Vec<_> = (0..set.len()).step_by(4_096).map(|start| start..set.len().min(start + 4_096)).collect();
        let mut keyed: Vec<u64> = chunks
            .into_par_iter()
            .flat_map_iter(|chunk| {
                let mut analyzer = Analyzer::default();
                chunk.flat_map(move |position| postings(position, fields(set.tool(position), &mut analyzer), averages))
            })
            .collect();
        keyed.par_sort_unstable();

        let mut index = Self { postings: keyed.iter().map(|&key| key as u32).collect(), ..Self::default() };
        let mut start = 0;
        for run in keyed.chunk_by(|a, b| a >> 32 == b >> 32) {
            index.terms.push((run[0] >> 32) as Term);
            index.starts.push(start);
            start += run.len() as u32;
        }
        index.starts.push(start);
        index.deprecated = (0..set.len()).into_par_iter().filter(|&at| is_deprecated(set.tool(at))).collect();
        index
    }
}

fn fields(tool: Tool<'_>, analyzer: &mut Analyzer) -> [Vec<Term>; FIELDS] {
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

fn average_lengths(set: &ToolSet) -> [f32; FIELDS] {
    let mut analyzer = Analyzer::default();
    let step = set.len().div_ceil(LENGTH_SAMPLE) | 1;
    let sample: Vec<_> =
        set.tools().step_by(step).map(|tool| fields(tool, &mut analyzer).map(|terms| terms.len())).collect();
    std::array::from_fn(|field| {
        (sample.iter().map(|lengths| lengths[field]).sum::<usize>() as f32 / sample.len() as f32).max(1.0)
    })
}

/// One tool's postings, each with its term in the high half.
fn postings(position: usize, fields: [Vec<Term>; FIELDS], averages: [f32; FIELDS]) -> Vec<u64> {
    let mut occurrences: Vec<(Term, f32)> = Vec::with_capacity(fields.iter().map(Vec::len).sum());
    for ((terms, weight), average) in fields.iter().zip(WEIGHTS).zip(averages) {
        let length = 1.0 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * terms.len() as f32 / average;
        occurrences.extend(terms.iter().map(|&term| (term, weight / length)));
    }
    occurrences.sort_unstable_by_key(|&(term, _)| term);
    let posting = |run: &[(Term, f32)]| {
        let frequency: f32 = run.iter().map(|(_, weight)| weight).sum();
        let impact = (frequency / (frequency + SATURATION) * f32::from(u8::MAX)).ceil() as u8;
        u64::from(run[0].0) << 32 | (position as u64) << 8 | u64::from(impact)
    };
    occurrences.chunk_by(|a, b| a.0 == b.0).map(posting).collect()
}
