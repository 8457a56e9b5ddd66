//! Scores the tools that are worth scoring, and puts them in order.

pub(crate) mod evidence;
mod fit;

use serde::Serialize;
use toolcrib_catalog::ToolIndex;

use self::evidence::{Evidence, cosine};
use crate::signals::duplicate::Shown;
use crate::signals::exact::Naming;
use crate::signals::examples::Resemblance;
use crate::signals::spelt_out::Spelling;
use crate::signals::{app, deprecated};
use crate::{Lessons, Ranker, Ranking, Scope, Searcher};

// Bonuses, in standard deviations of the mixed score.
const PREFERRED_APP: f32 = 0.5;
/// Above anything that the other parts add up to.
const EXACT: f32 = 10_000.0;

/// Tools for each query that go on to the signals that read names.
const FINALISTS: usize = 64;

#[derive(Clone, Debug)]
pub struct Hit {
    pub tool: ToolIndex,
    /// The sum of `parts`.
    pub score: f32,
    pub parts: Parts,
    /// The query that this tool suits best, by its position among those that are not blank.
    pub query: usize,
    /// Whether this tool is that query's best.
    pub leads: bool,
}

/// Why a hit scored as it did. With several queries, each part is the mean over them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Parts {
    /// The request gives the tool's id or name.
    pub exact: f32,
    pub keywords: f32,
    pub meaning: f32,
    /// The request names the tool's app.
    pub app: f32,
    /// The request is near in meaning to the app's tools as a whole.
    pub topic: f32,
    /// Below zero for a tool that is deprecated.
    pub deprecated: f32,
    /// The request spells out a name with numbers in it.
    pub spelt_out: f32,
    /// How like this one the requests are that have led to the tool before, or were written as its examples.
    pub learned: f32,
}

impl Parts {
    pub fn named(&self) -> [(&'static str, f32); 8] {
        let Self { exact, keywords, meaning, app, topic, deprecated, spelt_out, learned } = *self;
        [
            ("exact", exact),
            ("keywords", keywords),
            ("meaning", meaning),
            ("app", app),
            ("topic", topic),
            ("deprecated", deprecated),
            ("spelt out", spelt_out),
            ("learned", learned),
        ]
    }

    fn total(&self) -> f32 {
        self.named().iter().map(|(_, value)| value).sum()
    }

    fn mean(all: &[Self]) -> Self {
        let mean = |part: fn(&Self) -> f32| all.iter().map(part).sum::<f32>() / all.len() as f32;
        Self {
            exact: mean(|parts| parts.exact),
            keywords: mean(|parts| parts.keywords),
            meaning: mean(|parts| parts.meaning),
            app: mean(|parts| parts.app),
            topic: mean(|parts| parts.topic),
            deprecated: mean(|parts| parts.deprecated),
            spelt_out: mean(|parts| parts.spelt_out),
            learned: mean(|parts| parts.learned),
        }
    }
}

/// One search.
pub(crate) struct Job<'a> {
    pub searcher: &'a Searcher,
    pub scope: &'a Scope,
    pub preferred_apps: &'a [usize],
    /// Words that go before every query.
    pub context: &'a str,
    pub lessons: Option<&'a Lessons>,
    pub limit: usize,
}

/// All that is worked out once for a query.
struct Query {
    evidence: Evidence,
    named: foldhash::HashMap<ToolIndex, Naming>,
    mentioned_apps: foldhash::HashMap<usize, f32>,
    spelling: Option<Spelling>,
    learned: foldhash::HashMap<ToolIndex, f32>,
    examples: Option<Resemblance>,
}

impl Job<'_> {
    pub fn run(&self, queries: &[&str], ranker: Ranker) -> Ranking {
        let queries: Vec<_> = queries.iter().map(|query| self.prepare(query, ranker)).collect();
        let used = queries.iter().map(|query| query.evidence.ranker()).find(|used| *used != ranker).unwrap_or(ranker);

        let mut finalists: Vec<_> = queries.iter().flat_map(|query| self.finalists(query)).collect();
        finalists.sort_unstable();
        finalists.dedup();
        let parts_for = |tool| queries.iter().map(|query| self.parts(query, tool)).collect::<Vec<_>>();
        let scored: Vec<_> = finalists.into_iter().map(|tool| (tool, parts_for(tool))).collect();

        let mut hits: Vec<_> = scored.iter().map(|(tool, by_query)| hit(*tool, by_query)).collect();
        let mut nothing_fits = !hits.is_empty();
        for query in (0..queries.len()).rev() {
            if let Some(best) = first_highest(scored.iter().map(|(_, by_query)| by_query[query].total())) {
                (hits[best].query, hits[best].leads) = (query, true);
                nothing_fits &=
                    self.fits_poorly(&queries[query], hits[best].tool, &scored[best].1[query]) == Some(true);
            }
        }
        Ranking {
            hits: self.arrange(hits, ranker != Ranker::Overlap),
            ranker: used,
            unknown_apps: Vec::new(),
            nothing_fits,
            keyword_weight: self.keyword_weight(),
        }
    }

    fn keyword_weight(&self) -> f32 {
        self.lessons.map_or(1.0, Lessons::keyword_weight)
    }

    /// `None` where there is no telling.
    fn fits_poorly(&self, query: &Query, best: ToolIndex, parts: &Parts) -> Option<bool> {
        let searcher = self.searcher;
        searcher.encoder().filter(|encoder| encoder.is_adapted)?;
        let (vector, _) = query.evidence.vector()?;
        let topic_cosine = searcher.topics.cosine(searcher, vector, searcher.catalog.app_of(best))?;
        let parts = &Parts { keywords: parts.keywords / self.keyword_weight(), ..*parts };
        Some(fit::Best { parts, cosine: cosine(searcher, vector, best)?, topic_cosine }.fits_poorly(self.scope.len()))
    }

    fn prepare(&self, text: &str, ranker: Ranker) -> Query {
        let named = self.searcher.names().0.named(&self.searcher.catalog, text, self.scope);
        let text = format!("{} {text}", self.context);
        let evidence = Evidence::gather(self.searcher, text.trim(), self.scope, ranker, self.keyword_weight());
        // The baseline stays plain.
        let text = if ranker == Ranker::Overlap { "" } else { &text };

        let learned = self.lessons.map(|lessons| lessons.bonuses(self.searcher, text, &evidence, self.scope));
        Query {
            learned: learned.unwrap_or_default(),
            examples: Resemblance::of(self.searcher, text, &evidence, self.scope),
            evidence,
            named,
            mentioned_apps: app::mentions(self.searcher, text),
            spelling: Spelling::of(text),
        }
    }

    fn finalists(&self, query: &Query) -> Vec<ToolIndex> {
        let count = FINALISTS.max(self.limit);
        let by_keywords = query.evidence.best_by_keywords(count);
        let mut finalists = query
            .evidence
            .best_overall(self.searcher, self.scope, &by_keywords, count, |tool| self.app_bonus(query, tool));
        if query.spelling.is_some() {
            finalists.extend(by_keywords);
        }
        finalists.extend(query.named.keys());
        finalists.extend(query.learned.iter().filter(|(_, bonus)| **bonus > 0.0).map(|(tool, _)| tool));
        finalists
            .extend(query.examples.iter().flat_map(|like| like.nominees(self.searcher, &query.evidence, self.scope)));
        finalists
    }

    fn app_bonus(&self, query: &Query, tool: ToolIndex) -> f32 {
        let app = self.searcher.catalog.app_of(tool);
        let preference = if self.preferred_apps.contains(&app) { PREFERRED_APP } else { 0.0 };
        preference + query.mentioned_apps.get(&app).unwrap_or(&0.0)
    }

    fn parts(&self, query: &Query, tool: ToolIndex) -> Parts {
        let catalog = &self.searcher.catalog;
        let name = catalog.tool(tool).name();
        let (set, position) = catalog.locate(tool);
        let is_deprecated =
            query.evidence.ranker() != Ranker::Overlap && self.searcher.segments[set].keywords.is_deprecated(position);
        let (keywords, meaning) = query.evidence.weigh(self.searcher, tool);
        Parts {
            exact: query.named.get(&tool).map_or(0.0, |&naming| EXACT * (1.0 + f32::from(naming as u8))),
            keywords,
            meaning,
            app: self.app_bonus(query, tool),
            topic: query.evidence.topic(self.searcher, catalog.app_of(tool)).unwrap_or_default(),
            deprecated: if is_deprecated { -deprecated::PENALTY } else { 0.0 },
            spelt_out: query.spelling.as_ref().map_or(0.0, |spelling| spelling.bonus(name)),
            learned: query.learned.get(&tool).copied().unwrap_or_default()
                + query
                    .examples
                    .as_ref()
                    .and_then(|like| like.bonus(self.searcher, &query.evidence, tool))
                    .unwrap_or_default(),
        }
    }

    /// Orders hits by score, then brings forward those that must not be cut: each query's best, and one tool for each
    /// name that was given, however many apps have a tool of that name. Duplicates are left out.
    fn arrange(&self, mut hits: Vec<Hit>, folds: bool) -> Vec<Hit> {
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        let mut names = foldhash::HashSet::default();
        let mut is_assured = |place: usize, hit: &Hit| {
            let name = || self.searcher.catalog.tool(hit.tool).name().to_lowercase();
            (hit.parts.exact > 0.0 && names.insert(name())) || place == 0 || hit.leads
        };
        let (assured, others): (Vec<_>, Vec<_>) =
            hits.into_iter().enumerate().partition(|(place, hit)| is_assured(*place, hit));
        let limit = self.limit.max(assured.len());
        let mut shown = Shown::default();
        let is_a_choice = |hit: &Hit| {
            shown.insert(self.searcher.catalog.tool(hit.tool)) || hit.leads || hit.parts.exact > 0.0 || !folds
        };
        assured.into_iter().chain(others).map(|(_, hit)| hit).filter(is_a_choice).take(limit).collect()
    }
}

fn hit(tool: ToolIndex, by_query: &[Parts]) -> Hit {
    let parts = Parts::mean(by_query);
    let query = first_highest(by_query.iter().map(Parts::total)).unwrap_or_default();
    Hit { tool, score: parts.total(), parts, query, leads: false }
}

fn first_highest(values: impl Iterator<Item = f32>) -> Option<usize> {
    values.enumerate().min_by(|a, b| b.1.total_cmp(&a.1)).map(|(position, _)| position)
}
