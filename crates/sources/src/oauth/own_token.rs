//! A token that toolcrib gets as itself. Another can always be had, so it is kept in memory alone.

use tokio::sync::Mutex;
use toolcrib_config::OAuth;
use url::Url;

use super::Authority;
use super::token::{Client, Tokens};
use crate::Failure;

#[derive(Default)]
pub(crate) struct OwnToken(Mutex<Option<Tokens>>);

impl OwnToken {
    /// By the client credentials grant. After a 401, `rejected` is what was sent.
    pub async fn by_client_credentials(
        &self,
        resource: &Url,
        settings: &OAuth,
        rejected: Option<&str>,
    ) -> Result<String, Failure> {
        let fetch = async {
            let authority = Authority::find(resource, settings).await?;
            let scope = authority.scopes.join(" ");
            let client = Client {
                authority,
                id: settings.client_id.clone().unwrap_or_default(),
                secret: settings.client_secret.clone(),
            };
            let grant = [("grant_type", "client_credentials"), ("scope", &scope)];
            client.exchange(&grant[..if scope.is_empty() { 1 } else { 2 }]).await.map_err(|error| error.to_string())
        };
        self.or_fetch(rejected, fetch).await
    }

    async fn or_fetch(
        &self,
        rejected: Option<&str>,
        fetch: impl Future<Output = Result<Tokens, String>>,
    ) -> Result<String, Failure> {
        let mut known = self.0.lock().await;
        match known.as_ref().filter(|tokens| !tokens.is_due() && rejected != Some(&tokens.access)) {
            Some(tokens) => Ok(tokens.access.clone()),
            None => Ok(known.insert(fetch.await.map_err(Failure::Unavailable)?).access.clone()),
        }
    }

    /// From a token endpoint that is not quite OAuth's: `fetch` gives its reply.
    pub async fn by_request(
        &self,
        rejected: Option<&str>,
        fetch: impl Future<Output = Result<serde_json::Value, String>>,
    ) -> Result<String, Failure> {
        self.or_fetch(rejected, async { Tokens::read(&fetch.await?).ok_or("it gave no token".into()) }).await
    }
}
