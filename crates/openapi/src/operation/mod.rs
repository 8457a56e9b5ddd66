//! One operation: the definition that a model sees, and the plan that its requests are built from.

mod arguments;
mod body;
mod effect;
pub(crate) mod names;
mod parameters;
mod path;

use http::{HeaderMap, Method};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use toolcrib_catalog::Effect;
use toolcrib_catalog::text::clip;
use url::Url;

use self::arguments::{Arguments, InputSchema};
pub(crate) use self::body::{Body, Field, Filling, Format};
pub(crate) use self::parameters::{Encoding, Location, Parameter, Style};
pub(crate) use self::path::{PathTemplate, Piece, climbs};
use crate::node::Node;
use crate::schema::{Schemas, raw};
use crate::security::{Schemes, Security};
use crate::servers::Servers;
use crate::{limits, prose};

/// An operation as it stands in the document.
pub(crate) struct Written<'a> {
    pub method: Method,
    pub path: &'a str,
    pub node: &'a Node,
    pub shared_parameters: Option<&'a Node>,
    pub shared_servers: Option<&'a Node>,
}

impl Written<'_> {
    pub fn label(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    fn text(&self, field: &str) -> &str {
        self.node.field(field).ok().and_then(Value::as_str).unwrap_or_default().trim()
    }

    fn description(&self) -> String {
        let [summary, details] =
            ["summary", "description"].map(|field| prose::plain(self.text(field), limits::TOOL_DESCRIPTION_BYTES));
        match (summary.as_str(), details.as_str()) {
            ("", "") => self.label(),
            (_, "") => summary,
            _ if details.starts_with(summary.trim_end_matches('.')) => details,
            _ => {
                let stop = if summary.ends_with(char::is_alphanumeric) { "." } else { "" };
                clip(&format!("{summary}{stop}\n{details}"), limits::TOOL_DESCRIPTION_BYTES).into_owned()
            }
        }
    }
}

/// What all operations of a document share.
pub(crate) struct Context<'a> {
    pub schemas: Schemas<'a>,
    pub schemes: Schemes<'a>,
    pub servers: Servers<'a>,
    pub base_url: Result<Url, String>,
    pub fixed_headers: &'a HeaderMap,
    /// The room for each tool's `$defs`.
    pub definition_bytes: usize,
}

pub(crate) struct Operation {
    pub method: Method,
    pub server: Result<Url, String>,
    pub path: PathTemplate,
    pub parameters: Vec<Parameter>,
    pub body: Option<Body>,
    pub security: Security,
    pub is_read: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Definition<'a> {
    name: &'a str,
    description: String,
    input_schema: InputSchema<'a>,
    annotations: Value,
    http: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    deprecated: bool,
}

impl Operation {
    /// The plan and the definition, or why the operation can be no tool.
    pub fn read(written: &Written<'_>, name: &str, context: &Context<'_>) -> Result<(Self, Box<RawValue>), String> {
        let Written { method, node, .. } = written;
        if method == Method::TRACE {
            return Err("TRACE would show the request's credentials to the model".into());
        }
        if !node.text().starts_with('{') {
            return Err("it is not an object".into());
        }
        if context.schemas.is_spent() {
            return Err("the document is too large".into());
        }
        let path = PathTemplate::parse(written.path)?;
        let mut security = context.schemes.security(node.field("security")?);
        let declared = parameters::declared(written, context, &mut security)?;
        let swagger_body = body::from_swagger(written, &declared, &security, context)?;
        let request_body = match &swagger_body {
            Some(body) => body,
            None => context.schemas.files.follow(node.field("requestBody")?)?,
        };

        let mut arguments = Arguments::default();
        let parameters = parameters::plan(&declared, &path, &mut arguments);
        let body = Body::plan(request_body, &context.schemas, &mut arguments);
        let effect = effect::of(method, written.text("operationId"), written.path);
        let definition = raw(&Definition {
            name,
            description: written.description(),
            input_schema: arguments.input_schema(context),
            annotations: effect::annotations(effect, method),
            http: written.label(),
            deprecated: *node.field("deprecated")? == true,
        });

        let own_servers = [node.child("servers"), written.shared_servers].into_iter().flatten();
        let server = own_servers.filter_map(|servers| context.servers.choose(servers.value().ok()?)).next();
        let server = server.unwrap_or_else(|| context.base_url.clone());
        let is_read = effect == Effect::ReadOnly;
        Ok((Self { method: method.clone(), server, path, parameters, body, security, is_read }, definition))
    }
}
