//! One round of a session: the model's calls in, and the messages that answer them out.

use opentelemetry::context::FutureExt;
use toolcrib_catalog::long_id;
use toolcrib_mcp::{Json, Object, ToolResult, to_json};

use super::progress::{Progress, Step};
use super::{Calls, Finished, Pending, PendingKind, State, Turn};
use crate::call::{Harness, Load, Outcome};
use crate::providers::{Answer, ModelCall};
use crate::surface::meta_tools::MetaTool;
use crate::{Caller, Error, Gateway, Widening};

/// Loading may take a session this far past its budget. Beyond, tools are described and run through `call_tool`.
const OVERDRAFT: usize = 2;

impl Gateway {
    /// Runs a model's tool calls, side by side.
    pub async fn run_calls(&self, session: &str, calls: Calls) -> Result<Turn, Error> {
        // In a task, so that a harness that hangs up does not leave a write done and its result unrecorded.
        let (gateway, id) = (self.clone(), session.to_owned());
        match tokio::spawn(async move { gateway.take_turn(&id, calls).await }.with_current_context()).await {
            Ok(turn) => turn,
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }

    async fn take_turn(&self, id: &str, given: Calls) -> Result<Turn, Error> {
        let only_one = self.lock_session(id).await?;
        let (owner, mut state) = self.load_session(id).await?;
        let caller = self.caller(owner.clone()).await?.with_account(state.account.as_deref())?;
        let calls = state.provider.calls(&given.calls).map_err(Error::Invalid)?;
        if calls.is_empty() {
            return Err(Error::Invalid(format!(
                "`calls` holds no tool call in the shape of {}",
                serde_json::json!(state.provider)
            )));
        }
        let turn = Progress::find_or_add(&mut state.turns, &calls, &given)?;

        let requests: Vec<_> = calls.iter().map(|call| state.params_of(call)).collect();
        let steps = requests.iter().zip(&state.turns[turn].steps);
        let new: Vec<_> = steps.filter_map(|(params, step)| matches!(step, Step::New).then_some(params)).collect();
        self.spend(&caller, &new).await?;

        let confirmed = |call: &ModelCall| {
            given.confirmations.iter().find(|answer| answer.id == call.id).map(|answer| answer.accepted)
        };
        let mut due = Vec::new();
        for (place, (call, step)) in calls.iter().zip(&mut state.turns[turn].steps).enumerate() {
            let is_due = match &*step {
                Step::Waiting(pending) => pending.kind == PendingKind::Confirm && confirmed(call).is_some(),
                other => matches!(other, Step::New),
            };
            if is_due {
                due.push(place);
                *step = Step::Started;
            } else if let Some(result) = self.result_from_outside(&caller, step, &given) {
                *step = Step::Done(self.bound(&caller, result).await.0, Vec::new());
            }
        }
        if !due.is_empty() {
            self.save_session(id, &owner, &state).await?;
        }

        let running =
            due.iter().map(|&place| self.run_one(&caller, &state, requests[place].clone(), confirmed(&calls[place])));
        for (outcome, &place) in futures::future::join_all(running).await.into_iter().zip(&due) {
            state.turns[turn].steps[place] = match outcome {
                Outcome::Done(result) => Step::Done(self.bound(&caller, result).await.0, Vec::new()),
                Outcome::Page(page) => Step::Done(page.0, Vec::new()),
                Outcome::Loaded(load) => {
                    let (result, announced) = state.widen(&load, turn);
                    Step::Done(self.bound(&caller, result).await.0, announced)
                }
                Outcome::HandedBack { kind, view, tool, arguments } => {
                    let (app, name) = (view.tool(tool).app().into(), view.tool(tool).name().into());
                    Step::Waiting(Pending { id: calls[place].id.clone(), kind, app, name, arguments })
                }
            };
        }
        let report = state.report(&calls, turn);
        // The calls have run, so their results go back even if they could not be recorded.
        self.save_session(id, &owner, &state).await.unwrap_or_else(|error| tracing::warn!("{error}"));
        only_one.release().await;
        Ok(report)
    }

    /// The harness's result for a call that it was handed, or what there is to say of one that a crash cut short.
    fn result_from_outside(&self, caller: &Caller, step: &Step, given: &Calls) -> Option<ToolResult> {
        match step {
            Step::Started => Some(ToolResult::error(
                "The outcome of this call is unknown: toolcrib stopped while it ran. Check before trying again.",
            )),
            Step::Waiting(Pending { id, kind: PendingKind::Run, app, name, .. }) => {
                let (own, view) = (given.results.iter().find(|result| result.id == *id)?, self.view(caller));
                view.resolve(&long_id(app, name)).inspect(|&tool| self.note_use(caller, &view, tool, !own.is_error));
                Some(if own.is_error { ToolResult::error(&own.text) } else { ToolResult::text(&own.text) })
            }
            _ => None,
        }
    }

    async fn run_one(&self, caller: &Caller, state: &State, params: Object, confirmed: Option<bool>) -> Outcome {
        let room = self.snapshot().config.tools.max_in_session.saturating_sub(state.tools.len());
        let offered = state.tools.iter().map(|tool| tool.id.clone()).collect();
        let harness = Harness { can_confirm: state.confirms, confirmed, is_dry_run: state.dry_run, room, offered };
        self.dispatch(caller, params, Some(harness)).await.unwrap_or_else(|error| {
            let data = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
            Outcome::Done(ToolResult::error(&format!("{error}{data}")))
        })
    }
}

impl State {
    /// A model's call as MCP has it.
    fn params_of(&self, call: &ModelCall) -> Object {
        let arguments = call.arguments.as_ref().map(|given| self.under_real_names(&call.name, given));
        Object::new().with("name", &call.name).with("arguments", &arguments)
    }

    /// Undoes the renaming of properties, also for a listed tool that the model calls through a dispatcher.
    fn under_real_names(&self, tool: &str, arguments: &Json) -> Json {
        let restore = |id: &str, given: &toolcrib_mcp::RawJson| {
            Some(self.tools.iter().find(|tool| tool.id == id)?.renames.restore(given))
        };
        let through_dispatcher = || {
            let fields = Object::parse(arguments)?;
            let restored = restore(&fields.text("name")?, fields.raw("arguments")?)?;
            Some(to_json(&fields.with("arguments", &restored)))
        };
        let is_dispatcher = matches!(MetaTool::named(tool), Some(MetaTool::CallTool | MetaTool::CallReadTool));
        if is_dispatcher { through_dispatcher() } else { restore(tool, arguments) }.unwrap_or_else(|| arguments.clone())
    }

    /// Offers what was loaded, if there is room. Returns the reply to the model, and the ids that it is to announce.
    fn widen(&mut self, load: &Load, turn: usize) -> (ToolResult, Vec<String>) {
        let view = &load.view;
        let limit = (OVERDRAFT * view.snapshot.config.tools.max_in_session).min(self.provider.max_tools());
        let definitions: Vec<_> = load.items.iter().map(|item| item.definition(view)).collect();
        let new: Vec<_> =
            definitions.iter().filter(|tool| !self.offers(&tool.text("name").unwrap_or_default())).collect();
        if self.widening != Widening::Dispatch && self.tools.len() + new.len() <= limit {
            new.iter().for_each(|tool| self.offer(tool, true, true));
        }
        // What was shown cannot be edited, so a tool that has changed since is described anew in the reply.
        let shown: Vec<_> = definitions
            .iter()
            .filter_map(|tool| self.provider.define(tool).ok())
            .map(|(definition, _)| definition)
            .collect();
        let current: Vec<_> = self.tools.iter().filter(|tool| shown.contains(&tool.definition)).collect();
        let is_in_this_turn = |id: &String| {
            self.turns[turn].steps.iter().any(|step| matches!(step, Step::Done(_, ids) if ids.contains(id)))
        };
        let unannounced =
            current.iter().filter(|tool| tool.is_late && !tool.is_announced && !is_in_this_turn(&tool.id));
        let announced = unannounced.map(|tool| tool.id.clone()).collect();
        (load.result(&current.iter().map(|tool| tool.id.clone()).collect::<Vec<_>>()), announced)
    }

    fn report(&mut self, calls: &[ModelCall], turn: usize) -> Turn {
        let (mut pending, mut done) = (Vec::new(), Vec::new());
        for (call, step) in calls.iter().zip(&self.turns[turn].steps) {
            match step {
                Step::Waiting(waiting) => pending.push(waiting.clone()),
                Step::Done(result, announced) => done.push((call, ToolResult(result.clone()), announced)),
                Step::New | Step::Started => {}
            }
        }
        let mut messages = Vec::new();
        if pending.is_empty() {
            self.tools
                .iter_mut()
                .for_each(|tool| tool.is_announced |= done.iter().any(|(.., ids)| ids.contains(&tool.id)));
            let late = |ids: &[String]| {
                self.tools.iter().filter(|tool| tool.is_late && ids.contains(&tool.id)).collect::<Vec<_>>()
            };
            let references = |ids| {
                late(ids)
                    .into_iter()
                    .filter(|_| self.widening == Widening::Reference)
                    .map(|tool| tool.id.as_str())
                    .collect()
            };
            let answers: Vec<_> =
                done.iter().map(|(call, result, ids)| Answer { call, result, references: references(ids) }).collect();
            messages = self.provider.messages(&answers);
            messages
                .extend(self.widening.message(
                    done.iter().flat_map(|(.., ids)| late(ids)).map(|tool| tool.definition.clone()).collect(),
                ));
        }
        let results =
            done.into_iter().map(|(call, result, _)| Finished { id: call.id.clone(), result: result.0 }).collect();
        Turn { pending, messages, tools: self.tools_field(), results }
    }
}
