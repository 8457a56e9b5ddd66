//! Runs a tool that stands for an operation of an OpenAPI document.

use toolcrib_catalog::{Effect, Tool};
use toolcrib_mcp::{RawJson, ToolResult};
use toolcrib_sources::Failure;

use super::refusal::{self, Refusal};
use crate::source::ApiSource;

pub(super) async fn run(
    source: &ApiSource,
    tool: Tool<'_>,
    arguments: &RawJson,
    effect: Effect,
) -> Result<ToolResult, Refusal> {
    let api = source.api.as_ref().ok_or_else(|| refusal::not_runnable(tool))?;
    match api.call(tool.name(), arguments, None).await {
        Ok(reply) => Ok(reply.result),
        // The fault is the call's, and must not count against the tool's health.
        Err(Failure::Rejected(error)) => {
            Ok(ToolResult::error(&format!("{} was not run: {}.", tool.id(), error.message)))
        }
        Err(failure) => Err(refusal::failed(tool, &failure, effect == Effect::ReadOnly)),
    }
}
