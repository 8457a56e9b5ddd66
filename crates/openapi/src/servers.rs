//! Where requests go. Only the operator and the document have a say in that, and never an argument.

use serde_json::Value;
use toolcrib_catalog::text::one_line;
use url::Url;

use crate::node::Node;
use crate::{Settings, items};

pub(crate) struct Servers<'a> {
    pub location: &'a Url,
    pub settings: &'a Settings,
}

impl Servers<'_> {
    pub fn of_document(&self, root: &Node, is_swagger: bool) -> Result<Url, String> {
        if !is_swagger {
            return self.choose(root.field("servers")?).unwrap_or_else(|| self.resolve("/"));
        }
        let path = root.field("basePath")?.as_str().unwrap_or_default().trim_start_matches('/');
        let schemes: Vec<_> = items(root.field("schemes")?).filter_map(Value::as_str).collect();
        let scheme = ["https", "http"].into_iter().find(|scheme| schemes.contains(scheme));
        self.resolve(&match (root.field("host")?.as_str().filter(|host| !host.is_empty()), scheme) {
            (Some(host), Some(scheme)) => format!("{scheme}://{host}/{path}"),
            (Some(host), None) => format!("//{host}/{path}"),
            (None, _) => format!("/{path}"),
        })
    }

    /// The first of a `servers` list, or its twin with TLS. `None` if the list is empty.
    pub fn choose(&self, servers: &Value) -> Option<Result<Url, String>> {
        let mut urls = items(servers).map(|server| self.resolve(&self.fill_in(server)));
        let first = urls.next()?;
        let is_twin = |url: &Url| {
            first.as_ref().is_ok_and(|first| {
                (first.scheme(), url.scheme()) == ("http", "https")
                    && (first.host(), first.path()) == (url.host(), url.path())
            })
        };
        Some(urls.flatten().find(is_twin).map_or(first, Ok))
    }

    fn fill_in(&self, server: &Value) -> String {
        let given = self.settings.variables.iter().map(|(name, value)| (name.as_str(), value.clone()));
        let defaults = crate::fields(&server["variables"]).filter_map(|(name, variable)| match &variable["default"] {
            Value::String(text) => Some((name, text.clone())),
            other => other.is_number().then(|| (name, other.to_string())),
        });
        let values: Vec<_> = given.chain(defaults).collect();
        let template = server["url"].as_str().unwrap_or("/").trim();
        let fill = |piece: &str| {
            let (before, name) = piece.strip_suffix('}')?.rsplit_once('{')?;
            values.iter().find(|(known, _)| *known == name).map(|(_, value)| format!("{before}{value}"))
        };
        template.split_inclusive('}').map(|piece| fill(piece).unwrap_or_else(|| piece.to_owned())).collect()
    }

    fn resolve(&self, written: &str) -> Result<Url, String> {
        if let Some(base_url) = &self.settings.base_url {
            return Ok(base_url.clone());
        }
        if let Some((name, _)) = written.split_once('{').and_then(|(_, rest)| rest.split_once('}')) {
            let name = one_line(name, 80);
            return Err(format!(
                "its server's address needs a value for `{name}`; set it in `variables`, or set `base_url`"
            ));
        }
        let url = match written.starts_with("//") && !is_http(self.location) {
            true => Url::parse(&format!("https:{written}")),
            false => self.location.join(written),
        };
        url.ok().filter(is_http).ok_or_else(|| "its document gives no full http(s) address; set `base_url`".into())
    }
}

pub(crate) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}
