//! `toolcrib store` and `toolcrib audit`

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, Subcommand};
use toolcrib_gateway::user_named;
use toolcrib_store::{Location, Store};

use super::output::{count, say};
use super::sources::{store, store_location};
use crate::records::{ShownCall, time};

#[derive(Subcommand)]
pub(super) enum StoreCommand {
    /// Copy the SQLite store into the empty PostgreSQL database at TOOLCRIB_STORE_URL. Stop toolcrib first
    Move,
    /// Sign out every account whose secret is in the store, because their key is lost
    DropSecrets,
}

impl StoreCommand {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        if let Self::DropSecrets = self {
            say!("Signed out {}.", count(store().drop_secrets().await? as usize, "account"))?;
            return Ok(ExitCode::SUCCESS);
        }
        let target = store_location();
        let source = Store::new(Location { url: None, ..target.clone() });
        ensure!(
            target.url.is_some(),
            "set TOOLCRIB_STORE_URL to the database, as in postgres://user:password@host/name"
        );
        ensure!(
            source.exists(),
            "{} does not exist, so there is nothing to move; check TOOLCRIB_HOME",
            target.file.display()
        );
        let own_key = std::fs::read_to_string(source.key_file()).ok();
        ensure!(
            own_key.zip(target.secret_key.as_ref()).is_none_or(|(own, given)| own.trim() == given),
            "accounts are encrypted with the key in {}; set TOOLCRIB_SECRET_KEY to its text",
            source.key_file().display()
        );
        let copied = source.copy_to(&Store::new(target.clone())).await?;
        say!("Copied {}. {} is left as it was.", count(copied as usize, "record"), target.file.display())?;
        if source.key_file().exists() && target.secret_key.is_none() {
            say!("Set TOOLCRIB_SECRET_KEY on every replica to the text of {}.", source.key_file().display())?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(Args)]
pub(super) struct Audit {
    /// Only this user's calls
    #[arg(long)]
    user: Option<String>,
    /// How many calls, newest first
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: u32,
    /// Print JSON Lines
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let owner = self.user.as_deref().map(user_named).transpose()?;
        for call in store().audit_trail(owner.as_ref(), i64::MAX, self.limit).await?.into_iter().map(ShownCall::from) {
            let ShownCall { at_ms, user, tool, outcome, duration_ms, .. } = &call;
            match self.json {
                true => say!("{}", serde_json::json!(call))?,
                false => say!("{}  {outcome:11} {duration_ms:>6} ms  {user}  {tool}", time(at_ms / 1_000))?,
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
