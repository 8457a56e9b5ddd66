//! The first step of the call path: from a name to a tool in the caller's view, as that tool is now.

use toolcrib_catalog::{ToolIndex, may_be_of_app};
use toolcrib_sources::Failure;

use super::refusal::{self, Refusal};
use crate::upkeep::off_thread;
use crate::{Caller, Gateway, Item, Snapshot, Source, Status, View};

impl Gateway {
    /// A server that is about to start may have been updated since its tools were approved, so it is listed first.
    pub(super) async fn recheck_if_held(
        &self,
        caller: &Caller,
        view: View,
        index: ToolIndex,
    ) -> Result<(View, ToolIndex), Refusal> {
        let server = view.snapshot.source_of(index).server();
        let Some(server) =
            server.filter(|server| server.settings.hold_changes && !server.upstream.is_up_for(&caller.owner))
        else {
            return Ok((view, index));
        };
        let tool = view.tool(index);
        Box::pin(self.upkeep.relist(server))
            .await
            .map_err(|failure| refusal::failed(tool, tool.app(), &Failure::Unavailable(failure.to_string()), false))?;
        let now = self.view(caller);
        let changed = || {
            Refusal::Explained(format!(
                "{} was not run: it has changed, and awaits the operator's approval.",
                tool.id()
            ))
        };
        now.resolve(tool.id()).map(|index| (now.clone(), index)).ok_or_else(changed)
    }

    pub(super) async fn resolve(&self, caller: &Caller, view: View, name: &str) -> Result<(View, Item), Refusal> {
        let name = name.trim();
        if let Some(index) = view.resolve(name) {
            return Ok((view, Item::Tool(index)));
        }
        // Grouping an app for the first time may take a while.
        let (seen, id) = (view.clone(), name.to_owned());
        if let Some(item) = off_thread(move || seen.resolve_item(&id)).await {
            return Ok((view, item));
        }
        // Its server may still be starting. That is worth waiting out only if the name is that server's.
        let is_awaited = |snapshot: &Snapshot| {
            snapshot.sources.iter().any(|source: &Source| {
                source.status == Status::Listing && (source.platform().is_some() || may_be_of_app(name, &source.name()))
            })
        };
        if is_awaited(&view.snapshot) {
            self.await_sources(|snapshot| !is_awaited(snapshot)).await;
        } else if !view.snapshot.sources.iter().any(|source| may_be_of_app(name, &source.name())) {
            self.await_launch().await;
        }
        let (view, name, caller) = (self.view(caller), name.to_owned(), caller.clone());
        off_thread(move || match view.resolve_item(&name) {
            Some(item) => Ok((view, item)),
            None => Err(refusal::unknown_tool(&view, &caller, &name)),
        })
        .await
    }
}
