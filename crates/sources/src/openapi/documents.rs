//! Reads a document and what it refers to, from disk or the network, within what the operator allows.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use toolcrib_config::ApiSettings;
use toolcrib_openapi::{DOCUMENT_BYTES, Request, decode};
use url::Url;

use super::exchange::Http;

/// For all the fetches of one reading.
const PATIENCE: Duration = Duration::from_secs(120);

/// What was fetched, by URL. The document itself is under the empty key, since its URL may hold a secret.
pub type Copies = BTreeMap<String, String>;

/// One reading of a document.
pub struct Reading {
    pub copies: Copies,
    /// The local files that it refers to.
    pub files: Vec<PathBuf>,
    /// The URLs that it refers to, and that gave nothing.
    pub unfetched: Vec<String>,
    /// `None` where only `copies` are read.
    network: Option<(std::sync::Arc<Http>, Instant)>,
}

impl Reading {
    /// Fetches what is at a URL, and keeps it in `copies`.
    pub fn afresh() -> Self {
        Self { network: Some((Default::default(), Instant::now() + PATIENCE)), ..Self::of_copies(Copies::new()) }
    }

    /// Fetches nothing. Local files are still read.
    pub fn of_copies(copies: Copies) -> Self {
        Self { copies, files: Vec::new(), unfetched: Vec::new(), network: None }
    }

    pub(super) fn text(&mut self, settings: &ApiSettings, url: &Url) -> Result<String, String> {
        let is_main = *url == settings.document;
        if !is_main && !may_refer_to(settings, url) {
            return Err("it is outside the document; add its folder or address to `allow_references`".into());
        }
        if url.scheme() == "file" {
            let path = url.to_file_path().map_err(|()| "it is not a local path")?;
            self.files.extend((!is_main).then(|| path.clone()));
            return decode(read_file(&path).map_err(|why| format!("{} cannot be read: {why}", path.display()))?);
        }
        let key = if is_main { "" } else { url.as_str() };
        let Some((http, deadline)) = self.network.clone() else {
            return self.copies.remove(key).ok_or_else(|| "it has not been fetched yet".into());
        };
        let (settings, url, (sender, fetched)) = (settings.clone(), url.clone(), tokio::sync::oneshot::channel());
        // As a task, so that a shutdown ends the wait.
        tokio::spawn(async move { sender.send(fetch(&http, &settings, url, deadline).await) });
        let fetched = fetched.blocking_recv().map_err(|_| "toolcrib is shutting down")?;
        let text = decode(fetched.inspect_err(|_| self.unfetched.extend((!is_main).then(|| key.into())))?)?;
        self.copies.insert(key.into(), text.clone());
        Ok(text)
    }
}

/// A document at a URL may refer to its own origin, and never to a local file.
fn may_refer_to(settings: &ApiSettings, url: &Url) -> bool {
    let mut allowed = settings.allow_references.iter().filter(|allowed| allowed.scheme() == url.scheme());
    if url.scheme() == "file" {
        // A link within an allowed folder must not lead out of it.
        let real = |url: &Url| url.to_file_path().ok().map(|path| path.canonicalize().unwrap_or(path));
        let is_under =
            |folder: &Url| real(url).zip(real(folder)).is_some_and(|(file, folder)| file.starts_with(folder));
        return settings.file().is_some() && allowed.any(is_under);
    }
    url.origin() == settings.document.origin()
        || allowed.any(|allowed| allowed.origin() == url.origin() && Path::new(url.path()).starts_with(allowed.path()))
}

fn read_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(std::io::Error::other("it is not a regular file"));
    }
    if metadata.len() > DOCUMENT_BYTES as u64 {
        return Err(std::io::Error::other(too_large()));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    std::fs::File::open(path)?.take(DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn fetch(http: &Http, settings: &ApiSettings, url: Url, deadline: Instant) -> Result<Vec<u8>, String> {
    // The operator's headers are for the API, and a document is often kept elsewhere.
    let is_at_api = settings.base_url.as_ref().is_some_and(|base| base.origin() == url.origin());
    let is_main = url == settings.document;
    let request = Request::get(url, if is_at_api { &settings.headers } else { &[] })?;
    let patience = deadline.saturating_duration_since(Instant::now());
    let answer = http.exchange(request, DOCUMENT_BYTES, patience, |next| is_main || may_refer_to(settings, next)).await;
    match answer.map_err(|failure| format!("it cannot be fetched: {failure}"))? {
        answer if answer.status.is_success() => answer.body.ok_or_else(too_large),
        answer => Err(format!("it cannot be fetched: the server answered {}; check the address", answer.status)),
    }
}

fn too_large() -> String {
    format!("it is over the limit of {} MiB; split it", DOCUMENT_BYTES >> 20)
}
