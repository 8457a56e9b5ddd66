//! The HTTP headers of the Streamable HTTP transport.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::Object;

pub const SESSION: &str = "mcp-session-id";
pub const PROTOCOL_VERSION: &str = "mcp-protocol-version";
pub const METHOD: &str = "mcp-method";
pub const NAME: &str = "mcp-name";

/// What `Mcp-Name` must say for this request, if the method has one.
pub fn name_of(method: &str, params: &Object) -> Option<String> {
    match method {
        "tools/call" | "prompts/get" => params.text("name"),
        "resources/read" => params.text("uri"),
        _ => None,
    }
}

/// Any text as a header value. Text that could end the header, or be altered on the way, goes in Base64.
pub fn encode(text: &str) -> String {
    let is_plain =
        text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text && encoded_part(text).is_none();
    if is_plain { text.into() } else { format!("=?base64?{}?=", STANDARD.encode(text)) }
}

/// Undoes [`encode`]. `None` where the Base64 is not that of a text.
pub fn decode(value: &str) -> Option<String> {
    match encoded_part(value) {
        Some(base64) => String::from_utf8(STANDARD.decode(base64).ok()?).ok(),
        None => Some(value.into()),
    }
}

fn encoded_part(value: &str) -> Option<&str> {
    value.strip_prefix("=?base64?")?.strip_suffix("?=")
}

/// The `Mcp-Param-*` header of each property that a tool's definition marks with `x-mcp-header`, with the argument's
/// text where the `params` of a call give one.
pub fn mirrored_arguments(definition: &[u8], params: &Object) -> Vec<(String, Option<String>)> {
    let is_marked = memchr::memmem::find(definition, b"x-mcp-header").is_some();
    let definition = is_marked.then(|| serde_json::from_slice::<Value>(definition).ok()).flatten();
    definition.map_or(Vec::new(), |definition| {
        mirrored(&definition["inputSchema"], &params.get("arguments").unwrap_or_default())
    })
}

fn mirrored(schema: &Value, arguments: &Object) -> Vec<(String, Option<String>)> {
    let mut headers = Vec::new();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(header) = property["x-mcp-header"].as_str() {
            let text = arguments.text(name).or_else(|| Some(arguments.raw(name)?.get().to_owned()));
            headers.push((format!("mcp-param-{}", header.to_ascii_lowercase()), text));
        }
        if property.get("properties").is_some() {
            headers.extend(mirrored(property, &arguments.get(name).unwrap_or_default()));
        }
    }
    headers
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_stays_one_header_and_comes_back_the_same(text in "(=\\?base64\\?)?[ a-c\r\né]{0,12}(\\?=)?") {
            let value = encode(&text);
            prop_assert!(value.bytes().all(|byte| matches!(byte, b' '..=b'~')));
            prop_assert_eq!(decode(&value), Some(text));
        }
    }
}
