//! Property names that a provider would refuse, replaced on the way out and restored on the way back.

use std::collections::BTreeMap;

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value};

use super::COMPOSITIONS;

const NAME_CHARS: usize = 64;
/// Raw JSON may nest without limit. Arguments that go deeper than this are refused when they are validated.
const ARGUMENT_NESTING: usize = 128;

/// The renamed properties of one object, and of the objects inside it. Arrays and choices are seen through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Renames {
    /// By the name that is shown: the real name, and the renames within.
    fields: BTreeMap<String, (String, Renames)>,
    /// For the values of a map.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    others: Option<Box<Renames>>,
}

impl Renames {
    /// Rewrites a [`plain`](super::plain) schema to have only names of letters, digits, `_` and `also`. Where `also`
    /// is empty, none starts with a digit either.
    pub fn apply(schema: &mut Value, also: &str) -> Self {
        Self::apply_to_all(vec![schema], also)
    }

    /// For all the schemas of one value together, since a call does not say which of them it follows.
    fn apply_to_all(schemas: Vec<&mut Value>, also: &str) -> Self {
        let mut places = Places::default();
        schemas.into_iter().for_each(|schema| places.add(schema));
        let Places { mut properties, required, others } = places;
        let others = (!others.is_empty()).then(|| Self::apply_to_all(others, also)).filter(|inner| !inner.is_empty());

        let mut named = IndexMap::<String, Vec<&mut Value>>::new();
        for (real, field) in properties.iter_mut().flat_map(|fields| fields.iter_mut()) {
            named.entry(real.clone()).or_default().push(field);
        }
        let mut taken = named.keys().map(|name| (name.clone(), 1)).collect();
        let mut fields = BTreeMap::new();
        for (real, schemas) in named {
            let (shown, inner) = (legal_name(&real, also, &mut taken), Self::apply_to_all(schemas, also));
            // A field that is not listed counts as one of the others.
            if shown != real || !inner.is_empty() || others.is_some() {
                fields.insert(shown, (real, inner));
            }
        }

        let shown: HashMap<_, _> = fields.iter().map(|(shown, (real, _))| (real.clone(), shown)).collect();
        let rename = |real: String| shown.get(&real).map_or(real, |&shown| shown.clone());
        for fields in properties {
            *fields = std::mem::take(fields).into_iter().map(|(real, field)| (rename(real), field)).collect();
        }
        for name in required {
            if let Value::String(name) = name {
                *name = rename(std::mem::take(name));
            }
        }
        Self { fields, others: others.map(Box::new) }
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.others.is_none()
    }

    /// Arguments under their real names, with their values as they were written.
    pub fn restore(&self, arguments: &RawValue) -> Box<RawValue> {
        self.restore_within(arguments, ARGUMENT_NESTING)
    }

    fn restore_within(&self, arguments: &RawValue, levels: usize) -> Box<RawValue> {
        let inside = |renames: &Self, value: &RawValue| renames.restore_within(value, levels - 1);
        let restored = if self.is_empty() || levels == 0 {
            None
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(arguments.get()) {
            to_raw_value(&items.into_iter().map(|item| inside(self, item)).collect::<Vec<_>>()).ok()
        } else {
            let field = |(shown, value): (String, &RawValue)| match (self.fields.get(&shown), &self.others) {
                (Some((real, inner)), _) => (real.clone(), inside(inner, value)),
                (None, Some(others)) => (shown, inside(others, value)),
                (None, None) => (shown, value.to_owned()),
            };
            let fields = serde_json::from_str::<IndexMap<String, &RawValue>>(arguments.get()).ok();
            fields.and_then(|fields| to_raw_value(&fields.into_iter().map(field).collect::<IndexMap<_, _>>()).ok())
        };
        restored.unwrap_or_else(|| arguments.to_owned())
    }
}

/// Where the fields of one object are named or described.
#[derive(Default)]
struct Places<'a> {
    properties: Vec<&'a mut Map<String, Value>>,
    required: Vec<&'a mut Value>,
    others: Vec<&'a mut Value>,
}

impl<'a> Places<'a> {
    /// Those of a schema, of its branches and of its items.
    fn add(&mut self, schema: &'a mut Value) {
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("properties", Value::Object(fields)) => self.properties.push(fields),
                ("required", Value::Array(names)) => self.required.extend(names),
                ("additionalProperties", values) => self.others.push(values),
                ("items", items) => self.add(items),
                (keyword, Value::Array(branches)) if COMPOSITIONS.contains(&keyword) => {
                    branches.iter_mut().for_each(|branch| self.add(branch));
                }
                _ => {}
            }
        }
    }
}

/// `taken` has each name in use, with the last number that was put after it to make another.
fn legal_name(real: &str, also: &str, taken: &mut HashMap<String, usize>) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || also.contains(c);
    let starts_well = |name: &str| name.starts_with(|c: char| !c.is_ascii_digit() || !also.is_empty());
    if real.len() <= NAME_CHARS && real.chars().all(is_allowed) && starts_well(real) {
        return real.to_owned();
    }
    let mut stem = real.split(|c| !is_allowed(c)).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("_");
    if !starts_well(&stem) {
        stem.insert_str(0, "field");
    }
    stem.truncate(NAME_CHARS - 6);
    let mut name = stem.clone();
    while taken.contains_key(&name) {
        let number = taken.entry(stem.clone()).or_default();
        *number += 1;
        name = format!("{stem}_{number}");
    }
    taken.insert(name.clone(), 1);
    name
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn illegal_names_are_replaced_at_any_depth_and_restored_only_where_they_stood() {
        let rows = json!({"type": "array", "items": {"properties": {"a.b": {}}}});
        let mut schema = json!({"properties": {"$filter": {}, "filter": {}, "ids[]": {}, "rows": rows, "free": {}}, "required": ["$filter"]});
        let renames = Renames::apply(&mut schema, "");
        assert_eq!(
            super::super::properties(&schema).map(|(name, _)| name).collect::<Vec<_>>(),
            ["filter_2", "filter", "ids", "rows", "free"]
        );
        assert_eq!(schema["required"], json!(["filter_2"]));

        let given = r#"{"filter_2":1.10,"filter":2,"rows":[{"a_b":123456789012345678901234567890}],"free":{"ids":3}}"#;
        let restored = renames.restore(&RawValue::from_string(given.into()).unwrap());
        assert_eq!(restored.get(), given.replace("filter_2", "$filter").replace("a_b", "a.b"));
    }

    fn restored(mut schema: Value, arguments: Value) -> Value {
        let restored = Renames::apply(&mut schema, "").restore(&to_raw_value(&arguments).unwrap());
        serde_json::from_str(restored.get()).unwrap()
    }

    #[test]
    fn a_replacement_takes_no_name_that_another_branch_has_in_the_same_place() {
        let branch = |name: &str| json!({"properties": {"in": {"properties": {name: {}}}}});
        let schema = json!({"anyOf": [branch("x.y"), branch("x_y")]});
        assert_eq!(restored(schema, json!({"in": {"x_y": 1, "x_y_2": 2}})), json!({"in": {"x_y": 1, "x.y": 2}}));
    }

    #[test]
    fn the_renames_of_a_maps_values_leave_its_named_fields_alone() {
        let schema = json!({"properties": {"named": {}}, "additionalProperties": {"properties": {"a.b": {}}}});
        assert_eq!(
            restored(schema, json!({"named": {"a_b": 1}, "other": {"a_b": 2}})),
            json!({"named": {"a_b": 1}, "other": {"a.b": 2}})
        );
    }

    #[test]
    fn arguments_that_nest_without_end_are_passed_on_to_be_refused() {
        let renames = Renames::apply(&mut json!({"properties": {"a.b": {}}}), "");
        let deep = RawValue::from_string("[".repeat(50_000) + &"]".repeat(50_000)).unwrap();
        assert!(renames.restore(&deep).get() == deep.get());
    }
}
