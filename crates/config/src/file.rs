//! From a file to a [`Config`].

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::accounts::PlatformEntry;
use crate::api::ApiEntry;
use crate::clients::{self, ClientFile};
use crate::expand::Expander;
use crate::server::Reads;
use crate::{
    ApiSettings, AppSettings, Ask, Audit, Compound, Config, ConfigError, Entry, Environment, Http, Intent, Learning,
    Plan, Policy, Results, Search, Selector, Server, SkipReason, Skipped, Tools, read_text,
};

/// The keys and sections of `toolcrib.toml`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct OwnFile {
    /// Client files to take servers from. A `[servers]` entry of the same name replaces the imported one if it has a
    /// `command` or `url`, and adds to it otherwise: `env`, `headers`, `pass_env` and `exclude_tools` are
    /// joined with the imported ones, and its other keys win.
    import: Vec<String>,
    /// [Catalog files](search.md#catalog-files).
    catalogs: Vec<String>,
    /// Folders of [skills](skills.md).
    skills: Vec<String>,
    /// The [plan](http.md#plans-and-connections) of users who have none. It is required if there are plans.
    default_plan: Option<String>,
    /// Where a user connects an app; `{app}` and `{user}` are filled in.
    connect_link: Option<String>,
    servers: IndexMap<String, Entry>,
    composio: Option<PlatformEntry>,
    pipedream: Option<PlatformEntry>,
    openapi: IndexMap<String, ApiEntry>,
    apps: BTreeMap<String, AppSettings>,
    plans: BTreeMap<String, Plan>,
    tools: Tools,
    ask: Ask,
    selectors: BTreeMap<String, Selector>,
    intents: Vec<Intent>,
    compounds: BTreeMap<String, Compound>,
    learning: Learning,
    policy: Policy,
    search: Search,
    results: Results,
    http: Http,
    audit: Audit,
}

impl OwnFile {
    /// Whether the sections agree with one another.
    fn check(&self) -> Result<(), String> {
        if self.search.encoder.is_some() && self.search.endpoint.is_some() {
            return Err("`search.encoder` and [search.endpoint] each name an encoder; remove one".into());
        }
        let (plans, selectors) = (names(&self.plans), names(&self.selectors));
        if self.default_plan.as_ref().map_or(!self.plans.is_empty(), |name| !self.plans.contains_key(name)) {
            return Err(format!("`default_plan`, at the top of the file, must name one of the [plans]: {plans}"));
        }
        if self.http.anonymous_plan.as_ref().is_some_and(|name| !self.plans.contains_key(name)) {
            return Err("`anonymous_plan` under [http] must name one of the [plans]".into());
        }
        let mut named = self.plans.values().filter_map(|plan| plan.selector.as_ref()).chain(&self.ask.selector);
        if let Some(unknown) = named.find(|name| !self.selectors.contains_key(*name)) {
            return Err(format!("there is no [selectors.{unknown}]; the selectors are [{selectors}]"));
        }
        if self.selectors.len() > 1 && self.ask.selector.is_none() {
            return Err(format!("`selector` under [ask] must say which of [{selectors}] is the default"));
        }
        for (name, Compound { calls, .. }) in &self.compounds {
            if calls.is_empty() || calls.iter().any(|call| call.tool.starts_with("compound__")) {
                return Err(format!("[compounds.{name}] must have `calls`, and none of another compound"));
            }
        }
        Ok(())
    }
}

fn names<T>(sections: &BTreeMap<String, T>) -> String {
    sections.keys().map(String::as_str).collect::<Vec<_>>().join(", ")
}

/// An entry, or why it is no use, and where it was written.
struct Written {
    entry: Result<Entry, String>,
    file: PathBuf,
    is_from_client: bool,
}

/// The entries under `[servers]` in the text of a `toolcrib.toml`, as they are written.
pub fn own_entries(path: &Path, text: &str) -> Result<IndexMap<String, Entry>, ConfigError> {
    Ok(parse_own(path, text)?.servers)
}

fn parse_own(path: &Path, text: &str) -> Result<OwnFile, ConfigError> {
    toml::from_str(text).map_err(|error| ConfigError::from_toml(path, text, &error))
}

/// A client's file that is the config itself, and so must have a place for servers.
fn parse_client(path: &Path, text: &str, environment: &Environment) -> Result<ClientFile, ConfigError> {
    let file = ClientFile::parse(path, text, environment)?;
    if !file.has_servers_key {
        let keys = clients::SERVER_KEYS.map(|key| format!("`{key}`")).join(", ");
        return Err(ConfigError::new(path, format!("it names no MCP servers; they go under one of {keys}")));
    }
    Ok(file)
}

pub(crate) fn load(path: &Path, environment: &Environment) -> Result<Config, ConfigError> {
    let path = &environment.working_folder.join(path);
    let folder = path.parent().unwrap_or(path);
    let text = read_text(path)?;
    let (mut own, mut client_files) = if clients::is_client_file(path, &text) {
        (OwnFile::default(), vec![parse_client(path, &text, environment)?])
    } else {
        (parse_own(path, &text)?, Vec::new())
    };
    own.check().map_err(|why| ConfigError::new(path, why))?;
    let mut files = vec![path.clone()];
    for import in &own.import {
        let import = environment.path(import, folder);
        client_files.push(ClientFile::parse(&import, &read_text(&import)?, environment)?);
        files.push(import);
    }
    if let Some(encoder) = &mut own.search.encoder
        && (encoder.starts_with(['.', '~']) || folder.join(&encoder).is_dir())
    {
        *encoder = environment.path(encoder, folder).display().to_string();
    }
    let [catalogs, skills] =
        [own.catalogs, own.skills].map(|paths| paths.iter().map(|path| environment.path(path, folder)).collect());
    let mut config = Config {
        files,
        catalogs,
        skills,
        apps: own.apps,
        plans: own.plans,
        default_plan: own.default_plan,
        connect_link: own.connect_link,
        tools: own.tools,
        ask: own.ask,
        selectors: own.selectors,
        intents: own.intents,
        compounds: own.compounds,
        learning: own.learning,
        policy: own.policy,
        search: own.search,
        results: own.results,
        http: own.http,
        audit: own.audit,
        ..Config::default()
    };
    for (name, entry) in [("composio", own.composio), ("pipedream", own.pipedream)] {
        match entry.map(|entry| entry.resolve(name, Expander::new(environment, path))).transpose() {
            Ok(platform) => config.platforms.extend(platform),
            Err(why) => config.warnings.push(format!("[{name}] in {} is skipped: {why}", path.display())),
        }
    }
    for (name, written) in all_servers(client_files, own.servers, path) {
        add_server(&mut config, name, written, environment);
    }
    for (name, entry) in &own.openapi {
        match ApiSettings::resolve(name, entry, path, environment) {
            Ok((api, files)) => {
                config.files.extend(files);
                config.apis.push(api);
            }
            Err(why) => config.warnings.push(format!("API `{name}` in {} is skipped: {why}", path.display())),
        }
    }
    Ok(config)
}

/// The clients' entries, with those of the `toolcrib.toml` at `path` added to them or put in their place.
fn all_servers(client_files: Vec<ClientFile>, own: IndexMap<String, Entry>, path: &Path) -> IndexMap<String, Written> {
    let mut all = IndexMap::new();
    for ClientFile { path, entries, .. } in client_files {
        for (name, entry) in entries {
            all.insert(name, Written { entry, file: path.clone(), is_from_client: true });
        }
    }
    for (name, entry) in own {
        match all.get_mut(&name).filter(|_| entry.command.is_none() && entry.url.is_none()) {
            Some(Written { entry: Ok(imported), .. }) => {
                *imported = entry.added_to(imported, path.parent().unwrap_or(path))
            }
            Some(_broken) => {}
            None => drop(all.insert(name, Written { entry: Ok(entry), file: path.into(), is_from_client: false })),
        }
    }
    all
}

/// Adds it to the servers, or to those that are skipped.
fn add_server(config: &mut Config, name: String, written: Written, environment: &Environment) {
    let Written { entry, file, is_from_client } = written;
    let subject = format!("server `{name}` in {}", file.display());
    let resolve = |entry| Server::resolve(&name, &entry, &file, is_from_client, environment);
    match entry.map_err(SkipReason::Broken).and_then(resolve) {
        Ok((server, Reads { unset, files })) => {
            let warning = |variable| format!("{subject} uses the variable {variable}, which is not set");
            config.warnings.extend(unset.iter().map(warning));
            config.files.extend(files);
            config.servers.push(server);
        }
        Err(reason) => {
            if matches!(reason, SkipReason::Broken(_)) {
                config.warnings.push(format!("{subject} is skipped: {reason}"));
            }
            config.skipped.push(Skipped { name, reason });
        }
    }
}
