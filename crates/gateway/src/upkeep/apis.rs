//! Keeps each OpenAPI source current: a file is watched, and a URL is fetched in the background and stored.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::AbortOnDropHandle;
use toolcrib_catalog::Naming;
use toolcrib_config::{ApiSettings, Config};
use toolcrib_sources::openapi::{Api, Copies, Reading};
use toolcrib_store::{Owner, StoreError};
use xxhash_rust::xxh3::xxh3_128;

use super::files::Stamps;
use super::reload::describes_alike;
use super::servers::{FIRST_RETRY, LAST_RETRY};
use super::{Draft, Lists, Upkeep, off_thread};
use crate::source::{ApiSource, Indexed, Kind, descriptions};
use crate::{Error, OpenError, Purpose, Source, Status};

/// What looks after each API, by its name.
#[derive(Default)]
pub(super) struct ApiKeepers(HashMap<String, Keeper>);

enum Keeper {
    Watching { stamps: Stamps, document: PathBuf, references: Vec<PathBuf> },
    Fetching { _task: AbortOnDropHandle<Option<()>> },
}

impl ApiKeepers {
    /// Whether this source is an API whose files have changed since the last call.
    pub fn has_changed(&mut self, source: &Source) -> bool {
        match source.api().and_then(|api| self.0.get_mut(&api.settings.name)) {
            Some(Keeper::Watching { stamps, document, references }) => {
                stamps.renew(std::slice::from_ref(document)) | stamps.renew(references)
            }
            _ => false,
        }
    }
}

/// What is known of a stored document without keeping its text.
#[derive(PartialEq)]
struct StoredCopy {
    hash: u128,
    files: Vec<String>,
}

impl StoredCopy {
    fn of(copies: &Copies) -> Self {
        Self {
            hash: xxh3_128(serde_json::json!(copies).to_string().as_bytes()),
            files: copies.keys().cloned().collect(),
        }
    }
}

impl Upkeep {
    /// Adds the config's APIs to the draft. Returns why any file could not be loaded.
    pub(super) async fn add_apis(
        self: &Arc<Self>,
        draft: &mut Draft,
        config: &Arc<Config>,
        before: &[Source],
    ) -> Vec<OpenError> {
        let (mut keepers, mut failures) = (std::mem::take(&mut draft.api_keepers.0), Vec::new());
        for settings in &config.apis {
            let old = before.iter().find(|source| source.api().is_some_and(|api| *api.settings == *settings));
            let is_current = |old: &&Source| {
                describes_alike(&draft.config, config) && (old.status != Status::Listing || settings.file().is_none())
            };
            let (source, keeper) = match (old.filter(is_current).zip(keepers.remove(&settings.name)), settings.file()) {
                (Some((unchanged, keeper)), _) => (unchanged.clone(), keeper),
                (None, Some(path)) => {
                    let (source, keeper) = watch(Arc::new(settings.clone()), path, config, old).await;
                    if let Status::Failed(why) = &source.status {
                        failures.push(OpenError::Api(settings.name.clone(), why.clone()));
                    }
                    (source, keeper)
                }
                (None, None) => self.stored_or_awaited(Arc::new(settings.clone()), config, old).await,
            };
            self.warn_of_news(&source, old);
            draft.api_keepers.0.insert(settings.name.clone(), keeper);
            draft.sources.push(source);
        }
        failures
    }

    async fn stored_or_awaited(
        self: &Arc<Self>,
        settings: Arc<ApiSettings>,
        config: &Arc<Config>,
        old: Option<&Source>,
    ) -> (Source, Keeper) {
        let (mut source, mut known) = (old.cloned().unwrap_or_else(|| blank(&settings)), None);
        if let Ok(Some((read, copy))) = self.stored_copy(&settings, config).await {
            (source, known) = (read, Some(copy));
        }
        if source.tools().is_empty() || self.options.purpose == Purpose::Index {
            source.status = Status::Listing;
        }
        let is_due = source.status == Status::Listing || self.options.purpose == Purpose::Serve;
        let wait = if is_due { Duration::ZERO } else { settings.refresh };
        let task = self.spawn(self.clone().keep_fetching(source.clone(), settings, known, wait));
        (source, Keeper::Fetching { _task: AbortOnDropHandle::new(task) })
    }

    async fn stored_copy(
        &self,
        settings: &Arc<ApiSettings>,
        config: &Arc<Config>,
    ) -> Result<Option<(Source, StoredCopy)>, StoreError> {
        let stored = self.store.listing(&Owner::operator(), &settings.fingerprint()).await?;
        let Some(copies) = stored.and_then(|stored| serde_json::from_str(&stored.json).ok()) else { return Ok(None) };
        let copy = StoredCopy::of(&copies);
        Ok(read(settings, Reading::of_copies(copies), config).await.0.ok().map(|source| (source, copy)))
    }

    /// `good` is the version in use, and `known` its stored copy.
    async fn keep_fetching(
        self: Arc<Self>,
        mut good: Source,
        settings: Arc<ApiSettings>,
        mut known: Option<StoredCopy>,
        mut wait: Duration,
    ) {
        let mut retry = FIRST_RETRY;
        loop {
            tokio::time::sleep(wait).await;
            let config = self.draft.lock().await.config.clone();
            let was_empty = good.tools().is_empty();
            if was_empty {
                // The stored copy says which hosts are known, so a database that is down is waited for.
                match self.stored_copy(&settings, &config).await {
                    Ok(Some((read, copy))) => (good, known) = (read, Some(copy)),
                    Err(error @ StoreError::Unreachable(_)) => {
                        let waiting =
                            Source { status: Status::Failed(Error::from(error).for_caller()), ..good.clone() };
                        self.adopt_api(&settings, waiting, Lists::Now).await;
                        wait = FIRST_RETRY;
                        continue;
                    }
                    _ => {}
                }
            }
            let lists = if was_empty { Lists::Now } else { Lists::AtNextRefresh };
            let (fetched, reading) = read(&settings, Reading::afresh(), &config).await;
            let lost = known.iter().flat_map(|copy| &copy.files).find(|file| reading.unfetched.contains(file));
            let fetched = lost.map_or(fetched, |_| Err("a file that it refers to could not be fetched".into()));
            (wait, retry) = match fetched {
                Ok(_) => (settings.refresh, FIRST_RETRY),
                Err(_) => (retry.min(settings.refresh), (retry * 2).min(LAST_RETRY)),
            };
            let mut problem = None;
            match fetched.and_then(|new| keeps_its_hosts(&new, &good).map(|()| new)) {
                Ok(new) => {
                    let json = serde_json::json!(reading.copies).to_string();
                    let copy = Some(StoredCopy::of(&reading.copies));
                    if copy != known {
                        let stored = self.store.put_listing(&Owner::operator(), &settings.fingerprint(), &json).await;
                        problem = stored.err().map(|error| format!("its document is not stored: {error}"));
                        (good, known) = (new, copy.filter(|_| problem.is_none()));
                    }
                    good.status = Status::Ready;
                }
                Err(why) if good.tools().is_empty() => {
                    good.status = Status::Failed(format!("its document is unusable: {why}"))
                }
                Err(why) => {
                    good.status = Status::Ready;
                    problem = Some(format!("the earlier copy of its document stays in use, since {why}"));
                }
            }
            let mut shown = good.clone();
            shown.warnings.extend(problem.map(|problem| format!("API `{}`: {problem}", settings.name)));
            self.adopt_api(&settings, shown, lists).await;
        }
    }

    async fn adopt_api(&self, settings: &Arc<ApiSettings>, mut new: Source, lists: Lists) {
        let mut draft = self.draft.lock().await;
        let is_it = |source: &&mut Source| source.api().is_some_and(|api| api.settings == *settings);
        let Some(old) = draft.sources.iter_mut().find(is_it) else { return };
        let has_same_tools = Arc::ptr_eq(&old.indexed, &new.indexed);
        if has_same_tools && (&old.status, &old.warnings) == (&new.status, &new.warnings) {
            return;
        }
        if let Status::Failed(why) = &new.status {
            self.warn(&format!("API `{}` is unavailable: {why}", settings.name));
        }
        self.warn_of_news(&new, Some(old));
        new.vectors = old.vectors.clone().filter(|_| has_same_tools);
        new.examples = old.examples.clone().filter(|_| has_same_tools);
        *old = new;
        self.publish(&draft, lists).await;
        self.needs_vectors.notify_one();
    }

    fn warn_of_news(&self, new: &Source, old: Option<&Source>) {
        let is_news = |warning: &&String| old.is_none_or(|old| !old.warnings.contains(warning));
        new.warnings.iter().filter(is_news).for_each(|warning| self.warn(warning));
    }
}

async fn watch(
    settings: Arc<ApiSettings>,
    document: PathBuf,
    config: &Arc<Config>,
    old: Option<&Source>,
) -> (Source, Keeper) {
    let mut stamps = Stamps::default();
    stamps.renew(std::slice::from_ref(&document));
    let (source, Reading { files: references, .. }) = read(&settings, Reading::afresh(), config).await;
    stamps.renew(&references);
    // A file caught half written keeps the tools that it had.
    let source = source.unwrap_or_else(|why| Source {
        status: Status::Failed(format!("its document is unusable: {why}")),
        ..old.cloned().unwrap_or_else(|| blank(&settings))
    });
    (source, Keeper::Watching { stamps, document, references })
}

/// Whoever controls a document's URL must not be able to send the credentials elsewhere.
fn keeps_its_hosts(new: &Source, old: &Source) -> Result<(), String> {
    let [new, old] = [new, old].map(|source| source.api().and_then(|source| source.api.as_deref()));
    match new.zip(old).map(|(new, old)| new.new_origins(old)).filter(|origins| !origins.is_empty()) {
        Some(origins) => Err(format!(
            "the new one sends credentials somewhere new. If that is right, add `allow_origins = {}` to its settings",
            serde_json::json!(origins)
        )),
        None => Ok(()),
    }
}

fn blank(settings: &Arc<ApiSettings>) -> Source {
    Source::new(Kind::Api(ApiSource { settings: settings.clone(), api: None }), Indexed::default())
}

async fn read(
    settings: &Arc<ApiSettings>,
    mut reading: Reading,
    config: &Arc<Config>,
) -> (Result<Source, String>, Reading) {
    let (settings, config) = (settings.clone(), config.clone());
    off_thread(move || {
        let source = Api::open(settings.clone(), &mut reading).map(|(api, definitions)| {
            let name = &settings.name;
            let descriptions = descriptions(&config, [(name.clone(), api.description().to_owned())]);
            let indexed = Indexed::build(definitions.into(), Naming::App(name), &descriptions);
            let set_aside =
                indexed.set.set_aside().iter().map(|bad| format!("an operation is skipped: {}", bad.reason));
            let warnings =
                api.warnings().into_iter().chain(set_aside).map(|text| format!("API `{name}`: {text}")).collect();
            Source { warnings, ..Source::new(Kind::Api(ApiSource { settings, api: Some(Arc::new(api)) }), indexed) }
        });
        (source, reading)
    })
    .await
}
