//! `ask`: plain words in, a tool's result out. A small model solves a ten-tool problem, so that the caller's need not.

mod answer;
mod selector;
mod shortlist;

use tokio::time::{Instant, timeout_at};
use toolcrib_catalog::text::{clip, one_line};
use toolcrib_catalog::{Effect, ToolIndex};
use toolcrib_mcp::{Json, ToolResult};

pub use self::answer::{Answer, AskStatus, Attempt, ToolCall};
use self::selector::Choice;
pub(crate) use self::selector::Selectors;
use self::shortlist::Shortlist;
use crate::call::Route;
use crate::source::Kind;
use crate::surface::menu;
use crate::{Caller, Gateway, Model, Permission, View};

const QUESTION_BYTES: usize = 16_000;
/// How much of a tool's error the selector is shown.
const ERROR_BYTES: usize = 600;
const MAX_COMPARED: usize = 5;

/// One `ask` under way.
struct Asking<'a> {
    gateway: &'a Gateway,
    caller: &'a Caller,
    question: &'a str,
    is_dry_run: bool,
    is_for_harness: bool,
    deadline: Instant,
    shortlist: Shortlist,
    answer: Answer,
}

impl Gateway {
    /// Picks, fills in and runs a read-only tool, or several for a comparison. Anything else is only prepared, and
    /// with `is_dry_run` everything is.
    pub async fn ask(&self, caller: &Caller, question: &str, is_dry_run: bool) -> Answer {
        self.ask_for(caller, question, is_dry_run, false).await
    }

    pub(crate) async fn ask_for(
        &self,
        caller: &Caller,
        question: &str,
        is_dry_run: bool,
        is_for_harness: bool,
    ) -> Answer {
        let view = self.launched_view(caller).await;
        let config = &view.snapshot.config;
        if question.trim().is_empty() || question.len() > QUESTION_BYTES {
            return Answer::new(AskStatus::Failed, format!("Give a question of 1 to {QUESTION_BYTES} bytes."));
        }
        if is_about_the_catalog(question) {
            return overview(&view);
        }
        let deadline = Instant::now() + config.ask.timeout.0;
        let shortlist = self.shortlist(caller, question, None).await;
        let answer =
            Answer::new(AskStatus::Failed, "No answer was reached within the limit on steps or tokens.".into());
        let mut asking =
            Asking { gateway: self, caller, question, is_dry_run, is_for_harness, deadline, shortlist, answer };

        match self.upkeep.selectors.for_view(&view) {
            Ok(model) => {
                for _ in 0..config.ask.max_steps {
                    if asking.answer.tokens >= config.ask.max_tokens || asking.step(&model).await {
                        break;
                    }
                }
            }
            Err(why) => asking.conclude(AskStatus::Shortlist, format!("No tool was chosen, because {why}.")),
        }
        asking.finish()
    }
}

impl Asking<'_> {
    fn conclude(&mut self, status: AskStatus, message: String) {
        (self.answer.status, self.answer.message) = (status, message);
    }

    fn has_had(&self, is_it: impl Fn(&Attempt) -> bool) -> bool {
        self.answer.attempts.iter().any(is_it)
    }

    /// Returns whether the ask is over.
    async fn step(&mut self, model: &Model) -> bool {
        let started = Instant::now();
        let choice = timeout_at(
            self.deadline,
            selector::choose(self.gateway, model, &self.shortlist, self.question, &self.answer.attempts),
        )
        .await;
        self.answer.waited += started.elapsed();
        let choice = match choice {
            Ok(Ok((choice, tokens, own_time))) => {
                self.answer.tokens += tokens;
                self.answer.waited = self.answer.waited.saturating_sub(own_time);
                choice
            }
            Ok(Err(error)) => Choice::Unavailable(error.to_string()),
            Err(_) => Choice::Unavailable("the model did not answer in time".into()),
        };
        match choice {
            Choice::Calls(calls) => return self.carry_out(calls).await,
            Choice::SearchAgain(again) if !self.has_had(|attempt| matches!(attempt, Attempt::SearchedAgain { .. })) => {
                self.answer
                    .attempts
                    .push(Attempt::SearchedAgain { apps: again.apps.clone(), queries: again.queries.clone() });
                self.shortlist = self.gateway.shortlist(self.caller, self.question, Some(again)).await;
                self.shortlist.remove_failed(&self.answer.attempts);
                return false;
            }
            Choice::Unreadable(why) if !self.has_had(|attempt| matches!(attempt, Attempt::Unreadable { .. })) => {
                self.answer.attempts.push(Attempt::Unreadable { why });
                return false;
            }
            Choice::SearchAgain(_) => self.conclude(AskStatus::NothingFits, "No tool fits.".into()),
            Choice::NeedsInput(question) => self.conclude(AskStatus::NeedsInput, question),
            Choice::Overview => self.conclude(AskStatus::Overview, overview(&self.shortlist.view).message),
            Choice::Unreadable(why) | Choice::Unavailable(why) => {
                self.conclude(AskStatus::Shortlist, format!("No tool was chosen, because {why}."))
            }
        }
        true
    }

    async fn carry_out(&mut self, mut calls: Vec<(ToolIndex, Json)>) -> bool {
        calls.truncate(MAX_COMPARED);
        let view = self.shortlist.view.clone();
        let as_call = |(tool, arguments): &(ToolIndex, Json)| ToolCall::new(view.tool(*tool), arguments.clone());
        let is_repair = self.has_had(|attempt| matches!(attempt, Attempt::Invalid { .. }));
        let attempts = self.answer.attempts.len();
        for call in &calls {
            if let Err(error) = self.gateway.check_call(self.caller, view.tool(call.0).id(), call.1.clone()).await {
                self.answer
                    .attempts
                    .push(Attempt::Invalid { call: as_call(call), error: one_line(&error, 2 * ERROR_BYTES) });
            }
        }
        if self.answer.attempts.len() > attempts {
            self.conclude(AskStatus::Failed, "The selector could not give valid arguments.".into());
            return is_repair;
        }

        let is_read = |tool: ToolIndex| view.snapshot.rule(tool).effect == Effect::ReadOnly;
        let may_run = |call: &&(ToolIndex, Json)| {
            let is_allowed = is_read(call.0) || view.snapshot.config.ask.allow.matches_tool(view.tool(call.0));
            is_allowed && !self.is_dry_run && !self.needs_harness(call.0)
        };
        let (to_run, to_prepare): (Vec<_>, Vec<_>) = calls.iter().partition(may_run);
        let started = Instant::now();
        let results = futures::future::join_all(
            to_run.iter().map(|(tool, arguments)| self.run(view.tool(*tool).id(), arguments.clone(), is_read(*tool))),
        )
        .await;
        self.answer.waited += started.elapsed();

        // Only a lone read gives way to the next candidate. After a write nothing else is tried, whatever came of it.
        if let ([call], [result], []) = (&to_run[..], &results[..], &to_prepare[..])
            && is_read(call.0)
            && result.is_error()
        {
            self.answer.attempts.push(Attempt::Failed {
                call: as_call(call),
                error: clip(&result.joined_text(), ERROR_BYTES).into_owned(),
            });

            self.shortlist.remove_failed(&self.answer.attempts);
            self.conclude(AskStatus::Failed, "Every tool that was tried failed.".into());
            return self.shortlist.tools.is_empty() || Instant::now() >= self.deadline;
        }
        let status = match results.iter().all(ToolResult::is_error) {
            _ if results.is_empty() => AskStatus::Prepared,
            true => AskStatus::Failed,
            false => AskStatus::Answered,
        };
        let notes: Vec<_> =
            to_prepare.iter().filter(|_| !self.is_dry_run).map(|(tool, _)| self.why_only_prepared(*tool)).collect();
        self.conclude(status, notes.join(" "));
        self.answer.calls = to_run
            .into_iter()
            .zip(results)
            .map(|(call, result)| ToolCall { result: Some(result.0), ..as_call(call) })
            .collect();
        self.answer.prepared = to_prepare.into_iter().map(as_call).collect();
        true
    }

    /// A harness runs or confirms some calls itself, which it can do only for one that the model makes.
    fn needs_harness(&self, tool: ToolIndex) -> bool {
        let snapshot = &self.shortlist.view.snapshot;
        matches!(snapshot.source_of(tool).kind, Kind::File(_) | Kind::Registered(..))
            || self.is_for_harness && snapshot.strictest_permission(tool) != Permission::Allowed
    }

    fn why_only_prepared(&self, tool: ToolIndex) -> String {
        let view = &self.shortlist.view;
        let why = match view.snapshot.rule(tool).effect {
            _ if self.needs_harness(tool) => "the harness must run or confirm it.",
            Effect::Unhinted => {
                "nothing marks it as read-only. If it is, the operator can add it to `policy.read_only`."
            }
            _ => "it changes things.",
        };
        format!("{} was not run, since {why}", view.tool(tool).id())
    }

    /// A write is not cut short by the ask's deadline, which would leave its outcome unknown.
    async fn run(&self, id: &str, arguments: Json, is_read: bool) -> ToolResult {
        let run = |route| self.gateway.run_alone(self.caller, id, arguments, route, None);
        if !is_read {
            return run(Route::Dispatcher).await;
        }
        timeout_at(self.deadline, run(Route::ReadDispatcher))
            .await
            .unwrap_or_else(|_| ToolResult::error("It did not answer within the time allowed for an ask."))
    }

    fn finish(mut self) -> Answer {
        let Shortlist { view, tools, notes } = &self.shortlist;
        self.answer.shortlist = tools.iter().map(|&tool| view.tool(tool).id().to_owned()).collect();
        if matches!(self.answer.status, AskStatus::Shortlist | AskStatus::NothingFits) {
            let nearest = (!tools.is_empty())
                .then(|| format!("The nearest tools:\n{}", crate::call::describe_tools(view, tools)));
            self.answer.message =
                [&self.answer.message].into_iter().chain(notes).chain(&nearest).cloned().collect::<Vec<_>>().join("\n");
        }
        self.answer
    }
}

/// The commonest wordings need no model. The selector knows the others.
fn is_about_the_catalog(question: &str) -> bool {
    let wordings =
        ["whatdoyouhave", "whatcanyoudo", "whattoolsdoyouhave", "whattoolsareavailable", "whatisavailable", "help"];
    wordings.contains(&toolcrib_catalog::text::squash(question).as_str())
}

fn overview(view: &View) -> Answer {
    Answer::new(AskStatus::Overview, menu::overview(view))
}
