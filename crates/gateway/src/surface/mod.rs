//! What a caller is shown before it asks for anything: the tool list and the instructions.

mod definition;
mod menu;
pub(crate) mod meta_tools;

use toolcrib_catalog::ToolIndex;
use toolcrib_catalog::text::clip;
use toolcrib_config::Mode;
use toolcrib_mcp::{Json, to_json};

use self::meta_tools::MetaTool;
use crate::View;

/// Claude Code cuts descriptions and instructions at 2 KB.
const TEXT_BYTES: usize = 2_000;
/// A little under what o200k_base gives for tool definitions, so that estimates err on the high side.
const BYTES_PER_TOKEN: usize = 4;

pub(crate) struct Surface {
    /// A JSON array, the same byte for byte until the view changes.
    pub tools: Json,
    /// The real tools among them.
    pub listed: Vec<ToolIndex>,
}

impl Surface {
    pub fn of(view: &View) -> Self {
        let settings = &view.snapshot.config.tools;
        let define = |tools: &[ToolIndex]| {
            tools.iter().map(|&tool| to_json(&definition::listed(view, tool))).collect::<Vec<_>>()
        };
        let finish = |listed: Vec<ToolIndex>, menu: Option<&str>| {
            let meta = menu.into_iter().flat_map(|menu| MetaTool::ALL.map(|tool| to_json(&tool.definition(menu))));
            Self { tools: to_json(&meta.chain(define(&listed)).collect::<Vec<_>>()), listed }
        };
        if settings.mode == Mode::Direct {
            return finish(sorted(view, view.scope().iter().collect()), None);
        }

        let listable = || view.scope().iter().filter(|&tool| MetaTool::named(view.tool(tool).id()).is_none());
        if settings.mode == Mode::Auto && view.scope().len() + MetaTool::ALL.len() <= settings.max_listed {
            let all = finish(sorted(view, listable().collect()), Some(&menu::apps(view, meta_tools::menu_bytes())));
            if all.tools.get().len() / BYTES_PER_TOKEN <= settings.max_listed_tokens {
                return all;
            }
        }
        let core = listable().filter(|&tool| is_core(view, tool));
        finish(sorted(view, core.collect()), Some(&menu::apps_with_tools(view, meta_tools::menu_bytes())))
    }
}

fn is_core(view: &View, tool: ToolIndex) -> bool {
    let of_core_server = view.snapshot.source_of(tool).server().is_some_and(|server| server.settings.core);
    of_core_server || view.snapshot.config.tools.core.matches_tool(view.tool(tool))
}

/// By id, so that the order does not depend on which server came up first, or how it orders its tools.
fn sorted(view: &View, mut tools: Vec<ToolIndex>) -> Vec<ToolIndex> {
    tools.sort_by_key(|&tool| view.tool(tool).id());
    tools
}

/// How to use toolcrib, then the instructions of each server that has tools in the list.
pub(crate) fn instructions(view: &View) -> String {
    let snapshot = &view.snapshot;
    let is_direct = snapshot.config.tools.mode == Mode::Direct;
    let mut text = match is_direct {
        true => String::new(),
        false => format!(
            "More tools are available than are listed. Before saying that something cannot be done, search with \
             find_tools, then run what it finds with call_tool or call_read_tool. {}",
            menu::apps(view, 600)
        ),
    };
    let is_listed = |set: usize| {
        let range = snapshot.catalog.range_of_set(set);
        match is_direct {
            true => range.into_iter().any(|tool| view.scope().contains(tool)),
            false => view.surface().listed.iter().any(|tool| range.contains(tool)),
        }
    };
    let sources = snapshot.sources.iter().enumerate();
    let notes = sources.filter_map(|(set, source)| Some((set, source.name(), source.listing()?.instructions.trim())));
    let notes: Vec<_> = notes.filter(|(set, _, note)| !note.is_empty() && is_listed(*set)).collect();
    for (place, (_, name, note)) in notes.iter().enumerate() {
        let share = TEXT_BYTES.saturating_sub(text.len()) / (notes.len() - place);
        text += &clip(&format!("\n\n{name}: {note}"), share);
    }
    clip(text.trim(), TEXT_BYTES).into_owned()
}
