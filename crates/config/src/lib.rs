//! Reads `toolcrib.toml`, or an MCP client's own config file, into settings that are ready to use.
//!
//! A fault in the file as a whole is a [`ConfigError`]. A fault in one server's entry only sets that server aside.

mod accounts;
mod api;
mod apps;
mod asking;
pub mod clients;
mod entry;
mod error;
mod expand;
mod file;
mod paths;
mod patterns;
mod schema;
mod secrets;
mod server;
mod settings;
mod span;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub use accounts::{OAuth, Platform, PlatformLogin};
pub use api::ApiSettings;
pub use apps::{AppSettings, Connect, Plan, Tier, ToolSettings};
pub use asking::{Ask, Compound, CompoundCall, Intent, Learning, Selector, SelectorApi};
pub use entry::{Entry, Transport};
pub use error::ConfigError;
pub use expand::Environment;
pub use file::own_entries;
pub use paths::Folders;
pub use patterns::Patterns;
pub use schema::schema;
pub use secrets::Secrets;
pub use server::{Endpoint, Launch, Program, Server, SkipReason, Skipped};
pub use settings::{Audit, EmbeddingEndpoint, Http, Mode, Oidc, Policy, RankerChoice, Results, Search, Tools, Verdict};
use sha2::{Digest, Sha256};
pub use span::Span;

/// Everything that toolcrib runs on.
#[derive(Clone, Default, PartialEq)]
pub struct Config {
    /// The file that this was read from, then those that it imports or takes values from.
    pub files: Vec<PathBuf>,
    /// In the order of the file.
    pub servers: Vec<Server>,
    pub platforms: Vec<Platform>,
    pub apis: Vec<ApiSettings>,
    pub skipped: Vec<Skipped>,
    pub warnings: Vec<String>,
    pub catalogs: Vec<PathBuf>,
    /// Folders that hold skills.
    pub skills: Vec<PathBuf>,
    pub apps: BTreeMap<String, AppSettings>,
    pub plans: BTreeMap<String, Plan>,
    /// For users who have none. Set whenever there are plans.
    pub default_plan: Option<String>,
    /// Where a user connects an app that has no link of its own.
    pub connect_link: Option<String>,
    pub tools: Tools,
    pub ask: Ask,
    pub selectors: BTreeMap<String, Selector>,
    pub intents: Vec<Intent>,
    pub compounds: BTreeMap<String, Compound>,
    pub learning: Learning,
    pub policy: Policy,
    pub search: Search,
    pub results: Results,
    pub http: Http,
    pub audit: Audit,
}

impl Config {
    /// From a `toolcrib.toml` or a client's file. A relative `path` starts from the working folder.
    pub fn load(path: &Path, environment: &Environment) -> Result<Self, ConfigError> {
        file::load(path, environment)
    }
}

/// Tells settings apart without revealing the secrets among them.
fn fingerprint(settings: serde_json::Value) -> String {
    hex::encode(Sha256::digest(settings.to_string()))
}

/// A file's text, whichever Unicode encoding its byte order mark names.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let bytes = std::fs::read(path).map_err(|error| ConfigError::unreadable(path, &error))?;
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (text, ..) => {
            Err(ConfigError::at(path, &text, text.find('\u{FFFD}'), "this is not UTF-8; save the file as UTF-8"))
        }
    }
}
