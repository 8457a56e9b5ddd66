//! A snapshot as one caller sees it.

use std::sync::{Arc, OnceLock};

use toolcrib_catalog::{Tool, ToolIndex};
use toolcrib_search::Scope;

use crate::offers::Offers;
use crate::surface::Surface;
use crate::{Snapshot, Source, policy};

#[derive(Clone)]
pub struct View {
    pub snapshot: Arc<Snapshot>,
    sight: Arc<Sight>,
}

/// The tools in view, and what is worked out from them on first use. Callers who see the same share one.
pub(crate) struct Sight {
    scope: Scope,
    surface: OnceLock<Surface>,
    offers: OnceLock<Offers>,
}

impl Sight {
    pub fn new(scope: Scope) -> Self {
        Self { scope, surface: OnceLock::new(), offers: OnceLock::new() }
    }
}

impl View {
    pub(crate) fn new(snapshot: Arc<Snapshot>) -> Self {
        Self { sight: snapshot.sight.clone(), snapshot }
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

    /// The tools in view of the app at this position in the catalog's apps.
    pub fn tools_of_app(&self, app: usize) -> impl Iterator<Item = ToolIndex> {
        self.snapshot.catalog.apps()[app].tools.iter().copied().filter(|&tool| self.scope().contains(tool))
    }

    /// Servers that have never been listed, because they are still starting or cannot start.
    pub(crate) fn servers_without_tools(&self) -> impl Iterator<Item = &Source> {
        let is_hidden = |source: &Source| policy::denies(&self.snapshot.config.policy, &source.name(), "");
        self.snapshot
            .sources
            .iter()
            .filter(move |source| source.server().is_some() && source.listing().is_none() && !is_hidden(source))
    }

    pub(crate) fn surface(&self) -> &Surface {
        self.sight.surface.get_or_init(|| Surface::of(self))
    }

    pub(crate) fn offers(&self) -> &Offers {
        self.sight.offers.get_or_init(|| Offers::of(&self.snapshot))
    }
}
