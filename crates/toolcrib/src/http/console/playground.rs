//! A search with the reasons for its order, and a call as the operator.

use std::time::{Duration, Instant};

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use toolcrib_catalog::text::clip;
use toolcrib_gateway::{Error, Found, Query, off_thread};
use toolcrib_mcp::{Object, ToolResult};
use toolcrib_store::Owner;
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::catalog::{ShownTool, needs_confirmation};
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Body, Params, Problem, json};
use crate::records::result_texts;

const HITS: usize = 10;
const QUERY_BYTES: usize = 2_000;
const RESULT_BYTES: usize = 256 << 10;
/// How long a search waits for vectors that are nearly there.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(OpenApi)]
#[openapi(paths(explain_search, call_as_operator))]
pub(super) struct Document;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Asked {
    query: String,
    /// A loose name, to search that app alone.
    app: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct Explained {
    hits: Vec<ExplainedHit>,
    /// How many tools the operator has in view.
    tools: usize,
    unknown_apps: Vec<String>,
    /// Why meaning played no part, where it should have.
    keyword_only: Option<String>,
    duration_ms: f64,
}

#[derive(Serialize, ToSchema)]
struct ExplainedHit {
    tool: ShownTool,
    /// The sum of its parts.
    score: f32,
    parts: Vec<ScorePart>,
}

#[derive(Serialize, ToSchema)]
struct ScorePart {
    name: &'static str,
    value: f32,
}

fn milliseconds_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// Search as the operator, and get the parts of each score. The search is not recorded. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/search", params(Asked), responses((status = 200, body = Explained), (status = "4XX", body = Problem)))]
pub(super) async fn explain_search(State(server): Shared, _: Admin, Params(asked): Params<Asked>) -> Answer {
    if asked.query.trim().is_empty() || asked.query.len() + asked.app.as_ref().map_or(0, String::len) > QUERY_BYTES {
        return Err(
            Error::Invalid(format!("a query has some words, and with its app {QUERY_BYTES} bytes at most")).into()
        );
    }
    let caller = server.gateway.caller(Owner::operator()).await?;
    server.gateway.await_meaning(PATIENCE).await;
    let lessons = server.gateway.lessons(&caller).await;
    let query = Query { apps: Vec::from_iter(asked.app), lessons, ..Query::new(vec![asked.query], HITS) };
    let explained = off_thread(move || {
        let started = Instant::now();
        let Found { view, ranking, keyword_only } = server.gateway.search(&caller, &query);
        let duration_ms = milliseconds_since(started);
        let hits = ranking.hits.iter().take(HITS).map(|hit| ExplainedHit {
            tool: ShownTool::of(&view.snapshot, hit.tool),
            score: hit.score,
            parts: hit.parts.named().into_iter().map(|(name, value)| ScorePart { name, value }).collect(),
        });
        let hits = hits.collect();
        Explained { hits, tools: view.scope().len(), unknown_apps: ranking.unknown_apps, keyword_only, duration_ms }
    });
    Ok(json(StatusCode::OK, &explained.await))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct OperatorCall {
    /// A real tool's id.
    tool: String,
    #[serde(default)]
    #[schema(value_type = Object)]
    arguments: Object,
    /// The label of the account to use, where there are several at the app.
    account: Option<String>,
    /// Without it, a call that policy or a destructive hint wants confirmed is refused with 409.
    #[serde(default)]
    confirmed: bool,
}

#[derive(Serialize, ToSchema)]
struct Called {
    is_error: bool,
    /// The result's blocks: the text of each, or its JSON where it has none.
    text: String,
    /// Whether the text was longer than 256 KiB.
    is_cut: bool,
    duration_ms: f64,
}

/// Call a tool as the operator. Takes an admin key.
#[utoipa::path(post, path = "/v1/admin/call", request_body = OperatorCall, responses((status = 200, body = Called), (status = "4XX", body = Problem)))]
pub(super) async fn call_as_operator(State(server): Shared, _: Admin, Body(call): Body<OperatorCall>) -> Answer {
    let caller = server.gateway.caller(Owner::operator()).await?;
    let caller = caller.with_account(call.account.as_deref())?.with_confirmation(call.confirmed);
    let view = server.gateway.view(&caller);
    let why_not = "the operator has no such tool; it may be hidden by policy, or its app not connected";
    let tool = view.resolve(&call.tool).ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, why_not))?;
    if !call.confirmed && needs_confirmation(&view.snapshot, tool) {
        return Err(Problem::new(StatusCode::CONFLICT, "this call must be confirmed; send it with `confirmed`"));
    }
    let started = Instant::now();
    let result = server.gateway.call_tool(&caller, &call.tool, &call.arguments).await;
    let (result, duration_ms) =
        (result.unwrap_or_else(|error| ToolResult::error(&error.to_string())), milliseconds_since(started));
    let called = off_thread(move || {
        let text = result_texts(&result).join("\n");
        let (is_error, is_cut) = (result.is_error(), text.len() > RESULT_BYTES);
        Called { is_error, text: clip(&text, RESULT_BYTES).into_owned(), is_cut, duration_ms }
    });
    Ok(json(StatusCode::OK, &called.await))
}
