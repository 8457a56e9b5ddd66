//! The call path as a compound or an `ask` enters it, for a call within a call.

use toolcrib_mcp::{Json, Object, ToolResult};

use super::arguments::Arguments;
use super::refusal::Refusal;
use super::{Call, Harness, Outcome, Route};
use crate::{Caller, Gateway};

impl Gateway {
    /// Runs a real tool as part of another call, with any refusal as its result.
    pub(crate) async fn run_alone(
        &self,
        caller: &Caller,
        id: &str,
        arguments: Json,
        route: Route,
        harness: Option<Harness>,
    ) -> ToolResult {
        match self.run_with(caller, id, arguments, route, harness).await {
            Ok(Outcome::HandedBack { .. }) => ToolResult::error(&format!(
                "{id} was not run, since the harness must run or confirm it. Call it by itself."
            )),
            Ok(outcome) => outcome.into_result(caller),
            Err(why) => ToolResult::error(&why),
        }
    }

    /// Whether a call would be let through, short of its confirmation. Nothing is run.
    pub(crate) async fn check_call(&self, caller: &Caller, id: &str, arguments: Json) -> Result<(), String> {
        let dry_run = Harness { can_confirm: true, confirmed: Some(true), is_dry_run: true, ..Harness::default() };
        self.run_with(caller, id, arguments, Route::Dispatcher, Some(dry_run)).await.map(drop)
    }

    async fn run_with(
        &self,
        caller: &Caller,
        id: &str,
        arguments: Json,
        route: Route,
        harness: Option<Harness>,
    ) -> Result<Outcome, String> {
        let arguments = Arguments::read(Some(&arguments)).map_err(Refusal::into_text)?;
        let call = Call { arguments, params: Object::new(), route, harness };
        self.run(caller, self.view(caller), id, call).await.map_err(Refusal::into_text)
    }
}
