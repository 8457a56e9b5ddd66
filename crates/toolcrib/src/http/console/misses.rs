//! Searches that did not lead straight to a call.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use toolcrib_store::SearchOutcome;
use utoipa::{OpenApi, ToSchema};

use super::{ByUser, Page};
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Params, Problem, json};
use crate::records::{describe, time};

const NEWEST_SEARCHES: u32 = 5_000;

#[derive(OpenApi)]
#[openapi(paths(list_misses))]
pub(super) struct Document;

#[derive(Serialize, ToSchema)]
struct Misses {
    /// With learning off, no search is recorded.
    is_recording: bool,
    outcomes: Vec<OutcomeCount>,
    #[schema(inline)]
    misses: Page<Miss>,
}

#[derive(Serialize, ToSchema)]
struct OutcomeCount {
    /// In words.
    outcome: &'static str,
    is_miss: bool,
    searches: usize,
}

#[derive(Serialize, ToSchema)]
struct Miss {
    at: String,
    user: String,
    request: String,
    apps: Vec<String>,
    /// In words.
    outcome: &'static str,
    hits: Vec<String>,
    /// The id of the tool that was then called.
    tool: Option<String>,
}

/// List the misses among the newest 5,000 searches, newest first. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/misses", params(ByUser), responses((status = 200, body = Misses), (status = "4XX", body = Problem)))]
pub(super) async fn list_misses(State(server): Shared, _: Admin, Params(asked): Params<ByUser>) -> Answer {
    let mut searches = server.gateway.store().searches(asked.owner()?.as_ref(), false, NEWEST_SEARCHES).await?;
    let mut counts = BTreeMap::new();
    searches.iter().for_each(|(.., record)| *counts.entry(record.outcome).or_insert(0) += 1);
    let is_miss = |outcome| outcome != SearchOutcome::Called;
    let count = |(outcome, searches)| OutcomeCount { outcome: describe(outcome), is_miss: is_miss(outcome), searches };
    searches.retain(|(.., record)| is_miss(record.outcome));
    let misses = Page::of(searches, asked.offset, |(owner, at, record)| Miss {
        at: time(at),
        user: owner.to_string(),
        request: record.request,
        apps: record.apps,
        outcome: describe(record.outcome),
        hits: record.hits,
        tool: record.tool.map(|[.., id]| id),
    });
    let is_recording = server.gateway.snapshot().config.learning.enabled;
    Ok(json(StatusCode::OK, &Misses { is_recording, outcomes: counts.into_iter().map(count).collect(), misses }))
}
