//! Which of an operation's media types is sent, and which arguments fill it.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::arguments::{Argument, Arguments, Takes};
use super::parameters::Declared;
use super::{Context, Encoding, Location, Written};
use crate::schema::{Schemas, Shape};
use crate::security::{Security, Slot};
use crate::{fields, items};

const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";

/// In order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Format {
    Json,
    Form,
    Multipart,
    Text,
    Binary,
}

pub(crate) struct Body {
    pub media_type: String,
    pub format: Format,
    pub filling: Filling,
    pub is_required: bool,
    /// What the document says of a form's fields.
    pub fields: HashMap<String, Field>,
}

pub(crate) enum Filling {
    /// The argument of this name is the body.
    Whole(String),
    /// Each argument is a field, whose name it maps to. An open body also takes every argument that is left over.
    Flattened { names: IndexMap<String, String>, is_open: bool },
}

#[derive(Default)]
pub(crate) struct Field {
    /// `None` where no style is named. An object then goes as JSON.
    pub encoding: Option<Encoding>,
    pub content_type: Option<String>,
    pub is_file: bool,
}

impl Body {
    /// `None` if the operation takes no body.
    pub(super) fn plan<'a>(
        written: &'a Value,
        schemas: &'a Schemas<'_>,
        arguments: &mut Arguments<'a>,
    ) -> Option<Self> {
        let offers = fields(&written["content"]).map(|(media_type, media)| {
            let shape = Shape::of(&media["schema"], schemas);
            let format = format_of(media_type, &shape);
            let form_fields = match format {
                Format::Form | Format::Multipart => form_fields(media, &shape, format, schemas),
                _ => HashMap::default(),
            };
            (media_type, &media["schema"], shape, format, form_fields)
        });
        // Only multipart can carry a file, whatever else is offered beside it.
        let (media_type, schema, shape, format, fields) = offers.min_by_key(|(media_type, _, _, format, fields)| {
            (!fields.values().any(|field| field.is_file), *format, *media_type != JSON)
        })?;

        let is_required = written["required"] == true;
        let filling = if format <= Format::Multipart && can_flatten(&shape, is_required) {
            flatten(&shape, &fields, schemas, arguments)
        } else {
            let takes = match format {
                Format::Binary => Takes::Exactly(file_schema()),
                Format::Text => {
                    Takes::Exactly(json!({"type": "string", "description": format!("The body, as {media_type}.")}))
                }
                _ => Takes::AllOf(vec![schema]),
            };
            let name = arguments.add("body", Location::Body, Argument { takes, is_required, about: written });
            Filling::Whole(name)
        };
        let media_type = if format == Format::Json && media_type.contains('*') { JSON } else { media_type };
        Some(Self { media_type: media_type.into(), format, filling, is_required, fields })
    }
}

fn format_of(media_type: &str, shape: &Shape<'_>) -> Format {
    let essence = media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    let is_text = || ["xml", "yaml", "json", "jsonl", "graphql", "sdp", "sql"].iter().any(|end| essence.ends_with(end));
    match essence.as_str() {
        _ if shape.is_binary => Format::Binary,
        FORM | MULTIPART if shape.is_other_than_object => Format::Text,
        FORM => Format::Form,
        MULTIPART => Format::Multipart,
        "*/*" | "application/*" => Format::Json,
        _ if essence.ends_with("/json") || essence.ends_with("+json") => Format::Json,
        _ if essence.starts_with("text/") || is_text() => Format::Text,
        _ => Format::Binary,
    }
}

/// Whether one argument for each field says all that the schema does.
fn can_flatten(shape: &Shape<'_>, is_required: bool) -> bool {
    let is_closed = shape.additional_properties.is_some_and(|others| others == false);
    !shape.is_other_than_object
        && shape.alternatives.is_empty()
        && (!shape.properties.is_empty() || is_closed)
        && shape.required.iter().all(|name| shape.properties.contains_key(name))
        // "Required, if there is a body at all" cannot be said of separate arguments.
        && (is_required || shape.required.is_empty())
}

fn flatten<'a>(
    shape: &Shape<'a>,
    fields: &HashMap<String, Field>,
    schemas: &'a Schemas<'_>,
    arguments: &mut Arguments<'a>,
) -> Filling {
    let mut names = IndexMap::new();
    for (&name, parts) in &shape.properties {
        let (takes, about) = match parts.last().filter(|_| fields.get(name).is_some_and(|field| field.is_file)) {
            Some(&file) if Shape::of(file, schemas).items.is_some() => {
                (Takes::Exactly(json!({"type": "array", "items": file_schema()})), file)
            }
            Some(&file) => (Takes::Exactly(file_schema()), file),
            None => (Takes::AllOf(parts.clone()), &Value::Null),
        };
        let argument = Argument { takes, is_required: shape.required.contains(name), about };
        names.insert(arguments.add(name, Location::Body, argument), name.to_owned());
    }
    arguments.are_open = shape.additional_properties.is_some_and(|others| others != false);
    Filling::Flattened { names, is_open: arguments.are_open }
}

fn form_fields(media: &Value, shape: &Shape<'_>, format: Format, schemas: &Schemas<'_>) -> HashMap<String, Field> {
    let mut all: HashMap<String, Field> = HashMap::default();
    for (name, written) in fields(&media["encoding"]) {
        let is_styled = ["style", "explode", "collectionFormat"].iter().any(|key| !written[key].is_null());
        // A list or a range leaves the choice to the sender.
        let content_type = written["contentType"].as_str().filter(|text| !text.contains([',', '*'])).map(String::from);
        let encoding = is_styled.then(|| Encoding::read(written, Location::Form));
        all.insert(name.into(), Field { encoding, content_type, is_file: false });
    }
    if format == Format::Multipart {
        let alternatives: Vec<_> = shape.alternatives.iter().map(|schema| Shape::of(schema, schemas)).collect();
        for (name, parts) in alternatives.iter().chain([shape]).flat_map(|shape| &shape.properties) {
            if parts.iter().any(|part| holds_files(part, schemas, 2)) {
                all.entry((*name).into()).or_default().is_file = true;
            }
        }
    }
    all
}

fn holds_files(schema: &Value, schemas: &Schemas<'_>, depth: usize) -> bool {
    let shape = Shape::of(schema, schemas);
    let mut inner = shape.alternatives.iter().chain(&shape.items);
    shape.is_binary || (depth > 0 && inner.any(|schema| holds_files(schema, schemas, depth - 1)))
}

/// An argument never names a path, since it must not read the gateway's disk.
fn file_schema() -> Value {
    let text = json!({"type": "string"});
    json!({
        "type": ["string", "object"],
        "description": "A file's content as text, or an object with its content in `text` or `base64`.",
        "properties": {"text": text, "base64": text, "filename": text, "content_type": text},
        "additionalProperties": false,
    })
}

/// Swagger's `body` or `formData` parameters, as the `requestBody` that OpenAPI 3 would have.
pub(super) fn from_swagger(
    operation: &Written<'_>,
    declared: &[Declared<'_>],
    security: &Security,
    context: &Context<'_>,
) -> Result<Option<Value>, String> {
    let own = operation.node.field("consumes")?;
    let consumes = if own.is_array() { own } else { context.schemas.files.root.field("consumes")? };
    let mut media_types: Vec<_> = items(consumes).filter_map(Value::as_str).collect();

    if let Some(Declared { written, .. }) = declared.iter().find(|own| own.location == Location::Body) {
        media_types.extend(media_types.is_empty().then_some(JSON));
        let content: Value = media_types.into_iter().map(|name| (name, json!({"schema": written["schema"]}))).collect();
        let (required, description) = (&written["required"], &written["description"]);
        return Ok(Some(json!({"required": required, "description": description, "content": content})));
    }

    let form: Vec<_> = declared.iter().filter(|own| own.location == Location::Form).collect();
    let carries_token = security.token_parameters.iter().any(|slot| matches!(slot, Slot::Parameter(Location::Form, _)));
    if form.is_empty() && !carries_token {
        return Ok(None);
    }
    let offers = |wanted: &str| media_types.iter().any(|name| name.starts_with(wanted));
    let has_file = form.iter().any(|own| own.written["type"] == "file");
    let media_type = if has_file || (offers(MULTIPART) && !offers(FORM)) { MULTIPART } else { FORM };
    let required: Vec<_> = form.iter().filter(|own| own.written["required"] == true).map(|own| own.name).collect();
    let properties: Map<_, _> = form.iter().map(|own| (own.name.to_owned(), own.written.clone())).collect();
    let encoding: Value = (form.iter().filter(|own| own.written["type"] == "array"))
        .map(|own| (own.name, json!({"collectionFormat": own.written["collectionFormat"].as_str().unwrap_or("csv")})))
        .collect();
    let schema = json!({"properties": properties, "required": required, "additionalProperties": false});
    Ok(Some(
        json!({"required": !required.is_empty(), "content": {media_type: {"schema": schema, "encoding": encoding}}}),
    ))
}
