//! Asking the user before a call, by elicitation or through their harness.

use serde_json::json;
use toolcrib_catalog::text::clip;
use toolcrib_catalog::{Tool, ToolIndex};
use toolcrib_mcp::{Object, Question, RawJson};

use super::refusal::{self, Refusal};
use super::{Harness, Route};
use crate::{Caller, Permission, View};

/// How much of a call's arguments its user is shown when asked to confirm it.
const CONFIRMATION_BYTES: usize = 4_000;

/// Gets the user's word where policy wants it. False where a harness has yet to be asked for it.
pub(super) async fn is_cleared(
    caller: &Caller,
    view: &View,
    index: ToolIndex,
    arguments: &RawJson,
    route: Route,
    harness: Option<&Harness>,
) -> Result<bool, Refusal> {
    let can_confirm = || harness.map_or_else(|| caller.client.capabilities().forms, |harness| harness.can_confirm);
    // A harness is asked once for a compound. An MCP client is asked by each of its calls.
    let permission = if harness.is_some() {
        view.snapshot.strictest_permission(index)
    } else {
        view.snapshot.rule(index).permission
    };
    let needs_confirming = match permission {
        Permission::Confirmed => true,
        // A session has no client to approve even a tool that is called by its own name.
        Permission::ConfirmedBehindDispatcher => (route != Route::OwnName || harness.is_some()) && can_confirm(),
        Permission::Allowed | Permission::Denied => false,
    };
    match harness.map(|harness| harness.confirmed) {
        _ if !needs_confirming || caller.has_confirmed => Ok(true),
        _ if !can_confirm() => Err(refusal::cannot_confirm(view.tool(index))),
        None => confirm(caller, view.tool(index), arguments).await.map(|()| true),
        Some(Some(false)) => Err(refusal::declined(view.tool(index))),
        Some(confirmed) => Ok(confirmed.is_some()),
    }
}

async fn confirm(caller: &Caller, tool: Tool<'_>, arguments: &RawJson) -> Result<(), Refusal> {
    let arguments = arguments.get();
    let rest =
        arguments.len().checked_sub(CONFIRMATION_BYTES).map(|rest| format!(" ({rest} more bytes)")).unwrap_or_default();
    let message = format!("Run {} with these arguments?\n{}{rest}", tool.id(), clip(arguments, CONFIRMATION_BYTES));
    let params =
        Object::new().with("message", &message).with("requestedSchema", &json!({"type": "object", "properties": {}}));
    match caller.client.ask_one("confirm", Question { method: "elicitation/create".into(), params }).await {
        Ok(answer) if answer.text("action").as_deref() == Some("accept") => Ok(()),
        Ok(_) => Err(refusal::declined(tool)),
        Err(error) => {
            Err(Refusal::Explained(format!("{} was not run: it could not be confirmed ({error}).", tool.id())))
        }
    }
}
