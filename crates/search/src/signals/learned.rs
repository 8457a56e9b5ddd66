//! Have requests like this one led to a tool before?

use foldhash::{HashMap, HashSet};
use toolcrib_catalog::ToolIndex;

use crate::meaning::Quantised;
use crate::words::{Analyzer, Term};
use crate::{Encoder, Scope, Searcher};

// Chosen on the tuning part of `bench/run learning`. Weights are in standard deviations of the mixed score.
/// Requests for different tools are often this alike.
const NEUTRAL_LIKENESS: f32 = 0.44;
const PER_LIKENESS: f32 = 6.3;
const FOR_ALL_WORDS: f32 = 1.0;
/// Past requests are in part the same evidence as the description, so they count for most where it scores below this.
const NEUTRAL_MEANING: f32 = 2.0;
const PER_MEANING: f32 = 0.7;
/// Keeps used tools from crowding out those never used.
const MAX_GAIN: f32 = 2.4;
/// Above this likeness a request is a repeat, and its gain may go higher.
const REPEAT: f32 = 0.85;
const PER_REPEAT: f32 = 20.0;
/// For a request unlike all those of a tool, once it has `TELLING_LESSONS` of them.
const MAX_LOSS: f32 = 1.0;
const TELLING_LESSONS: usize = 3;
/// Without vectors there is no likeness, and a keyword score of a good match is many deviations out.
const FOR_ALL_WORDS_ALONE: f32 = 8.0;
/// Adding a vector takes a cosine with each earlier one.
const MAX_VECTORS: usize = 64;

/// Requests, each with the tool that it led to. They hold ids, and so outlive any one catalog.
#[derive(Default)]
pub struct Lessons(HashMap<String, Taught>);

#[derive(Default)]
struct Taught {
    vectors: Vec<Quantised>,
    /// The squared length of the sum of `vectors`.
    sum_square: f32,
    terms: HashSet<Term>,
}

impl Taught {
    fn bonus(&self, vector: &Quantised, shared_words: f32, meaning: f32) -> f32 {
        let cosines = self.vectors.iter().map(|known| known.cosine(vector));
        let (nearest, sum) = cosines.fold((0.0f32, 0.0), |(nearest, sum), cosine| (nearest.max(cosine), sum + cosine));
        let with_centre = sum / self.sum_square.sqrt().max(f32::MIN_POSITIVE);
        let bonus = PER_LIKENESS * (nearest.midpoint(with_centre) - NEUTRAL_LIKENESS) + FOR_ALL_WORDS * shared_words
            - PER_MEANING * (meaning - NEUTRAL_MEANING).max(-1.0);
        let max_loss = if self.vectors.len() < TELLING_LESSONS { 0.0 } else { MAX_LOSS };
        bonus.clamp(-max_loss, MAX_GAIN) + PER_REPEAT * (nearest - REPEAT).max(0.0)
    }
}

impl Lessons {
    /// A request's vector, to be stored with it. It is of use only with the same encoder.
    pub fn encode(encoder: &Encoder, request: &str) -> Option<Vec<u8>> {
        Some(Quantised::new(&encoder.embed_query(request).ok()?).to_bytes())
    }

    /// Add the newest first: only a tool's first vectors are kept.
    pub fn add(&mut self, tool_id: &str, request: &str, vector: Option<&[u8]>) {
        let taught = self.0.entry(tool_id.to_owned()).or_default();
        taught.terms.extend(Analyzer::default().terms(request));
        if let Some(vector) = vector.and_then(Quantised::from_bytes).filter(|_| taught.vectors.len() < MAX_VECTORS) {
            taught.sum_square += 1.0 + 2.0 * taught.vectors.iter().map(|known| known.cosine(&vector)).sum::<f32>();
            taught.vectors.push(vector);
        }
    }

    /// What each used tool in scope gains or loses. `meaning` gives a tool's part of that name.
    pub(crate) fn bonuses(
        &self,
        searcher: &Searcher,
        request: &str,
        vector: Option<&Quantised>,
        scope: &Scope,
        meaning: impl Fn(ToolIndex) -> f32,
    ) -> HashMap<ToolIndex, f32> {
        let terms: Vec<_> =
            Analyzer::default().terms(request).into_iter().map(|term| (term, searcher.rarity(term))).collect();
        let total = terms.iter().map(|(_, rarity)| rarity).sum::<f32>().max(f32::MIN_POSITIVE);
        let bonus = |(id, taught): (&String, &Taught)| {
            let tool = searcher.catalog.resolve(id).filter(|&tool| scope.contains(tool))?;
            let shared = terms.iter().filter(|(term, _)| taught.terms.contains(term));
            let shared = shared.map(|(_, rarity)| rarity).sum::<f32>() / total;
            let bonus = match vector {
                Some(vector) if !taught.vectors.is_empty() => taught.bonus(vector, shared, meaning(tool)),
                Some(_) => FOR_ALL_WORDS * shared * shared,
                None => FOR_ALL_WORDS_ALONE * shared * shared,
            };
            Some((tool, bonus))
        };
        self.0.iter().filter_map(bonus).collect()
    }
}
