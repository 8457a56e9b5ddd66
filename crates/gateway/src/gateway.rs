//! The gateway object: opening it, reading from it, and closing it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::DropGuard;
use toolcrib_mcp::{Json, Object, to_json};
use toolcrib_store::{Owner, Store};

use crate::upkeep::{ResourceUpdate, Upkeep, off_thread};
use crate::{Budget, Caller, Meaning, OfferKind, OpenError, Options, Snapshot, Status, View};

/// How long after launch a request waits for servers whose tools are not known yet.
const LAUNCH_PATIENCE: Duration = Duration::from_secs(5);

/// Cheap to clone. Its background work ends with the last clone.
#[derive(Clone)]
pub struct Gateway {
    pub(crate) upkeep: Arc<Upkeep>,
    opened_at: Instant,
    _stop_upkeep: Option<Arc<DropGuard>>,
}

impl Gateway {
    /// Returns as soon as the stored catalog can be served. Servers and vectors follow in the background.
    pub async fn open(options: Options) -> Result<Self, OpenError> {
        let opened_at = Instant::now();
        let (upkeep, stop) = Upkeep::start(options).await?;
        if upkeep.current.borrow().config.platforms.is_empty() {
            // Where there are platforms, opening them does this, in the background.
            upkeep.freshen_accounts(&Owner::operator()).await;
        }
        Ok(Self { upkeep, opened_at, _stop_upkeep: Some(Arc::new(stop)) })
    }

    /// Returns once every server's process is gone.
    pub async fn shut_down(&self) {
        self.upkeep.stopping.cancel();
        let recorder = futures::future::OptionFuture::from(self.upkeep.recorder.lock().take());
        let _ = tokio::join!(self.upkeep.supervisor.shut_down(), recorder);
    }

    pub fn store(&self) -> &Store {
        &self.upkeep.store
    }

    /// What the store knows this gateway's config by.
    pub fn config_name(&self) -> &str {
        &self.upkeep.config_name
    }

    /// Lists a server again in the background, which also takes up an approval of its changes.
    pub async fn refresh_server(&self, name: &str) {
        self.upkeep.mark_stale(name).await;
    }

    /// The newest. A later change makes another, and leaves this one as it is.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.upkeep.current.borrow().clone()
    }

    /// What the caller may find and call now. It is cheap once anyone with the same access has had one.
    pub fn view(&self, caller: &Caller) -> View {
        self.view_of(self.snapshot(), caller)
    }

    fn view_of(&self, snapshot: Arc<Snapshot>, caller: &Caller) -> View {
        let access = self.access(caller, !snapshot.homes.is_empty());
        View::new(snapshot, access)
    }

    /// For the gateway's own tasks, which must not keep it alive.
    pub(crate) fn unowned(&self) -> Self {
        Self { _stop_upkeep: None, ..self.clone() }
    }

    /// Follows how far search by meaning has got.
    pub fn meaning(&self) -> watch::Receiver<Meaning> {
        self.upkeep.meaning.subscribe()
    }

    /// How many tools this process has had to embed, because the cache had no vector for them.
    pub fn newly_embedded(&self) -> usize {
        self.upkeep.newly_embedded.load(std::sync::atomic::Ordering::Relaxed)
    }

    /// Waits until no server is being listed for the first time, or until `is_enough`.
    pub async fn await_sources(&self, is_enough: impl Fn(&Snapshot) -> bool) {
        let is_settled = |snapshot: &Arc<Snapshot>| {
            is_enough(snapshot) || snapshot.sources.iter().all(|source| source.status != Status::Listing)
        };
        let _ = self.upkeep.current.subscribe().wait_for(is_settled).await;
    }

    pub(crate) async fn await_launch(&self) {
        let _ = timeout_at(self.opened_at + LAUNCH_PATIENCE, self.await_sources(|_| false)).await;
    }

    pub(crate) async fn launched_view(&self, caller: &Caller) -> View {
        self.await_launch().await;
        self.upkeep.freshen_accounts(&caller.owner).await;
        self.view(caller)
    }

    /// The view that lists are made from. It lags behind [`Gateway::view`], so that no call changes a list.
    pub(crate) fn listed_view(&self, caller: &Caller) -> View {
        let snapshot = self.upkeep.listed.borrow().clone();
        self.view_of(snapshot, caller)
    }

    /// The caller's MCP tool list, as a JSON array.
    pub async fn list_tools(&self, caller: &Caller) -> Json {
        self.await_launch().await;
        self.upkeep.freshen_accounts(&caller.owner).await;
        let view = self.listed_view(caller);
        let usual = self.usual_tools(caller, &view, Budget::Mcp).await;
        let mut widened = caller.widened.as_ref().map(|ids| ids.lock().clone()).unwrap_or_default();
        widened.retain(|id| usual.iter().all(|item| item.id(&view) != id));
        off_thread(move || {
            let surface = view.surface(Budget::Mcp);
            let loaded: Vec<_> = usual
                .into_iter()
                .chain(widened.iter().filter_map(|id| view.resolve_item(id)))
                .map(|item| item.definition(&view))
                .collect();
            let is_new =
                |tool: &&Object| surface.definitions.iter().all(|listed| listed.text("name") != tool.text("name"));
            if loaded.is_empty() {
                surface.tools.clone()
            } else {
                to_json(&surface.definitions.iter().chain(loaded.iter().filter(is_new)).collect::<Vec<_>>())
            }
        })
        .await
    }

    /// What an MCP client is told at the start.
    pub async fn instructions(&self, caller: &Caller) -> String {
        if self.snapshot().config.tools.mode == toolcrib_config::Mode::Direct {
            // With no find_tools, this is the only way that a server's own instructions have to the model.
            self.await_launch().await;
        }
        let view = self.listed_view(caller);
        off_thread(move || view.instructions(Budget::Mcp)).await
    }

    /// Tells the caller's running servers that its client's roots have changed.
    pub async fn roots_changed(&self, caller: &Caller) {
        let snapshot = self.snapshot();
        let servers = snapshot.sources.iter().filter_map(|source| source.server());
        futures::future::join_all(servers.map(|server| server.upstream.roots_changed(&caller.owner))).await;
    }

    /// Follows the caller's lists and resources from now on.
    pub fn watch(&self, caller: &Caller) -> Watcher {
        let (lists, resources) = (self.upkeep.listed.subscribe(), self.upkeep.resource_updates.subscribe());
        Watcher { gateway: self.clone(), caller: caller.clone(), seen: self.listed_view(caller), lists, resources }
    }
}

/// Something that a client may want to hear of outside any call.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    ToolsChanged,
    PromptsChanged,
    ResourcesChanged,
    ResourceUpdated(String),
}

/// Follows what changes for one caller.
pub struct Watcher {
    gateway: Gateway,
    caller: Caller,
    seen: View,
    lists: watch::Receiver<Arc<Snapshot>>,
    resources: broadcast::Receiver<ResourceUpdate>,
}

impl Watcher {
    /// What has changed next. It may be nothing that this caller can see.
    pub async fn next(&mut self) -> Vec<Notice> {
        tokio::select! {
            _ = self.lists.changed() => {
                // The change may be to the caller's own plan or connections.
                if let Ok(caller) = self.gateway.caller(self.caller.owner.clone()).await {
                    self.caller = caller.with_plan(self.caller.vouched_plan.clone());
                }
                let before = std::mem::replace(&mut self.seen, self.gateway.listed_view(&self.caller));
                let differs = |kind| before.offers().list(kind).get() != self.seen.offers().list(kind).get();
                let changes = [
                    (before.surface(Budget::Mcp).tools.get() != self.seen.surface(Budget::Mcp).tools.get()).then_some(Notice::ToolsChanged),
                    differs(OfferKind::Prompt).then_some(Notice::PromptsChanged),
                    (differs(OfferKind::Resource) || differs(OfferKind::Template)).then_some(Notice::ResourcesChanged),
                ];
                changes.into_iter().flatten().collect()
            }
            update = self.resources.recv() => {
                let own = update.ok().filter(|update| update.owner.as_ref().is_none_or(|owner| *owner == self.caller.owner));
                own.map(|update| Notice::ResourceUpdated(self.seen.shown_uri(&update.server, update.uri))).into_iter().collect()
            }
        }
    }
}
