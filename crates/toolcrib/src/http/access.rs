//! What the HTTP server's settings and its address say about who may come in, and from where.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Context;
use axum::http::{HeaderMap, StatusCode};
use moka::sync::Cache;
use sha2::{Digest, Sha256};
use toolcrib_config::{Config, Http};
use toolcrib_gateway::TRUSTED_FOR;
use toolcrib_sources::http_client::is_loopback;
use toolcrib_store::Owner;
use url::Url;

use super::jwt::Issuer;
use super::problem::Problem;

pub struct Access {
    settings: Http,
    is_on_loopback: bool,
    /// Set for good once the config has had a plan, so that a slip in editing it cannot let callers in again.
    has_had_plans: AtomicBool,
    /// Where users reach this server, if that is known.
    pub(super) own_url: Option<Url>,
    pub(super) issuer: Option<Issuer>,
    pub(super) known_keys: Cache<String, Owner>,
    /// An admin key that lasts as long as this process, where the one user is whoever started it.
    pub console_key: Option<String>,
}

impl Access {
    pub fn new(config: Config, address: SocketAddr) -> anyhow::Result<Self> {
        let (settings, is_on_loopback) = (config.http, address.ip().is_loopback());
        let has_had_plans = AtomicBool::new(!config.plans.is_empty());
        let own_url =
            settings.public_url.clone().or_else(|| format!("http://{address}").parse().ok().filter(|_| is_on_loopback));
        let issuer = |oidc| {
            let url = own_url
                .as_ref()
                .context("[http.oidc] needs `public_url` under [http], which tokens name as their audience")?;
            anyhow::Ok(Issuer::new(oidc, format!("{}/mcp", url.as_str().trim_end_matches('/')).parse()?))
        };
        let (issuer, known_keys) =
            (settings.oidc.clone().map(issuer).transpose()?, Cache::builder().time_to_live(TRUSTED_FOR).build());
        let mut access =
            Self { settings, is_on_loopback, has_had_plans, own_url, issuer, known_keys, console_key: None };
        access.console_key = (access.keyless_owner() == Some(Owner::operator()))
            .then(|| format!("tcrib_{}", toolcrib_mcp::random_token()));
        Ok(access)
    }

    pub fn takes_tokens(&self) -> bool {
        self.issuer.is_some()
    }

    pub(super) fn owner_of_known_key(&self, secret: &str) -> Option<Owner> {
        let is_console_key = self.console_key.as_ref().is_some_and(|key| Sha256::digest(key) == Sha256::digest(secret));
        if is_console_key { Some(Owner::admin("console")) } else { self.known_keys.get(secret) }
    }

    /// Takes note of a config that may have been reloaded since the start.
    pub(super) fn follow(&self, config: &Config) {
        if !config.plans.is_empty() && !self.has_had_plans.load(Relaxed) {
            if self.keyless_owner() == Some(Owner::operator()) {
                tracing::warn!("the config now has plans, so callers need keys; see `toolcrib keys create USER`");
            }
            self.has_had_plans.store(true, Relaxed);
        }
    }

    /// Whom a request with no key is from, if it is let in.
    pub fn keyless_owner(&self) -> Option<Owner> {
        // Another host name means a proxy in front, through which anyone may come.
        let is_local = self.is_on_loopback
            && self.settings.allowed_hosts.is_empty()
            && self.settings.public_url.iter().all(is_loopback);
        match self.settings {
            Http { require_key: true, .. } => None,
            Http { anonymous: true, .. } => Some(Owner::anonymous()),
            // A caller without a key would be the operator, whom no plan limits.
            _ if self.takes_tokens() || self.has_had_plans.load(Relaxed) => None,
            _ => is_local.then(Owner::operator),
        }
    }

    pub(super) fn allowed_origins(&self) -> &[String] {
        &self.settings.allowed_origins
    }

    /// Keeps out web pages: one that has pointed its own name at this address (Host), and any other (Origin).
    pub(super) fn check_source(&self, headers: &HeaderMap) -> Result<(), Problem> {
        if !self.allows_host(headers.get("host").and_then(|host| host.to_str().ok()).unwrap_or_default()) {
            return Err(Problem::new(
                StatusCode::FORBIDDEN,
                "This Host is not allowed; the operator can add it to `http.allowed_hosts`",
            ));
        }
        match foreign_origin(headers).filter(|origin| self.allowed_origins().iter().all(|known| known != origin)) {
            Some(_) => Err(Problem::new(
                StatusCode::FORBIDDEN,
                "This Origin is not allowed; the operator can add it to `http.allowed_origins`",
            )),
            None => Ok(()),
        }
    }

    fn allows_host(&self, host: &str) -> bool {
        // The usual case, which spares a request the parsing of a URL.
        if host.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_loopback()) {
            return true;
        }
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
        let is_public = |url: &Url| self.settings.public_url.as_ref().is_some_and(|public| public.host() == url.host());
        url.is_some_and(|url| is_loopback(&url) || is_public(&url) || is_listed(&url) || is_harmless(&url))
    }
}

/// The origin of the page that a request comes from, unless that is this server's own.
pub(super) fn foreign_origin(headers: &HeaderMap) -> Option<&str> {
    let origin = headers.get("origin")?.to_str().unwrap_or("?");
    Some(origin).filter(|origin| {
        origin.split_once("://").is_none_or(|(_, rest)| headers.get("host").is_none_or(|host| host != rest))
    })
}
