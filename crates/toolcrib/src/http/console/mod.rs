//! The web console: its files, and the routes under `/v1/admin` that its pages read.

mod catalog;
mod changes;
mod connections;
mod files;
mod misses;
mod overview;
mod playground;
mod view;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};
use serde::{Deserialize, Serialize};
use toolcrib_gateway::{Error, user_named};
use toolcrib_store::Owner;
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::Server;

const PAGE_SIZE: u32 = 50;

pub(super) fn document() -> utoipa::openapi::OpenApi {
    overview::Document::openapi()
        .merge_from(catalog::Document::openapi())
        .merge_from(playground::Document::openapi())
        .merge_from(view::Document::openapi())
        .merge_from(misses::Document::openapi())
        .merge_from(connections::Document::openapi())
        .merge_from(changes::Document::openapi())
}

pub(super) fn routes() -> Router<Arc<Server>> {
    files::routes()
        .route("/v1/admin/overview", get(overview::overview))
        .route("/v1/admin/sources", get(overview::list_sources))
        .route("/v1/admin/apps", get(catalog::list_apps))
        .route("/v1/admin/tools", get(catalog::list_tools))
        .route("/v1/admin/tool", get(catalog::get_tool))
        .route("/v1/admin/search", get(playground::explain_search))
        .route("/v1/admin/call", post(playground::call_as_operator))
        .route("/v1/admin/view", get(view::user_view))
        .route("/v1/admin/view/everything", get(view::cost_of_everything))
        .route("/v1/admin/misses", get(misses::list_misses))
        .route("/v1/admin/users", get(connections::list_users))
        .route("/v1/admin/accounts", get(connections::list_all_accounts).delete(connections::remove_account))
        .route("/v1/admin/changes", get(changes::list_changes))
        .route("/v1/admin/approvals", post(changes::approve_changes))
}

/// Part of a list.
#[derive(Serialize, ToSchema)]
struct Page<T> {
    items: Vec<T>,
    /// Of the whole list.
    total: usize,
    /// The most items that a page has.
    size: u32,
}

impl<T> Page<T> {
    fn new(items: Vec<T>, total: usize) -> Self {
        Self { items, total, size: PAGE_SIZE }
    }

    /// Only the items on the page are given to `show`.
    fn of<Item>(all: impl IntoIterator<Item = Item>, offset: u32, show: impl FnMut(Item) -> T) -> Self {
        let all: Vec<_> = all.into_iter().collect();
        let total = all.len();
        Self::new(all.into_iter().skip(offset as usize).take(PAGE_SIZE as usize).map(show).collect(), total)
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ByUser {
    /// Only this user's.
    user: Option<String>,
    /// How many to skip.
    #[serde(default)]
    offset: u32,
}

impl ByUser {
    fn owner(&self) -> Result<Option<Owner>, Error> {
        self.user.as_deref().map(user_named).transpose()
    }
}
