//! Faults in a config file. No message quotes the file, since its lines may hold secrets.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;
use toolcrib_catalog::text::nearest;

/// Why a file cannot be used at all.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{}: {message}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ConfigError {
    pub path: PathBuf,
    pub line: Option<usize>,
    pub message: String,
}

impl ConfigError {
    pub(crate) fn new(path: &Path, message: impl Into<String>) -> Self {
        Self { path: path.into(), line: None, message: message.into() }
    }

    pub(crate) fn at(path: &Path, text: &str, offset: Option<usize>, message: impl Into<String>) -> Self {
        let line = offset.map(|offset| 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count());
        Self { line, ..Self::new(path, message) }
    }

    pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::new(path, "there is no such file; check the path"),
            _ => Self::new(path, format!("cannot be read ({error}); check the path and its permissions")),
        }
    }

    pub(crate) fn from_toml(path: &Path, text: &str, error: &toml::de::Error) -> Self {
        Self::at(path, text, error.span().map(|span| span.start), reword(error.message()))
    }
}

/// A deserialiser's message with the nearest known name added, and any quoted value left out.
pub(crate) fn reword(message: &str) -> String {
    static QUOTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?s)string ".*""#).expect("the pattern is valid"));
    let mut names = message.split('`').skip(1).step_by(2);
    let kind = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(start, _)| message.starts_with(start));
    match (kind, names.next()) {
        (Some((_, kind)), Some(given)) => match nearest(given, names.clone()) {
            Some(meant) => format!("unknown {kind} `{given}`; did you mean `{meant}`?"),
            None => format!("unknown {kind} `{given}`; use one of {}", names.collect::<Vec<_>>().join(", ")),
        },
        _ => QUOTED.replace(message.trim(), "a string").into_owned(),
    }
}
