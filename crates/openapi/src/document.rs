//! A whole document: every operation becomes a tool, or is reported with its cause.

use std::collections::BTreeSet;

use foldhash::HashMap;
use http::{HeaderMap, Method};
use rayon::prelude::*;
use serde_json::Value;
use serde_json::value::RawValue;
use toolcrib_catalog::text::one_line;
use url::Url;

use crate::files::{Files, Loader};
use crate::node::Node;
use crate::operation::{Context, Operation, Written, names};
use crate::schema::Schemas;
use crate::security::Schemes;
use crate::servers::Servers;
use crate::{Credentials, OauthEndpoints, Request, header_map, limits, prose, request};

const METHODS: [Method; 8] = [
    Method::GET,
    Method::PUT,
    Method::POST,
    Method::DELETE,
    Method::OPTIONS,
    Method::HEAD,
    Method::PATCH,
    Method::TRACE,
];

/// What the operator says of an API. Has no `Debug`, since headers hold secrets.
#[derive(Clone, Default)]
pub struct Settings {
    /// In place of every server that the document names.
    pub base_url: Option<Url>,
    /// Values for the variables in a server's address.
    pub variables: Vec<(String, String)>,
    /// Sent with every request. A parameter of the same name is no argument.
    pub headers: Vec<(String, String)>,
}

/// An operation that is no tool.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    /// Such as `GET /pets`, or the path alone where its operations cannot be read.
    pub operation: String,
    pub cause: String,
}

/// An API's tools, and the plans of their requests.
pub struct Document {
    /// What the API is for, in one line.
    pub description: String,
    /// One tool a line, as JSON.
    pub definitions: String,
    pub skipped: Vec<Skipped>,
    /// Why some schemas take any value.
    pub broken_references: Vec<String>,
    /// The address of operations that have none of their own, or why there is none.
    pub base_url: Result<Url, String>,
    pub oauth_endpoints: Option<OauthEndpoints>,
    pub openid_connect_url: Option<Url>,
    /// The security schemes that a credential can be given for.
    pub scheme_names: Vec<String>,
    headers: HeaderMap,
    operations: HashMap<String, Operation>,
}

impl Document {
    /// `location` is where the text came from, which relative references and addresses start from.
    pub fn read(text: String, location: &Url, settings: &Settings, load: Loader<'_>) -> Result<Self, String> {
        let headers = header_map(&settings.headers)?;
        let files = Files::gather(text, location, load)?;
        let is_swagger = is_swagger(&files.root)?;
        let (written, mut skipped) = find_operations(&files)?;
        let servers = Servers { location, settings };
        let context = Context {
            schemas: Schemas::new(&files, is_swagger),
            schemes: Schemes::read(&files)?,
            base_url: servers.of_document(&files.root, is_swagger),
            servers,
            fixed_headers: &headers,
            definition_bytes: limits::SCHEMA_BYTES.min(limits::SHARED_DEFINITION_BYTES / written.len().max(1)),
        };

        let names = names::assign(&written);
        let read: Vec<_> =
            written.par_iter().zip(&names).map(|(written, name)| Operation::read(written, name, &context)).collect();
        if context.schemas.is_spent() {
            return Err(format!("its schemas expand to over {} MiB; split it", limits::EXPANDED_BYTES >> 20));
        }
        let mut definitions = String::with_capacity(read.iter().flatten().map(|(_, line)| line.get().len() + 1).sum());
        let mut operations = HashMap::default();
        for ((written, name), read) in written.iter().zip(names).zip(read) {
            match read {
                Ok((operation, line)) => {
                    definitions.extend([line.get(), "\n"]);
                    operations.insert(name, operation);
                }
                Err(cause) => skipped.push(Skipped { operation: one_line(&written.label(), 200), cause }),
            }
        }
        if operations.is_empty() {
            return Err(match skipped.first() {
                Some(first) => format!("none of its operations is usable; {}: {}", first.operation, first.cause),
                None => "it has no operations under `paths`, so there is nothing to call".into(),
            });
        }

        let Context { schemas, schemes, base_url, .. } = context;
        Ok(Self {
            description: describe(files.root.field("info").unwrap_or(&Value::Null)),
            definitions,
            skipped,
            broken_references: schemas.broken_references(),
            oauth_endpoints: schemes.oauth_endpoints(base_url.as_ref().ok()),
            openid_connect_url: schemes.openid_connect_url(base_url.as_ref().ok()),
            scheme_names: schemes.usable.iter().map(|scheme| scheme.name.clone()).collect(),
            base_url,
            headers,
            operations,
        })
    }

    /// The request for a call, or what is wrong with the call. Its arguments' types are the caller's to check.
    pub fn request(&self, tool: &str, arguments: &RawValue, credentials: Credentials<'_>) -> Result<Request, String> {
        let operation = self.operations.get(tool).ok_or("the API's document has no such operation")?;
        request::build(operation, arguments, &self.headers, credentials)
    }

    /// Why some operations have nowhere to send their requests, if that is so.
    pub fn missing_address(&self) -> Option<&str> {
        self.operations.values().filter_map(|operation| operation.server.as_ref().err()).min().map(String::as_str)
    }

    /// Every origin that a credential may be sent to on this document's word.
    pub fn origins(&self) -> BTreeSet<String> {
        let servers = self.operations.values().map(|operation| &operation.server).chain([&self.base_url]).flatten();
        let oauth = self.oauth_endpoints.iter().flat_map(|own| own.authorization_url.iter().chain([&own.token_url]));
        servers.chain(oauth).chain(&self.openid_connect_url).map(|url| url.origin().ascii_serialization()).collect()
    }
}

fn is_swagger(root: &Node) -> Result<bool, String> {
    // Unquoted in YAML, a version is a number.
    let version = root.child("openapi").or(root.child("swagger")).map(|node| node.text().trim_matches('"'));
    match version.map(|version| version.split('.').take(2).collect::<Vec<_>>()).as_deref() {
        Some(["2"] | ["2", "0"]) => Ok(true),
        Some(["3"] | ["3", "0" | "1"]) => Ok(false),
        Some(_) => Err(format!(
            "it is of version {}; convert it to OpenAPI 2.0, 3.0 or 3.1",
            one_line(version.unwrap_or_default(), 40)
        )),
        None => Err("it is not an OpenAPI document, since it has no `openapi` or `swagger` field".into()),
    }
}

fn find_operations(files: &Files) -> Result<(Vec<Written<'_>>, Vec<Skipped>), String> {
    let (mut written, mut skipped) = (Vec::new(), Vec::new());
    let Some(paths) = files.root.child("paths") else { return Ok((written, skipped)) };
    let paths = layers(paths, files)?.into_iter().map(Node::children).collect::<Result<Vec<_>, _>>()?;
    for (path, item) in paths.into_iter().flatten().filter(|(path, _)| !path.starts_with("x-") && *path != "$ref") {
        let item = match layers(item, files) {
            Ok(layers) => layers,
            Err(cause) => {
                skipped.push(Skipped { operation: one_line(path, 200), cause });
                continue;
            }
        };
        let child = |name: &str| item.iter().find_map(|layer| layer.child(name));
        for method in METHODS {
            let Some(node) = child(&method.as_str().to_ascii_lowercase()) else { continue };
            let (shared_parameters, shared_servers) = (child("parameters"), child("servers"));
            match layers(node, files).map(|layers| layers.last().copied().unwrap_or(node)) {
                Ok(node) => written.push(Written { method, path, node, shared_parameters, shared_servers }),
                Err(cause) => skipped.push(Skipped { operation: format!("{method} {}", one_line(path, 200)), cause }),
            }
        }
        if written.len() > limits::OPERATIONS {
            return Err(format!("it has more than {} operations; split it", limits::OPERATIONS));
        }
    }
    Ok((written, skipped))
}

/// A node, then each that it leads to by reference.
fn layers<'a>(node: &'a Node, files: &'a Files) -> Result<Vec<&'a Node>, String> {
    let mut layers = vec![node];
    while let Some(reference) = layers.last().and_then(|last| last.reference()) {
        if layers.len() > limits::SCHEMA_DEPTH {
            return Err("its references lead in a circle".into());
        }
        layers.push(files.find(&reference)?);
    }
    layers.iter().try_for_each(|layer| layer.children().map(drop))?;
    Ok(layers)
}

fn describe(info: &Value) -> String {
    let about = prose::plain(info["summary"].as_str().or(info["description"].as_str()).unwrap_or_default(), 1_000);
    let first_paragraph = about.lines().find(|line| line.starts_with(char::is_alphanumeric));
    let parts: Vec<_> = info["title"].as_str().into_iter().chain(first_paragraph).collect();
    one_line(&parts.join(": "), 200)
}
