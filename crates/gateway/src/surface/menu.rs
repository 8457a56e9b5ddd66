//! The menu of apps and skills, without which a model says that a tool is missing instead of searching for it.
//!
//! It holds no counts: a description that changed with every new tool would keep discarding the prompt cache.

use toolcrib_catalog::text::one_line;

use crate::View;

const NAME_BYTES: usize = 64;
/// With more tools than this, no menu could hold even their entities' names.
const NAMEABLE_TOOLS: usize = 1_000;

/// An app in the menu, and its position in the catalog once it has tools there.
type Entry = (String, Option<usize>);

/// Servers, then other apps with the largest first: the order in which they keep a place in a short menu.
fn entries(view: &View) -> Vec<Entry> {
    let is_server = |app: usize| view.snapshot.config.servers.iter().any(|server| server.name == view.app_name(app));
    let mut apps: Vec<_> = view.apps().collect();
    apps.sort_by_cached_key(|&app| (!is_server(app), std::cmp::Reverse(view.tools_of_app(app).count())));
    let coming = view.servers_without_tools().map(|source| (one_line(&source.name(), NAME_BYTES), None));
    coming.chain(apps.into_iter().map(|app| (one_line(view.app_name(app), NAME_BYTES), Some(app)))).collect()
}

/// `title: a, b, c.`, with as many of the first names as fit. Empty if there are none.
fn names(title: &str, all: impl Iterator<Item = String>, max_bytes: usize) -> String {
    const MORE: &str = ", and more (load_skill with no name lists all)";
    let mut all = all.peekable();
    let mut room = max_bytes.saturating_sub(title.len() + MORE.len() + 1);
    let mut shown = Vec::new();
    while let Some(name) = all.next_if(|name| name.len() + 2 <= room) {
        room -= name.len() + 2;
        shown.push(name);
    }
    shown.sort_unstable();
    if shown.is_empty() {
        String::new()
    } else {
        format!("{title}: {}{}.", shown.join(", "), all.peek().map_or("", |_| MORE))
    }
}

pub(super) fn apps(view: &View, max_bytes: usize) -> String {
    names("Apps", entries(view).into_iter().map(|(name, _)| name), max_bytes)
}

pub(crate) fn connectable(view: &View, max_bytes: usize) -> String {
    names("Not connected", view.connectable_apps().map(|app| one_line(view.app_name(app), NAME_BYTES)), max_bytes)
}

/// Each app with the names of its tools where all that fits, else of its entities, else [`apps`].
pub(super) fn apps_with_tools(view: &View, max_bytes: usize) -> String {
    let mut entries = entries(view);
    entries.sort_unstable();
    let menu = |consolidated: bool| {
        entries.iter().try_fold("Apps and their tools:".to_owned(), |menu, (name, app)| {
            let items: Vec<_> =
                app.iter().flat_map(|&app| view.items(app, consolidated)).filter(|item| !item.is_core(view)).collect();
            let tools: Vec<_> = items.iter().map(|item| one_line(item.name(view), NAME_BYTES)).collect();
            Some(format!("{menu}\n{name}{}{}", if tools.is_empty() { "" } else { ": " }, tools.join(", ")))
                .filter(|menu| menu.len() <= max_bytes)
        })
    };
    let may_fit = !entries.is_empty() && view.scope().len() <= NAMEABLE_TOOLS;
    may_fit.then(|| menu(false).or_else(|| menu(true))).flatten().unwrap_or_else(|| apps(view, max_bytes))
}

/// Each skill with as much of its description as fits, else their names.
pub(crate) fn skills(view: &View, max_bytes: usize) -> String {
    const LEAST_USEFUL_BYTES: usize = 70;
    let skills: Vec<_> = view.skills().map(|skill| view.tool(skill)).collect();
    match (max_bytes - "Skills:".len()).checked_div(skills.len()) {
        Some(share @ LEAST_USEFUL_BYTES..) => {
            let line = |skill: &toolcrib_catalog::Tool<'_>| {
                one_line(&format!("{}: {}", skill.name(), skill.description()), share - 1)
            };
            skills.iter().fold("Skills:".to_owned(), |menu, skill| menu + "\n" + &line(skill))
        }
        _ => names("Skills", skills.iter().map(|skill| one_line(skill.name(), NAME_BYTES)), max_bytes),
    }
}

/// What there is, in a page or so: the largest apps, each with what it is for or a few of its tools.
pub(crate) fn overview(view: &View) -> String {
    const APPS_SHOWN: usize = 40;
    let apps: Vec<_> = entries(view).into_iter().filter_map(|(name, app)| Some((name, app?))).collect();
    let line = |(name, app): &(String, usize)| {
        let examples =
            view.tools_of_app(*app).take(4).map(|tool| view.tool(tool).name()).collect::<Vec<_>>().join(", ");
        let about = Some(view.snapshot.catalog.apps()[*app].description.as_str()).filter(|about| !about.is_empty());
        format!("\n{name} ({} tools): {}", view.tools_of_app(*app).count(), one_line(about.unwrap_or(&examples), 100))
    };
    let rest = apps
        .len()
        .checked_sub(APPS_SHOWN)
        .filter(|rest| *rest > 0)
        .map(|rest| format!("\nand {rest} more apps."))
        .unwrap_or_default();
    let tools: usize = apps.iter().map(|(_, app)| view.tools_of_app(*app).count()).sum();
    format!(
        "{tools} tools in {} apps:{}{rest}\n{}",
        apps.len(),
        apps.iter().take(APPS_SHOWN).map(line).collect::<String>(),
        connectable(view, 600)
    )
    .trim_end()
    .to_owned()
}

/// Everything, however long.
pub(crate) fn whole(view: &View) -> String {
    let line = |app: usize| {
        let about = one_line(&view.snapshot.catalog.apps()[app].description, 80);
        format!("\n{} ({} tools) {about}", one_line(view.app_name(app), 200), view.tools_of_app(app).count())
            .trim_end()
            .to_owned()
    };
    let sections = [
        skills(view, usize::MAX),
        format!("Apps:{}", view.apps().map(line).collect::<String>()),
        connectable(view, usize::MAX),
    ];
    sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n")
}
