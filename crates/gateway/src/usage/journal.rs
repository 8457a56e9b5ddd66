//! Works out, in memory, which call each search led to.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use toolcrib_catalog::text::clip;
use toolcrib_catalog::{Tool, ToolIndex};
use toolcrib_search::Weighing;
use toolcrib_store::{Owner, SearchOutcome, SearchRecord};

use crate::Found;

/// A call later than this is not taken to come from a search.
const WINDOW: Duration = Duration::from_secs(600);
const OPEN_PER_OWNER: usize = 4;
const REQUEST_BYTES: usize = 1_000;
const APP_BYTES: usize = 200;
const HITS_RECORDED: usize = 3;
pub(super) const HITS_WEIGHED: usize = 8;

type Uses = Vec<((Owner, String), u32)>;

#[derive(Default)]
pub(crate) struct Journal {
    /// Oldest first.
    open: HashMap<Owner, Vec<Open>>,
    settled: Vec<(Owner, SearchRecord)>,
    uses: HashMap<Owner, HashMap<String, u32>>,
}

pub(crate) struct Searched {
    queries: Vec<String>,
    apps: Vec<String>,
    hits: Vec<Shown>,
}

struct Shown {
    id: String,
    /// The position of the query that it suits best.
    query: usize,
    weighing: Option<Weighing>,
}

impl Searched {
    /// Each hit comes with the position of its query. Long texts are cut now, since a search stays in memory for minutes.
    pub fn new(
        queries: &[String],
        apps: &[String],
        found: &Found,
        hits: impl Iterator<Item = (ToolIndex, usize)>,
    ) -> Self {
        let clipped = |texts: &[String], bytes| texts.iter().map(|text| clip(text, bytes).into_owned()).collect();
        let shown = |(tool, query)| Shown {
            id: found.view.tool(tool).id().into(),
            query,
            weighing: found.ranking.weighing(tool),
        };
        Self {
            queries: clipped(queries, REQUEST_BYTES),
            apps: clipped(apps, APP_BYTES),
            hits: hits.map(shown).collect(),
        }
    }

    /// How the search weighed a tool that was then called, and then its other hits.
    pub fn choice(&self, id: &str) -> Vec<Weighing> {
        let Some(called) = self.hit(id).and_then(|hit| hit.weighing) else { return Vec::new() };
        let others = self.hits.iter().filter(|hit| hit.id != id).filter_map(|hit| hit.weighing);
        std::iter::once(called).chain(others).take(HITS_WEIGHED).collect()
    }

    fn hit(&self, id: &str) -> Option<&Shown> {
        self.hits.iter().find(|hit| hit.id == id)
    }
}

struct Open {
    search: Searched,
    at: Instant,
    taught: Vec<String>,
    had_failure: bool,
    was_followed: bool,
}

impl Open {
    fn record(&self, query: usize, outcome: SearchOutcome, tool: Option<Tool<'_>>) -> SearchRecord {
        let Searched { queries, apps, hits } = &self.search;
        SearchRecord {
            request: queries.get(query).cloned().unwrap_or_default(),
            apps: apps.clone(),
            hits: hits.iter().take(HITS_RECORDED).map(|hit| hit.id.clone()).collect(),
            outcome,
            tool: tool.map(|tool| [tool.app(), tool.name(), tool.id()].map(str::to_owned)),
            choice: tool.map(|tool| self.search.choice(tool.id())).unwrap_or_default(),
            vector: None,
        }
    }

    /// The record of a search that is over, unless it has one from a call.
    fn close(self) -> Option<SearchRecord> {
        let outcome = if self.was_followed { SearchOutcome::SearchedAgain } else { SearchOutcome::NoCall };
        self.taught.is_empty().then(|| self.record(0, outcome, None))
    }
}

impl Journal {
    pub fn searched(&mut self, owner: &Owner, search: Searched) {
        let open = self.open.entry(owner.clone()).or_default();
        open.last_mut().into_iter().for_each(|last| last.was_followed = true);
        if open.len() == OPEN_PER_OWNER {
            self.settled.extend(open.remove(0).close().map(|record| (owner.clone(), record)));
        }
        open.push(Open { search, at: Instant::now(), taught: Vec::new(), had_failure: false, was_followed: false });
    }

    /// A core tool is called all the time, whatever was searched for, so only a search that found it learns from it.
    pub fn called(&mut self, owner: &Owner, tool: Tool<'_>, is_core: bool, is_success: bool) {
        let id = tool.id();
        if is_success {
            let uses = self.uses.entry(owner.clone()).or_default();
            match uses.get_mut(id) {
                Some(count) => *count += 1,
                None => drop(uses.insert(id.to_owned(), 1)),
            }
        }
        let Some(open) = self.open.get_mut(owner) else { return };
        let query_for = |open: &Open| open.search.hit(id).map(|hit| hit.query);
        let found = open.iter().rposition(|open| query_for(open).is_some());
        let is_unanswered = |at: &usize| !is_core && open[*at].taught.is_empty();
        let Some(open) = found.or(open.len().checked_sub(1).filter(is_unanswered)).map(|at| &mut open[at]) else {
            return;
        };
        if !is_success {
            open.had_failure = true;
        } else if open.taught.iter().all(|taught| taught != id) {
            let outcome = match query_for(open) {
                None => SearchOutcome::Unranked,
                Some(_) if open.had_failure => SearchOutcome::Retried,
                Some(_) => SearchOutcome::Called,
            };
            self.settled.push((owner.clone(), open.record(query_for(open).unwrap_or(0), outcome, Some(tool))));
            open.taught.push(id.to_owned());
        }
    }

    pub fn drain(&mut self, is_final: bool) -> (Vec<(Owner, SearchRecord)>, Uses) {
        for (owner, open) in &mut self.open {
            let over = open.extract_if(.., |open| is_final || open.at.elapsed() > WINDOW);
            self.settled.extend(over.filter_map(Open::close).map(|record| (owner.clone(), record)));
        }
        self.open.retain(|_, open| !open.is_empty());
        let uses = self
            .uses
            .drain()
            .flat_map(|(owner, uses)| uses.into_iter().map(move |(tool, count)| ((owner.clone(), tool), count)));
        (std::mem::take(&mut self.settled), uses.collect())
    }

    pub fn forget(&mut self, owner: &Owner) {
        self.open.remove(owner);
        self.uses.remove(owner);
        self.settled.retain(|(other, _)| other != owner);
    }
}
