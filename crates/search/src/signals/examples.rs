//! Is the request like those that a model wrote for a tool?
//!
//! As with [earlier use](super::learned), a tool's vector is moved halfway to the mean of its requests, and it gains
//! what that brings it nearer the query. But every tool may have examples, so they are indexed: the index puts a few
//! tools forward, and only finalists are weighed.

use std::sync::Arc;

use foldhash::HashMap;
use toolcrib_catalog::ToolIndex;

use crate::meaning::Quantised;
use crate::rank::evidence::{Evidence, cosines_before_and_after_moving};
use crate::words::{Analyzer, Term, distinct_terms};
use crate::{Scope, Searcher, Vectors, keyword, top};

// Chosen on training/pairs/{business,developer}.txt. Gains are in standard deviations of the mixed score.
const PER_DEVIATION: f32 = 0.75;
/// Finalists are near the query already, and so are lifted less than the usual tool.
const FOR_FINALIST: f32 = 0.1;
const FOR_ALL_WORDS: f32 = 1.5;
/// Without vectors, a keyword score of a good match is many deviations out.
const FOR_ALL_WORDS_ALONE: f32 = 8.0;

/// Enriched tools from which the usual lift is estimated.
const LIFT_SAMPLE: usize = 128;
/// Added to their number, or the only enriched tool would be the usual one and could never gain.
const UNLIFTED: usize = 4;
/// Tools that become finalists by their examples' words, and as many again by their meaning.
const NOMINEES: usize = 24;
/// Of each source, by sign bits, before cosines are taken.
const SHORTLIST: usize = 256;

/// The examples of one tool set. Each tool that has any is a row.
#[derive(Clone)]
pub struct Examples {
    pub words: Arc<ExampleWords>,
    /// By row.
    pub vectors: Option<Arc<Vectors>>,
}

#[derive(Default)]
pub struct ExampleWords {
    /// Each row's position in the set, ascending.
    positions: Vec<usize>,
    /// The positions of the tools whose examples hold each term.
    holders: HashMap<Term, Vec<u32>>,
}

impl ExampleWords {
    /// Takes each tool's position with its requests, in the order of the set.
    pub fn index(rows: &[(usize, String)]) -> Self {
        let (mut analyzer, mut index) = (Analyzer::default(), Self::default());
        for &(position, ref requests) in rows {
            index.positions.push(position);
            analyzer.each_term(requests, |term| {
                let holders = index.holders.entry(term).or_default();
                if holders.last() != Some(&(position as u32)) {
                    holders.push(position as u32);
                }
            });
        }
        index
    }
}

/// How one query compares with the examples of the tools in scope. Those of other tools play no part.
pub(crate) struct Resemblance {
    /// For each tool of the catalog, the share of the query's words that its examples hold, weighted by rarity.
    shared_words: Vec<f32>,
    /// Requests are more like each other than like any description, by as much as the encoder makes them. This is taken
    /// off, or tools with examples would crowd out those without.
    usual_lift: f32,
}

impl Resemblance {
    /// `None` where there is nothing to compare.
    pub fn of(searcher: &Searcher, query: &str, evidence: &Evidence, scope: &Scope) -> Option<Self> {
        enriched(searcher).next().filter(|_| !query.is_empty())?;
        let (mut shared_words, mut total) = (vec![0.0; searcher.catalog.len()], f32::MIN_POSITIVE);
        for term in distinct_terms(query) {
            let holders = enriched(searcher).flat_map(|(start, examples)| {
                examples.words.holders.get(&term).into_iter().flatten().map(move |&position| start + position as usize)
            });
            let holders: Vec<_> = holders.filter(|&tool| scope.contains(tool)).collect();
            // "Need" and "tomorrow" are rare in descriptions, and say little where many examples have them.
            let rarity = searcher.rarity(term).min(keyword::rarity(holders.len(), searcher.catalog.len()));
            holders.into_iter().for_each(|tool| shared_words[tool] += rarity);
            total += rarity;
        }
        shared_words.iter_mut().for_each(|shared| *shared /= total);
        Some(Self { shared_words, usual_lift: usual_lift(searcher, evidence, scope) })
    }

    /// The tools whose examples are most like the query.
    pub fn nominees(&self, searcher: &Searcher, evidence: &Evidence, scope: &Scope) -> Vec<ToolIndex> {
        let mut nominees = top::highest(&self.shared_words, NOMINEES);
        if let Some((query, _)) = evidence.vector() {
            let near = enriched(searcher).flat_map(|(start, examples)| shortlist(examples, start, query, scope));
            let (tools, cosines): (Vec<_>, Vec<_>) = near.unzip();
            nominees.extend(top::highest(&cosines, NOMINEES).into_iter().map(|at| tools[at]));
        }
        nominees
    }

    pub fn bonus(&self, searcher: &Searcher, evidence: &Evidence, tool: ToolIndex) -> Option<f32> {
        let (set, position) = searcher.catalog.locate(tool);
        let examples = searcher.segments[set].examples.as_ref()?;
        let row = examples.words.positions.binary_search(&position).ok()?;
        let lift = lift(searcher, evidence, tool, examples, row);
        let by_meaning = lift.map_or(0.0, |lift| PER_DEVIATION * (lift - self.usual_lift + FOR_FINALIST));
        let for_all_words = if evidence.vector().is_some() { FOR_ALL_WORDS } else { FOR_ALL_WORDS_ALONE };
        Some(by_meaning + for_all_words * self.shared_words[tool].powi(2))
    }
}

/// How much nearer the query a tool comes by its examples, in deviations. `None` where any of the three has no vector.
fn lift(searcher: &Searcher, evidence: &Evidence, tool: ToolIndex, examples: &Examples, row: usize) -> Option<f32> {
    let ((query, deviation), mean) = (evidence.vector()?, examples.vectors.as_ref()?.get(row));
    let (old, moved) = cosines_before_and_after_moving(searcher, query, tool, &mean)?;
    Some((moved - old) / deviation)
}

fn usual_lift(searcher: &Searcher, evidence: &Evidence, scope: &Scope) -> f32 {
    let in_scope = || {
        enriched(searcher).flat_map(|(start, examples)| {
            let rows = examples.words.positions.iter().enumerate();
            rows.map(move |(row, position)| (start + position, examples, row))
                .filter(|(tool, ..)| scope.contains(*tool))
        })
    };
    let sample = in_scope().step_by(in_scope().count().div_ceil(LIFT_SAMPLE) | 1);
    let lifts: Vec<_> =
        sample.filter_map(|(tool, examples, row)| lift(searcher, evidence, tool, examples, row)).collect();
    lifts.iter().sum::<f32>() / (lifts.len() + UNLIFTED) as f32
}

/// Each set's examples, with the index of its first tool.
fn enriched(searcher: &Searcher) -> impl Iterator<Item = (ToolIndex, &Examples)> {
    let segments = searcher.segments.iter().enumerate();
    segments.filter_map(|(set, segment)| Some((searcher.catalog.range_of_set(set).start, segment.examples.as_ref()?)))
}

/// Tools of one set, each with the cosine between its examples and the query.
fn shortlist(examples: &Examples, start: ToolIndex, query: &Quantised, scope: &Scope) -> Vec<(ToolIndex, f32)> {
    let (positions, Some(vectors)) = (&examples.words.positions, &examples.vectors) else { return Vec::new() };
    let mut likeness = vec![0.0; positions.len()];
    vectors.estimate(query, &mut likeness);
    let span = positions.last().map_or(0, |last| last + 1);
    if scope.count_in(start..start + span) < span {
        let hidden = likeness.iter_mut().zip(positions).filter(|(_, position)| !scope.contains(start + **position));
        hidden.for_each(|(likeness, _)| *likeness = 0.0);
    }
    let rows = top::highest(&likeness, SHORTLIST).into_iter();
    rows.filter_map(|row| Some((start + positions[row], vectors.cosine(query, row)?))).collect()
}
