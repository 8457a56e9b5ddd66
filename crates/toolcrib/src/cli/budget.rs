//! `toolcrib budget`

use std::process::ExitCode;

use clap::Args;
use serde_json::json;
use toolcrib_gateway::Provider;

use super::options::{CallerOptions, ProviderName};
use super::output::say;
use super::sources::{Sources, with_catalog};
use crate::cost::{Cost, FirstTurn};

#[derive(Args)]
pub(super) struct Budget {
    /// Count a harness session with this provider, instead of the list over MCP
    #[arg(long, value_enum)]
    provider: Option<ProviderName>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    caller: CallerOptions,
    #[command(flatten)]
    sources: Sources,
}

impl Budget {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_catalog(self.sources, async |gateway| {
            let view = gateway.view(&self.caller.caller(gateway).await?);
            let provider = self.provider.map(Provider::from);
            let (FirstTurn { layers, total }, everything) =
                (FirstTurn::of(&view, provider), Cost::of_everything(&view, provider));
            if self.json {
                return Ok(say!("{:#}", json!({"layers": layers, "total": total, "everything": everything}))?);
            }
            let row = |name: &str, cost: Cost, rest: &str| {
                say!("{}", format!("{name:22}{:>7}{:>11}  {rest}", cost.tools, cost.tokens).trim_end())
            };
            say!("{:22}{:>7}{:>11}", "Layer", "Tools", "Tokens")?;
            layers.iter().try_for_each(|layer| {
                row(layer.name, layer.cost, &toolcrib_catalog::text::one_line(&layer.ids.join(", "), 300))
            })?;
            row("first turn", total, "")?;
            row("if all were listed", everything, "")?;
            Ok(say!("\nTokens are o200k_base, of compact JSON.")?)
        })
        .await
    }
}
