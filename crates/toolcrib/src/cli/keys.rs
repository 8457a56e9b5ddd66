//! `toolcrib keys`

use std::process::ExitCode;

use anyhow::ensure;
use clap::Subcommand;
use serde_json::json;
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::user_named;
use toolcrib_store::Owner;

use super::output::{say, time};

#[derive(Subcommand)]
pub(super) enum Keys {
    /// Make a key, and print it. It cannot be shown again
    Create {
        /// Whom the key identifies. One user's keys share servers and results
        user: String,
        /// Make a key for a product's backend, with which it acts for any user over the HTTP API
        #[arg(long)]
        service: bool,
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
            Self::Create { user, service, label } => {
                let owner = user_named(&user).map(|owner| if service { Owner::service(&user) } else { owner })?;
                let (id, secret) = store.create_key(&owner, &one_line(&label, 200)).await?;
                tracing::info!("made key {id} for {user}; send it as `Authorization: Bearer KEY`");
                say!("{secret}")?;
            }
            Self::List { json: true } => {
                let keys = store.keys().await?.into_iter().map(|key| {
                    json!({"id": key.id, "user": key.owner.to_string(), "label": key.label, "created": time(key.created_at), "revoked": key.revoked_at.map(time)})
                });
                say!("{:#}", keys.collect::<serde_json::Value>())?;
            }
            Self::List { json: false } => {
                for key in store.keys().await? {
                    let state = if key.revoked_at.is_some() { "revoked" } else { "active" };
                    say!("{}  {state:7}  {}  {}  {}", key.id, time(key.created_at), key.owner, key.label)?;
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
