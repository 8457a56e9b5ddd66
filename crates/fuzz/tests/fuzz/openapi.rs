use proptest::prelude::*;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};
use toolcrib_catalog::schema::compiles;
use toolcrib_catalog::{Naming, ToolSet};
use toolcrib_openapi::{Credentials, Document, Settings};

use crate::{mutate, promptly, seeded};

const OPENAPI: &str = include_str!("samples/openapi.json");
const SWAGGER: &str = include_str!("samples/swagger.yaml");

fn read(text: String) -> Result<Document, String> {
    let location = "https://api.example/openapi.json".parse().unwrap();
    promptly(|| Document::read(text, &location, &Settings::default(), &mut |_| Err("it is not allowed".into())))
}

fn documents() -> impl Strategy<Value = String> {
    prop_oneof![3 => mutate::json_text(OPENAPI), 1 => mutate::text(SWAGGER)]
}

#[test]
fn the_samples_are_sound() {
    for sample in [OPENAPI, SWAGGER] {
        let document = read(sample.into()).unwrap();
        assert!(document.skipped.is_empty() && document.broken_references.is_empty() && document.base_url.is_ok());
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_converted_operation_is_a_tool_with_an_object_schema_that_compiles(text in documents()) {
        let Ok(document) = read(text) else { return Ok(()) };
        let set = ToolSet::parse(document.definitions.clone().into(), Naming::App("api"));
        prop_assert_eq!(set.len(), document.definitions.lines().count());
        for line in document.definitions.lines() {
            let schema = &serde_json::from_str::<Value>(line).unwrap()["inputSchema"];
            prop_assert!(schema["type"] == "object" && compiles(schema), "{schema}");
        }
    }

    #[test]
    fn a_request_goes_only_to_an_origin_that_its_document_names(
        text in prop_oneof![documents(), Just(OPENAPI.to_owned())],
        values in mutate::json(json!({"id": "a", "q": {"base64": "YQ=="}, "h": [1, "b"], "c": 2, "body": "text"})),
    ) {
        let Ok(document) = read(text) else { return Ok(()) };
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
