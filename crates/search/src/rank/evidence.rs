//! Keyword and meaning scores for one query, on a common scale.
//!
//! Cosines are standardised over the tools in scope. Beside them, BM25 scores are not: where few tools share a word with
//! the query, a chance match would stand many deviations out. They are measured against the rarest possible word, so
//! that keywords weigh as much as they have to say.

use toolcrib_catalog::ToolIndex;

use crate::keyword::Role;
use crate::meaning::Quantised;
use crate::{Ranker, Scope, Searcher, keyword, overlap, top, words};

const PER_RAREST_WORD: f32 = 0.8;
/// The weights of the tool's own vector, and of that of its app's tools together.
const OF_TOOL: f32 = 0.66;
const OF_TOPIC: f32 = 0.15;
/// In a scope larger than this, each source is cut to a shortlist by sign bits before cosines are taken.
const EXHAUSTIVE_TOOLS: usize = 2_048;
const SHORTLIST: usize = 512;
/// Tools from which the spread of cosines is estimated.
const SPREAD_SAMPLE: usize = 512;
/// Below this share of embedded tools, meaning would favour whichever came first.
const MIN_EMBEDDED: f32 = 0.8;

pub(crate) struct Evidence {
    /// For each tool of the catalog; zero outside the scope.
    keyword_scores: Vec<f32>,
    /// `None` for token overlap, whose points are given as they are.
    keyword_spread: Option<Spread>,
    meaning: Option<(Quantised, Spread)>,
    /// The rarity of a word that one tool has.
    rarest: f32,
    /// Of keywords beside meaning, against their usual weight.
    keyword_weight: f32,
}

#[derive(Clone, Copy)]
struct Spread {
    mean: f32,
    deviation: f32,
}

impl Spread {
    /// Of `count` values, of which all that are not zero are in `values`.
    fn of(values: &[f32], count: usize) -> Self {
        // Separate lanes let the compiler vectorise a sum of floats.
        let (mut sums, mut squares) = ([0.0f32; 16], [0.0f32; 16]);
        let (blocks, rest) = values.as_chunks::<16>();
        for block in blocks {
            for ((sum, square), value) in sums.iter_mut().zip(&mut squares).zip(block) {
                *sum += value;
                *square += value * value;
            }
        }
        let count = count.max(1) as f32;
        let mean = sums.iter().chain(rest).sum::<f32>() / count;
        let mean_square = (squares.iter().sum::<f32>() + rest.iter().map(|value| value * value).sum::<f32>()) / count;
        Self { mean, deviation: (mean_square - mean * mean).max(1e-6).sqrt() }
    }

    fn standardise(self, value: f32) -> f32 {
        (value - self.mean) / self.deviation
    }
}

impl Evidence {
    pub fn gather(searcher: &Searcher, query: &str, scope: &Scope, ranker: Ranker, keyword_weight: f32) -> Self {
        let rarest = keyword::rarity(1, searcher.catalog.len().max(1));
        if ranker == Ranker::Overlap {
            return Self {
                keyword_scores: overlap::scores(&searcher.catalog, query, scope),
                keyword_spread: None,
                meaning: None,
                rarest,
                keyword_weight,
            };
        }
        let meaning = if ranker == Ranker::Hybrid { meaning(searcher, query, scope) } else { None };
        let keyword_scores =
            keyword_scores(searcher, query, scope, if meaning.is_some() { Role::BesideMeaning } else { Role::Alone });
        Self {
            keyword_spread: Some(Spread::of(&keyword_scores, scope.len())),
            keyword_scores,
            meaning,
            rarest,
            keyword_weight,
        }
    }

    pub fn ranker(&self) -> Ranker {
        match (&self.keyword_spread, &self.meaning) {
            (None, _) => Ranker::Overlap,
            (_, None) => Ranker::Keyword,
            _ => Ranker::Hybrid,
        }
    }

    /// The query's, with the standard deviation of its cosines.
    pub fn vector(&self) -> Option<(&Quantised, f32)> {
        self.meaning.as_ref().map(|(vector, spread)| (vector, spread.deviation))
    }

    /// A tool's keyword and meaning parts.
    pub fn weigh(&self, searcher: &Searcher, tool: ToolIndex) -> (f32, f32) {
        let score = self.keyword_scores[tool];
        let standard = self.keyword_spread.map_or(score, |spread| spread.standardise(score));
        let Some((query, spread)) = &self.meaning else { return (standard, 0.0) };
        // A tool that is not yet embedded is taken to be as near in meaning as in words, within reason.
        let meaning = cosine(searcher, query, tool).map_or(standard.min(4.0), |cosine| spread.standardise(cosine));
        (self.keyword_weight * PER_RAREST_WORD * score / self.rarest, OF_TOOL * meaning)
    }

    /// What an app's tools gain for being, as a whole, on the query's topic.
    pub fn topic(&self, searcher: &Searcher, app: usize) -> Option<f32> {
        let (query, spread) = self.meaning.as_ref()?;
        Some(OF_TOPIC * spread.standardise(searcher.topics.cosine(searcher, query, app)?))
    }

    pub fn best_by_keywords(&self, count: usize) -> Vec<ToolIndex> {
        top::highest(&self.keyword_scores, if self.meaning.is_some() { count * 2 } else { count })
    }

    /// The best `count` by both parts and `bonus`, of `by_keywords` and the tools nearest in meaning.
    pub fn best_overall(
        &self,
        searcher: &Searcher,
        scope: &Scope,
        by_keywords: &[ToolIndex],
        count: usize,
        bonus: impl Fn(ToolIndex) -> f32,
    ) -> Vec<ToolIndex> {
        let Some((query, _)) = &self.meaning else { return by_keywords.to_vec() };
        let mut candidates = nearest_in_meaning(searcher, query, scope);
        candidates.extend(by_keywords);
        candidates.sort_unstable();
        candidates.dedup();
        let score = |tool| {
            let (keywords, meaning) = self.weigh(searcher, tool);
            keywords + meaning + bonus(tool)
        };
        let mut scored: Vec<_> = candidates.into_iter().map(|tool| (score(tool), tool)).collect();
        if scored.len() > count {
            scored.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        }
        scored.into_iter().take(count).map(|(_, tool)| tool).collect()
    }
}

fn keyword_scores(searcher: &Searcher, query: &str, scope: &Scope, role: Role) -> Vec<f32> {
    let mut scores = vec![0.0; searcher.catalog.len()];
    for term in words::distinct_terms(query) {
        let rarity = searcher.rarity(term);
        for (set, segment) in searcher.segments.iter().enumerate() {
            segment.keywords.accumulate(term, rarity, role, &mut scores[searcher.catalog.range_of_set(set)]);
        }
    }
    scope.fill_outside(&mut scores, 0.0);
    scores
}

fn meaning(searcher: &Searcher, query: &str, scope: &Scope) -> Option<(Quantised, Spread)> {
    let encoder = searcher.encoder.as_ref()?;
    let sample = scope.sample(SPREAD_SAMPLE);
    let is_embedded = |&&tool: &&ToolIndex| searcher.segments[searcher.catalog.locate(tool).0].vectors.is_some();
    if (sample.iter().filter(is_embedded).count() as f32) < MIN_EMBEDDED * sample.len() as f32 {
        return None;
    }
    let query = Quantised::new(&encoder.embed_query(query).ok()?);
    let cosines: Vec<_> = sample.into_iter().filter_map(|tool| cosine(searcher, &query, tool)).collect();
    Some((query, Spread::of(&cosines, cosines.len())))
}

pub(crate) fn cosine(searcher: &Searcher, query: &Quantised, tool: ToolIndex) -> Option<f32> {
    let (set, position) = searcher.catalog.locate(tool);
    searcher.segments[set].vectors.as_ref()?.cosine(query, position)
}

/// A tool's cosine with the query as it is, and with its vector moved halfway to `mean`, that of its requests.
pub(crate) fn cosines_before_and_after_moving(
    searcher: &Searcher,
    query: &Quantised,
    tool: ToolIndex,
    mean: &Quantised,
) -> Option<(f32, f32)> {
    let old = cosine(searcher, query, tool)?;
    let moved_length = (1.0 + mean.cosine(mean) + 2.0 * cosine(searcher, mean, tool)?).max(1e-6).sqrt();
    Some((old, (old + mean.cosine(query)) / moved_length))
}

fn nearest_in_meaning(searcher: &Searcher, query: &Quantised, scope: &Scope) -> Vec<ToolIndex> {
    if scope.len() <= EXHAUSTIVE_TOOLS {
        return scope.iter().collect();
    }
    let mut likeness = vec![0.0; searcher.catalog.len()];
    let ranges = || (0..searcher.segments.len()).map(|set| searcher.catalog.range_of_set(set));
    let is_large = |range: &std::ops::Range<ToolIndex>| scope.count_in(range.clone()) > SHORTLIST;
    for (segment, range) in searcher.segments.iter().zip(ranges()) {
        match &segment.vectors {
            Some(vectors) if is_large(&range) => vectors.estimate(query, &mut likeness[range]),
            _ => likeness[range].fill(1.0),
        }
    }
    scope.fill_outside(&mut likeness, 0.0);
    // Each source's signs are taken from its own centre, so each has a shortlist of its own.
    ranges()
        .flat_map(|range| top::highest(&likeness[range.clone()], SHORTLIST).into_iter().map(move |at| range.start + at))
        .collect()
}
