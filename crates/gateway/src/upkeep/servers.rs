//! Keeps each MCP server's listing current: from the store at first, then from the server whenever it is up.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_catalog::Naming;
use toolcrib_config::{Config, Launch, Server};
use toolcrib_sources::Failure;
use toolcrib_sources::mcp::{Event, Listing, Upstream};
use toolcrib_store::Owner;
use xxhash_rust::xxh3::xxh3_128;

use super::reload::describes_alike;
use super::{Draft, Lists, ResourceUpdate, Upkeep, off_thread};
use crate::accounts::server_home;
use crate::source::{Indexed, Kind, ServerSource, as_lines, descriptions, placeholder};
use crate::{Purpose, Source, Status};

/// A server that no one calls is started this often, to see whether its tools have changed.
const MAX_AGE: Duration = Duration::from_secs(24 * 3600);
/// Servers that register tools one by one send a notice for each.
const DEBOUNCE: Duration = Duration::from_millis(100);
pub(super) const FIRST_RETRY: Duration = Duration::from_secs(2);
pub(super) const LAST_RETRY: Duration = Duration::from_secs(600);

/// The task that looks after one server. It ends when this is dropped.
pub(super) struct Keeper {
    is_stale: Arc<Notify>,
    _task: AbortOnDropHandle<Option<()>>,
}

impl Upkeep {
    /// The source for a configured server. It keeps whatever it can of `old`, a running process above all.
    pub(super) async fn server_source(
        self: &Arc<Self>,
        draft: &mut Draft,
        config: &Config,
        settings: &Server,
        old: Option<&Source>,
    ) -> Source {
        let old_server = old.and_then(Source::server);
        if let Some(unchanged) = old.filter(|_| {
            old_server.is_some_and(|old| *old.settings == *settings) && describes_alike(&draft.config, config)
        }) {
            return unchanged.clone();
        }
        let settings = Arc::new(settings.clone());
        let (upstream, is_stale) = match old_server.zip(draft.keepers.remove(&settings.name)) {
            Some((old, keeper)) => (old.upstream.clone(), keeper.is_stale),
            None => self.new_upstream(&settings),
        };

        let blank = ServerSource {
            settings: settings.clone(),
            upstream,
            listing: None,
            held: Default::default(),
            wants_sign_in: false,
        };
        let stored = self.store.listing(&Owner::operator(), &settings.fingerprint()).await.unwrap_or_else(|error| {
            if draft.keepers.is_empty() {
                self.warn(&format!("{error}. Until then, every server is started at each launch"));
            }
            None
        });
        let mut source = Source::new(Kind::Server(blank.clone()), Indexed::default());
        if let Some(stored) = &stored {
            source = self.with_listing(source, &stored.json, config).await;
        }
        if source.listing().is_none() || self.options.purpose == Purpose::Index {
            source.status = Status::Listing;
        }
        let is_cheap_or_old = matches!(settings.launch, Launch::Endpoint(_))
            || stored.as_ref().is_some_and(|stored| stored.age > MAX_AGE);
        let is_due = source.status == Status::Listing || (self.options.purpose == Purpose::Serve && is_cheap_or_old);
        let known = stored.filter(|_| source.listing().is_some()).map(|stored| xxh3_128(stored.json.as_bytes()));
        let task = self.spawn(self.clone().keep(blank, is_stale.clone(), is_due, known));
        draft.keepers.insert(settings.name.clone(), Keeper { is_stale, _task: AbortOnDropHandle::new(task) });
        source
    }

    fn new_upstream(&self, settings: &Arc<Server>) -> (Arc<Upstream>, Arc<Notify>) {
        let is_stale = Arc::new(Notify::new());
        let (mark_stale, updates, name) = (is_stale.clone(), self.resource_updates.clone(), settings.name.clone());
        let report = move |event| match event {
            Event::ListsMayHaveChanged => mark_stale.notify_one(),
            Event::ResourceUpdated { owner, uri } => {
                drop(updates.send(ResourceUpdate { owner, server: name.clone(), uri }))
            }
        };
        (Arc::new(Upstream::new(settings.clone(), self.supervisor.clone(), report)), is_stale)
    }

    /// `known` is the hash of the listing that the source has now.
    async fn keep(
        self: Arc<Self>,
        server: ServerSource,
        is_stale: Arc<Notify>,
        mut is_due: bool,
        mut known: Option<u128>,
    ) {
        let ServerSource { settings, upstream, .. } = &server;
        let (operator, fingerprint) = (Owner::operator(), settings.fingerprint());
        let (mut lists, mut retry, mut listed_at) = (Lists::Now, None, Instant::now());
        let mut is_first = true;
        loop {
            let fetched = match is_due {
                true => self.list(&server).await.map(Some),
                // Another toolcrib may have listed it, or the operator approved a change.
                false if !is_first => {
                    Ok(self.store.listing(&operator, &fingerprint).await.ok().flatten().map(|stored| stored.json))
                }
                false => Ok(None),
            };
            match fetched {
                Ok(None) => {}
                Ok(Some(json)) => {
                    let hash = xxh3_128(json.as_bytes());
                    let is_new = known.replace(hash) != Some(hash);
                    if is_due && (is_new || is_first || listed_at.elapsed() > MAX_AGE) {
                        // The store was reported at launch if it cannot be used.
                        let _ = self.store.put_listing(&operator, &fingerprint, &json).await;
                        listed_at = Instant::now();
                    }
                    retry = retry.filter(|_| !is_due);
                    self.adopt(&settings.name, json, is_new, lists).await;
                }
                Err(failure) => {
                    retry = Some(retry.map_or(FIRST_RETRY, |wait: Duration| (wait * 2).min(LAST_RETRY)));
                    self.record_failure(&settings.name, &failure).await;
                }
            }
            is_first = false;

            let refresh = self.current.borrow().config.tools.refresh.0;
            let was_told = timeout(retry.unwrap_or(refresh), is_stale.notified()).await.is_ok();
            if was_told {
                sleep(DEBOUNCE).await;
            }
            is_due = was_told || retry.is_some() || upstream.is_up_for(&operator) || listed_at.elapsed() > MAX_AGE;
            lists = if known.is_some() { Lists::AtNextRefresh } else { Lists::Now };
        }
    }

    async fn list(&self, server: &ServerSource) -> Result<String, Failure> {
        let credential = self.credential_for_listing(&server.settings.name, server_home(server)).await;
        Ok(toolcrib_mcp::to_json(&server.upstream.list(credential.as_ref()).await?).get().to_owned())
    }

    /// For a server that has not been listed for want of the account that the operator now has.
    pub async fn list_after_sign_in(&self, name: &str) {
        let snapshot = self.current.borrow().clone();
        let waiting = snapshot
            .sources
            .iter()
            .filter_map(Source::server)
            .find(|server| server.settings.name == name && server.wants_sign_in);
        if let Some(Err(failure)) = futures::future::OptionFuture::from(waiting.map(|server| self.relist(server))).await
        {
            self.record_failure(name, &failure).await;
        }
    }

    /// Has a server's keeper start its next round now.
    pub async fn mark_stale(&self, name: &str) {
        self.draft.lock().await.keepers.get(name).inspect(|keeper| keeper.is_stale.notify_one());
    }

    /// Lists a server now, outside its keeper's rounds.
    pub async fn relist(&self, server: &ServerSource) -> Result<(), Failure> {
        let json = self.list(server).await?;
        let _ = self.store.put_listing(&Owner::operator(), &server.settings.fingerprint(), &json).await;
        self.adopt(
            &server.settings.name,
            json,
            true,
            if server.listing.is_some() { Lists::AtNextRefresh } else { Lists::Now },
        )
        .await;
        Ok(())
    }

    async fn adopt(&self, name: &str, json: String, is_new: bool, lists: Lists) {
        let find = |source: &Source| source.server().is_some_and(|server| server.settings.name == name);
        let Some(old) = self.draft.lock().await.sources.iter().find(|source| find(source)).cloned() else { return };
        let config = self.current.borrow().config.clone();
        let may_be_approved = old.server().is_some_and(|server| server.settings.hold_changes);
        let mut new =
            if is_new || may_be_approved { self.with_listing(old.clone(), &json, &config).await } else { old.clone() };
        new.status = Status::Ready;
        let outward = |source: &Source| {
            (
                source.status.clone(),
                source.warnings.clone(),
                source.listing().map(|listing| listing.instructions.clone()),
            )
        };
        if !is_new && outward(&new) == outward(&old) {
            return;
        }
        new.warnings.iter().filter(|warning| !old.warnings.contains(warning)).for_each(|warning| self.warn(warning));

        let mut draft = self.draft.lock().await;
        let Some(source) = draft.sources.iter_mut().find(|source| find(source)) else { return };
        // A reload may have come meanwhile, whose settings must not be put back.
        if let Some((now, before)) = source.server().zip(old.server())
            && !Arc::ptr_eq(&now.settings, &before.settings)
        {
            drop(draft);
            return Box::pin(self.adopt(name, json, is_new, lists)).await;
        }
        new.examples = source.examples.clone().filter(|_| Arc::ptr_eq(&source.indexed, &new.indexed));
        new.vectors = source.vectors.clone().filter(|_| Arc::ptr_eq(&source.indexed, &new.indexed));
        *source = new;
        self.publish(&draft, lists).await;
        self.needs_vectors.notify_one();
    }

    async fn record_failure(&self, name: &str, failure: &Failure) {
        let mut draft = self.draft.lock().await;
        let Some(source) = draft.sources.iter_mut().find(|source| source.server().is_some() && source.name() == name)
        else {
            return;
        };
        let (mut why, mut lists) = (failure.to_string(), Lists::AtNextRefresh);
        let mut is_news = !matches!(source.status, Status::Failed(_));
        if let (Failure::SignIn, Kind::Server(server)) = (failure, &mut source.kind) {
            why = format!("{why}; run `toolcrib connect {name}`, or give it a token in `headers`");
            is_news |= !std::mem::replace(&mut server.wants_sign_in, true);
            // Only the operator's sign-in brings its tools, so no one else is asked for theirs.
            if is_news && server.listing.is_none() && !self.options.serves_many {
                let line = toolcrib_mcp::to_json(&placeholder(name, name, &server.settings.description));
                source.indexed = Arc::new(Indexed::build(as_lines(&[line]), Naming::PerLine, &Default::default()));
                (source.vectors, lists) = (None, Lists::Now);
                self.needs_vectors.notify_one();
            }
        }
        source.status = Status::Failed(why.clone());
        if is_news {
            self.warn(&format!("server `{name}` is unavailable: {why}"));
            self.publish(&draft, lists).await;
        }
    }

    /// The source with this listing in place of its own. A stored listing that cannot be read changes nothing.
    async fn with_listing(&self, mut source: Source, json: &str, config: &Config) -> Source {
        let (Kind::Server(server), Ok(mut listing)) = (&mut source.kind, serde_json::from_str::<Listing>(json)) else {
            return source;
        };
        let settings = server.settings.clone();
        server.held = self.review(&settings, &mut listing).await;

        let has_same_tools = server
            .listing
            .as_ref()
            .is_some_and(|old| old.tools.iter().map(|tool| tool.get()).eq(listing.tools.iter().map(|tool| tool.get())));
        if !has_same_tools {
            let (settings, lines, earlier) = (settings.clone(), as_lines(&listing.tools), source.indexed.clone());
            let descriptions = descriptions(config, [(settings.name.clone(), settings.description.clone())]);
            source.indexed = Arc::new(
                off_thread(move || {
                    let naming =
                        if settings.prefix { Naming::App(&settings.name) } else { Naming::Unprefixed(&settings.name) };
                    earlier.revise(lines, naming, &descriptions)
                })
                .await,
            );
        }

        let name = &settings.name;
        let set_aside = source.indexed.set.set_aside().iter().map(|bad| format!("a tool is left out: {}", bad.reason));
        let held = (!server.held.is_empty()).then(|| {
            let tools = server.held.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
            format!("new or changed tools are held until `toolcrib changes --approve {name}`: {tools}")
        });
        let warnings = listing.warnings.iter().cloned().chain(set_aside).chain(held);
        source.warnings = warnings.map(|warning| format!("server `{name}`: {warning}")).collect();
        (server.listing, server.wants_sign_in) = (Some(Arc::new(listing)), false);
        source
    }
}
