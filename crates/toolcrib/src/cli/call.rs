//! `toolcrib call`

use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use clap::Args;
use toolcrib_gateway::{Caller, Options, Purpose, Ranker};
use toolcrib_mcp::{Capabilities, Client, Object, Question, RpcError, ToolResult};

use super::output::say;
use super::sources::{Sources, with_gateway};
use crate::records::result_texts;

#[derive(Args)]
pub(super) struct Call {
    /// The tool's id, as `toolcrib search` shows it
    id: String,
    /// Its arguments as a JSON object, or - to read them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print the whole MCP result as JSON
    #[arg(long)]
    json: bool,
    /// Confirm the call, where policy asks for that
    #[arg(long, short)]
    yes: bool,
    /// The label of the account to use, where there are several at the app
    #[arg(long, value_name = "LABEL")]
    account: Option<String>,
    #[command(flatten)]
    sources: Sources,
}

impl Call {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let text = if self.arguments == "-" { std::io::read_to_string(std::io::stdin())? } else { self.arguments };
        let arguments: Object = serde_json::from_str(text.trim_start_matches('\u{FEFF}')).context(
            r#"the arguments must be a JSON object, in quotes for the shell, as in '{"path": "notes.txt"}'"#,
        )?;
        let mut options = self.sources.options(Purpose::Query)?;
        if !["find_tools", "ask"].contains(&self.id.as_str()) {
            options = Options { ranker: Some(Ranker::Keyword), ..options };
        }
        let caller = Caller::operator()
            .with_client(Arc::new(Terminal { says_yes: self.yes }))
            .with_account(self.account.as_deref())?;

        with_gateway(options, async |gateway| {
            let result = gateway.call_tool(&caller, &self.id, &arguments).await?;
            print_result(&result, self.json.then(|| result.0.to_string()))
        })
        .await
    }
}

/// Prints `json`, or else each block of the result.
pub(super) fn print_result(result: &ToolResult, json: Option<String>) -> anyhow::Result<ExitCode> {
    let shown = result_texts(result);
    match json {
        Some(json) => say!("{json}")?,
        None if result.is_error() => anyhow::bail!("{}", shown.join("\n")),
        None => shown.iter().try_for_each(|text| say!("{text}"))?,
    }
    Ok(super::exit_code(!result.is_error()))
}

/// The person at the command line, who can say yes or no but fills in no forms.
pub(super) struct Terminal {
    pub says_yes: bool,
}

#[async_trait]
impl Client for Terminal {
    fn capabilities(&self) -> Capabilities {
        Capabilities { forms: true, ..Capabilities::default() }
    }

    fn notify(&self, _method: &str, params: Object) {
        tracing::debug!("{params}");
    }

    async fn ask(&self, questions: Vec<(String, Question)>) -> Result<Object, RpcError> {
        let mut answers = Object::new();
        for (key, Question { params, .. }) in questions {
            let has_fields = params
                .get::<Object>("requestedSchema")
                .and_then(|form| form.get::<Object>("properties"))
                .is_some_and(|fields| !fields.is_empty());
            let message = toolcrib_catalog::text::one_line(&params.text("message").unwrap_or_default(), usize::MAX);
            let is_accepted = match self.says_yes {
                _ if has_fields => false,
                true => true,
                false if std::io::stdin().is_terminal() => {
                    tokio::task::spawn_blocking(move || prompt(&message)).await.unwrap_or(false)
                }
                false => return Err(RpcError::invalid_params("there is no terminal to ask at; add --yes")),
            };
            answers.set(
                &key,
                &if is_accepted {
                    serde_json::json!({"action": "accept", "content": {}})
                } else {
                    serde_json::json!({"action": "decline"})
                },
            );
        }
        Ok(answers)
    }
}

pub(super) fn prompt(message: &str) -> bool {
    let mut answer = String::new();
    let asked = write!(std::io::stderr(), "{message} [y/N] ").and_then(|()| std::io::stdin().read_line(&mut answer));
    asked.is_ok() && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
