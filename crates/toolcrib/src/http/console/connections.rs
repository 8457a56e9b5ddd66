//! Everyone's accounts and connected apps, as the store has them. Listing them asks no platform.

use std::collections::BTreeSet;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use toolcrib_store::{Account, Owner, User};
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::{ByUser, PAGE_SIZE, Page};
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Params, Problem, json};
use crate::records::{ShownAccount, time};

#[derive(OpenApi)]
#[openapi(paths(list_users, list_all_accounts, remove_account))]
pub(super) struct Document;

#[derive(Serialize, ToSchema)]
struct ShownUser {
    user: String,
    plan: Option<String>,
    /// Null where they have never been given.
    connections: Option<BTreeSet<String>>,
}

/// List the users who have been given a plan or connections. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/users", params(ByUser), responses((status = 200, body = inline(Page<ShownUser>)), (status = "4XX", body = Problem)))]
pub(super) async fn list_users(State(server): Shared, _: Admin, Params(asked): Params<ByUser>) -> Answer {
    let (users, total) = server.gateway.store().users(asked.owner()?.as_ref(), asked.offset, PAGE_SIZE).await?;
    let show =
        |(owner, User { plan, connections }): (Owner, _)| ShownUser { user: owner.to_string(), plan, connections };
    Ok(json(StatusCode::OK, &Page::new(users.into_iter().map(show).collect(), total as usize)))
}

#[derive(Serialize, ToSchema)]
struct OwnedAccount {
    /// Unlike `user`, it tells the operator from a user who is named `operator`.
    #[schema(value_type = String)]
    owner: Owner,
    updated: String,
    #[serde(flatten)]
    account: ShownAccount,
}

/// List everyone's accounts, without their secrets. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/accounts", params(ByUser), responses((status = 200, body = inline(Page<OwnedAccount>)), (status = "4XX", body = Problem)))]
pub(super) async fn list_all_accounts(State(server): Shared, _: Admin, Params(asked): Params<ByUser>) -> Answer {
    let accounts = server.gateway.store().accounts(asked.owner()?.as_ref()).await?;
    let show = |account: Account| OwnedAccount {
        owner: account.key.owner.clone(),
        updated: time(account.updated_at),
        account: account.into(),
    };
    Ok(json(StatusCode::OK, &Page::of(accounts, asked.offset, show)))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct WhichAccount {
    /// As the list of accounts gives it.
    #[param(value_type = String)]
    owner: Owner,
    app: String,
    label: String,
}

/// Remove anyone's account. One at a platform is deleted there too. Takes an admin key.
#[utoipa::path(delete, path = "/v1/admin/accounts", params(WhichAccount), responses((status = 204), (status = "4XX", body = Problem)))]
pub(super) async fn remove_account(State(server): Shared, _: Admin, Params(which): Params<WhichAccount>) -> Answer {
    let (gateway, WhichAccount { owner, app, label }) = (&server.gateway, which);
    // No platform is asked about an owner who has no account here, and PostgreSQL refuses to look for a NUL.
    let is_known = !owner.to_string().contains('\0') && !gateway.store().accounts(Some(&owner)).await?.is_empty();
    match is_known && gateway.disconnect(&owner, &app, &label).await? {
        true => Ok(StatusCode::NO_CONTENT.into_response()),
        false => Err(Problem::new(StatusCode::NOT_FOUND, "there is no such account")),
    }
}
