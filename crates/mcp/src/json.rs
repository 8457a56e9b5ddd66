//! JSON that is carried rather than understood.

use std::fmt;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
pub use serde_json::value::RawValue as RawJson;

/// One JSON value, as its text.
pub type Json = Box<RawJson>;

/// Panics for a map whose keys are not strings.
pub fn to_json(value: &(impl Serialize + ?Sized)) -> Json {
    serde_json::value::to_raw_value(value).expect("toolcrib's own values have only string keys")
}

/// A JSON object whose fields can be read and replaced, while the others keep their text and order.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Object(IndexMap<String, Json, foldhash::fast::RandomState>);

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    /// `None` for any other kind of JSON value.
    pub fn parse(json: &RawJson) -> Option<Self> {
        serde_json::from_str(json.get()).ok()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A field's text. A `null` counts as absent.
    pub fn raw(&self, key: &str) -> Option<&RawJson> {
        self.0.get(key).map(AsRef::as_ref).filter(|value| value.get() != "null")
    }

    /// A field, if it is present and has the right shape.
    pub fn get<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?.get()).ok()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.get(key)
    }

    pub fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        self.set_raw(key, to_json(value));
    }

    pub fn set_raw(&mut self, key: &str, value: Json) {
        self.0.insert(key.to_owned(), value);
    }

    #[must_use]
    pub fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.0.shift_remove(key).filter(|value| value.get() != "null")
    }

    /// Removes a field and gives it as an object, which is empty if the field was anything else.
    pub fn take_object(&mut self, key: &str) -> Self {
        self.remove(key).and_then(|value| Self::parse(&value)).unwrap_or_default()
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.0.retain(|key, _| keep(key));
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &RawJson)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_ref()))
    }
}

impl FromIterator<(String, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (String, Json)>>(fields: I) -> Self {
        Self(fields.into_iter().collect())
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.0.len() == other.0.len()
            && self.iter().all(|(key, value)| other.0.get(key).is_some_and(|own| own.get() == value.get()))
    }
}

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(to_json(self).get())
    }
}

impl fmt::Debug for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn untouched_fields_keep_their_exact_text() {
        let text = r#"{"id":123456789012345678901234567890,"price":1.10,"odd":"\ud83d","name":"a"}"#;
        let object: Object = serde_json::from_str(text).unwrap();
        assert_eq!(object.with("name", "b").to_string(), text.replace(r#""a""#, r#""b""#));
    }
}
