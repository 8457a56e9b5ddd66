//! Variables in config values: `${NAME}`, `${NAME:-default}`, and the forms that editors add.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use url::Url;

use crate::Secrets;

/// What a config's meaning depends on, besides its text.
#[derive(Clone, Default)]
pub struct Environment {
    pub variables: HashMap<String, String>,
    pub home: PathBuf,
    pub working_folder: PathBuf,
}

impl Environment {
    /// That of this process.
    pub fn current() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        Self {
            variables: std::env::vars_os().filter_map(text).collect(),
            home: dirs::home_dir().unwrap_or_default(),
            working_folder: std::env::current_dir().unwrap_or_default(),
        }
    }

    /// The project that an editor's file belongs to, unless it is the user's own.
    pub(crate) fn project_of<'a>(&self, file: &'a Path) -> Option<&'a Path> {
        let folder =
            file.parent().filter(|folder| [".vscode", ".cursor", ".zed"].iter().any(|name| folder.ends_with(name)))?;
        folder.parent().filter(|project| *project != self.home)
    }

    /// A path as written in a file that lies in `folder`.
    pub(crate) fn path(&self, written: &str, folder: &Path) -> PathBuf {
        match Path::new(written).strip_prefix("~") {
            Ok(rest) => self.home.join(rest),
            Err(_) => folder.join(written),
        }
    }
}

/// A value that expands to exactly this text.
pub(crate) fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

/// Expands the values of one entry.
pub(crate) struct Expander<'a> {
    pub environment: &'a Environment,
    /// The file that the entry is in.
    pub file: &'a Path,
    /// Clients start a server despite an unset variable, so their files must still work.
    pub is_lenient: bool,
    pub unset: Vec<String>,
    pub files: Vec<PathBuf>,
    pub secrets: Secrets,
}

impl<'a> Expander<'a> {
    /// For an entry of `toolcrib.toml`.
    pub fn new(environment: &'a Environment, file: &'a Path) -> Self {
        Self { environment, file, is_lenient: false, unset: Vec::new(), files: Vec::new(), secrets: Secrets::default() }
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(Path::new(""))
    }

    /// What a variable gives is never expanded again.
    pub fn expand(&mut self, written: &str) -> Result<String, String> {
        let mut text = String::new();
        let mut rest = written;
        while let Some((before, after)) = rest.split_once("${") {
            match (before.strip_suffix('$'), after.split_once('}')) {
                (None, Some((reference, after))) => {
                    text += before;
                    text += &self.value(reference)?;
                    rest = after;
                }
                (escaped, _) => {
                    text += escaped.unwrap_or(before);
                    text += "${";
                    rest = after;
                }
            }
        }
        Ok(text + rest)
    }

    /// An empty value, such as `${KEY:-}` gives, counts as none.
    pub fn table(&mut self, written: &IndexMap<String, String>) -> Result<Vec<(String, String)>, String> {
        let mut pairs = Vec::new();
        for (name, value) in written {
            let value = self.expand(value)?.trim().to_owned();
            pairs.extend((!value.is_empty()).then(|| (name.clone(), value)));
        }
        Ok(pairs)
    }

    /// A [`table`](Self::table) whose values are all secrets.
    pub fn secret_table(&mut self, written: &IndexMap<String, String>) -> Result<Vec<(String, String)>, String> {
        self.table(written).inspect(|pairs| pairs.iter().for_each(|(_, secret)| self.secrets.add(secret)))
    }

    /// The HTTP address that is written under `key`.
    pub fn address(&mut self, key: &str, written: &str) -> Result<Url, String> {
        let url = Url::parse(&self.expand(written)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| format!("its `{key}` is not an http:// or https:// address"))?;
        self.secrets.add_named("", url.as_str());
        Ok(url)
    }

    fn value(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) =
            reference.split_once(":-").map_or((reference, None), |(name, default)| (name, Some(default)));
        let shown = |path: &Path| Ok(path.display().to_string());
        let (kind, argument) = name.split_once(':').unwrap_or(("", name));
        let variable = match (kind, argument) {
            ("", "userHome") => return shown(&self.environment.home),
            ("", "configFolder") => return shown(self.folder()),
            ("", "workspaceFolder" | "workspaceRoot") => return shown(self.workspace()),
            ("", "workspaceFolderBasename") => {
                return shown(Path::new(self.workspace().file_name().unwrap_or_default()));
            }
            ("", "pathSeparator" | "/") => return Ok(std::path::MAIN_SEPARATOR.into()),
            ("file", path) => {
                let path = self.environment.path(path, self.folder());
                let text = crate::read_text(&path).map_err(|error| error.to_string())?;
                self.files.push(path);
                self.secrets.add(&text);
                return Ok(text.trim().to_owned());
            }
            ("input", id) => {
                format!("TOOLCRIB_INPUT_{}", id.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_"))
            }
            ("" | "env", name) => name.to_owned(),
            _ if self.is_lenient => return Ok(format!("${{{reference}}}")),
            _ => return Err(format!("`${{{kind}:…}}` is not a kind of variable; write `$${{` for a literal `${{`")),
        };
        match (
            self.environment.variables.get(&variable).filter(|value| default.is_none() || !value.is_empty()),
            default,
        ) {
            (Some(value), _) => {
                self.secrets.add_named(if kind == "input" { "SECRET" } else { &variable }, value);
                Ok(value.clone())
            }
            (None, Some(default)) => Ok(default.to_owned()),
            (None, None) if kind == "input" => {
                Err(format!("it needs the input `{argument}`, which only its editor can ask for; set {variable}"))
            }
            (None, None) if !self.is_lenient => {
                Err(format!("the variable {variable} is not set; set it, or write `${{{variable}:-default}}`"))
            }
            (None, None) => {
                self.unset.push(variable);
                // Editors put nothing in its place. Claude Code leaves the reference, which a shell may still expand.
                Ok(if kind == "env" { String::new() } else { format!("${{{reference}}}") })
            }
        }
    }

    fn workspace(&self) -> &Path {
        self.environment.project_of(self.file).unwrap_or(&self.environment.working_folder)
    }
}
