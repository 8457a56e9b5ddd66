//! What is offered as one tool: a real tool, or a group of them behind one name.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use toolcrib_catalog::consolidate::{Group, Member, consolidate, possible_names};
use toolcrib_catalog::{App, Effect, ToolIndex, is_legal_id, long_id, may_be_of_app, short_id};
use toolcrib_config::{Tier, ToolSettings};

use crate::{Permission, Snapshot, View};

/// What is offered as one tool.
#[derive(Clone)]
pub enum Item {
    Tool(ToolIndex),
    Group(Arc<Grouped>),
}

/// Tools behind one id: an entity, a family, or one tool that is renamed.
#[derive(Clone)]
pub struct Grouped {
    pub id: String,
    pub app: String,
    pub group: Group,
    /// Made or named in the config, and so used however few tools there are.
    pub is_operators: bool,
    pub is_core: bool,
}

/// One app's groups. They are the same for every caller, so that a name means one thing; a view only takes members out.
#[derive(Default)]
pub(crate) struct Layout(OnceLock<Groups>);

#[derive(Default)]
struct Groups {
    all: Vec<Arc<Grouped>>,
    problems: Vec<String>,
}

impl Snapshot {
    fn groups(&self, app: usize) -> &Groups {
        self.layouts[app].0.get_or_init(|| self.lay_out(app))
    }

    pub(crate) fn groups_of(&self, app: usize) -> &[Arc<Grouped>] {
        &self.groups(app).all
    }

    /// Entries under `[apps.*.tools]` that name no tool.
    pub fn grouping_problems(&self) -> Vec<String> {
        let configured = self.config.apps.iter().filter(|(_, settings)| !settings.tools.is_empty());
        configured
            .filter_map(|(name, _)| self.catalog.app_number(name))
            .flat_map(|app| self.groups(app).problems.clone())
            .collect()
    }

    /// Whether one of an app's automatic groups could have an id that `is_wanted`, found without making the groups.
    pub(crate) fn may_have_group(&self, app: &App, is_wanted: impl Fn(&str) -> bool) -> bool {
        let (id_of, mut ids) = (self.group_ids(app), HashSet::new());
        possible_names(&self.catalog, &self.groupable_tools(app)).iter().any(|name| {
            let id = id_of(name);
            // A group whose id is taken is given another.
            is_wanted(&id) || self.catalog.resolve(&id).is_some() || !ids.insert(id)
        })
    }

    fn groupable_tools(&self, app: &App) -> Vec<ToolIndex> {
        let settings = self.config.apps.get(&app.name);
        let is_groupable = |&tool: &ToolIndex| {
            let rule = self.rule(tool);
            rule.permission != Permission::Denied
                && !rule.is_core
                && !self.source_of(tool).has_placeholders()
                && settings.is_none_or(|own| own.consolidate && !own.separate.matches(self.catalog.tool(tool).name()))
        };
        app.tools.iter().copied().filter(is_groupable).collect()
    }

    /// From the name of one of an app's groups to its id.
    fn group_ids(&self, app: &App) -> impl Fn(&str) -> String {
        let server = app.tools.first().and_then(|&tool| self.source_of(tool).server());
        let is_prefixed = server.is_none_or(|server| server.settings.prefix);
        move |name| if !is_prefixed && is_legal_id(name) { name.to_owned() } else { short_id(&app.name, name) }
    }

    fn lay_out(&self, number: usize) -> Groups {
        let (catalog, app) = (&self.catalog, &self.catalog.apps()[number]);
        let settings = self.config.apps.get(&app.name).cloned().unwrap_or_default();
        let tool_named =
            |name: &str| catalog.resolve(&long_id(&app.name, name)).filter(|&tool| catalog.app_of(tool) == number);
        let source_of = |shown: &str, own: &ToolSettings| own.from.clone().unwrap_or(shown.into());

        let claims = settings.tools.iter().flat_map(|(shown, own)| {
            own.actions.values().cloned().chain(own.from.clone()).chain(own.core.then(|| shown.clone()))
        });
        let claimed: HashSet<_> = claims.filter_map(|name| tool_named(&name)).collect();
        let mut free = self.groupable_tools(app);
        free.retain(|tool| !claimed.contains(tool));
        let mut automatic = consolidate(catalog, &free);

        let mut groups = Groups::default();
        let mut own_groups = Vec::new();
        for (shown, own) in &settings.tools {
            let mut report = |name: &str| {
                groups.problems.push(format!(
                    "[apps.{}.tools.{shown}] names `{name}`, which is no tool or entity of that app",
                    app.name
                ))
            };
            let from = source_of(shown, own);
            let mut group = if !own.actions.is_empty() {
                let actions = own.actions.iter().filter_map(|(action, name)| {
                    Some((
                        action.clone(),
                        tool_named(name).or_else(|| {
                            report(name);
                            None
                        })?,
                    ))
                });
                Group::of_actions(catalog, String::new(), String::new(), actions.collect())
            } else if let Some(tool) = tool_named(&from) {
                if from == *shown {
                    // Only described, which is done when its source is indexed.
                    continue;
                }
                Group {
                    name: String::new(),
                    summary: String::new(),
                    selectors: Vec::new(),
                    members: vec![Member { tool, values: Vec::new() }],
                }
            } else if let Some(at) = automatic.iter().position(|group| group.name == from) {
                automatic.remove(at)
            } else {
                report(&from);
                continue;
            };
            (group.name, group.summary) = (shown.clone(), own.description.clone().unwrap_or(group.summary));
            own_groups.push((group, Some(own)));
        }

        let (id_of, mut ids) = (self.group_ids(app), HashSet::new());
        for (mut group, own) in own_groups.into_iter().chain(automatic.into_iter().map(|group| (group, None))) {
            let names =
                std::iter::once(group.name.clone()).chain((2..).map(|number| format!("{}_{number}", group.name)));
            let is_unused = |name: &String| catalog.resolve(&id_of(name)).is_none() && ids.insert(id_of(name));
            group.name = names.into_iter().find(is_unused).unwrap_or_default();
            let id = id_of(&group.name);
            let has_core_member = group.members.iter().any(|member| self.rule(member.tool).is_core);
            let is_pinned = |own: &ToolSettings| own.core || has_core_member || settings.tier == Some(Tier::Core);
            let is_core = self.config.tools.core.matches(&id) || own.is_some_and(is_pinned);
            groups.all.push(Arc::new(Grouped {
                id,
                app: app.name.clone(),
                group,
                is_operators: own.is_some() || is_core,
                is_core,
            }));
        }
        groups
    }
}

impl View {
    /// An app's tools in view, with the operator's groups applied, and the automatic ones if `consolidated`. By id.
    pub fn items(&self, app: usize, consolidated: bool) -> Vec<Item> {
        let has_own = self.tools_of_app(app).any(|tool| !self.snapshot.named_groups(tool).is_empty());
        let groups = if consolidated || has_own { &self.snapshot.groups(app).all[..] } else { &[] };
        let groups = groups
            .iter()
            .filter(|grouped| consolidated || grouped.is_operators)
            .filter_map(|grouped| self.restrict(grouped));
        let groups: Vec<_> = groups.filter(|grouped| grouped.is_operators || grouped.group.members.len() > 1).collect();
        let grouped: HashSet<_> =
            groups.iter().flat_map(|grouped| &grouped.group.members).map(|member| member.tool).collect();
        let alone = self.tools_of_app(app).filter(|tool| !grouped.contains(tool)).map(Item::Tool);
        let mut items: Vec<_> = alone.chain(groups.iter().cloned().map(Item::Group)).collect();
        items.sort_by(|a, b| a.id(self).cmp(b.id(self)));
        items
    }

    /// The group with only its members in view, if it has any.
    fn restrict(&self, grouped: &Arc<Grouped>) -> Option<Arc<Grouped>> {
        let is_in_view = |member: &Member| self.scope().contains(member.tool);
        let mut restricted = grouped.clone();
        if !grouped.group.members.iter().all(is_in_view) {
            Arc::make_mut(&mut restricted).group.members.retain(is_in_view);
        }
        Some(restricted).filter(|restricted| !restricted.group.members.is_empty())
    }

    /// The real tool with this id, or else the group.
    pub(crate) fn resolve_item(&self, id: &str) -> Option<Item> {
        if let Some(tool) = self.snapshot.catalog.resolve(id) {
            return self.scope().contains(tool).then_some(Item::Tool(tool));
        }
        // Grouping an app takes time, so only those whose ids could start like this one are grouped.
        let is_unprefixed =
            |app: &str| self.snapshot.config.servers.iter().any(|server| server.name == app && !server.prefix);
        let may_own = |&app: &usize| {
            let name = self.app_name(app);
            may_be_of_app(id, name) || is_unprefixed(name)
        };
        let mut groups = self.apps().filter(may_own).flat_map(|app| &self.snapshot.groups(app).all);
        let grouped = groups.find(|grouped| grouped.id == id || long_id(&grouped.app, &grouped.group.name) == id)?;
        self.restrict(grouped).map(Item::Group)
    }
}

impl Item {
    pub fn id<'a>(&'a self, view: &'a View) -> &'a str {
        match self {
            Self::Tool(tool) => view.tool(*tool).id(),
            Self::Group(grouped) => &grouped.id,
        }
    }

    /// Without its app.
    pub fn name<'a>(&'a self, view: &'a View) -> &'a str {
        match self {
            Self::Tool(tool) => view.tool(*tool).name(),
            Self::Group(grouped) => &grouped.group.name,
        }
    }

    /// The real tools behind it.
    pub(crate) fn tools(&self) -> Vec<ToolIndex> {
        match self {
            Self::Tool(tool) => vec![*tool],
            Self::Group(grouped) => grouped.group.members.iter().map(|member| member.tool).collect(),
        }
    }

    /// Whether it is always listed.
    pub fn is_core(&self, view: &View) -> bool {
        match self {
            Self::Tool(tool) => view.snapshot.rule(*tool).is_core,
            Self::Group(grouped) => grouped.is_core,
        }
    }

    /// That of its most dangerous tool.
    pub(crate) fn effect(&self, view: &View) -> Effect {
        self.tools().into_iter().map(|tool| view.snapshot.rule(tool).effect).max().unwrap_or(Effect::Unhinted)
    }

    /// Its description and input schema.
    pub(crate) fn outline(&self, view: &View) -> (String, serde_json::Value) {
        match self {
            Self::Tool(tool) => (view.tool(*tool).description(), view.tool(*tool).input_schema()),
            Self::Group(grouped) => {
                let merged = toolcrib_catalog::consolidate::Merged::of(&view.snapshot.catalog, &grouped.group);
                (merged.description.trim().to_owned(), merged.schema)
            }
        }
    }
}
