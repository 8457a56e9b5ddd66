//! BM25F over four fields (Robertson and Zaragoza, "The Probabilistic Relevance Framework", 2009).
//!
//! Field weights and length normalisation are folded into each posting when a source is indexed. Only a
//! term's rarity is worked out at search time, across all sources, so that a change to one source leaves the other
//! indexes as they are.

mod build;
mod fields;

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::words::Term;

/// What keyword scores are for. A posting has a weight for each.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Alone,
    BesideMeaning,
}

/// An inverted index of one source's tools.
#[derive(Default, Serialize, Deserialize)]
pub struct KeywordIndex {
    /// Sorted.
    terms: Vec<Term>,
    /// Where each term's postings start, then the total.
    starts: Vec<u32>,
    /// For each posting, the tool's position.
    holders: Vec<u32>,
    /// For each posting, the term's saturated frequency in the tool, by [`Role`].
    impacts: Vec<[u8; 2]>,
    /// Those that the impacts were worked out with.
    average_lengths: [f32; fields::COUNT],
    /// The positions of deprecated tools, ascending, so that a search reads no definition.
    deprecated: Vec<usize>,
}

impl KeywordIndex {
    fn postings(&self, term: Term) -> Range<usize> {
        match self.terms.binary_search(&term) {
            Ok(at) => self.postings_at(at),
            Err(_) => 0..0,
        }
    }

    fn postings_at(&self, at: usize) -> Range<usize> {
        self.starts[at] as usize..self.starts[at + 1] as usize
    }

    pub(crate) fn is_deprecated(&self, position: usize) -> bool {
        self.deprecated.binary_search(&position).is_ok()
    }

    /// How many tools hold the term.
    pub(crate) fn frequency(&self, term: Term) -> usize {
        self.postings(term).len()
    }

    /// Adds the term's part to the score of each tool that holds it.
    pub(crate) fn accumulate(&self, term: Term, rarity: f32, role: Role, scores: &mut [f32]) {
        let unit = rarity / f32::from(u8::MAX);
        let postings = self.postings(term);
        for (&holder, impacts) in self.holders[postings.clone()].iter().zip(&self.impacts[postings]) {
            scores[holder as usize] += unit * f32::from(impacts[role as usize]);
        }
    }
}

/// Inverse document frequency.
pub(crate) fn rarity(holders: usize, tools: usize) -> f32 {
    (1.0 + ((tools - holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}
