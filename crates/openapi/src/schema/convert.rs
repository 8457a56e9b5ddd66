//! One schema and those within it. The result may take more than the original, since the API has the last word.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::{Schemas, Shape, keywords};
use crate::{fields, items};

/// Bytes in a schema with no references of its own that is written in place, where a model reads it best.
const INLINE_BYTES: usize = 600;

impl Schemas<'_> {
    /// Spells out `depth` levels, and adds to `references` each one that the result needs in `$defs`.
    pub fn convert(&self, written: &Value, depth: usize, references: &mut Vec<String>) -> Value {
        let has_parts = || ["properties", "items", "allOf", "anyOf", "oneOf"].iter().any(|key| !written[key].is_null());
        let Some(depth) = depth.checked_sub(1).or_else(|| (!has_parts()).then_some(0)).filter(|_| !self.is_spent())
        else {
            return keywords::outline(written);
        };
        let mut schema = self.referred(written, depth, references);
        let mut inner = |schema: &Value| self.convert(schema, depth, references);
        let mut all_of = Vec::new();
        for (keyword, value) in fields(written) {
            let converted = match (keyword, value) {
                ("properties" | "patternProperties", Value::Object(_)) => fields(value)
                    .filter(|(_, property)| !self.is_read_only(property))
                    .map(|(name, property)| (name, inner(property)))
                    .collect(),
                ("required", Value::Array(_)) => {
                    Value::from_iter(items(value).filter_map(Value::as_str).collect::<IndexSet<_>>())
                }
                ("items" | "additionalProperties", Value::Object(_)) => inner(value),
                ("additionalProperties", Value::Bool(_)) => value.clone(),
                ("prefixItems", Value::Array(parts)) if !parts.is_empty() => parts.iter().map(&mut inner).collect(),
                ("allOf", _) => {
                    all_of.extend(items(value).map(&mut inner));
                    continue;
                }
                // The branches of a real `oneOf` often overlap, and it would then refuse what the API takes.
                ("anyOf" | "oneOf", Value::Array(branches)) if !branches.is_empty() => {
                    let branches: Value = branches.iter().map(&mut inner).collect();
                    match schema.contains_key("anyOf") {
                        true => all_of.push(json!({"anyOf": branches})),
                        false => drop(schema.insert("anyOf".into(), branches)),
                    }
                    continue;
                }
                _ => {
                    keywords::copy(keyword, value, &mut schema);
                    continue;
                }
            };
            schema.insert(keyword.into(), converted);
        }
        if !all_of.is_empty() {
            schema.insert("allOf".into(), all_of.into());
        }
        self.excuse_read_only(written, &mut schema);
        keywords::modernise(written, &mut schema);
        schema.into()
    }

    /// What a schema's `$ref` contributes to it.
    fn referred(&self, written: &Value, depth: usize, references: &mut Vec<String>) -> Map<String, Value> {
        let Some(reference) = written["$ref"].as_str() else { return Map::new() };
        let node = match self.files.follow(written).and_then(|_| self.files.find(reference)) {
            Ok(node) => node,
            Err(why) => {
                self.broken_references.lock().insert(why);
                return Map::new();
            }
        };
        let adds_fields = ["properties", "required", "allOf"].iter().any(|key| !written[key].is_null());
        // An escape may spell `$ref` too.
        let is_leaf = node.text().len() <= INLINE_BYTES * 8
            && !["\"$ref\"", "\\u00"].iter().any(|mark| node.text().contains(mark));
        if is_leaf
            && !adds_fields
            && self.definition(reference).whole.get().len() <= INLINE_BYTES
            && let Ok(Value::Object(schema)) = node.value().map(|target| self.convert(target, depth + 1, references))
        {
            return schema;
        }
        references.push(reference.to_owned());
        Map::from_iter([("$ref".into(), format!("#/$defs/{}", self.name_of(reference)).into())])
    }

    pub fn is_read_only(&self, property: &Value) -> bool {
        property["readOnly"] == true || self.files.follow(property).is_ok_and(|target| target["readOnly"] == true)
    }

    /// A read-only field is required only in responses, even where another part of an `allOf` requires it.
    fn excuse_read_only(&self, written: &Value, schema: &mut Map<String, Value>) {
        if !schema.contains_key("required") && !items(&written["allOf"]).any(|part| part["required"].is_array()) {
            return;
        }
        let shape = Shape::of(written, self);
        let excuse = |schema: &mut Map<String, Value>| {
            if let Some(Value::Array(names)) = schema.get_mut("required") {
                names.retain(|name| name.as_str().is_some_and(|name| !shape.read_only.contains(name)));
            }
        };
        excuse(schema);
        let parts = schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten();
        parts.filter_map(Value::as_object_mut).for_each(excuse);
    }
}
