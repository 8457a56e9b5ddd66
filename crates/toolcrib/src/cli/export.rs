//! `toolcrib export`

use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use toolcrib_gateway::Provider;

use super::options::{CallerOptions, ProviderName};
use super::output::say;
use super::sources::{Sources, with_catalog};

#[derive(Args)]
pub(super) struct Export {
    /// Whose shape to print
    #[arg(long, value_enum)]
    provider: ProviderName,
    /// Group tools by entity
    #[arg(long)]
    consolidated: bool,
    #[command(flatten)]
    caller: CallerOptions,
    #[command(flatten)]
    sources: Sources,
}

impl Export {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_catalog(self.sources, async |gateway| {
            let view = gateway.view(&self.caller.caller(gateway).await?);
            for item in view.apps().flat_map(|app| view.items(app, self.consolidated)) {
                let line = match Provider::from(self.provider).define(&item.definition(&view)) {
                    Ok((tool, _)) => json!({"id": item.id(&view), "tool": tool}),
                    Err(reason) => json!({"id": item.id(&view), "set_aside": reason}),
                };
                say!("{}", line.to_string())?;
            }
            Ok(())
        })
        .await
    }
}
