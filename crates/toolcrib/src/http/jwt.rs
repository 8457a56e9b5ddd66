//! Access tokens from an OIDC issuer. They say who is calling, and go no further than here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolcrib_config::Oidc;
use toolcrib_sources::{http_client, oauth};
use url::Url;

/// How soon a key that the issuer has withdrawn stops working.
const KEYS_KEPT: Duration = Duration::from_secs(600);
/// Anyone can send a token that names an unknown key, so the issuer is asked this often at most.
const ASK_EVERY: Duration = Duration::from_secs(5);
const LEEWAY_SECONDS: u64 = 30;

pub(super) struct Issuer {
    settings: Oidc,
    /// This server's `/mcp`.
    resource: Url,
    keys: Mutex<Option<Arc<Keys>>>,
    asked_at: tokio::sync::Mutex<Option<Instant>>,
}

struct Keys {
    by_id: Vec<(Option<String>, DecodingKey)>,
    fetched_at: Instant,
}

pub(super) struct Claims {
    pub user: String,
    pub plan: Option<String>,
}

pub(super) enum Rejection {
    Invalid(String),
    LacksScope,
    IssuerIsDown,
}

impl Issuer {
    pub fn new(settings: Oidc, resource: Url) -> Self {
        Self { settings, resource, keys: Mutex::default(), asked_at: Default::default() }
    }

    /// As RFC 9728 has it.
    pub fn metadata(&self) -> Value {
        json!({
            "resource": self.resource,
            "authorization_servers": [self.settings.issuer],
            "scopes_supported": self.settings.scopes,
            "bearer_methods_supported": ["header"],
        })
    }

    /// The parameters of `WWW-Authenticate` that lead a client to the issuer.
    pub fn challenge(&self) -> String {
        let (origin, scopes) = (self.resource.origin().ascii_serialization(), self.settings.scopes.join(" "));
        let scope = if scopes.is_empty() { scopes } else { format!(", scope=\"{scopes}\"") };
        format!("resource_metadata=\"{origin}/.well-known/oauth-protected-resource{}\"{scope}", self.resource.path())
    }

    pub async fn verify(&self, token: &str) -> Result<Claims, Rejection> {
        let Oidc { issuer, audience, user_claim, plan_claim, scopes } = &self.settings;
        let header = jsonwebtoken::decode_header(token)
            .map_err(|_| Rejection::Invalid("This is neither an API key nor a JWT".into()))?;
        // With a symmetric algorithm, the published key would be the secret.
        if matches!(header.alg, Algorithm::HS256 | Algorithm::HS384 | Algorithm::HS512) {
            return Err(Rejection::Invalid("This token is not signed by the issuer".into()));
        }
        let mut validation = Validation::new(header.alg);
        (validation.leeway, validation.validate_nbf) = (LEEWAY_SECONDS, true);
        validation.set_issuer(&[issuer]);
        let audience = audience.as_deref().unwrap_or(self.resource.as_str());
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        let keys = self.keys(header.kid.as_ref()).await.ok_or(Rejection::IssuerIsDown)?;
        let candidates = keys.by_id.iter().filter(|(id, _)| header.kid.is_none() || *id == header.kid);
        let mut outcomes = candidates
            .map(|(_, key)| jsonwebtoken::decode::<Value>(token, key, &validation).map_err(|error| error.into_kind()));
        let claims = match outcomes
            .find(|outcome| !matches!(outcome, Err(ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm)))
        {
            Some(Ok(token)) => Ok(token.claims),
            Some(Err(ErrorKind::ExpiredSignature)) => Err("has expired".into()),
            Some(Err(ErrorKind::InvalidAudience)) => Err(format!("is not for the audience {audience}")),
            Some(Err(ErrorKind::InvalidIssuer)) => Err(format!("does not name the issuer {issuer}")),
            Some(Err(_)) => Err("is not valid yet, or lacks `exp`, `iss` or `aud`".into()),
            None => Err("is not signed by the issuer".into()),
        };
        let claims = claims.map_err(|why: String| Rejection::Invalid(format!("This token {why}")))?;

        let granted = [&claims["scope"], &claims["scp"]]
            .into_iter()
            .flat_map(|claim| claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice));
        let granted: Vec<_> = granted.filter_map(Value::as_str).flat_map(|scopes| scopes.split(' ')).collect();
        if !scopes.iter().all(|scope| granted.contains(&scope.as_str())) {
            return Err(Rejection::LacksScope);
        }
        let text = |claim: &str| claims[claim].as_str().map(String::from);
        let user = text(user_claim).ok_or(Rejection::Invalid("This token names no user".into()))?;
        Ok(Claims { user, plan: plan_claim.as_deref().and_then(text) })
    }

    /// While the issuer is down, the keys that it last gave stand.
    async fn keys(&self, id: Option<&String>) -> Option<Arc<Keys>> {
        let known = self.keys.lock().clone();
        let has_key =
            known.as_ref().is_some_and(|keys| id.is_none() || keys.by_id.iter().any(|(known, _)| known.as_ref() == id));
        if has_key && known.as_ref().is_some_and(|keys| keys.fetched_at.elapsed() < KEYS_KEPT) {
            return known;
        }
        let mut asked_at = match self.asked_at.try_lock() {
            Ok(asked_at) => asked_at,
            Err(_) if has_key => return known,
            Err(_) => self.asked_at.lock().await,
        };
        if asked_at.is_none_or(|at| at.elapsed() >= ASK_EVERY) {
            match self.fetch_keys().await {
                Ok(keys) => *self.keys.lock() = Some(Arc::new(keys)),
                Err(why) => tracing::warn!("the keys of {} cannot be had: {why}", self.settings.issuer),
            }
            *asked_at = Some(Instant::now());
        }
        self.keys.lock().clone()
    }

    async fn fetch_keys(&self) -> anyhow::Result<Keys> {
        let metadata = oauth::issuer_metadata(&self.settings.issuer.parse()?).await.map_err(anyhow::Error::msg)?;
        let url: Url = metadata["jwks_uri"].as_str().unwrap_or_default().parse()?;
        let set = http_client::exchange(http_client::to(&url)?.get(url), Duration::from_secs(10)).await?.value();
        let key = |key: &Value| {
            let key: Jwk = serde_json::from_value(key.clone()).ok()?;
            Some((key.common.key_id.clone(), DecodingKey::from_jwk(&key).ok()?))
        };
        let by_id: Vec<_> = set["keys"].as_array().into_iter().flatten().filter_map(key).collect();
        anyhow::ensure!(!by_id.is_empty(), "it publishes no key that can be used");
        Ok(Keys { by_id, fetched_at: Instant::now() })
    }
}
