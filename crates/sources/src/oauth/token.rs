//! Requests to a token endpoint.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcrib_catalog::text::one_line;
use url::form_urlencoded::byte_serialize;

use super::Authority;
use crate::http_client;

const PATIENCE: Duration = Duration::from_secs(30);
/// A token is renewed this long before it ends, or half way through if it is short-lived.
const EARLY_SECONDS: i64 = 60;

/// toolcrib, as one authorization server knows it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Client {
    pub authority: Authority,
    pub id: String,
    pub secret: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// In seconds since the Unix epoch, where the server has said.
    pub renew_at: Option<i64>,
    pub expires_at: Option<i64>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum TokenError {
    /// A definite no to the code or the refresh token itself.
    #[error("the authorization server refused it ({0})")]
    BadGrant(String),
    #[error("the authorization server does not accept toolcrib's client id or secret")]
    UnknownClient,
    /// Anything else, which says nothing of the grant.
    #[error("the authorization server gave no token ({0})")]
    Other(String),
}

impl Tokens {
    pub fn read(reply: &serde_json::Value) -> Option<Self> {
        let life = reply["expires_in"]
            .as_i64()
            .or_else(|| reply["expires_in"].as_str()?.parse().ok())
            .filter(|life| *life > 0);
        let expires_at = life.map(|life| toolcrib_store::now().saturating_add(life));
        Some(Self {
            access: reply["access_token"].as_str()?.into(),
            refresh: reply["refresh_token"].as_str().map(String::from),
            renew_at: expires_at.zip(life).map(|(end, life)| end - EARLY_SECONDS.min(life / 2)),
            expires_at,
        })
    }

    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|at| at <= toolcrib_store::now())
    }

    pub fn has_expired(&self) -> bool {
        self.expires_at.is_some_and(|at| at <= toolcrib_store::now())
    }
}

impl Client {
    pub async fn exchange(&self, grant: &[(&str, &str)]) -> Result<Tokens, TokenError> {
        let Authority { token_url, takes_basic, resource, .. } = &self.authority;
        let other = |failure: crate::Failure| TokenError::Other(failure.to_string());
        let mut request =
            http_client::to(token_url).map_err(other)?.post(token_url.clone()).header("accept", "application/json");
        let mut form = grant.to_vec();
        form.extend(resource.as_deref().map(|resource| ("resource", resource)));
        let encoded = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
        match self.secret.as_deref() {
            Some(secret) if *takes_basic => request = request.basic_auth(encoded(&self.id), Some(encoded(secret))),
            secret => form.extend(
                [("client_id", self.id.as_str())].into_iter().chain(secret.map(|secret| ("client_secret", secret))),
            ),
        }
        let reply = http_client::exchange(request.form(&form), PATIENCE).await.map_err(other)?;
        let body = reply.value();
        // GitHub and Slack refuse within a 200, each in words of its own.
        Tokens::read(&body).ok_or_else(|| match body["error"].as_str().map(|error| one_line(error, 80)) {
            Some(error)
                if !reply.status.is_server_error()
                    && ["invalid_grant", "bad_refresh_token", "invalid_refresh_token"].contains(&&*error) =>
            {
                TokenError::BadGrant(error)
            }
            Some(error) if error == "invalid_client" => TokenError::UnknownClient,
            error => TokenError::Other(error.unwrap_or(reply.status.to_string())),
        })
    }
}
