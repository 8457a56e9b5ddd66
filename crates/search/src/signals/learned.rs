//! Have requests like this one led to a tool before?
//!
//! A used tool's vector is moved halfway to the mean of its requests, and it gains what that brings it nearer the query.

use foldhash::{HashMap, HashSet};
use toolcrib_catalog::ToolIndex;

use super::trust::{Trust, Weighing};
use crate::meaning::{Quantised, VectorSum};
use crate::rank::evidence::{Evidence, cosines_before_and_after_moving};
use crate::words::{Term, distinct_terms};
use crate::{Encoder, Scope, Searcher};

// Chosen on the tuning part of `bench/run learning`. Gains are in standard deviations of the mixed score.
/// Requests are more like each other than like any description, so a moved vector is nearer to all of them. This much
/// is taken off, or used tools would crowd out those never used.
const NEARER_TO_ALL: f32 = 0.066;
const OF_OLD_COSINE: f32 = 1.14;
const PER_DEVIATION: f32 = 0.81;
/// The words of past requests in part replace those of the description.
const FOR_ALL_WORDS: f32 = 0.55;
const OF_KEYWORDS: f32 = 0.15;
const MAX_KEYWORDS: f32 = 2.0;
/// The mean of varied requests is short, and says more than that of one request or of near copies.
const PER_VARIETY: f32 = 2.5;
const FOR_BEING_USED: f32 = 0.06;
/// Above this cosine, one past request says more than its share of their mean.
const ALIKE: f32 = 0.6;
const PER_ALIKE: f32 = 2.8;
const MAX_GAIN: f32 = 5.2;
/// For a request unlike all those of a tool, once it has `TELLING_LESSONS` of them.
const MAX_LOSS: f32 = 0.6;
const TELLING_LESSONS: usize = 3;
/// Above this cosine a request is a repeat, and its gain may go higher.
const REPEAT: f32 = 0.85;
const PER_REPEAT: f32 = 20.0;
/// For a tool whose requests have no vectors, beside tools that do.
const FOR_ALL_WORDS_BESIDE_MEANING: f32 = 2.6;
/// Without vectors there is no likeness, and a keyword score of a good match is many deviations out.
const FOR_ALL_WORDS_ALONE: f32 = 8.0;

/// Requests, each with the tool that it led to. They hold ids, and so outlive any one catalog.
#[derive(Default)]
pub struct Lessons {
    by_tool: HashMap<String, Taught>,
    trust: Trust,
}

#[derive(Default)]
struct Taught {
    vectors: Vec<Quantised>,
    sum: VectorSum,
    mean: Option<Quantised>,
    terms: HashSet<Term>,
}

impl Taught {
    fn add(&mut self, vector: Quantised) {
        self.sum.add(&vector);
        self.vectors.push(vector);
        self.mean = Some(self.sum.mean());
    }

    /// `None` where the query, the tool or its requests have no vector.
    fn bonus(&self, searcher: &Searcher, evidence: &Evidence, tool: ToolIndex, shared_words: f32) -> Option<f32> {
        let ((query, deviation), mean) = (evidence.vector()?, self.mean.as_ref()?);
        let (old, moved) = cosines_before_and_after_moving(searcher, query, tool, mean)?;
        let nearest = self.vectors.iter().map(|known| known.cosine(query)).fold(ALIKE, f32::max);
        let bonus = PER_DEVIATION * (moved - OF_OLD_COSINE * old - NEARER_TO_ALL) / deviation
            + FOR_ALL_WORDS * shared_words
            - OF_KEYWORDS * evidence.weigh(searcher, tool).0.min(MAX_KEYWORDS)
            + PER_VARIETY * (1.0 - mean.cosine(mean).sqrt())
            + PER_ALIKE * (nearest - ALIKE)
            + FOR_BEING_USED;

        let max_loss = if self.vectors.len() < TELLING_LESSONS { 0.0 } else { MAX_LOSS };
        Some(bonus.clamp(-max_loss, MAX_GAIN) + PER_REPEAT * (nearest - REPEAT).max(0.0))
    }
}

impl Lessons {
    /// A request's vector, to be stored with it. It is of use only with the same encoder.
    pub fn encode(encoder: &Encoder, request: &str) -> Option<Vec<u8>> {
        Some(Quantised::new(&encoder.embed_query(request).ok()?).to_bytes())
    }

    /// `choice` is how the search weighed the tool and then its other hits, or is empty.
    pub fn add(&mut self, tool_id: &str, request: &str, vector: Option<&[u8]>, choice: &[Weighing]) {
        self.trust.observe(choice);
        let taught = self.by_tool.entry(tool_id.to_owned()).or_default();
        taught.terms.extend(distinct_terms(request));
        vector.and_then(Quantised::from_bytes).into_iter().for_each(|vector| taught.add(vector));
    }

    /// How much keywords should weigh beside meaning, against their usual weight.
    pub(crate) fn keyword_weight(&self) -> f32 {
        1.0 + self.trust.share()
    }

    /// What each used tool in scope gains or loses.
    pub(crate) fn bonuses(
        &self,
        searcher: &Searcher,
        request: &str,
        evidence: &Evidence,
        scope: &Scope,
    ) -> HashMap<ToolIndex, f32> {
        if self.by_tool.is_empty() {
            return HashMap::default();
        }
        let terms: Vec<_> = distinct_terms(request).map(|term| (term, searcher.rarity(term))).collect();
        let total = terms.iter().map(|(_, rarity)| rarity).sum::<f32>().max(f32::MIN_POSITIVE);
        let by_words = if evidence.vector().is_some() { FOR_ALL_WORDS_BESIDE_MEANING } else { FOR_ALL_WORDS_ALONE };
        let bonus = |(id, taught): (&String, &Taught)| {
            let tool = searcher.catalog.resolve(id).filter(|&tool| scope.contains(tool))?;
            let shared = terms.iter().filter(|(term, _)| taught.terms.contains(term));
            let shared = shared.map(|(_, rarity)| rarity).sum::<f32>() / total;
            Some((tool, taught.bonus(searcher, evidence, tool, shared).unwrap_or(by_words * shared * shared)))
        };
        self.by_tool.iter().filter_map(bonus).collect()
    }
}
