//! `toolcrib misses` and `toolcrib forget`

use std::collections::BTreeMap;
use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::user_named;
use toolcrib_store::{Owner, SearchOutcome};

use super::output::say;
use crate::records::{describe, time};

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
}

impl Misses {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let owner = self.user.as_deref().map(user_named).transpose()?;
        let searches = super::sources::store().searches(owner.as_ref(), false, MAX_SEARCHES).await?;
        let misses = searches.iter().filter(|(.., record)| record.outcome != SearchOutcome::Called);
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

        let mut counts = BTreeMap::new();
        searches.iter().for_each(|(.., record)| *counts.entry(record.outcome).or_insert(0) += 1);
        say!("Recorded searches: {}", searches.len())?;
        counts.into_iter().try_for_each(|(outcome, count)| say!("{count:>8} {}", describe(outcome)))?;
        for (owner, at, record) in misses.take(self.limit) {
            say!("\n{} {owner}: {}", time(*at), one_line(&record.request, 200))?;
            say!(
                "    {}{}",
                describe(record.outcome),
                record.tool.as_ref().map(|[.., id]| format!(": {id}")).unwrap_or_default()
            )?;
            say!("    found {}", if record.hits.is_empty() { "nothing".into() } else { record.hits.join(", ") })?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub(super) struct Forget {
    /// Whose records to erase [default: your own, as the operator]
    user: Option<String>,
}

impl Forget {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let owner = self.user.as_deref().map_or(Ok(Owner::operator()), user_named)?;
        let erased = super::sources::store().forget_usage(&owner).await?;
        say!(
            "Erased the tool use of {owner}, and their searches: {erased}. A running toolcrib lets go of them within a minute."
        )?;
        Ok(ExitCode::SUCCESS)
    }
}
