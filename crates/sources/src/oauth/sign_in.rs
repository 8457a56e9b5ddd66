//! The authorization code flow, with PKCE.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use toolcrib_catalog::text::one_line;
use toolcrib_config::OAuth;
use toolcrib_mcp::random_token;
use toolcrib_store::Store;
use url::Url;

use super::credential::Kind;
use super::discovery::OFFLINE;
use super::token::Client;
use super::{Authority, Secret};
use crate::http_client;

/// Servers forget registered clients without saying so. Accounts keep the client that they began with.
const KEEP_REGISTRATION: Duration = Duration::from_secs(24 * 3600);

/// A sign-in that awaits the user's return.
#[derive(Serialize, Deserialize)]
pub struct SignIn {
    client: Client,
    verifier: String,
    redirect: Url,
}

/// The query with which the user returns.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    pub state: String,
    code: String,
    iss: Option<String>,
    error: Option<String>,
}

impl SignIn {
    /// Also returns the address to send the user to.
    pub async fn begin(
        resource: &Url,
        settings: &OAuth,
        redirect: Url,
        state: &str,
        store: &Store,
    ) -> Result<(Self, Url), String> {
        let authority = Authority::find(resource, settings).await?;
        let mut url =
            authority.authorization_url.clone().ok_or("it has no page to sign in at; set `oauth.authorization_url`")?;
        let (id, secret) = match &settings.client_id {
            Some(id) => (id.clone(), settings.client_secret.clone()),
            None => register(&authority, &redirect, store).await?,
        };
        let verifier = random_token() + &random_token();
        let mut query = url.query_pairs_mut();
        query.extend_pairs([
            ("response_type", "code"),
            ("client_id", &id),
            ("redirect_uri", redirect.as_str()),
            ("state", state),
        ]);
        query.append_pair("code_challenge", &URL_SAFE_NO_PAD.encode(Sha256::digest(&verifier)));
        query.append_pair("code_challenge_method", "S256");
        query.extend_pairs(Some(("scope", authority.scopes.join(" "))).filter(|(_, scope)| !scope.is_empty()));
        query.extend_pairs(authority.resource.iter().map(|resource| ("resource", resource)));
        // OpenID Connect ignores that scope unless consent is asked for.
        let needs_prompt =
            authority.scopes.iter().any(|scope| scope == OFFLINE) && !settings.parameters.contains_key("prompt");
        query.extend_pairs(needs_prompt.then_some(("prompt", "consent"))).extend_pairs(&settings.parameters);
        drop(query);
        Ok((Self { client: Client { authority, id, secret }, verifier, redirect }, url))
    }

    /// Trades the code with which the user returned for their tokens.
    pub async fn finish(self, callback: &Callback) -> Result<Secret, String> {
        let Authority { issuer, names_itself, .. } = &self.client.authority;
        if issuer.is_some() && (callback.iss.is_some() || *names_itself) && callback.iss != *issuer {
            return Err("the answer came from another authorization server than the one that was asked".into());
        }
        if let Some(error) = &callback.error {
            return Err(format!("the sign-in was declined ({})", one_line(error, 80)));
        }
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &callback.code),
            ("redirect_uri", self.redirect.as_str()),
            ("code_verifier", &self.verifier),
        ];
        let tokens = self.client.exchange(&grant).await.map_err(|error| error.to_string())?;
        Ok(Secret(Kind::OAuth { client: self.client.into(), tokens }))
    }
}

/// A client's id and secret, by dynamic registration (RFC 7591).
async fn register(authority: &Authority, redirect: &Url, store: &Store) -> Result<(String, Option<String>), String> {
    let advice = "register toolcrib there yourself, and set `oauth.client_id`";
    let url = authority
        .registration_url
        .as_ref()
        .ok_or(format!("its authorization server takes no new clients; {advice}"))?;
    let name = format!("client at {url} for {redirect}");
    if let Ok(Some(known)) = store.note(&name).await {
        return Ok(known);
    }
    let metadata = json!({
        "client_name": "toolcrib",
        "application_type": if http_client::is_loopback(redirect) { "native" } else { "web" },
        "redirect_uris": [redirect],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    let reply = async {
        http_client::exchange(http_client::to(url)?.post(url.clone()).json(&metadata), Duration::from_secs(30)).await
    };
    let reply = reply
        .await
        .map_err(|failure| format!("toolcrib could not register with its authorization server: {failure}"))?;
    let body = reply.value();
    let id = body["client_id"].as_str().ok_or(format!("registration was refused ({}); {advice}", reply.status))?;
    let client = (id.to_owned(), body["client_secret"].as_str().map(String::from));
    store.put_note(&name, &client, KEEP_REGISTRATION).await.map_err(|error| error.to_string())?;
    Ok(client)
}
