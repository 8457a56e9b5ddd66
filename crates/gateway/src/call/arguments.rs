//! Arguments as models really send them. What cannot be read is refused, and never replaced by an empty object.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toolcrib_mcp::{Json, Object, RawJson, to_json};

use super::refusal::{self, Refusal};
use crate::surface::meta_tools::MetaTool;

pub(super) struct Arguments {
    /// What is sent on, with its numbers as they were written.
    pub json: Json,
    /// What is validated.
    pub value: Value,
}

impl Arguments {
    pub fn read(given: Option<&RawJson>) -> Result<Self, Refusal> {
        let json = to_json(&object(given)?);
        match serde_json::from_str(json.get()) {
            Ok(value) => Ok(Self { json, value }),
            Err(error) => Err(Refusal::Explained(format!(
                "The arguments cannot be read: {error}. At most 127 levels of nesting are allowed."
            ))),
        }
    }

    /// Gives each field the name that `new_name` has for it, if any. Values and order stay as they were written.
    pub fn rename<'a>(&mut self, new_name: impl Fn(&str, &Map<String, Value>) -> Option<&'a str>) {
        let Value::Object(given) = &self.value else { return };
        if given.keys().any(|name| new_name(name, given).is_some()) {
            let name = |name: &str| new_name(name, given).unwrap_or(name).to_owned();
            let fields = Object::parse(&self.json).unwrap_or_default();
            self.json = to_json(&fields.iter().map(|(old, value)| (name(old), value.to_owned())).collect::<Object>());
            self.value = given.iter().map(|(old, value)| (name(old), value.clone())).collect();
        }
    }
}

/// An object, also from a string that holds one.
pub(super) fn object(given: Option<&RawJson>) -> Result<Object, Refusal> {
    let Some(given) = given else { return Ok(Object::new()) };
    let from_string = || serde_json::from_str(&serde_json::from_str::<String>(given.get()).ok()?).ok();
    let refusal = || {
        Refusal::Explained(
            r#"`arguments` must be a JSON object, such as {"path": "notes.txt"}. Nothing was run."#.into(),
        )
    };
    Object::parse(given).or_else(from_string).ok_or_else(refusal)
}

/// The arguments of a meta-tool.
pub(super) fn parse<T: DeserializeOwned>(tool: MetaTool, arguments: &Value) -> Result<T, Refusal> {
    let given = arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    T::deserialize(Value::Object(given.map(|(key, value)| (key.clone(), value.clone())).collect())).map_err(|error| {
        let problems = toolcrib_catalog::schema::Validator::new(tool.input_schema()).problems(arguments);
        refusal::invalid_arguments(
            tool.name(),
            &if problems.is_empty() { vec![format!("{:.300}", error.to_string())] } else { problems },
            &tool.input_schema(),
        )
    })
}

/// A list of strings, one string, or a list written inside a string.
#[derive(Default, serde::Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Strings(pub Vec<String>);

impl TryFrom<Value> for Strings {
    type Error = serde_json::Error;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let strings: Vec<String> = match value {
            Value::String(text) => serde_json::from_str(&text).unwrap_or(vec![text]),
            other => serde_json::from_value(other)?,
        };
        Ok(Self(strings.into_iter().filter(|text| !text.trim().is_empty()).collect()))
    }
}

/// A count, also when it is written as `"8"` or `8.0`.
#[derive(serde::Deserialize)]
#[serde(try_from = "Value")]
pub(super) struct Count(pub usize);

impl TryFrom<Value> for Count {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let number = value.as_f64().or_else(|| value.as_str()?.parse().ok());
        number
            .filter(|number| *number >= 0.0)
            .map(|number| Self(number as usize))
            .ok_or("a count must be a number, 0 or more")
    }
}
