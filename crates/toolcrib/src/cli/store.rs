//! `toolcrib store`, and how every command finds the store.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, Subcommand};
use toolcrib_config::{Config, Environment, Folders};
use toolcrib_store::{Location, Store};

use super::output::{count, say};

pub(super) fn store_location() -> Location {
    Location::from_environment(Folders::from_environment().store())
}

/// For a command that needs records and no tools.
#[derive(Args)]
pub(super) struct StoreOptions {
    /// Taken as by other commands, but only checked: all configs share the store that TOOLCRIB_HOME or
    /// TOOLCRIB_STORE_URL names
    #[arg(long, short, value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

impl StoreOptions {
    pub fn location(&self) -> anyhow::Result<Location> {
        if let Some(path) = &self.config {
            Config::load(path, &Environment::current())?;
            tracing::info!("keys and records belong to the store, and so are the same for every config");
        }
        Ok(store_location())
    }

    pub fn open(&self) -> anyhow::Result<Store> {
        self.location().map(Store::new)
    }
}

#[derive(Args)]
pub(super) struct StoreCommand {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(Subcommand)]
enum Action {
    /// Copy the SQLite store into the empty PostgreSQL database at TOOLCRIB_STORE_URL. Stop toolcrib first
    Move,
    /// Sign out every account whose secret is in the store, because their key is lost
    DropSecrets,
}

impl StoreCommand {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        if let Action::DropSecrets = self.action {
            say!("Signed out {}.", count(self.store.open()?.drop_secrets().await? as usize, "account"))?;
            return Ok(ExitCode::SUCCESS);
        }
        let target = self.store.location()?;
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
