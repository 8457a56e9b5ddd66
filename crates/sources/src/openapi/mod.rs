//! An HTTP API, called as its OpenAPI document describes.

mod documents;
mod exchange;
mod reply;

use std::collections::BTreeSet;
use std::sync::Arc;

use reqwest::StatusCode;
use toolcrib_config::{ApiSettings, OAuth};
use toolcrib_mcp::{RawJson, RpcError, ToolResult};
use toolcrib_openapi::{Credentials, Document, Settings};
use url::Url;

pub use self::documents::{Copies, Reading};
use self::exchange::Http;
use crate::Failure;
use crate::oauth::{Credential, OwnToken};

/// Bytes in an answer. As base64 it still fits an MCP message.
const ANSWER_BYTES: usize = 32 << 20;
/// Problems of one kind that are reported one by one.
const PROBLEMS_REPORTED: usize = 20;

/// One reading of an API's document, ready for calls.
pub struct Api {
    settings: Arc<ApiSettings>,
    document: Document,
    http: Http,
    own_token: OwnToken,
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
        Ok((Self { settings, document, http: Http::default(), own_token: OwnToken::default() }, definitions))
    }

    /// A user's `credential` takes the place of the operator's `token`. A 401 was not acted on, so a token that can be
    /// renewed gets one more try.
    ///
    /// Any other answer is a result. Arguments that cannot be sent give [`Failure::Rejected`], and no request.
    pub async fn call(
        &self,
        tool: &str,
        arguments: &RawJson,
        credential: Option<&Credential>,
    ) -> Result<ToolResult, Failure> {
        let is_filled = |scheme: &String| self.settings.credentials.iter().any(|(name, _)| name == scheme);
        if credential.is_some()
            && !self.settings.credentials.is_empty()
            && self.document.scheme_names.iter().all(is_filled)
        {
            let why = "`credentials` fills every security scheme, so the call would be the operator's; take the user's scheme out of it";
            return Err(Failure::Unavailable(why.into()));
        }
        let secret = self.secret(credential, None).await?;
        let (status, result) = self.send(tool, arguments, secret.as_deref()).await?;
        if status != StatusCode::UNAUTHORIZED || secret.is_none() {
            return Ok(result);
        }
        let renewed = self.secret(credential, secret.as_deref()).await?;
        Ok(self.send(tool, arguments, renewed.as_deref()).await?.1)
    }

    async fn secret(&self, credential: Option<&Credential>, rejected: Option<&str>) -> Result<Option<String>, Failure> {
        match (credential, &self.settings.oauth) {
            (Some(credential), _) => credential.secret(rejected).await.map(Some),
            (None, Some(OAuth { client_credentials: true, .. })) => {
                self.own_token.by_client_credentials(self.address(), &self.oauth(), rejected).await.map(Some)
            }
            (None, _) => Ok(None),
        }
    }

    async fn send(
        &self,
        tool: &str,
        arguments: &RawJson,
        user_secret: Option<&str>,
    ) -> Result<(StatusCode, ToolResult), Failure> {
        let ApiSettings { token, credentials: named, headers, call_timeout, .. } = &*self.settings;
        let token = user_secret.or(token.as_deref());
        let credentials = Credentials { token, prefers_oauth: self.settings.oauth.is_some(), named };
        let request = self.document.request(tool, arguments, credentials);
        let request = request.map_err(|why| Failure::Rejected(RpcError::invalid_params(why)))?;

        let mut secrets = self.settings.secrets.clone();
        request.secrets.iter().for_each(|secret| secrets.add(secret));
        let is_anonymous = request.secrets.is_empty() && headers.is_empty();
        match self.http.exchange(request, ANSWER_BYTES, *call_timeout, |_| true).await {
            Ok(answer) => Ok((answer.status, reply::result(answer, &secrets, is_anonymous))),
            Err(failure) => Err(failure.map_text(|text| secrets.redact(text))),
        }
    }

    pub fn description(&self) -> &str {
        &self.document.description
    }

    /// Where requests go, except those of operations that name a server of their own.
    pub fn address(&self) -> &Url {
        self.document.base_url.as_ref().unwrap_or(&self.settings.document)
    }

    /// The operator's settings, completed from the document's security schemes.
    pub fn oauth(&self) -> OAuth {
        let mut oauth = self.settings.oauth.clone().unwrap_or_default();
        if let Some(described) = self.document.oauth_endpoints.clone().filter(|_| oauth.issuer.is_none()) {
            oauth.authorization_url = oauth.authorization_url.or(described.authorization_url);
            oauth.token_url.get_or_insert(described.token_url);
            oauth.scopes.get_or_insert(described.scopes);
        }
        let issuer = |url: &Url| url.as_str().strip_suffix("/.well-known/openid-configuration")?.parse().ok();
        oauth.issuer = oauth.issuer.or_else(|| issuer(self.document.openid_connect_url.as_ref()?));
        oauth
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
