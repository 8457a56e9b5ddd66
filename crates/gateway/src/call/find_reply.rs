//! The text that `find_tools` answers with. It is read by a model and stays in its context, so it is kept short.

use toolcrib_catalog::schema::{Detail, signature, without_noise};
use toolcrib_catalog::text::{clip, one_line};
use toolcrib_catalog::{Effect, ToolIndex};

use crate::{Caller, Found, Item, Query, Status, View};

/// The first hit's schema is given whole up to this size, which most are under.
const SCHEMA_BYTES: usize = 1_200;
const FIRST_DESCRIPTION_BYTES: usize = 400;
const DESCRIPTION_BYTES: usize = 110;
const INSTRUCTIONS_BYTES: usize = 600;
const FAILURE_BYTES: usize = 200;
const FAILURES_SHOWN: usize = 5;
const NOTHING_FITS: &str =
    "Probably no tool fits. If none of these nearest ones does, try other words once, or say so.";

/// Tools asked for by id, with nothing left out.
pub(super) fn whole(view: &View, items: &[Item]) -> String {
    let mut lines = Vec::new();
    for (item, place) in items.iter().zip(1..) {
        let (description, schema) = item.outline(view);
        lines.push(line(
            view,
            place,
            item,
            &signature(&schema, Detail::BRIEF),
            &description.lines().collect::<Vec<_>>().join("\n   "),
        ));
        lines.push(format!("   inputSchema: {schema}"));
    }
    lines.extend(instructions(view, &items.iter().flat_map(Item::tools).collect::<Vec<_>>(), usize::MAX));
    lines.join("\n")
}

pub(super) fn ranked(found: &Found, caller: &Caller, query: &Query) -> String {
    let Found { view, ranking, keyword_only } = found;
    let mut lines = Vec::new();
    for (hit, place) in ranking.hits.iter().zip(1..) {
        let tool = view.tool(hit.tool);
        let schema = tool.input_schema();
        let is_first = place == 1;
        let has_fields = schema["properties"].as_object().is_some_and(|fields| !fields.is_empty());
        let whole = (is_first && has_fields)
            .then(|| without_noise(&schema).to_string())
            .filter(|whole| whole.len() <= SCHEMA_BYTES);
        let parameters = match (is_first, &whole) {
            (true, None) => {
                let [richest, plain, least] = Detail::CALLABLE;
                let fitting = [richest, plain]
                    .into_iter()
                    .map(|detail| signature(&schema, detail))
                    .find(|text| text.len() <= SCHEMA_BYTES);
                fitting.unwrap_or_else(|| signature(&schema, least))
            }
            (false, _) if hit.leads => signature(&schema, Detail::CALLABLE[2]),
            _ => signature(&schema, Detail::BRIEF),
        };
        let mut description =
            one_line(&tool.description(), if is_first { FIRST_DESCRIPTION_BYTES } else { DESCRIPTION_BYTES });
        // Aliases that were cut short may differ only in their hash.
        let stem = |index: ToolIndex| view.tool(index).id().rsplit_once('_').map(|(stem, _)| stem);
        if tool.id() != tool.long_id()
            && ranking.hits.iter().any(|other| other.tool != hit.tool && stem(other.tool) == stem(hit.tool))
        {
            description = format!("({}) {description}", one_line(tool.name(), 160));
        }
        lines.push(line(view, place, &Item::Tool(hit.tool), &parameters, &description));
        lines.extend(whole.map(|whole| format!("   inputSchema: {whole}")));
    }

    match ranking.hits.first() {
        Some(best) => lines.extend(instructions(view, &[best.tool], INSTRUCTIONS_BYTES)),
        None => lines.push("No tool matches. Try other words for the action, or other apps.".into()),
    }
    if ranking.nothing_fits {
        lines.insert(0, NOTHING_FITS.into());
    }
    // First, since the hits are then for other apps than the one that was wanted.
    lines.splice(..0, view.notes_on_connecting(caller, query, &ranking.unknown_apps));
    lines.extend(view.servers_without_tools().take(FAILURES_SHOWN).map(|source| match &source.status {
        Status::Failed(why) => {
            format!("Not searched: `{}` is unavailable: {}", source.name(), one_line(why, FAILURE_BYTES))
        }
        _ => format!("Not searched: `{}` is still starting.", source.name()),
    }));
    lines.extend(
        keyword_only.as_ref().map(|why| format!("This search was keyword-only: {}", one_line(why, FAILURE_BYTES))),
    );
    lines.join("\n")
}

/// A line for each tool, enough to call it by.
pub(crate) fn describe_tools(view: &View, tools: &[ToolIndex]) -> String {
    let describe = |(&index, place): (&ToolIndex, usize)| {
        let tool = view.tool(index);
        line(
            view,
            place,
            &Item::Tool(index),
            &signature(&tool.input_schema(), Detail::CALLABLE[2]),
            &one_line(&tool.description(), DESCRIPTION_BYTES),
        )
    };
    tools.iter().zip(1..).map(describe).collect::<Vec<_>>().join("\n")
}

fn line(view: &View, place: usize, item: &Item, parameters: &str, description: &str) -> String {
    if let Item::Tool(tool) = item
        && let Some(skill) = view.snapshot.skill(*tool)
    {
        return format!("{place}. load_skill({}) [skill] {description}", serde_json::json!({"name": skill.name}));
    }
    let mark = match item.effect(view) {
        Effect::ReadOnly => " [read-only]",
        Effect::Destructive => " [destructive]",
        Effect::Writes | Effect::Unhinted => "",
    };
    format!("{place}. {}{parameters}{mark} {description}", item.id(view)).trim_end().to_owned()
}

/// What the servers of these tools say about using them.
pub(super) fn instructions(view: &View, tools: &[ToolIndex], max_bytes: usize) -> Vec<String> {
    let mut notes = Vec::new();
    for source in tools.iter().map(|&tool| view.snapshot.source_of(tool)) {
        let text = source.listing().map(|listing| listing.instructions.trim()).unwrap_or_default();
        let note = format!("Instructions from `{}`: {}", source.name(), clip(text, max_bytes).replace('\n', "\n   "));
        if !text.is_empty() && !notes.contains(&note) {
            notes.push(note);
        }
    }
    notes
}
