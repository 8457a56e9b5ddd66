//! The menu of apps, without which a model says that a tool is missing instead of searching for it.
//!
//! It holds no counts: a description that changed with every new tool would keep discarding the prompt cache.

use toolcrib_catalog::text::one_line;

use crate::View;

const MORE: &str = ", and more: name any product in `apps`";

/// An app in the menu, and its position in the catalog once it has tools there.
type Entry = (String, Option<usize>);

/// Servers, then other apps with the largest first: the order in which they keep a place in a short menu.
fn entries(view: &View) -> Vec<Entry> {
    let snapshot = &view.snapshot;
    let is_server = |name: &str| snapshot.config.servers.iter().any(|server| server.name == name);
    let sizes = (0..snapshot.catalog.apps().len()).map(|app| (app, view.tools_of_app(app).count()));
    let mut apps: Vec<_> = sizes
        .filter(|(_, size)| *size > 0)
        .map(|(app, size)| (&snapshot.catalog.apps()[app].name, app, size))
        .collect();
    apps.sort_by_cached_key(|(name, _, size)| (!is_server(name), std::cmp::Reverse(*size)));
    let coming = view.servers_without_tools().map(|source| (source.name(), None));
    let entries = coming.chain(apps.into_iter().map(|(name, app, _)| (name.clone(), Some(app))));
    entries.map(|(name, app)| (one_line(&name, 64), app)).collect()
}

/// App names, as many as fit.
pub(super) fn apps(view: &View, max_bytes: usize) -> String {
    let entries = entries(view);
    let mut room = max_bytes.saturating_sub("Apps: .".len() + MORE.len());
    let fits = |(name, _): &&Entry| room.checked_sub(name.len() + 2).map(|left| room = left).is_some();
    let mut names: Vec<_> = entries.iter().take_while(fits).map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    match names.len() {
        0 => String::new(),
        shown => format!("Apps: {}{}.", names.join(", "), if shown < entries.len() { MORE } else { "" }),
    }
}

/// Each app with its tools' names where all that fits, else [`apps`].
pub(super) fn apps_with_tools(view: &View, max_bytes: usize) -> String {
    let mut entries = entries(view);
    entries.sort_unstable();
    let mut menu = String::from("Apps and their tools:");
    for (name, app) in &entries {
        let tools = app.iter().flat_map(|&app| view.tools_of_app(app)).take(max_bytes);
        let mut tools: Vec<_> = tools.map(|tool| one_line(view.tool(tool).name(), 64)).collect();
        tools.sort_unstable();
        menu += &format!("\n{name}{}{}", if tools.is_empty() { "" } else { ": " }, tools.join(", "));
        if menu.len() > max_bytes {
            return apps(view, max_bytes);
        }
    }
    if entries.is_empty() { String::new() } else { menu }
}
