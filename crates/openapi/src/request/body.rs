//! A request's body, in each format.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::given::{Fields, Given, Kind, is_null, parse};
use super::multipart::{self, Part};
use super::style::{self, Escape};
use crate::operation::{Body, Field, Filling, Format};
use crate::schema::raw;

const OCTET_STREAM: &str = "application/octet-stream";

pub(super) struct Content {
    pub media_type: String,
    pub bytes: Vec<u8>,
}

/// Takes the body's arguments out of `arguments`. `secrets` are further fields of a form.
pub(super) fn build(
    body: &Body,
    arguments: &mut Fields<'_>,
    secrets: &[(&str, &str)],
) -> Result<Option<Content>, String> {
    let json = match &body.filling {
        Filling::Whole(name) => match arguments.shift_remove(name) {
            Some(json) if !is_null(json) || (body.is_required && body.format == Format::Json) => json.to_owned(),
            _ if body.is_required => return Err(format!("`{name}` is required")),
            _ => return Ok(None),
        },
        Filling::Flattened { names, is_open } => {
            let mut fields = Fields::new();
            for (argument, json) in arguments.extract_if(.., |argument, _| *is_open || names.contains_key(argument)) {
                let name = names.get(&argument).unwrap_or(&argument);
                if fields.insert(name.clone(), json).is_some() {
                    return Err(format!("the body's field `{name}` is given twice"));
                }
            }
            if fields.is_empty() && secrets.is_empty() && !body.is_required {
                return Ok(None);
            }
            raw(&fields)
        }
    };
    encode(body, &json, secrets).map(Some).map_err(|why| format!("the body cannot be sent: {why}"))
}

fn encode(body: &Body, json: &RawValue, secrets: &[(&str, &str)]) -> Result<Content, String> {
    let declared = |bytes: Vec<u8>| Content { media_type: body.media_type.clone(), bytes };
    match body.format {
        Format::Json => {
            let fields: std::collections::HashMap<String, IgnoredAny> =
                serde_json::from_str(json.get()).unwrap_or_default();
            fields.keys().try_for_each(|name| super::refuse_method_override(name))?;
            Ok(declared(json.get().into()))
        }
        Format::Text => {
            let media_type = body.media_type.replace("text/*", "text/plain");
            Ok(Content { media_type, bytes: Given::read(json)?.text().into() })
        }
        Format::Binary => {
            let file = file(&Given::read(json)?)?;
            let is_callers_choice = body.media_type.contains('*') || body.media_type == OCTET_STREAM;
            let media_type = match is_callers_choice {
                true => file.content_type.unwrap_or_else(|| OCTET_STREAM.into()),
                false => body.media_type.clone(),
            };
            Ok(Content { media_type, bytes: file.bytes })
        }
        Format::Form | Format::Multipart => {
            let Kind::Object(fields) = Given::read(json)?.kind else { return Err("it must be an object".into()) };
            let escape = if body.format == Format::Form { Escape::All } else { Escape::Nothing };
            let mut parts: Vec<_> =
                secrets.iter().map(|(name, secret)| Part::text(name, escape.apply(secret))).collect();
            for (name, value) in &fields {
                let field = body.fields.get(name);
                let own = form_parts(name, value, field.unwrap_or(&Field::default()), escape);
                parts.extend(own.map_err(|why| format!("in `{name}`, {why}"))?);
            }
            parts.iter().try_for_each(|part| super::refuse_method_override(&part.name))?;
            if body.format == Format::Multipart {
                return Ok(multipart::join(&parts));
            }
            let assign = |part: Part| [format!("{}=", Escape::All.apply(&part.name)).into_bytes(), part.bytes].concat();
            Ok(declared(parts.into_iter().map(assign).collect::<Vec<_>>().join(&b'&')))
        }
    }
}

fn form_parts(name: &str, value: &Given<'_>, field: &Field, escape: Escape) -> Result<Vec<Part>, String> {
    if let Some(encoding) = field.encoding.filter(|_| !field.is_file) {
        let pairs = style::pairs(name, value, encoding, escape);
        return Ok(pairs.into_iter().map(|(name, text)| Part::text(&name, text)).collect());
    }
    let part = |item: &Given<'_>| {
        let declared = field.content_type.clone().filter(|text| is_media_type(text));
        if !field.is_file {
            let of_value = (!matches!(item.kind, Kind::Scalar(_))).then(|| "application/json".into());
            return Ok(Part { content_type: declared.or(of_value), ..Part::text(name, escape.apply(item.text())) });
        }
        let Part { filename, content_type, bytes, .. } = file(item)?;
        let content_type = content_type.or(declared).or_else(|| Some(OCTET_STREAM.into()));
        Ok(Part { name: name.into(), filename: filename.or_else(|| Some(name.into())), content_type, bytes })
    };
    value.each().iter().map(part).collect()
}

/// A file, as a part that has no name yet.
fn file(value: &Given<'_>) -> Result<Part, String> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        text: Option<String>,
        base64: Option<String>,
        filename: Option<String>,
        content_type: Option<String>,
    }
    if let Kind::Scalar(text) = &value.kind {
        return Ok(Part::text("", text.clone()));
    }
    let File { text, base64, filename, content_type } = parse(value.json)?;
    let bytes = match (text, base64) {
        (Some(text), None) => text.into_bytes(),
        (None, Some(encoded)) => STANDARD_NO_PAD
            .decode(encoded.replace(|c: char| c.is_ascii_whitespace() || c == '=', ""))
            .map_err(|error| format!("`base64` is not valid: {error}"))?,
        _ => return Err("a file needs either `text` or `base64`".into()),
    };
    if content_type.as_deref().is_some_and(|text| !is_media_type(text)) {
        return Err("`content_type` must be a media type, such as image/png".into());
    }
    Ok(Part { name: String::new(), filename, content_type, bytes })
}

fn is_media_type(text: &str) -> bool {
    !text.contains(char::is_control) && text.parse::<mime::Mime>().is_ok()
}
