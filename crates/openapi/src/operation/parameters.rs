//! Which parameters are arguments, and how each is written.

use indexmap::IndexMap;
use serde_json::{Value, json};
use toolcrib_catalog::text::one_line;

use super::arguments::{Argument, Arguments, Takes};
use super::{Context, PathTemplate, Written};
use crate::security::{Security, Slot};
use crate::{fields, items};

/// Headers that carry credentials, frame a message or reroute it. No argument sets one, whatever a document says.
const RESERVED_HEADERS: &str = "accept accept-encoding authorization connection content-length content-type cookie \
    expect forwarded host keep-alive te trailer transfer-encoding upgrade x-http-method x-http-method-override \
    x-method-override x-original-url x-rewrite-url";
const RESERVED_PREFIXES: [&str; 2] = ["proxy-", "x-forwarded-"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
    /// A field of a form.
    Form,
    Body,
}

impl Location {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Path, Self::Query, Self::Header, Self::Cookie, Self::Form, Self::Body]
            .into_iter()
            .find(|location| location.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
            Self::Form => "formData",
            Self::Body => "body",
        }
    }

    pub fn is_same_name(self, one: &str, other: &str) -> bool {
        one == other || (self == Self::Header && one.eq_ignore_ascii_case(other))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// `simple` in a path or a header, and `form` or one of its delimited kin elsewhere.
    Plain,
    Label,
    Matrix,
    DeepObject,
    Json,
}

#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    pub style: Style,
    pub explodes: bool,
    /// What stands between the items of a list that is not exploded.
    pub delimiter: char,
    /// In a path, this keeps slashes.
    pub allows_reserved: bool,
}

impl Encoding {
    /// From a parameter of either version, or from a form field's Encoding Object.
    pub fn read(written: &Value, location: Location) -> Self {
        let is_swagger = written["schema"].is_null() && written["type"].is_string();
        let is_form = !matches!(location, Location::Path | Location::Header);
        let named = written["style"].as_str().or(written["collectionFormat"].as_str());
        let style = match named {
            _ if fields(&written["content"]).any(|(media, _)| media.contains("json")) => Style::Json,
            Some("label") if location == Location::Path => Style::Label,
            Some("matrix") if location == Location::Path => Style::Matrix,
            Some("deepObject") if is_form => Style::DeepObject,
            _ => Style::Plain,
        };
        let delimiter = match named {
            Some("spaceDelimited" | "ssv") => ' ',
            Some("pipeDelimited" | "pipes") => '|',
            Some("tsv") => '\t',
            _ => ',',
        };
        let by_default = is_form && named.map_or(!is_swagger, |name| matches!(name, "form" | "multi"));
        let marks = ["allowReserved", "x-multi-segment", "x-ms-skip-url-encoding"];
        Self {
            style,
            explodes: written["explode"].as_bool().unwrap_or(by_default),
            delimiter,
            allows_reserved: marks.iter().any(|mark| written[mark] == true),
        }
    }
}

pub(crate) struct Parameter {
    pub argument: String,
    pub name: String,
    pub location: Location,
    pub encoding: Encoding,
    pub is_required: bool,
}

pub(super) struct Declared<'a> {
    pub name: &'a str,
    pub location: Location,
    pub written: &'a Value,
}

/// The parameters that are the model's to give. Those that stand for a credential are added to `security`.
pub(super) fn declared<'a>(
    operation: &Written<'a>,
    context: &'a Context<'_>,
    security: &mut Security,
) -> Result<Vec<Declared<'a>>, String> {
    let mut all = IndexMap::new();
    for list in [operation.shared_parameters, operation.node.child("parameters")].into_iter().flatten() {
        context.schemas.spend(list.text().len());
        for written in items(context.schemas.files.follow(list.value()?)?) {
            let written = context.schemas.files.follow(written)?;
            let name = written["name"].as_str().ok_or("one of its parameters has no `name`")?;
            let location = written["in"].as_str().and_then(Location::named);
            let location =
                location.ok_or_else(|| format!("its parameter `{}` has no valid `in`", one_line(name, 80)))?;
            let key = if location == Location::Header { name.to_ascii_lowercase() } else { name.to_owned() };
            all.insert((location, key), Declared { name, location, written });
        }
    }
    all.retain(|(_, key), parameter| {
        let Declared { name, location, written } = *parameter;
        if let Some(scheme) = context.schemes.key_at(location, name) {
            security.require(scheme);
            return false;
        }
        if security.takes_oauth() && is_own_token(parameter) {
            security
                .token_parameters
                .extend((written["required"] == true).then(|| Slot::Parameter(location, name.into())));
            return false;
        }
        location != Location::Header || !(is_reserved_header(key) || context.fixed_headers.contains_key(key.as_str()))
    });
    Ok(all.into_values().collect())
}

/// Slack's document asks for the token again. The test is narrow, since other tokens are data.
fn is_own_token(parameter: &Declared<'_>) -> bool {
    parameter.name == "token"
        && matches!(parameter.location, Location::Query | Location::Header | Location::Form)
        && parameter.written["description"].as_str().is_some_and(|text| text.starts_with("Authentication token"))
}

fn is_reserved_header(name: &str) -> bool {
    RESERVED_HEADERS.split(' ').any(|reserved| reserved == name)
        || RESERVED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Adds an argument for each parameter outside the body. The path's come first, and so keep their names.
pub(super) fn plan<'a>(
    declared: &[Declared<'a>],
    path: &PathTemplate,
    arguments: &mut Arguments<'a>,
) -> Vec<Parameter> {
    let placeholders: indexmap::IndexSet<_> = path.placeholders().collect();
    let in_path = placeholders.into_iter().map(|name| {
        let is_it = |own: &&Declared<'_>| own.location == Location::Path && own.name.trim_matches(['+', '*']) == name;
        (name, Location::Path, declared.iter().find(is_it).map_or(&Value::Null, |own| own.written))
    });
    let others = declared
        .iter()
        .filter(|own| matches!(own.location, Location::Query | Location::Header | Location::Cookie))
        .map(|own| (own.name, own.location, own.written));
    let add = |(name, location, written): (&str, Location, &'a Value)| {
        let of_content = fields(&written["content"]).find_map(|(_, media)| media.get("schema"));
        // In Swagger, a parameter is its own schema.
        let takes = match written.get("schema").or(of_content).unwrap_or(written) {
            Value::Null => Takes::Exactly(json!({"type": "string"})),
            schema => Takes::AllOf(vec![schema]),
        };
        let is_required = location == Location::Path || written["required"] == true;
        let argument = arguments.add(name, location, Argument { takes, is_required, about: written });
        Parameter { argument, name: name.into(), location, encoding: Encoding::read(written, location), is_required }
    };
    in_path.chain(others).map(add).collect()
}
