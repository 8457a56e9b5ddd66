//! Who may use the HTTP server, and as whom.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use toolcrib_config::Http;
use toolcrib_gateway::Caller;
use toolcrib_sources::http_client::is_loopback;
use toolcrib_store::{Owner, Store, StoreError};
use url::Url;

use super::{Refused, Server};

/// How long a key is trusted without asking the store, and so how long a revoked one may still work.
const KEY_CACHE: Duration = Duration::from_secs(1);

pub struct Access {
    settings: Http,
    is_on_loopback: bool,
    known_keys: Mutex<HashMap<String, (Owner, Instant)>>,
}

impl Access {
    pub fn new(settings: Http, address: SocketAddr) -> Self {
        Self { settings, is_on_loopback: address.ip().is_loopback(), known_keys: Mutex::default() }
    }

    /// Whom a request with no key is from, if it is let in.
    pub fn keyless_owner(&self) -> Option<Owner> {
        // Another host name means a proxy in front, through which anyone may come.
        let is_local = self.is_on_loopback && self.settings.allowed_hosts.is_empty();
        match self.settings {
            Http { require_key: true, .. } => None,
            Http { anonymous: true, .. } => Some(Owner::anonymous()),
            _ => is_local.then(Owner::operator),
        }
    }

    pub(super) fn allowed_origins(&self) -> &[String] {
        &self.settings.allowed_origins
    }

    /// Keeps out web pages: one that has pointed its own name at this address (Host), and any other (Origin).
    fn check_source(&self, headers: &HeaderMap) -> Result<(), Refused> {
        let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        let host = text("host").unwrap_or_default();
        let url = Url::parse(&format!("http://{host}")).ok().filter(|_| !host.contains('@'));
        let is_listed = |url: &Url| {
            self.settings
                .allowed_hosts
                .iter()
                .any(|known| [Some(host), url.host_str()].contains(&Some(&known.to_lowercase())))
        };
        // A page cannot rebind an IP address, and where a key is needed it has none.
        let is_harmless = |url: &Url| {
            !self.is_on_loopback
                && self.settings.allowed_hosts.is_empty()
                && (url.domain().is_none() || self.keyless_owner().is_none())
        };
        if !url.is_some_and(|url| is_loopback(&url) || is_listed(&url) || is_harmless(&url)) {
            return Err(Refused(
                StatusCode::FORBIDDEN,
                "This Host is not allowed; the operator can add it to `http.allowed_hosts`".into(),
            ));
        }
        let is_allowed = |origin: &str| {
            origin.split_once("://").is_some_and(|(_, rest)| rest == host)
                || self.allowed_origins().iter().any(|known| known == origin)
        };
        match text("origin") {
            Some(origin) if !is_allowed(origin) => Err(Refused(
                StatusCode::FORBIDDEN,
                "This Origin is not allowed; the operator can add it to `http.allowed_origins`".into(),
            )),
            _ => Ok(()),
        }
    }

    async fn identify(&self, headers: &HeaderMap, store: &Store) -> Result<Owner, Refused> {
        let unauthorised = |why: &str| Refused(StatusCode::UNAUTHORIZED, why.into());
        let Some(credentials) = headers.get("authorization") else {
            return self.keyless_owner().ok_or_else(|| unauthorised("Send an API key, as `Authorization: Bearer KEY`"));
        };
        let scheme_and_key = credentials.to_str().unwrap_or_default().split_once(' ');
        let secret = scheme_and_key
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, key)| key.trim());
        if let Some((owner, _)) = self.known_keys.lock().get(secret).filter(|(_, at)| at.elapsed() < KEY_CACHE) {
            return Ok(owner.clone());
        }
        let key = store.authenticate(secret).await.map_err(store_is_down)?;
        let owner = key.ok_or_else(|| unauthorised("This API key is unknown or revoked"))?.owner;
        let mut known = self.known_keys.lock();
        if known.len() == known.capacity() {
            known.retain(|_, (_, at)| at.elapsed() < KEY_CACHE);
        }
        known.insert(secret.to_owned(), (owner.clone(), Instant::now()));
        Ok(owner)
    }
}

fn store_is_down(error: StoreError) -> Refused {
    tracing::warn!("{error}");
    Refused(StatusCode::SERVICE_UNAVAILABLE, "Callers cannot be checked just now; try again".into())
}

/// The caller behind a request that has passed every check. It is settled before the body is read.
pub(super) struct Admitted(pub Caller);

impl FromRequestParts<Arc<Server>> for Admitted {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, server: &Arc<Server>) -> Result<Self, Refused> {
        server.access.check_source(&parts.headers)?;
        let owner = server.access.identify(&parts.headers, server.gateway.store()).await?;
        server.gateway.caller(owner).await.map(Self).map_err(store_is_down)
    }
}
