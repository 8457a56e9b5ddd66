//! Gets the encoder and gives every tool its vector, in the background. Search works by keywords meanwhile.

mod embed;
mod endpoint;
mod hub;
mod job;
mod model;
mod replicas;

use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use tempfile::NamedTempFile;
use tokio::time::Instant;
use toolcrib_config::{Mode, RankerChoice, Search};
use toolcrib_search::Encoder;

use self::replicas::Replicas;
use crate::Source;
use crate::upkeep::{Lists, Upkeep};

/// How long after failing to get the encoder it is tried for again.
const RETRY: Duration = Duration::from_secs(300);
/// The same for an endpoint, which may only be starting, and costs no download to try.
const ENDPOINT_RETRY: Duration = Duration::from_secs(5);

/// How far search by meaning has got.
#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// The config does not ask for it.
    Off,
    Loading,
    /// In bytes.
    Downloading {
        done: usize,
        total: usize,
    },
    /// In tools, of those that had no stored vector.
    Embedding {
        done: usize,
        total: usize,
    },
    Ready,
    Unavailable(String),
}

/// The outcome of loading the encoder that these settings name.
struct Attempt {
    settings: Search,
    at: Instant,
    outcome: Result<Arc<Encoder>, String>,
    replicas: Option<Replicas>,
}

pub(crate) async fn keep(upkeep: Arc<Upkeep>) {
    let mut attempt: Option<Attempt> = None;
    loop {
        let config = upkeep.current.borrow().config.clone();
        let retry = if config.search.endpoint.is_some() { ENDPOINT_RETRY } else { RETRY };
        if config.search.ranker != RankerChoice::Hybrid || config.tools.mode == Mode::Direct {
            upkeep.meaning.send_replace(Meaning::Off);
        } else {
            let holds = |attempt: &Attempt| {
                let is_same_encoder =
                    Search { examples: config.search.examples, ..attempt.settings.clone() } == config.search;
                is_same_encoder && (attempt.outcome.is_ok() || attempt.at.elapsed() < retry)
            };
            let mut current = match attempt.take().filter(holds) {
                Some(attempt) => attempt,
                None => load(&upkeep, &config.search).await,
            };
            if let Ok(encoder) = &current.outcome {
                embed::give_vectors(&upkeep, encoder, &mut current.replicas).await;
            }
            attempt = Some(current);
        }
        let has_failed = matches!(*upkeep.meaning.borrow(), Meaning::Unavailable(_));
        tokio::select! {
            () = upkeep.needs_vectors.notified() => {}
            () = tokio::time::sleep(retry), if has_failed => {}
        }
    }
}

async fn load(upkeep: &Upkeep, settings: &Search) -> Attempt {
    let outcome = match &settings.endpoint {
        Some(endpoint) => endpoint::connect(settings, endpoint).await,
        None => model::load(settings, &upkeep.options.folders.models, &upkeep.meaning).await,
    };
    let outcome = outcome.map(Arc::new);
    let mut draft = upkeep.draft.lock().await;
    // Vectors from one encoder mean nothing to another.
    let had_encoder = std::mem::replace(&mut draft.encoder, outcome.clone().ok()).is_some();
    if had_encoder {
        draft.sources.iter_mut().for_each(Source::drop_vectors);
        upkeep.publish(&draft, Lists::AtNextRefresh).await;
    }
    let meaning = outcome.as_ref().map_or_else(|why| Meaning::Unavailable(why.clone()), |_| Meaning::Loading);
    upkeep.meaning.send_replace(meaning);
    let replicas = outcome.as_ref().ok().and_then(|encoder| Replicas::of(&upkeep.store, encoder));
    Attempt { settings: settings.clone(), at: Instant::now(), outcome, replicas }
}

/// A file to be renamed to `path` once it is whole, so that no other process ever reads half of it.
pub(crate) fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder)?;
    tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))
}
