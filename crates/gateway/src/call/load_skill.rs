//! The `load_skill` meta-tool: a skill's instructions or files, an app's tools, or the whole menu.

use base64::Engine;
use serde::Deserialize;
use serde_json::{Value, json};
use toolcrib_catalog::text::{nearest, one_line, squash};
use toolcrib_config::Tier;
use toolcrib_mcp::{Object, ToolResult};
use toolcrib_sources::skills::Skill;

use super::confirmation::is_cleared;
use super::refusal::Refusal;
use super::{Harness, Outcome, Route, arguments, find_reply};
use crate::surface::menu;
use crate::surface::meta_tools::MetaTool;
use crate::upkeep::off_thread;
use crate::{Caller, Gateway, Item, PendingKind, View};

/// An app is loaded whole if its definitions are within this, which leaves them uncut in a result.
const LOAD_BYTES: usize = 24_000;
/// For the names of a larger app's entities.
const INDEX_BYTES: usize = 6_000;
const FILES_SHOWN: usize = 100;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct LoadSkill {
    #[serde(default)]
    name: String,
    file: Option<String>,
}

/// What one `load_skill` brings.
pub(crate) struct Load {
    pub view: View,
    pub items: Vec<Item>,
    paragraphs: Vec<String>,
    /// How many more tools the caller would like at most. An app is consolidated to stay within it.
    room: usize,
    /// The ids that the caller has already, which need no room.
    offered: Vec<String>,
}

impl Gateway {
    pub(super) async fn load_skill(
        &self,
        caller: &Caller,
        arguments: &Value,
        harness: Option<Harness>,
    ) -> Result<Outcome, Refusal> {
        let LoadSkill { name, file } = arguments::parse(MetaTool::LoadSkill, arguments)?;
        let (view, caller) = (self.launched_view(caller).await, caller.clone());
        let (tool, arguments) = (view.skill_named(&name), toolcrib_mcp::to_json(arguments));
        if let Some(tool) = tool
            && !is_cleared(&caller, &view, tool, &arguments, Route::OwnName, harness.as_ref()).await?
        {
            return Ok(Outcome::HandedBack { kind: PendingKind::Confirm, view, tool, arguments });
        }
        off_thread(move || {
            let done = |result| Ok(Outcome::Done(result));
            let (name, skill) = (name.trim(), tool.and_then(|tool| view.snapshot.skill(tool)));
            match (skill, file.filter(|file| !file.is_empty())) {
                (Some(skill), Some(file)) => done(bundled_file(skill, &file)?),
                (None, Some(_)) => {
                    Err(Refusal::Explained("`file` is for a skill's own files, and `name` is no skill's.".into()))
                }
                _ if name.is_empty() => done(ToolResult::text(&menu::whole(&view))),
                _ => {
                    let mut load = Load::new(view.clone(), harness.as_ref().map_or(usize::MAX, |harness| harness.room));
                    load.offered = harness.map(|harness| harness.offered).unwrap_or_default();
                    skill.map_or(Ok(()), |skill| load.add_skill(&caller, skill))?;
                    // A skill may have the name of the app that it is about, and then both are meant.
                    let is_also_app = view.apps().any(|app| view.app_name(app) == name);
                    if (skill.is_none() || is_also_app) && !load.add_named(&caller, name) {
                        return Err(unknown(&view, name));
                    }
                    Ok(Outcome::Loaded(load))
                }
            }
        })
        .await
    }
}

impl View {
    fn skill_named(&self, name: &str) -> Option<toolcrib_catalog::ToolIndex> {
        let named = |is_it: &dyn Fn(&str) -> bool| self.skills().find(|&skill| is_it(self.tool(skill).name()));
        let skill = named(&|known| known == name.trim())
            .or_else(|| named(&|known| !name.is_empty() && squash(known) == squash(name)));
        skill.or_else(|| self.resolve(name).filter(|&tool| self.snapshot.skill(tool).is_some()))
    }
}

fn unknown(view: &View, name: &str) -> Refusal {
    let names = view.skills().map(|skill| view.tool(skill).name()).chain(view.apps().map(|app| view.app_name(app)));
    let hint = nearest(name, names).map(|meant| format!(" Did you mean \"{meant}\"?")).unwrap_or_default();
    Refusal::Explained(format!(
        "No skill or app is called \"{}\".{hint} With no name, load_skill lists them all.",
        one_line(name, 80)
    ))
}

impl Load {
    pub fn new(view: View, room: usize) -> Self {
        Self { view, items: Vec::new(), paragraphs: Vec::new(), room, offered: Vec::new() }
    }

    fn add_skill(&mut self, caller: &Caller, skill: &Skill) -> Result<(), Refusal> {
        let instructions =
            skill.instructions().map_err(|why| Refusal::Explained(format!("The skill cannot be loaded: {why}.")))?;
        self.paragraphs.push(instructions);
        let files: Vec<_> = skill.bundled_files().take(FILES_SHOWN).collect();
        if !files.is_empty() {
            self.paragraphs.push(format!(
                "Its files, each read with load_skill {}:\n{}",
                json!({"name": skill.name, "file": "…"}),
                files.join("\n")
            ));
        }
        for name in skill.tools.iter().chain(&skill.apps) {
            if !self.add_named(caller, name) {
                self.paragraphs.push(format!("This skill uses {name}, which is not available."));
            }
        }
        Ok(())
    }

    /// Adds a tool, an entity or an app. False if the name is none of those.
    fn add_named(&mut self, caller: &Caller, name: &str) -> bool {
        let view = self.view.clone();
        if let Some(item) = view.resolve_item(name).filter(|_| view.snapshot.catalog.app_number(name).is_none()) {
            self.add([item]);
            return true;
        }
        let mut apps = view.snapshot.searcher.resolve_app(name, view.scope());
        apps.retain(|&app| Some(app) != view.snapshot.skills_app());
        let of_tool = || {
            view.snapshot
                .catalog
                .resolve(name)
                .filter(|&tool| view.reach().contains(tool))
                .map(|tool| view.snapshot.catalog.app_of(tool))
                .filter(|&app| view.is_connectable(app))
        };
        let connectable = of_tool().or_else(|| view.connectable_named(name));
        connectable.inspect(|&app| self.paragraphs.push(view.how_to_connect(caller, app)));
        match apps[..] {
            // "meta" is not "meta_docs" just because meta itself is not connected.
            [app] if connectable.is_none_or(|other| other == app) => self.add_app(app),
            [_, _, ..] if connectable.is_none() => {
                let names: Vec<_> = apps.iter().take(40).map(|&app| view.app_name(app)).collect();
                self.paragraphs.push(format!("Several apps have that name. Load one of: {}.", names.join(", ")));
            }
            _ => return connectable.is_some(),
        }
        true
    }

    pub fn add(&mut self, items: impl IntoIterator<Item = Item>) {
        for item in items {
            if self.items.iter().all(|known| known.id(&self.view) != item.id(&self.view)) {
                self.items.push(item);
            }
        }
    }

    /// Its tools as they are if they are few, else by entity if that makes them few, else only the entities' names.
    pub fn add_app(&mut self, app: usize) {
        let view = self.view.clone();
        let config = &view.snapshot.config;
        let is_long_tail = view.snapshot.tier(app) == Tier::LongTail;
        let items_of = |consolidated| {
            view.items(app, consolidated).into_iter().filter(|item| !item.is_core(&view)).collect::<Vec<_>>()
        };
        let fits = |items: &[Item]| {
            let bytes = || items.iter().map(|item| Self::entry(&view, item).len()).sum::<usize>();
            !is_long_tail && items.len() <= config.tools.max_listed && bytes() <= LOAD_BYTES
        };
        let each = items_of(false);
        let new_ones = each.iter().filter(|item| self.offered.iter().all(|id| id != item.id(&view))).count();
        if each.is_empty() {
            self.paragraphs.push(format!("Every tool of {} is listed already.", view.app_name(app)));
        } else if fits(&each) && new_ones + self.items.len() <= self.room {
            self.add(each);
        } else {
            match items_of(true) {
                grouped if fits(&grouped) => self.add(grouped),
                _ if fits(&each) => self.add(each),
                grouped => self.paragraphs.push(entity_index(&view, app, grouped)),
            }
        }
    }

    /// Adds to the ids in an MCP session's list, if the config allows and the list stays one that a model accepts.
    pub(super) fn widen_list(&self, ids: &mut Vec<String>) {
        let settings = &self.view.snapshot.config.tools;
        let new: Vec<_> =
            self.items.iter().map(|item| item.id(&self.view).to_owned()).filter(|id| !ids.contains(id)).collect();
        if settings.widen && ids.len() + new.len() <= 2 * settings.max_listed {
            ids.extend(new);
        }
    }

    fn entry(view: &View, item: &Item) -> String {
        let (description, schema) = item.outline(view);
        let mut entry = json!({"name": item.id(view), "description": description, "inputSchema": toolcrib_catalog::schema::without_noise(&schema)});
        if item.effect(view) == toolcrib_catalog::Effect::ReadOnly {
            entry["readOnly"] = true.into();
        }
        entry.to_string()
    }

    /// The reply. The tools in `offered` have reached the model another way, and are only named.
    pub fn result(&self, offered: &[String]) -> ToolResult {
        let view = &self.view;
        let (named, defined): (Vec<_>, Vec<_>) =
            self.items.iter().partition(|item| offered.iter().any(|id| id == item.id(view)));
        let mut paragraphs = self.paragraphs.clone();
        if !named.is_empty() {
            paragraphs.push(format!(
                "Loaded, and ready to call: {}.",
                named.iter().map(|item| item.id(view)).collect::<Vec<_>>().join(", ")
            ));
        }
        if !defined.is_empty() {
            let entries: Vec<_> = defined.iter().map(|item| Self::entry(view, item)).collect();
            paragraphs.push(format!(
                "Run these by name with call_tool, or call_read_tool for reads:\n{}",
                entries.join("\n")
            ));
        }
        paragraphs.extend(find_reply::instructions(
            view,
            &self.items.iter().flat_map(Item::tools).collect::<Vec<_>>(),
            usize::MAX,
        ));
        ToolResult::text(&paragraphs.join("\n\n"))
    }
}

/// The entities with the most actions first, as many as fit.
fn entity_index(view: &View, app: usize, mut items: Vec<Item>) -> String {
    items.sort_by_cached_key(|item| std::cmp::Reverse(item.tools().len()));
    let mut room = INDEX_BYTES;
    let fits = |id: &&str| room.checked_sub(id.len() + 1).map(|left| room = left).is_some();
    let mut ids: Vec<_> = items.iter().map(|item| item.id(view)).take_while(fits).collect();
    ids.sort_unstable();
    let search = json!({"apps": [view.app_name(app)], "queries": ["…"]});
    let rest = if ids.len() < items.len() {
        format!("\nand {} more, which only a search finds.", items.len() - ids.len())
    } else {
        String::new()
    };
    format!(
        "{} is too large to load whole. Search it with find_tools {search}, or load one of these by its name:\n{}{rest}",
        view.app_name(app),
        ids.join("\n")
    )
}

fn bundled_file(skill: &Skill, path: &str) -> Result<ToolResult, Refusal> {
    let bytes = skill.read_bundled(path).map_err(|why| {
        let files: Vec<_> = skill.bundled_files().take(FILES_SHOWN).collect();
        Refusal::Explained(format!(
            "`{}` was not read: {why}. Its files are [{}].",
            one_line(path, 200),
            files.join(", ")
        ))
    })?;
    let image = [("png", "png"), ("jpg", "jpeg"), ("jpeg", "jpeg"), ("gif", "gif"), ("webp", "webp")];
    let image = image.into_iter().find(|(extension, _)| path.to_lowercase().ends_with(&format!(".{extension}")));
    let data = || base64::engine::general_purpose::STANDARD.encode(&bytes);
    let block = match (image, std::str::from_utf8(&bytes)) {
        (Some((_, kind)), _) => json!({"type": "image", "data": data(), "mimeType": format!("image/{kind}")}),
        (None, Ok(text)) => return Ok(ToolResult::text(text)),
        (None, Err(_)) => {
            let uri = url::Url::parse("skill:///")
                .and_then(|root| root.join(&format!("{}/{path}", squash(&skill.name))))
                .map(String::from)
                .unwrap_or_default();
            json!({"type": "resource", "resource": {"uri": uri, "blob": data()}})
        }
    };
    Ok(ToolResult(Object::new().with("content", &[block])))
}
