//! Learning from use: what is recorded, off the path of any call, and what is read back from it.

mod journal;
mod lessons;

use parking_lot::Mutex;
use toolcrib_catalog::ToolIndex;
use toolcrib_search::Lessons;
use toolcrib_store::Owner;

use self::journal::{Journal, Searched};
use self::lessons::KnownLessons;
use crate::upkeep::{Upkeep, off_thread};
use crate::{Budget, Caller, Error, Found, Gateway, Item, Purpose, View};

const USUAL_TOOLS: u32 = 5;
const USUAL_AFTER_USES: u32 = 3;

#[derive(Default)]
pub(crate) struct Usage {
    journal: Mutex<Journal>,
    lessons: KnownLessons,
    /// Held from when records leave the journal until they are stored, so that an erasure misses none of them.
    writing: tokio::sync::Mutex<()>,
}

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
        let _writing = self.usage.writing.lock().await;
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
        for (owner, _) in searches.iter().filter(|(_, record)| record.tool.is_some()) {
            self.usage.lessons.outdate(owner).await;
        }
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
        let _writing = self.upkeep.usage.writing.lock().await;
        self.upkeep.usage.journal.lock().forget(owner);
        let erased = self.store().forget_usage(owner).await?;
        self.upkeep.usage.lessons.forget(owner).await;
        Ok(erased)
    }
}
