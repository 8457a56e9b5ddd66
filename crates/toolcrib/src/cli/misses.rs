//! `toolcrib misses` and `toolcrib forget`

use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::user_named;
use toolcrib_store::Owner;

use super::output::say;
use super::store::StoreOptions;
use crate::records::{Miss, OutcomeCount, count_outcomes, is_miss};

const MAX_SEARCHES: u32 = 1_000_000;

#[derive(Args)]
pub(super) struct Misses {
    /// Only this user's
    #[arg(long)]
    user: Option<String>,
    /// Print each as a line for `eval --queries`, labelled with the tool that was then called. One with none needs yours
    #[arg(long)]
    export: bool,
    /// How many of the newest to list
    #[arg(long, short = 'n', default_value_t = 30)]
    limit: usize,
    /// Print JSON
    #[arg(long, conflicts_with = "export")]
    json: bool,
    #[command(flatten)]
    store: StoreOptions,
}

impl Misses {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let owner = self.user.as_deref().map(user_named).transpose()?;
        let searches = self.store.open()?.searches(owner.as_ref(), false, MAX_SEARCHES).await?;
        let (total, outcomes) = (searches.len(), count_outcomes(&searches));
        let misses = searches.into_iter().filter(|(.., record)| is_miss(record.outcome));
        if self.export {
            for ((.., record), number) in misses.zip(1..) {
                let relevant: Vec<_> =
                    record.tool.iter().map(|[app, name, _]| json!({"app": app, "name": name})).collect();
                say!(
                    "{}",
                    json!({"id": format!("miss-{number}"), "subset": record.outcome, "query": record.request, "apps": record.apps, "relevant": relevant})
                )?;
            }
            return Ok(ExitCode::SUCCESS);
        }

        let misses: Vec<_> = misses.take(self.limit).map(Miss::from).collect();
        if self.json {
            say!("{:#}", json!({"outcomes": outcomes, "misses": misses}))?;
            return Ok(ExitCode::SUCCESS);
        }
        say!("Recorded searches: {total}")?;
        outcomes.iter().try_for_each(|OutcomeCount { outcome, searches, .. }| say!("{searches:>8} {outcome}"))?;
        for Miss { at, user, request, outcome, hits, tool, .. } in misses {
            say!("\n{at} {user}: {}", one_line(&request, 200))?;
            say!("    {outcome}{}", tool.map(|id| format!(": {id}")).unwrap_or_default())?;
            say!("    found {}", if hits.is_empty() { "nothing".into() } else { hits.join(", ") })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub(super) struct Forget {
    /// Whose records to erase [default: your own, as the operator]
    user: Option<String>,
    #[command(flatten)]
    store: StoreOptions,
}

impl Forget {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let owner = self.user.as_deref().map_or(Ok(Owner::operator()), user_named)?;
        let erased = self.store.open()?.forget_usage(&owner).await?;
        say!(
            "Erased the tool use of {owner}, and their searches: {erased}. A running toolcrib lets go of them within a minute."
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
