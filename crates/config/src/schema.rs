//! The JSON Schema of `toolcrib.toml`, from which the reference in `docs/config.md` is made too.
//!
//! A key's doc comment is its meaning there. Where what holds without the key is not a value, the comment ends with
//! `Default: in words.`

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use crate::file::OwnFile;

/// In draft 7, which TOML editors read.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with_transform(RecursiveTransform(drop_null))
        .with_transform(RecursiveTransform(unwrap_description));
    let mut schema = settings.into_generator().into_root_schema_for::<OwnFile>();
    schema.insert("title".into(), "toolcrib.toml".into());
    schema.to_value()
}

/// TOML has no null: an optional key is left out.
fn drop_null(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.retain(|_, value| !value.is_null());
    for (keyword, null) in [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))] {
        if let Some(Value::Array(choices)) = keywords.get_mut(keyword) {
            choices.retain(|choice| *choice != null);
        }
    }
    if let Some(kinds) = keywords.get_mut("type")
        && let Some([only]) = kinds.as_array().map(Vec::as_slice)
    {
        *kinds = only.clone();
    }
}

fn unwrap_description(schema: &mut Schema) {
    if let Some(Value::String(description)) = schema.get_mut("description") {
        *description = description.replace('\n', " ");
    }
}
