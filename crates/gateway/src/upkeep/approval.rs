//! Records how a server's definitions change, and withholds the changes that await the operator.

use std::collections::BTreeSet;

use serde_json::Value;
use toolcrib_config::Server;
use toolcrib_sources::mcp::Listing;
use toolcrib_store::{Definitions, Owner, SourceKey};

use super::Upkeep;

const INSTRUCTIONS: &str = "instructions";
const TOOL: &str = "tool ";

impl Upkeep {
    /// Returns the names of the tools to withhold, and puts back the approved instructions.
    pub(super) async fn review(&self, server: &Server, listing: &mut Listing) -> BTreeSet<String> {
        let current = definitions(listing);
        let key = SourceKey { owner: &Owner::operator(), config: &self.config_name, server: &server.name };
        let approved = match self.store.observe(key, &current, server.hold_changes).await {
            Ok(approved) => approved,
            Err(_) if !server.hold_changes => return BTreeSet::new(),
            // With no record of what was approved, nothing is.
            Err(_) => Definitions::new(),
        };
        listing.instructions = approved.get(INSTRUCTIONS).cloned().unwrap_or_default();
        let changed = current.iter().filter(|(subject, text)| approved.get(*subject) != Some(text));
        changed.filter_map(|(subject, _)| Some(subject.strip_prefix(TOOL)?.to_owned())).collect()
    }
}

/// With their keys sorted, since a server may order them differently each time that it starts.
fn definitions(listing: &Listing) -> Definitions {
    let tools = listing.tools.iter().filter_map(|tool| {
        let name = toolcrib_mcp::Object::parse(tool)?.text("name")?;
        let sorted = serde_json::from_str(tool.get()).map(|mut tool: Value| {
            tool.sort_all_objects();
            tool.to_string()
        });
        Some((format!("{TOOL}{name}"), sorted.unwrap_or_else(|_| tool.get().to_owned())))
    });
    let instructions = Some(listing.instructions.clone()).filter(|text| !text.is_empty());
    tools.chain(instructions.map(|text| (INSTRUCTIONS.to_owned(), text))).collect()
}
