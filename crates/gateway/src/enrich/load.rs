//! Gives each source the stored examples of its tools, and keeps up with those that another process writes.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use rayon::prelude::*;
use tokio::sync::{Mutex, OnceCell};
use toolcrib_search::{Encoder, ExampleWords, Examples, Subject, VectorKey, Vectors};
use toolcrib_store::StoreError;

use super::content_hash;
use crate::Source;
use crate::source::Indexed;
use crate::upkeep::{Lists, Upkeep, off_thread};

const POLL: Duration = Duration::from_secs(2);
/// A load is followed by a rest this many times as long, so that a long run of `enrich` takes little of a server's time.
const REST_FOR_WORK: u32 = 10;

/// A source's examples.
#[derive(Clone)]
pub(crate) struct Enriched {
    pub written: Arc<Written>,
    /// `None` until the encoder has looked at them.
    pub vectors: Option<Arc<Vectors>>,
}

pub(crate) struct Written {
    /// A tool's position with its requests, one a line.
    pub rows: Vec<(usize, String)>,
    pub vector_keys: Vec<VectorKey>,
    words: Arc<ExampleWords>,
}

#[derive(Default)]
pub(crate) struct Loader {
    loaded: Mutex<Loaded>,
    first_load: OnceCell<()>,
}

/// The revision of the store that these sources have their examples from.
#[derive(Default)]
struct Loaded {
    revision: Option<i64>,
    sources: Vec<Weak<Indexed>>,
}

impl Enriched {
    pub fn for_search(&self) -> Examples {
        Examples { words: self.written.words.clone(), vectors: self.vectors.clone() }
    }

    fn of(source: &Source, stored: &HashMap<String, String>) -> Option<Self> {
        let set = source.tools();
        let row = |position| Some((position, stored.get(&content_hash(set.tool(position)))?.clone()));
        let rows: Vec<_> = (0..if stored.is_empty() { 0 } else { set.len() }).into_par_iter().filter_map(row).collect();
        if rows.is_empty() {
            return None;
        }
        source.examples.clone().filter(|old| old.written.rows == rows).or_else(|| {
            let vector_keys = rows.iter().map(|(_, requests)| Subject::Examples(requests).key()).collect();
            let written = Written { words: Arc::new(ExampleWords::index(&rows)), vector_keys, rows };
            Some(Self { written: Arc::new(written), vectors: None })
        })
    }
}

impl Upkeep {
    pub async fn follow_examples(self: Arc<Self>) {
        self.await_examples().await;
        let mut took = Duration::ZERO;
        loop {
            tokio::time::sleep(POLL.max(took * REST_FOR_WORK)).await;
            let started = Instant::now();
            self.load_examples().await;
            took = started.elapsed();
        }
    }

    /// Waits for the first load only.
    pub async fn await_examples(&self) {
        self.examples.first_load.get_or_init(|| self.load_examples()).await;
    }

    /// Where the store fails, search goes on with the examples that it has.
    pub async fn load_examples(&self) {
        let mut loaded = self.examples.loaded.lock().await;
        self.catch_up(&mut loaded).await.unwrap_or_else(|error| tracing::debug!("{error}"));
    }

    async fn catch_up(&self, loaded: &mut Loaded) -> Result<(), StoreError> {
        let snapshot = self.current.borrow().clone();
        let is_wanted = snapshot.config.search.examples && !self.options.ignores_examples;
        let revision = if is_wanted { self.store.examples_revision().await? } else { None };
        let is_new =
            |source: &Source| loaded.sources.iter().all(|known| known.as_ptr() != Arc::as_ptr(&source.indexed));
        let is_stale = |source: &&Source| revision != loaded.revision || revision.is_some() && is_new(source);
        let stale: Vec<_> = snapshot.sources.iter().filter(is_stale).cloned().collect();

        if !stale.is_empty() {
            let stored = if revision.is_some() { self.store.examples().await? } else { HashMap::new() };
            let with_examples = move |source: Source| (Enriched::of(&source, &stored), source.indexed);
            let fresh: Vec<_> = off_thread(move || stale.into_iter().map(with_examples).collect()).await;
            let mut draft = self.draft.lock().await;
            for source in &mut draft.sources {
                if let Some((examples, _)) = fresh.iter().find(|(_, indexed)| Arc::ptr_eq(indexed, &source.indexed)) {
                    source.examples = examples.clone();
                }
            }
            // The encoder may have changed since the snapshot, and with it the meaning of vectors that were kept.
            if snapshot.searcher.encoder().map(Encoder::fingerprint)
                != draft.encoder.as_deref().map(Encoder::fingerprint)
            {
                draft.sources.iter_mut().flat_map(|source| &mut source.examples).for_each(|own| own.vectors = None);
            }
            self.publish(&draft, Lists::AtNextRefresh).await;
            self.needs_vectors.notify_one();
        }
        let sources = snapshot.sources.iter().map(|source| Arc::downgrade(&source.indexed)).collect();
        *loaded = Loaded { revision, sources };
        Ok(())
    }
}
