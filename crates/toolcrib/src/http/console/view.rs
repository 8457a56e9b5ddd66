//! What a given user is shown, and what that costs.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use toolcrib_gateway::{Caller, Error, Gateway, Provider, User, off_thread, user_named};
use toolcrib_mcp::Object;
use toolcrib_store::Owner;
use utoipa::{IntoParams, OpenApi, ToSchema};

use crate::cost::{Cost, FirstTurn, budget_for};
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Params, Problem, json};

/// Direct mode lists every tool, however many there are.
const MAX_DEFINITIONS: usize = 200;

#[derive(OpenApi)]
#[openapi(paths(user_view, cost_of_everything))]
pub(super) struct Document;

/// With neither a user nor a plan, it is the operator.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Who {
    user: Option<String>,
    /// In place of the user's own. Without a user, it means a new user on this plan.
    plan: Option<String>,
    /// For a harness session with this provider, instead of the list over MCP.
    #[param(inline)]
    provider: Option<Provider>,
}

impl Who {
    async fn caller(&self, gateway: &Gateway) -> Result<Caller, Error> {
        // This also refuses a plan that the config lacks.
        let imagined = gateway.imagined_caller(User { plan: self.plan.clone(), connections: None })?;
        Ok(match (&self.user, &self.plan) {
            (Some(user), plan) => gateway.caller(user_named(user)?).await?.with_plan(plan.clone()),
            (None, Some(_)) => imagined,
            (None, None) => gateway.caller(Owner::operator()).await?,
        })
    }
}

#[derive(Serialize, ToSchema)]
struct ShownView {
    /// How many can be found and called.
    tools: usize,
    apps: usize,
    first_turn: FirstTurn,
    instructions: String,
    /// The first 200 of the first list, as MCP defines tools.
    #[schema(value_type = Vec<Object>)]
    definitions: Vec<Object>,
    /// All that the config has.
    plans: Vec<String>,
}

/// Get what a user is shown on their first turn, and its cost in tokens. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/view", params(Who), responses((status = 200, body = ShownView), (status = "4XX", body = Problem)))]
pub(super) async fn user_view(State(server): Shared, _: Admin, Params(who): Params<Who>) -> Answer {
    let caller = who.caller(&server.gateway).await?;
    let shown = off_thread(move || {
        let (view, budget) = (server.gateway.view(&caller), budget_for(who.provider));
        let (meta_tools, items) = view.first_list(budget);
        let definitions = meta_tools.iter().cloned().chain(items.iter().map(|item| item.definition(&view)));
        ShownView {
            tools: view.scope().len(),
            apps: view.apps().count(),
            first_turn: FirstTurn::of(&view, who.provider),
            instructions: view.instructions(budget),
            definitions: definitions.take(MAX_DEFINITIONS).collect(),
            plans: view.snapshot.config.plans.keys().cloned().collect(),
        }
    });
    Ok(json(StatusCode::OK, &shown.await))
}

/// Count what listing all of a user's tools would cost, which takes long if they are many. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/view/everything", params(Who), responses((status = 200, body = Cost), (status = "4XX", body = Problem)))]
pub(super) async fn cost_of_everything(State(server): Shared, _: Admin, Params(who): Params<Who>) -> Answer {
    let caller = who.caller(&server.gateway).await?;
    let cost = off_thread(move || Cost::of_everything(&server.gateway.view(&caller), who.provider));
    Ok(json(StatusCode::OK, &cost.await))
}
