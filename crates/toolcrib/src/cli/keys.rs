//! `toolcrib keys`

use std::process::ExitCode;

use anyhow::ensure;
use clap::Subcommand;

use super::output::say;
use crate::records::{self, Role, ShownKey};

#[derive(Subcommand)]
pub(super) enum Keys {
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
        let store = super::sources::store();
        match self {
            Self::Create { user, service, admin, label } => {
                let role = [(service, Role::Service), (admin, Role::Admin)]
                    .into_iter()
                    .find_map(|(is_it, role)| is_it.then_some(role));
                let (id, secret) = records::create_key(&store, &user, role.unwrap_or_default(), &label).await?;
                tracing::info!("made key {id} for {user}; send it as `Authorization: Bearer KEY`");
                say!("{secret}")?;
            }
            Self::List { json: true } => say!("{:#}", serde_json::json!(records::keys(&store).await?))?,
            Self::List { json: false } => {
                for ShownKey { id, user, label, created, revoked } in records::keys(&store).await? {
                    say!(
                        "{id}  {:7}  {created}  {user}  {label}",
                        if revoked.is_some() { "revoked" } else { "active" }
                    )?;
                }
            }
            Self::Revoke { id } => {
                ensure!(store.revoke_key(&id).await?, "no key has that id; `toolcrib keys list` shows them");
                say!("Key {id} is revoked.")?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}
