//! The gateway at a glance, and each of its sources.

use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use toolcrib_gateway::{Meaning, Source, Status, off_thread};
use toolcrib_store::DayOfUse;
use utoipa::{OpenApi, ToSchema};

use crate::changes::held_changes;
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Problem, json};
use crate::records::time;

#[derive(OpenApi)]
#[openapi(paths(overview, list_sources))]
pub(super) struct Document;

#[derive(Serialize, ToSchema)]
struct Overview {
    version: &'static str,
    tools: usize,
    apps: usize,
    sources: usize,
    failed_sources: usize,
    held_changes: usize,
    /// Over the last 30 days.
    callers: i64,
    /// Why search is by keywords alone, unless the config says so.
    keyword_only: Option<String>,
    /// The last 30, oldest first.
    days: Vec<Day>,
}

#[derive(Serialize, ToSchema)]
struct Day {
    /// Its start, in UTC.
    day: String,
    calls: i64,
    failures: i64,
    searches: i64,
    misses: i64,
}

/// Get totals, and each day's use. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/overview", responses((status = 200, body = Overview), (status = "4XX", body = Problem)))]
pub(super) async fn overview(State(server): Shared, _: Admin) -> Answer {
    let (gateway, store, snapshot) = (&server.gateway, server.gateway.store(), server.gateway.snapshot());
    let (days, (_, callers), held) = tokio::try_join!(
        store.daily_use(),
        store.totals(),
        held_changes(store, gateway.config_name(), &snapshot.config.servers)
    )?;
    let keyword_only = match &*gateway.meaning().borrow() {
        Meaning::Off | Meaning::Ready => None,
        Meaning::Loading => Some("the encoder is being loaded".into()),
        Meaning::Downloading { .. } => Some("the encoder is being downloaded".into()),
        Meaning::Embedding { done, total } => Some(format!("{done} of {total} tools are embedded so far")),
        Meaning::Unavailable(why) => Some(why.clone()),
    };
    let day =
        |DayOfUse { day, calls, failures, searches, misses }| Day { day: time(day), calls, failures, searches, misses };
    let overview = move || Overview {
        version: env!("CARGO_PKG_VERSION"),
        tools: snapshot.callable_tools(),
        apps: snapshot.offered_apps(),
        sources: snapshot.sources.len(),
        failed_sources: snapshot.sources.iter().filter(|source| matches!(source.status, Status::Failed(_))).count(),
        held_changes: held.len(),
        callers,
        keyword_only,
        days: days.into_iter().map(day).collect(),
    };
    Ok(json(StatusCode::OK, &off_thread(overview).await))
}

#[derive(Serialize, ToSchema)]
struct ShownSource {
    name: String,
    /// Such as `mcp`, `openapi` or `catalog`.
    kind: &'static str,
    /// `ready`, `listing` or `failed`.
    state: &'static str,
    failure: Option<String>,
    warnings: Vec<String>,
    tools: usize,
    /// Its app, if it has exactly one.
    app: Option<String>,
}

impl From<&Source> for ShownSource {
    fn from(source: &Source) -> Self {
        let (state, failure) = match &source.status {
            Status::Ready => ("ready", None),
            Status::Listing => ("listing", None),
            Status::Failed(why) => ("failed", Some(why.clone())),
        };
        let mut apps = source.tools().apps();
        Self {
            name: source.name(),
            kind: source.kind_name(),
            state,
            failure,
            warnings: source.warnings.clone(),
            tools: if source.has_placeholders() { 0 } else { source.tools().len() },
            app: apps.next().filter(|_| apps.next().is_none()).map(String::from),
        }
    }
}

/// List sources and their health, as this replica knows it. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/sources", responses((status = 200, body = Vec<ShownSource>), (status = "4XX", body = Problem)))]
pub(super) async fn list_sources(State(server): Shared, _: Admin) -> Answer {
    Ok(json(StatusCode::OK, &server.gateway.snapshot().sources.iter().map(ShownSource::from).collect::<Vec<_>>()))
}
