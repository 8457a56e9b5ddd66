//! `multipart/form-data` as plain bytes, which an HTTP client's own encoder gives only as a stream.

use xxhash_rust::xxh3::Xxh3;

use super::body::Content;

pub(super) struct Part {
    pub name: String,
    pub filename: Option<String>,
    pub content_type: Option<String>,
    pub bytes: Vec<u8>,
}

impl Part {
    pub fn text(name: &str, text: String) -> Self {
        Self { name: name.into(), filename: None, content_type: None, bytes: text.into_bytes() }
    }
}

pub(super) fn join(parts: &[Part]) -> Content {
    let boundary = boundary(parts);
    let mut bytes = Vec::new();
    for part in parts {
        let mut head = format!("--{boundary}\r\nContent-Disposition: form-data; name={}", quoted(&part.name));
        head.extend(part.filename.iter().map(|filename| format!("; filename={}", quoted(filename))));
        head.extend(part.content_type.iter().map(|media_type| format!("\r\nContent-Type: {media_type}")));
        bytes.extend([head.as_bytes(), b"\r\n\r\n", &part.bytes, b"\r\n"].concat());
    }
    bytes.extend(format!("--{boundary}--\r\n").into_bytes());
    Content { media_type: format!("multipart/form-data; boundary={boundary}"), bytes }
}

/// One that no part holds, so that a value cannot end its part and begin another.
fn boundary(parts: &[Part]) -> String {
    let mut hash = Xxh3::new();
    loop {
        parts.iter().for_each(|part| hash.update(&part.bytes));
        let boundary = format!("{:032x}", hash.digest128());
        if !parts.iter().any(|part| part.bytes.windows(boundary.len()).any(|window| window == boundary.as_bytes())) {
            return boundary;
        }
    }
}

/// As browsers escape it, and the backslash too, which some parsers take for an escape.
fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "%22").replace('\\', "%5C").replace('\r', "%0D").replace('\n', "%0A"))
}
