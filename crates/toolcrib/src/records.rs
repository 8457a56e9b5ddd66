//! Keys, calls and searches as the command line and the HTTP API both show them.

use serde::{Deserialize, Serialize};
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::{Error, user_named};
use toolcrib_mcp::ToolResult;
use toolcrib_store::{ApiKey, CallRecord, Owner, SearchOutcome, Store, StoreError};
use utoipa::ToSchema;

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Service,
    Admin,
}

/// Returns the key's id and its secret.
pub async fn create_key(store: &Store, name: &str, role: Role, label: &str) -> Result<(String, String), Error> {
    let owner = match (role, user_named(name)?) {
        (Role::User, user) => user,
        (Role::Service, _) => Owner::service(name),
        (Role::Admin, _) => Owner::admin(name),
    };
    Ok(store.create_key(&owner, &one_line(label, 200)).await?)
}

#[derive(Serialize, ToSchema)]
pub struct ShownKey {
    pub id: String,
    /// A user's name, `service:NAME` or `admin:NAME`.
    pub user: String,
    pub label: String,
    pub created: String,
    pub revoked: Option<String>,
}

pub async fn keys(store: &Store) -> Result<Vec<ShownKey>, StoreError> {
    let shown = |ApiKey { id, owner, label, created_at, revoked_at }| ShownKey {
        id,
        user: owner.to_string(),
        label,
        created: time(created_at),
        revoked: revoked_at.map(time),
    };
    Ok(store.keys().await?.into_iter().map(shown).collect())
}

#[derive(Serialize, ToSchema)]
pub struct ShownCall {
    /// When it began, in milliseconds since the Unix epoch.
    pub at_ms: i64,
    pub user: String,
    pub tool: String,
    pub account: Option<String>,
    /// `ok`, `error`, `refused`, `failed`, `cancelled` or `handed_back`.
    pub outcome: &'static str,
    pub duration_ms: u64,
}

impl From<CallRecord> for ShownCall {
    fn from(CallRecord { owner, at_ms, tool, account, outcome, duration_ms }: CallRecord) -> Self {
        Self { at_ms, user: owner.to_string(), tool, account, outcome: outcome.as_str(), duration_ms }
    }
}

/// Each block of a result: its text, or its JSON where it has none.
pub fn result_texts(result: &ToolResult) -> Vec<String> {
    let mut texts: Vec<_> =
        result.blocks().iter().map(|block| ToolResult::text_of(block).unwrap_or_else(|| block.to_string())).collect();
    if texts.is_empty() {
        texts.extend(result.0.raw("structuredContent").map(ToString::to_string));
    }
    texts
}

/// What came of a search.
pub fn describe(outcome: SearchOutcome) -> &'static str {
    match outcome {
        SearchOutcome::Called => "led to a call",
        SearchOutcome::NoCall => "led to no call",
        SearchOutcome::Unranked => "led to a tool that it had not ranked",
        SearchOutcome::SearchedAgain => "led to a second search",
        SearchOutcome::Retried => "led to a call only after one that failed",
    }
}

/// A time from the store.
pub fn time(seconds: i64) -> String {
    jiff::Timestamp::from_second(seconds).unwrap_or_default().to_string()
}
