//! Schemas in the form that every model provider accepts. One refused schema fails a client's whole request.

use serde_json::{Map, Value, json};

use super::references::References;
use super::repair::describe_by_objects;
use super::{COMPOSITIONS, properties, required_names, visit_schemas};

/// A schema with a flat object at its root and `items` on every array.
///
/// It may allow more than the original, so arguments are always validated against the original.
pub fn portable(schema: &Value) -> Value {
    let mut flat = flatten_root(schema);
    visit_schemas(&mut flat, &mut |keywords| {
        let is = |kind: &str| match keywords.get("type") {
            Some(Value::Array(kinds)) => kinds.iter().any(|each| each == kind),
            other => other.is_some_and(|each| each == kind),
        };
        if is("array") && !keywords.contains_key("items") {
            keywords.insert("items".into(), json!({}));
        }
        if keywords.get("type").is_some_and(|kind| kind == "null") {
            keywords.shift_remove("enum");
        }
    });
    flat
}

/// Merges the branches of a root `$ref`, `allOf`, `anyOf` or `oneOf` into one object.
pub(super) fn flatten_root(schema: &Value) -> Value {
    let mut flat = schema.clone();
    let Some(root) = flat.as_object_mut() else { return flat };
    let is_indirect = |keyword: &str| keyword == "$ref" || COMPOSITIONS.contains(&keyword);
    if root.keys().any(|keyword| is_indirect(keyword)) {
        root.retain(|keyword, _| !is_indirect(keyword));
        let mut fields = Map::new();
        let required = merge(schema, &References::within(schema), &mut fields, &mut 256);
        describe_by_objects(&mut fields);
        root.insert("properties".into(), fields.into());
        root.insert("required".into(), required.into());
    }
    flat
}

/// Adds a branch's properties to `fields`, and returns the names that it cannot do without, sorted.
/// `steps` bounds the work, since references may multiply or loop.
fn merge<'a>(
    branch: &'a Value,
    references: &References<'a>,
    fields: &mut Map<String, Value>,
    steps: &mut usize,
) -> Vec<&'a str> {
    let Some(left) = steps.checked_sub(1) else { return Vec::new() };
    *steps = left;
    for (name, property) in properties(branch) {
        match fields.get_mut(name) {
            None => drop(fields.insert(name.clone(), property.clone())),
            Some(known) if known == property => {}
            Some(known) => match known.get_mut("anyOf").and_then(Value::as_array_mut) {
                Some(choices) => choices.push(property.clone()),
                None => *known = json!({"anyOf": [known.take(), property]}),
            },
        }
    }
    let mut required: Vec<_> = required_names(branch).collect();
    let target = references.follow(branch);
    if !std::ptr::eq(target, branch) {
        required.extend(merge(target, references, fields, steps));
    }
    for keyword in COMPOSITIONS {
        let needs =
            branch[keyword].as_array().into_iter().flatten().map(|inner| merge(inner, references, fields, steps));
        required.extend(match keyword {
            "allOf" => needs.flatten().collect(),
            _ => needs
                .reduce(|all, next| all.into_iter().filter(|name| next.binary_search(name).is_ok()).collect())
                .unwrap_or_default(),
        });
    }
    required.sort_unstable();
    required.dedup();
    required
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_choice_becomes_one_object_that_requires_only_what_every_branch_does() {
        let schema = json!({"type": "object", "oneOf": [
            {"properties": {"kind": {"const": "a"}, "x": {"type": "string"}}, "required": ["kind", "x"]},
            {"properties": {"kind": {"const": "b"}}, "required": ["kind"]},
        ]});
        assert_eq!(
            portable(&schema),
            json!({"type": "object", "required": ["kind"], "properties": {
                "kind": {"anyOf": [{"const": "a"}, {"const": "b"}]}, "x": {"type": "string"}}})
        );
    }

    #[test]
    fn a_property_that_a_branch_brings_to_the_root_is_described_by_an_object() {
        assert_eq!(portable(&json!({"allOf": [{"properties": {"a": true}}]}))["properties"], json!({"a": {}}));
    }

    #[test]
    fn arrays_get_items_and_null_branches_lose_their_enum() {
        let schema = json!({"type": "object", "properties": {
            "tags": {"type": "array", "default": {"type": "array"}},
            "state": {"anyOf": [{"type": "null", "enum": ["open"]}]}}});
        assert_eq!(
            portable(&schema)["properties"],
            json!({"tags": {"type": "array", "default": {"type": "array"}, "items": {}}, "state": {"anyOf": [{"type": "null"}]}})
        );
    }

    #[test]
    fn a_root_that_refers_to_itself_ends() {
        assert_eq!(
            portable(&json!({"type": "object", "allOf": [{"$ref": "#"}, {"$ref": "#"}]}))["properties"],
            json!({})
        );
    }
}
