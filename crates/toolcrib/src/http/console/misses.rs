//! Searches that did not lead straight to a call.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::{OpenApi, ToSchema};

use super::{ByUser, Page};
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Params, Problem, json};
use crate::records::{Miss, OutcomeCount, count_outcomes, is_miss};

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

/// List the misses among the newest 5,000 searches, newest first. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/misses", params(ByUser), responses((status = 200, body = Misses), (status = "4XX", body = Problem)))]
pub(super) async fn list_misses(State(server): Shared, _: Admin, Params(asked): Params<ByUser>) -> Answer {
    let mut searches = server.gateway.store().searches(asked.owner()?.as_ref(), false, NEWEST_SEARCHES).await?;
    let outcomes = count_outcomes(&searches);
    searches.retain(|(.., record)| is_miss(record.outcome));
    let misses = Page::of(searches, asked.offset, Miss::from);
    let is_recording = server.gateway.snapshot().config.learning.enabled;
    Ok(json(StatusCode::OK, &Misses { is_recording, outcomes, misses }))
}
