//! Works out which tools one kind of access has in view.

use std::sync::{Arc, OnceLock};

use toolcrib_catalog::ToolIndex;
use toolcrib_config::{Config, Connect, Plan};
use toolcrib_search::Scope;
use toolcrib_store::User;

use crate::accounts::Connected;
use crate::call::compound::COMPOUND_APP;
use crate::offers::Offers;
use crate::surface::Surface;
use crate::{Permission, Snapshot};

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
    pub tools: Scope,
    /// Those with any such tool, by their position in the catalog.
    pub apps: Vec<usize>,
    /// Of those, the ones that a user with a list of connections can have a tool of without listing them.
    always_considered: Vec<usize>,
}

/// The tools in view, and what is worked out from them on first use. Users who have the same access share one.
pub(crate) struct Sight {
    pub access: Access,
    pub scope: Scope,
    pub apps: Vec<usize>,
    pub reach: Arc<Reach>,
    pub surfaces: [OnceLock<Surface>; 2],
    pub offers: OnceLock<Box<Offers>>,
}

/// How an app stands with a user.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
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
    pub(super) fn standing(&self, snapshot: &Snapshot, app: &str) -> Standing {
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
    pub(super) fn plan_allows(&self, plan: Option<&str>, app: &str) -> bool {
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
