//! Tests through the crate's public interface. No request is ever sent.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod documents;
mod requests;

use serde_json::{Value, json};
use toolcrib_openapi::{Document, Settings};

fn read(text: impl ToString) -> Result<Document, String> {
    let location = "https://api.example/openapi.json".parse().unwrap();
    Document::read(text.to_string(), &location, &Settings::default(), &mut |url| match url.scheme() {
        "file" => panic!("a document from the network asked for {url}"),
        _ => Err("it is not allowed".into()),
    })
}

/// A document whose one operation is the tool `op`. `rest` holds further top-level fields.
fn with_operation(path: &str, mut operation: Value, rest: Value) -> Document {
    operation["operationId"] = "op".into();
    let mut document = json!({"servers": [{"url": "/v1"}], "paths": {path: {"post": operation}}});
    document[if rest["swagger"].is_null() { "openapi" } else { "swagger" }] = "3.0.3".into();
    document.as_object_mut().unwrap().extend(rest.as_object().cloned().unwrap_or_default());
    read(document).unwrap()
}

fn tools(document: &Document) -> Vec<Value> {
    document.definitions.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn body(media_type: &str, schema: Value) -> Value {
    json!({"requestBody": {"required": true, "content": {media_type: {"schema": schema}}}})
}
