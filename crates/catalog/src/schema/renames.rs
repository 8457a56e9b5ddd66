//! Property names that a provider would refuse, replaced on the way out and restored on the way back.

use std::collections::BTreeMap;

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
        let mut renames = Self::default();
        let mut taken = Vec::new();
        each_alternative(schema, &mut |object| taken.extend(super::properties(object).map(|(name, _)| name.clone())));
        renames.rename(schema, also, &mut taken);
        renames
    }

    fn rename(&mut self, schema: &mut Value, also: &str, taken: &mut Vec<String>) {
        each_alternative(schema, &mut |object| {
            if let Some(values) = object.get_mut("additionalProperties") {
                self.others = Some(Self::apply(values, also))
                    .filter(|inner| !inner.is_empty())
                    .map(Box::new)
                    .or(self.others.take());
            }
            let Some(Value::Object(fields)) = object.get_mut("properties") else { return };
            for (real, mut field) in std::mem::take(fields) {
                let shown = self.shown(&real).map(str::to_owned).unwrap_or_else(|| legal_name(&real, also, taken));
                let inner = Self::apply(&mut field, also);
                if shown != real || !inner.is_empty() {
                    let (_, known) = self.fields.entry(shown.clone()).or_insert((real, Self::default()));
                    known.fields.extend(inner.fields);
                    known.others = inner.others.or(known.others.take());
                }
                fields.insert(shown, field);
            }
        });
        each_alternative(schema, &mut |object| {
            for name in object.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
                name.as_str()
                    .and_then(|real| self.shown(real))
                    .map(Value::from)
                    .into_iter()
                    .for_each(|shown| *name = shown);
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
            let fields = serde_json::from_str::<indexmap::IndexMap<String, &RawValue>>(arguments.get()).ok();
            fields.and_then(|fields| {
                to_raw_value(&fields.into_iter().map(field).collect::<indexmap::IndexMap<_, _>>()).ok()
            })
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
}
