//! One source's share of a snapshot.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use toolcrib_catalog::{Naming, ToolSet};
use toolcrib_config::Server;
use toolcrib_search::{KeywordIndex, VectorKey, Vectors};
use toolcrib_sources::Functions;
use toolcrib_sources::mcp::{Listing, Upstream};

#[derive(Clone)]
pub struct Source {
    pub(crate) kind: Kind,
    pub(crate) indexed: Arc<Indexed>,
    /// `None` until the encoder has looked at this source.
    pub(crate) vectors: Option<Arc<Vectors>>,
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
}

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
    pub fn build(definitions: Bytes, naming: Naming<'_>, describe_app: impl FnMut(&str) -> Option<String>) -> Self {
        let mut set = ToolSet::parse(definitions, naming);
        set.describe_apps(describe_app);
        let vector_keys = (0..set.len()).into_par_iter().map(|position| VectorKey::of(set.tool(position))).collect();
        Self { keywords: Arc::new(KeywordIndex::build(&set)), vector_keys, set: Arc::new(set) }
    }
}

impl Source {
    pub(crate) fn new(kind: Kind, indexed: Indexed) -> Self {
        Self { kind, indexed: Arc::new(indexed), vectors: None, status: Status::Ready, warnings: Vec::new() }
    }

    /// A server's or an app's name, or a file's path.
    pub fn name(&self) -> String {
        match &self.kind {
            Kind::Server(server) => server.settings.name.clone(),
            Kind::File(path) => path.display().to_string(),
            Kind::Functions(functions) => functions.app.clone(),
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
