//! Changed definitions as the command line and the console both show them.

use serde_json::Value;
use toolcrib_config::Server;
use toolcrib_store::{Change, Owner, SourceKey, Store, StoreError};

/// Those that await approval, server by server.
pub async fn held_changes(store: &Store, config: &str, servers: &[Server]) -> Result<Vec<Change>, StoreError> {
    let (owner, mut held) = (&Owner::operator(), Vec::new());
    for server in servers.iter().filter(|server| server.hold_changes) {
        held.extend(store.pending_changes(SourceKey { owner, config, server: &server.name }, false).await?);
    }
    Ok(held)
}

/// The recorded changes that are not among `held`, oldest first.
pub async fn seen_changes(store: &Store, config: &str, held: &[Change]) -> Result<Vec<Change>, StoreError> {
    let is_held = |seen: &Change| {
        held.iter().any(|held| (&held.server, &held.subject, &held.new) == (&seen.server, &seen.subject, &seen.new))
    };
    let mut seen = store.changes(&Owner::operator(), config).await?;
    seen.retain(|seen| !is_held(seen));
    Ok(seen)
}

/// Shown as JSON, whose escapes keep a definition from hiding its own lines with terminal codes.
pub fn diff(change: &Change) -> String {
    let lines = |text: &Option<String>| {
        let value = |text: &String| serde_json::from_str(text).unwrap_or_else(|_| text.lines().collect::<Value>());
        text.as_ref().map(|text| format!("{:#}\n", value(text))).unwrap_or_default()
    };
    similar::TextDiff::from_lines(lines(&change.old), lines(&change.new)).unified_diff().to_string()
}
