//! One source's share of a snapshot.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use toolcrib_catalog::{Descriptions, Naming, ToolSet};
use toolcrib_config::{Config, Server};
use toolcrib_search::{KeywordIndex, VectorKey, Vectors};
use toolcrib_sources::Functions;
use toolcrib_sources::mcp::{Listing, Upstream};
use toolcrib_sources::skills::Skill;

use crate::Registration;
use crate::enrich::Enriched;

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
}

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
        let mut set = ToolSet::parse(definitions, naming);
        set.describe(descriptions);
        let vector_keys = (0..set.len()).into_par_iter().map(|position| VectorKey::of(set.tool(position))).collect();
        Self { keywords: Arc::new(KeywordIndex::build(&set)), vector_keys, set: Arc::new(set) }
    }
}

/// What the config says of apps and tools, over what their source says of its apps.
pub(crate) fn descriptions(config: &Config, of_source: impl IntoIterator<Item = (String, String)>) -> Descriptions {
    let mut all = Descriptions { apps: of_source.into_iter().collect(), ..Descriptions::default() };
    for (app, settings) in &config.apps {
        all.apps.extend(settings.description.clone().map(|text| (app.clone(), text)));
        for (shown, own) in settings.tools.iter().filter(|(_, own)| own.actions.is_empty()) {
            if let Some(text) = &own.description {
                all.tools
                    .entry(app.clone())
                    .or_default()
                    .insert(own.from.as_ref().unwrap_or(shown).clone(), text.clone());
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
            Kind::File(path) => path.display().to_string(),
            Kind::Functions(functions) => functions.app.clone(),
            Kind::Registered(app, _) => app.clone(),
            Kind::Skills(_) => "skills".into(),
            Kind::Compounds => "compounds".into(),
        }
    }

    pub fn tools(&self) -> &ToolSet {
        &self.indexed.set
    }

    /// What an MCP server has listed.
    pub fn listing(&self) -> Option<&Listing> {
        self.server()?.listing.as_deref()
    }

    pub(crate) fn server(&self) -> Option<&ServerSource> {
        match &self.kind {
            Kind::Server(server) => Some(server),
            _ => None,
        }
    }
}
