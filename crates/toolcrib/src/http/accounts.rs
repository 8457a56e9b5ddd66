//! The API with which a product's backend connects its users' accounts.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{delete, get};
use serde::{Deserialize, Serialize};
use toolcrib_gateway::{Connecting, user_named};
use utoipa::{OpenApi, ToSchema};

use super::identity::Service;
use super::problem::{Answer, Body, Problem, json};
use super::{Server, Shared};
use crate::records::ShownAccount;

#[derive(OpenApi)]
#[openapi(paths(list_accounts, connect_account, disconnect_account))]
pub(super) struct Document;

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/v1/users/{user}/accounts", get(list_accounts).post(connect_account))
        .route("/v1/users/{user}/accounts/{app}/{label}", delete(disconnect_account))
}

/// List a user's accounts, without their secrets.
#[utoipa::path(get, path = "/v1/users/{user}/accounts", params(("user" = String, Path)), responses((status = 200, body = Vec<ShownAccount>), (status = "4XX", body = Problem)))]
async fn list_accounts(State(server): Shared, _: Service, Path(user): Path<String>) -> Answer {
    let accounts = server.gateway.accounts(&user_named(&user)?).await?;
    Ok(json(StatusCode::OK, &accounts.into_iter().map(ShownAccount::from).collect::<Vec<_>>()))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewAccount {
    app: String,
    label: Option<String>,
    /// An API key or a token that the user has given you, in place of a sign-in.
    secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct NextStep {
    /// Where to send the user. Null if the account is connected.
    link: Option<String>,
}

/// Connect an account, by a link or by a key.
#[utoipa::path(post, path = "/v1/users/{user}/accounts", params(("user" = String, Path)), request_body = NewAccount, responses((status = 200, body = NextStep), (status = "4XX", body = Problem)))]
async fn connect_account(
    State(server): Shared,
    _: Service,
    Path(user): Path<String>,
    Body(new): Body<NewAccount>,
) -> Answer {
    let (caller, label) = (server.gateway.caller(user_named(&user)?).await?, new.label.as_deref());
    let connecting = match &new.secret {
        Some(secret) => {
            server.gateway.connect_with_secret(&caller, &new.app, label, secret).await.map(|()| Connecting::Connected)
        }
        None => server.gateway.connect(&caller, &new.app, label).await,
    };
    Ok(json(
        StatusCode::OK,
        &NextStep { link: if let Connecting::Link(link) = connecting? { Some(link) } else { None } },
    ))
}

/// Remove an account. One at a platform is deleted there too.
#[utoipa::path(delete, path = "/v1/users/{user}/accounts/{app}/{label}", params(("user" = String, Path), ("app" = String, Path), ("label" = String, Path)), responses((status = 204), (status = "4XX", body = Problem)))]
async fn disconnect_account(
    State(server): Shared,
    _: Service,
    Path((user, app, label)): Path<(String, String, String)>,
) -> Answer {
    match server.gateway.disconnect(&user_named(&user)?, &app, &label).await? {
        true => Ok(StatusCode::NO_CONTENT.into_response()),
        false => Err(Problem::new(StatusCode::NOT_FOUND, "the user has no such account")),
    }
}
