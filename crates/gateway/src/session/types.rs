//! What a harness sends and gets. The HTTP API has these same shapes, and its OpenAPI document is made from them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_mcp::{Json, Object};
use utoipa::ToSchema;

use crate::{Provider, Widening};

/// Whom a session is for, and what its harness can do.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSession {
    /// Your own id for the user. Over HTTP it is required; in the library, `None` is the operator.
    #[schema(value_type = String, required = true)]
    pub user: Option<String>,
    pub provider: Provider,
    /// By default, the provider's append-only route where it has one.
    pub widening: Option<Widening>,
    /// If given, it becomes the user's plan.
    pub plan: Option<String>,
    /// If given, these become the user's connected apps.
    pub connections: Option<BTreeSet<String>>,
    /// The label of the accounts that the user has chosen, where they have several at an app.
    pub account: Option<String>,
    /// The user's first message. An app that it clearly needs is loaded at once.
    pub message: Option<String>,
    /// Whether you can ask the user to confirm a call. If not, a call that policy wants confirmed is refused.
    #[serde(default)]
    pub confirms: bool,
    /// Hand back every real call as pending, and run none.
    #[serde(default)]
    pub dry_run: bool,
}

impl NewSession {
    pub fn new(user: Option<&str>, provider: Provider) -> Self {
        let (widening, plan, connections, account, message) = Default::default();
        Self {
            user: user.map(str::to_owned),
            provider,
            widening,
            plan,
            connections,
            account,
            message,
            confirms: false,
            dry_run: false,
        }
    }
}

/// What the next model call needs.
#[derive(Debug, Serialize, ToSchema)]
pub struct Session {
    pub id: String,
    pub user: Option<String>,
    pub provider: Provider,
    pub widening: Widening,
    /// For the system prompt. It never changes within a session.
    pub system: String,
    /// The request's `tools`, to be sent as they are.
    #[schema(value_type = Vec<Object>)]
    pub tools: Vec<Value>,
    /// HTTP headers that the model request needs.
    pub headers: BTreeMap<String, String>,
    /// The ids of the tools loaded so far.
    pub loaded: Vec<String>,
    /// Tools that the provider would refuse. They can still be found, and run through `call_tool`.
    pub set_aside: Vec<SetAside>,
}

/// A tool that is left out of `tools`, since the provider would refuse the request.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct SetAside {
    pub tool: String,
    pub reason: String,
}

/// A model's tool calls, with your answers to any that were pending.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Calls {
    /// The model's output as it is: Anthropic's `content`, Chat's `tool_calls`, Responses' `output` or Gemini's `parts`.
    #[schema(value_type = Vec<Object>)]
    pub calls: Vec<Json>,
    /// For calls that were pending with the kind `run`.
    #[serde(default)]
    pub results: Vec<HarnessResult>,
    /// For calls that were pending with the kind `confirm`.
    #[serde(default)]
    pub confirmations: Vec<Confirmation>,
    /// A recent turn that is sent again runs nothing twice. It is known by its calls' ids or, where the model gives
    /// none that are unique, by this key.
    pub idempotency_key: Option<String>,
}

/// What came of a call that you ran.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct HarnessResult {
    pub id: String,
    pub text: String,
    #[serde(default)]
    pub is_error: bool,
}

/// The user's word on a pending call.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    pub id: String,
    pub accepted: bool,
}

/// What came of a model's calls, and what its next request needs.
#[derive(Debug, Serialize, ToSchema)]
pub struct Turn {
    /// Calls that wait on you. While there are any, `messages` is empty: send the same calls again with your answers.
    pub pending: Vec<Pending>,
    /// To be appended to the history as they are, after the model's own message.
    #[schema(value_type = Vec<Object>)]
    pub messages: Vec<Value>,
    /// The `tools` of the next request.
    #[schema(value_type = Vec<Object>)]
    pub tools: Vec<Value>,
    /// Each finished call's result as MCP has it, with what a model cannot be shown, such as audio.
    pub results: Vec<Finished>,
}

/// A call that is allowed, and whose arguments have passed the real tool's schema.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Pending {
    pub id: String,
    pub kind: PendingKind,
    pub app: String,
    /// The real tool's own name, also where the model called an entity tool or a dispatcher.
    pub name: String,
    #[schema(value_type = Object)]
    pub arguments: Json,
}

/// Why a call waits on you.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PendingKind {
    /// It is one of your own tools.
    Run,
    /// Policy wants the user's word.
    Confirm,
}

/// A call's result, by the id that the model gave the call.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Finished {
    pub id: String,
    #[schema(value_type = Object)]
    pub result: Object,
}
