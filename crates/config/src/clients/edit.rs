//! Edits to config files that keep their comments and layout.

use std::path::Path;

use jsonc_parser::cst::{CstInputValue, CstRootNode};
use toml_edit::{Array, DocumentMut, Item, Table, value};

use super::ClientFile;
use crate::{ConfigError, Entry};

const OWN_ENTRY: &str = "toolcrib";

impl ClientFile {
    /// `text`, which is this file's, with the `moved` servers taken out and an entry that starts toolcrib put in.
    pub fn edited(&self, text: &str, moved: &[&str], command: &str, args: &[String]) -> Result<String, ConfigError> {
        let unexpected =
            |cause: &dyn std::fmt::Display| ConfigError::new(&self.path, format!("cannot be edited: {cause}"));
        if self.is_toml {
            let mut document: DocumentMut = text.parse().map_err(|_| unexpected(&"it is not valid TOML"))?;
            let servers =
                section(&mut document, "mcp_servers").ok_or_else(|| unexpected(&"`mcp_servers` is not a table"))?;
            moved.iter().for_each(|name| drop(servers.remove(name)));
            // Codex passes a server only the variables that its entry names.
            let earlier =
                self.entries.get(OWN_ENTRY).into_iter().chain(moved.iter().filter_map(|name| self.entries.get(*name)));
            let variables: std::collections::BTreeSet<_> = earlier.flatten().flat_map(Entry::variables).collect();
            let mut entry = Table::from_iter([("command", value(command)), ("args", value(Array::from_iter(args)))]);
            entry.extend((!variables.is_empty()).then(|| ("env_vars", value(Array::from_iter(variables)))));
            servers.insert(OWN_ENTRY, Item::Table(entry));
            return Ok(document.to_string());
        }

        let root = CstRootNode::parse(text, &Default::default()).map_err(|error| unexpected(error.kind()))?;
        let servers = self.place.iter().fold(root.object_value_or_set(), |object, key| object.object_value_or_set(key));
        moved.iter().chain([&OWN_ENTRY]).filter_map(|name| servers.get(name)).for_each(|server| server.remove());
        let string = |text: &str| CstInputValue::String(text.to_owned());
        let kind = (self.place.last() == Some(&"servers")).then(|| ("type".to_owned(), string("stdio")));
        let args = CstInputValue::Array(args.iter().map(|arg| string(arg)).collect());
        let fields = kind.into_iter().chain([("command".to_owned(), string(command)), ("args".to_owned(), args)]);
        servers.append(OWN_ENTRY, CstInputValue::Object(fields.collect()));
        Ok(root.to_string())
    }

    /// The entry that starts toolcrib, alone, in this client's syntax.
    pub fn snippet(&self, moved: &[&str], command: &str, args: &[String]) -> Result<String, ConfigError> {
        self.edited(if self.is_toml { "" } else { "{\n}\n" }, moved, command, args)
    }
}

/// The text of a `toolcrib.toml` with these servers added.
pub fn own_file_with(path: &Path, text: &str, servers: &[(&str, &Entry)]) -> Result<String, ConfigError> {
    let unexpected = || ConfigError::new(path, "cannot be edited; `toolcrib doctor` says what is wrong with it");
    let mut document: DocumentMut = text.parse().map_err(|_| unexpected())?;
    let section = section(&mut document, "servers").ok_or_else(unexpected)?;
    for (name, entry) in servers {
        let entry = toml_edit::ser::to_document(entry).map_err(|_| unexpected())?;
        section.insert(name, Item::Table(entry.iter().map(|(key, item)| (key, item.clone())).collect()));
    }
    Ok(document.to_string())
}

fn section<'a>(document: &'a mut DocumentMut, key: &str) -> Option<&'a mut dyn toml_edit::TableLike> {
    let mut headless = Table::new();
    headless.set_implicit(true);
    document.entry(key).or_insert(Item::Table(headless)).as_table_like_mut()
}
