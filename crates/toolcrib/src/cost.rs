//! What a caller's tools cost in tokens, as the command line and the console both count it.

use std::iter::Sum;

use parking_lot::Mutex;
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

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |a, b| Self { tools: a.tools + b.tools, tokens: a.tokens + b.tokens })
    }
}

impl Cost {
    /// If every tool in view were listed.
    pub fn of_everything(view: &View, provider: Option<Provider>) -> Self {
        Counter::new(provider).items(view, &view.everything())
    }
}

/// Definitions repeat the same few words, so this encodes each word once and remembers its count.
pub struct Counter {
    provider: Option<Provider>,
    /// One table for each of rayon's threads.
    known: Vec<Mutex<foldhash::HashMap<Box<str>, usize>>>,
}

impl Counter {
    /// Counts definitions in a provider's shape, or else as MCP has them.
    pub fn new(provider: Option<Provider>) -> Self {
        Self { provider, known: (0..rayon::current_num_threads()).map(|_| Mutex::default()).collect() }
    }

    /// Nothing, if the provider would refuse it.
    pub fn definition(&self, tool: &Object) -> Cost {
        let text = match self.provider {
            Some(provider) => provider.define(tool).ok().map(|(definition, _)| definition.to_string()),
            None => Some(tool.to_string()),
        };
        text.map(|text| Cost { tools: 1, tokens: self.tokens(&text) }).unwrap_or_default()
    }

    fn items(&self, view: &View, items: &[Item]) -> Cost {
        items.par_iter().map(|item| self.definition(&item.definition(view))).sum()
    }

    fn tokens(&self, text: &str) -> usize {
        let mut known = self.known[rayon::current_thread_index().unwrap_or(0)].lock();
        let count = |word: &str| {
            known.get(word).copied().unwrap_or_else(|| {
                let tokens = tiktoken_rs::o200k_base_singleton().encode_ordinary(word).len();
                known.insert(word.into(), tokens);
                tokens
            })
        };
        words(text).map(count).sum()
    }
}

/// Cuts where o200k_base always does: between an ASCII letter or digit and any other ASCII character but `'`.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    let is_within_word =
        |a: &u8, b: &u8| !a.is_ascii_alphanumeric() || b.is_ascii_alphanumeric() || !b.is_ascii() || *b == b'\'';
    std::iter::from_fn(move || {
        let word;
        (word, text) = text.split_at(text.as_bytes().chunk_by(is_within_word).next()?.len());
        Some(word)
    })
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
        let (budget, counter) = (budget_for(provider), Counter::new(provider));
        let (meta_tools, items) = view.first_list(budget);
        let (core, listed): (Vec<_>, Vec<_>) = items.iter().cloned().partition(|item| item.is_core(view));

        // The menus stand at the end of the meta-tools' descriptions.
        let without_menu = |tool: &Object| {
            let description = tool.text("description").unwrap_or_default();
            tool.clone().with("description", description.split("\n\n").next().unwrap_or_default())
        };
        let meta: Cost = meta_tools.iter().map(|tool| counter.definition(&without_menu(tool))).sum();
        let with_menus: Cost = meta_tools.iter().map(|tool| counter.definition(tool)).sum();
        let menu = with_menus.tokens - meta.tokens + counter.tokens(&view.instructions(budget));
        let of_items = |name, items: &[Item]| Layer {
            name,
            cost: counter.items(view, items),
            ids: items.iter().map(|item| item.id(view).to_owned()).collect(),
        };
        let layers = vec![
            of_items("core", &core),
            Layer { name: "meta", cost: meta, ids: Vec::new() },
            Layer { name: "menu", cost: Cost { tools: 0, tokens: menu }, ids: Vec::new() },
            of_items("listed", &listed),
        ];
        Self { total: layers.iter().map(|layer| layer.cost).sum(), layers }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counting_by_words_gives_what_encoding_the_whole_text_does() {
        let parts = ["get", "URL", "'s", "1234", " ", "  ", "\n", "\":{\"", "_", "/", "é", "\u{301}", "日本"];
        let counter = Counter::new(None);
        for number in 0..parts.len().pow(4) {
            let text: String = (0..4).map(|place| parts[number / parts.len().pow(place) % parts.len()]).collect();
            assert_eq!(
                counter.tokens(&text),
                tiktoken_rs::o200k_base_singleton().encode_ordinary(&text).len(),
                "{text:?}"
            );
        }
    }
}
