//! An HTTP API, called as its OpenAPI document describes.

mod documents;
mod exchange;
mod reply;

use std::collections::BTreeSet;
use std::sync::Arc;

use toolcrib_config::ApiSettings;
use toolcrib_mcp::{RawJson, RpcError};
pub use toolcrib_openapi::OauthEndpoints;
use toolcrib_openapi::{Credentials, Document, Settings};
use url::Url;

pub use self::documents::{Copies, Reading};
use self::exchange::Http;
pub use self::reply::Reply;
use crate::Failure;

/// Bytes in an answer. As base64 it still fits an MCP message.
const ANSWER_BYTES: usize = 32 << 20;
/// Problems of one kind that are reported one by one.
const PROBLEMS_REPORTED: usize = 20;

pub struct Api {
    settings: Arc<ApiSettings>,
    document: Document,
    http: Http,
}

impl Api {
    /// The API and its tools' definitions, one a line. This blocks, and must be on one of the runtime's threads for that.
    pub fn open(settings: Arc<ApiSettings>, reading: &mut Reading) -> Result<(Self, String), String> {
        let ApiSettings { base_url, variables, headers, .. } = (*settings).clone();
        let own = Settings { base_url, variables, headers };
        let read = reading
            .text(&settings, &settings.document)
            .and_then(|text| Document::read(text, &settings.document, &own, &mut |url| reading.text(&settings, url)));
        let mut document = read.map_err(|why| settings.secrets.redact(&why))?;
        let definitions = std::mem::take(&mut document.definitions);
        Ok((Self { settings, document, http: Http::default() }, definitions))
    }

    /// Sends one request. `user_secret` takes the place of the operator's `token`.
    ///
    /// Any answer is a [`Reply`]. Arguments that cannot be sent give [`Failure::Rejected`], and no request.
    pub async fn call(&self, tool: &str, arguments: &RawJson, user_secret: Option<&str>) -> Result<Reply, Failure> {
        let ApiSettings { token, credentials: named, headers, call_timeout, .. } = &*self.settings;
        let token = user_secret.or(token.as_deref());
        let credentials = Credentials { token, prefers_oauth: user_secret.is_some(), named };
        let request = self.document.request(tool, arguments, credentials);
        let request = request.map_err(|why| Failure::Rejected(RpcError::invalid_params(why)))?;

        let mut secrets = self.settings.secrets.clone();
        request.secrets.iter().for_each(|secret| secrets.add(secret));
        let is_anonymous = request.secrets.is_empty() && headers.is_empty();
        match self.http.exchange(request, ANSWER_BYTES, *call_timeout, |_| true).await {
            Ok(answer) => Ok(Reply::new(answer, &secrets, is_anonymous)),
            Err(failure) => Err(failure.map_text(|text| secrets.redact(text))),
        }
    }

    pub fn description(&self) -> &str {
        &self.document.description
    }

    /// Where requests go, except those of operations that name a server of their own.
    pub fn base_url(&self) -> Option<Url> {
        self.document.base_url.clone().ok()
    }

    /// Those of the authorization code flow, or else of the client credentials flow.
    pub fn oauth_endpoints(&self) -> Option<OauthEndpoints> {
        self.document.oauth_endpoints.clone()
    }

    /// Where the endpoints can be discovered, for an `openIdConnect` scheme.
    pub fn openid_connect_url(&self) -> Option<Url> {
        self.document.openid_connect_url.clone()
    }

    /// Origins that this version would send credentials to, though neither `earlier` nor the operator names them.
    pub fn new_origins(&self, earlier: &Self) -> BTreeSet<String> {
        let known = earlier.document.origins();
        let mut origins = self.document.origins();
        origins.retain(|origin| !known.contains(origin) && !self.settings.allow_origins.contains(origin));
        origins
    }

    /// What the operator should hear of.
    pub fn warnings(&self) -> Vec<String> {
        let Document { skipped, broken_references, scheme_names, .. } = &self.document;
        let skipped = skipped.iter().map(|skipped| format!("{} is skipped: {}", skipped.operation, skipped.cause));
        let open = broken_references.iter().map(|why| format!("a schema takes any value, since {why}"));
        let no_address = self.document.missing_address().map(|why| format!("its tools cannot be called, since {why}"));
        let unused = self.settings.credentials.iter().filter(|(name, _)| !scheme_names.contains(name));
        let unused = unused.map(|(name, _)| {
            format!("`credentials.{name}` is none of its security schemes, which are {scheme_names:?}; rename it, or use `token`")
        });
        first_few(skipped, "operations are skipped")
            .chain(first_few(open, "references cannot be followed"))
            .chain(no_address)
            .chain(unused)
            .map(|warning| self.settings.secrets.redact(&warning))
            .collect()
    }
}

fn first_few(problems: impl ExactSizeIterator<Item = String>, rest: &str) -> impl Iterator<Item = String> {
    let more = problems.len().saturating_sub(PROBLEMS_REPORTED);
    problems.take(PROBLEMS_REPORTED).chain((more > 0).then(|| format!("{more} more {rest}")))
}
