//! Input schemas: mended, checked against, and written out for a model.

mod plain;
mod portable;
mod references;
mod renames;
mod repair;
mod signature;
mod spelling;
mod validate;

use serde_json::{Map, Value};

pub use plain::plain;
pub use portable::portable;
pub use renames::Renames;
pub use repair::Fault;
pub(crate) use repair::{can_describe_object, nests_deeper_than, repair};
pub use signature::{Detail, signature, trimmed, without_noise};
pub(crate) use spelling::Spellings;
pub use validate::{Validator, compiles};

const COMPOSITIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

pub(crate) fn required_names(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

pub(crate) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

/// Visits a schema and every schema inside it, but never data such as a `default` or a property's name.
pub(crate) fn visit_schemas(schema: &mut Value, visit: &mut impl FnMut(&mut Map<String, Value>)) {
    match schema {
        Value::Array(schemas) => schemas.iter_mut().for_each(|schema| visit_schemas(schema, visit)),
        Value::Object(keywords) => {
            visit(keywords);
            for (keyword, value) in keywords {
                match (keyword.as_str(), value) {
                    ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                        named.values_mut().for_each(|schema| visit_schemas(schema, visit));
                    }
                    ("items" | "prefixItems" | "additionalProperties" | "not" | "if" | "then" | "else", inner)
                    | ("allOf" | "anyOf" | "oneOf", inner) => visit_schemas(inner, visit),
                    _ => {}
                }
            }
        }
        _ => {}
    }
}
