//! `toolcrib user`

use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use toolcrib_gateway::{User, user_named};

use super::output::say;
use super::sources::{Sources, with_catalog};

#[derive(Args)]
pub(super) struct UserCommand {
    /// As in their API keys or sessions
    name: String,
    /// Put them on this plan
    #[arg(long)]
    plan: Option<String>,
    /// Make these their connected apps, in place of any others
    #[arg(long, value_name = "APP", value_delimiter = ',', num_args = 0..)]
    connect: Option<Vec<String>>,
    #[command(flatten)]
    sources: Sources,
}

impl UserCommand {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_catalog(self.sources, async |gateway| {
            let (owner, catalog) = (user_named(&self.name)?, gateway.snapshot().catalog.clone());
            let unknown = self.connect.iter().flatten().filter(|app| catalog.app_number(app).is_none());
            unknown.for_each(|app| tracing::warn!("no app is named `{app}` at present"));
            let change = User { plan: self.plan, connections: self.connect.map(|apps| apps.into_iter().collect()) };
            if change != User::default() {
                gateway.update_user(&owner, &change).await?;
            }
            let User { plan, connections } = gateway.store().user(&owner).await?;
            Ok(say!("{}", json!({"user": self.name, "plan": plan, "connections": connections}))?)
        })
        .await
    }
}
