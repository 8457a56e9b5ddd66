use serde_json::{Value, json};
use toolcrib_catalog::schema::Validator;
use toolcrib_openapi::decode;

use crate::{body, read, tools, with_operation};

fn link(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

fn input_schema(schema: Value, named: Value) -> Value {
    let document = with_operation("/", body("application/json", schema), json!({"components": {"schemas": named}}));
    tools(&document)[0]["inputSchema"].take()
}

#[test]
fn yaml_is_read_in_any_encoding_with_anchors_and_integer_keys() {
    let yaml = "swagger: 2.0\r\nx-a: &a {summary: no, responses: {200: {x: -9223372036854776000, null: .inf}}}\r\npaths:\r\n  /pets/{id}:\r\n    get: {<<: *a, deprecated: true}\r\n";
    let marked = format!("\u{FEFF}{yaml}");
    let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [yaml.into(), little, yaml.encode_utf16().flat_map(u16::to_be_bytes).collect(), marked.into_bytes()] {
        let expected = json!({
            "name": "get_pets_by_id", "description": "no", "annotations": {"readOnlyHint": true},
            "inputSchema": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"], "additionalProperties": false},
            "http": "GET /pets/{id}", "deprecated": true});
        assert_eq!(tools(&read(decode(bytes).unwrap()).unwrap()), [expected]);
    }
}

#[test]
fn a_refusal_names_its_cause() {
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (text, cause) in [
        (r#"{"openapi": "3.0.0", "#.to_owned(), "JSON cannot be read"),
        ("name: x".into(), "not an OpenAPI document"),
        ("swagger: '1.2'".into(), "version 1.2"),
        ("openapi: 3.1.0".into(), "no operations"),
        (format!("a0: &a0 x\n{laughs}"), "YAML cannot be read"),
        (format!("a: {deep}"), "YAML cannot be read"),
        (format!(r#"{{"openapi":"3.0.0","paths":{{"/":{{"get":{{"parameters":{deep}}}}}}}}}"#), "nests deeper"),
    ] {
        let why = read(&text).err().unwrap();
        assert!(why.contains(cause), "{why}");
    }
}

#[test]
fn every_operation_is_a_tool_or_is_reported_and_names_do_not_depend_on_order() {
    let same = json!({"get": {"operationId": "same"}});
    let names = |paths: Value| {
        let document = read(json!({"openapi": "3.0.0", "paths": paths})).unwrap();
        let mut names: Vec<_> =
            tools(&document).iter().map(|tool| format!("{} {}", tool["name"], tool["http"])).collect();
        names.sort();
        (names, document.skipped.len())
    };
    let broken = json!({"trace": {}, "put": {"parameters": [{"$ref": "file:///a.json"}]}, "post": 7});
    let (forwards, skipped) = names(json!({"/a": same, "/b": same, "/c": broken, "/../d": {"get": {}}}));
    assert_eq!((forwards.len(), skipped), (2, 4));
    assert_eq!(forwards, names(json!({"/b": same, "/a": same})).0);
}

#[test]
fn recursive_schemas_carry_all_that_they_reach() {
    let named = json!({
        "A": {"properties": {"b": link("B")}}, "B": {"properties": {"a": link("A"), "pet": link("Pet")}},
        "Pet": {"oneOf": [link("Cat")]}, "Cat": {"allOf": [link("Pet"), {"required": ["purrs"]}]}, "Unused": {}});
    let schema = input_schema(link("A"), named);
    assert_eq!(schema["$defs"].as_object().unwrap().keys().collect::<Vec<_>>(), ["B", "A", "Pet", "Cat"]);
    let validator = Validator::new(schema);
    assert!(validator.problems(&json!({"b": {"a": {"b": {"pet": {"purrs": true}}}}})).is_empty());
    assert!(!validator.problems(&json!({"b": {"pet": {}}})).is_empty());
}

#[test]
fn a_tool_is_bounded_and_no_reference_in_it_dangles() {
    let step = |n: usize| (n.to_string(), json!({"description": "x".repeat(900), "properties": {"next": link(n + 1)}}));
    let schema = input_schema(link(0), (0..2_000).map(step).collect());
    assert!(schema.to_string().len() < 300_000 && toolcrib_catalog::schema::compiles(&schema));
}

#[test]
fn older_dialects_become_json_schema() {
    let fields = json!({"id": {"readOnly": true}, "name": {}});
    for (written, expected) in [
        (
            json!({"type": "string", "enum": ["a"], "nullable": true}),
            json!({"type": ["string", "null"], "enum": ["a", null]}),
        ),
        (json!({"minimum": 1, "exclusiveMinimum": true, "xml": {}}), json!({"exclusiveMinimum": 1})),
        (
            json!({"properties": fields, "required": ["id", "name"]}),
            json!({"properties": {"name": {}}, "required": ["name"]}),
        ),
        (json!({"type": "integer", "enum": ["1"], "required": true}), json!({"enum": ["1"]})),
        (link("Missing"), json!({})),
        (json!({"type": ["file", "string"], "required": ["a", "a"]}), json!({"type": ["string"], "required": ["a"]})),
    ] {
        assert_eq!(input_schema(json!({"properties": {"a": written}}), json!({}))["properties"]["a"], expected);
    }
}

#[test]
fn servers_and_oauth_endpoints_are_resolved() {
    let flows = json!({"clientCredentials": {"tokenUrl": "/machine"},
        "authorizationCode": {"authorizationUrl": "https://id.example/a", "tokenUrl": "/token", "scopes": {"read": ""}}});
    let rest = json!({"servers": [{"url": "https://{region}.example/v2", "variables": {"region": {"default": "eu"}}}],
        "components": {"securitySchemes": {"o": {"type": "oauth2", "flows": flows}}}});
    let document = with_operation("/", json!({"servers": [{"url": "https://up.example"}]}), rest);
    assert_eq!(Vec::from_iter(document.origins()), ["https://eu.example", "https://id.example", "https://up.example"]);
    assert_eq!(document.oauth_endpoints.unwrap().token_url.as_str(), "https://eu.example/token");
}

#[test]
fn a_recursive_reference_that_is_spelt_with_an_escape_ends() {
    let node = json!({"$ref": "#/components/schemas/A"});
    let mut operation = crate::body("application/json", json!({"type": "array", "items": node}));
    operation["operationId"] = "op".into();
    let schemas = json!({"A": {"properties": {"next": {"ESCAPED": "#/components/schemas/A"}}}});
    let document = json!({"openapi": "3.0.3", "paths": {"/": {"post": operation}}, "components": {"schemas": schemas}});
    assert_eq!(tools(&read(document.to_string().replace("ESCAPED", r"\u0024ref")).unwrap()).len(), 1);
}
