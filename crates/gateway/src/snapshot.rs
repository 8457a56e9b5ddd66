//! Everything that is known at one moment. A request keeps one snapshot throughout, and never waits for the next.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::RwLock;
use rayon::prelude::*;
use toolcrib_catalog::consolidate::ENTITY_VERBS;
use toolcrib_catalog::{App, Catalog, ToolIndex, long_id, may_be_of_app};
use toolcrib_config::{Compound, Config, Intent, Patterns, Tier};
use toolcrib_search::{Encoder, Searcher, Segment};

use crate::accounts::{self, Home};
use crate::call::compound::COMPOUND_APP;
use crate::enrich::Enriched;
use crate::items::Layout;
use crate::source::{Kind, SKILLS_APP};
use crate::view::{Access, Reach, Sight};
use crate::{Grouped, Permission, Rule, Source, policy};

/// Each takes a bit for every tool, and its lists.
const MAX_SIGHTS: usize = 16_384;
/// An API with more is too large to load, even by entity.
const MAX_NATIVE_OPERATIONS: usize = 100;

/// Every source and tool at one moment, hidden ones included. A tool's index means nothing in another snapshot.
pub struct Snapshot {
    pub config: Arc<Config>,
    /// In the order of the catalog's sets.
    pub sources: Vec<Source>,
    pub catalog: Arc<Catalog>,
    pub(crate) searcher: Searcher,
    rules: Vec<Rule>,
    /// By name, the apps at which a user can have an account.
    pub(crate) homes: HashMap<String, Home>,
    /// One for each app.
    pub(crate) layouts: Arc<[Layout]>,
    named_groups: Arc<HashMap<ToolIndex, Vec<Arc<Grouped>>>>,
    skills_app: Option<usize>,
    /// The tools that each compound calls. One that is not in the catalog is `None`.
    compounds: HashMap<ToolIndex, Vec<Option<ToolIndex>>>,
    intent_tools: OnceLock<Vec<Vec<ToolIndex>>>,
    /// By the access that they are for, which many users have in common.
    sights: RwLock<HashMap<Access, Arc<Sight>>>,
    /// By the name of a plan. The operator has none.
    reaches: RwLock<HashMap<Option<String>, Arc<Reach>>>,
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
        let segments = sources.iter().map(|source| Segment {
            keywords: source.indexed.keywords.clone(),
            vectors: source.vectors.clone(),
            examples: source.examples.as_ref().map(Enriched::for_search),
        });
        let searcher = match previous.filter(has_same_tools) {
            Some(previous) => previous.searcher.with_segments(segments.collect(), encoder),
            None => {
                let catalog = Catalog::new(sources.iter().map(|source| source.indexed.set.clone()).collect());
                Searcher::new(Arc::new(catalog), segments.collect(), encoder)
            }
        };
        let catalog = searcher.catalog().clone();

        let homes = accounts::homes(&sources);
        let calls_of = |(name, compound): (&String, &Compound)| {
            Some((
                catalog.resolve(&long_id(COMPOUND_APP, name))?,
                compound.calls.iter().map(|call| catalog.resolve(&call.tool)).collect(),
            ))
        };
        let compounds = config.compounds.iter().filter_map(calls_of).collect();
        // Most new snapshots bring only vectors, examples or a source's status.
        let ruled_alike = previous.filter(|previous| {
            let holds_alike = |(a, b): (&Source, &Source)| {
                a.server().map(|server| &server.held) == b.server().map(|server| &server.held)
            };
            Arc::ptr_eq(&previous.catalog, &catalog)
                && Arc::ptr_eq(&previous.config, &config)
                && previous.sources.iter().zip(&sources).all(holds_alike)
        });
        let (rules, layouts, named_groups) = match ruled_alike {
            Some(previous) => (previous.rules.clone(), previous.layouts.clone(), previous.named_groups.clone()),
            None => (
                policy::rules(&catalog, &sources, &config, &homes, &compounds),
                catalog.apps().iter().map(|_| Layout::default()).collect(),
                Arc::default(),
            ),
        };
        let skills_app = catalog
            .app_number(SKILLS_APP)
            .filter(|_| sources.iter().any(|source| matches!(source.kind, Kind::Skills(_))));
        let mut snapshot = Self {
            named_groups,
            config,
            sources,
            catalog,
            searcher,
            rules,
            homes,
            layouts,
            skills_app,
            compounds,
            intent_tools: OnceLock::new(),
            sights: RwLock::default(),
            reaches: RwLock::default(),
        };
        if ruled_alike.is_none() {
            snapshot.apply_rules_of_groups();
        }
        snapshot
    }

    /// What the config says of a group holds for its members, or a denied entity could be had by its tools' own ids.
    fn apply_rules_of_groups(&mut self) {
        let apps = self.catalog.apps();
        let named = (0..apps.len()).into_par_iter().filter(|&app| self.has_named_groups(&apps[app]));
        let groups: Vec<_> = named.flat_map_iter(|app| self.groups_of(app).to_vec()).collect();
        let (policy, named_groups) = (&self.config.policy, Arc::make_mut(&mut self.named_groups));
        for grouped in groups {
            let of_group = if policy.deny.matches(&grouped.id) {
                Permission::Denied
            } else if policy.ask.matches(&grouped.id) {
                Permission::Confirmed
            } else {
                Permission::Allowed
            };
            for member in &grouped.group.members {
                let rule = &mut self.rules[member.tool];
                rule.permission = rule.permission.max(of_group);
                named_groups.entry(member.tool).or_default().push(grouped.clone());
            }
        }
    }

    /// Grouping takes time, so it is done now only where the config has groups, or a pattern that may mean one: it
    /// spells an entity tool's verb, or fits no real tool of an app that it could be for.
    fn has_named_groups(&self, app: &App) -> bool {
        let Config { policy, tools, plans, apps, servers, .. } = &*self.config;
        let lists = [&policy.deny, &policy.ask, &tools.core].into_iter().chain(plans.values().map(|plan| &plan.deny));
        let may_mean_group = |(text, pattern): (&str, Patterns)| {
            let (text, name) = (text.trim().to_lowercase(), app.name.to_lowercase());
            let fixed_start = text.split(['*', '?']).next().unwrap_or_default();
            let may_be_for_app = !fixed_start.contains("__")
                || may_be_of_app(fixed_start, &name)
                || servers.iter().any(|server| server.name == app.name && !server.prefix);
            may_be_for_app
                && (ENTITY_VERBS.iter().any(|verb| text.contains(verb))
                    || !app.tools.iter().any(|&tool| pattern.matches_tool(self.catalog.tool(tool))))
        };
        apps.get(&app.name).is_some_and(|settings| !settings.tools.is_empty())
            || (lists.clone().flat_map(Patterns::each).any(may_mean_group)
                && self.may_have_group(app, |id| lists.clone().any(|patterns| patterns.matches(id))))
    }

    /// Of a tool and, if it is a compound, of its calls.
    pub fn strictest_permission(&self, tool: ToolIndex) -> Permission {
        let calls = self.calls_of(tool).into_iter().flatten().flatten();
        calls.map(|&call| self.rules[call].permission).fold(self.rules[tool].permission, Permission::max)
    }

    /// The groups of a tool that the config may speak of.
    pub(crate) fn named_groups(&self, tool: ToolIndex) -> &[Arc<Grouped>] {
        self.named_groups.get(&tool).map_or(&[], Vec::as_slice)
    }

    /// Whether it is a core tool, or a member of a core group.
    pub(crate) fn is_behind_core(&self, tool: ToolIndex) -> bool {
        self.rules[tool].is_core || self.named_groups(tool).iter().any(|grouped| grouped.is_core)
    }

    /// By the tool's own ids, or by that of a group that it is in.
    pub fn matches(&self, patterns: &Patterns, tool: ToolIndex) -> bool {
        !patterns.is_empty()
            && (patterns.matches_tool(self.catalog.tool(tool))
                || self.named_groups(tool).iter().any(|grouped| patterns.matches(&grouped.id)))
    }

    pub(crate) fn sight(&self, access: Access) -> Arc<Sight> {
        if let Some(sight) = self.sights.read().get(&access) {
            return sight.clone();
        }
        let sight = Arc::new(Sight::new(self, access.clone()));
        let mut sights = self.sights.write();
        if sights.len() >= MAX_SIGHTS {
            sights.extract_if(|_, _| true).take(MAX_SIGHTS / 8).for_each(drop);
        }
        sights.entry(access).or_insert(sight).clone()
    }

    pub(crate) fn reach(&self, plan: Option<&str>) -> Arc<Reach> {
        let name = plan.map(String::from);
        let known = self.reaches.read().get(&name).cloned();
        known.unwrap_or_else(|| {
            let reach = Arc::new(Reach::new(self, plan));
            self.reaches.write().entry(name).or_insert(reach).clone()
        })
    }

    /// As the config says, or else by the app's source.
    pub(crate) fn tier(&self, app: usize) -> Tier {
        let app = &self.catalog.apps()[app];
        let is_long_tail = || match app.tools.first().map(|&tool| &self.source_of(tool).kind) {
            Some(Kind::Api(_)) => app.tools.len() > MAX_NATIVE_OPERATIONS,
            _ => self
                .homes
                .get(&app.name)
                .is_some_and(|home| matches!(home.connector, accounts::Connector::Platform { .. })),
        };
        let configured = self.config.apps.get(&app.name).and_then(|settings| settings.tier);
        configured.unwrap_or_else(|| if is_long_tail() { Tier::LongTail } else { Tier::Native })
    }

    /// Skills are in the catalog as the tools of one app, so that search and policy treat them like any other.
    pub(crate) fn skills_app(&self) -> Option<usize> {
        self.skills_app
    }

    /// `None` unless the tool is a compound.
    pub(crate) fn calls_of(&self, tool: ToolIndex) -> Option<&[Option<ToolIndex>]> {
        self.compounds.get(&tool).map(Vec::as_slice)
    }

    /// The tools of each of the config's intent rules.
    pub(crate) fn intent_tools(&self) -> &[Vec<ToolIndex>] {
        let matching = |intent: &Intent| {
            (0..self.catalog.len()).filter(|&tool| intent.tools.matches_tool(self.catalog.tool(tool))).collect()
        };
        self.intent_tools.get_or_init(|| self.config.intents.iter().map(matching).collect())
    }

    pub(crate) fn skill(&self, tool: ToolIndex) -> Option<&toolcrib_sources::skills::Skill> {
        let Kind::Skills(skills) = &self.source_of(tool).kind else { return None };
        skills.iter().find(|skill| skill.name == self.catalog.tool(tool).name())
    }

    /// Pairs among `tools` that are too alike to tell apart.
    pub fn look_alikes(&self, tools: &[ToolIndex]) -> Vec<(ToolIndex, ToolIndex)> {
        self.searcher.look_alikes(tools)
    }

    /// Whether it is a tool that someone could call, given the plan and the account.
    pub fn is_callable(&self, tool: ToolIndex) -> bool {
        let source = self.source_of(tool);
        self.rules[tool].permission != Permission::Denied
            && !source.has_placeholders()
            && !matches!(source.kind, Kind::Skills(_))
    }

    /// How many are [callable](Self::is_callable).
    pub fn callable_tools(&self) -> usize {
        (0..self.catalog.len()).filter(|&tool| self.is_callable(tool)).count()
    }

    /// Those that no one has connected yet included.
    pub fn offered_apps(&self) -> usize {
        self.reach(None).apps.iter().filter(|&&app| Some(app) != self.skills_app).count()
    }

    pub fn rule(&self, tool: ToolIndex) -> Rule {
        self.rules[tool]
    }

    pub fn source_of(&self, tool: ToolIndex) -> &Source {
        &self.sources[self.catalog.locate(tool).0]
    }
}
