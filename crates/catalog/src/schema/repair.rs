//! Mends a source's schema into one that clients accept and that says what its author meant.

use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::visit_schemas;

/// The description of a schema that stands for none. A model must not take that for a tool without arguments.
pub(super) const UNKNOWN: &str = "Its arguments are unknown: its source gives no schema.";

/// What was wrong with a schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Missing,
    InAString,
    BareProperties,
    MisplacedRequired,
    ForeignType,
    Malformed,
}

impl Fault {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Missing => "it has no schema",
            Self::InAString => "its schema is written inside a string",
            Self::BareProperties => "its schema is a bare map of properties",
            Self::MisplacedRequired => "`required` is a flag on a property, not a list on the object",
            Self::ForeignType => "a type has its name from a programming language",
            Self::Malformed => "`properties` or `required` has the wrong shape",
        }
    }
}

/// Whether [`repair`] can make an object schema of this without changing what it means.
pub(crate) fn can_describe_object(schema: &RawValue) -> bool {
    #[derive(Deserialize)]
    struct Root {
        #[serde(rename = "type", default)]
        kind: Value,
    }
    let is_object = |json: &str| {
        json.trim_start().starts_with('{')
            && serde_json::from_str::<Root>(json).is_ok_and(|root| match root.kind {
                Value::Array(kinds) => kinds.iter().any(|kind| kind == "object"),
                Value::String(kind) => json_type(&kind).unwrap_or(&kind) == "object",
                // In a bare map, it is a property named `type`.
                kind => kind.is_null() || kind.is_object(),
            })
    };
    let json = schema.get();
    json == "true" || is_object(json) || serde_json::from_str::<String>(json).is_ok_and(|inner| is_object(&inner))
}

/// An object schema, and what had to be mended to get it.
pub(crate) fn repair(schema: Value) -> (Value, BTreeSet<Fault>) {
    let mut faults = BTreeSet::new();
    let mut root = match schema {
        Value::Object(root) => root,
        Value::String(json) => {
            faults.insert(Fault::InAString);
            serde_json::from_str(&json).unwrap_or_default()
        }
        _ => Map::new(),
    };
    if root.is_empty() {
        return (
            json!({"type": "object", "description": UNKNOWN, "additionalProperties": true}),
            [Fault::Missing].into(),
        );
    }
    if is_bare_map(&root) {
        faults.insert(Fault::BareProperties);
        root = Map::from_iter([("properties".into(), root.into())]);
    }
    root.insert("type".into(), json!("object"));
    root.get_mut("properties").and_then(Value::as_object_mut).into_iter().for_each(describe_by_objects);
    let mut root = Value::Object(root);
    visit_schemas(&mut root, &mut |keywords| mend(keywords, &mut faults));
    (root, faults)
}

/// Clients refuse a whole tool list over one top-level property that is not described by an object.
pub(super) fn describe_by_objects(properties: &mut Map<String, Value>) {
    for property in properties.values_mut() {
        match property {
            Value::Object(_) => {}
            Value::Bool(false) => *property = json!({"not": {}}),
            _ => *property = json!({}),
        }
    }
}

fn is_bare_map(root: &Map<String, Value>) -> bool {
    const HOLDS_SCHEMAS: [&str; 6] =
        ["properties", "patternProperties", "additionalProperties", "$defs", "definitions", "not"];
    let is_property = |value: &Value| value["type"].is_string() || value["description"].is_string();
    root.iter().all(|(name, value)| is_property(value) && !HOLDS_SCHEMAS.contains(&name.as_str()))
}

fn mend(keywords: &mut Map<String, Value>, faults: &mut BTreeSet<Fault>) {
    let before = keywords.len();
    keywords.retain(|keyword, value| match keyword.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        _ => true,
    });
    faults.extend((keywords.len() < before).then_some(Fault::Malformed));

    let mut flagged = Vec::new();
    for (name, property) in keywords.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        if let Some(is_required) = property["required"].as_bool() {
            faults.insert(Fault::MisplacedRequired);
            property.as_object_mut().map(|property| property.shift_remove("required"));
            flagged.extend(is_required.then(|| Value::from(name.as_str())));
        }
    }
    if !flagged.is_empty()
        && let Value::Array(required) = keywords.entry("required").or_insert(json!([]))
    {
        let listed: HashSet<_> = required.iter().collect();
        flagged.retain(|name| !listed.contains(name));
        required.append(&mut flagged);
    }

    if let Some(meant) = keywords.get("type").and_then(Value::as_str).and_then(json_type) {
        faults.insert(Fault::ForeignType);
        match meant {
            "" => keywords.shift_remove("type"),
            meant => keywords.insert("type".into(), meant.into()),
        };
    }
}

/// JSON Schema's name for a type that is given by another. Empty for any value.
fn json_type(name: &str) -> Option<&'static str> {
    Some(match name {
        "str" | "text" | "String" | "STRING" => "string",
        "int" | "long" | "Integer" | "INTEGER" => "integer",
        "float" | "double" | "Number" | "NUMBER" => "number",
        "bool" | "Boolean" | "BOOLEAN" => "boolean",
        "list" | "tuple" | "Array" | "ARRAY" => "array",
        "dict" | "map" | "Object" | "OBJECT" => "object",
        "any" | "Any" => "",
        _ => return None,
    })
}

/// Whether valid JSON has more than `limit` levels of objects and arrays.
pub(crate) fn nests_deeper_than(json: &str, limit: usize) -> bool {
    if memchr::memchr2_iter(b'{', b'[', json.as_bytes()).nth(limit).is_none() {
        return false;
    }
    fn depth(value: &Value) -> usize {
        match value {
            Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
            Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
            _ => 0,
        }
    }
    // The parser has a limit of its own, a little above ours.
    serde_json::from_str(json).map_or(true, |value| depth(&value) > limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sound_schema_is_left_as_it_is() {
        let schema = json!({"properties": {"a": {"type": "string"}, "required": {"default": {"type": "str"}}}, "type": "object", "required": ["a"]});
        let (repaired, faults) = repair(schema.clone());
        assert_eq!((repaired.to_string(), faults.len()), (schema.to_string(), 0));
    }

    #[test]
    fn common_breakage_is_mended() {
        assert_eq!(repair(json!({"properties": [], "required": null})).0, json!({"type": "object"}));
        assert_eq!(repair(json!(r#"{"properties":{"a":true}}"#)).0, json!({"properties": {"a": {}}, "type": "object"}));
        let (repaired, faults) =
            repair(json!({"type": {"type": "str", "required": true}, "n": {"type": "any", "required": false}}));
        assert_eq!(
            repaired,
            json!({"type": "object", "properties": {"type": {"type": "string"}, "n": {}}, "required": ["type"]})
        );
        assert_eq!(faults, [Fault::BareProperties, Fault::MisplacedRequired, Fault::ForeignType].into());
    }

    #[test]
    fn no_schema_is_not_the_same_as_no_arguments() {
        assert!([Value::Null, json!({})].into_iter().all(|schema| repair(schema).0["description"] == UNKNOWN));
        assert_eq!(repair(json!({"type": "object"})).0, json!({"type": "object"}));
    }
}
