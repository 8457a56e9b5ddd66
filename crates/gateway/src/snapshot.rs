//! Everything that is known at one moment. A request keeps one snapshot throughout, and never waits for the next.

use std::sync::Arc;

use toolcrib_catalog::{Catalog, ToolIndex};
use toolcrib_config::Config;
use toolcrib_search::{Encoder, Scope, Searcher, Segment};

use crate::view::Sight;
use crate::{Permission, Rule, Source};

pub struct Snapshot {
    pub config: Arc<Config>,
    /// In the order of the catalog's sets.
    pub sources: Vec<Source>,
    pub catalog: Arc<Catalog>,
    pub(crate) searcher: Searcher,
    rules: Vec<Rule>,
    /// Of the tools that policy does not deny.
    pub(crate) sight: Arc<Sight>,
}

impl Snapshot {
    pub(crate) fn new(
        config: Arc<Config>,
        sources: Vec<Source>,
        encoder: Option<Arc<Encoder>>,
        previous: Option<&Self>,
    ) -> Self {
        let has_same_tools = |previous: &&Self| {
            previous.sources.len() == sources.len()
                && previous.sources.iter().zip(&sources).all(|(a, b)| Arc::ptr_eq(&a.indexed, &b.indexed))
        };
        let segments = sources
            .iter()
            .map(|source| Segment { keywords: source.indexed.keywords.clone(), vectors: source.vectors.clone() });
        let searcher = match previous.filter(has_same_tools) {
            Some(previous) => previous.searcher.with_segments(segments.collect(), encoder),
            None => {
                let catalog = Catalog::new(sources.iter().map(|source| source.indexed.set.clone()).collect());
                Searcher::new(Arc::new(catalog), segments.collect(), encoder)
            }
        };
        let catalog = searcher.catalog().clone();

        let rules = sources
            .iter()
            .flat_map(|source| source.tools().tools().map(|tool| Rule::of(tool, source.server(), &config.policy)));
        let mut rules: Vec<_> = rules.collect();
        catalog.shadowed().iter().for_each(|&tool| rules[tool].permission = Permission::Denied);
        let scope =
            Scope::new(catalog.len(), (0..catalog.len()).filter(|&tool| rules[tool].permission != Permission::Denied));
        Self { config, sources, catalog, searcher, rules, sight: Arc::new(Sight::new(scope)) }
    }

    pub fn rule(&self, tool: ToolIndex) -> Rule {
        self.rules[tool]
    }

    pub fn source_of(&self, tool: ToolIndex) -> &Source {
        &self.sources[self.catalog.locate(tool).0]
    }
}
