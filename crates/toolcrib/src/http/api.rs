//! The HTTP API for harnesses. Every route names users, so every route takes a service key.

use std::collections::BTreeSet;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{delete, get, post, put};
use serde::{Deserialize, Serialize};
use toolcrib_gateway::{Calls, Error, NewSession, Registration, Session, Turn, User, user_named};
use toolcrib_mcp::Object;
use utoipa::{OpenApi, ToSchema};

use super::identity::Service;
use super::problem::{Answer, Body, Problem, json};
use super::{Server, Shared};

#[derive(OpenApi)]
#[openapi(
    info(title = "toolcrib", description = "For a product's backend, with a service key, and under /v1/admin for its operator."),
    paths(open_session, get_session, close_session, run_calls, rebase_session, get_user, update_user, register_app, remove_app, ask, forget_usage),
    security(("key" = []))
)]
pub(super) struct Document;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/sessions", post(open_session))
        .route("/v1/sessions/{id}", get(get_session).delete(close_session))
        .route("/v1/sessions/{id}/calls", post(run_calls))
        .route("/v1/sessions/{id}/rebase", post(rebase_session))
        .route("/v1/users/{user}", get(get_user).put(update_user))
        .route("/v1/users/{user}/usage", delete(forget_usage))
        .route("/v1/ask", post(ask))
        .route("/v1/apps/{app}", put(register_app).delete(remove_app))
}

/// Open a session for a user.
#[utoipa::path(post, path = "/v1/sessions", request_body = NewSession, responses((status = 201, body = Session), (status = "4XX", body = Problem)))]
async fn open_session(State(server): Shared, _: Service, Body(new): Body<NewSession>) -> Answer {
    // Without a user it would be the operator's session, which no plan or connection limits.
    new.user.as_ref().ok_or(Error::Invalid("`user` is required".into()))?;
    Ok(json(StatusCode::CREATED, &server.gateway.open_session(new).await?))
}

/// Get the tools and the system text for the next model call.
#[utoipa::path(get, path = "/v1/sessions/{id}", params(("id" = String, Path)), responses((status = 200, body = Session), (status = "4XX", body = Problem)))]
async fn get_session(State(server): Shared, _: Service, Path(id): Path<String>) -> Answer {
    Ok(json(StatusCode::OK, &server.gateway.session(&id).await?))
}

/// Forget a session.
#[utoipa::path(delete, path = "/v1/sessions/{id}", params(("id" = String, Path)), responses((status = 204), (status = "4XX", body = Problem)))]
async fn close_session(State(server): Shared, _: Service, Path(id): Path<String>) -> Answer {
    server.gateway.close_session(&id).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Run the model's tool calls, and get the messages that answer them.
#[utoipa::path(post, path = "/v1/sessions/{id}/calls", params(("id" = String, Path)), request_body = Calls, responses((status = 200, body = Turn), (status = "4XX", body = Problem)))]
async fn run_calls(State(server): Shared, _: Service, Path(id): Path<String>, Body(calls): Body<Calls>) -> Answer {
    Ok(json(StatusCode::OK, &server.gateway.run_calls(&id, calls).await?))
}

/// Make every loaded tool a plain one, after dropping or summarising the messages that loaded them.
#[utoipa::path(post, path = "/v1/sessions/{id}/rebase", params(("id" = String, Path)), responses((status = 200, body = Session), (status = "4XX", body = Problem)))]
async fn rebase_session(State(server): Shared, _: Service, Path(id): Path<String>) -> Answer {
    Ok(json(StatusCode::OK, &server.gateway.rebase_session(&id).await?))
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct UserAccess {
    plan: Option<String>,
    connections: Option<BTreeSet<String>>,
}

/// Get a user's plan and connections.
#[utoipa::path(get, path = "/v1/users/{user}", params(("user" = String, Path)), responses((status = 200, body = UserAccess), (status = "4XX", body = Problem)))]
async fn get_user(State(server): Shared, _: Service, Path(user): Path<String>) -> Answer {
    let User { plan, connections } = server.gateway.store().user(&user_named(&user)?).await?;
    Ok(json(StatusCode::OK, &UserAccess { plan, connections }))
}

/// Set a user's plan, their connections or both. It holds at once, in their open sessions too.
#[utoipa::path(put, path = "/v1/users/{user}", params(("user" = String, Path)), request_body = UserAccess, responses((status = 204), (status = "4XX", body = Problem)))]
async fn update_user(
    State(server): Shared,
    _: Service,
    Path(user): Path<String>,
    Body(access): Body<UserAccess>,
) -> Answer {
    server
        .gateway
        .update_user(&user_named(&user)?, &User { plan: access.plan, connections: access.connections })
        .await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Erase a user's recorded requests and tool use.
#[utoipa::path(delete, path = "/v1/users/{user}/usage", params(("user" = String, Path)), responses((status = 204), (status = "4XX", body = Problem)))]
async fn forget_usage(State(server): Shared, _: Service, Path(user): Path<String>) -> Answer {
    server.gateway.forget_usage(&user_named(&user)?).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Question {
    user: String,
    question: String,
    /// The label of the accounts that the user has chosen.
    account: Option<String>,
    /// Only prepare the calls, even reads.
    #[serde(default)]
    dry_run: bool,
}

/// Pick, fill in and run a tool from a user's plain question.
#[utoipa::path(post, path = "/v1/ask", request_body = Question, responses((status = 200, body = toolcrib_gateway::Answer), (status = "4XX", body = Problem)))]
async fn ask(State(server): Shared, _: Service, Body(asked): Body<Question>) -> Answer {
    let caller = server.gateway.caller(user_named(&asked.user)?).await?.with_account(asked.account.as_deref())?;
    server.gateway.spend(&caller, &[&Object::new().with("name", "ask")]).await?;
    Ok(json(StatusCode::OK, &server.gateway.ask(&caller, &asked.question, asked.dry_run).await))
}

/// Add or replace an app whose tools you run yourself.
#[utoipa::path(put, path = "/v1/apps/{app}", params(("app" = String, Path)), request_body = Registration, responses((status = 204), (status = "4XX", body = Problem)))]
async fn register_app(
    State(server): Shared,
    _: Service,
    Path(app): Path<String>,
    Body(registration): Body<Registration>,
) -> Answer {
    server.gateway.register_app(&app, Some(registration)).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

/// Remove an app that you registered.
#[utoipa::path(delete, path = "/v1/apps/{app}", params(("app" = String, Path)), responses((status = 204), (status = "4XX", body = Problem)))]
async fn remove_app(State(server): Shared, _: Service, Path(app): Path<String>) -> Answer {
    server.gateway.register_app(&app, None).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
