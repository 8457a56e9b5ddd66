//! What a caller is shown before it asks for anything: the tool list and the instructions.

mod definition;
pub(crate) mod integrations;
pub(crate) mod menu;
pub(crate) mod meta_tools;

use toolcrib_catalog::text::clip;
use toolcrib_config::{Mode, Tier};
use toolcrib_mcp::{Json, Object, to_json};

use self::meta_tools::MetaTool;
use crate::{Item, View};

/// Claude Code cuts descriptions and instructions at 2 KB.
const TEXT_BYTES: usize = 2_000;
/// A little under what o200k_base gives for tool definitions, so that estimates err on the high side.
const BYTES_PER_TOKEN: usize = 4;
/// Of a session's first turn beyond its core tools. With its system text, that keeps the turn under 2,500.
const SESSION_TOKENS: usize = 2_000;

/// Which limits a list must keep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    Mcp,
    Session,
}

impl Budget {
    fn max_tools(self, settings: &toolcrib_config::Tools) -> usize {
        if self == Self::Mcp { settings.max_listed } else { settings.max_in_session }
    }
}

pub(crate) struct Surface {
    /// The meta-tools, then the items, as MCP defines tools.
    pub definitions: Vec<Object>,
    /// The same as a JSON array, which stays the same byte for byte until the view changes.
    pub tools: Json,
    pub items: Vec<Item>,
}

impl Surface {
    /// Every tool if that fits the budget; else the entities if they do; else the core tools and a menu.
    pub fn of(view: &View, budget: Budget) -> Self {
        let settings = &view.snapshot.config.tools;
        if settings.mode == Mode::Direct {
            return Self::new(view, Vec::new(), view.everything());
        }
        let meta_tools =
            |menu: String| MetaTool::offered(view).map(|tool| tool.definition(view, &menu)).collect::<Vec<_>>();
        if settings.mode == Mode::Router {
            return Self::new(view, meta_tools(menu::apps(view, meta_tools::menu_bytes())), Vec::new());
        }
        let is_listable = |item: &Item| MetaTool::named(item.id(view)).is_none();
        let is_native = |app: usize| view.snapshot.tier(app) != Tier::LongTail;
        let core_of = |app: usize| {
            let has_core = view.tools_of_app(app).any(|tool| view.snapshot.is_behind_core(tool));
            has_core
                .then(|| view.items(app, false))
                .into_iter()
                .flatten()
                .filter(|item| item.is_core(view))
                .collect::<Vec<_>>()
        };

        let room = budget.max_tools(settings).saturating_sub(MetaTool::offered(view).count());
        for consolidated in [false, true]
            .into_iter()
            .filter(|_| settings.mode == Mode::Auto && view.apps().filter(|&app| is_native(app)).count() <= room)
        {
            let items =
                view.apps().flat_map(|app| if is_native(app) { view.items(app, consolidated) } else { core_of(app) });
            let items: Vec<_> = items.filter(is_listable).take(room + 1).collect();
            if items.len() <= room {
                let surface = Self::new(view, meta_tools(menu::apps(view, meta_tools::menu_bytes())), items);
                if surface.keeps_token_limit(view, budget) {
                    return surface.with_integrations(view, budget);
                }
            }
        }
        let core = view.apps().flat_map(core_of).filter(is_listable).collect();
        Self::new(view, meta_tools(menu::apps_with_tools(view, meta_tools::menu_bytes())), core)
            .with_integrations(view, budget)
    }

    /// With the two tools of each long-tail app, for as many as there is room. The menu has the rest.
    fn with_integrations(mut self, view: &View, budget: Budget) -> Self {
        for app in view.long_tail_apps() {
            let mut definitions = self.definitions.clone();
            let before_items = definitions.len() - self.items.len();
            definitions.splice(before_items..before_items, integrations::definitions(view, app));
            let wider = Self { tools: to_json(&definitions), definitions, items: self.items.clone() };
            if wider.definitions.len() > budget.max_tools(&view.snapshot.config.tools)
                || !wider.keeps_token_limit(view, budget)
            {
                break;
            }
            self = wider;
        }
        self
    }

    fn new(view: &View, mut definitions: Vec<Object>, items: Vec<Item>) -> Self {
        definitions.extend(items.iter().map(|item| item.definition(view)));
        Self { tools: to_json(&definitions), definitions, items }
    }

    fn keeps_token_limit(&self, view: &View, budget: Budget) -> bool {
        let bytes = self.tools.get().len();
        match budget {
            Budget::Mcp => bytes / BYTES_PER_TOKEN <= view.snapshot.config.tools.max_listed_tokens,
            Budget::Session => {
                let core = self
                    .items
                    .iter()
                    .filter(|item| item.is_core(view))
                    .map(|item| item.definition(view).to_string().len());
                (bytes - core.sum::<usize>()) / BYTES_PER_TOKEN <= SESSION_TOKENS
            }
        }
    }
}

impl View {
    /// Every tool in view, with only the operator's own groups applied. By app, then by id.
    pub fn everything(&self) -> Vec<Item> {
        self.apps().flat_map(|app| self.items(app, false)).collect()
    }

    /// Those of `tools` that the first list lacks, as many as keep it within its budget.
    pub(crate) fn those_with_room(&self, tools: Vec<toolcrib_catalog::ToolIndex>, budget: Budget) -> Vec<Item> {
        let (surface, settings) = (self.surface(budget), &self.snapshot.config.tools);
        let mut items = surface.items.clone();
        let is_missing = |tool: &usize| {
            self.snapshot.skill(*tool).is_none() && surface.items.iter().all(|item| !item.tools().contains(tool))
        };
        for tool in
            tools.into_iter().filter(is_missing).filter(|_| matches!(settings.mode, Mode::Auto | Mode::Progressive))
        {
            let wider =
                Surface::new(self, self.first_list(budget).0.to_vec(), [&items[..], &[Item::Tool(tool)]].concat());
            if wider.definitions.len() <= budget.max_tools(settings) && wider.keeps_token_limit(self, budget) {
                items = wider.items;
            }
        }
        items.split_off(surface.items.len())
    }

    /// The meta-tools of the caller's first list, as MCP defines tools, and the items beside them.
    pub fn first_list(&self, budget: Budget) -> (&[Object], &[Item]) {
        let Surface { definitions, items, .. } = self.surface(budget);
        (&definitions[..definitions.len() - items.len()], items)
    }

    /// How to use toolcrib, then the instructions of each server that has tools in the list.
    pub fn instructions(&self, budget: Budget) -> String {
        let snapshot = &self.snapshot;
        let is_direct = snapshot.config.tools.mode == Mode::Direct;
        let mut text = match snapshot.config.tools.mode {
            Mode::Direct => String::new(),
            Mode::Router => format!("Put requests to ask, in plain words. {}", menu::apps(self, 600)),
            Mode::Auto | Mode::Progressive => format!(
                "More tools are available than are listed. Before saying that something cannot be done, search with \
                 find_tools and run what it finds, or load an app or a skill with load_skill. {}",
                menu::apps(self, 600)
            ),
        };
        let is_listed = |set: usize| {
            let range = snapshot.catalog.range_of_set(set);
            match is_direct {
                true => range.into_iter().any(|tool| self.scope().contains(tool)),
                false => self.surface(budget).items.iter().flat_map(Item::tools).any(|tool| range.contains(&tool)),
            }
        };
        let sources = snapshot.sources.iter().enumerate();
        let notes =
            sources.filter_map(|(set, source)| Some((set, source.name(), source.listing()?.instructions.trim())));
        let notes: Vec<_> = notes.filter(|(set, _, note)| !note.is_empty() && is_listed(*set)).collect();
        for (place, (_, name, note)) in notes.iter().enumerate() {
            let share = TEXT_BYTES.saturating_sub(text.len()) / (notes.len() - place);
            text += &clip(&format!("\n\n{name}: {note}"), share);
        }
        clip(text.trim(), TEXT_BYTES).into_owned()
    }
}
