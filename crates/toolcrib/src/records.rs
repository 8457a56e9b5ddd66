//! Keys, accounts, calls and searches as the command line and the HTTP API both show them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::{Error, user_named};
use toolcrib_mcp::ToolResult;
use toolcrib_store::{Account, ApiKey, CallRecord, Owner, SearchOutcome, SearchRecord, Store, StoreError};
use utoipa::ToSchema;

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    User,
    Service,
    Admin,
}

#[derive(Serialize, ToSchema)]
pub struct MadeKey {
    pub id: String,
    /// It cannot be had again.
    pub key: String,
}

pub async fn create_key(store: &Store, name: &str, role: Role, label: &str) -> Result<MadeKey, Error> {
    let owner = match (role, user_named(name)?) {
        (Role::User, user) => user,
        (Role::Service, _) => Owner::service(name),
        (Role::Admin, _) => Owner::admin(name),
    };
    let (id, key) = store.create_key(&owner, &one_line(label, 200)).await?;
    Ok(MadeKey { id, key })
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

#[derive(Serialize, ToSchema)]
pub struct ShownAccount {
    pub user: String,
    pub app: String,
    pub label: String,
    /// `active`, `pending`, `signed out` or `pending again`.
    pub state: &'static str,
    pub provider: String,
}

impl From<Account> for ShownAccount {
    fn from(Account { key, state, .. }: Account) -> Self {
        Self {
            user: key.owner.to_string(),
            app: key.app,
            label: key.label,
            state: state.as_str(),
            provider: key.provider,
        }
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

#[derive(Serialize, ToSchema)]
pub struct OutcomeCount {
    /// In words.
    pub outcome: &'static str,
    pub is_miss: bool,
    pub searches: usize,
}

#[derive(Serialize, ToSchema)]
pub struct Miss {
    pub at: String,
    pub user: String,
    pub request: String,
    pub apps: Vec<String>,
    /// In words.
    pub outcome: &'static str,
    pub hits: Vec<String>,
    /// The id of the tool that was then called.
    pub tool: Option<String>,
}

/// A search as the store gives it: by whom, when, and what came of it.
type Search = (Owner, i64, SearchRecord);

pub fn is_miss(outcome: SearchOutcome) -> bool {
    outcome != SearchOutcome::Called
}

pub fn count_outcomes(searches: &[Search]) -> Vec<OutcomeCount> {
    let mut counts = BTreeMap::new();
    searches.iter().for_each(|(.., record)| *counts.entry(record.outcome).or_insert(0) += 1);
    let count = |(outcome, searches)| OutcomeCount { outcome: describe(outcome), is_miss: is_miss(outcome), searches };
    counts.into_iter().map(count).collect()
}

impl From<Search> for Miss {
    fn from((owner, at, record): Search) -> Self {
        Self {
            at: time(at),
            user: owner.to_string(),
            request: record.request,
            apps: record.apps,
            outcome: describe(record.outcome),
            hits: record.hits,
            tool: record.tool.map(|[.., id]| id),
        }
    }
}

/// What came of a search.
fn describe(outcome: SearchOutcome) -> &'static str {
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
