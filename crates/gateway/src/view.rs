//! A snapshot as one caller sees it: less what policy denies, their plan excludes, and they have not connected.

use std::sync::{Arc, OnceLock};

use toolcrib_catalog::{Tool, ToolIndex};
use toolcrib_config::{Config, Connect, Plan};
use toolcrib_search::Scope;
use toolcrib_store::User;

use crate::accounts::Connected;
use crate::call::compound::COMPOUND_APP;
use crate::offers::Offers;
use crate::surface::{Budget, Surface};
use crate::{Permission, Snapshot, Source, policy};

#[derive(Clone)]
pub struct View {
    pub snapshot: Arc<Snapshot>,
    sight: Arc<Sight>,
}

/// All that a view depends on, besides its snapshot.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    /// `None` for the operator.
    pub user: Option<Arc<User>>,
    pub accounts: Option<Connected>,
    /// Many people under one name, who must not meet in a server's state or share an account.
    pub is_anonymous: bool,
}

/// What one plan allows, whatever its users have connected.
pub(crate) struct Reach {
    tools: Scope,
    /// Those with any such tool, by their position in the catalog.
    pub apps: Vec<usize>,
    /// Of those, the ones that a user with a list of connections can have a tool of without listing them.
    always_considered: Vec<usize>,
}

/// The tools in view, and what is worked out from them on first use. Users who have the same access share one.
pub(crate) struct Sight {
    access: Access,
    scope: Scope,
    apps: Vec<usize>,
    reach: Arc<Reach>,
    surfaces: [OnceLock<Surface>; 2],
    offers: OnceLock<Box<Offers>>,
}

/// How an app stands with a user.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Open,
    /// The user's product lists their connections, and this is not among them. Its core tools need none.
    Unlisted,
    Unconnected,
    /// It does not exist for them.
    Closed,
}

impl Access {
    /// `None` for the operator, and where there are no plans.
    pub fn plan<'a>(&'a self, config: &'a Config) -> Option<&'a str> {
        let default = config.default_plan.as_deref()?;
        Some(self.user.as_ref()?.plan.as_deref().unwrap_or(default))
    }

    /// Within the plan.
    fn standing(&self, snapshot: &Snapshot, app: &str) -> Standing {
        let (config, home) =
            (&snapshot.config, snapshot.homes.get(app).filter(|home| home.needs_account && !home.is_shared));
        let listed = self.user.as_ref().and_then(|user| user.connections.as_ref());
        let has_account = |provider: &str| {
            self.accounts.iter().flat_map(|accounts| accounts.iter()).any(|(name, at)| name == app && at == provider)
        };
        if self.is_anonymous
            && (home.is_some() || config.servers.iter().any(|server| server.name == app && !server.shared))
        {
            return Standing::Closed;
        }
        match (config.apps.get(app).and_then(|settings| settings.connect.as_ref()), listed) {
            _ if home.is_some_and(|home| has_account(&home.provider)) => Standing::Open,
            _ if home.is_some() => Standing::Unconnected,
            (_, Some(listed)) if listed.contains(app) => Standing::Open,
            _ if self.user.is_none() || snapshot.is_built_in(app) => Standing::Open,
            (Some(Connect::Needed(false)), _) | (None, None) => Standing::Open,
            (None, Some(_)) => Standing::Unlisted,
            (Some(_), _) => Standing::Unconnected,
        }
    }
}

impl Snapshot {
    fn is_built_in(&self, app: &str) -> bool {
        self.skills_app().is_some_and(|skills| self.catalog.apps()[skills].name == app)
            || (app == COMPOUND_APP && !self.config.compounds.is_empty())
    }

    /// A plan that has gone from the config allows nothing.
    fn plan_allows(&self, plan: Option<&str>, app: &str) -> bool {
        let allows = |plan: &Plan| plan.apps.as_ref().is_none_or(|apps| apps.matches(app));
        self.is_built_in(app) || plan.is_none_or(|plan| self.config.plans.get(plan).is_some_and(allows))
    }
}

impl Reach {
    pub fn new(snapshot: &Snapshot, plan: Option<&str>) -> Self {
        let (catalog, denied) = (&snapshot.catalog, plan.and_then(|plan| Some(&snapshot.config.plans.get(plan)?.deny)));
        let is_allowed = |&tool: &ToolIndex| {
            snapshot.rule(tool).permission != Permission::Denied
                && denied.is_none_or(|denied| !snapshot.matches(denied, tool))
        };
        let allowed = catalog.apps().iter().filter(|app| snapshot.plan_allows(plan, &app.name));
        let tools = Scope::new(catalog.len(), allowed.flat_map(|app| app.tools.iter().copied()).filter(is_allowed));
        let own = |app: usize| catalog.apps()[app].tools.iter().copied().filter(|&tool| tools.contains(tool));
        let mut apps: Vec<_> = (0..catalog.apps().len()).filter(|&app| own(app).next().is_some()).collect();
        // A platform lists its most used apps first.
        apps.sort_by_key(|&app| own(app).next());
        let is_always_considered = |&app: &usize| {
            let name = &catalog.apps()[app].name;
            snapshot.is_built_in(name)
                || snapshot.config.apps.contains_key(name)
                || own(app).any(|tool| snapshot.is_behind_core(tool))
        };
        Self { always_considered: apps.iter().copied().filter(is_always_considered).collect(), apps, tools }
    }
}

impl Sight {
    /// For a user with a list of connections, this takes time by their own apps, and not by the catalog.
    pub fn new(snapshot: &Snapshot, access: Access) -> Self {
        let (catalog, reach) = (&snapshot.catalog, snapshot.reach(access.plan(&snapshot.config)));
        let mut apps = match access.user.as_ref().and_then(|user| user.connections.as_ref()) {
            Some(listed) => {
                let with_account = access.accounts.iter().flat_map(|accounts| accounts.iter().map(|(app, _)| app));
                let own = listed.iter().chain(with_account).filter_map(|app| catalog.app_number(app));
                own.chain(reach.always_considered.iter().copied()).collect()
            }
            None => reach.apps.clone(),
        };
        apps.sort_unstable();
        apps.dedup();
        let open_tools = |&app: &usize| {
            let (app, reach) = (&catalog.apps()[app], &reach);
            let standing = access.standing(snapshot, &app.name);
            let may_have_placeholder = snapshot.homes.contains_key(&app.name);
            let tools =
                app.tools.iter().copied().take_while(move |_| matches!(standing, Standing::Open | Standing::Unlisted));
            tools.filter(move |&tool| {
                reach.tools.contains(tool)
                    && (standing == Standing::Open || snapshot.is_behind_core(tool))
                    && !(may_have_placeholder && snapshot.source_of(tool).has_placeholders())
            })
        };
        let mut scope = Scope::new(catalog.len(), apps.iter().flat_map(open_tools));
        if !snapshot.config.compounds.is_empty() {
            // A compound is offered only to those who may make all of its calls.
            let is_usable = |call: &Option<ToolIndex>| call.is_some_and(|call| scope.contains(call));
            let usable =
                scope.iter().filter(|&tool| snapshot.calls_of(tool).is_none_or(|calls| calls.iter().all(is_usable)));
            scope = Scope::new(catalog.len(), usable);
        }
        apps.retain(|&app| {
            Some(app) != snapshot.skills_app() && catalog.apps()[app].tools.iter().any(|&tool| scope.contains(tool))
        });
        apps.shrink_to_fit();
        Self { access, scope, apps, reach, surfaces: Default::default(), offers: OnceLock::new() }
    }
}

impl View {
    pub(crate) fn new(snapshot: Arc<Snapshot>, access: Access) -> Self {
        Self { sight: snapshot.sight(access), snapshot }
    }

    pub fn scope(&self) -> &Scope {
        &self.sight.scope
    }

    /// A tool outside the view is not found, exactly as if it did not exist.
    pub fn resolve(&self, id: &str) -> Option<ToolIndex> {
        self.snapshot.catalog.resolve(id).filter(|&tool| self.scope().contains(tool))
    }

    pub fn tool(&self, index: ToolIndex) -> Tool<'_> {
        self.snapshot.catalog.tool(index)
    }

    /// The apps with tools in view, by their position in the catalog. Skills are not an app.
    pub fn apps(&self) -> impl Iterator<Item = usize> {
        self.sight.apps.iter().copied()
    }

    pub fn app_name(&self, app: usize) -> &str {
        &self.snapshot.catalog.apps()[app].name
    }

    pub fn tools_of_app(&self, app: usize) -> impl Iterator<Item = ToolIndex> {
        self.snapshot.catalog.apps()[app].tools.iter().copied().filter(|&tool| self.scope().contains(tool))
    }

    pub(crate) fn skills(&self) -> impl Iterator<Item = ToolIndex> {
        self.snapshot.skills_app().into_iter().flat_map(|app| self.tools_of_app(app))
    }

    /// The scope as it would be with every app connected, and more: check a hit with [`View::is_connectable`].
    pub(crate) fn reach(&self) -> &Scope {
        &self.sight.reach.tools
    }

    /// Whether connecting the app would bring tools.
    pub(crate) fn is_connectable(&self, app: usize) -> bool {
        let is_beyond = |&tool: &ToolIndex| self.reach().contains(tool) && !self.scope().contains(tool);
        matches!(
            self.sight.access.standing(&self.snapshot, self.app_name(app)),
            Standing::Unlisted | Standing::Unconnected
        ) && self.snapshot.catalog.apps()[app].tools.iter().any(is_beyond)
    }

    pub(crate) fn connectable_apps(&self) -> impl Iterator<Item = usize> {
        let is_all_in_view = self.scope().len() == self.reach().len();
        self.sight
            .reach
            .apps
            .iter()
            .copied()
            .take_while(move |_| !is_all_in_view)
            .filter(|&app| self.is_connectable(app))
    }

    pub(crate) fn has_connectable_apps(&self) -> bool {
        self.connectable_apps().next().is_some()
    }

    /// Whether neither the plan nor policy rules out all of an app.
    pub(crate) fn may_connect(&self, app: &str) -> bool {
        let is_within_reach = |app: usize| self.sight.reach.apps.contains(&app);
        self.snapshot.plan_allows(self.plan(), app) && self.snapshot.catalog.app_number(app).is_none_or(is_within_reach)
    }

    pub(crate) fn is_operators(&self) -> bool {
        self.sight.access.user.is_none()
    }

    fn plan(&self) -> Option<&str> {
        self.sight.access.plan(&self.snapshot.config)
    }

    /// Whether a server's prompt or resource is in view, or with an empty name, anything of the server's.
    pub(crate) fn shows(&self, server: &str, name: &str) -> bool {
        let config = &self.snapshot.config;
        let plan = self.plan().and_then(|plan| config.plans.get(plan));
        self.snapshot.plan_allows(self.plan(), server)
            && self.sight.access.standing(&self.snapshot, server) == Standing::Open
            && !plan.is_some_and(|plan| plan.deny.matches(&toolcrib_catalog::long_id(server, name)))
            && !policy::denies(&config.policy, server, name)
    }

    /// Servers that have never been listed, because they are still starting or cannot start.
    pub(crate) fn servers_without_tools(&self) -> impl Iterator<Item = &Source> {
        self.snapshot.sources.iter().filter(|source| source.is_unlisted() && self.shows(&source.name(), ""))
    }

    /// The selector of this caller's plan, with its name.
    pub(crate) fn selector(&self) -> Option<(&String, &toolcrib_config::Selector)> {
        self.snapshot.config.selector_for(self.plan())
    }

    pub(crate) fn surface(&self, budget: Budget) -> &Surface {
        self.sight.surfaces[budget as usize].get_or_init(|| Surface::of(self, budget))
    }

    pub(crate) fn offers(&self) -> &Offers {
        self.sight.offers.get_or_init(|| Offers::of(self).into())
    }
}
