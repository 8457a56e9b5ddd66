//! An HTTP answer as a tool's result.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use mime::Mime;
use reqwest::StatusCode;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use toolcrib_config::Secrets;
use toolcrib_mcp::{Object, ToolResult};

use super::ANSWER_BYTES;
use super::exchange::Answer;

/// What a model needs to page, to find what it made, or to know when to try again.
const SHOWN_HEADERS: [&str; 6] = ["Link", "Location", "Retry-After", "Content-Range", "X-Next-Page", "X-Total-Count"];
/// Models refuse an image block of any other kind.
const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// An error unless the status is 2xx. `is_anonymous` says that the request had no credential.
pub(super) fn result(answer: Answer, secrets: &Secrets, is_anonymous: bool) -> ToolResult {
    let Answer { status, headers, body } = answer;
    let declared = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.parse().ok());
    let media_type = declared.unwrap_or(mime::APPLICATION_OCTET_STREAM);
    let shown_headers = secrets.redact(&shown_headers(&headers));
    let heading = format!("HTTP {status}");
    let text = match &body {
        Some(bytes) => as_text(bytes, &media_type),
        None => Some(format!(
            "The API answered {heading}, with a body over the limit of {} MiB, which is not shown.",
            ANSWER_BYTES >> 20
        )),
    };

    if !status.is_success() {
        let text = secrets.redact(&text.unwrap_or_else(|| format!("(a body of {})", media_type.essence_str())));
        let parts = [heading.as_str(), advice(status, is_anonymous), &shown_headers, &text];
        return ToolResult::error(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"));
    }
    let content = match text {
        Some(text) => ToolResult::text_block(if text.is_empty() { &heading } else { &text }),
        None => binary_block(body.as_deref().unwrap_or_default(), media_type.essence_str()),
    };
    let notes = (!shown_headers.is_empty()).then(|| ToolResult::text_block(&shown_headers));
    ToolResult(Object::new().with("content", &[content].into_iter().chain(notes).collect::<Vec<_>>()))
}

fn advice(status: StatusCode, is_anonymous: bool) -> &'static str {
    match status.as_u16() {
        301..=303 | 307 | 308 => {
            "The redirect was not followed. A write may have taken effect, so check before repeating it."
        }
        401 | 403 if is_anonymous => "No credential was sent. The operator can set this API's `token` in the config.",
        _ => "",
    }
}

fn shown_headers(headers: &HeaderMap) -> String {
    let lines = SHOWN_HEADERS.iter().flat_map(|&name| {
        headers.get_all(name).iter().map(move |value| format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `None` unless the body is text that can be read with nothing lost.
fn as_text(body: &[u8], media_type: &Mime) -> Option<String> {
    let is_media = IMAGES.contains(&media_type.essence_str())
        || matches!(media_type.type_(), mime::AUDIO | mime::VIDEO)
        || media_type.subtype() == mime::PDF;
    if is_media && !body.is_empty() {
        return None;
    }
    let charset = media_type.get_param(mime::CHARSET).and_then(|name| Encoding::for_label(name.as_str().as_bytes()));
    match charset.unwrap_or(UTF_8).decode(body) {
        (text, _, false) => (!text.contains('\0')).then(|| text.into_owned()),
        // HTTP's old default, in which every byte is a character.
        _ if charset.is_none() && media_type.type_() == mime::TEXT => Some(WINDOWS_1252.decode(body).0.into_owned()),
        _ => None,
    }
}

fn binary_block(body: &[u8], media_type: &str) -> Object {
    let (data, described) = (STANDARD.encode(body), Object::new().with("mimeType", media_type));
    if IMAGES.contains(&media_type) {
        described.with("type", "image").with("data", &data)
    } else if media_type.starts_with("audio/") {
        described.with("type", "audio").with("data", &data)
    } else {
        let resource = described.with("uri", "toolcrib:response").with("blob", &data);
        Object::new().with("type", "resource").with("resource", &resource)
    }
}
