//! HTTP clients, all with the system's certificate roots and proxy settings.

use std::error::Error;
use std::time::Duration;

use reqwest::redirect::Policy;
use reqwest::{ClientBuilder, StatusCode};
use url::{Host, Url};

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
