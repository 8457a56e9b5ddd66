//! A server as it is written under `[servers]`. The entries of every client's file are recast into this form.

use std::borrow::Cow;
use std::num::NonZeroU16;
use std::path::Path;
use std::time::Duration;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Environment, OAuth, Patterns};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Entry {
    /// What the app is for, shown by `load_skill`.
    pub description: Option<String>,
    /// Whether the server is used.
    #[schemars(extend("default" = Entry::ENABLED))]
    pub enabled: Option<bool>,

    /// The program. Without `args`, it may be a whole command line; no shell is run.
    pub command: Option<String>,
    /// The program's arguments.
    pub args: Option<Vec<String>>,
    /// A table of variables for [its environment](reliability.md#the-environment-of-a-server). It wins over `env_file`.
    pub env: Option<IndexMap<String, String>>,
    /// A file of `NAME=value` lines for its environment. It wins over `pass_env`.
    pub env_file: Option<String>,
    /// Names of variables to pass on from toolcrib's environment, even when it serves many users.
    pub pass_env: Option<Vec<String>>,
    /// The program's working folder. Default: toolcrib's own.
    pub cwd: Option<String>,

    /// A remote server.
    pub url: Option<String>,
    /// A table of headers to send to it.
    pub headers: Option<IndexMap<String, String>>,
    /// `"http"` tries Streamable HTTP and then HTTP+SSE; `"sse"` tries only the latter.
    #[schemars(extend("default" = Transport::default()))]
    pub transport: Option<Transport>,
    /// How users [sign in](accounts.md#oauth) to it. Default: discovered.
    pub oauth: Option<OAuth>,

    /// Patterns of the server's own tool names, to offer. Default: all.
    pub include_tools: Option<Patterns>,
    /// Patterns of the server's own tool names, to leave out.
    pub exclude_tools: Option<Patterns>,
    /// Always list its tools.
    #[schemars(extend("default" = Entry::CORE))]
    pub core: Option<bool>,
    /// Start its ids with `NAME__`.
    #[schemars(extend("default" = Entry::PREFIX))]
    pub prefix: Option<bool>,
    /// Count its tools as [read-only](policy.md#read-only-hints), unless they are marked destructive.
    #[schemars(extend("default" = Entry::READ_ONLY))]
    pub read_only: Option<bool>,
    /// Believe its [read-only hints](policy.md#read-only-hints).
    #[schemars(extend("default" = Entry::TRUST_HINTS))]
    pub trust_hints: Option<bool>,
    /// [Withhold changed tools](policy.md#changed-definitions) until they are approved.
    #[schemars(extend("default" = Entry::HOLD_CHANGES))]
    pub hold_changes: Option<bool>,
    /// Run [one instance for all users](http.md#server-instances), instead of one each.
    #[schemars(extend("default" = Entry::SHARED))]
    pub shared: Option<bool>,

    /// The time for the handshake, and for each page of its lists.
    #[schemars(extend("default" = Entry::START_TIMEOUT))]
    pub start_timeout: Option<Span>,
    /// The time that a call may go without an answer or progress.
    #[schemars(extend("default" = Entry::CALL_TIMEOUT))]
    pub call_timeout: Option<Span>,
    /// Stop the server after this long without a call.
    pub idle_timeout: Option<Span>,
    /// Calls that run at one time on each instance.
    #[schemars(extend("default" = Entry::MAX_CONCURRENT))]
    pub max_concurrent: Option<NonZeroU16>,
    /// Calls that wait on each instance.
    #[schemars(extend("default" = Entry::MAX_QUEUED))]
    pub max_queued: Option<u16>,
}

/// The defaults stand apart from the fields, since an entry that adds to another must tell unset from set.
impl Entry {
    pub(crate) const ENABLED: bool = true;
    pub(crate) const CORE: bool = false;
    pub(crate) const PREFIX: bool = true;
    pub(crate) const READ_ONLY: bool = false;
    pub(crate) const TRUST_HINTS: bool = true;
    pub(crate) const HOLD_CHANGES: bool = false;
    pub(crate) const SHARED: bool = false;
    pub(crate) const START_TIMEOUT: Span = Span(Duration::from_secs(120));
    pub(crate) const CALL_TIMEOUT: Span = Span(Duration::from_secs(300));
    pub(crate) const MAX_CONCURRENT: u16 = 64;
    pub(crate) const MAX_QUEUED: u16 = 256;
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "number"], "exclusiveMinimum": 0})
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}
