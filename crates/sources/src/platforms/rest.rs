//! Requests to a platform: authenticated, kept within its rate limit, and repeated only where that does no harm.

use std::collections::HashSet;
use std::sync::OnceLock;
use std::time::Duration;

use parking_lot::Mutex;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use toolcrib_catalog::text::one_line;
use toolcrib_config::{Platform, PlatformLogin};
use toolcrib_mcp::{Object, ToolResult};

use crate::Failure;
use crate::http_client::{self, Reply};
use crate::oauth::OwnToken;

const PATIENCE: Duration = Duration::from_secs(60);
const TRIES: u32 = 4;
/// Pipedream's, which is the longer.
const RATE_WINDOW_SECONDS: u64 = 300;
/// A read waits out a limit for this long at most, since someone may be waiting for it.
const LONGEST_WAIT: Duration = Duration::from_secs(10);
const MAX_PAGES: usize = 2_000;

pub(super) struct Rest {
    pub settings: Platform,
    client: OnceLock<Result<Client, Failure>>,
    token: OwnToken,
    /// Once the platform has said to slow down, no read is sent before this, so that what is left goes to runs.
    resume_at: Mutex<Instant>,
}

/// Where a platform's lists keep their items and their cursor, and how the cursor goes back.
pub(super) struct Paging {
    pub items: &'static str,
    pub next: &'static str,
    pub parameter: &'static str,
    pub limit: &'static str,
}

impl Rest {
    pub fn new(settings: Platform) -> Self {
        Self { settings, client: OnceLock::new(), token: OwnToken::default(), resume_at: Instant::now().into() }
    }

    /// Each part of `path` is one segment, whatever it holds.
    pub fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        let mut url = self.settings.base_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        let client = self.client.get_or_init(|| http_client::to(&self.settings.base_url));
        Ok(client.as_ref().map_err(Failure::clone)?.request(method, url))
    }

    async fn send(&self, request: &RequestBuilder, patience: Duration) -> Result<Reply, Failure> {
        let copy = || request.try_clone().expect("no request has a stream for a body");
        let reply = match &self.settings.login {
            PlatformLogin::Composio { api_key } => {
                http_client::exchange(copy().header("x-api-key", api_key), patience).await
            }
            PlatformLogin::Pipedream { client_id, client_secret, environment, .. } => {
                let login = async || {
                    let grant = json!({"grant_type": "client_credentials", "client_id": client_id, "client_secret": client_secret});
                    let reply = async {
                        http_client::exchange(
                            self.request(Method::POST, &["v1", "oauth", "token"])?.json(&grant),
                            PATIENCE,
                        )
                        .await
                    };
                    reply.await.and_then(|reply| self.accepted(reply)).map_err(|failure| failure.to_string())
                };
                let with = |token: &str| {
                    http_client::exchange(copy().bearer_auth(token).header("x-pd-environment", environment), patience)
                };
                let token = self.token.by_request(None, login()).await?;
                match with(&token).await {
                    Ok(reply) if reply.status == StatusCode::UNAUTHORIZED => {
                        with(&self.token.by_request(Some(&token), login()).await?).await
                    }
                    reply => reply,
                }
            }
        }?;
        // A limit with a scope is that of one app.
        let is_spent =
            reply.status == StatusCode::TOO_MANY_REQUESTS || number(&reply, "x-ratelimit-remaining") == Some(0);
        if is_spent && !reply.headers.contains_key("x-ratelimit-scope") {
            *self.resume_at.lock() = Instant::now() + wait_after(&reply);
        }
        Ok(reply)
    }

    /// The body of a success.
    fn accepted(&self, reply: Reply) -> Result<Value, Failure> {
        match reply.status.as_u16() {
            200..300 => Ok(reply.value()),
            401 => Err(Failure::Unavailable(format!(
                "{}. Check the credentials under [{}]",
                self.complaint(&reply),
                self.settings.name()
            ))),
            _ => Err(Failure::Unavailable(self.complaint(&reply))),
        }
    }

    fn complaint(&self, reply: &Reply) -> String {
        let body = reply.value();
        let parts = [&body["error"]["message"], &body["error"], &body["message"], &body["error"]["suggested_fix"]];
        let said = parts.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(". ");
        let said = one_line(&self.settings.secrets.redact(&said), 1_000);
        format!("{} answered {}{}{said}", self.settings.name(), reply.status, if said.is_empty() { "" } else { ": " })
    }

    /// A request that may be sent again.
    pub async fn read(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let mut tries = 0;
        loop {
            let wait = self.resume_at.lock().saturating_duration_since(Instant::now());
            if wait > LONGEST_WAIT {
                return Err(Failure::Unavailable(format!(
                    "its rate limit is reached; try again in {} s",
                    wait.as_secs()
                )));
            }
            sleep(wait).await;
            tries += 1;
            match self.send(&request, PATIENCE).await {
                Ok(reply) if tries < TRIES && reply.status == StatusCode::TOO_MANY_REQUESTS => {}
                Ok(reply) if tries < TRIES && reply.status.is_server_error() => {
                    sleep(Duration::from_millis(250 << tries)).await
                }
                Err(Failure::Lost(_)) if tries < TRIES => {}
                // Whatever became of it, nothing was changed.
                reply => return self.accepted(reply.map_err(|failure| Failure::Unavailable(failure.to_string()))?),
            }
        }
    }

    /// A request that changes something at the platform itself.
    pub async fn write(&self, request: RequestBuilder) -> Result<Value, Failure> {
        self.accepted(self.send(&request, PATIENCE).await?)
    }

    /// Every item of a list.
    pub async fn list(&self, path: &[&str], query: &[(&str, &str)], paging: &Paging) -> Result<Vec<Value>, Failure> {
        let (mut items, mut seen, mut cursor) = (Vec::new(), HashSet::new(), None);
        while seen.len() < MAX_PAGES {
            let request = self.request(Method::GET, path)?.query(query).query(&[("limit", paging.limit)]);
            let mut page = self.read(request.query(&[(paging.parameter, &cursor)])).await?;
            let Some(Value::Array(new)) = page.get_mut(paging.items).map(Value::take) else {
                return Err(Failure::Unavailable("its reply is no list; check `base_url`".into()));
            };
            let next =
                page.pointer(paging.next).and_then(Value::as_str).filter(|next| !next.is_empty() && !new.is_empty());
            cursor = next.map(String::from).filter(|next| seen.insert(next.clone()));
            items.extend(new);
            if cursor.is_none() {
                return Ok(items);
            }
        }
        Err(Failure::Unavailable(format!("a list goes past the limit of {MAX_PAGES} pages")))
    }

    /// Runs an action. `read` makes a result of the platform's reply, whose fields keep their text.
    pub async fn run(
        &self,
        path: &[&str],
        body: &impl Serialize,
        read: fn(&Object) -> ToolResult,
    ) -> Result<ToolResult, Failure> {
        let reply = self.send(&self.request(Method::POST, path)?.json(body), self.settings.call_timeout).await?;
        match reply.status.as_u16() {
            200..300 => serde_json::from_slice(&reply.body)
                .map(|reply| read(&reply))
                .map_err(|_| Failure::Lost("its reply is not JSON".into())),
            429 => Err(Failure::Unavailable(format!(
                "{}. Try again in {} s",
                self.complaint(&reply),
                wait_after(&reply).as_secs()
            ))),
            400 | 422 => Ok(ToolResult::error(&self.complaint(&reply))),
            408 | 500.. => Err(Failure::Lost(self.complaint(&reply))),
            _ => Err(Failure::Unavailable(self.complaint(&reply))),
        }
    }
}

fn number(reply: &Reply, header: &str) -> Option<u64> {
    reply.headers.get(header)?.to_str().ok()?.parse().ok()
}

fn wait_after(reply: &Reply) -> Duration {
    let until_reset = || number(reply, "x-ratelimit-reset")?.checked_sub(toolcrib_store::now() as u64);
    Duration::from_secs(number(reply, "retry-after").or_else(until_reset).unwrap_or(5).min(RATE_WINDOW_SECONDS))
}
