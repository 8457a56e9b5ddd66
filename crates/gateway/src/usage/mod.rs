//! Learning from use: what is recorded, off the path of any call, and what is read back from it.

mod journal;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolcrib_catalog::ToolIndex;
use toolcrib_search::Lessons;
use toolcrib_store::Owner;

use self::journal::{HITS_WEIGHED, Journal, Searched};
use crate::upkeep::{Upkeep, off_thread};
use crate::{Budget, Caller, Error, Found, Gateway, Item, Purpose, Query, View};

/// The newest are kept, so that a search weighs a bounded number.
const MAX_LESSONS: u32 = 5_000;
/// How long it takes for what another process has recorded or erased to tell here.
const LESSONS_CACHE: Duration = Duration::from_secs(60);
const MAX_CACHED_OWNERS: usize = 1_024;
const USUAL_TOOLS: u32 = 5;
const USUAL_AFTER_USES: u32 = 3;

#[derive(Default)]
pub(crate) struct Usage {
    journal: Mutex<Journal>,
    /// Under `None`, everyone's together. With the fingerprint of the encoder that they suit.
    lessons: Mutex<HashMap<Option<Owner>, Cached>>,
}

type Cached = (Arc<Lessons>, Option<u64>, Instant);

impl Upkeep {
    /// Anonymous callers are many people under one name, so nothing is learned from them.
    fn learns_from(&self, owner: &Owner) -> bool {
        self.current.borrow().config.learning.enabled && !owner.is_anonymous()
    }

    fn records(&self, owner: &Owner) -> bool {
        self.options.purpose == Purpose::Serve && self.learns_from(owner)
    }

    /// Writes what the journal has settled; with `is_final`, all of it.
    pub async fn flush_usage(&self, is_final: bool) {
        let (mut searches, uses) = self.usage.journal.lock().drain(is_final);
        if searches.is_empty() && uses.is_empty() {
            return;
        }
        let snapshot = self.current.borrow().clone();
        let keep = snapshot.config.learning.keep.0;
        let searches = off_thread(move || {
            for (_, record) in searches.iter_mut().filter(|(_, record)| record.tool.is_some()) {
                record.vector = snapshot
                    .searcher
                    .encoder()
                    .and_then(|encoder| Some((encoder.fingerprint(), Lessons::encode(encoder, &record.request)?)));
            }
            searches
        })
        .await;
        self.store.record_usage(&searches, &uses, keep).await.unwrap_or_else(|error| tracing::debug!("{error}"));
        let taught = |owner: &Option<Owner>| {
            searches.iter().any(|(by, record)| record.tool.is_some() && owner.as_ref().is_none_or(|owner| owner == by))
        };
        self.usage.lessons.lock().retain(|owner, _| !taught(owner));
    }
}

impl Gateway {
    /// Each hit comes with the position of the query that it suits best.
    pub(crate) fn note_search(
        &self,
        caller: &Caller,
        found: &Found,
        queries: &[String],
        apps: &[String],
        hits: impl Iterator<Item = (ToolIndex, usize)>,
    ) {
        if self.upkeep.records(&caller.owner) {
            let search = Searched::new(queries, apps, found, hits);
            self.upkeep.usage.journal.lock().searched(&caller.owner, search);
        }
    }

    pub(crate) fn note_use(&self, caller: &Caller, view: &View, tool: ToolIndex, is_success: bool) {
        if self.upkeep.records(&caller.owner) {
            let is_core = view.snapshot.rule(tool).is_core;
            self.upkeep.usage.journal.lock().called(&caller.owner, view.tool(tool), is_core, is_success);
        }
    }

    /// What this caller's searches have led to, for [`Query::lessons`](crate::Query::lessons).
    pub async fn lessons(&self, caller: &Caller) -> Option<Arc<Lessons>> {
        let snapshot = self.snapshot();
        let learning = &snapshot.config.learning;
        if !learning.enabled || !(learning.share || self.upkeep.learns_from(&caller.owner)) {
            return None;
        }
        let (owner, cache) = (Some(caller.owner.clone()).filter(|_| !learning.share), &self.upkeep.usage.lessons);
        let encoder = snapshot.searcher.encoder().map(|encoder| encoder.fingerprint());
        if let Some((lessons, ..)) =
            cache.lock().get(&owner).filter(|(_, suited, at)| *suited == encoder && at.elapsed() < LESSONS_CACHE)
        {
            return Some(lessons.clone());
        }
        let records = if self.store().exists() {
            self.store().searches(owner.as_ref(), true, MAX_LESSONS).await.unwrap_or_default()
        } else {
            Vec::new()
        };
        let lessons = off_thread(move || {
            let mut lessons = Lessons::default();
            for (.., record) in &records {
                let vector = record
                    .vector
                    .as_ref()
                    .filter(|(made_by, _)| Some(*made_by) == encoder)
                    .map(|(_, vector)| &vector[..]);
                record.tool.iter().for_each(|[.., id]| lessons.add(id, &record.request, vector, &record.choice));
            }
            Arc::new(lessons)
        })
        .await;
        let mut cache = cache.lock();
        if cache.len() >= MAX_CACHED_OWNERS {
            cache.clear();
        }
        cache.insert(owner, (lessons.clone(), encoder, Instant::now()));
        Some(lessons)
    }

    /// Lessons from requests whose tools are known, as if each had been searched for and then called. Nothing is stored.
    pub fn rehearse<'a>(&self, uses: impl IntoIterator<Item = (&'a str, String)>) -> Lessons {
        let (snapshot, mut lessons) = (self.snapshot(), Lessons::default());
        for (request, tool_id) in uses {
            let found = self.search(&Caller::operator(), &Query::new(vec![request.into()], HITS_WEIGHED));
            let search = Searched::new(&[], &[], &found, found.ranking.hits.iter().map(|hit| (hit.tool, hit.query)));
            let id = found.view.resolve(&tool_id).map_or(&*tool_id, |tool| found.view.tool(tool).id());
            let vector = snapshot.searcher.encoder().and_then(|encoder| Lessons::encode(encoder, request));
            lessons.add(id, request, vector.as_deref(), &search.choice(id));
        }
        lessons
    }

    /// The caller's most used tools as of the start of today, where the list has only a menu for them, and has room.
    pub(crate) async fn usual_tools(&self, caller: &Caller, view: &View, budget: Budget) -> Vec<Item> {
        if !self.upkeep.learns_from(&caller.owner) || !self.store().exists() {
            return Vec::new();
        }
        let ids = self.store().usual_tools(&caller.owner, USUAL_AFTER_USES, USUAL_TOOLS).await.unwrap_or_default();
        let view = view.clone();
        off_thread(move || view.those_with_room(ids.iter().filter_map(|id| view.resolve(id)).collect(), budget)).await
    }

    /// Erases an owner's recorded requests and counts of use. Returns how many searches that was.
    pub async fn forget_usage(&self, owner: &Owner) -> Result<u64, Error> {
        self.upkeep.usage.journal.lock().forget(owner);
        let erased = self.store().forget_usage(owner).await?;
        self.upkeep.usage.lessons.lock().retain(|other, _| other.as_ref().is_some_and(|other| other != owner));
        Ok(erased)
    }
}
