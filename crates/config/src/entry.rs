//! A server as it is written under `[servers]`. The entries of every client's file are recast into this form.

use std::num::NonZeroU16;
use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Environment, OAuth, Patterns};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    pub description: Option<String>,
    pub enabled: Option<bool>,

    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<IndexMap<String, String>>,
    pub env_file: Option<String>,
    /// Variables passed on from toolcrib's environment even when it serves many users.
    pub pass_env: Option<Vec<String>>,
    pub cwd: Option<String>,

    pub url: Option<String>,
    pub headers: Option<IndexMap<String, String>>,
    pub transport: Option<Transport>,
    pub oauth: Option<OAuth>,

    pub include_tools: Option<Patterns>,
    pub exclude_tools: Option<Patterns>,
    /// List all its tools, always.
    pub core: Option<bool>,
    /// Whether ids start with the server's name.
    pub prefix: Option<bool>,
    pub read_only: Option<bool>,
    pub trust_hints: Option<bool>,
    pub hold_changes: Option<bool>,
    /// One instance for all users, instead of one each.
    pub shared: Option<bool>,

    pub start_timeout: Option<Span>,
    pub call_timeout: Option<Span>,
    pub idle_timeout: Option<Span>,
    pub max_concurrent: Option<NonZeroU16>,
    pub max_queued: Option<u16>,
}

impl Entry {
    /// An entry from a client's `file`, with its paths made to mean the same in a file elsewhere.
    #[must_use]
    pub fn anchored(self, file: &Path, environment: &Environment) -> Self {
        let anchor = |path: String, base: &Path| {
            if path.starts_with(['$', '~']) { path } else { base.join(path).display().to_string() }
        };
        let is_relative_program = |command: &String| command.starts_with('.') && self.cwd.is_none();
        let project = environment.project_of(file).map(|project| project.display().to_string());
        let pin =
            |text: &mut String| project.iter().for_each(|project| *text = text.replace("${workspaceFolder}", project));
        let mut entry = Self {
            command: self.command.clone().map(|command| {
                if is_relative_program(&command) { anchor(command, &environment.working_folder) } else { command }
            }),
            cwd: self.cwd.clone().map(|cwd| anchor(cwd, &environment.working_folder)),
            env_file: self.env_file.clone().map(|env_file| anchor(env_file, file.parent().unwrap_or(file))),
            ..self
        };
        let Self { command, cwd, env_file, args, env, .. } = &mut entry;
        [command, cwd, env_file]
            .into_iter()
            .flatten()
            .chain(args.iter_mut().flatten())
            .chain(env.iter_mut().flat_map(IndexMap::values_mut))
            .for_each(pin);
        entry
    }

    /// Whether both start the same server, with the same credentials.
    pub fn is_same_server(&self, other: &Self) -> bool {
        let launch = |entry: &Self| {
            (
                entry.command.clone(),
                entry.args.clone().unwrap_or_default(),
                entry.env.clone(),
                entry.url.clone(),
                entry.headers.clone(),
            )
        };
        launch(self) == launch(other)
    }

    /// Hides every tool that `other` hides, too.
    pub fn restrict_to(&mut self, other: &Self) {
        let texts = |patterns: &Option<Patterns>| patterns.clone().map(Vec::<String>::from);
        let mut excluded = texts(&self.exclude_tools).unwrap_or_default();
        excluded.extend(
            texts(&other.exclude_tools)
                .into_iter()
                .flatten()
                .filter(|name| !excluded.contains(name))
                .collect::<Vec<_>>(),
        );
        self.exclude_tools = (!excluded.is_empty()).then(|| excluded.into());
        self.include_tools = match (texts(&self.include_tools), texts(&other.include_tools)) {
            (Some(own), Some(others)) => {
                Some(own.into_iter().filter(|name| others.contains(name)).collect::<Vec<_>>().into())
            }
            (own, others) => own.or(others).map(Patterns::from),
        };
    }

    /// The variables that it takes from toolcrib's environment by name.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        let referred =
            self.headers.iter().flatten().filter_map(|(_, value)| value.split_once("${")?.1.split([':', '}']).next());
        self.pass_env.iter().flatten().map(String::as_str).chain(referred)
    }

    /// This entry, with what it leaves out taken from `base`.
    pub(crate) fn over(self, base: &Self) -> Self {
        let table = |entry: &Self| toml::Table::try_from(entry).unwrap_or_default();
        table(base).into_iter().chain(table(&self)).collect::<toml::Table>().try_into().unwrap_or(self)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Streamable HTTP, or HTTP+SSE if the server turns out to be that old.
    #[default]
    Http,
    Sse,
}

/// A length of time, written as `"90s"` or `"5m"`, or as a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Duration);

impl Span {
    /// `None` unless it is above zero. A year stands for anything longer, so that no deadline overflows.
    pub(crate) fn from_seconds(seconds: f64) -> Option<Self> {
        (seconds > 0.0).then(|| Self(Duration::from_secs_f64(seconds.clamp(0.001, 365.0 * 86_400.0))))
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let seconds = match toml::Value::deserialize(deserializer)? {
            toml::Value::String(text) => humantime::parse_duration(&text).ok().map(|span| span.as_secs_f64()),
            toml::Value::Integer(seconds) => Some(seconds as f64),
            other => other.as_float(),
        };
        seconds
            .and_then(Self::from_seconds)
            .ok_or_else(|| de::Error::custom(r#"expected a time above zero with its unit, such as "30s" or "5m""#))
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}
