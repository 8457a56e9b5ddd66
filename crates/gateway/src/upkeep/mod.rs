//! The background work that keeps snapshots current. All that is mutable in a gateway lives here.

mod apis;
mod approval;
mod catalog_cache;
mod files;
mod in_process;
mod platforms;
mod reload;
mod servers;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use tokio::sync::{Mutex, Notify, broadcast, watch};
use tokio::time::{Instant, sleep};
use tokio_util::sync::{CancellationToken, DropGuard};
use toolcrib_config::{Config, Mode};
use toolcrib_search::Encoder;
use toolcrib_sources::mcp::{Supervisor, ancestor_configs};
use toolcrib_store::{KeyedLocks, Owner, Store};

use self::apis::ApiKeepers;
use self::files::Stamps;
pub use self::in_process::Registration;
use self::servers::Keeper;
use crate::accounts::{KnownAccounts, Pages};
use crate::ask::Selectors;
use crate::caller::KnownUsers;
use crate::enrich::Loader;
use crate::health::Health;
use crate::observation::Observation;
use crate::usage::Usage;
use crate::{Meaning, OpenError, Options, Purpose, Snapshot, Source, meaning};

/// How often files are checked for changes, and servers for idleness.
const TICK: Duration = Duration::from_millis(500);

pub(crate) struct Upkeep {
    pub options: Options,
    pub config_name: String,
    pub store: Store,
    pub supervisor: Arc<Supervisor>,
    pub stopping: CancellationToken,

    /// What search and calls see.
    pub current: watch::Sender<Arc<Snapshot>>,
    /// What lists are made from.
    pub listed: watch::Sender<Arc<Snapshot>>,
    pub meaning: watch::Sender<Meaning>,
    pub newly_embedded: AtomicUsize,
    pub resource_updates: broadcast::Sender<ResourceUpdate>,

    pub users: KnownUsers,
    pub accounts: KnownAccounts,
    pub pages: Pages,
    /// By the name of a platform's app.
    loading: KeyedLocks<String>,
    pub observation: Observation,
    pub usage: Usage,
    pub examples: Loader,
    pub recorder: parking_lot::Mutex<Option<tokio::task::JoinHandle<()>>>,
    pub health: Health,
    pub selectors: Selectors,
    pub draft: Mutex<Draft>,
    /// Wakes the embedder.
    pub needs_vectors: Notify,
}

#[derive(Clone)]
pub(crate) struct ResourceUpdate {
    /// `None` where users share the server.
    pub owner: Option<Owner>,
    pub server: String,
    pub uri: String,
}

/// The makings of the next snapshot.
#[derive(Default)]
pub(crate) struct Draft {
    pub config: Arc<Config>,
    pub sources: Vec<Source>,
    pub encoder: Option<Arc<Encoder>>,
    keepers: HashMap<String, Keeper>,
    api_keepers: ApiKeepers,
    stamps: Stamps,
    /// The config has changed, and may still be being written.
    is_config_settling: bool,
}

/// When lists take up a change. Search always does at once.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lists {
    Now,
    /// The change may be the side effect of a call, which MCP does not allow to alter a list.
    AtNextRefresh,
}

impl Upkeep {
    pub async fn start(options: Options) -> Result<(Arc<Self>, DropGuard), OpenError> {
        let config_name = options.config_name();
        if !config_name.is_empty() && ancestor_configs().contains(&config_name) {
            return Err(OpenError::StartsItself(config_name));
        }
        let config = Arc::new(options.load_config()?);
        let empty = Arc::new(Snapshot::new(config.clone(), Vec::new(), None, None));
        let upkeep = Arc::new(Self {
            store: Store::new(options.store.clone()),
            supervisor: Arc::new(Supervisor::new(
                options.serves_many,
                config.http.max_processes.get(),
                config_name.clone(),
            )),
            stopping: CancellationToken::new(),
            current: watch::Sender::new(empty.clone()),
            listed: watch::Sender::new(empty),
            meaning: watch::Sender::new(Meaning::Loading),
            newly_embedded: AtomicUsize::new(0),
            resource_updates: broadcast::Sender::new(1_024),
            users: KnownUsers::default(),
            accounts: KnownAccounts::default(),
            pages: Pages::default(),
            loading: KeyedLocks::default(),
            observation: Observation::default(),
            usage: Usage::default(),
            examples: Loader::default(),
            recorder: None.into(),
            health: Health::default(),
            selectors: Selectors::default(),
            draft: Mutex::default(),
            needs_vectors: Notify::new(),
            config_name,
            options,
        });
        let stop = upkeep.stopping.clone().drop_guard();

        // The encoder loads while the sources do.
        let mut draft = upkeep.draft.lock().await;
        upkeep.spawn(meaning::keep(upkeep.clone()));
        draft.sources = upkeep.in_process_sources(&config).await;
        let mut failures = upkeep.apply(&mut draft, config).await;
        if !failures.is_empty() && draft.sources.len() == failures.len() {
            return Err(failures.remove(0));
        }
        failures.iter().for_each(|failure| upkeep.warn(&failure.to_string()));
        drop(draft);

        if upkeep.options.purpose == Purpose::Serve {
            upkeep.spawn(upkeep.clone().tick());
            upkeep.spawn(upkeep.clone().follow_examples());
            // Not cut off by a shutdown, which would lose what it had taken from the journal.
            let recorder = upkeep.clone();
            *upkeep.recorder.lock() = Some(tokio::spawn(async move {
                while recorder.stopping.run_until_cancelled(sleep(TICK)).await.is_some() {
                    tokio::join!(recorder.flush_usage(false), recorder.flush_calls());
                }
                tokio::join!(recorder.flush_usage(true), recorder.flush_calls());
            }));
        }
        Ok((upkeep, stop))
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> tokio::task::JoinHandle<Option<()>> {
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(task))
    }

    /// Logs a problem that the snapshot also records. `index` and `doctor` report those in their own words.
    pub fn warn(&self, problem: &str) {
        if self.options.purpose != Purpose::Index {
            tracing::warn!("{problem}");
        }
    }

    /// Swaps in a snapshot of the draft.
    pub async fn publish(&self, draft: &Draft, lists: Lists) {
        let (config, sources, encoder) = (draft.config.clone(), draft.sources.clone(), draft.encoder.clone());
        let previous = self.current.borrow().clone();
        let snapshot = Arc::new(off_thread(move || Snapshot::new(config, sources, encoder, Some(&previous))).await);

        if draft.sources.iter().any(Source::lacks_vectors) {
            self.meaning.send_if_modified(|meaning| {
                *meaning == Meaning::Ready && std::mem::replace(meaning, Meaning::Loading) != *meaning
            });
        }
        // In direct mode there is no search to take the change up.
        if lists == Lists::Now || draft.config.tools.mode == Mode::Direct {
            self.listed.send_replace(snapshot.clone());
        }
        self.current.send_replace(snapshot);
    }

    async fn tick(self: Arc<Self>) {
        let mut refreshed_at = Instant::now();
        if self.store.is_shared() && self.options.loads_registered {
            self.spawn(self.clone().follow_registered());
        }
        loop {
            sleep(TICK).await;
            self.reload_if_changed().await;
            self.renew_due_platforms().await;
            let snapshot = self.current.borrow().clone();
            snapshot.sources.iter().filter_map(Source::server).for_each(|server| server.upstream.stop_idle());
            if refreshed_at.elapsed() >= snapshot.config.tools.refresh.0 {
                refreshed_at = Instant::now();
                let _unchanging = self.draft.lock().await;
                let snapshot = self.current.borrow().clone();
                self.listed
                    .send_if_modified(|listed| !Arc::ptr_eq(&std::mem::replace(listed, snapshot.clone()), &snapshot));
                self.needs_vectors.notify_one();
                drop(_unchanging);
                self.store.drop_expired().await.unwrap_or_else(|error| tracing::warn!("{error}"));
            }
        }
    }
}

/// Runs work that would hold up other requests.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(value) => value,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and will drop this task too.
        Err(_) => std::future::pending().await,
    }
}
