//! Where users' own accounts come from: OAuth, and the integration platforms.

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use url::Url;

use crate::expand::Expander;
use crate::{Patterns, Secrets, Span};

/// The `oauth` table of a server or an API. What it leaves out is discovered.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub issuer: Option<Url>,
    pub authorization_url: Option<Url>,
    pub token_url: Option<Url>,
    /// Added to the authorization request, as Google wants `access_type = "offline"`.
    pub parameters: IndexMap<String, String>,
    /// Whether toolcrib gets one token as itself, and no user signs in.
    pub client_credentials: bool,
}

impl OAuth {
    pub(crate) fn expanded(mut self, expander: &mut Expander<'_>) -> Result<Self, String> {
        for text in [&mut self.client_id, &mut self.client_secret].into_iter().flatten() {
            *text = expander.expand(text)?;
        }
        self.client_secret.iter().for_each(|secret| expander.secrets.add(secret));
        match self {
            Self { client_credentials: true, client_secret: None, .. }
            | Self { client_id: None, client_secret: Some(_), .. } => {
                Err("its `oauth` needs both `client_id` and `client_secret`".into())
            }
            settings => Ok(settings),
        }
    }
}

/// `[composio]` or `[pipedream]`, as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlatformEntry {
    api_key: Option<String>,
    client_id: Option<String>,
    client_secret: Option<String>,
    project_id: Option<String>,
    environment: Option<String>,
    base_url: Option<String>,
    apps: Option<Patterns>,
    user: Option<String>,
    refresh: Option<Span>,
    call_timeout: Option<Span>,
}

/// An integration platform, ready to use. It has no `Debug`, since it holds secrets.
#[derive(Clone, PartialEq)]
pub struct Platform {
    pub login: PlatformLogin,
    pub base_url: Url,
    /// Without it, every app.
    pub apps: Option<Patterns>,
    /// The operator's id at the platform. A user's is their name.
    pub user: String,
    pub refresh: Duration,
    pub call_timeout: Duration,
    pub secrets: Secrets,
}

#[derive(Clone, PartialEq, Serialize)]
pub enum PlatformLogin {
    Composio { api_key: String },
    Pipedream { client_id: String, client_secret: String, project_id: String, environment: String },
}

impl Platform {
    pub fn name(&self) -> &'static str {
        match self.login {
            PlatformLogin::Composio { .. } => "composio",
            PlatformLogin::Pipedream { .. } => "pipedream",
        }
    }

    /// Changes whenever the platform might list something else. It does not reveal the secrets that go into it.
    pub fn fingerprint(&self) -> String {
        hex::encode(Sha256::digest(serde_json::json!([self.base_url, self.login]).to_string()))
    }
}

impl PlatformEntry {
    /// `name` is that of its section.
    pub fn resolve(self, name: &str, mut expander: Expander<'_>) -> Result<Platform, String> {
        let mut value =
            |written: &Option<String>, default: &str| expander.expand(written.as_deref().unwrap_or(default));
        let (login, base_url, has_foreign_key) = if name == "composio" {
            let login = PlatformLogin::Composio { api_key: value(&self.api_key, "${COMPOSIO_API_KEY}")? };
            let foreign = [&self.client_id, &self.client_secret, &self.project_id, &self.environment];
            (login, "https://backend.composio.dev", foreign.iter().any(|key| key.is_some()))
        } else {
            let login = PlatformLogin::Pipedream {
                client_id: value(&self.client_id, "${PIPEDREAM_CLIENT_ID}")?,
                client_secret: value(&self.client_secret, "${PIPEDREAM_CLIENT_SECRET}")?,
                project_id: value(&self.project_id, "${PIPEDREAM_PROJECT_ID}")?,
                environment: value(&self.environment, "${PIPEDREAM_PROJECT_ENVIRONMENT:-production}")?,
            };
            (login, "https://api.pipedream.com", self.api_key.is_some())
        };
        if has_foreign_key {
            return Err("`api_key` is Composio's, and `client_id`, `client_secret`, `project_id` and `environment` are Pipedream's".into());
        }
        let base_url = Url::parse(&value(&self.base_url, base_url)?)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
        let user = value(&self.user, "toolcrib-operator")?;
        let (PlatformLogin::Composio { api_key: secret } | PlatformLogin::Pipedream { client_secret: secret, .. }) =
            &login;
        expander.secrets.add(secret);
        Ok(Platform {
            base_url: base_url.ok_or("its `base_url` is not an http:// or https:// address without a path")?,
            login,
            apps: self.apps,
            user,
            refresh: self.refresh.map_or(Duration::from_secs(24 * 3600), |span| span.0),
            call_timeout: self.call_timeout.map_or(Duration::from_secs(300), |span| span.0),
            secrets: expander.secrets,
        })
    }
}
