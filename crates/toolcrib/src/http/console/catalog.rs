//! The whole catalog, with the tools that policy hides from callers.

use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use toolcrib_catalog::text::one_line;
use toolcrib_catalog::{App, Effect, ToolIndex};
use toolcrib_gateway::{Caller, Item, Permission, Snapshot, off_thread};
use toolcrib_mcp::Object;
use utoipa::{IntoParams, OpenApi, ToSchema};

use super::Page;
use crate::http::Shared;
use crate::http::identity::Admin;
use crate::http::problem::{Answer, Params, Problem, json};

const SUMMARY_BYTES: usize = 200;

#[derive(OpenApi)]
#[openapi(paths(list_apps, list_tools, get_tool))]
pub(super) struct Document;

/// Whether it is a tool, and not what stands for an app that no one has connected.
fn is_real(snapshot: &Snapshot, tool: ToolIndex) -> bool {
    !snapshot.source_of(tool).has_placeholders()
}

fn holds(name: &str, lower_case_part: &str) -> bool {
    lower_case_part.is_empty() || name.to_lowercase().contains(lower_case_part)
}

/// Whether the operator is asked before a call from the console.
pub(super) fn needs_confirmation(snapshot: &Snapshot, tool: ToolIndex) -> bool {
    snapshot.rule(tool).effect == Effect::Destructive || snapshot.strictest_permission(tool) != Permission::Allowed
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct AppFilter {
    /// Part of a name, in any case.
    #[serde(default)]
    filter: String,
    #[serde(default)]
    offset: u32,
}

#[derive(Serialize, ToSchema)]
struct ShownApp {
    name: String,
    summary: String,
    /// 0 for an app whose tools are not known until someone connects it.
    tools: usize,
}

/// List apps by name. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/apps", params(AppFilter), responses((status = 200, body = inline(Page<ShownApp>)), (status = "4XX", body = Problem)))]
pub(super) async fn list_apps(State(server): Shared, _: Admin, Params(asked): Params<AppFilter>) -> Answer {
    let (snapshot, part) = (server.gateway.snapshot(), asked.filter.trim().to_lowercase());
    let page = off_thread(move || {
        let mut apps: Vec<_> = snapshot.catalog.apps().iter().filter(|app| holds(&app.name, &part)).collect();
        apps.sort_by_cached_key(|app| app.name.to_lowercase());
        Page::of(apps, asked.offset, |app: &App| ShownApp {
            name: app.name.clone(),
            summary: one_line(&app.description, SUMMARY_BYTES),
            tools: app.tools.iter().filter(|&&tool| is_real(&snapshot, tool)).count(),
        })
    });
    Ok(json(StatusCode::OK, &page.await))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ToolFilter {
    /// An app's exact name.
    app: Option<String>,
    /// Part of an id, in any case.
    #[serde(default)]
    filter: String,
    #[serde(default)]
    offset: u32,
}

#[derive(Serialize, ToSchema)]
pub(super) struct ShownTool {
    id: String,
    app: String,
    summary: String,
    /// `read-only`, `writes`, `unhinted` or `destructive`.
    effect: &'static str,
    is_core: bool,
    /// By policy, or while a change to it is held.
    is_hidden: bool,
    needs_confirmation: bool,
}

impl ShownTool {
    pub fn of(snapshot: &Snapshot, index: ToolIndex) -> Self {
        let (tool, rule) = (snapshot.catalog.tool(index), snapshot.rule(index));
        let is_hidden = rule.permission == Permission::Denied;
        Self {
            id: tool.id().into(),
            app: tool.app().into(),
            summary: one_line(&tool.description(), SUMMARY_BYTES),
            effect: match rule.effect {
                Effect::ReadOnly => "read-only",
                Effect::Writes => "writes",
                Effect::Unhinted => "unhinted",
                Effect::Destructive => "destructive",
            },
            is_core: rule.is_core,
            is_hidden,
            needs_confirmation: !is_hidden && needs_confirmation(snapshot, index),
        }
    }
}

/// List tools, in their sources' order. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/tools", params(ToolFilter), responses((status = 200, body = inline(Page<ShownTool>)), (status = "4XX", body = Problem)))]
pub(super) async fn list_tools(State(server): Shared, _: Admin, Params(asked): Params<ToolFilter>) -> Answer {
    let (snapshot, part) = (server.gateway.snapshot(), asked.filter.trim().to_lowercase());
    let no_such_app = || Problem::new(StatusCode::NOT_FOUND, "no app has that name");
    let app = asked.app.map(|app| snapshot.catalog.app_number(&app).ok_or_else(no_such_app)).transpose()?;
    let page = off_thread(move || {
        let catalog = &snapshot.catalog;
        let mut tools = app.map_or_else(|| (0..catalog.len()).collect(), |app| catalog.apps()[app].tools.clone());
        tools.retain(|&tool| holds(catalog.tool(tool).id(), &part) && is_real(&snapshot, tool));
        Page::of(tools, asked.offset, |tool| ShownTool::of(&snapshot, tool))
    });
    Ok(json(StatusCode::OK, &page.await))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct ToolId {
    id: String,
}

#[derive(Serialize, ToSchema)]
struct WholeTool {
    #[serde(flatten)]
    tool: ShownTool,
    source: String,
    source_kind: &'static str,
    /// As an MCP client would be shown it.
    #[schema(value_type = Object)]
    definition: Object,
}

/// Get a tool with its definition. Takes an admin key.
#[utoipa::path(get, path = "/v1/admin/tool", params(ToolId), responses((status = 200, body = WholeTool), (status = "4XX", body = Problem)))]
pub(super) async fn get_tool(State(server): Shared, _: Admin, Params(ToolId { id }): Params<ToolId>) -> Answer {
    let tool = off_thread(move || {
        let view = server.gateway.view(&Caller::operator());
        let index = view.snapshot.catalog.resolve(&id).filter(|&tool| is_real(&view.snapshot, tool))?;
        let source = view.snapshot.source_of(index);
        Some(WholeTool {
            tool: ShownTool::of(&view.snapshot, index),
            source: source.name(),
            source_kind: source.kind_name(),
            definition: Item::Tool(index).definition(&view),
        })
    });
    Ok(json(StatusCode::OK, &tool.await.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "no tool has that id"))?))
}
