//! Schemas that stand alone: valid JSON Schema 2020-12 with no references, whatever dialect or faults they came with.

use indexmap::IndexSet;
use serde_json::{Map, Value, json};

use super::references::References;
use super::{compiles, portable};

/// References may multiply a schema without bound. Past this many subschemas, or levels, each allows anything.
const MAX_SCHEMAS: usize = 1_500;
const MAX_DEPTH: usize = 12;

/// A flat object schema that allows at least what the original does.
pub fn plain(schema: &Value) -> Value {
    let mut inliner = Inliner { references: References::within(schema), open: vec!["#"], left: MAX_SCHEMAS };
    let mut root = portable(&inliner.schema(schema, 0));
    if let Some(keywords) = root.as_object_mut() {
        keywords.retain(|keyword, _| {
            matches!(keyword.as_str(), "type" | "properties" | "required" | "additionalProperties")
        });
        keywords.insert("type".into(), "object".into());
        keywords.entry("properties").or_insert(json!({}));
    }
    root
}

struct Inliner<'a> {
    references: References<'a>,
    /// The references being expanded.
    open: Vec<&'a str>,
    left: usize,
}

impl<'a> Inliner<'a> {
    fn schema(&mut self, schema: &'a Value, depth: usize) -> Value {
        let Some(keywords) = schema.as_object().filter(|_| depth < MAX_DEPTH && (self.left > 0 || depth < 2)) else {
            return json!({});
        };
        self.left = self.left.saturating_sub(1);
        let mut plain = self.referent(schema, depth);
        for (keyword, value) in keywords {
            let value = match (keyword.as_str(), value) {
                ("properties", Value::Object(fields)) => {
                    let mut all = plain.get("properties").and_then(Value::as_object).cloned().unwrap_or_default();
                    all.extend(fields.iter().map(|(name, field)| (name.clone(), self.schema(field, depth + 1))));
                    Some(all.into())
                }
                // These two mean something else once `patternProperties` or `prefixItems` is gone.
                ("additionalProperties", _) if keywords.contains_key("patternProperties") => None,
                ("items", _) if keywords.contains_key("prefixItems") => None,
                ("items" | "additionalProperties", Value::Object(_)) => Some(self.schema(value, depth + 1)),
                ("allOf" | "anyOf" | "oneOf", Value::Array(branches)) if !branches.is_empty() => {
                    Some(branches.iter().map(|branch| self.schema(branch, depth + 1)).collect())
                }
                _ => well_formed(keyword, value),
            };
            // Simplified branches may overlap, which `oneOf` would then refuse.
            plain.extend(value.map(|value| (if keyword == "oneOf" { "anyOf" } else { keyword }.to_owned(), value)));
        }
        plain.into()
    }

    fn referent(&mut self, schema: &'a Value, depth: usize) -> Map<String, Value> {
        let reference =
            schema["$ref"].as_str().filter(|reference| !self.open.contains(reference) && self.open.len() < MAX_DEPTH);
        let Some((reference, target)) =
            reference.and_then(|reference| Some((reference, self.references.target(reference)?)))
        else {
            return Map::new();
        };
        self.open.push(reference);
        let target = self.schema(target, depth);
        self.open.pop();
        if let Value::Object(keywords) = target { keywords } else { Map::new() }
    }
}

/// A keyword's value, if providers know the keyword and the value has the shape that 2020-12 asks for.
fn well_formed(keyword: &str, value: &Value) -> Option<Value> {
    const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];
    let is_type = |kind: &Value| TYPES.iter().any(|known| kind == known);
    let distinct = |items: &[Value]| IndexSet::<_>::from_iter(items).into_iter().cloned().collect();
    let is_sound = match (keyword, value) {
        ("type", Value::Array(kinds)) => {
            return (!kinds.is_empty() && kinds.iter().all(is_type)).then(|| distinct(kinds));
        }
        ("required", Value::Array(names)) => return names.iter().all(Value::is_string).then(|| distinct(names)),
        ("type", kind) => is_type(kind),
        ("enum", Value::Array(values)) => !values.is_empty(),
        ("pattern", Value::String(pattern)) => is_plain_pattern(pattern),
        ("description" | "format", _) => value.is_string(),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => value.is_number(),
        ("minLength" | "maxLength" | "minItems" | "maxItems", _) => value.is_u64(),
        ("additionalProperties" | "uniqueItems", _) => value.is_boolean(),
        ("default", _) => !value.is_null(),
        ("const", _) => true,
        _ => false,
    };
    is_sound.then(|| value.clone())
}

/// Whether it compiles, and needs no look-around or back-reference, which some engines lack.
fn is_plain_pattern(pattern: &str) -> bool {
    // Parsing is much faster than compiling, but it overlooks other letters than ASCII in the name of a class.
    regex_syntax::parse(pattern).is_ok() && (pattern.is_ascii() || compiles(&json!({"pattern": pattern})))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn references_are_inlined_and_a_recursive_one_allows_anything() {
        let node = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}});
        let schema =
            json!({"properties": {"head": {"$ref": "#/$defs/node", "description": "First"}}, "$defs": {"node": node}});
        assert_eq!(
            plain(&schema),
            json!({"type": "object", "properties": {"head": {"type": "object", "properties": {"next": {}}, "description": "First"}}})
        );
    }

    #[test]
    fn keywords_of_other_dialects_and_broken_ones_are_dropped() {
        let field = json!({"type": "file", "required": true, "exclusiveMinimum": true, "minimum": 1, "pattern": "(", "nullable": true});
        let schema = json!({"$schema": "draft-04", "properties": {"a": field, "b": {"type": "array", "items": [{}]}}, "required": ["a", "a"]});
        assert_eq!(
            plain(&schema),
            json!({"type": "object", "properties": {"a": {"minimum": 1}, "b": {"type": "array", "items": {}}}, "required": ["a"]})
        );
    }
}
