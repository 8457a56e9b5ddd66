//! All that a server offers, fetched page by page.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use toolcrib_config::Server;
use toolcrib_mcp::{Json, Object, code};

use super::connection::Connection;
use crate::Failure;

const MAX_PAGES: usize = 10_000;
const MAX_BYTES: usize = 512 << 20;
/// Prompts and resources must not keep a server's tools waiting for long.
const PATIENCE_FOR_EXTRAS: Duration = Duration::from_secs(10);

/// Each item is the JSON that the server sent.
#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    pub revision: String,
    pub instructions: String,
    pub tools: Vec<Json>,
    pub prompts: Vec<Json>,
    pub resources: Vec<Json>,
    pub resource_templates: Vec<Json>,
    pub has_resources: bool,
    pub has_completions: bool,
    /// Whether it was listed for someone who had signed in.
    #[serde(default)]
    pub is_for_account: bool,
    /// What could not be listed in full.
    pub warnings: Vec<String>,
}

/// One of the four lists: its method, the field of the result that holds it, and the field that names an item.
struct List(&'static str, &'static str, &'static str);

impl Listing {
    pub(super) async fn fetch(connection: &Connection, server: &Server) -> Result<Self, Failure> {
        let declares = |capability: &str| connection.capabilities[capability].is_object();
        let extra = async |capability: &str, list: List| {
            let mut items = Vec::new();
            if !declares(capability) {
                return (items, None);
            }
            let warning =
                match tokio::time::timeout(PATIENCE_FOR_EXTRAS, list.fetch(connection, server, &mut items)).await {
                    Ok(Ok(warning)) => warning,
                    Ok(Err(failure)) => Some(format!("{} failed: {failure}", list.0)),
                    Err(_) => Some(format!("{} was cut short after {PATIENCE_FOR_EXTRAS:?}", list.0)),
                };
            (items, warning)
        };
        let mut tools = Vec::new();
        let (tools_warning, prompts, resources, templates) = tokio::join!(
            List("tools/list", "tools", "name").fetch(connection, server, &mut tools),
            extra("prompts", List("prompts/list", "prompts", "name")),
            extra("resources", List("resources/list", "resources", "uri")),
            extra("resources", List("resources/templates/list", "resourceTemplates", "uriTemplate")),
        );
        let warnings = [tools_warning?, prompts.1, resources.1, templates.1];
        Ok(Self {
            revision: connection.revision().as_str().into(),
            instructions: connection.instructions.clone(),
            tools,
            prompts: prompts.0,
            resources: resources.0,
            resource_templates: templates.0,
            has_resources: declares("resources"),
            has_completions: declares("completions"),
            is_for_account: false,
            warnings: warnings.iter().flatten().map(|warning| server.secrets.redact(warning)).collect(),
        })
    }
}

impl List {
    /// Returns a warning if the list had to be cut.
    async fn fetch(
        &self,
        connection: &Connection,
        server: &Server,
        items: &mut Vec<Json>,
    ) -> Result<Option<String>, Failure> {
        let Self(method, field, key) = *self;
        let (mut cursors, mut names, mut bytes) = (HashSet::new(), HashSet::new(), 0);
        let mut cursor: Option<String> = None;
        for _ in 0..MAX_PAGES {
            let params = cursor.iter().fold(Object::new(), |params, cursor| params.with("cursor", cursor));
            let page = match connection.request(method, params, server.start_timeout).await {
                // An empty cursor is valid, but some servers mean it as the end.
                Err(Failure::Rejected(error))
                    if error.code == code::METHOD_NOT_FOUND || cursor.as_deref() == Some("") =>
                {
                    return Ok(None);
                }
                page => page?,
            };
            for item in page.get::<Vec<Json>>(field).unwrap_or_default() {
                bytes += item.get().len();
                if Object::parse(&item).and_then(|item| item.text(key)).is_none_or(|name| names.insert(name)) {
                    items.push(item);
                }
            }
            cursor = page.text("nextCursor").filter(|next| cursors.insert(next.clone()));
            if cursor.is_none() {
                return Ok(None);
            }
            if bytes > MAX_BYTES {
                break;
            }
        }
        Ok(Some(format!(
            "{method} goes past the limit of {MAX_PAGES} pages or {} MiB; the rest is left out",
            MAX_BYTES >> 20
        )))
    }
}
