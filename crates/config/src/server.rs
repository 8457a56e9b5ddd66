//! A server that is ready to start: its variables expanded and its defaults filled in.

use std::path::{Path, PathBuf};
use std::time::Duration;

use url::Url;

use crate::expand::Expander;
use crate::{Entry, Environment, OAuth, Patterns, Secrets, Transport};

/// The settings are those of its [`Entry`]. It has no `Debug`, since it holds secrets.
#[derive(Clone, PartialEq)]
pub struct Server {
    pub name: String,
    pub description: String,
    pub launch: Launch,
    pub secrets: Secrets,

    pub include_tools: Option<Patterns>,
    pub exclude_tools: Patterns,
    pub core: bool,
    pub prefix: bool,
    pub read_only: bool,
    pub trust_hints: bool,
    pub hold_changes: bool,
    pub shared: bool,

    pub start_timeout: Duration,
    pub call_timeout: Duration,
    pub idle_timeout: Option<Duration>,
    pub max_concurrent: usize,
    pub max_queued: usize,
}

/// How a server is reached.
#[derive(Clone, PartialEq)]
pub enum Launch {
    Program(Program),
    Endpoint(Endpoint),
}

/// A server that toolcrib starts, and speaks to on its stdio.
#[derive(Clone, PartialEq)]
pub struct Program {
    pub command: String,
    pub args: Vec<String>,
    pub env: Vec<(String, String)>,
    pub cwd: Option<PathBuf>,
}

/// A remote server.
#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub transport: Transport,
    pub oauth: Option<Box<OAuth>>,
}

/// What an entry refers to outside its file.
pub(crate) struct Reads {
    /// Variables that are not set.
    pub unset: Vec<String>,
    pub files: Vec<PathBuf>,
}

/// An entry that is not run.
#[derive(Clone, Debug, PartialEq)]
pub struct Skipped {
    pub name: String,
    pub reason: SkipReason,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SkipReason {
    #[error("it is disabled")]
    Disabled,
    #[error("it starts toolcrib itself")]
    IsToolcrib,
    #[error("{0}")]
    Broken(String),
}

impl Server {
    /// A server with default settings.
    pub fn new(name: &str, launch: Launch) -> Self {
        Self::with_settings(name, launch, Secrets::default(), &Entry::default())
    }

    fn with_settings(name: &str, launch: Launch, secrets: Secrets, entry: &Entry) -> Self {
        Self {
            name: name.to_owned(),
            description: entry.description.clone().unwrap_or_default(),
            launch,
            secrets,
            include_tools: entry.include_tools.clone(),
            exclude_tools: entry.exclude_tools.clone().unwrap_or_default(),
            core: entry.core.unwrap_or(Entry::CORE),
            prefix: entry.prefix.unwrap_or(Entry::PREFIX),
            read_only: entry.read_only.unwrap_or(Entry::READ_ONLY),
            trust_hints: entry.trust_hints.unwrap_or(Entry::TRUST_HINTS),
            hold_changes: entry.hold_changes.unwrap_or(Entry::HOLD_CHANGES),
            shared: entry.shared.unwrap_or(Entry::SHARED),
            start_timeout: entry.start_timeout.unwrap_or(Entry::START_TIMEOUT).0,
            call_timeout: entry.call_timeout.unwrap_or(Entry::CALL_TIMEOUT).0,
            idle_timeout: entry.idle_timeout.map(|span| span.0),
            max_concurrent: entry.max_concurrent.map_or(Entry::MAX_CONCURRENT, u16::from).into(),
            max_queued: entry.max_queued.unwrap_or(Entry::MAX_QUEUED).into(),
        }
    }

    /// The server that an entry would give if it stood in a `toolcrib.toml` at `file`.
    pub fn from_own_entry(
        name: &str,
        entry: &Entry,
        file: &Path,
        environment: &Environment,
    ) -> Result<Self, SkipReason> {
        Self::resolve(name, entry, file, false, environment).map(|(server, _)| server)
    }

    pub(crate) fn resolve(
        name: &str,
        entry: &Entry,
        file: &Path,
        is_lenient: bool,
        environment: &Environment,
    ) -> Result<(Self, Reads), SkipReason> {
        if !entry.enabled.unwrap_or(Entry::ENABLED) {
            return Err(SkipReason::Disabled);
        }
        let mut expander = Expander { is_lenient, ..Expander::new(environment, file) };
        let launch = match (&entry.command, &entry.url) {
            _ if name.trim().is_empty() => Err("it has no name; give it one".into()),
            (Some(command), None) => program(command, entry, &mut expander).map(Launch::Program),
            (None, Some(url)) => endpoint(url, entry, &mut expander).map(Launch::Endpoint),
            (Some(_), Some(_)) => Err("it has both a `command` and a `url`; keep one".into()),
            (None, None) => Err("it has neither a `command` nor a `url`; add one".into()),
        };
        match launch.map_err(SkipReason::Broken)? {
            Launch::Program(program) if program.starts_toolcrib() => Err(SkipReason::IsToolcrib),
            launch => Ok((
                Self::with_settings(name, launch, expander.secrets, entry),
                Reads { unset: expander.unset, files: expander.files },
            )),
        }
    }

    /// Whether the server's own allow and deny lists let this tool through.
    pub fn offers(&self, tool_name: &str) -> bool {
        self.include_tools.as_ref().is_none_or(|included| included.matches(tool_name))
            && !self.exclude_tools.matches(tool_name)
    }

    /// Whether a process started for `other` may be kept for this.
    pub fn runs_like(&self, other: &Self) -> bool {
        let limits = |server: &Self| {
            let Self { shared, start_timeout, call_timeout, idle_timeout, max_concurrent, max_queued, .. } = *server;
            (shared, start_timeout, call_timeout, idle_timeout, max_concurrent, max_queued)
        };
        self.launch == other.launch && limits(self) == limits(other)
    }

    /// Changes whenever the server might list something else. It does not reveal the secrets that go into it.
    pub fn fingerprint(&self) -> String {
        let launch = match &self.launch {
            // `node server.js` is another program in another folder.
            Launch::Program(program) => {
                serde_json::json!([program.command, program.args, program.env, program.folder().to_string_lossy()])
            }
            Launch::Endpoint(endpoint) => serde_json::json!([endpoint.url.as_str(), endpoint.headers]),
        };
        crate::fingerprint(launch)
    }
}

impl Endpoint {
    /// A server that is sent headers has its credentials in them, unless the config says otherwise.
    pub fn may_sign_in(&self) -> bool {
        self.oauth.is_some() || self.headers.is_empty()
    }
}

impl Program {
    /// The working folder, where it is set or the command line names a file in it.
    fn folder(&self) -> PathBuf {
        let is_here = |word: &String| Path::new(word).is_relative() && Path::new(word).exists();
        let inherited = || self.args.iter().chain([&self.command]).any(is_here).then(std::env::current_dir)?.ok();
        self.cwd.clone().or_else(inherited).unwrap_or_default()
    }

    /// Directly, or through a launcher such as `uvx`. A wrapper script is caught later, by toolcrib itself.
    fn starts_toolcrib(&self) -> bool {
        let is_toolcrib = |word: &str| {
            word.rsplit(['/', '\\']).next().and_then(|file| file.split(['@', '.', '=']).next()) == Some("toolcrib")
        };
        let words: Vec<_> = self.args.iter().flat_map(|arg| arg.split_whitespace()).collect();
        is_toolcrib(&self.command)
            || words.iter().position(|word| is_toolcrib(word)).is_some_and(|at| words[at..].contains(&"serve"))
    }
}

fn program(command: &str, entry: &Entry, expander: &mut Expander<'_>) -> Result<Program, String> {
    let environment = expander.environment;
    let passed = entry.pass_env.iter().flatten().filter_map(|name| environment.variables.get_key_value(name));
    let mut env: Vec<_> = passed.map(|(name, value)| (name.clone(), value.clone())).collect();
    if let Some(file) = &entry.env_file {
        let file = environment.path(&expander.expand(file)?, expander.folder());
        let text = crate::read_text(&file).map_err(|error| error.to_string())?;
        env.extend(env_file(&text).map_err(|line| format!("{}, line {line} is not NAME=value", file.display()))?);
        expander.files.push(file);
    }
    for (name, value) in entry.env.iter().flatten() {
        env.push((name.clone(), expander.expand(value)?));
    }
    let mut args = entry.args.iter().flatten().map(|arg| expander.expand(arg)).collect::<Result<Vec<_>, _>>()?;
    let mut command = expander.expand(command)?;

    // A client's relative paths start from the folder that the client runs in; ours start from the config file.
    let base = if expander.is_lenient { environment.working_folder.clone() } else { expander.folder().to_owned() };
    let cwd = entry.cwd.as_ref().map(|cwd| expander.expand(cwd)).transpose()?.map(|cwd| environment.path(&cwd, &base));
    let as_path = |command: &str| environment.path(command, cwd.as_ref().unwrap_or(&base));
    // Cursor takes a whole command line here.
    if entry.args.is_none()
        && command.contains(' ')
        && !as_path(&command).exists()
        && let Some([program, rest @ ..]) = shlex::split(&command).as_deref()
    {
        (command, args) = (program.clone(), rest.to_vec());
    }
    if command.contains('/') {
        command = as_path(&command).display().to_string();
    }
    if command.split_once('=').is_some_and(|(name, _)| !name.contains('/')) {
        return Err("its `command` starts with NAME=value; put variables under `env`".into());
    }

    let inherited = environment.variables.iter();
    for (name, value) in env.iter().map(|(name, value)| (name, value)).chain(inherited) {
        expander.secrets.add_named(name, value);
    }
    for (at, arg) in args.iter().enumerate() {
        let flag = args[..at].last().filter(|flag| flag.starts_with('-')).map_or("", String::as_str);
        expander.secrets.add_named(flag, arg);
        arg.split_once(['=', ':']).into_iter().for_each(|(name, value)| expander.secrets.add_named(name, value));
    }
    Ok(Program { command, args, env, cwd })
}

/// Values are taken as they stand: a `$` in a password is no variable. The error is a line's number.
fn env_file(text: &str) -> Result<Vec<(String, String)>, usize> {
    let lines = (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
    let pair = |(number, line): (usize, &str)| {
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=').ok_or(number)?;
        let value = value.trim();
        let value = match value.chars().next().filter(|first| ['"', '\''].contains(first)) {
            Some(quote) => value[1..].rsplit_once(quote).ok_or(number)?.0,
            None => value.split(" #").next().unwrap_or_default().trim_end(),
        };
        Ok((name.trim().to_owned(), value.to_owned()))
    };
    lines.map(pair).collect()
}

fn endpoint(url: &str, entry: &Entry, expander: &mut Expander<'_>) -> Result<Endpoint, String> {
    let url = expander.address("url", url)?;
    let headers = expander.secret_table(&entry.headers.clone().unwrap_or_default())?;
    let oauth = entry.oauth.clone().map(|oauth| oauth.expanded(expander)).transpose()?.map(Box::new);
    if oauth.as_ref().is_some_and(|oauth| oauth.client_credentials) {
        return Err("`oauth.client_credentials` is only for OpenAPI apps; give a server its token in `headers`".into());
    }
    Ok(Endpoint { url, headers, transport: entry.transport.unwrap_or_default(), oauth })
}
