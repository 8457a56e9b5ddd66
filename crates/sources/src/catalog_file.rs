//! Tool definitions in a JSON Lines file, with an optional `apps.jsonl` beside it.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::Deserialize;

/// A catalog is held in memory, at about 1 KB a tool.
const MAX_BYTES: u64 = 4 << 30;

pub struct CatalogFile {
    /// UTF-8 without a byte order mark.
    pub text: Bytes,
    pub app_descriptions: HashMap<String, String>,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum CatalogFileError {
    #[error("{0}: there is no such catalog file; check the path")]
    Missing(PathBuf),
    #[error("{0} cannot be read ({1}); check the path and its permissions")]
    Unreadable(PathBuf, io::Error),
    #[error("{0} is over the limit of {limit} GiB; split it", limit = MAX_BYTES >> 30)]
    TooLarge(PathBuf),
    #[error("{0} is compressed; unpack it first, with gunzip")]
    Compressed(PathBuf),
    #[error("{0} is one JSON document, but a catalog has one tool a line; convert it, with `jq -c '.[]'` for a list")]
    NotLines(PathBuf),
}

pub fn apps_file(catalog: &Path) -> PathBuf {
    catalog.with_file_name("apps.jsonl")
}

pub fn read(path: &Path) -> Result<CatalogFile, CatalogFileError> {
    #[derive(Deserialize)]
    struct App {
        app: String,
        description: Option<String>,
    }

    let text = read_utf8(path)?;
    match text.trim_ascii_start() {
        [0x1f, 0x8b, ..] => return Err(CatalogFileError::Compressed(path.into())),
        [b'[', ..] | [b'{', b'\n' | b'\r', ..] => return Err(CatalogFileError::NotLines(path.into())),
        _ => {}
    }
    let mut file = CatalogFile { text, app_descriptions: HashMap::new(), warnings: Vec::new() };
    let apps_path = apps_file(path);
    match read_utf8(&apps_path) {
        Ok(apps) => {
            for (number, span) in toolcrib_catalog::json_lines(&apps) {
                match serde_json::from_slice(&apps[span]) {
                    Ok(App { app, description }) => {
                        drop(file.app_descriptions.insert(app, description.unwrap_or_default()))
                    }
                    Err(_) => file.warnings.push(format!(
                        r#"{}, line {number} is skipped: write one app a line, as {{"app", "description"}}"#,
                        apps_path.display()
                    )),
                }
            }
        }
        Err(CatalogFileError::Missing(_)) => {}
        Err(error) => file.warnings.push(error.to_string()),
    }
    Ok(file)
}

fn read_utf8(path: &Path) -> Result<Bytes, CatalogFileError> {
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES) {
        return Err(CatalogFileError::TooLarge(path.into()));
    }
    let bytes = std::fs::read(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => CatalogFileError::Missing(path.into()),
        _ => CatalogFileError::Unreadable(path.into(), error),
    })?;
    // Bytes that are not UTF-8 are left for the parser, which names their line and keeps the other lines.
    Ok(match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, _)) => encoding.decode(&bytes).0.into_owned().into(),
        None => bytes.into(),
    })
}
