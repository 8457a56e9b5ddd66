//! From bytes to JSON text, which is the one form that the rest reads.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde_saphyr::options::{DuplicateKeyPolicy, NonFiniteFloatPolicy};
use toolcrib_catalog::text::one_line;

use crate::limits;
use crate::transcode::JsonText;

/// The text of a file in UTF-8 or UTF-16, with or without a byte order mark.
pub fn decode(bytes: Vec<u8>) -> Result<String, String> {
    if bytes.starts_with(&[0x1f, 0x8b]) {
        return Err("it is compressed with gzip; unpack it".into());
    }
    // A document starts with an ASCII character, so a zero byte gives UTF-16 away.
    let encoding = match (Encoding::for_bom(&bytes), bytes.as_slice()) {
        (Some((encoding, _)), _) => encoding,
        (None, [0, _, ..]) => UTF_16BE,
        (None, [_, 0, ..]) => UTF_16LE,
        _ => return String::from_utf8(bytes).map_err(|_| not_text(UTF_8)),
    };
    match encoding.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(not_text(encoding)),
    }
}

fn not_text(encoding: &'static Encoding) -> String {
    format!("it is not valid {} text; save it as UTF-8", encoding.name())
}

/// JSON is returned as it is, and not yet checked.
pub(crate) fn to_json(text: String) -> Result<String, String> {
    let start = text.trim_start();
    if start.starts_with('<') {
        return Err("it is HTML or XML; name the JSON or YAML document itself, and not a page that shows it".into());
    }
    if start.strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"')) {
        return Ok(text);
    }
    let options = serde_saphyr::options! {
        strict_booleans: true,
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        emit_comments: false,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_depth: limits::NESTING,
            max_events: limits::DOCUMENT_BYTES / 4,
            max_nodes: limits::DOCUMENT_BYTES / 8,
            max_total_scalar_bytes: limits::DOCUMENT_BYTES,
            max_aliases: limits::ALIASED_VALUES,
            enforce_alias_anchor_ratio: false,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: limits::ALIASED_VALUES },
    };
    serde_saphyr::from_str_with_options::<JsonText>(&text, options)
        .map(|json| json.0)
        .map_err(|error| format!("its YAML cannot be read: {}", one_line(&error.to_string(), 300)))
}
