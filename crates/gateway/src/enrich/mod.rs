//! Requests that a model writes for tools: examples for search to use, or queries to measure it with.

mod load;
mod write;

use std::sync::Arc;

use rayon::prelude::*;
use sha2::{Digest, Sha256};
use toolcrib_catalog::text::squash;
use toolcrib_catalog::{Tool, ToolIndex};

pub(crate) use self::load::{Enriched, Loader, Written};
pub use self::write::{Assignment, Writing, WrittenBatch};
use crate::upkeep::off_thread;
use crate::{Error, Gateway, Model, View};

/// Examples cost money, so this is of what a tool says that it does and nothing else: they outlive a change to its
/// schema, its source or toolcrib's indexes.
fn content_hash(tool: Tool<'_>) -> String {
    let content = serde_json::json!([tool.app(), tool.name(), tool.description()]);
    hex::encode(&Sha256::digest(content.to_string())[..16])
}

impl Gateway {
    /// The model that `ask` would use.
    pub fn selector(&self, view: &View) -> Result<Arc<Model>, String> {
        self.upkeep.selectors.for_view(view)
    }

    /// The tools in view of these loosely named apps, or of all if none is named. They come app by app.
    pub fn tools_of_apps(&self, view: &View, names: &[String]) -> Result<Vec<ToolIndex>, Error> {
        let mut named = Vec::new();
        for name in names {
            match view.snapshot.searcher.resolve_app(name, view.scope()) {
                apps if apps.is_empty() => return Err(Error::Invalid(format!("no app is called \"{name}\""))),
                apps => named.extend(apps),
            }
        }
        let apps = view.apps().filter(|app| names.is_empty() || named.contains(app));
        Ok(apps.flat_map(|app| view.tools_of_app(app)).collect())
    }

    /// The stored examples of each of these tools.
    pub async fn examples_of(&self, view: &View, tools: &[ToolIndex]) -> Result<Vec<Vec<String>>, Error> {
        let (stored, view, tools) = (self.store().examples().await?, view.clone(), tools.to_vec());
        let of_tool = move |tool| {
            let requests = stored.get(&content_hash(view.tool(tool)));
            requests.into_iter().flat_map(|requests| requests.lines()).map(String::from).collect()
        };
        Ok(off_thread(move || tools.into_par_iter().map(of_tool).collect()).await)
    }

    /// Every toolcrib that serves from this store takes them up within seconds.
    pub async fn keep_examples(&self, view: &View, batch: &WrittenBatch) -> Result<(), Error> {
        let rows = batch.requests.iter().map(|(tool, requests)| (content_hash(view.tool(*tool)), requests.join("\n")));
        Ok(self.store().put_examples(&rows.collect::<Vec<_>>()).await?)
    }

    /// Brings search up to date with the stored examples now. Their vectors follow in the background.
    pub async fn load_examples(&self) {
        self.upkeep.load_examples().await;
    }
}

impl WrittenBatch {
    /// Drops each request that is one of its tool's `examples`, but for case and punctuation.
    pub fn drop_known<'a>(&mut self, examples: impl Fn(ToolIndex) -> &'a [String]) {
        for (tool, requests) in &mut self.requests {
            requests.retain(|request| examples(*tool).iter().all(|example| squash(example) != squash(request)));
        }
        self.requests.retain(|(_, requests)| !requests.is_empty());
    }
}
