//! `toolcrib keys`

use std::process::ExitCode;

use anyhow::ensure;
use clap::{Args, Subcommand};

use super::output::say;
use super::store::StoreOptions;
use crate::records::{self, Role, ShownKey};

#[derive(Args)]
pub(super) struct Keys {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    store: StoreOptions,
}

#[derive(Subcommand)]
enum Action {
    /// Make a key, and print it. It cannot be shown again
    Create {
        /// Whom the key identifies. One user's keys share servers and results
        user: String,
        /// Make a key for a product's backend, with which it acts for any user over the HTTP API
        #[arg(long)]
        service: bool,
        /// Make a key for the console, the metrics and the admin API
        #[arg(long, conflicts_with = "service")]
        admin: bool,
        /// A note on where the key is used
        #[arg(long, default_value = "")]
        label: String,
        /// Print JSON, which also has the id that revokes the key
        #[arg(long)]
        json: bool,
    },
    /// List keys, without their secrets
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Stop a key from working, within a second
    Revoke {
        /// As `toolcrib keys list` shows it
        id: String,
    },
}

impl Keys {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let store = self.store.open()?;
        match self.action {
            Action::Create { user, service, admin, label, json } => {
                let role = match (service, admin) {
                    (true, _) => Role::Service,
                    (_, true) => Role::Admin,
                    _ => Role::User,
                };
                let made = records::create_key(&store, &user, role, &label).await?;
                tracing::info!("made key {} for {user}; send it as `Authorization: Bearer KEY`", made.id);
                say!("{}", if json { serde_json::json!(made).to_string() } else { made.key })?;
            }
            Action::List { json: true } => say!("{:#}", serde_json::json!(records::keys(&store).await?))?,
            Action::List { json: false } => {
                let keys = records::keys(&store).await?;
                if keys.is_empty() {
                    tracing::info!("there is no key; make one with `toolcrib keys create USER`");
                }
                for ShownKey { id, user, label, created, revoked } in keys {
                    let state = if revoked.is_some() { "revoked" } else { "active" };
                    say!("{id}  {state:7}  {created}  {user}  {label}")?;
                }
            }
            Action::Revoke { id } => {
                ensure!(store.revoke_key(&id).await?, "no key has that id; `toolcrib keys list` shows them");
                say!("Key {id} is revoked.")?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
