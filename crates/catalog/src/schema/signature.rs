//! Schemas as a model reads them most cheaply: TypeScript-like signatures.

use std::cell::Cell;

use foldhash::HashSet;
use indexmap::IndexSet;
use serde_json::Value;

use super::portable::flatten_root;
use super::references::References;
use super::{properties, required_names, visit_schemas};
use crate::text::one_line;

/// How much of a schema a signature gives.
#[derive(Clone, Copy, Debug)]
pub struct Detail {
    /// Optional fields named in each object. Required ones are always named.
    optional_fields: usize,
    /// Whether required fields keep their enums and inner fields however large those are.
    callable: bool,
    /// Bytes of description beside each top-level field.
    note_bytes: usize,
}

impl Detail {
    /// Enough to choose a tool, and to call a simple one.
    pub const BRIEF: Self = Self { optional_fields: 3, callable: false, note_bytes: 0 };
    /// Forms that are enough to make a valid call, longest first.
    pub const CALLABLE: [Self; 3] = [
        Self { optional_fields: 30, callable: true, note_bytes: 70 },
        Self { optional_fields: 30, callable: true, note_bytes: 0 },
        Self { optional_fields: 5, callable: true, note_bytes: 0 },
    ];
}

const SHORT_ENUM_BYTES: usize = 70;
const MAX_NESTING: usize = 16;
/// References can make a small schema expand without bound; past this many types, the rest are `any`.
const MAX_TYPES: usize = 500;

/// The parameter list of a tool, such as `(path: string, mode?: "r"|"w", …+2)`.
pub fn signature(schema: &Value, detail: Detail) -> String {
    if schema["description"] == super::repair::UNKNOWN {
        return "(…arguments unknown)".into();
    }
    let writer = Writer {
        references: References::within(schema),
        detail,
        types_left: Cell::new(MAX_TYPES),
        nesting: Cell::new(0),
    };
    format!("({})", writer.fields(&flatten_root(schema), 0, detail.callable))
}

/// The schema less the keywords that cost tokens and tell a model nothing.
pub fn without_noise(schema: &Value) -> Value {
    let mut lean = schema.clone();
    visit_schemas(&mut lean, &mut |keywords| {
        let is_described = keywords.contains_key("description");
        keywords.retain(|keyword, _| keyword != "$schema" && !(keyword == "title" && is_described));
    });
    lean
}

/// The schema with its descriptions cut short and, while it is over `max_bytes`, its largest optional fields left out.
pub fn trimmed(mut schema: Value, max_bytes: usize) -> Value {
    visit_schemas(&mut schema, &mut |keywords| {
        if let Some(Value::String(note)) =
            keywords.get_mut("description").filter(|note| note.as_str().is_some_and(|note| note.len() > 160))
        {
            *note = one_line(note, 160);
        }
    });
    let mut sizes: Vec<_> =
        properties(&schema).map(|(name, field)| (name.len() + field.to_string().len(), name.clone())).collect();
    let mut total: usize = sizes.iter().map(|(size, _)| size).sum();
    let required: HashSet<_> = required_names(&schema).collect();
    sizes.retain(|(_, name)| !required.contains(name.as_str()));
    sizes.sort_unstable();
    let mut left_out = HashSet::default();
    while let Some((size, name)) = sizes.pop().filter(|_| total > max_bytes) {
        left_out.insert(name);
        total -= size;
    }
    if let Some(Value::Object(fields)) = schema.get_mut("properties") {
        fields.retain(|name, _| !left_out.contains(name));
    }
    schema
}

struct Writer<'a> {
    references: References<'a>,
    detail: Detail,
    types_left: Cell<usize>,
    nesting: Cell<usize>,
}

impl Writer<'_> {
    /// `whole` holds along a chain of required fields in a callable signature.
    fn fields(&self, object: &Value, depth: usize, whole: bool) -> String {
        let required: IndexSet<_> = required_names(object).collect();
        let optional: Vec<_> = properties(object).filter(|(name, _)| !required.contains(name.as_str())).collect();
        let shown = optional.len().min(if depth == 0 { self.detail.optional_fields } else { 3 });

        let required = required.iter().map(|name| self.field(name, "", &object["properties"][name], depth, whole));
        let mut parts: Vec<_> = required.collect();
        parts.extend(optional[..shown].iter().map(|(name, schema)| self.field(name, "?", schema, depth, false)));
        if optional.len() > shown {
            parts.push(format!("…+{}", optional.len() - shown));
        }
        parts.join(", ")
    }

    fn field(&self, name: &str, mark: &str, schema: &Value, depth: usize, whole: bool) -> String {
        let is_plain = !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-.$".contains(c));
        let name = if is_plain { name.to_owned() } else { Value::from(name).to_string() };
        let mut text = format!("{name}{mark}: {}", self.kind(schema, depth, whole));
        if let Some(note) = schema["description"].as_str().filter(|_| depth == 0 && self.detail.note_bytes > 0) {
            text += &format!(" /* {} */", one_line(note, self.detail.note_bytes));
        }
        text
    }

    fn kind(&self, schema: &Value, depth: usize, whole: bool) -> String {
        let schema = self.references.follow(schema);
        let is_spent = self.types_left.get() == 0 || self.nesting.get() == MAX_NESTING;
        if is_spent && !(depth == 0 && schema["enum"].as_array().is_some_and(|values| !values.is_empty())) {
            return "any".into();
        }
        self.types_left.update(|left| left.saturating_sub(1));
        self.nesting.update(|nesting| nesting + 1);
        let kind = self.kind_of_target(schema, depth, whole);
        self.nesting.update(|nesting| nesting - 1);
        kind
    }

    fn kind_of_target(&self, schema: &Value, depth: usize, whole: bool) -> String {
        if let Some(value) = schema.get("const") {
            return value.to_string();
        }
        if let Some(values) = schema["enum"].as_array().filter(|values| !values.is_empty()) {
            let choices = values.iter().map(Value::to_string).collect::<Vec<_>>().join("|");
            return if whole || choices.len() <= SHORT_ENUM_BYTES {
                choices
            } else {
                format!("enum({})", values.len())
            };
        }
        if schema["allOf"].is_array() {
            return self.kind(&self.merged(schema), depth, whole);
        }
        let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
        let mut kinds: Vec<String> = match (branches, &schema["type"]) {
            (Some(branches), _) if schema.get("properties").is_none() => {
                branches.iter().map(|branch| self.kind(branch, depth, whole)).collect()
            }
            (_, Value::Array(kinds)) => {
                kinds.iter().map(|kind| self.named(kind.as_str(), schema, depth, whole)).collect()
            }
            (_, kind) => vec![self.named(kind.as_str(), schema, depth, whole)],
        };
        if kinds.len() > 1 {
            kinds.retain(|kind| kind != "null");
        }
        kinds.dedup();
        kinds.join("|")
    }

    /// One schema for an `allOf`: its only branch, or an object with the fields of all.
    fn merged(&self, schema: &Value) -> Value {
        match schema["allOf"].as_array().map(Vec::as_slice) {
            Some([only]) if schema.get("properties").is_none() => only.clone(),
            branches => {
                let mut inlined = schema.clone();
                inlined["allOf"] =
                    branches.into_iter().flatten().map(|each| self.references.follow(each).clone()).collect();
                flatten_root(&inlined)
            }
        }
    }

    fn named(&self, kind: Option<&str>, schema: &Value, depth: usize, whole: bool) -> String {
        let has_fields = properties(schema).next().is_some() || required_names(schema).next().is_some();
        let shows_fields = whole || (self.detail.callable && depth == 0 && self.detail.optional_fields > 5);
        match kind {
            Some("array") => match self.kind(&schema["items"], depth, whole) {
                item if item.contains('|') && !item.starts_with('{') => format!("({item})[]"),
                item => format!("{item}[]"),
            },
            Some("object") | None if has_fields && shows_fields => {
                format!("{{{}}}", self.fields(schema, depth + 1, whole))
            }
            None if has_fields => "object".into(),
            Some(kind) => one_line(kind, 20),
            None => "any".into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn required_fields_come_first_and_hidden_optional_ones_are_counted() {
        let schema = json!({"required": ["path"], "properties": {
            "mode": {"enum": ["r", "w"]}, "tags": {"type": "array", "items": {"type": "string"}},
            "limit": {"anyOf": [{"type": "integer"}, {"type": "null"}]}, "extra": {}, "path": {"type": "string"}}});
        assert_eq!(
            signature(&schema, Detail::BRIEF),
            r#"(path: string, mode?: "r"|"w", tags?: string[], limit?: integer, …+1)"#
        );
    }

    #[test]
    fn a_callable_signature_never_cuts_a_required_field_or_its_enum() {
        let regions: Vec<_> = (0..300).map(|n| format!("region-{n}")).collect();
        let schema = json!({
            "required": ["targets"],
            "properties": {"targets": {"type": "array", "items": {"$ref": "#/$defs/target"}}},
            "$defs": {"target": {"type": "object", "required": ["region"], "properties": {"region": {"enum": regions}}}}});
        for detail in Detail::CALLABLE {
            let text = signature(&schema, detail);
            assert!(text.starts_with("(targets: {region: ") && regions.iter().all(|region| text.contains(region)));
        }
        assert_eq!(signature(&schema, Detail::BRIEF), "(targets: object[])");
    }

    #[test]
    fn recursive_schemas_end() {
        for node in [
            json!({"type": "object", "required": ["a", "b"], "properties": {"a": {"$ref": "#/$defs/n"}, "b": {"$ref": "#/$defs/n"}}}),
            json!({"anyOf": [{"$ref": "#/$defs/n"}, {"$ref": "#/$defs/n"}]}),
            json!({"type": "array", "items": {"$ref": "#/$defs/n"}}),
            json!({"allOf": [{"$ref": "#/$defs/n"}]}),
        ] {
            let schema = json!({"required": ["n"], "properties": {"n": {"$ref": "#/$defs/n"}}, "$defs": {"n": node}});
            for detail in [Detail::BRIEF, Detail::CALLABLE[0]] {
                assert!(signature(&schema, detail).len() < 20_000);
            }
        }
    }

    #[test]
    fn a_property_named_title_is_not_noise() {
        let schema = json!({"$schema": "x", "properties": {"title": {"title": "Title", "description": "Heading"}, "description": {}}});
        assert_eq!(
            without_noise(&schema),
            json!({"properties": {"title": {"description": "Heading"}, "description": {}}})
        );
    }
}
