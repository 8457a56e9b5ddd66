//! `toolcrib ask`

use std::process::ExitCode;
use std::sync::Arc;

use clap::Args;
use toolcrib_gateway::Purpose;

use super::call::{Terminal, print_result};
use super::options::CallerOptions;
use super::sources::{Sources, await_search, with_gateway};

#[derive(Args)]
pub(super) struct Ask {
    /// In plain words
    #[arg(required = true)]
    question: Vec<String>,
    /// Only prepare the call, even a read
    #[arg(long)]
    dry_run: bool,
    /// Confirm the call, where policy asks for that
    #[arg(long, short)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    caller: CallerOptions,
    #[command(flatten)]
    sources: Sources,
}

impl Ask {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_gateway(self.sources.options(Purpose::Serve)?, async |gateway| {
            await_search(gateway).await;
            let caller = self.caller.caller(gateway).await?.with_client(Arc::new(Terminal { says_yes: self.yes }));
            let answer = gateway.ask(&caller, &self.question.join(" "), self.dry_run).await;
            print_result(&answer.to_result(), self.json.then(|| toolcrib_mcp::to_json(&answer).to_string()))
        })
        .await
    }
}
