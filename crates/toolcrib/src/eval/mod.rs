//! Scores search against labelled queries.

mod metrics;
mod queries;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use serde_json::Value;
use toolcrib_gateway::{Caller, Gateway, Lessons, Query, Ranker};

pub use self::metrics::Scores;
use self::metrics::{DEPTH, Outcome};
pub use self::queries::{Label, QueryLine};

#[derive(Serialize)]
pub struct Report {
    pub all: Scores,
    /// Given where the file has both kinds of query.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kinds: BTreeMap<String, Scores>,
    pub subsets: BTreeMap<String, Scores>,
    /// Queries with no relevant tool among the first five.
    pub misses: Vec<Miss>,
    pub nothing_fits: Flags,
}

/// How often search said that nothing fits, rightly and wrongly.
#[derive(Default, Serialize)]
pub struct Flags {
    /// Of the queries that no tool fits.
    pub unanswerable: Flagged,
    /// Of the queries with a relevant tool among the first five.
    pub found: Flagged,
}

#[derive(Default, Serialize)]
pub struct Flagged {
    pub queries: usize,
    pub flagged: usize,
}

impl Flagged {
    fn add(&mut self, is_flagged: bool) {
        self.queries += 1;
        self.flagged += usize::from(is_flagged);
    }
}

#[derive(Serialize)]
pub struct Miss {
    pub id: Value,
    pub queries: Vec<String>,
    pub expected: Vec<Label>,
    /// Of the first relevant tool, if it is among the first ten.
    pub rank: Option<usize>,
    pub found: Vec<Label>,
}

/// `lines` must each have a relevant tool, and `unanswerable` none.
pub fn evaluate(
    gateway: &Gateway,
    lines: &[QueryLine],
    unanswerable: &[QueryLine],
    ranker: Option<Ranker>,
    lessons: Option<Arc<Lessons>>,
    mut on_each: impl FnMut(),
) -> Report {
    let caller = Caller::operator();
    let search = |line: &QueryLine| {
        let query = Query {
            queries: line.queries.clone(),
            apps: line.apps.clone(),
            limit: DEPTH,
            ranker,
            lessons: lessons.clone(),
        };
        let started = Instant::now();
        let found = gateway.search(&caller, &query);
        (found, started.elapsed())
    };
    let (mut misses, mut nothing_fits) = (Vec::new(), Flags::default());
    unanswerable.iter().for_each(|line| nothing_fits.unanswerable.add(search(line).0.ranking.nothing_fits));
    let mut judge = |line: &QueryLine| {
        let (found, latency) = search(line);
        let tools = found.ranking.hits.iter().take(DEPTH).map(|hit| found.view.tool(hit.tool));
        let mut labels: Vec<_> = tools.map(|tool| Label { app: tool.app().into(), name: tool.name().into() }).collect();
        let outcome = Outcome::judge(&labels, &line.steps, latency);
        if outcome.first_rank().is_none_or(|rank| rank > 5) {
            labels.truncate(3);
            let (id, queries) = (line.id.clone(), line.queries.clone());
            misses.push(Miss { id, queries, expected: line.steps.concat(), rank: outcome.first_rank(), found: labels });
        } else {
            nothing_fits.found.add(found.ranking.nothing_fits);
        }
        on_each();
        outcome
    };
    let outcomes: Vec<_> = lines.iter().map(&mut judge).collect();

    let grouped = |group_of: fn(&QueryLine) -> Option<String>| {
        let mut groups: BTreeMap<String, Vec<&Outcome>> = BTreeMap::new();
        for (group, outcome) in
            lines.iter().zip(&outcomes).filter_map(|(line, outcome)| Some((group_of(line)?, outcome)))
        {
            groups.entry(group).or_default().push(outcome);
        }
        groups.into_iter().map(|(group, outcomes)| (group, Scores::of(&outcomes))).collect::<BTreeMap<_, _>>()
    };
    let kinds = grouped(|line| Some(if line.steps.len() > 1 { "multi-step" } else { "single-tool" }.into()));
    let kinds = if kinds.len() > 1 { kinds } else { BTreeMap::new() };
    Report {
        all: Scores::of(&outcomes.iter().collect::<Vec<_>>()),
        kinds,
        subsets: grouped(|line| line.subset.clone()),
        misses,
        nothing_fits,
    }
}
