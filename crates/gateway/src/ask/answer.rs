//! What `ask` gives back.

use std::time::Duration;

use serde::Serialize;
use toolcrib_catalog::Tool;
use toolcrib_mcp::{Json, Object, ToolResult, to_json};
use utoipa::ToSchema;

/// What came of a question. `status` says which of the other fields to read.
#[derive(Debug, Serialize, ToSchema)]
pub struct Answer {
    pub status: AskStatus,
    /// What there is to say besides the results: a question for the user, an overview, or why nothing ran.
    pub message: String,
    /// The calls that were run, with their results.
    pub calls: Vec<ToolCall>,
    /// Calls that are valid but were not run. `call_tool` takes their `name` and `arguments` as they are.
    pub prepared: Vec<ToolCall>,
    /// What was tried before.
    pub attempts: Vec<Attempt>,
    /// The ids that the selector last chose from.
    pub shortlist: Vec<String>,
    /// That the selector used.
    pub tokens: u64,
    /// Time spent waiting on the selector and on tools.
    #[serde(skip)]
    pub waited: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AskStatus {
    Answered,
    Prepared,
    NeedsInput,
    Overview,
    NothingFits,
    /// There was no selector to choose, so the nearest tools are given.
    Shortlist,
    Failed,
}

/// A call of a real tool that the selector chose.
#[derive(Debug, Serialize, ToSchema)]
pub struct ToolCall {
    /// The tool's id.
    pub name: String,
    #[schema(value_type = Object)]
    pub arguments: Json,
    /// As MCP has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub result: Option<Object>,
}

/// A step of the selector that did not end the ask.
#[derive(Debug, Serialize, ToSchema)]
#[serde(tag = "what", rename_all = "snake_case")]
pub enum Attempt {
    SearchedAgain {
        apps: Vec<String>,
        queries: Vec<String>,
    },
    Invalid {
        call: ToolCall,
        error: String,
    },
    Failed {
        call: ToolCall,
        error: String,
    },
    /// The selector's reply was no choice from the shortlist.
    Unreadable {
        why: String,
    },
}

impl ToolCall {
    pub(super) fn new(tool: Tool<'_>, arguments: Json) -> Self {
        Self { name: tool.id().into(), arguments, result: None }
    }
}

impl Answer {
    pub(super) fn new(status: AskStatus, message: String) -> Self {
        let (calls, prepared, attempts, shortlist, tokens, waited) = Default::default();
        Self { status, message, calls, prepared, attempts, shortlist, tokens, waited }
    }

    /// For a model or a person: how it came about, then each result's own blocks.
    pub fn to_result(&self) -> ToolResult {
        let prepared = self.prepared.iter().map(|call| format!("To run it: call_tool {}", to_json(call)));
        let attempts = self.attempts.iter().map(|attempt| format!("Earlier: {}", to_json(attempt)));
        let lines: Vec<_> = [self.message.clone()]
            .into_iter()
            .filter(|line| !line.is_empty())
            .chain(prepared)
            .chain(attempts)
            .collect();
        let sections = self.calls.iter().map(|call| {
            (format!("{} {}", call.name, call.arguments), ToolResult(call.result.clone().unwrap_or_default()))
        });
        let mut blocks = ToolResult::joined(sections).blocks();
        // In front, where the cutting of a long result cannot reach it.
        blocks.splice(..0, (!lines.is_empty()).then(|| ToolResult::text_block(&lines.join("\n"))));
        ToolResult(Object::new().with("content", &blocks).with("isError", &(self.status == AskStatus::Failed)))
    }
}
