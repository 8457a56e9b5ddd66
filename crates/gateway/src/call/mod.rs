//! The one call path: resolve, authorise, validate, confirm, run, bound.
//!
//! A tool reached by its own name and one reached through a dispatcher meet in [`Gateway::run`], so no route can
//! bypass policy.

mod arguments;
mod ask_tool;
pub(crate) mod compound;
mod confirmation;
mod connect_app;
mod entity;
mod execute;
mod find_reply;
mod find_tools;
mod load_skill;
mod long_result;
mod nested;
mod read_result;
mod refusal;
mod request;
mod resolve;

use std::time::Instant;

use serde_json::json;
use toolcrib_catalog::{Effect, ToolIndex};
use toolcrib_mcp::{Json, Object, RpcError, ToolResult};
use toolcrib_store::CallOutcome;

use self::arguments::Arguments;
pub(crate) use self::find_reply::describe_tools;
pub(crate) use self::load_skill::Load;
use self::refusal::Refusal;
use self::request::Request;
pub(crate) use self::request::tool_meant;
use crate::observation::Observed;
use crate::source::Kind;
use crate::surface::integrations::may_be_integration;
use crate::surface::meta_tools::MetaTool;
use crate::{Caller, Gateway, Item, PendingKind, View};

/// How a real tool was reached.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    OwnName,
    /// Through `call_tool`, an entity tool, a compound or `ask`.
    Dispatcher,
    ReadDispatcher,
}

/// What a harness can do with one call that an MCP client cannot.
#[derive(Clone, Default)]
pub(crate) struct Harness {
    pub can_confirm: bool,
    pub confirmed: Option<bool>,
    /// Hand back every real call, and run none.
    pub is_dry_run: bool,
    /// How many more tools its session has room for.
    pub room: usize,
    /// The ids of those that it has.
    pub offered: Vec<String>,
}

pub(crate) enum Outcome {
    Done(ToolResult),
    /// A part of a long result, which is never cut again.
    Page(ToolResult),
    Loaded(Load),
    /// Valid and allowed, but for the harness to run or confirm. Only a call with a [`Harness`] ends so.
    HandedBack {
        kind: PendingKind,
        view: View,
        tool: ToolIndex,
        arguments: Json,
    },
}

impl Outcome {
    /// For a caller with no harness.
    fn into_result(self, caller: &Caller) -> ToolResult {
        match self {
            Self::Done(result) | Self::Page(result) => result,
            Self::Loaded(load) => {
                caller.widened.iter().for_each(|widened| load.widen_list(&mut widened.lock()));
                // With the definitions even so, since some clients never read the list again.
                load.result(&[])
            }
            Self::HandedBack { .. } => unreachable!("only a harness is handed calls back"),
        }
    }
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
        Ok(self.dispatch(caller, params, None).await?.into_result(caller))
    }

    /// Answers the `params` of an MCP `tools/call`. A long result is cut, with a handle for the rest.
    pub async fn handle_call(&self, caller: &Caller, params: Object) -> Result<ToolResult, RpcError> {
        Ok(match self.dispatch(caller, params, None).await? {
            Outcome::Page(page) => page,
            outcome => self.bound(caller, outcome.into_result(caller)).await,
        })
    }

    /// What the model can put right comes back as a result, since clients often hide protocol errors from it.
    pub(crate) async fn dispatch(
        &self,
        caller: &Caller,
        mut params: Object,
        harness: Option<Harness>,
    ) -> Result<Outcome, RpcError> {
        let name = params.text("name").ok_or_else(|| RpcError::invalid_params("`name` must be a tool's name"))?;
        self.upkeep.freshen_accounts(&caller.owner).await;
        if may_be_integration(&name) {
            self.await_launch().await;
        }
        let view = self.view(caller);
        let outcome = async {
            let Request { name, meta_tool, app, route, arguments } =
                Request::read(&view, name, params.remove("arguments"))?;
            match meta_tool {
                Some(MetaTool::FindTools) => {
                    Ok(Outcome::Done(Box::pin(self.find_tools(caller, &arguments.value, app)).await?))
                }
                Some(MetaTool::Ask) => Box::pin(self.ask_tool(caller, arguments.value, route, harness)).await,
                Some(MetaTool::LoadSkill) => Box::pin(self.load_skill(caller, &arguments.value, harness)).await,
                Some(MetaTool::ReadResult) => {
                    Ok(Outcome::Page(Box::pin(self.read_result(caller, &arguments.value)).await?))
                }
                Some(MetaTool::ConnectApp) => {
                    Ok(Outcome::Done(Box::pin(self.connect_app(caller, &arguments.value)).await?))
                }
                _ => match self.run(caller, view, &name, Call { arguments, params, route, harness }).await {
                    Err(Refusal::UnknownTool(text)) if route == Route::OwnName => {
                        Err(Refusal::Protocol(RpcError::invalid_params(text)))
                    }
                    outcome => outcome,
                },
            }
        };
        outcome.await.or_else(|refusal| match refusal {
            Refusal::Protocol(error) => Err(error),
            refusal => Ok(Outcome::Done(ToolResult::error(&refusal.into_text()))),
        })
    }

    async fn run(&self, caller: &Caller, view: View, name: &str, call: Call) -> Result<Outcome, Refusal> {
        let is_dry_run = call.harness.as_ref().is_some_and(|harness| harness.is_dry_run);
        let mut observed = if is_dry_run { None } else { self.upkeep.observation.begin(caller, name) };
        // Boxed, or the futures of all who call this would nest deeper than the compiler allows.
        let outcome = Box::pin(self.take_call_path(caller, view, name, call, &mut observed)).await;
        if let Some(observed) = &mut observed {
            observed.outcome = match &outcome {
                Ok(Outcome::Done(result)) if result.is_error() => Some(CallOutcome::Error),
                Ok(Outcome::HandedBack { kind, .. }) => (*kind == PendingKind::Run).then_some(CallOutcome::HandedBack),
                Ok(_) => Some(CallOutcome::Ok),
                Err(Refusal::Failed(_) | Refusal::Protocol(_)) => Some(CallOutcome::Failed),
                Err(_) => Some(CallOutcome::Refused),
            };
        }
        outcome
    }

    async fn take_call_path(
        &self,
        caller: &Caller,
        view: View,
        name: &str,
        call: Call,
        observed: &mut Option<Observed<'_>>,
    ) -> Result<Outcome, Refusal> {
        let Call { mut arguments, params, mut route, harness } = call;
        let (view, item) = self.resolve(caller, view, name).await?;
        let index = match &item {
            Item::Tool(index) => *index,
            Item::Group(grouped) => {
                if route == Route::OwnName && !grouped.group.selectors.is_empty() {
                    route = Route::Dispatcher;
                }
                entity::choose(&view, grouped, &mut arguments)?
            }
        };
        let (view, index) = self.recheck_if_held(caller, view, index).await?;
        let (tool, rule) = (view.tool(index), view.snapshot.rule(index));
        let source = view.snapshot.source_of(index);
        if let Some(observed) = observed {
            observed.resolved(tool.id(), source.kind_name());
        }
        if route == Route::ReadDispatcher && rule.effect != Effect::ReadOnly {
            return Err(refusal::not_read_only(tool, rule.effect));
        }
        let validator = tool.validator();
        arguments.rename(|name, given| validator.field_meant(name, given));
        let problems = validator.problems(&arguments.value);
        if !problems.is_empty() {
            self.note_use(caller, &view, index, false);
            return Err(refusal::invalid_arguments(tool.id(), &problems, &tool.input_schema()));
        }

        arguments.rename(|name, _| validator.source_spelling(name));

        if view.snapshot.skill(index).is_some() {
            return Box::pin(self.load_skill(caller, &json!({"name": tool.name()}), harness)).await;
        }
        let hand_back = |kind, arguments: Arguments| {
            Ok(Outcome::HandedBack { kind, view: view.clone(), tool: index, arguments: arguments.json })
        };
        if !confirmation::is_cleared(caller, &view, index, &arguments.json, route, harness.as_ref()).await? {
            return hand_back(PendingKind::Confirm, arguments);
        }

        let is_run_elsewhere = matches!(source.kind, Kind::File(_) | Kind::Registered(..));
        if harness.as_ref().is_some_and(|harness| harness.is_dry_run || is_run_elsewhere) {
            return hand_back(PendingKind::Run, arguments);
        }

        let account = self.choose_account(caller, &view, tool).await?;
        if let Some(observed) = observed {
            observed.account = account.as_ref().map(|account| account.key.label.clone());
        }
        let started = Instant::now();
        let result =
            self.execute(caller, &view, index, account.as_ref(), Call { arguments, params, route, harness }).await;
        // Health is shown for all users, so that one of them is not signed in must not count against it.
        if !matches!(result, Err(Refusal::Explained(_))) {
            self.upkeep.health.note(tool.id(), result.is_ok().then(|| started.elapsed()));
        }
        self.note_use(caller, &view, index, result.as_ref().is_ok_and(|result| !result.is_error()));
        result.map(Outcome::Done)
    }
}

/// A call to a real tool, or to a group of them.
struct Call {
    arguments: Arguments,
    /// The rest of the MCP request, which is relayed.
    params: Object,
    route: Route,
    harness: Option<Harness>,
}
