//! A snapshot as one caller sees it: less what policy denies, their plan excludes, and they have not connected.

mod sight;

use std::sync::Arc;

use toolcrib_catalog::{Tool, ToolIndex};
use toolcrib_search::Scope;

use self::sight::Standing;
pub(crate) use self::sight::{Access, Reach, Sight};
use crate::offers::Offers;
use crate::surface::{Budget, Surface};
use crate::{Snapshot, Source, policy};

/// A snapshot as one caller sees it. Cheap to clone.
#[derive(Clone)]
pub struct View {
    pub snapshot: Arc<Snapshot>,
    sight: Arc<Sight>,
}

impl View {
    pub(crate) fn new(snapshot: Arc<Snapshot>, access: Access) -> Self {
        Self { sight: snapshot.sight(access), snapshot }
    }

    /// The indexes of the tools in view.
    pub fn scope(&self) -> &Scope {
        &self.sight.scope
    }

    /// A tool outside the view is not found, exactly as if it did not exist.
    pub fn resolve(&self, id: &str) -> Option<ToolIndex> {
        self.snapshot.catalog.resolve(id).filter(|&tool| self.scope().contains(tool))
    }

    /// Any tool of the snapshot, in view or not.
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

    /// Only those in view.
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
