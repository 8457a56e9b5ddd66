//! One round of a session: the model's calls in, and the messages that answer them out.

use serde::{Deserialize, Serialize};
use toolcrib_mcp::{Object, ToolResult, to_json};
use xxhash_rust::xxh3::xxh3_128;

use super::{Calls, Finished, Pending, PendingKind, State, Turn};
use crate::call::{Harness, Load, Outcome};
use crate::providers::{Answer, ModelCall};
use crate::{Caller, Error, Gateway, Widening};

const MAX_CALLS: usize = 128;
/// Loading may take a session this far past its budget. Beyond, tools are described and run through `call_tool`.
const OVERDRAFT: usize = 2;

/// How far the last set of calls has got, so that sending it again runs nothing twice.
#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    /// The hash of the calls.
    calls: String,
    idempotency_key: Option<String>,
    /// One for each call.
    steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
enum Step {
    New,
    /// Found only after a crash, which leaves the outcome unknown.
    Started,
    Waiting(Pending),
    /// With the ids of the tools that it added to the session.
    Done(Object, Vec<String>),
}

impl Gateway {
    /// Runs a model's tool calls, side by side.
    pub async fn run_calls(&self, session: &str, calls: Calls) -> Result<Turn, Error> {
        // In a task, so that a harness that hangs up does not leave a write done and its result unrecorded.
        let (gateway, id) = (self.clone(), session.to_owned());
        match tokio::spawn(async move { gateway.take_turn(&id, calls).await }).await {
            Ok(turn) => turn,
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }

    async fn take_turn(&self, id: &str, given: Calls) -> Result<Turn, Error> {
        let _only_one = self.upkeep.session_locks.lock(id).await;
        let (owner, mut state) = self.load_session(id).await?;
        let caller = self.caller(owner.clone()).await?;
        let calls = state.provider.calls(&given.calls).map_err(Error::Invalid)?;
        if calls.len() > MAX_CALLS || (calls.is_empty() && !given.calls.is_empty()) {
            let provider = serde_json::json!(state.provider);
            return Err(Error::Invalid(format!(
                "`calls` must hold 1 to {MAX_CALLS} tool calls in the shape of {provider}"
            )));
        }
        let mut progress = Progress::resume(state.last_turn.take(), &calls, &given)?;

        let confirmed = |call: &ModelCall| {
            given.confirmations.iter().find(|answer| answer.id == call.id).map(|answer| answer.accepted)
        };
        let mut due = Vec::new();
        for (place, (call, step)) in calls.iter().zip(&mut progress.steps).enumerate() {
            let result = match (&*step, given.results.iter().find(|result| result.id == call.id)) {
                (Step::Waiting(Pending { kind: PendingKind::Run, .. }), Some(own)) if own.is_error => {
                    ToolResult::error(&own.text)
                }
                (Step::Waiting(Pending { kind: PendingKind::Run, .. }), Some(own)) => ToolResult::text(&own.text),
                (Step::Started, _) => ToolResult::error(
                    "The outcome of this call is unknown: toolcrib stopped while it ran. Check before trying again.",
                ),
                (Step::New | Step::Waiting(Pending { kind: PendingKind::Confirm, .. }), _)
                    if matches!(step, Step::New) || confirmed(call).is_some() =>
                {
                    due.push(place);
                    *step = Step::Started;
                    continue;
                }
                _ => continue,
            };
            *step = Step::Done(self.bound(&caller, result).await.0, Vec::new());
        }
        if !due.is_empty() {
            state.last_turn = Some(progress);
            self.save_session(id, &owner, &state).await?;
            progress = state.last_turn.take().ok_or(Error::NoSession)?;
        }

        let outcomes = futures::future::join_all(
            due.iter().map(|&place| self.run_one(&caller, &state, &calls[place], confirmed(&calls[place]))),
        )
        .await;
        for (place, outcome) in due.into_iter().zip(outcomes) {
            progress.steps[place] = match outcome {
                Outcome::Done(result) => Step::Done(self.bound(&caller, result).await.0, Vec::new()),
                Outcome::Page(page) => Step::Done(page.0, Vec::new()),
                Outcome::Loaded(load) => {
                    let (result, added) = state.widen(&load);
                    Step::Done(self.bound(&caller, result).await.0, added)
                }
                Outcome::HandedBack { kind, view, tool, arguments } => {
                    let (app, name) = (view.tool(tool).app().into(), view.tool(tool).name().into());
                    Step::Waiting(Pending { id: calls[place].id.clone(), kind, app, name, arguments })
                }
            };
        }
        let turn = state.report(&calls, &progress.steps);
        state.last_turn = Some(progress);
        // The calls have run, so their results go back even if they could not be recorded.
        self.save_session(id, &owner, &state).await.unwrap_or_else(|error| tracing::warn!("{error}"));
        Ok(turn)
    }

    async fn run_one(&self, caller: &Caller, state: &State, call: &ModelCall, confirmed: Option<bool>) -> Outcome {
        let offered = state.tools.iter().find(|tool| tool.id == call.name);
        let arguments = call
            .arguments
            .as_ref()
            .map(|given| offered.map_or_else(|| given.clone(), |tool| tool.renames.restore(given)));
        let room = self.snapshot().config.tools.max_in_session.saturating_sub(state.tools.len());
        let harness = Harness { can_confirm: state.confirms, confirmed, is_dry_run: state.dry_run, room };
        let params = Object::new().with("name", &call.name).with("arguments", &arguments);
        self.dispatch(caller, params, Some(harness)).await.unwrap_or_else(|error| {
            let data = error.data.as_ref().map(|data| format!(" {data}")).unwrap_or_default();
            Outcome::Done(ToolResult::error(&format!("{error}{data}")))
        })
    }
}

impl Progress {
    /// The last turn, if these are its calls again and it is unfinished or has the same key. Otherwise a new one.
    fn resume(last: Option<Self>, calls: &[ModelCall], given: &Calls) -> Result<Self, Error> {
        let essence: Vec<_> = calls
            .iter()
            .map(|call| {
                (
                    &call.id,
                    &call.name,
                    call.arguments.as_ref().and_then(|json| serde_json::from_str::<serde_json::Value>(json.get()).ok()),
                )
            })
            .collect();
        let hash = format!("{:032x}", xxh3_128(to_json(&essence).get().as_bytes()));
        let has_answers = !given.results.is_empty() || !given.confirmations.is_empty();
        let is_again = |last: &Self| {
            let is_unfinished = last.steps.iter().any(|step| !matches!(step, Step::Done(..)));
            last.calls == hash
                && (is_unfinished
                    || has_answers
                    || (given.idempotency_key.is_some() && last.idempotency_key == given.idempotency_key))
        };
        let fresh = || Self {
            calls: hash.clone(),
            idempotency_key: given.idempotency_key.clone(),
            steps: vec![Step::New; calls.len()],
        };
        let progress = last.filter(is_again).unwrap_or_else(fresh);

        let answered = given.results.iter().map(|result| (&result.id, PendingKind::Run));
        for (id, kind) in answered.chain(given.confirmations.iter().map(|answer| (&answer.id, PendingKind::Confirm))) {
            let step = calls.iter().position(|call| call.id == *id).map(|place| &progress.steps[place]);
            let is_early = |pending: &Pending| pending.kind == PendingKind::Confirm && kind == PendingKind::Run;
            if step.is_none_or(|step| {
                matches!(step, Step::New) || matches!(step, Step::Waiting(pending) if is_early(pending))
            }) {
                return Err(Error::Invalid(format!(
                    "the call {id:.80} is not waiting for that answer; send the same `calls` that it was pending in"
                )));
            }
        }
        Ok(progress)
    }
}

impl State {
    /// Offers what was loaded, if there is room. Returns the reply to the model, and the ids that are new.
    fn widen(&mut self, load: &Load) -> (ToolResult, Vec<String>) {
        let view = &load.view;
        let limit = (OVERDRAFT * view.snapshot.config.tools.max_in_session).min(self.provider.max_tools());
        let new: Vec<_> = load.items.iter().filter(|item| !self.offers(item.id(view))).collect();
        let before = self.tools.len();
        if self.widening != Widening::Dispatch && before + new.len() <= limit {
            new.iter().for_each(|item| self.offer(&item.definition(view), true, true));
        }
        let ids: Vec<_> = self.tools.iter().map(|tool| tool.id.clone()).collect();
        (load.result(&ids), ids[before..].to_vec())
    }

    fn report(&self, calls: &[ModelCall], steps: &[Step]) -> Turn {
        let (mut pending, mut done) = (Vec::new(), Vec::new());
        for (call, step) in calls.iter().zip(steps) {
            match step {
                Step::Waiting(waiting) => pending.push(waiting.clone()),
                Step::Done(result, added) => done.push((call, ToolResult(result.clone()), added)),
                Step::New | Step::Started => {}
            }
        }
        let mut messages = Vec::new();
        if pending.is_empty() {
            let late = |added: &[String]| {
                self.tools.iter().filter(|tool| tool.is_late && added.contains(&tool.id)).collect::<Vec<_>>()
            };
            let references = |added| {
                late(added)
                    .into_iter()
                    .filter(|_| self.widening == Widening::Reference)
                    .map(|tool| tool.id.as_str())
                    .collect()
            };
            messages = self.provider.messages(
                &done
                    .iter()
                    .map(|(call, result, added)| Answer { call, result, references: references(added) })
                    .collect::<Vec<_>>(),
            );
            messages.extend(self.widening.message(
                done.iter().flat_map(|(.., added)| late(added)).map(|tool| tool.definition.clone()).collect(),
            ));
        }
        let results =
            done.into_iter().map(|(call, result, _)| Finished { id: call.id.clone(), result: result.0 }).collect();
        Turn { pending, messages, tools: self.tools_field(), results }
    }
}
