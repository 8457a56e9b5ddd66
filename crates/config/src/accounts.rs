//! Where users' own accounts come from: OAuth, and the integration platforms.

use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::expand::Expander;
use crate::{Patterns, Secrets, Span};

/// The `oauth` table of a server or an API. What it leaves out is discovered.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    /// A client that you have registered, with toolcrib's [redirect address](accounts.md#oauth). Default: registered
    /// dynamically.
    pub client_id: Option<String>,
    /// That client's secret.
    pub client_secret: Option<String>,
    /// The scopes to ask for. Default: those that the server asks for; for an API, all in its document.
    pub scopes: Option<Vec<String>>,
    /// The authorization server, whose endpoints are then discovered. Default: from the resource's metadata.
    pub issuer: Option<Url>,
    /// Where users sign in. It must be `https://`, or on loopback for a resource on loopback. Default: discovered, or
    /// from the document.
    pub authorization_url: Option<Url>,
    /// Where tokens are issued, under the same rule. Default: discovered, or from the document.
    pub token_url: Option<Url>,
    /// More query parameters for the sign-in, such as `access_type = "offline"`.
    pub parameters: IndexMap<String, String>,
    /// For an API: toolcrib gets one token as itself, and no one signs in.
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

/// `[composio]` or `[pipedream]`: an integration platform.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PlatformEntry {
    /// Composio's key.
    #[schemars(extend("default" = PlatformEntry::API_KEY))]
    api_key: Option<String>,
    /// Pipedream's OAuth client.
    #[schemars(extend("default" = PlatformEntry::CLIENT_ID))]
    client_id: Option<String>,
    /// That client's secret.
    #[schemars(extend("default" = PlatformEntry::CLIENT_SECRET))]
    client_secret: Option<String>,
    /// Pipedream's project.
    #[schemars(extend("default" = PlatformEntry::PROJECT_ID))]
    project_id: Option<String>,
    /// Pipedream's environment.
    #[schemars(extend("default" = PlatformEntry::ENVIRONMENT))]
    environment: Option<String>,
    /// Its address, without a path. Default: the platform's.
    base_url: Option<String>,
    /// Patterns of the apps to offer. Default: every app.
    apps: Option<Patterns>,
    /// The operator's id at the platform. A user's id is their name; one with this name gets no accounts.
    #[schemars(extend("default" = PlatformEntry::USER))]
    user: Option<String>,
    /// How often lists are fetched again.
    #[schemars(extend("default" = PlatformEntry::REFRESH))]
    refresh: Option<Span>,
    /// The time for a run.
    #[schemars(extend("default" = PlatformEntry::CALL_TIMEOUT))]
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

/// Which platform it is, and the operator's credentials there.
#[derive(Clone, PartialEq, Serialize)]
pub enum PlatformLogin {
    Composio { api_key: String },
    Pipedream { client_id: String, client_secret: String, project_id: String, environment: String },
}

impl Platform {
    /// That of its section in the config.
    pub fn name(&self) -> &'static str {
        match self.login {
            PlatformLogin::Composio { .. } => "composio",
            PlatformLogin::Pipedream { .. } => "pipedream",
        }
    }

    /// Changes whenever the platform might list something else. It does not reveal the secrets that go into it.
    pub fn fingerprint(&self) -> String {
        crate::fingerprint(serde_json::json!([self.base_url, self.login]))
    }
}

impl PlatformEntry {
    const API_KEY: &str = "${COMPOSIO_API_KEY}";
    const CLIENT_ID: &str = "${PIPEDREAM_CLIENT_ID}";
    const CLIENT_SECRET: &str = "${PIPEDREAM_CLIENT_SECRET}";
    const PROJECT_ID: &str = "${PIPEDREAM_PROJECT_ID}";
    const ENVIRONMENT: &str = "${PIPEDREAM_PROJECT_ENVIRONMENT:-production}";
    const USER: &str = "toolcrib-operator";
    const REFRESH: Span = Span(Duration::from_secs(24 * 3600));
    const CALL_TIMEOUT: Span = Span(Duration::from_secs(300));

    /// `name` is that of its section.
    pub fn resolve(self, name: &str, mut expander: Expander<'_>) -> Result<Platform, String> {
        let mut value =
            |written: &Option<String>, default: &str| expander.expand(written.as_deref().unwrap_or(default));
        let (login, base_url, has_foreign_key) = if name == "composio" {
            let login = PlatformLogin::Composio { api_key: value(&self.api_key, Self::API_KEY)? };
            let foreign = [&self.client_id, &self.client_secret, &self.project_id, &self.environment];
            (login, "https://backend.composio.dev", foreign.iter().any(|key| key.is_some()))
        } else {
            let login = PlatformLogin::Pipedream {
                client_id: value(&self.client_id, Self::CLIENT_ID)?,
                client_secret: value(&self.client_secret, Self::CLIENT_SECRET)?,
                project_id: value(&self.project_id, Self::PROJECT_ID)?,
                environment: value(&self.environment, Self::ENVIRONMENT)?,
            };
            (login, "https://api.pipedream.com", self.api_key.is_some())
        };
        if has_foreign_key {
            return Err("`api_key` is Composio's, and `client_id`, `client_secret`, `project_id` and `environment` are Pipedream's".into());
        }
        let user = value(&self.user, Self::USER)?;
        let base_url = expander.address("base_url", self.base_url.as_deref().unwrap_or(base_url))?;
        if base_url.path() != "/" {
            return Err("its `base_url` must be an address without a path".into());
        }
        let (PlatformLogin::Composio { api_key: secret } | PlatformLogin::Pipedream { client_secret: secret, .. }) =
            &login;
        expander.secrets.add(secret);
        Ok(Platform {
            base_url,
            login,
            apps: self.apps,
            user,
            refresh: self.refresh.unwrap_or(Self::REFRESH).0,
            call_timeout: self.call_timeout.unwrap_or(Self::CALL_TIMEOUT).0,
            secrets: expander.secrets,
        })
    }
}
