//! BM25F over four fields (Robertson and Zaragoza, "The Probabilistic Relevance Framework", 2009).
//!
//! Field weights and length normalisation are folded into one byte for each posting when a source is indexed. Only a
//! term's rarity is worked out at search time, across all sources, so that a change to one source leaves the other
//! indexes as they are.

mod build;

use serde::{Deserialize, Serialize};

use crate::words::Term;

/// An inverted index of one source's tools.
#[derive(Default, Serialize, Deserialize)]
pub struct KeywordIndex {
    /// Sorted.
    terms: Vec<Term>,
    /// Where each term's postings start, then the total.
    starts: Vec<u32>,
    /// A tool's position in the high 24 bits, and the term's saturated frequency there in the low 8.
    postings: Vec<u32>,
    /// The positions of deprecated tools, ascending, so that a search reads no definition.
    deprecated: Vec<usize>,
}

impl KeywordIndex {
    fn postings(&self, term: Term) -> &[u32] {
        match self.terms.binary_search(&term) {
            Ok(at) => &self.postings[self.starts[at] as usize..self.starts[at + 1] as usize],
            Err(_) => &[],
        }
    }

    pub(crate) fn is_deprecated(&self, position: usize) -> bool {
        self.deprecated.binary_search(&position).is_ok()
    }

    /// How many tools hold the term.
    pub(crate) fn frequency(&self, term: Term) -> usize {
        self.postings(term).len()
    }

    /// Adds the term's part to the score of each tool that holds it.
    pub(crate) fn accumulate(&self, term: Term, rarity: f32, scores: &mut [f32]) {
        let unit = rarity / f32::from(u8::MAX);
        for &posting in self.postings(term) {
            scores[(posting >> 8) as usize] += unit * f32::from(posting as u8);
        }
    }
}

/// Inverse document frequency.
pub(crate) fn rarity(holders: usize, tools: usize) -> f32 {
    (1.0 + ((tools - holders) as f32 + 0.5) / (holders as f32 + 0.5)).ln()
}
