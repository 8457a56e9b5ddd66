//! One source's share of a snapshot.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use toolcrib_catalog::{Descriptions, Naming, ToolSet};
use toolcrib_config::{ApiSettings, Config, Server};
use toolcrib_search::{KeywordIndex, VectorKey, Vectors};
use toolcrib_sources::Functions;
use toolcrib_sources::mcp::{Listing, Upstream};
use toolcrib_sources::openapi::Api;
use toolcrib_sources::platforms::{App, Platform};
use toolcrib_sources::skills::Skill;

use crate::Registration;
use crate::enrich::Enriched;

/// A server, an API, a file or the like, with its tools as one snapshot has them.
#[derive(Clone)]
pub struct Source {
    pub(crate) kind: Kind,
    pub(crate) indexed: Arc<Indexed>,
    /// `None` until the encoder has looked at this source.
    pub(crate) vectors: Option<Arc<Vectors>>,
    /// `None` unless some of its tools have example requests.
    pub(crate) examples: Option<Enriched>,
    pub status: Status,
    /// Tools that were set aside, lists that were cut, and the like.
    pub warnings: Vec<String>,
}

#[derive(Clone)]
pub(crate) enum Kind {
    Server(ServerSource),
    Platform(PlatformPart),
    Api(ApiSource),
    /// Its tools can be found, but only a harness can run them.
    File(PathBuf),
    Functions(Arc<Functions>),
    /// An app, by its name, whose tools a harness runs itself.
    Registered(String, Arc<Registration>),
    Skills(Arc<Vec<Skill>>),
    /// Those in the config.
    Compounds,
}

pub(crate) const SKILLS_APP: &str = "skill";

#[derive(Clone)]
pub(crate) struct ServerSource {
    pub settings: Arc<Server>,
    pub upstream: Arc<Upstream>,
    /// `None` until the server has been listed, now or in an earlier run.
    pub listing: Option<Arc<Listing>>,
    /// Names of tools that are new or changed, and not yet approved.
    pub held: BTreeSet<String>,
    /// Whether it has refused to be listed without an account.
    pub wants_sign_in: bool,
}

/// A platform's list of apps, or the actions of one of them.
#[derive(Clone)]
pub(crate) struct PlatformPart {
    pub platform: Arc<dyn Platform>,
    /// `None` for the list.
    pub app: Option<String>,
    pub apps: Arc<[App]>,
    /// Of the listing that it was made from.
    pub hash: Option<u128>,
    /// `None` while it is being fetched.
    pub due_at: Option<tokio::time::Instant>,
}

impl PlatformPart {
    pub fn new(platform: Arc<dyn Platform>, app: Option<String>) -> Self {
        Self { platform, app, apps: Arc::default(), hash: None, due_at: None }
    }

    pub fn is(&self, platform: &Arc<dyn Platform>, app: Option<&str>) -> bool {
        Arc::ptr_eq(&self.platform, platform) && self.app.as_deref() == app
    }

    pub fn name(&self) -> String {
        let platform = self.platform.settings().name();
        self.app.as_ref().map_or(platform.into(), |app| format!("{platform}/{app}"))
    }
}

/// Stands in the catalog for an app whose tools are not known until it is connected, so that a search can lead to it.
pub(crate) fn placeholder(app: &str, title: &str, description: &str) -> serde_json::Value {
    serde_json::json!({"app": app, "name": format!("{title} (app)"), "description": description})
}

#[derive(Clone)]
pub(crate) struct ApiSource {
    pub settings: Arc<ApiSettings>,
    /// `None` until its document has been read.
    pub api: Option<Arc<Api>>,
}

/// How the last listing of a source went. One that has failed keeps the tools that it had.
#[derive(Clone, Debug, PartialEq)]
pub enum Status {
    /// Being asked for its tools, which someone may be waiting for.
    Listing,
    Ready,
    Failed(String),
}

/// A source's tools, with all that can be worked out from them alone.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Indexed {
    pub set: Arc<ToolSet>,
    pub keywords: Arc<KeywordIndex>,
    pub vector_keys: Vec<VectorKey>,
}

impl Indexed {
    pub fn build(definitions: Bytes, naming: Naming<'_>, descriptions: &Descriptions) -> Self {
        Self::default().revise(definitions, naming, descriptions)
    }

    /// As [`build`](Self::build), but only the tools that differ from those of `self` are read.
    pub fn revise(&self, definitions: Bytes, naming: Naming<'_>, descriptions: &Descriptions) -> Self {
        let set = self.set.revise(definitions, naming, descriptions);
        let origins = set.positions_in(&self.set);
        let key = |(at, origin): (usize, &Option<usize>)| {
            origin.map_or_else(|| VectorKey::of(set.tool(at)), |origin| self.vector_keys[origin])
        };
        let vector_keys = origins.par_iter().enumerate().map(key).collect();
        Self { keywords: Arc::new(self.keywords.revise(&set, &origins)), vector_keys, set: Arc::new(set) }
    }
}

/// What the config says of apps and tools, over what their source says of its apps.
pub(crate) fn descriptions(config: &Config, of_source: impl IntoIterator<Item = (String, String)>) -> Descriptions {
    let mut all = Descriptions { apps: of_source.into_iter().collect(), ..Descriptions::default() };
    for (app, settings) in &config.apps {
        all.apps.extend(settings.description.clone().map(|text| (app.clone(), text)));
        all.keep_spellings.extend((!settings.respell).then(|| app.clone()));
        for (shown, own) in settings.tools.iter().filter(|(_, own)| own.actions.is_empty()) {
            let schema = own.input_schema.as_ref().map(|schema| serde_json::json!(schema).to_string());
            for (texts, text) in [(&mut all.tools, own.description.clone()), (&mut all.schemas, schema)] {
                if let Some(text) = text {
                    texts.entry(app.clone()).or_default().insert(own.from.as_ref().unwrap_or(shown).clone(), text);
                }
            }
        }
    }
    all
}

/// One JSON object a line, from definitions that may have been pretty-printed.
pub(crate) fn as_lines(definitions: &[toolcrib_mcp::Json]) -> Bytes {
    definitions.iter().map(|tool| tool.get().replace(['\n', '\r'], " ")).collect::<Vec<_>>().join("\n").into()
}

impl Source {
    pub(crate) fn new(kind: Kind, indexed: Indexed) -> Self {
        Self {
            kind,
            indexed: Arc::new(indexed),
            vectors: None,
            examples: None,
            status: Status::Ready,
            warnings: Vec::new(),
        }
    }

    pub(crate) fn lacks_vectors(&self) -> bool {
        self.vectors.is_none() || self.examples.as_ref().is_some_and(|examples| examples.vectors.is_none())
    }

    pub(crate) fn drop_vectors(&mut self) {
        self.vectors = None;
        self.examples.iter_mut().for_each(|examples| examples.vectors = None);
    }

    /// A server's or an app's name, or a file's path.
    pub fn name(&self) -> String {
        match &self.kind {
            Kind::Server(server) => server.settings.name.clone(),
            Kind::Platform(part) => part.name(),
            Kind::Api(api) => api.settings.name.clone(),
            Kind::File(path) => path.display().to_string(),
            Kind::Functions(functions) => functions.app.clone(),
            Kind::Registered(app, _) => app.clone(),
            Kind::Skills(_) => "skills".into(),
            Kind::Compounds => "compounds".into(),
        }
    }

    /// What kind of source it is, in a word.
    pub fn kind_name(&self) -> &'static str {
        match &self.kind {
            Kind::Server(_) => "mcp",
            Kind::Api(_) => "openapi",
            Kind::Platform(part) => part.platform.settings().name(),
            Kind::File(_) => "catalog",
            Kind::Functions(_) => "functions",
            Kind::Registered(..) => "registered",
            Kind::Skills(_) => "skills",
            Kind::Compounds => "compounds",
        }
    }

    /// Whether what it has in the catalog stands for apps, and cannot be called.
    pub fn has_placeholders(&self) -> bool {
        self.server().is_some_and(|server| server.listing.is_none())
            || self.platform().is_some_and(|part| part.app.is_none())
    }

    pub(crate) fn platform(&self) -> Option<&PlatformPart> {
        match &self.kind {
            Kind::Platform(part) => Some(part),
            _ => None,
        }
    }

    pub fn tools(&self) -> &ToolSet {
        &self.indexed.set
    }

    /// What an MCP server has listed.
    pub fn listing(&self) -> Option<&Listing> {
        self.server()?.listing.as_deref()
    }

    /// Whether it is a server or an API whose tools are not known yet.
    pub(crate) fn is_unlisted(&self) -> bool {
        self.server().is_some_and(|server| server.listing.is_none()) || self.api().is_some_and(|api| api.api.is_none())
    }

    pub(crate) fn api(&self) -> Option<&ApiSource> {
        match &self.kind {
            Kind::Api(api) => Some(api),
            _ => None,
        }
    }

    pub(crate) fn server(&self) -> Option<&ServerSource> {
        match &self.kind {
            Kind::Server(server) => Some(server),
            _ => None,
        }
    }
}
