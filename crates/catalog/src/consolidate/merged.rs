//! The one definition that stands for a group's tools.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::Group;
use crate::Catalog;
use crate::schema::{plain, properties, required_names, visit_schemas};
use crate::text::one_line;

/// Codex strips a larger schema of its descriptions.
pub(crate) const MAX_SCHEMA_BYTES: usize = 5_000;
/// Claude Code cuts a description at 2 KB.
const DESCRIPTION_BYTES: usize = 1_900;
const ACTION_NOTE_BYTES: usize = 120;
const FIELD_NOTE_BYTES: usize = 120;
/// A family's values are listed up to this size. Past it there are examples, and an error names the nearest.
const VALUES_BYTES: usize = 1_000;

/// What a model is shown of a [`Group`].
pub struct Merged {
    pub description: String,
    /// A flat object with no references. It allows all that each member does, and members are validated on their own.
    pub schema: Value,
}

impl Merged {
    pub fn of(catalog: &Catalog, group: &Group) -> Self {
        if group.is_entity() { Self::of_entity(catalog, group) } else { Self::of_family(catalog, group) }
    }

    /// Also serves a tool that is only renamed, which is a family of one with no selectors.
    fn of_family(catalog: &Catalog, group: &Group) -> Self {
        let example = catalog.tool(group.members[0].tool);
        let mut schema = plain(&example.input_schema());
        let mut fields = Map::new();
        for (place, selector) in group.selectors.iter().enumerate() {
            let values: BTreeSet<_> =
                group.members.iter().map(|member| (member.values[place].len(), &member.values[place])).collect();
            let values: Vec<_> = values.into_iter().map(|(_, value)| value.as_str()).collect();
            let field = match json!(values).to_string().len() <= VALUES_BYTES {
                true => json!({"type": "string", "enum": values}),
                false => {
                    json!({"type": "string", "description": format!("From {} to {}", values[0], values[values.len() - 1])})
                }
            };
            fields.insert(selector.clone(), field);
        }
        fields.extend(properties(&schema).map(|(name, field)| (name.clone(), field.clone())));
        schema["required"] = group.selectors.iter().map(String::as_str).chain(required_names(&schema)).collect();
        schema["properties"] = fields.into();

        let description = match (&group.summary[..], &group.selectors[..]) {
            ("", []) => example.description(),
            ("", selectors) => {
                let about = one_line(&example.description(), 600);
                format!(
                    "Stands for the tools named like {}, chosen by {}. That one: {about}",
                    example.name(),
                    selectors.join(", ")
                )
            }
            (summary, _) => summary.to_owned(),
        };
        Self { description, schema }
    }

    fn of_entity(catalog: &Catalog, group: &Group) -> Self {
        let note_bytes =
            (DESCRIPTION_BYTES.saturating_sub(group.summary.len()) / group.members.len()).min(ACTION_NOTE_BYTES + 30);
        let (mut description, mut needs) = (group.summary.clone(), Vec::new());
        let mut uses: IndexMap<String, Vec<(&str, Value)>> = IndexMap::new();
        for member in &group.members {
            let (tool, action) = (catalog.tool(member.tool), member.values[0].as_str());
            let about = tool.description();
            let sentence = about.split_inclusive(". ").next().unwrap_or_default();
            description +=
                &format!("\n{}", one_line(&format!("- {action}: {sentence}"), note_bytes).trim_end_matches(':'));

            let schema = plain(&tool.input_schema());
            let required: Vec<_> = required_names(&schema).collect();
            needs.extend((!required.is_empty()).then(|| format!("{action} needs {}.", required.join(", "))));
            properties(&schema)
                .for_each(|(name, field)| uses.entry(name.clone()).or_default().push((action, field.clone())));
        }

        let actions: Vec<_> = group.members.iter().map(|member| &member.values[0]).collect();
        let mut selector = json!({"type": "string", "enum": actions});
        if !needs.is_empty() {
            selector["description"] = needs.join(" ").into();
        }
        let fields = uses.into_iter().map(|(name, uses)| (name, shared_field(uses, actions.len())));
        let fields: Map<_, _> = [(group.selectors[0].clone(), selector)].into_iter().chain(fields).collect();
        Self { description, schema: json!({"type": "object", "properties": fields, "required": group.selectors}) }
    }
}

impl Group {
    /// As opposed to a family.
    pub fn is_entity(&self) -> bool {
        matches!(&self.selectors[..], [only] if only.trim_start_matches("tool_") == "action")
    }
}

/// One field for all the actions that have it, which says which those are unless it is all of them.
fn shared_field(uses: Vec<(&str, Value)>, actions: usize) -> Value {
    let note =
        uses.iter().find_map(|(_, field)| field["description"].as_str()).map(|note| one_line(note, FIELD_NOTE_BYTES));
    let users = (uses.len() < actions)
        .then(|| format!("[{}]", uses.iter().map(|(action, _)| *action).collect::<Vec<_>>().join(", ")));
    // A default is right only if every action that has the field agrees on it.
    let default = uses[0]
        .1
        .get("default")
        .filter(|first| uses.iter().all(|(_, field)| field.get("default") == Some(first)))
        .cloned();
    let mut shapes: Vec<Value> = Vec::new();
    for (_, mut field) in uses {
        if let Some(keywords) = field.as_object_mut() {
            keywords.retain(|keyword, _| keyword != "description" && keyword != "default");
        }
        visit_schemas(&mut field, &mut |keywords| {
            if let Some(Value::String(note)) = keywords.get_mut("description") {
                *note = one_line(note, FIELD_NOTE_BYTES);
            }
        });
        if !shapes.contains(&field) {
            shapes.push(field);
        }
    }
    let mut field = if shapes.len() == 1 { shapes.remove(0) } else { json!({"anyOf": shapes}) };
    if let Some(default) = default {
        field["default"] = default;
    }
    if let Some(note) = users.into_iter().chain(note).reduce(|users, note| format!("{users} {note}")) {
        field["description"] = note.into();
    }
    field
}
