//! Property names that a provider would refuse, replaced on the way out and restored on the way back.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::COMPOSITIONS;

const NAME_CHARS: usize = 64;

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
        let renames = Self::choose(vec![schema.clone()], also);
        renames.rename(schema);
        renames
    }

    /// For all the schemas of one value together, since a call does not say which of them it follows.
    fn choose(mut schemas: Vec<Value>, also: &str) -> Self {
        let (mut named, mut values) = (IndexMap::<String, Vec<Value>>::new(), Vec::new());
        for schema in &mut schemas {
            each_alternative(schema, &mut |object| {
                values.extend(object.get_mut("additionalProperties").map(Value::take));
                for (real, field) in object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
                    named.entry(real.clone()).or_default().push(field.take());
                }
            });
        }
        let others = (!values.is_empty()).then(|| Self::choose(values, also)).filter(|inner| !inner.is_empty());
        let (mut fields, mut taken) = (BTreeMap::new(), named.keys().cloned().collect());
        for (real, schemas) in named {
            let (shown, inner) = (legal_name(&real, also, &mut taken), Self::choose(schemas, also));
            // A field that is not listed counts as one of the others.
            if shown != real || !inner.is_empty() || others.is_some() {
                fields.insert(shown, (real, inner));
            }
        }
        Self { fields, others: others.map(Box::new) }
    }

    fn rename(&self, schema: &mut Value) {
        each_alternative(schema, &mut |object| {
            if let (Some(others), Some(values)) = (&self.others, object.get_mut("additionalProperties")) {
                others.rename(values);
            }
            if let Some(Value::Object(fields)) = object.get_mut("properties") {
                for (real, mut field) in std::mem::take(fields) {
                    let shown = self.shown(&real).unwrap_or(&real);
                    self.fields.get(shown).into_iter().for_each(|(_, inner)| inner.rename(&mut field));
                    fields.insert(shown.to_owned(), field);
                }
            }
            for name in object.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
                if let Some(shown) = name.as_str().and_then(|real| self.shown(real)) {
                    *name = shown.into();
                }
            }
        });
    }

    fn shown(&self, real: &str) -> Option<&str> {
        self.fields.iter().find(|(_, (known, _))| known == real).map(|(shown, _)| shown.as_str())
    }

    pub fn is_empty(&self) -> bool {
        self.fields.is_empty() && self.others.is_none()
    }

    /// Arguments under their real names, with their values as they were written.
    pub fn restore(&self, arguments: &RawValue) -> Box<RawValue> {
        let restored = if self.is_empty() {
            None
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(arguments.get()) {
            to_raw_value(&items.into_iter().map(|item| self.restore(item)).collect::<Vec<_>>()).ok()
        } else {
            let field = |(shown, value): (String, &RawValue)| match (self.fields.get(&shown), &self.others) {
                (Some((real, inner)), _) => (real.clone(), inner.restore(value)),
                (None, others) => {
                    (shown, others.as_ref().map_or_else(|| value.to_owned(), |inner| inner.restore(value)))
                }
            };
            let fields = serde_json::from_str::<IndexMap<String, &RawValue>>(arguments.get()).ok();
            fields.and_then(|fields| to_raw_value(&fields.into_iter().map(field).collect::<IndexMap<_, _>>()).ok())
        };
        restored.unwrap_or_else(|| arguments.to_owned())
    }
}

/// Visits every schema that may describe the same object as this one, or as its items.
fn each_alternative(schema: &mut Value, visit: &mut dyn FnMut(&mut Value)) {
    visit(schema);
    for keyword in COMPOSITIONS {
        schema
            .get_mut(keyword)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .for_each(|branch| each_alternative(branch, visit));
    }
    schema.get_mut("items").into_iter().for_each(|items| each_alternative(items, visit));
}

fn legal_name(real: &str, also: &str, taken: &mut Vec<String>) -> String {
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
    let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}_{number}")));
    let name = names.find(|name| !taken.contains(name)).unwrap_or(stem);
    taken.push(name.clone());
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
}
