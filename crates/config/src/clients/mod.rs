//! The config files of MCP clients: where they are, what they say, and how to point them at toolcrib.

mod edit;
mod locate;
mod recast;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::Value;

pub use self::edit::own_file_with;
pub use self::locate::{KnownClient, known_clients};
use self::recast::Dialect;
use crate::{ConfigError, Entry, Environment};

/// Claude, Cursor, Gemini CLI and Windsurf; VS Code; Zed; Codex.
pub(crate) const SERVER_KEYS: [&str; 4] = ["mcpServers", "servers", "context_servers", "mcp_servers"];

/// The servers in a client's file.
pub struct ClientFile {
    pub path: PathBuf,
    /// Each server in toolcrib's own terms, or why it cannot be put in them.
    pub entries: IndexMap<String, Result<Entry, String>>,
    /// The names among `entries` that hold only for the working folder.
    pub project_only: Vec<String>,
    pub(crate) has_servers_key: bool,
    /// The keys that lead to the servers.
    place: Vec<&'static str>,
    is_toml: bool,
}

fn is_json(path: &Path, text: &str) -> bool {
    path.extension().is_some_and(|extension| extension == "json" || extension == "jsonc")
        || text.trim_start().starts_with(['{', '/'])
}

/// As opposed to a `toolcrib.toml`.
pub(crate) fn is_client_file(path: &Path, text: &str) -> bool {
    let is_codex = || text.parse::<toml::Table>().is_ok_and(|table| table.contains_key("mcp_servers"));
    is_json(path, text) || (!path.ends_with("toolcrib.toml") && (path.ends_with(".codex/config.toml") || is_codex()))
}

impl ClientFile {
    /// Fails only for a fault in the file as a whole. `path` says which client's dialect `text` is in.
    pub fn parse(path: &Path, text: &str, environment: &Environment) -> Result<Self, ConfigError> {
        let is_toml = !is_json(path, text);
        let root: Value = if is_toml {
            toml::from_str(text).map_err(|error| ConfigError::from_toml(path, text, &error))?
        } else {
            jsonc_parser::parse_to_serde_value(text, &Default::default()).map_err(|error| {
                ConfigError::at(
                    path,
                    text,
                    Some(error.range().start),
                    format!("this is not valid JSON: {}", error.kind()),
                )
            })?
        };

        // Older VS Code keeps its servers in its settings, under `mcp`.
        let (holder, mut place) =
            if root["mcp"]["servers"].is_object() { (&root["mcp"], vec!["mcp"]) } else { (&root, vec![]) };
        let keys: Vec<_> = SERVER_KEYS.into_iter().filter(|key| holder.get(key).is_some()).collect();
        if let Some(key) = keys.iter().find(|key| !holder[key].is_object()) {
            return Err(ConfigError::new(path, format!("`{key}` must be an object with a field for each server")));
        }
        place.push(keys.first().copied().unwrap_or(if is_toml { "mcp_servers" } else { "mcpServers" }));

        // Claude Code keeps each project's servers in the user's file.
        let project = environment.working_folder.ancestors().find_map(|folder| root["projects"].get(folder.to_str()?));
        let project = project.unwrap_or(&Value::Null);
        let of_project = || project["mcpServers"].as_object().into_iter().flatten();

        let has = |list: &Value, name: &str| list.as_array().is_some_and(|names| names.iter().any(|each| each == name));
        let is_switched_off = |name: &str| {
            let lists = [&root["mcp"]["excluded"], &root["disabledMcpServers"], &project["disabledMcpServers"]];
            lists.into_iter().any(|list| has(list, name))
                || (root["mcp"]["allowed"].is_array() && !has(&root["mcp"]["allowed"], name))
        };
        let servers: Vec<_> =
            keys.iter().filter_map(|key| holder[key].as_object()).flatten().chain(of_project()).collect();
        let dialect = Dialect::detect(path, is_toml, servers.iter().map(|(_, server)| *server), &holder["inputs"]);
        let entries = servers.into_iter().map(|(name, server)| {
            let enabled = is_switched_off(name).then_some(false);
            let entry = dialect.recast(server).map(|entry| Entry { enabled: enabled.or(entry.enabled), ..entry });
            (name.clone(), entry)
        });
        Ok(Self {
            path: path.into(),
            entries: entries.collect(),
            project_only: of_project().map(|(name, _)| name.clone()).collect(),
            has_servers_key: !keys.is_empty() || root["projects"].is_object(),
            place,
            is_toml,
        })
    }
}
