//! `toolcrib changes`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::Args;
use serde_json::{Value, json};
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::Purpose;
use toolcrib_store::{Change, Owner, SourceKey, Store};

use super::output::{count, say};
use super::sources::Sources;
use crate::changes::{diff, held_changes, seen_changes};
use crate::records::time;

#[derive(Args)]
pub(super) struct Changes {
    /// Approve this server's held changes, and show what was approved
    #[arg(long, value_name = "SERVER")]
    approve: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// The config that the servers are in [default: the one that `toolcrib init` wrote]
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
}

impl Changes {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let options = Sources { config: self.config, ..Sources::default() }.options(Purpose::Query)?;
        let (servers, config) = (options.load_config()?.servers, &options.config_name());
        let (store, owner) = (Store::new(options.store.clone()), &Owner::operator());

        let mut changes = Vec::new();
        if let Some(server) = &self.approve {
            ensure!(servers.iter().any(|known| known.name == *server), "{config} has no server named `{server}`");
            changes.extend(
                store
                    .pending_changes(SourceKey { owner, config, server }, true)
                    .await?
                    .into_iter()
                    .map(|change| ("approved", change)),
            );
        } else {
            let held = held_changes(&store, config, &servers).await?;
            changes.extend(seen_changes(&store, config, &held).await?.into_iter().map(|change| ("seen", change)));
            changes.extend(held.into_iter().map(|change| ("held", change)));
        }

        if self.json {
            let describe = |(state, change): &(&str, Change)| json!({"state": state, "server": change.server, "subject": change.subject, "at": time(change.seen_at), "diff": diff(change)});
            say!("{:#}", changes.iter().map(describe).collect::<Value>())?;
            return Ok(ExitCode::SUCCESS);
        }
        for (state, change) in &changes {
            say!(
                "{state} {}: {}, {}\n{}",
                time(change.seen_at),
                change.server,
                one_line(&change.subject, 200),
                diff(change)
            )?;
        }
        match (changes.iter().filter(|(state, _)| *state == "held").count(), self.approve) {
            (_, Some(_)) => {
                say!("{} approved. A running toolcrib takes that up within a minute.", count(changes.len(), "change"))?
            }
            (0, None) => say!("{} recorded, and none is held.", count(changes.len(), "change"))?,
            (held, None) => say!("{} held. Approve with `toolcrib changes --approve SERVER`.", count(held, "change"))?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
