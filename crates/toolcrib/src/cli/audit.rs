//! `toolcrib audit`

use std::process::ExitCode;

use clap::Args;
use toolcrib_gateway::user_named;

use super::output::say;
use super::store::StoreOptions;
use crate::records::{ShownCall, time};

#[derive(Args)]
pub(super) struct Audit {
    /// Only this user's calls
    #[arg(long)]
    user: Option<String>,
    /// How many calls, newest first
    #[arg(long, short = 'n', default_value_t = 50, value_parser = clap::value_parser!(u32).range(1..))]
    limit: u32,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    store: StoreOptions,
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let owner = self.user.as_deref().map(user_named).transpose()?;
        let calls = self.store.open()?.audit_trail(owner.as_ref(), i64::MAX, self.limit).await?;
        if calls.is_empty() {
            tracing::info!("no call is recorded; `serve --http` records them, unless `audit.enabled` is false");
        }
        // A page of the store goes on to the end of its last millisecond.
        for call in calls.into_iter().take(self.limit as usize).map(ShownCall::from) {
            let ShownCall { at_ms, user, tool, outcome, duration_ms, .. } = &call;
            match self.json {
                true => say!("{}", serde_json::json!(call))?,
                false => say!("{}  {outcome:11} {duration_ms:>6} ms  {user}  {tool}", time(at_ms / 1_000))?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
