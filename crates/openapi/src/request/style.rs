//! OpenAPI's parameter styles. Data is escaped before it is joined, so it can never pass for a delimiter.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::given::{Given, Kind};
use crate::operation::{Encoding, Style};

const ALL_RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
const BUT_SLASHES: &AsciiSet = &ALL_RESERVED.remove(b'/');
/// What `allowReserved` lets through stops short of what would end the value or change it.
const BUT_HARMLESS: &AsciiSet = &BUT_SLASHES
    .remove(b':')
    .remove(b'?')
    .remove(b'@')
    .remove(b'!')
    .remove(b'$')
    .remove(b'(')
    .remove(b')')
    .remove(b'*')
    .remove(b',');

#[derive(Clone, Copy)]
pub(super) enum Escape {
    All,
    KeepingSlashes,
    KeepingReserved,
    /// For headers and multipart fields.
    Nothing,
}

impl Escape {
    pub fn apply(self, text: &str) -> String {
        let set = match self {
            Self::All => ALL_RESERVED,
            Self::KeepingSlashes => BUT_SLASHES,
            Self::KeepingReserved => BUT_HARMLESS,
            Self::Nothing => return text.into(),
        };
        utf8_percent_encode(text, set).collect()
    }
}

/// A value as one text, for a path or a header.
pub(super) fn joined(name: &str, value: &Given<'_>, encoding: Encoding, escape: Escape) -> String {
    let (prefix, separator) = match encoding.style {
        Style::Json => return escape.apply(value.json),
        Style::Matrix => {
            let pair = |(name, text): (String, String)| {
                format!(";{}{}{text}", escape.apply(&name), if text.is_empty() { "" } else { "=" })
            };
            return pairs(name, value, encoding, escape).into_iter().map(pair).collect();
        }
        Style::Label => (".", "."),
        _ => ("", ","),
    };
    let text = match &value.kind {
        Kind::Object(fields) if encoding.explodes => {
            let pair = |(name, field): &(String, Given<'_>)| [escape.apply(name), escape.apply(field.text())].join("=");
            fields.iter().map(pair).collect::<Vec<_>>().join(separator)
        }
        _ if encoding.explodes => texts(value, escape).join(separator),
        _ => delimited(value, encoding, escape),
    };
    format!("{prefix}{text}")
}

/// A value as names and texts, for a query, a cookie or a form. Only the texts are escaped.
pub(super) fn pairs(name: &str, value: &Given<'_>, encoding: Encoding, escape: Escape) -> Vec<(String, String)> {
    let bracketed = |key: &str, inner: &Given<'_>| pairs(&format!("{name}[{key}]"), inner, encoding, escape);
    match (encoding.style, &value.kind) {
        (Style::Json, _) => vec![(name.into(), escape.apply(value.json))],
        (Style::DeepObject, Kind::Object(fields)) if !fields.is_empty() => {
            fields.iter().flat_map(|(key, field)| bracketed(key, field)).collect()
        }
        (Style::DeepObject, Kind::List(items)) if !items.is_empty() => {
            items.iter().enumerate().flat_map(|(at, item)| bracketed(&at.to_string(), item)).collect()
        }
        (Style::DeepObject, _) => vec![(name.into(), delimited(value, encoding, escape))],
        (_, Kind::Object(fields)) if encoding.explodes => fields
            .iter()
            .flat_map(|(key, field)| field.each().iter().map(move |item| (key.clone(), escape.apply(item.text()))))
            .collect(),
        _ if encoding.explodes => texts(value, escape).into_iter().map(|text| (name.into(), text)).collect(),
        _ => vec![(name.into(), delimited(value, encoding, escape))],
    }
}

/// `name=text`, from one of [`pairs`].
pub(super) fn assignment((name, text): &(String, String)) -> String {
    format!("{}={text}", Escape::All.apply(name))
}

fn delimited(value: &Given<'_>, encoding: Encoding, escape: Escape) -> String {
    let delimiter = if encoding.delimiter == ',' { ",".into() } else { escape.apply(&encoding.delimiter.to_string()) };
    texts(value, escape).join(&delimiter)
}

fn texts(value: &Given<'_>, escape: Escape) -> Vec<String> {
    match &value.kind {
        Kind::Object(fields) => {
            fields.iter().flat_map(|(name, field)| [escape.apply(name), escape.apply(field.text())]).collect()
        }
        _ => value.each().iter().map(|item| escape.apply(item.text())).collect(),
    }
}
