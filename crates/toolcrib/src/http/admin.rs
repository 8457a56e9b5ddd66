//! The API for administrators: keys, and the audit trail.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{delete, get};
use serde::Deserialize;
use toolcrib_gateway::user_named;
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::identity::Admin;
use super::problem::{Answer, Body, Params, Problem, json};
use super::{Server, Shared};
use crate::records::{self, MadeKey, Role, ShownCall, ShownKey};

const MAX_CALLS: u32 = 1_000;

#[derive(OpenApi)]
#[openapi(paths(list_keys, create_key, revoke_key, audit_trail))]
pub(super) struct Document;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/admin/keys", get(list_keys).post(create_key))
        .route("/v1/admin/keys/{id}", delete(revoke_key))
        .route("/v1/admin/audit", get(audit_trail))
}

/// List keys, without their secrets. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/keys", responses((status = 200, body = Vec<ShownKey>), (status = "4XX", body = Problem)))]
async fn list_keys(State(server): Shared, _: Admin) -> Answer {
    Ok(json(StatusCode::OK, &records::keys(server.gateway.store()).await?))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewKey {
    user: String,
    #[serde(default)]
    role: Role,
    #[serde(default)]
    label: String,
}

/// Make a key. Takes an admin key.
#[utoipa::path(post, path = "/v1/admin/keys", request_body = NewKey, responses((status = 201, body = MadeKey), (status = "4XX", body = Problem)))]
async fn create_key(State(server): Shared, _: Admin, Body(new): Body<NewKey>) -> Answer {
    let made = records::create_key(server.gateway.store(), &new.user, new.role, &new.label).await?;
    Ok(json(StatusCode::CREATED, &made))
}

/// Stop a key from working, on every replica within a second. Takes an admin key.
#[utoipa::path(delete, path = "/v1/admin/keys/{id}", params(("id" = String, Path)), responses((status = 204), (status = "4XX", body = Problem)))]
async fn revoke_key(State(server): Shared, _: Admin, Path(id): Path<String>) -> Answer {
    match server.gateway.store().revoke_key(&id).await? {
        true => Ok(StatusCode::NO_CONTENT.into_response()),
        false => Err(Problem::new(StatusCode::NOT_FOUND, "no key has that id")),
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
struct Trail {
    user: Option<String>,
    /// The `at_ms` of the last call of the page before.
    before_ms: Option<i64>,
    /// 100 by default, and 1,000 at most.
    limit: Option<u32>,
}

/// List calls, newest first. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/audit", params(Trail), responses((status = 200, body = Vec<ShownCall>), (status = "4XX", body = Problem)))]
async fn audit_trail(State(server): Shared, _: Admin, Params(trail): Params<Trail>) -> Answer {
    let (owner, limit) =
        (trail.user.as_deref().map(user_named).transpose()?, trail.limit.unwrap_or(100).min(MAX_CALLS));
    let calls = server.gateway.store().audit_trail(owner.as_ref(), trail.before_ms.unwrap_or(i64::MAX), limit).await?;
    Ok(json(StatusCode::OK, &calls.into_iter().map(ShownCall::from).collect::<Vec<_>>()))
}
