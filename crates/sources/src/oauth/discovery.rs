//! Finds a resource's authorization server and its endpoints (RFC 9728 and RFC 8414).

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_config::OAuth;
use url::Url;

use crate::http_client::{self, is_loopback};

const PATIENCE: Duration = Duration::from_secs(15);

/// Where, and for what, tokens are had.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Authority {
    pub(super) issuer: Option<String>,
    /// Whether it promises to name itself when it sends the user back (RFC 9207).
    pub(super) names_itself: bool,
    pub(super) authorization_url: Option<Url>,
    pub(super) token_url: Url,
    pub(super) registration_url: Option<Url>,
    /// Whether a client's secret goes in a header, rather than in the form.
    pub(super) takes_basic: bool,
    pub(super) scopes: Vec<String>,
    /// The audience to ask for (RFC 8707).
    pub(super) resource: Option<String>,
}

impl Authority {
    /// What `settings` name, and for the rest, what the resource says of itself.
    pub async fn find(resource: &Url, settings: &OAuth) -> Result<Self, String> {
        let mut authority = match &settings.token_url {
            Some(token_url) => Self {
                issuer: None,
                names_itself: false,
                authorization_url: None,
                token_url: token_url.clone(),
                registration_url: None,
                takes_basic: false,
                scopes: Vec::new(),
                resource: None,
            },
            None => Self::discover(resource, settings.issuer.as_ref()).await?,
        };
        authority.authorization_url = settings.authorization_url.clone().or(authority.authorization_url);
        authority.scopes = settings.scopes.clone().unwrap_or(authority.scopes);
        let endpoints =
            [Some(&authority.token_url), authority.authorization_url.as_ref(), authority.registration_url.as_ref()];
        endpoints.into_iter().flatten().try_for_each(|url| check_address(url, resource))?;
        Ok(authority)
    }

    async fn discover(resource: &Url, issuer: Option<&Url>) -> Result<Self, String> {
        let challenge = challenge_of(resource).await;
        let named = challenge_value(&challenge, "resource_metadata").and_then(|url| Url::parse(url).ok());
        let [with_path, at_root, _] = well_known(resource, "oauth-protected-resource");
        let candidates =
            named.into_iter().filter(|url| check_address(url, resource).is_ok()).chain([with_path, at_root]);
        let protected = first_document(candidates, "resource").await.unwrap_or_default();

        let audience = protected["resource"].as_str();
        let covers = |audience: &str| {
            let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
            Url::parse(audience)
                .is_ok_and(|url| url.origin() == resource.origin() && folder(resource).starts_with(&folder(&url)))
        };
        if audience.is_some_and(|audience| !covers(audience)) {
            return Err("its metadata is that of another resource, whose tokens it must not be given".into());
        }
        // A server of 2025-03-26 has no metadata, and is its own issuer.
        let origin = resource.origin().ascii_serialization();
        let issuer = issuer.map(Url::as_str).or(protected["authorization_servers"][0].as_str()).unwrap_or(&origin);
        let issuer = Url::parse(issuer).map_err(|_| "it names an authorization server that is no URL")?;
        check_address(&issuer, resource)?;
        let metadata =
            issuer_metadata(&issuer).await.map_err(|why| format!("{why}; give it a token, or `oauth.token_url`"))?;

        let lists = |field: &str, value: &str| {
            metadata[field].as_array().map(|values| values.iter().any(|known| known == value))
        };
        if lists("code_challenge_methods_supported", "S256") != Some(true) {
            return Err(
                "its authorization server does not offer PKCE with S256, without which signing in is unsafe".into()
            );
        }
        let url = |field: &str| Url::parse(metadata[field].as_str()?).ok();
        let mut scopes: Vec<String> = match challenge_value(&challenge, "scope") {
            Some(scopes) => scopes.split(' ').map(String::from).collect(),
            None => Vec::deserialize(&protected["scopes_supported"]).unwrap_or_default(),
        };
        if !scopes.is_empty()
            && lists("scopes_supported", OFFLINE) == Some(true)
            && !scopes.iter().any(|scope| scope == OFFLINE)
        {
            scopes.push(OFFLINE.into());
        }
        Ok(Self {
            issuer: metadata["issuer"].as_str().map(String::from),
            names_itself: metadata["authorization_response_iss_parameter_supported"] == true,
            authorization_url: url("authorization_endpoint"),
            token_url: url("token_endpoint").ok_or("its authorization server names no token endpoint")?,
            registration_url: url("registration_endpoint"),
            takes_basic: lists("token_endpoint_auth_methods_supported", "client_secret_basic").unwrap_or(true),
            scopes,
            resource: audience.map(String::from),
        })
    }
}

/// Without this scope, an OpenID provider gives no refresh token.
pub(super) const OFFLINE: &str = "offline_access";

/// An authorization server's description of itself.
pub async fn issuer_metadata(issuer: &Url) -> Result<Value, String> {
    let [oauth, ..] = well_known(issuer, "oauth-authorization-server");
    let [openid, _, openid_after_path] = well_known(issuer, "openid-configuration");
    let metadata = first_document([oauth, openid, openid_after_path].into_iter(), "issuer").await;
    let metadata = metadata
        .ok_or_else(|| format!("no OAuth metadata could be had from {}", issuer.origin().ascii_serialization()))?;
    match metadata["issuer"].as_str().map(Url::parse) {
        Some(Ok(named)) if named == *issuer => Ok(metadata),
        _ => Err(format!("the OAuth metadata of {issuer} names another issuer")),
    }
}

/// Secrets go there, and a remote server must not be able to aim toolcrib at this machine.
fn check_address(url: &Url, resource: &Url) -> Result<(), String> {
    let is_safe = if is_loopback(url) { is_loopback(resource) } else { url.scheme() == "https" };
    let origin = url.origin().ascii_serialization();
    is_safe.then_some(()).ok_or(format!("its sign-in goes through {origin}, which is not a remote https:// address"))
}

/// A well-known document's address before the path of `url`, at its root, and after its path.
fn well_known(url: &Url, name: &str) -> [Url; 3] {
    let path = url.path().trim_end_matches('/');
    [format!("/.well-known/{name}{path}"), format!("/.well-known/{name}"), format!("{path}/.well-known/{name}")].map(
        |path| {
            let mut url = url.clone();
            url.set_path(&path);
            url.set_query(None);
            url
        },
    )
}

async fn first_document(candidates: impl Iterator<Item = Url>, field: &str) -> Option<Value> {
    for url in candidates {
        let reply = async { http_client::exchange(http_client::to(&url)?.get(url.clone()), PATIENCE).await };
        let document = reply.await.ok().filter(|reply| reply.status.is_success()).map(|reply| reply.value());
        if let Some(document) = document.filter(|document| document[field].is_string()) {
            return Some(document);
        }
    }
    None
}

/// What the resource says to a request without a token, which is one that can do nothing.
async fn challenge_of(resource: &Url) -> String {
    let Ok(client) = http_client::to(resource) else { return String::new() };
    let probe = client.get(resource.clone()).header("accept", "application/json, text/event-stream").timeout(PATIENCE);
    let challenge =
        |response: reqwest::Response| Some(response.headers().get("www-authenticate")?.to_str().ok()?.to_owned());
    probe.send().await.ok().and_then(challenge).unwrap_or_default()
}

fn challenge_value<'a>(challenge: &'a str, name: &str) -> Option<&'a str> {
    let (at, _) =
        challenge.match_indices(&format!("{name}=\"")).find(|(at, _)| challenge[..*at].ends_with([' ', ',']))?;
    challenge[at + name.len() + 2..].split('"').next()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::stand_in;

    #[test]
    fn a_remote_resource_can_send_no_secret_over_plain_http_or_to_this_machine() {
        let allows =
            |url: &str, resource: &str| check_address(&url.parse().unwrap(), &resource.parse().unwrap()).is_ok();
        assert!(
            allows("https://login.example", "https://api.example")
                && allows("http://127.0.0.1:1", "http://localhost:2")
        );
        assert!(
            !allows("http://login.example", "https://api.example")
                && !allows("https://localhost", "https://api.example")
        );
    }

    /// A server that is its own issuer, and whose metadata is that of the resource at `/team`.
    async fn team_server() -> Url {
        stand_in::serve(|own| {
            json!({"resource": format!("{own}team"), "issuer": own, "code_challenge_methods_supported": ["S256"],
                "authorization_endpoint": format!("{own}authorize"), "token_endpoint": format!("{own}token")})
        })
        .await
    }

    #[tokio::test]
    async fn metadata_covers_the_paths_under_its_resource_and_none_that_only_starts_alike() {
        let server = team_server().await;
        for (path, is_covered) in [("team", true), ("team/mcp", true), ("team-2/mcp", false)] {
            assert_eq!(
                Authority::find(&server.join(path).unwrap(), &OAuth::default()).await.is_ok(),
                is_covered,
                "{path}"
            );
        }
    }

    #[tokio::test]
    async fn a_configured_sign_in_page_is_used_beside_a_discovered_token_endpoint() {
        let server = team_server().await;
        let settings = OAuth { authorization_url: server.join("own-page").ok(), ..OAuth::default() };
        let authority = Authority::find(&server.join("team").unwrap(), &settings).await.unwrap();
        assert_eq!((authority.authorization_url, authority.token_url.path()), (settings.authorization_url, "/token"));
    }
}
