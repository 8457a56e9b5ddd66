//! A server as it is written under `[servers]`. The entries of every client's file are recast into this form.

use std::num::NonZeroU16;
use std::path::Path;
use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::expand::literal;
use crate::{Environment, OAuth, Patterns, Span};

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
    pub fn anchored(mut self, file: &Path, environment: &Environment) -> Self {
        if self.cwd.is_none() && self.command.as_ref().is_some_and(|command| command.starts_with('.')) {
            anchor(&mut self.command, &environment.working_folder);
        }
        anchor(&mut self.cwd, &environment.working_folder);
        anchor(&mut self.env_file, file.parent().unwrap_or(file));
        if let Some(project) = environment.project_of(file) {
            let Self { command, cwd, env_file, args, env, .. } = &mut self;
            let texts = [command, cwd, env_file].into_iter().flatten().chain(args.iter_mut().flatten());
            for text in texts.chain(env.iter_mut().flat_map(IndexMap::values_mut)) {
                *text = text.replace("${workspaceFolder}", &literal(&project.to_string_lossy()));
            }
        }
        self
    }

    /// Whether both start the same server, in the same folder and with the same credentials.
    pub fn is_same_server(&self, other: &Self) -> bool {
        let launch = |entry: &Self| {
            let Self { command, args, cwd, env, env_file, url, headers, .. } = entry.clone();
            (command, args.unwrap_or_default(), cwd, env, env_file, url, headers)
        };
        launch(self) == launch(other)
    }

    /// Hides every tool that `other` hides, too.
    pub fn restrict_to(&mut self, other: &Self) {
        self.exclude_tools = joined(texts(&self.exclude_tools), texts(&other.exclude_tools)).map(patterns);
        self.include_tools = match (texts(&self.include_tools), texts(&other.include_tools)) {
            (Some(own), Some(others)) => Some(patterns(&own & &others)),
            (own, others) => own.or(others).map(patterns),
        };
    }

    /// The variables that it takes from toolcrib's environment by name.
    pub(crate) fn variables(&self) -> impl Iterator<Item = &str> {
        let referred =
            self.headers.iter().flatten().filter_map(|(_, value)| value.split_once("${")?.1.split([':', '}']).next());
        self.pass_env.iter().flatten().map(String::as_str).chain(referred)
    }

    /// This entry, from a file in `folder`, added to an `imported` one. Its keys win, except that the tables of
    /// variables and of headers, and the lists of passed variables and of excluded tools, are joined.
    pub(crate) fn added_to(mut self, imported: &Self, folder: &Path) -> Self {
        anchor(&mut self.cwd, folder);
        anchor(&mut self.env_file, folder);
        self.env = joined(imported.env.clone(), self.env);
        // HTTP ignores the case of a header's name.
        let is_replaced = |name: &String| self.headers.iter().flatten().any(|(own, _)| own.eq_ignore_ascii_case(name));
        let mut headers = imported.headers.clone();
        headers.iter_mut().for_each(|headers| headers.retain(|name, _| !is_replaced(name)));
        self.headers = joined(headers, self.headers);
        self.pass_env = joined(imported.pass_env.clone(), self.pass_env);
        self.exclude_tools = joined(texts(&imported.exclude_tools), texts(&self.exclude_tools)).map(patterns);
        let table = |entry: &Self| toml::Table::try_from(entry).unwrap_or_default();
        table(imported).into_iter().chain(table(&self)).collect::<toml::Table>().try_into().unwrap_or(self)
    }
}

/// Makes a relative path start from `folder`.
fn anchor(path: &mut Option<String>, folder: &Path) {
    if let Some(path) = path.as_mut().filter(|path| !path.starts_with(['$', '~'])) {
        *path = Path::new(&literal(&folder.to_string_lossy())).join(&path).display().to_string();
    }
}

fn joined<T: IntoIterator + FromIterator<T::Item>>(first: Option<T>, second: Option<T>) -> Option<T> {
    first.into_iter().chain(second).reduce(|first, second| first.into_iter().chain(second).collect())
}

fn texts(patterns: &Option<Patterns>) -> Option<IndexSet<String>> {
    patterns.clone().map(|patterns| Vec::from(patterns).into_iter().collect())
}

fn patterns(texts: IndexSet<String>) -> Patterns {
    Vec::from_iter(texts).into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Transport {
    /// Streamable HTTP, or HTTP+SSE if the server turns out to be that old.
    #[default]
    Http,
    Sse,
}
