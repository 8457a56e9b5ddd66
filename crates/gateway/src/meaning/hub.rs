//! Files of a model on the Hugging Face hub, kept in the cache that the hub's other clients use.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{Method, Response, StatusCode};
use sha2::{Digest, Sha256};
use tokio::sync::watch;
use toolcrib_sources::http_client;

use super::{Meaning, temporary_beside};
use crate::upkeep::off_thread;

/// An ONNX file cannot be larger.
const MAX_BYTES: usize = 2 << 30;
const OFFLINE_ADVICE: &str = "Connect once, or name a folder that holds the model as `search.encoder`";

/// One version of a model, with the checksums of its files.
pub(super) struct Pin {
    pub commit: &'static str,
    pub sha256: &'static [(&'static str, &'static str)],
}

pub(super) struct Repository {
    folder: PathBuf,
    /// Where files that the folder lacks come from, relative to the hub.
    remote: Option<String>,
    sha256: &'static [(&'static str, &'static str)],
}

fn cache_folder(id: &str, cache: &Path) -> PathBuf {
    cache.join(format!("models--{}", id.replace(['/', '\\'], "--")))
}

impl Repository {
    pub fn folder(folder: &Path) -> Self {
        Self { folder: folder.into(), remote: None, sha256: &[] }
    }

    pub fn pinned(id: &str, cache: &Path, pin: &Pin) -> Self {
        Self { sha256: pin.sha256, ..Self::at(id, cache, pin.commit) }
    }

    fn at(id: &str, cache: &Path, commit: &str) -> Self {
        Self {
            folder: cache_folder(id, cache).join("snapshots").join(commit),
            remote: Some(format!("{id}/resolve/{commit}")),
            sha256: &[],
        }
    }

    /// The version in the cache, or else the newest.
    pub async fn latest(id: &str, cache: &Path) -> Result<Self, String> {
        let reference = cache_folder(id, cache).join("refs/main");
        if let Ok(commit) = std::fs::read_to_string(&reference) {
            return Ok(Self::at(id, cache, commit.trim()));
        }
        let response = request(Method::HEAD, &format!("{id}/resolve/main/tokenizer.json")).await?;
        let commit = response.as_ref().and_then(|response| hex_header(response, "x-repo-commit", 40));
        let commit = commit
            .ok_or("it is neither a folder nor a model on the hub with a tokenizer.json; check `search.encoder`")?;
        keep(&reference, commit.as_bytes());
        Ok(Self::at(id, cache, &commit))
    }

    pub fn has(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    /// The content of the first of these files that the model has, from disk if any is there.
    pub async fn first_of(&self, files: &[&str], progress: &watch::Sender<Meaning>) -> Result<Vec<u8>, String> {
        let pinned = |file: &str| self.sha256.iter().find(|(name, _)| *name == file).map(|(_, sum)| (*sum).to_owned());
        // A pinned file is never passed over for another that happens to be in the cache.
        let files = if files.first().is_some_and(|file| pinned(file).is_some()) { &files[..1] } else { files };
        if let Some(file) = files.iter().find(|file| self.has(file)) {
            let (path, expected) = (self.folder.join(file), pinned(file));
            let read = off_thread(move || std::fs::read(path).ok().filter(|bytes| matches(bytes, expected.as_deref())));
            match read.await {
                Some(bytes) => return Ok(bytes),
                None => tracing::warn!(
                    "{} is damaged or unreadable; it is fetched again if possible",
                    self.folder.join(file).display()
                ),
            }
        }
        for file in files {
            let Some(remote) = self.remote.as_ref().map(|remote| format!("{remote}/{file}")) else { break };
            let Some(head) = request(Method::HEAD, &remote).await? else { continue };
            // The hub's tag for a large file is its SHA-256.
            let expected = pinned(file)
                .or_else(|| hex_header(&head, "x-linked-etag", 64))
                .or_else(|| hex_header(&head, "etag", 64));
            let bytes = download(&remote, progress).await?;
            if !matches(&bytes, expected.as_deref()) {
                return Err(format!("{file} arrived with the wrong checksum; check any proxy or mirror on the way"));
            }
            keep(&self.folder.join(file), &bytes);
            return Ok(bytes);
        }
        Err(format!("it has no {}; check `search.encoder` and `search.encoder_file`", files.join(" or ")))
    }
}

pub(super) fn matches(bytes: &[u8], sha256: Option<&str>) -> bool {
    sha256.is_none_or(|expected| hex::encode(Sha256::digest(bytes)) == expected)
}

fn hex_header(response: &Response, name: &str, digits: usize) -> Option<String> {
    let value = response.headers().get(name)?.to_str().ok()?.trim_matches('"');
    (value.len() == digits && value.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| value.to_owned())
}

/// `None` where the hub has no such file. A `HEAD` stops at the hub's own answer, which carries the file's metadata.
async fn request(method: Method, path: &str) -> Result<Option<Response>, String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    if variable("HF_HUB_OFFLINE").is_some_and(|value| !matches!(value.to_lowercase().as_str(), "0" | "false")) {
        return Err(format!("it is not in the cache, and HF_HUB_OFFLINE is set. {OFFLINE_ADVICE}"));
    }
    let hub = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let redirects = if method == Method::HEAD { Policy::none() } else { Policy::default() };
    let unreachable = |error| format!("it could not be downloaded ({}). {OFFLINE_ADVICE}", http_client::cause(error));
    let client = http_client::builder()
        .redirect(redirects)
        .read_timeout(Duration::from_secs(60))
        .build()
        .map_err(unreachable)?;
    let request = client.request(method, format!("{}/{path}", hub.trim_end_matches('/')));
    let response =
        variable("HF_TOKEN").into_iter().fold(request, |request, token| request.bearer_auth(token)).send().await;
    match response.map_err(unreachable)? {
        response if response.status() == StatusCode::NOT_FOUND => Ok(None),
        response if response.status().as_u16() < 400 => Ok(Some(response)),
        response => Err(format!(
            "the hub answered {}; check the model's name, and HF_TOKEN if it is private",
            response.status()
        )),
    }
}

async fn download(path: &str, progress: &watch::Sender<Meaning>) -> Result<Vec<u8>, String> {
    let mut response = request(Method::GET, path).await?.ok_or("a file has gone from the hub")?;
    let total = response.content_length().unwrap_or_default() as usize;
    tracing::info!("downloading {path} ({:.1} MB)", total as f64 / 1e6);
    let mut bytes = Vec::with_capacity(total.min(MAX_BYTES));
    while let Some(chunk) =
        response.chunk().await.map_err(|error| format!("its download broke off ({})", http_client::cause(error)))?
    {
        bytes.extend(chunk);
        if bytes.len() > MAX_BYTES {
            return Err("it is over the limit of 2 GiB".into());
        }
        progress.send_replace(Meaning::Downloading { done: bytes.len(), total });
    }
    Ok(bytes)
}

fn keep(path: &Path, bytes: &[u8]) {
    let written = temporary_beside(path).and_then(|mut file| {
        file.write_all(bytes)?;
        file.persist(path).map_err(|error| error.error)
    });
    if let Err(error) = written {
        tracing::warn!(
            "{} cannot be written ({error}), so it is downloaded at each start; set HF_HOME to a writable folder",
            path.display()
        );
    }
}
