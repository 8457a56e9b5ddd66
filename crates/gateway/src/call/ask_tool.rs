//! The `ask` meta-tool.

use serde_json::Value;

use super::refusal::Refusal;
use super::{Harness, Outcome, Route};
use crate::{Caller, Gateway};

impl Gateway {
    pub(super) async fn ask_tool(
        &self,
        caller: &Caller,
        mut arguments: Value,
        route: Route,
        harness: Option<Harness>,
    ) -> Result<Outcome, Refusal> {
        // Where `ask` is the only tool, it also does the work of `read_result`.
        if arguments["handle"].as_str().is_some_and(|handle| !handle.is_empty()) {
            arguments.as_object_mut().into_iter().for_each(|fields| drop(fields.remove("question")));
            return Ok(Outcome::Page(self.read_result(caller, &arguments).await?));
        }
        if route == Route::ReadDispatcher && !self.snapshot().config.ask.allow.is_empty() {
            return Err(Refusal::Explained("ask was not run: it can change things. Call it by its own name.".into()));
        }
        let question = arguments["question"].as_str().or(arguments["query"].as_str());
        let question = question.ok_or_else(|| {
            Refusal::Explained(r#"Give a `question`, as in {"question": "What time is it in Lima?"}."#.into())
        })?;
        let is_dry_run = harness.as_ref().is_some_and(|harness| harness.is_dry_run);
        Ok(Outcome::Done(Box::pin(self.ask_for(caller, question, is_dry_run, harness.is_some())).await.to_result()))
    }
}
