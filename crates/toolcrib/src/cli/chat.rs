//! `toolcrib chat`

use std::io::{IsTerminal, Write};
use std::process::ExitCode;

use clap::Args;
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::{NewSession, Pending, Purpose};

use super::options::ModelOptions;
use super::output::say;
use super::sources::{Sources, with_gateway};
use crate::agent::{Agent, Host};

const MAX_ROUND_TRIPS: usize = 25;

#[derive(Args)]
pub(super) struct Chat {
    /// Say this, print the answer and exit. Without it, each line of standard input is a message
    message: Vec<String>,
    /// Act for this stored user, with their plan and connections
    #[arg(long)]
    user: Option<String>,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    sources: Sources,
}

struct Terminal;

impl Host for Terminal {
    fn run(&mut self, call: &Pending) -> Result<String, String> {
        Err(format!("{} is only described here, and cannot be run.", call.name))
    }

    fn confirm(&mut self, call: &Pending) -> bool {
        let question = one_line(&format!("Run {} of {} with {}?", call.name, call.app, call.arguments), usize::MAX);
        std::io::stdin().is_terminal() && super::call::prompt(&question)
    }
}

impl Chat {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let model = self.model.connect()?;
        with_gateway(self.sources.options(Purpose::Serve)?, async |gateway| {
            let is_single = !self.message.is_empty();
            let mut message = if is_single { Some(self.message.join(" ")) } else { next_message().await? };
            let new = NewSession {
                message: message.clone(),
                confirms: true,
                ..NewSession::new(self.user.as_deref(), model.provider())
            };
            let mut agent = Agent::open(gateway, &model, new).await?;
            while let Some(text) = message {
                match agent.ask(&text, MAX_ROUND_TRIPS, &mut Terminal).await? {
                    Some(answer) => say!("{answer}")?,
                    None => tracing::warn!("the model was stopped after {MAX_ROUND_TRIPS} rounds of tool calls"),
                }
                message = if is_single { None } else { next_message().await? };
            }
            agent.close().await.map(|()| ExitCode::SUCCESS)
        })
        .await
    }
}

/// The next line that is not blank.
async fn next_message() -> anyhow::Result<Option<String>> {
    let read = || {
        if std::io::stdin().is_terminal() {
            write!(std::io::stderr(), "> ")?;
        }
        std::io::stdin().lines().find(|line| !line.as_ref().is_ok_and(|line| line.trim().is_empty())).transpose()
    };
    Ok(tokio::task::spawn_blocking(read).await??)
}
