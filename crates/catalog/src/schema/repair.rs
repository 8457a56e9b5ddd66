//! The least that makes a source's schema one that MCP clients accept.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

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
                kind => kind.is_null() || kind == "object",
            })
    };
    let json = schema.get();
    json == "true" || is_object(json) || serde_json::from_str::<String>(json).is_ok_and(|inner| is_object(&inner))
}

/// An object schema, from one that may be missing, untyped, written as a string, or malformed at its root.
pub(crate) fn repair(schema: Value) -> Value {
    let mut root = match schema {
        Value::Object(root) => root,
        Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
        _ => Map::new(),
    };
    root.insert("type".into(), json!("object"));
    root.retain(|keyword, value| match keyword.as_str() {
        "properties" => value.is_object(),
        "required" => value.as_array().is_some_and(|names| names.iter().all(Value::is_string)),
        _ => true,
    });
    // Clients refuse a whole tool list over one property that is not described by an object.
    for property in root.get_mut("properties").and_then(Value::as_object_mut).into_iter().flat_map(Map::values_mut) {
        match property {
            Value::Object(_) => {}
            Value::Bool(false) => *property = json!({"not": {}}),
            _ => *property = json!({}),
        }
    }
    Value::Object(root)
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
        let schema = json!({"properties": {"a": {"type": "string"}}, "type": "object", "required": ["a"]});
        assert_eq!(repair(schema.clone()).to_string(), schema.to_string());
    }

    #[test]
    fn common_breakage_is_mended() {
        assert_eq!(repair(Value::Null), json!({"type": "object"}));
        assert_eq!(repair(json!({"properties": [], "required": null})), json!({"type": "object"}));
        assert_eq!(repair(json!(r#"{"properties":{"a":true}}"#)), json!({"properties": {"a": {}}, "type": "object"}));
    }
}
