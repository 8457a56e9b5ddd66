//! `toolcrib budget`

use std::process::ExitCode;

use clap::Args;
use serde::Serialize;
use serde_json::json;
use toolcrib_gateway::{Item, Provider, View};
use toolcrib_mcp::Object;

use super::options::{CallerOptions, ProviderName};
use super::output::say;
use super::sources::{Sources, with_catalog};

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

#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Cost {
    pub tools: usize,
    /// By o200k_base, as compact JSON.
    pub tokens: usize,
}

fn tokens(text: &str) -> usize {
    tiktoken_rs::o200k_base_singleton().encode_ordinary(text).len()
}

impl Cost {
    /// Of MCP definitions, as they are or in a provider's shape.
    fn of(definitions: impl Iterator<Item = Object>, provider: Option<Provider>) -> Self {
        let shown = definitions.filter_map(|tool| {
            provider.map_or(Some(tool.to_string()), |provider| Some(provider.define(&tool).ok()?.0.to_string()))
        });
        shown.fold(Self::default(), |cost, text| Self { tools: cost.tools + 1, tokens: cost.tokens + tokens(&text) })
    }

    pub fn of_items(view: &View, items: &[Item], provider: Option<Provider>) -> Self {
        Self::of(items.iter().map(|item| item.definition(view)), provider)
    }
}

impl Budget {
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        with_catalog(self.sources, async |gateway| {
            let view = gateway.view(&self.caller.caller(gateway).await?);
            let provider = self.provider.map(Provider::from);
            let budget = if provider.is_some() { toolcrib_gateway::Budget::Session } else { toolcrib_gateway::Budget::Mcp };
            let (meta_tools, items) = view.first_list(budget);
            let (core, listed): (Vec<_>, Vec<_>) = items.iter().cloned().partition(|item| item.is_core(&view));

            // The menus stand at the end of the meta-tools' descriptions.
            let without_menu = |tool: &Object| {
                let description = tool.text("description").unwrap_or_default();
                tool.clone().with("description", description.split("\n\n").next().unwrap_or_default())
            };
            let meta = Cost::of(meta_tools.iter().map(without_menu), provider);
            let menu = Cost::of(meta_tools.iter().cloned(), provider).tokens - meta.tokens + tokens(&view.instructions(budget));
            let layers = [
                ("core", Cost::of_items(&view, &core, provider), &core[..]),
                ("meta", meta, &[]),
                ("menu", Cost { tools: 0, tokens: menu }, &[]),
                ("listed", Cost::of_items(&view, &listed, provider), &listed),
            ];
            let total = layers.iter().fold(Cost::default(), |total, (_, cost, _)| Cost { tools: total.tools + cost.tools, tokens: total.tokens + cost.tokens });
            let everything = Cost::of_items(&view, &view.everything(), provider);

            let ids = |items: &[Item]| items.iter().map(|item| item.id(&view).to_owned()).collect::<Vec<_>>();
            if self.json {
                let layers = layers.map(|(name, cost, items)| json!({"name": name, "tools": cost.tools, "tokens": cost.tokens, "ids": ids(items)}));
                return Ok(say!("{:#}", json!({"layers": layers, "total": total, "everything": everything}))?);
            }
            let row = |name: &str, cost: Cost, rest: &str| say!("{}", format!("{name:22}{:>7}{:>11}  {rest}", cost.tools, cost.tokens).trim_end());
            say!("{:22}{:>7}{:>11}", "Layer", "Tools", "Tokens")?;
            layers.iter().try_for_each(|(name, cost, items)| row(name, *cost, &toolcrib_catalog::text::one_line(&ids(items).join(", "), 300)))?;
            row("first turn", total, "")?;
            row("if all were listed", everything, "")?;
            Ok(say!("\nTokens are o200k_base, of compact JSON.")?)
        })
        .await
    }
}
