//! A server with OpenAI's embeddings API, as the encoder.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tokio::runtime::Handle;
use tokio_util::sync::{CancellationToken, DropGuard};
use toolcrib_config::{EmbeddingEndpoint, Search};
use toolcrib_search::{EmbeddingService, Encoder};
use toolcrib_sources::http_client;
use url::Url;

use crate::retry;
use crate::upkeep::off_thread;

/// The most that Text Embeddings Inference takes by default. Other servers take more.
const TEXTS_IN_REQUEST: usize = 32;
const BATCH_RETRIES: u32 = 4;
const QUERY_RETRIES: u32 = 1;
/// For one try at a batch: this much, and a second for each text. A local server may first have to load its model.
const BATCH_PATIENCE: Duration = Duration::from_secs(15);
/// After a query has failed, others do not try for this long, so that they do not each wait out the timeout.
const REST: Duration = Duration::from_secs(5);

pub(super) async fn connect(settings: &Search, endpoint: &EmbeddingEndpoint) -> Result<Encoder, String> {
    let (settings, endpoint) = (settings.clone(), endpoint.clone());
    off_thread(move || {
        let service = Service::start(endpoint).map_err(blame)?;
        let name = format!("{}\0{}", service.api.url, service.api.settings.model);
        Encoder::served_by(Box::new(service), &name, settings.query_prefix, settings.tool_prefix)
            .map_err(|error| error.to_string())
    })
    .await
}

fn blame(what: String) -> String {
    format!("the embeddings endpoint {what}")
}

/// Search is synchronous, so requests run on a thread of their own. Any thread may then wait for one, even a runtime's.
struct Service {
    api: Arc<Api>,
    runtime: Handle,
    failed: Mutex<Option<(Instant, String)>>,
    _stop_thread: DropGuard,
}

struct Api {
    settings: EmbeddingEndpoint,
    url: Url,
    key: Option<String>,
    client: reqwest::Client,
}

#[derive(Deserialize)]
struct Answer {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Service {
    fn start(settings: EmbeddingEndpoint) -> Result<Self, String> {
        let api = Arc::new(Api::new(settings)?);
        let unstarted = |error| format!("got no thread to run on ({error})");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unstarted)?;
        let (handle, stop) = (runtime.handle().clone(), CancellationToken::new());
        let stopped = stop.clone().cancelled_owned();
        std::thread::Builder::new().spawn(move || runtime.block_on(stopped)).map_err(unstarted)?;
        Ok(Self { api, runtime: handle, failed: Mutex::default(), _stop_thread: stop.drop_guard() })
    }

    fn embed(&self, texts: Vec<String>, retries: u32, patience: Duration) -> Result<Vec<Vec<f32>>, String> {
        let (api, (sender, outcome)) = (self.api.clone(), std::sync::mpsc::channel());
        let task = self.runtime.spawn(async move { sender.send(api.embed(texts, retries).await) });
        let outcome = outcome.recv_timeout(patience).unwrap_or_else(|_| {
            Err(format!("gave no vector within {patience:?}; check it, or raise `search.endpoint.timeout`"))
        });
        task.abort();
        outcome.map_err(blame)
    }
}

impl EmbeddingService for Service {
    fn embed_batch(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, String> {
        let requests =
            texts.chunks(TEXTS_IN_REQUEST).map(|texts| self.embed(texts.into(), BATCH_RETRIES, Duration::MAX));
        Ok(requests.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn embed_query(&self, text: String) -> Result<Vec<f32>, String> {
        if let Some((_, why)) = self.failed.lock().as_ref().filter(|(at, _)| at.elapsed() < REST) {
            return Err(why.clone());
        }
        let outcome = self.embed(vec![text], QUERY_RETRIES, self.api.settings.timeout.0);
        *self.failed.lock() = outcome.as_ref().err().map(|why| (Instant::now(), why.clone()));
        Ok(outcome?.concat())
    }

    fn failure(&self) -> Option<String> {
        self.failed.lock().as_ref().map(|(_, why)| why.clone())
    }
}

impl Api {
    fn new(settings: EmbeddingEndpoint) -> Result<Self, String> {
        let url = Url::parse(&settings.base_url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut url = url.ok_or("has a `base_url` that is not an http:// or https:// address")?;
        url.set_path(&format!("{}/embeddings", url.path().trim_end_matches('/')));
        let key_in = |name: &String| {
            std::env::var(name).ok().filter(|key| !key.is_empty()).ok_or_else(|| format!("needs a key; set {name}"))
        };
        let key = settings.api_key_env.as_ref().map(key_in).transpose()?;
        let client = http_client::for_source(&url).build().map_err(http_client::cause)?;
        Ok(Self { settings, url, key, client })
    }

    async fn embed(&self, mut texts: Vec<String>, retries: u32) -> Result<Vec<Vec<f32>>, String> {
        // One empty text would fail the whole request.
        texts.iter_mut().filter(|text| text.trim().is_empty()).for_each(|text| text.push('-'));
        let mut body = json!({"model": self.settings.model, "input": texts, "encoding_format": "float"});
        if let Some(dimensions) = self.settings.dimensions {
            body["dimensions"] = dimensions.get().into();
        }
        let patience = BATCH_PATIENCE + Duration::from_secs(texts.len() as u64);
        let request = || {
            let request = self.client.post(self.url.clone()).timeout(patience).json(&body);
            self.key.iter().fold(request, |request, key| request.bearer_auth(key))
        };
        let Answer { mut data } = retry::send(request, self.key.as_deref(), retries).await?;
        if data.len() != texts.len() {
            return Err(format!("gave {} vectors for {} texts; check its `model`", data.len(), texts.len()));
        }
        if self.settings.dimensions.is_some_and(|asked| data.iter().any(|item| item.embedding.len() != asked.get())) {
            return Err("cannot give vectors of that length; remove `search.endpoint.dimensions`".into());
        }
        data.sort_by_key(|item| item.index);
        Ok(data.into_iter().map(|item| item.embedding).collect())
    }
}
