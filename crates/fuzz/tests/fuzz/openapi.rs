use std::collections::HashSet;

use proptest::prelude::*;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolcrib_catalog::schema::{compiles, plain};
use toolcrib_catalog::{Naming, ToolSet};
use toolcrib_openapi::{Credentials, Document, Settings};

use crate::{mutate, promptly, seeded};

const OPENAPI: &str = include_str!("samples/openapi.json");
const SWAGGER: &str = include_str!("samples/swagger.yaml");
/// The file that [`OPENAPI`] refers to.
const TOYS: &str = include_str!("samples/toys.json");

fn read((text, toys): (String, String)) -> Result<Document, String> {
    let location = "https://api.example/openapi.json".parse().unwrap();
    let mut asked = HashSet::new();
    promptly(|| {
        Document::read(text, &location, &Settings::default(), &mut |url| {
            assert!(url.scheme() != "file" && asked.insert(url.clone()), "it asked for {url}");
            if url.path() == "/parts/toys.json" { Ok(toys.clone()) } else { Err("there is no such file".into()) }
        })
    })
}

fn documents() -> impl Strategy<Value = (String, String)> {
    prop_oneof![
        3 => (mutate::json_text(OPENAPI), Just(TOYS.into())),
        2 => (Just(OPENAPI.into()), mutate::json_text(TOYS)),
        1 => (mutate::text(SWAGGER), Just(String::new())),
    ]
}

/// A pattern is kept as a hint to the model, even in a dialect that does not compile here.
fn without_patterns(schema: &Value) -> Value {
    match schema {
        Value::Array(items) => items.iter().map(without_patterns).collect(),
        Value::Object(fields) => (fields.iter())
            .filter(|(name, field)| *name != "pattern" || !field.is_string())
            .map(|(name, field)| (name, without_patterns(field)))
            .collect(),
        other => other.clone(),
    }
}

#[test]
fn the_samples_are_sound() {
    for sample in [OPENAPI, SWAGGER] {
        let document = read((sample.into(), TOYS.into())).unwrap();
        assert!(document.skipped.is_empty() && document.broken_references.is_empty() && document.base_url.is_ok());
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_converted_operation_is_a_tool_with_an_object_schema_that_compiles(files in documents()) {
        let Ok(document) = read(files) else { return Ok(()) };
        let set = ToolSet::parse(document.definitions.clone().into(), Naming::App("api"));
        prop_assert_eq!(set.len(), document.definitions.lines().count());
        for line in document.definitions.lines() {
            let schema = &serde_json::from_str::<Value>(line).unwrap()["inputSchema"];
            prop_assert!(schema["type"] == "object" && compiles(&without_patterns(schema)), "{schema}");
            prop_assert!(compiles(&plain(schema)), "{schema}");
        }
    }

    #[test]
    fn a_request_goes_only_to_an_origin_that_its_document_names(
        files in prop_oneof![documents(), Just((OPENAPI.into(), TOYS.into()))],
        values in mutate::json(json!({"id": "a", "q": {"base64": "YQ=="}, "h": [1, "b"], "c": 2, "body": "text"})),
    ) {
        let Ok(document) = read(files) else { return Ok(()) };
        for tool in ToolSet::parse(document.definitions.clone().into(), Naming::App("api")).tools() {
            let given = |name: String| (name.clone(), values.get(&name).cloned().unwrap_or("x".into()));
            let arguments = to_raw_value(&tool.parameter_names().into_iter().map(given).collect::<Value>()).unwrap();
            let credentials = Credentials { token: Some("t"), ..Credentials::default() };
            if let Ok(request) = promptly(|| document.request(tool.name(), &arguments, credentials)) {
                prop_assert!(document.origins().contains(&request.url.origin().ascii_serialization()));
                prop_assert!(request.url.fragment().is_none() && !request.headers.contains_key("host"));
            }
        }
    }
}
