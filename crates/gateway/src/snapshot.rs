//! Everything that is known at one moment. A request keeps one snapshot throughout, and never waits for the next.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use toolcrib_catalog::{Catalog, ToolIndex};
use toolcrib_config::Config;
use toolcrib_search::{Encoder, Searcher, Segment};
use toolcrib_store::User;

use crate::items::Layout;
use crate::source::{Kind, SKILLS_APP};
use crate::view::Sight;
use crate::{Permission, Rule, Source};

/// Each takes two bits for every tool, and its lists.
const MAX_SIGHTS: usize = 2_048;

pub struct Snapshot {
    pub config: Arc<Config>,
    /// In the order of the catalog's sets.
    pub sources: Vec<Source>,
    pub catalog: Arc<Catalog>,
    pub(crate) searcher: Searcher,
    rules: Vec<Rule>,
    /// One for each app.
    pub(crate) layouts: Vec<Layout>,
    skills_app: Option<usize>,
    /// By the access that they are for, which many users have in common.
    sights: RwLock<HashMap<Option<Arc<User>>, Arc<Sight>>>,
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

        let rules =
            sources.iter().flat_map(|source| source.tools().tools().map(|tool| Rule::of(tool, source, &config)));
        let mut rules: Vec<_> = rules.collect();
        catalog.shadowed().iter().for_each(|&tool| rules[tool].permission = Permission::Denied);
        let layouts = catalog.apps().iter().map(|_| Layout::default()).collect();
        let skills_app = catalog
            .app_number(SKILLS_APP)
            .filter(|_| sources.iter().any(|source| matches!(source.kind, Kind::Skills(_))));
        Self { config, sources, catalog, searcher, rules, layouts, skills_app, sights: RwLock::default() }
    }

    pub(crate) fn sight(&self, user: &Option<Arc<User>>) -> Arc<Sight> {
        if let Some(sight) = self.sights.read().get(user) {
            return sight.clone();
        }
        let sight = Arc::new(Sight::new(self, user.clone()));
        let mut sights = self.sights.write();
        if sights.len() >= MAX_SIGHTS {
            sights.extract_if(|_, _| true).take(MAX_SIGHTS / 8).for_each(drop);
        }
        sights.entry(user.clone()).or_insert(sight).clone()
    }

    /// Skills are in the catalog as the tools of one app, so that search and policy treat them like any other.
    pub(crate) fn skills_app(&self) -> Option<usize> {
        self.skills_app
    }

    pub(crate) fn skill(&self, tool: ToolIndex) -> Option<&toolcrib_sources::skills::Skill> {
        let Kind::Skills(skills) = &self.source_of(tool).kind else { return None };
        skills.iter().find(|skill| skill.name == self.catalog.tool(tool).name())
    }

    pub fn rule(&self, tool: ToolIndex) -> Rule {
        self.rules[tool]
    }

    pub fn source_of(&self, tool: ToolIndex) -> &Source {
        &self.sources[self.catalog.locate(tool).0]
    }
}
