use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use toolcrib_openapi::{Credentials, Document, Request};

use crate::{body, tools, with_operation};

fn request(document: &Document, arguments: impl ToString, credentials: Credentials<'_>) -> Result<Request, String> {
    document.request("op", &RawValue::from_string(arguments.to_string()).unwrap(), credentials)
}

/// The target, the headers but `Accept` and the length, and the body.
fn shown(request: &Request) -> String {
    let headers = request.headers.iter().filter(|(name, _)| *name != "accept" && *name != "content-length");
    let headers: String = headers.map(|(name, value)| format!(" {name}: {}", value.to_str().unwrap())).collect();
    let body = request.body.iter().map(|body| format!(" {}", String::from_utf8_lossy(body))).collect::<String>();
    format!("{}{headers}{body}", request.url.as_str().trim_start_matches("https://api.example/v1"))
}

fn sent(document: &Document, arguments: impl ToString) -> String {
    request(document, arguments, Credentials::default()).map_or_else(|why| why, |request| shown(&request))
}

#[test]
fn each_style_is_written_as_the_specification_shows() {
    for (place, style, explode, list, object) in [
        ("path", "simple", false, "/a,b%2C", "/R,1,G,2"),
        ("path", "simple", true, "/a,b%2C", "/R=1,G=2"),
        ("path", "label", false, "/.a,b%2C", "/.R,1,G,2"),
        ("path", "label", true, "/.a.b%2C", "/.R=1.G=2"),
        ("path", "matrix", false, "/;c=a,b%2C", "/;c=R,1,G,2"),
        ("path", "matrix", true, "/;c=a;c=b%2C", "/;R=1;G=2"),
        ("query", "form", false, "/?c=a,b%2C", "/?c=R,1,G,2"),
        ("query", "form", true, "/?c=a&c=b%2C", "/?R=1&G=2"),
        ("query", "spaceDelimited", false, "/?c=a%20b%2C", "/?c=R%201%20G%202"),
        ("query", "pipeDelimited", false, "/?c=a%7Cb%2C", "/?c=R%7C1%7CG%7C2"),
        ("query", "deepObject", true, "/?c%5B0%5D=a&c%5B1%5D=b%2C", "/?c%5BR%5D=1&c%5BG%5D=2"),
        ("header", "simple", false, "/ c: a,b,", "/ c: R,1,G,2"),
        ("header", "simple", true, "/ c: a,b,", "/ c: R=1,G=2"),
        ("cookie", "form", false, "/ cookie: c=a,b%2C", "/ cookie: c=R,1,G,2"),
    ] {
        let parameter = json!({"name": "c", "in": place, "style": style, "explode": explode, "schema": {}});
        let document =
            with_operation(if place == "path" { "/{c}" } else { "/" }, json!({"parameters": [parameter]}), json!({}));
        assert_eq!(sent(&document, json!({"c": ["a", "b,"]})), list);
        assert_eq!(sent(&document, json!({"c": {"R": 1, "G": 2}})), object);
    }
}

#[test]
fn swagger_collections_are_written_in_queries_and_forms() {
    for (format, expected) in [
        (None, "c=1,2"),
        (Some("ssv"), "c=1%202"),
        (Some("tsv"), "c=1%092"),
        (Some("pipes"), "c=1%7C2"),
        (Some("multi"), "c=1&c=2"),
    ] {
        for place in ["query", "formData"] {
            let parameter = json!({"name": "c", "in": place, "type": "array", "collectionFormat": format});
            let document = with_operation("/", json!({"parameters": [parameter]}), json!({"swagger": "2.0"}));
            assert!(sent(&document, json!({"c": [1, 2]})).ends_with(expected), "{format:?} in {place}");
        }
    }
}

#[test]
fn bodies_keep_every_value_and_number_as_written() {
    let (object, json, form) =
        (json!({"properties": {"id": {}}}), "application/json", "application/x-www-form-urlencoded");
    for (media_type, schema, arguments, expected) in [
        (json, &object, r#""body_id":123456789012345678901234567890"#, r#"{"id":123456789012345678901234567890}"#),
        (json, &object, r#""body_id":null"#, r#"{"id":null}"#),
        (json, &json!({"type": "array"}), r#""body":[1.0]"#, "[1.0]"),
        (json, &json!({"properties": {"a": {}}, "additionalProperties": true}), r#""b":1"#, r#"{"b":1}"#),
        (form, &object, r#""body_id":["a&",{"b":1}]"#, "id=a%26&id=%7B%22b%22%3A1%7D"),
        ("application/xml", &object, r#""body":"<a/>""#, "<a/>"),
        ("image/png", &json!({}), r#""body":{"base64":"YQ=="}"#, "a"),
    ] {
        let document = with_operation("/{id}", body(media_type, schema.clone()), json!({}));
        let expected = format!("/1.10 content-type: {media_type} {expected}");
        assert_eq!(sent(&document, format!(r#"{{"id":1.10,{arguments}}}"#)), expected);
    }
}

#[test]
fn credentials_go_where_the_operation_takes_them() {
    let key = |place: &str| json!({"type": "apiKey", "in": place, "name": "k"});
    let schemes = json!({"basic": {"type": "http", "scheme": "basic"}, "oauth": {"type": "oauth2"},
        "header": key("header"), "query": key("query"), "cookie": key("cookie"), "named": {"type": "apiKey", "in": "query", "name": "n"}});
    for (security, token, expected) in [
        (json!([{"basic": []}, {"oauth": []}]), "a:b", "/ authorization: Basic YTpi"),
        (json!([{"basic": []}, {"oauth": []}]), "t", "/ authorization: Bearer t"),
        (json!([{}, {"header": []}]), "t", "/ k: t"),
        (json!([{"cookie": []}]), "t", "/ cookie: k=t"),
        (json!([{"query": [], "named": []}]), "t&", "/?n=1&k=t%26"),
        (json!([]), "t", "/"),
    ] {
        let document =
            with_operation("/", json!({"security": security}), json!({"components": {"securitySchemes": schemes}}));
        let credentials =
            Credentials { token: Some(token), prefers_oauth: false, named: &[("named".into(), "1".into())] };
        assert_eq!(shown(&request(&document, "{}", credentials).unwrap()), expected);
    }
}

static GUARDED: std::sync::LazyLock<Document> = std::sync::LazyLock::new(guarded);

fn guarded() -> Document {
    let declared = [("q", "query"), ("key", "query"), ("h", "header"), ("Host", "header"), ("c", "cookie")];
    let mut parameters: Vec<Value> =
        declared.map(|(name, place)| json!({"name": name, "in": place, "schema": {}})).into();
    parameters.push(json!({"name": "rest", "in": "path", "x-multi-segment": true}));
    let rest = json!({"components": {"securitySchemes": {"k": {"type": "apiKey", "in": "query", "name": "key"}}}});
    with_operation("/pets/{id}/{rest}", json!({"parameters": parameters}), rest)
}

#[test]
fn an_argument_that_would_leave_its_place_is_refused() {
    let document = guarded();
    assert!(["Host", "key"].iter().all(|name| tools(&document)[0]["inputSchema"]["properties"][name].is_null()));
    for (name, value, expected) in [
        ("id", json!(".."), "`..` segment"),
        ("id", json!("a/../b"), "`..` segment"),
        ("id", json!(""), "cannot be empty"),
        ("id", json!("a/b?c#d"), "/pets/a%2Fb%3Fc%23d/x/y"),
        ("rest", json!("x/../../y"), "`..` segment"),
        ("h", json!("a\r\nb: c"), "line break"),
        ("q", json!({"_method": "DELETE"}), "method"),
        ("Host", json!("other.example"), "not an argument"),
    ] {
        let mut arguments = json!({"id": 1, "rest": "x/y"});
        arguments[name] = value;
        assert!(sent(&document, &arguments).contains(expected), "{arguments}");
    }
}

#[test]
fn a_body_cannot_change_the_method_nor_an_object_the_fixed_query() {
    for media_type in ["application/json", "application/x-www-form-urlencoded", "multipart/form-data"] {
        let document = with_operation("/", body(media_type, json!({"type": "object"})), json!({}));
        assert!(sent(&document, json!({"body": {"_method": "DELETE"}})).contains("request's method"), "{media_type}");
    }
    let filter = json!({"parameters": [{"name": "filter", "in": "query", "schema": {"type": "object"}}]});
    let document = with_operation("/api?action=list", filter, json!({}));
    assert_eq!(sent(&document, json!({"filter": {"action": "delete"}})), "`action` is fixed for this operation");
}

#[test]
fn a_long_name_over_a_long_list_does_not_multiply_into_a_huge_request() {
    let filter = json!({"parameters": [{"name": "filter", "in": "query", "schema": {"type": "object"}}]});
    let arguments = json!({"filter": {"x".repeat(100_000): vec![0; 1_000]}});
    let refusal = request(&with_operation("/", filter, json!({})), arguments, Credentials::default()).err();
    assert!(refusal.unwrap().contains("repeated for each value"));
}

#[test]
fn a_credential_takes_the_place_of_a_fixed_header() {
    let schemes = json!({"securitySchemes": {"s": {"type": "http", "scheme": "bearer"}}});
    let paths = json!({"/": {"get": {"operationId": "op", "security": [{"s": []}]}}});
    let text = json!({"openapi": "3.0.3", "paths": paths, "components": schemes}).to_string();
    let settings = toolcrib_openapi::Settings {
        headers: vec![("Authorization".into(), "Bearer operator".into())],
        ..Default::default()
    };
    let document =
        Document::read(text, &"https://api.example".parse().unwrap(), &settings, &mut |_| Err(String::new())).unwrap();
    let sent = request(&document, json!({}), Credentials { token: Some("user"), ..Credentials::default() }).unwrap();
    assert_eq!(sent.headers.get_all("authorization").iter().collect::<Vec<_>>(), ["Bearer user"]);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1_000, ..ProptestConfig::default() })]

    #[test]
    fn no_argument_changes_the_host_the_path_prefix_the_credential_or_the_headers(
        text in r"(\.|\.\.|/|\\|%2e|%2f|\?|#|@|;|&|=|:|\r\n|\t| |key|é){0,5}", at in 0..5usize, form in 0..3usize,
    ) {
        let mut arguments = json!({"id": 1, "rest": 2, "h": 3, "c": 4});
        arguments[["id", "rest", "q", "h", "c"][at]] = [json!(text), json!([text, text]), json!({&text: text})][form].clone();
        if let Ok(request) = request(&GUARDED, arguments, Credentials { token: Some("t"), ..Credentials::default() }) {
            let prefix = if at == 0 { "https://api.example/v1/pets/" } else { "https://api.example/v1/pets/1/" };
            prop_assert!(request.url.as_str().starts_with(prefix) && request.url.fragment().is_none());
            prop_assert!(at == 1 || request.url.path().split('/').skip(4).eq(["2"]));
            prop_assert!(request.url.query_pairs().filter(|(name, _)| name == "key").map(|(_, key)| key).eq(["t"]));
            prop_assert!(request.headers.keys().eq(["accept", "h", "content-length", "cookie"]));
        }
    }
}
