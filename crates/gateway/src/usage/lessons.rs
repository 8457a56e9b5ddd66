//! Each user's lessons, read from the store and kept for a while.

use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::sync::Cache;
use toolcrib_search::Lessons;
use toolcrib_store::{KeyedLocks, Owner};

use super::journal::{HITS_WEIGHED, Searched};
use crate::upkeep::off_thread;
use crate::{Caller, Gateway, Query};

/// The newest are kept, so that a search weighs a bounded number.
const MAX_LESSONS: u32 = 5_000;
/// How long it takes for what another process has recorded or erased to tell here.
const KEPT_FOR: Duration = Duration::from_secs(60);
/// Shared lessons are added to all the time, and are read again no more often than this.
const SHARED_KEPT_AT_LEAST: Duration = Duration::from_secs(2);
/// How long searches go without lessons, rather than each wait for a store that is down.
const AFTER_A_FAULT: Duration = Duration::from_secs(15);
const MAX_OWNERS: u64 = 1_024;

/// `None` stands for everyone together.
type Learner = Option<Owner>;

pub(super) struct KnownLessons {
    known: Cache<Learner, Known>,
    /// Held while a learner's records are read, so that many searches make one read, and none misses a later lesson.
    reading: KeyedLocks<Learner>,
}

#[derive(Clone)]
struct Known {
    lessons: Arc<Lessons>,
    /// The fingerprint of the one that they suit.
    encoder: Option<u64>,
    read_at: Instant,
    good_for: Duration,
}

impl Default for KnownLessons {
    fn default() -> Self {
        let known = Cache::builder().max_capacity(MAX_OWNERS).time_to_live(KEPT_FOR).build();
        Self { known, reading: KeyedLocks::default() }
    }
}

impl KnownLessons {
    fn get(&self, learner: &Learner, encoder: Option<u64>) -> Option<Arc<Lessons>> {
        let known = self.known.get(learner)?;
        (known.encoder == encoder && known.read_at.elapsed() < known.good_for).then_some(known.lessons)
    }

    /// The store has a new lesson of this owner's.
    pub async fn outdate(&self, owner: &Owner) {
        for (learner, good_for) in [(Some(owner.clone()), Duration::ZERO), (None, SHARED_KEPT_AT_LEAST)] {
            let _reading = self.reading.lock(learner.clone()).await;
            if let Some(known) = self.known.get(&learner) {
                self.known.insert(learner, Known { good_for, ..known });
            }
        }
    }

    /// The store has none of this owner's any more.
    pub async fn forget(&self, owner: &Owner) {
        for learner in [Some(owner.clone()), None] {
            let _reading = self.reading.lock(learner.clone()).await;
            self.known.invalidate(&learner);
        }
    }
}

impl Gateway {
    /// What this caller's searches have led to, for [`Query::lessons`].
    pub async fn lessons(&self, caller: &Caller) -> Option<Arc<Lessons>> {
        let snapshot = self.snapshot();
        let learning = &snapshot.config.learning;
        if !learning.enabled || !(learning.share || self.upkeep.learns_from(&caller.owner)) {
            return None;
        }
        let (learner, cache) = (Some(caller.owner.clone()).filter(|_| !learning.share), &self.upkeep.usage.lessons);
        let encoder = snapshot.searcher.encoder().map(|encoder| encoder.fingerprint());
        let _reading = cache.reading.lock(learner.clone()).await;
        if let Some(lessons) = cache.get(&learner, encoder) {
            return Some(lessons);
        }
        let (mut records, mut good_for) = (Vec::new(), KEPT_FOR);
        if self.store().exists() {
            match self.store().searches(learner.as_ref(), true, MAX_LESSONS).await {
                Ok(found) => records = found,
                Err(error) => {
                    tracing::debug!("{error}");
                    good_for = AFTER_A_FAULT;
                }
            }
        }
        let lessons = off_thread(move || {
            let mut lessons = Lessons::default();
            for (.., record) in &records {
                let vector = record.vector.as_ref().filter(|(made_by, _)| Some(*made_by) == encoder);
                let vector = vector.map(|(_, vector)| &vector[..]);
                record.tool.iter().for_each(|[.., id]| lessons.add(id, &record.request, vector, &record.choice));
            }
            Arc::new(lessons)
        })
        .await;
        cache.known.insert(learner, Known { lessons: lessons.clone(), encoder, read_at: Instant::now(), good_for });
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
}
