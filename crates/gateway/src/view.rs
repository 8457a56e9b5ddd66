//! A snapshot as one caller sees it: less what policy denies, their plan excludes, and they have not connected.

use std::sync::{Arc, OnceLock};

use toolcrib_catalog::{Tool, ToolIndex};
use toolcrib_config::{Config, Connect, Plan};
use toolcrib_search::Scope;
use toolcrib_store::User;

use crate::call::compound::COMPOUND_APP;
use crate::offers::Offers;
use crate::surface::{Budget, Surface};
use crate::{Caller, Permission, Snapshot, Source, policy};

#[derive(Clone)]
pub struct View {
    pub snapshot: Arc<Snapshot>,
    sight: Arc<Sight>,
}

/// The tools in view, and what is worked out from them on first use. Users who have the same access share one.
pub(crate) struct Sight {
    user: Option<Arc<User>>,
    scope: Scope,
    /// The scope as it would be with every app connected.
    reach: Scope,
    /// Apps that would bring tools if they were connected, by their position in the catalog.
    connectable: Vec<usize>,
    surfaces: [OnceLock<Surface>; 2],
    offers: OnceLock<Offers>,
}

/// How an app stands with a user.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Open,
    /// The user's product lists their connections, and this is not among them. Its core tools need none.
    Unlisted,
    Unconnected,
    OutsidePlan,
}

/// `None` where there are no plans. A plan that has gone from the config allows nothing.
fn plan_of<'a>(config: &'a Config, user: &User) -> Option<Option<&'a Plan>> {
    let default = config.default_plan.as_ref()?;
    Some(config.plans.get(user.plan.as_ref().unwrap_or(default)))
}

fn standing(config: &Config, user: Option<&User>, app: &str) -> Standing {
    let Some(user) = user else { return Standing::Open };
    if plan_of(config, user)
        .is_some_and(|plan| plan.is_none_or(|plan| plan.apps.as_ref().is_some_and(|apps| !apps.matches(app))))
    {
        return Standing::OutsidePlan;
    }
    match (config.apps.get(app).and_then(|settings| settings.connect.as_ref()), &user.connections) {
        (_, Some(connected)) if connected.contains(app) => Standing::Open,
        (Some(Connect::Needed(false)), _) | (None, None) => Standing::Open,
        (None, Some(_)) => Standing::Unlisted,
        (Some(_), _) => Standing::Unconnected,
    }
}

impl Sight {
    pub fn new(snapshot: &Snapshot, user: Option<Arc<User>>) -> Self {
        let (catalog, config) = (&snapshot.catalog, &snapshot.config);
        let plan = user.as_ref().and_then(|user| plan_of(config, user)?);
        let (mut scope, mut beyond, mut connectable) = (Vec::new(), Vec::new(), Vec::new());
        for (number, app) in catalog.apps().iter().enumerate() {
            let standing = if Some(number) == snapshot.skills_app()
                || (app.name == COMPOUND_APP && !config.compounds.is_empty())
            {
                Standing::Open
            } else {
                standing(config, user.as_deref(), &app.name)
            };
            let is_allowed = |&&tool: &&ToolIndex| {
                snapshot.rule(tool).permission != Permission::Denied
                    && plan.is_none_or(|plan| !snapshot.matches(&plan.deny, tool))
            };
            let before = beyond.len();
            for &tool in app.tools.iter().take_while(|_| standing != Standing::OutsidePlan).filter(is_allowed) {
                let is_open =
                    standing == Standing::Open || (standing == Standing::Unlisted && snapshot.is_behind_core(tool));
                if is_open { scope.push(tool) } else { beyond.push(tool) }
            }
            connectable.extend((beyond.len() > before).then_some(number));
        }
        // A compound is offered only to those who may make all of its calls.
        let usable = Scope::new(catalog.len(), scope.iter().copied());
        scope.retain(|&tool| {
            snapshot
                .calls_of(tool)
                .is_none_or(|calls| calls.iter().all(|call| call.is_some_and(|call| usable.contains(call))))
        });
        let reach = Scope::new(catalog.len(), scope.iter().copied().chain(beyond));
        Self {
            user,
            scope: Scope::new(catalog.len(), scope),
            reach,
            connectable,
            surfaces: Default::default(),
            offers: OnceLock::new(),
        }
    }
}

impl View {
    pub(crate) fn new(snapshot: Arc<Snapshot>, caller: &Caller) -> Self {
        Self { sight: snapshot.sight(&caller.user), snapshot }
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
        let has_tools =
            |&app: &usize| Some(app) != self.snapshot.skills_app() && self.tools_of_app(app).next().is_some();
        (0..self.snapshot.catalog.apps().len()).filter(has_tools)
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

    /// The scope as it would be with every app connected.
    pub(crate) fn reach(&self) -> &Scope {
        &self.sight.reach
    }

    pub(crate) fn connectable_apps(&self) -> &[usize] {
        &self.sight.connectable
    }

    /// Whether a server's prompt or resource is in view, or with an empty name, anything of the server's.
    pub(crate) fn shows(&self, server: &str, name: &str) -> bool {
        let (config, user) = (&self.snapshot.config, self.sight.user.as_deref());
        let is_denied_by_plan = user
            .and_then(|user| plan_of(config, user)?)
            .is_some_and(|plan| plan.deny.matches(&toolcrib_catalog::long_id(server, name)));
        standing(config, user, server) == Standing::Open
            && !is_denied_by_plan
            && !policy::denies(&config.policy, server, name)
    }

    /// Servers that have never been listed, because they are still starting or cannot start.
    pub(crate) fn servers_without_tools(&self) -> impl Iterator<Item = &Source> {
        self.snapshot.sources.iter().filter(|source| source.is_unlisted() && self.shows(&source.name(), ""))
    }

    /// The selector of this caller's plan, with its name.
    pub(crate) fn selector(&self) -> Option<(&String, &toolcrib_config::Selector)> {
        let config = &self.snapshot.config;
        config.selector_for(
            self.sight.user.as_ref().and_then(|user| user.plan.as_deref().or(config.default_plan.as_deref())),
        )
    }

    pub(crate) fn surface(&self, budget: Budget) -> &Surface {
        self.sight.surfaces[budget as usize].get_or_init(|| Surface::of(self, budget))
    }

    pub(crate) fn offers(&self) -> &Offers {
        self.sight.offers.get_or_init(|| Offers::of(self))
    }
}
