//! Changed definitions, and the approval of exactly those that were shown.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolcrib_gateway::off_thread;
use toolcrib_store::{Change, Owner, SourceKey};
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::Page;
use crate::changes::{diff, held_changes, seen_changes};
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Body, Params, Problem, json};
use crate::records::time;

#[derive(OpenApi)]
#[openapi(paths(list_changes, approve_changes))]
pub(super) struct Document;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct History {
    /// How many of `seen` to skip.
    #[serde(default)]
    offset: u32,
}

#[derive(Serialize, ToSchema)]
struct Changes {
    held: Vec<HeldChanges>,
    /// The other recorded changes, newest first.
    #[schema(inline)]
    seen: Page<ShownChange>,
}

#[derive(Serialize, ToSchema)]
struct HeldChanges {
    server: String,
    /// Stands for these changes and no others.
    fingerprint: String,
    changes: Vec<ShownChange>,
}

#[derive(Serialize, ToSchema)]
struct ShownChange {
    server: String,
    /// Such as `tool read_file`, or `instructions`.
    subject: String,
    /// `added`, `changed` or `removed`.
    kind: &'static str,
    /// When it was seen. For a held change, now.
    at: String,
    /// In the unified format.
    diff: String,
}

fn show(change: &Change) -> ShownChange {
    let kind = match (&change.old, &change.new) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    let (server, subject) = (change.server.clone(), change.subject.clone());
    ShownChange { server, subject, kind, at: time(change.seen_at), diff: diff(change) }
}

fn fingerprint(changes: &[Change]) -> String {
    let changes: Vec<_> = changes.iter().map(|change| (&change.subject, &change.old, &change.new)).collect();
    hex::encode(Sha256::digest(toolcrib_mcp::to_json(&changes).get()))
}

/// List the changes that are held for approval, and those seen before. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/changes", params(History), responses((status = 200, body = Changes), (status = "4XX", body = Problem)))]
pub(super) async fn list_changes(State(server): Shared, _: Admin, Params(history): Params<History>) -> Answer {
    let (store, config, snapshot) = (server.gateway.store(), server.gateway.config_name(), server.gateway.snapshot());
    let held = held_changes(store, config, &snapshot.config.servers).await?;
    let seen = seen_changes(store, config, &held).await?;
    let changes = off_thread(move || {
        let by_server = held.chunk_by(|a, b| a.server == b.server).map(|changes| HeldChanges {
            server: changes[0].server.clone(),
            fingerprint: fingerprint(changes),
            changes: changes.iter().map(show).collect(),
        });
        Changes { held: by_server.collect(), seen: Page::of(seen.iter().rev(), history.offset, show) }
    });
    Ok(json(StatusCode::OK, &changes.await))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Approval {
    server: String,
    /// From the list of changes.
    fingerprint: String,
}

/// Approve a server's held changes. If they are no longer those that were listed, nothing is, with 409. Takes an admin key.
#[utoipa::path(post, path = "/v1/admin/approvals", request_body = Approval, responses((status = 204), (status = "4XX", body = Problem)))]
pub(super) async fn approve_changes(State(server): Shared, _: Admin, Body(approval): Body<Approval>) -> Answer {
    let gateway = &server.gateway;
    if gateway.snapshot().config.servers.iter().all(|known| known.name != approval.server) {
        return Err(Problem::new(StatusCode::NOT_FOUND, "the config has no server of that name"));
    }
    let key = SourceKey { owner: &Owner::operator(), config: gateway.config_name(), server: &approval.server };
    let were_shown = |changes: &[Change]| fingerprint(changes) == approval.fingerprint;
    if !were_shown(&gateway.store().approve_if(key, were_shown).await?) {
        let why = "the held changes are no longer those that were shown, so nothing was approved; review them again";
        return Err(Problem::new(StatusCode::CONFLICT, why));
    }
    gateway.refresh_server(&approval.server).await;
    Ok(StatusCode::NO_CONTENT.into_response())
}
