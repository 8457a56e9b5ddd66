//! A schema's top level, with its references followed and its `allOf` merged.

use foldhash::HashSet;
use indexmap::IndexMap;
use serde_json::Value;

use super::Schemas;
use crate::{fields, items, limits};

/// What looking at one field counts for, against the limit on a document's expansion.
const FIELD_BYTES: usize = 32;

#[derive(Default)]
pub(crate) struct Shape<'a> {
    /// Those that may be sent, each with all that is said of it.
    pub properties: IndexMap<&'a str, Vec<&'a Value>>,
    pub read_only: HashSet<&'a str>,
    pub required: HashSet<&'a str>,
    /// The branches of `anyOf` and `oneOf`, where there is a real choice.
    pub alternatives: Vec<&'a Value>,
    pub additional_properties: Option<&'a Value>,
    pub items: Option<&'a Value>,
    pub is_binary: bool,
    /// Whether its `type` rules out an object.
    pub is_other_than_object: bool,
    visited: HashSet<*const Value>,
}

impl<'a> Shape<'a> {
    pub fn of(schema: &'a Value, schemas: &'a Schemas<'_>) -> Self {
        let mut shape = Self::default();
        shape.add(schema, schemas, limits::SCHEMA_DEPTH);
        shape.properties.retain(|name, _| !shape.read_only.contains(name));
        shape.required.retain(|name| !shape.read_only.contains(name));
        shape
    }

    fn add(&mut self, schema: &'a Value, schemas: &'a Schemas<'_>, depth: usize) {
        if depth == 0 || schemas.is_spent() || !self.visited.insert(schema) {
            return;
        }
        let target = schema["$ref"].as_str().and_then(|reference| schemas.files.find(reference).ok()?.value().ok());
        for part in target.into_iter().chain(items(&schema["allOf"])) {
            self.add(part, schemas, depth - 1);
        }
        for keyword in ["anyOf", "oneOf"] {
            match items(&schema[keyword]).filter(|branch| branch["type"] != "null").collect::<Vec<_>>()[..] {
                [only] => self.add(only, schemas, depth - 1),
                ref several => self.alternatives.extend(several),
            }
        }
        schemas.spend(FIELD_BYTES * (1 + fields(&schema["properties"]).count()));
        for (name, property) in fields(&schema["properties"]) {
            self.read_only.extend(schemas.is_read_only(property).then_some(name));
            self.properties.entry(name).or_default().push(property);
        }
        self.required.extend(items(&schema["required"]).filter_map(Value::as_str));
        self.additional_properties = schema.get("additionalProperties").or(self.additional_properties);
        self.items = schema.get("items").or(self.items);

        let kind = &schema["type"];
        self.is_other_than_object |= !kind.is_null() && kind != "object" && !items(kind).any(|kind| kind == "object");
        self.is_binary |= kind == "file"
            || schema["format"] == "binary"
            || (schema["contentMediaType"] == "application/octet-stream" && schema["contentEncoding"].is_null());
    }
}
