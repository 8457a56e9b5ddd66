//! A platform's list of apps, and the actions of those that someone has connected: from the store, and then afresh.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use toolcrib_catalog::Naming;
use toolcrib_config::Config;
use toolcrib_mcp::{Json, to_json};
use toolcrib_sources::platforms::{self, App, Platform};
use toolcrib_store::{AccountState, Owner};
use xxhash_rust::xxh3::xxh3_128;

use super::{Draft, Lists, Upkeep, off_thread};
use crate::accounts::Connector;
use crate::source::{Indexed, Kind, PlatformPart, as_lines, descriptions, placeholder};
use crate::{Purpose, Source, Status};

const RETRY: Duration = Duration::from_secs(60);

impl Upkeep {
    /// The platforms' sources for this config: those of `before` where nothing has changed, else a list yet to be had.
    pub(super) fn platform_sources(self: &Arc<Self>, config: &Config, before: &[Source]) -> Vec<Source> {
        let mut sources = Vec::new();
        for settings in &config.platforms {
            let known = sources.len();
            let is_its = |source: &&Source| source.platform().is_some_and(|part| part.platform.settings() == settings);
            sources.extend(before.iter().filter(is_its).cloned());
            if sources.len() == known {
                let part = PlatformPart::new(platforms::open(settings), None);
                self.spawn(self.clone().open_platform(part.clone()));
                sources
                    .push(Source { status: Status::Listing, ..Source::new(Kind::Platform(part), Indexed::default()) });
            }
        }
        sources
    }

    /// It counts as listed once the apps that are already connected have their tools.
    async fn open_platform(self: Arc<Self>, directory: PlatformPart) {
        let status = self.renew(directory.clone(), true).await;
        if !self.options.serves_many {
            self.read_accounts(&Owner::operator(), true).await;
        }
        for account in self.store.accounts(None).await.unwrap_or_default() {
            if account.state == AccountState::Active && self.options.purpose != Purpose::Query {
                self.load_actions(&account.key.app, &account.key.provider).await;
            }
        }
        self.change_part(&directory, Lists::Now, |source| source.status = status).await;
    }

    /// Does nothing if the app has been loaded, or is not this platform's.
    pub async fn load_actions(self: &Arc<Self>, app: &str, provider: &str) {
        let missing = || {
            let snapshot = self.current.borrow();
            let Connector::Platform { platform, .. } =
                &snapshot.homes.get(app).filter(|home| home.provider == provider)?.connector
            else {
                return None;
            };
            let is_loaded =
                snapshot.sources.iter().filter_map(Source::platform).any(|part| part.is(platform, Some(app)));
            (!is_loaded).then(|| PlatformPart::new(platform.clone(), Some(app.into())))
        };
        if missing().is_some() {
            let _only_one = self.loading.lock(app.to_owned()).await;
            if let Some(part) = missing() {
                self.renew(part, false).await;
            }
        }
    }

    pub(super) async fn renew_due_platforms(self: &Arc<Self>) {
        for source in &mut self.draft.lock().await.sources {
            if let Kind::Platform(part) = &mut source.kind
                && part.due_at.take_if(|at| *at <= Instant::now()).is_some()
            {
                let (upkeep, part) = (self.clone(), part.clone());
                self.spawn(async move { drop(upkeep.renew(part, false).await) });
            }
        }
    }

    /// Returns the part's new status, which with `is_opening` is left to the caller to publish.
    async fn renew(&self, mut part: PlatformPart, is_opening: bool) -> Status {
        let (platform, operator) = (part.platform.clone(), Owner::operator());
        let (settings, lists) =
            (platform.settings(), if part.hash.is_none() { Lists::Now } else { Lists::AtNextRefresh });
        let key = format!("{} {}", settings.fingerprint(), part.app.as_deref().unwrap_or_default());
        // Another process may have fetched it. One that is old is served first, and fetched anew on the next round.
        let stored = self.store.listing(&operator, &key).await.ok().flatten().filter(|stored| {
            self.options.purpose != Purpose::Index && (part.hash.is_none() || stored.age < settings.refresh)
        });
        let (listing, wait) = match stored {
            Some(stored) => (Ok(stored.json), settings.refresh.saturating_sub(stored.age)),
            None => match fetch(&*platform, part.app.as_deref()).await {
                Ok(json) => {
                    self.store
                        .put_listing(&operator, &key, &json)
                        .await
                        .unwrap_or_else(|error| self.warn(&error.to_string()));
                    (Ok(json), settings.refresh)
                }
                Err(why) => (Err(why), RETRY.min(settings.refresh)),
            },
        };
        part.due_at = Some(Instant::now() + wait);
        let status = listing.as_ref().map_or_else(|why| Status::Failed(why.clone()), |_| Status::Ready);
        listing.as_ref().inspect_err(|why| self.warn(&format!("`{}` is unavailable: {why}", part.name()))).ok();

        let (config, mut built) = (self.current.borrow().config.clone(), None);
        if let Ok(json) = listing
            && part.hash.replace(xxh3_128(json.as_bytes())) != part.hash
        {
            let indexed;
            (part, indexed) = off_thread(move || index(part, &json, &config)).await;
            built = Some(indexed);
        }
        let change = |source: &mut Source| {
            if let Some(indexed) = built {
                let left_out = indexed
                    .set
                    .set_aside()
                    .iter()
                    .map(|bad| format!("`{}`: a tool is left out: {}", part.name(), bad.reason));
                (source.warnings, source.indexed, source.vectors) = (left_out.collect(), Arc::new(indexed), None);
            }
            source.kind = Kind::Platform(part.clone());
            source.status = if is_opening { Status::Listing } else { status.clone() };
        };
        self.change_part(&part, lists, change).await;
        status
    }

    /// Adds the part's source if it is new, unless its platform has left the config meanwhile.
    async fn change_part(&self, part: &PlatformPart, lists: Lists, change: impl FnOnce(&mut Source)) {
        let mut draft = self.draft.lock().await;
        let position = |draft: &Draft, app| {
            draft.sources.iter().position(|source| source.platform().is_some_and(|other| other.is(&part.platform, app)))
        };
        if position(&draft, None).is_none() {
            return;
        }
        let at = position(&draft, part.app.as_deref()).unwrap_or_else(|| {
            draft.sources.push(Source::new(Kind::Platform(part.clone()), Indexed::default()));
            draft.sources.len() - 1
        });
        change(&mut draft.sources[at]);
        self.publish(&draft, lists).await;
        self.needs_vectors.notify_one();
    }
}

async fn fetch(platform: &dyn Platform, app: Option<&str>) -> Result<String, String> {
    let listing = match app {
        Some(app) => platform.actions(app).await.map(Value::from),
        None => platform.apps().await.map(|apps| json!(apps)),
    };
    listing.map(|listing| listing.to_string()).map_err(|failure| failure.to_string())
}

fn index(mut part: PlatformPart, json: &str, config: &Config) -> (PlatformPart, Indexed) {
    let indexed = if let Some(app) = &part.app {
        let actions: Vec<Json> = serde_json::from_str(json).unwrap_or_default();
        Indexed::build(as_lines(&actions), Naming::App(app), &descriptions(config, []))
    } else {
        let mut apps: Vec<App> = serde_json::from_str(json).unwrap_or_default();
        apps.retain(|app| part.platform.settings().apps.as_ref().is_none_or(|wanted| wanted.matches(&app.name)));
        let lines: Vec<_> =
            apps.iter().map(|app| to_json(&placeholder(&app.name, &app.title, &app.description))).collect();
        let about = descriptions(
            config,
            apps.iter().map(|app| (app.name.clone(), format!("{}: {}", app.title, app.description))),
        );
        part.apps = apps.into();
        Indexed::build(as_lines(&lines), Naming::PerLine, &about)
    };
    (part, indexed)
}
