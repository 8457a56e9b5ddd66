//! HTTP clients, all with the system's certificate roots and proxy settings.

use std::error::Error;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::redirect::Policy;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, StatusCode};
use toolcrib_mcp::MESSAGE_BYTES;
use url::{Host, Url};

use crate::Failure;

/// A client for public files, which follows any redirect.
pub fn builder() -> ClientBuilder {
    reqwest::Client::builder()
        .user_agent(concat!("toolcrib/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
}

/// A client for a source at `url`, whose credentials never follow a redirect to another origin.
pub fn for_source(url: &Url) -> ClientBuilder {
    let origin = url.origin();
    let redirects = Policy::custom(move |attempt| {
        let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
        if keeps_request && attempt.url().origin() == origin && attempt.previous().len() < 5 {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    // Node and uvicorn close an idle connection after 5 s. A request that met that moment would have an unknown outcome.
    let mut builder = builder().redirect(redirects).pool_idle_timeout(Duration::from_secs(4));
    if is_loopback(url) {
        builder = builder.no_proxy();
        if url.scheme() == "http" {
            builder = builder.tls_certs_only([]);
        }
    }
    builder
}

/// By the address alone. No name is looked up.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// The root cause of a failed request, without its URL, which may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn Error), |&error| error.source())
        .last()
        .map(ToString::to_string)
        .unwrap_or_default()
}

/// The client of [`for_source`], with no more settings.
pub fn to(url: &Url) -> Result<Client, Failure> {
    for_source(url).build().map_err(|error| Failure::Unavailable(cause(error)))
}

/// What a failed request says about whether it arrived.
pub(crate) fn failure(error: reqwest::Error) -> Failure {
    if error.is_connect() || error.is_builder() {
        Failure::NotSent(format!("it cannot be reached ({}); check its address, and that it is running", cause(error)))
    } else {
        Failure::Lost(format!("the connection broke ({})", cause(error)))
    }
}

/// A whole body, or `None` if it is longer than `max_bytes`.
pub(crate) async fn body(response: &mut Response, max_bytes: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > max_bytes {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// A response that has been read to its end.
pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    /// Null where the body is not JSON.
    pub fn value(&self) -> serde_json::Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

/// One request and its whole reply, bounded in time and in size.
pub async fn exchange(request: RequestBuilder, patience: Duration) -> Result<Reply, Failure> {
    let reply = async {
        let mut response = request.send().await.map_err(failure)?;
        let too_long = || Failure::Lost(format!("its reply is over the limit of {} MiB", MESSAGE_BYTES >> 20));
        let body = body(&mut response, MESSAGE_BYTES).await.map_err(failure)?.ok_or_else(too_long)?;
        Ok(Reply { status: response.status(), headers: std::mem::take(response.headers_mut()), body })
    };
    tokio::time::timeout(patience, reply).await.unwrap_or(Err(Failure::TimedOut(patience)))
}
