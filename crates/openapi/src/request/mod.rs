//! From an operation's plan, a call's arguments and the credentials at hand to an HTTP request.

mod body;
mod given;
mod multipart;
mod path;
mod style;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::{ACCEPT, CONTENT_LENGTH, COOKIE};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use serde_json::value::RawValue;
use toolcrib_catalog::text::one_line;
use url::Url;

use self::given::{Fields, Given, is_null, parse};
use self::path::PathValues;
use self::style::Escape;
use crate::Credentials;
use crate::operation::{Location, Operation, Parameter};
use crate::security::Slot;

/// Frameworks take this in a query for the request's real method.
const METHOD_OVERRIDE: &str = "_method";

/// An HTTP request, ready to send. It has no `Debug`, since it holds secrets.
#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Vec<u8>>,
    /// Whether it changes nothing, so that it may be sent again elsewhere.
    pub is_read: bool,
    /// Its credentials, in each form in which an answer might repeat them.
    pub secrets: Vec<String>,
    /// The credentials in its query, by name and not escaped.
    pub secret_query: Vec<(String, String)>,
}

impl Request {
    /// A read with no arguments, for a document.
    pub fn get(url: Url, headers: &[(String, String)]) -> Result<Self, String> {
        let headers = header_map(headers)?;
        let (body, secrets, secret_query) = Default::default();
        Ok(Self { method: Method::GET, url, headers, body, is_read: true, secrets, secret_query })
    }
}

/// A request in the making. The values in `query` and `cookies` are escaped, and their names are not.
#[derive(Default)]
struct Draft<'a> {
    path: PathValues<'a>,
    query: Vec<(String, String)>,
    cookies: Vec<(String, String)>,
    headers: HeaderMap,
    secrets: Vec<String>,
    secret_query: Vec<(String, String)>,
    secret_fields: Vec<(&'a str, &'a str)>,
}

pub(crate) fn build(
    operation: &Operation,
    arguments: &RawValue,
    fixed_headers: &HeaderMap,
    credentials: Credentials<'_>,
) -> Result<Request, String> {
    let server = operation.server.as_ref().map_err(|why| format!("the API cannot be called, since {why}"))?;
    let mut arguments: Fields<'_> = parse(arguments.get()).map_err(|_| "the arguments must be a JSON object")?;
    let mut draft = Draft::default();
    draft.headers.insert(ACCEPT, HeaderValue::from_static("application/json, */*;q=0.8"));
    for parameter in &operation.parameters {
        let name = &parameter.argument;
        match arguments.shift_remove(name).filter(|json| !is_null(json)) {
            Some(json) => draft.add(parameter, json).map_err(|why| format!("`{name}` cannot be sent: {why}"))?,
            None if parameter.is_required => return Err(format!("`{name}` is required")),
            None => {}
        }
    }
    draft.headers.extend(fixed_headers.clone());
    for (slot, secret) in operation.security.choose(credentials) {
        draft.authorise(slot, secret)?;
    }
    let content = operation.body.as_ref().map(|body| body::build(body, &mut arguments, &draft.secret_fields));
    let content = content.transpose()?.flatten();
    if let Some(unknown) = arguments.keys().next() {
        return Err(format!("`{}` is not an argument of this tool", one_line(unknown, 80)));
    }

    let Draft { path, query, cookies, mut headers, secrets, secret_query, .. } = draft;
    if let Some(content) = &content {
        set(&mut headers, "content-type", &content.media_type)?;
    } else if matches!(operation.method, Method::POST | Method::PUT | Method::PATCH) {
        // Some servers answer 411 without it.
        headers.insert(CONTENT_LENGTH, 0.into());
    }
    if !cookies.is_empty() {
        let fixed = headers.get(COOKIE).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
        let all: Vec<_> = fixed.into_iter().chain(cookies.iter().map(style::assignment)).collect();
        set(&mut headers, "cookie", &all.join("; "))?;
    }
    Ok(Request {
        method: operation.method.clone(),
        url: path::address(server, &operation.path, &path, query.iter().map(style::assignment))?,
        headers,
        body: content.map(|content| content.bytes),
        is_read: operation.is_read,
        secrets,
        secret_query,
    })
}

impl<'a> Draft<'a> {
    fn add(&mut self, parameter: &'a Parameter, json: &'a RawValue) -> Result<(), String> {
        let (name, encoding, value) = (parameter.name.as_str(), parameter.encoding, Given::read(json)?);
        match parameter.location {
            Location::Path => drop(self.path.insert(name, (parameter, value))),
            Location::Header => set(&mut self.headers, name, &style::joined(name, &value, encoding, Escape::Nothing))?,
            Location::Cookie => self.cookies.extend(style::pairs(name, &value, encoding, Escape::All)),
            _ => {
                let escape = if encoding.allows_reserved { Escape::KeepingReserved } else { Escape::All };
                let pairs = style::pairs(name, &value, encoding, escape);
                pairs.iter().filter(|(key, _)| key != name).try_for_each(|(key, _)| refuse_method_override(key))?;
                self.query.extend(pairs);
            }
        }
        Ok(())
    }

    /// A credential replaces whatever an exploded object put under its name.
    fn authorise(&mut self, slot: &'a Slot, secret: &'a str) -> Result<(), String> {
        let escaped = Escape::All.apply(secret);
        match slot {
            Slot::Basic => {
                let (user, password) = secret.split_once(':').unwrap_or((secret, ""));
                let encoded = STANDARD.encode(format!("{user}:{password}"));
                set(&mut self.headers, "authorization", &format!("Basic {encoded}"))?;
                self.secrets.extend([encoded, if password.is_empty() { user } else { password }.to_owned()]);
            }
            Slot::Authorization(word) => {
                let prefix = format!("{word} ");
                let value = format!("{prefix}{}", secret.strip_prefix(&prefix).unwrap_or(secret));
                set(&mut self.headers, "authorization", &value)?;
            }
            Slot::Parameter(Location::Header, name) => set(&mut self.headers, name, secret)?,
            Slot::Parameter(Location::Cookie, name) => {
                self.cookies.retain(|(other, _)| other != name);
                self.cookies.push((name.clone(), secret.into()));
            }
            Slot::Parameter(Location::Query, name) => {
                self.query.retain(|(other, _)| other != name);
                self.query.push((name.clone(), escaped.clone()));
                self.secret_query.push((name.clone(), secret.into()));
            }
            Slot::Parameter(_, name) => self.secret_fields.push((name, secret)),
        }
        self.secrets.extend([secret.into(), escaped]);
        Ok(())
    }
}

/// In place of any value that it has: of two credentials, a server may take the wrong one.
fn set(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    let (name, value) = header(name, value)?;
    headers.insert(name, value);
    Ok(())
}

/// Some frameworks take the method from such a field, and PHP reads a dot as an underscore.
fn refuse_method_override(name: &str) -> Result<(), String> {
    match name.trim_start().replacen('.', "_", 1) == METHOD_OVERRIDE {
        true => Err(format!("`{METHOD_OVERRIDE}` would change the request's method")),
        false => Ok(()),
    }
}

/// Headers from a config, each marked as sensitive.
pub fn header_map(headers: &[(String, String)]) -> Result<HeaderMap, String> {
    headers.iter().map(|(name, value)| header(name, value)).collect()
}

/// The error leaves out the value, which may be a secret.
fn header(name: &str, value: &str) -> Result<(HeaderName, HeaderValue), String> {
    let shown = || one_line(name, 80);
    let name = HeaderName::try_from(name).map_err(|_| format!("`{}` is not a valid name for a header", shown()))?;
    let mut value = HeaderValue::from_bytes(value.as_bytes())
        .map_err(|_| format!("the header `{}` cannot hold a line break or another control character", shown()))?;
    value.set_sensitive(true);
    Ok((name, value))
}
