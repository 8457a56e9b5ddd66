//! Writes what a deserialiser reads as JSON text. A `serde_json::Value` would refuse an integer beyond 64 bits.

use std::fmt::{self, Write};

use serde::de::{DeserializeSeed, Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub(crate) struct JsonText(pub String);

impl<'de> Deserialize<'de> for JsonText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut json = Self(String::new());
        DeserializeSeed::deserialize(&mut json, deserializer)?;
        Ok(json)
    }
}

impl JsonText {
    fn scalar<E: Error>(&mut self, value: impl serde::Serialize) -> Result<(), E> {
        self.0.write_str(&serde_json::to_string(&value).map_err(E::custom)?).map_err(E::custom)
    }

    /// Ends a list or an object, each of whose members was followed by a comma.
    fn close(&mut self, bracket: char) {
        self.0.truncate(self.0.trim_end_matches(',').len());
        self.0.push(bracket);
    }
}

impl<'de> DeserializeSeed<'de> for &mut JsonText {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E: Error>(self, value: $kind) -> Result<(), E> {
            self.scalar(value)
        }
    )*};
}

impl<'de> Visitor<'de> for &mut JsonText {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_i128: i128, visit_u128: u128, visit_f64: f64);
    scalars!(visit_str: &str, visit_bytes: &[u8]);

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.scalar(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.0.push('[');
        while items.next_element_seed(&mut *self)?.is_some() {
            self.0.push(',');
        }
        self.close(']');
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        self.0.push('{');
        while let Some(name) = fields.next_key::<Option<String>>()? {
            self.scalar(name.as_deref().unwrap_or("null"))?;
            self.0.push(':');
            fields.next_value_seed(&mut *self)?;
            self.0.push(',');
        }
        self.close('}');
        Ok(())
    }
}
