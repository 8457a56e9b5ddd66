//! The one call path: resolve, authorise, validate, confirm, run, bound.
//!
//! A tool reached by its own name and one reached through a dispatcher meet in [`Gateway::run`], so no route can
//! bypass policy.

mod arguments;
mod find_reply;
mod find_tools;
mod long_result;
mod read_result;
mod refusal;

use serde_json::json;
use toolcrib_catalog::text::clip;
use toolcrib_catalog::{Effect, Tool, ToolIndex};
use toolcrib_config::Mode;
use toolcrib_mcp::{Object, Question, RawJson, RpcError, ToolResult, code, to_json};
use toolcrib_sources::Failure;
use toolcrib_sources::mcp::Request;

use self::arguments::Arguments;
use self::refusal::Refusal;
use crate::source::Kind;
use crate::surface::meta_tools::MetaTool;
use crate::{Caller, Gateway, Permission, View};

/// How much of a call's arguments its user is shown when asked to confirm it.
const CONFIRMATION_BYTES: usize = 4_000;

/// How a real tool was reached.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    OwnName,
    Dispatcher,
    ReadDispatcher,
}

impl Gateway {
    /// Calls a meta-tool or a real tool. A long result comes back whole.
    pub async fn call_tool(
        &self,
        caller: &Caller,
        name: &str,
        arguments: &(impl serde::Serialize + ?Sized),
    ) -> Result<ToolResult, RpcError> {
        let params = Object::new().with("name", name).with("arguments", arguments);
        Ok(self.dispatch(caller, params).await?.0)
    }

    /// Answers the `params` of an MCP `tools/call`. A long result is cut, with a handle for the rest.
    pub async fn handle_call(&self, caller: &Caller, params: Object) -> Result<ToolResult, RpcError> {
        Ok(match self.dispatch(caller, params).await? {
            (result, Some(bound)) => self.bound(caller, result, bound).await,
            (result, None) => result,
        })
    }

    /// What the model can put right comes back as a result, since clients often hide protocol errors from it.
    async fn dispatch(
        &self,
        caller: &Caller,
        mut params: Object,
    ) -> Result<(ToolResult, Option<long_result::Bound>), RpcError> {
        let mut name = params.text("name").ok_or_else(|| RpcError::invalid_params("`name` must be a tool's name"))?;
        let mut arguments = params.remove("arguments");
        let has_meta_tools = self.upkeep.current.borrow().config.tools.mode != Mode::Direct;
        let mut meta_tool = MetaTool::named(&name).filter(|_| has_meta_tools);
        let route = match meta_tool {
            Some(MetaTool::CallTool) => Route::Dispatcher,
            Some(MetaTool::CallReadTool) => Route::ReadDispatcher,
            _ => Route::OwnName,
        };
        let outcome = async {
            if route != Route::OwnName {
                (name, arguments) = arguments::unwrap_dispatch(arguments.as_deref())?;
                // Models do send find_tools through a dispatcher.
                meta_tool = MetaTool::named(&name).filter(|_| self.view(caller).resolve(&name).is_none());
            }
            let arguments = Arguments::read(arguments.as_deref())?;
            match meta_tool {
                Some(MetaTool::FindTools) => {
                    Ok((self.find_tools(caller, &arguments.value).await?, Some(long_result::Bound::All)))
                }
                Some(MetaTool::ReadResult) => Ok((self.read_result(caller, &arguments.value).await?, None)),
                _ => self.run(caller, &name, arguments, params, route).await,
            }
        };
        match outcome.await {
            Ok((result, bound)) => Ok((result, bound.filter(|_| has_meta_tools))),
            Err(Refusal::UnknownTool(text)) if route == Route::OwnName => Err(RpcError::invalid_params(text)),
            Err(Refusal::Protocol(error)) => Err(error),
            Err(Refusal::UnknownTool(text) | Refusal::Explained(text)) => Ok((ToolResult::error(&text), None)),
        }
    }

    async fn run(
        &self,
        caller: &Caller,
        name: &str,
        arguments: Arguments,
        params: Object,
        route: Route,
    ) -> Result<(ToolResult, Option<long_result::Bound>), Refusal> {
        let (view, index) = self.resolve(caller, name).await?;
        let (tool, rule) = (view.tool(index), view.snapshot.rule(index));
        if route == Route::ReadDispatcher && rule.effect != Effect::ReadOnly {
            return Err(refusal::not_read_only(tool, rule.effect));
        }
        let problems = tool.validator().problems(&arguments.value);
        if !problems.is_empty() {
            return Err(refusal::invalid_arguments(tool.id(), &problems, &tool.input_schema()));
        }
        let needs_confirming = match rule.permission {
            Permission::Confirmed => true,
            Permission::ConfirmedBehindDispatcher => route != Route::OwnName && caller.client.capabilities().forms,
            Permission::Allowed | Permission::Denied => false,
        };
        if needs_confirming {
            confirm(caller, tool, &arguments.json).await?;
        }

        let result = match &view.snapshot.source_of(index).kind {
            Kind::Functions(functions) => functions.call(tool.name(), arguments.value).await,
            Kind::File(_) => return Err(refusal::not_runnable(tool)),
            Kind::Server(server) => {
                let mut params = params.with("name", tool.name());
                params.set_raw("arguments", arguments.json);
                let is_read_only = rule.effect == Effect::ReadOnly;
                let request = Request {
                    method: "tools/call",
                    params,
                    owner: &caller.owner,
                    client: &caller.client,
                    is_read_only,
                    tool: Some(tool),
                };
                server.upstream.call(&request).await.map(ToolResult).map_err(|failure| match failure {
                    // These two are for the client to act on, not the model.
                    Failure::Rejected(error)
                        if route == Route::OwnName
                            || matches!(error.code, code::MISSING_CAPABILITY | code::URL_ELICITATION_REQUIRED) =>
                    {
                        Refusal::Protocol(error)
                    }
                    failure => refusal::failed(tool, &failure, is_read_only),
                })?
            }
        };
        // A client that was shown an output schema rejects a result that lacks its structured content.
        let was_shown_schema =
            route == Route::OwnName && memchr::memmem::find(tool.json(), b"\"outputSchema\"").is_some();
        Ok((result, Some(if was_shown_schema { long_result::Bound::TextOnly } else { long_result::Bound::All })))
    }

    async fn resolve(&self, caller: &Caller, name: &str) -> Result<(View, ToolIndex), Refusal> {
        let name = name.trim();
        let view = self.view(caller);
        if let Some(index) = view.resolve(name) {
            return Ok((view, index));
        }
        // Its server may still be starting. That is worth waiting out only if the name is that server's.
        let is_awaited = |snapshot: &crate::Snapshot| {
            let is_its_server = |source: &crate::Source| name.starts_with(&source.name());
            snapshot.sources.iter().any(|source| source.status == crate::Status::Listing && is_its_server(source))
        };
        if is_awaited(&view.snapshot) {
            self.await_sources(|snapshot| !is_awaited(snapshot)).await;
        } else {
            self.await_launch().await;
        }
        let view = self.view(caller);
        match view.resolve(name) {
            Some(index) => Ok((view, index)),
            None => {
                let name = name.to_owned();
                Err(crate::upkeep::off_thread(move || refusal::unknown_tool(&view, &name)).await)
            }
        }
    }
}

async fn confirm(caller: &Caller, tool: Tool<'_>, arguments: &RawJson) -> Result<(), Refusal> {
    if !caller.client.capabilities().forms {
        return Err(refusal::cannot_confirm(tool));
    }
    let arguments = arguments.get();
    let rest =
        arguments.len().checked_sub(CONFIRMATION_BYTES).map(|rest| format!(" ({rest} more bytes)")).unwrap_or_default();
    let message = format!("Run {} with these arguments?\n{}{rest}", tool.id(), clip(arguments, CONFIRMATION_BYTES));
    let params = Object::new()
        .with("message", &message)
        .with("requestedSchema", &to_json(&json!({"type": "object", "properties": {}})));
    match caller.client.ask_one("confirm", Question { method: "elicitation/create".into(), params }).await {
        Ok(answer) if answer.text("action").as_deref() == Some("accept") => Ok(()),
        Ok(_) => Err(Refusal::Explained(format!("{} was not run: the user did not confirm it.", tool.id()))),
        Err(error) => {
            Err(Refusal::Explained(format!("{} was not run: it could not be confirmed ({error}).", tool.id())))
        }
    }
}
