//! The keywords that hold no other schema. One that is malformed is left out, so that the rest still compiles.
//!
//! A `pattern` is kept unchecked. Compiling each would slow every start, and one in another dialect still tells a model much.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use crate::{items, limits, prose};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "array", "object", "null"];
const EXAMPLE_BYTES: usize = 100;

/// Copies a keyword that constrains a value or helps to write one.
pub(super) fn copy(keyword: &str, value: &Value, into: &mut Map<String, Value>) {
    let is_sound = match keyword {
        "type" => return into.extend(types(value).map(|types| ("type".into(), types))),
        "description" => {
            let text = value.as_str().map(|text| prose::plain(text, limits::FIELD_DESCRIPTION_BYTES));
            return into.extend(text.filter(|text| !text.is_empty()).map(|text| (keyword.into(), text.into())));
        }
        "example" => {
            let is_brief = value.is_number() || value.as_str().is_some_and(|text| text.len() <= EXAMPLE_BYTES);
            return into.extend(is_brief.then(|| ("examples".into(), json!([value]))));
        }
        "const" => true,
        "default" => !value.is_null(),
        "enum" => items(value).next().is_some(),
        "format" | "pattern" | "contentEncoding" | "contentMediaType" => value.is_string(),
        "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
        "multipleOf" => value.as_f64().is_some_and(|factor| factor > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => value.is_u64(),
        "uniqueItems" | "deprecated" => *value == true,
        _ => false,
    };
    into.extend(is_sound.then(|| (keyword.into(), value.clone())));
}

fn types(written: &Value) -> Option<Value> {
    let known = |name: &Value| match name.as_str()? {
        "file" => Some("string"),
        name => TYPES.into_iter().find(|known| known.eq_ignore_ascii_case(name)),
    };
    match written {
        Value::Array(names) if !names.is_empty() => {
            names.iter().map(known).collect::<Option<IndexSet<_>>>().map(Value::from_iter)
        }
        name => known(name).map(Value::from),
    }
}

/// Rewrites what the older dialects say in other words.
pub(super) fn modernise(written: &Value, schema: &mut Map<String, Value>) {
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if written[exclusive] == true
            && let Some(limit) = schema.shift_remove(bound)
        {
            schema.insert(exclusive.into(), limit);
        }
    }
    reconcile_enum(schema);
    if written["nullable"] == true || written["x-nullable"] == true {
        allow_null(schema);
    }
}

/// An `enum` that contradicts its `type` would let no value through.
fn reconcile_enum(schema: &mut Map<String, Value>) {
    let (Some(Value::String(kind)), Some(options)) = (schema.get("type"), schema.get("enum")) else { return };
    let fits = |option: &Value| match kind.as_str() {
        "string" => option.is_string(),
        "number" | "integer" => option.is_number(),
        "boolean" => option.is_boolean(),
        "array" => option.is_array(),
        _ => true,
    };
    if items(options).any(fits) {
        return;
    }
    if kind == "array" {
        let options = schema.shift_remove("enum");
        schema.insert("items".into(), json!({"enum": options}));
    } else {
        schema.shift_remove("type");
    }
}

fn allow_null(schema: &mut Map<String, Value>) {
    if ["$ref", "allOf", "anyOf", "const"].iter().any(|keyword| schema.contains_key(*keyword)) {
        let description = schema.shift_remove("description");
        let inner = std::mem::take(schema);
        schema.insert("anyOf".into(), json!([inner, {"type": "null"}]));
        return schema.extend(description.map(|text| ("description".into(), text)));
    }
    for (keyword, none) in [("type", json!("null")), ("enum", Value::Null)] {
        match schema.get_mut(keyword) {
            Some(Value::Array(options)) if !options.contains(&none) => options.push(none),
            Some(one @ Value::String(_)) if *one != none => *one = json!([one.take(), none]),
            _ => {}
        }
    }
}

/// A schema that takes all that this one does, and is short.
pub(super) fn outline(written: &Value) -> Value {
    let mut schema = Map::new();
    copy("type", &written["type"], &mut schema);
    modernise(written, &mut schema);
    schema.insert("description".into(), "Details omitted.".into());
    schema.into()
}
