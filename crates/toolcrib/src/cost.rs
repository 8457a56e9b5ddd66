//! What a caller's tools cost in tokens, as the command line and the console both count it.

use rayon::prelude::*;
use serde::Serialize;
use toolcrib_gateway::{Budget, Item, Provider, View};
use toolcrib_mcp::Object;
use utoipa::ToSchema;

#[derive(Clone, Copy, Default, Serialize, ToSchema)]
pub struct Cost {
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
        let each = items.par_iter().map(|item| Self::of(std::iter::once(item.definition(view)), provider));
        each.reduce(Self::default, |a, b| Self { tools: a.tools + b.tools, tokens: a.tokens + b.tokens })
    }

    /// If every tool in view were listed.
    pub fn of_everything(view: &View, provider: Option<Provider>) -> Self {
        Self::of_items(view, &view.everything(), provider)
    }
}

#[derive(Serialize, ToSchema)]
pub struct Layer {
    /// `core`, `meta`, `menu` or `listed`.
    pub name: &'static str,
    #[serde(flatten)]
    pub cost: Cost,
    /// Of its real tools and entity tools.
    pub ids: Vec<String>,
}

/// What a model is shown before it has asked for anything.
#[derive(Serialize, ToSchema)]
pub struct FirstTurn {
    pub layers: Vec<Layer>,
    pub total: Cost,
}

/// A provider means a harness session, and none means the list over MCP.
pub fn budget_for(provider: Option<Provider>) -> Budget {
    if provider.is_some() { Budget::Session } else { Budget::Mcp }
}

impl FirstTurn {
    pub fn of(view: &View, provider: Option<Provider>) -> Self {
        let budget = budget_for(provider);
        let (meta_tools, items) = view.first_list(budget);
        let (core, listed): (Vec<_>, Vec<_>) = items.iter().cloned().partition(|item| item.is_core(view));

        // The menus stand at the end of the meta-tools' descriptions.
        let without_menu = |tool: &Object| {
            let description = tool.text("description").unwrap_or_default();
            tool.clone().with("description", description.split("\n\n").next().unwrap_or_default())
        };
        let meta = Cost::of(meta_tools.iter().map(without_menu), provider);
        let menu =
            Cost::of(meta_tools.iter().cloned(), provider).tokens - meta.tokens + tokens(&view.instructions(budget));
        let of_items = |name, items: &[Item]| Layer {
            name,
            cost: Cost::of_items(view, items, provider),
            ids: items.iter().map(|item| item.id(view).to_owned()).collect(),
        };
        let layers = vec![
            of_items("core", &core),
            Layer { name: "meta", cost: meta, ids: Vec::new() },
            Layer { name: "menu", cost: Cost { tools: 0, tokens: menu }, ids: Vec::new() },
            of_items("listed", &listed),
        ];
        let sum = |part: fn(&Cost) -> usize| layers.iter().map(|layer| part(&layer.cost)).sum();
        Self { total: Cost { tools: sum(|cost| cost.tools), tokens: sum(|cost| cost.tokens) }, layers }
    }
}
