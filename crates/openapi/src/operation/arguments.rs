//! A tool's arguments, from all parts of its request, and their schema.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Context, Location};
use crate::schema::{Schemas, raw};
use crate::{limits, prose};

/// How many levels are spelt out, in turn, until the arguments fit their bound.
const DEPTHS: [usize; 5] = [limits::SCHEMA_DEPTH, 6, 3, 1, 0];

#[derive(Default)]
pub(super) struct Arguments<'a> {
    by_name: IndexMap<String, Argument<'a>>,
    /// Whether other names are taken too, as fields of the body.
    pub are_open: bool,
}

pub(super) struct Argument<'a> {
    pub takes: Takes<'a>,
    pub is_required: bool,
    /// What holds its `description` and `deprecated`, where the schema does not.
    pub about: &'a Value,
}

pub(super) enum Takes<'a> {
    /// Schemas of the document.
    AllOf(Vec<&'a Value>),
    Exactly(Value),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct InputSchema<'a> {
    r#type: &'static str,
    properties: Box<RawValue>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required: Vec<&'a str>,
    additional_properties: bool,
    #[serde(rename = "$defs", skip_serializing_if = "IndexMap::is_empty")]
    definitions: IndexMap<String, Box<RawValue>>,
}

impl<'a> Arguments<'a> {
    /// Returns its name, which is `body_id` or the like where `id` is taken.
    pub fn add(&mut self, name: &str, location: Location, argument: Argument<'a>) -> String {
        let mut unique = name.to_owned();
        while unique.is_empty() || self.by_name.contains_key(&unique) {
            unique = format!("{}_{unique}", location.name());
        }
        self.by_name.insert(unique.clone(), argument);
        unique
    }

    pub fn input_schema(&self, context: &Context<'_>) -> InputSchema<'_> {
        let (mut properties, mut references) = (Box::default(), Vec::new());
        for depth in DEPTHS {
            references.clear();
            let schemas =
                self.by_name.iter().map(|(name, own)| (name, own.schema(&context.schemas, depth, &mut references)));
            properties = raw(&schemas.collect::<IndexMap<_, _>>());
            context.schemas.spend(properties.get().len());
            if properties.get().len() <= limits::SCHEMA_BYTES {
                break;
            }
        }
        InputSchema {
            r#type: "object",
            properties,
            required: self.by_name.iter().filter(|(_, own)| own.is_required).map(|(name, _)| name.as_str()).collect(),
            additional_properties: self.are_open,
            definitions: context.schemas.reachable(references, context.definition_bytes),
        }
    }
}

impl Argument<'_> {
    fn schema(&self, schemas: &Schemas<'_>, depth: usize, references: &mut Vec<String>) -> Value {
        let mut schema = match &self.takes {
            Takes::Exactly(schema) => schema.clone(),
            Takes::AllOf(parts) => {
                let mut parts: Vec<_> = parts.iter().map(|part| schemas.convert(part, depth, references)).collect();
                parts.dedup();
                if parts.len() > 1 { json!({"allOf": parts}) } else { parts.pop().unwrap_or_else(|| json!({})) }
            }
        };
        let about =
            prose::plain(self.about["description"].as_str().unwrap_or_default(), limits::FIELD_DESCRIPTION_BYTES);
        if !about.is_empty() {
            schema["description"] = match (&self.takes, schema["description"].as_str()) {
                (Takes::Exactly(_), Some(how)) => format!("{about}\n{how}").into(),
                _ => about.into(),
            };
        }
        if self.about["deprecated"] == true {
            schema["deprecated"] = true.into();
        }
        schema
    }
}
