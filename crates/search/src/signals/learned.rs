//! Have requests like this one led to a tool before?

use foldhash::{HashMap, HashSet};
use toolcrib_catalog::ToolIndex;

use crate::meaning::Quantised;
use crate::words::{Analyzer, Term};
use crate::{Encoder, Scope, Searcher};

fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).ok().and_then(|value| value.parse().ok()).unwrap_or(default)
}

/// Unrelated requests are often this alike, so only likeness above it counts. It keeps used tools from crowding out
/// those never used.
const LIKENESS_FLOOR: f32 = 0.4;
// In standard deviations of the mixed score.
const PER_LIKENESS: f32 = 5.0;
const FOR_ALL_WORDS: f32 = 1.0;
/// Without vectors there is no likeness, and a keyword score of a good match is many deviations out.
const FOR_ALL_WORDS_ALONE: f32 = 8.0;
/// Tools that get a bonus in one search.
const MAX_BONUSES: usize = 32;

/// Requests, each with the tool that it led to. They hold ids, and so outlive any one catalog.
#[derive(Default)]
pub struct Lessons(HashMap<String, Taught>);

#[derive(Default)]
struct Taught {
    vectors: Vec<Quantised>,
    terms: HashSet<Term>,
}

impl Lessons {
    /// A request's vector, to be stored with it. It is of use only with the same encoder.
    pub fn encode(encoder: &Encoder, request: &str) -> Option<Vec<u8>> {
        Some(Quantised::new(&encoder.embed_query(request).ok()?).to_bytes())
    }

    pub fn add(&mut self, tool_id: &str, request: &str, vector: Option<&[u8]>) {
        let taught = self.0.entry(tool_id.to_owned()).or_default();
        taught.vectors.extend(vector.and_then(Quantised::from_bytes));
        taught.terms.extend(Analyzer::default().terms(request));
    }

    pub(crate) fn bonuses(
        &self,
        searcher: &Searcher,
        request: &str,
        vector: Option<&Quantised>,
        scope: &Scope,
    ) -> Vec<(ToolIndex, f32)> {
        let terms: Vec<_> =
            Analyzer::default().terms(request).into_iter().map(|term| (term, searcher.rarity(term))).collect();
        let total = terms.iter().map(|(_, rarity)| rarity).sum::<f32>().max(f32::MIN_POSITIVE);
        let (floor, per, words, mean_share) =
            (knob("K_T", LIKENESS_FLOOR), knob("K_A", PER_LIKENESS), knob("K_B", FOR_ALL_WORDS), knob("K_M", 0.0));
        let bonus = |taught: &Taught| {
            let shared =
                terms.iter().filter(|(term, _)| taught.terms.contains(term)).map(|(_, rarity)| rarity).sum::<f32>()
                    / total;
            let Some(vector) = vector else { return FOR_ALL_WORDS_ALONE * shared * shared };
            let best = taught.vectors.iter().map(|known| known.cosine(vector)).fold(0.0, f32::max);
            let mean = taught.vectors.iter().map(|known| known.cosine(vector)).sum::<f32>()
                / taught.vectors.len().max(1) as f32;
            per * (best * (1.0 - mean_share) + mean * mean_share - floor).max(0.0) + words * shared * shared
        };
        let mut bonuses: Vec<_> =
            self.0.iter().map(|(id, taught)| (bonus(taught), id)).filter(|(bonus, _)| *bonus > 0.0).collect();
        bonuses.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        let in_scope = |(bonus, id): (f32, &String)| {
            Some((searcher.catalog.resolve(id).filter(|&tool| scope.contains(tool))?, bonus))
        };
        bonuses.into_iter().filter_map(in_scope).take(MAX_BONUSES).collect()
    }
}
