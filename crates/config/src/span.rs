//! Times in a config.

use std::borrow::Cow;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

const CENTURY_SECONDS: f64 = 36_525.0 * 86_400.0;

/// A length of time, written as `"90s"` or `"5m"`, or as a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Duration);

impl Span {
    /// `None` unless it is above zero. A century stands for anything longer, so that no deadline overflows.
    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        (seconds > 0.0).then(|| Self(Duration::from_secs_f64(seconds.clamp(0.001, CENTURY_SECONDS))))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let seconds = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => humantime::parse_duration(&text).ok().map(|span| span.as_secs_f64()),
            toml::Value::Integer(seconds) => Some(seconds as f64),
            other => other.as_float(),
        };
        seconds
            .and_then(Self::from_seconds)
            .ok_or_else(|| de::Error::custom(r#"expected a time above zero with its unit, such as "30s" or "5m""#))
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "exclusiveMinimum": 0})
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}
