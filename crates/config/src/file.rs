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
    /// `command` or `url`, and adds to it otherwise.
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

pub(crate) fn load(path: &Path, environment: &Environment) -> Result<Config, ConfigError> {
    let path = &environment.working_folder.join(path);
    let folder = path.parent().unwrap_or(path);
    let text = read_text(path)?;
    let mut files = vec![path.clone()];
    let mut written = IndexMap::new();
    let mut add_client_file = |file: ClientFile| {
        let entries = file.entries.into_iter();
        written.extend(
            entries.map(|(name, entry)| (name, Written { entry, file: file.path.clone(), is_from_client: true })),
        );
    };

    let mut own = OwnFile::default();
    if clients::is_client_file(path, &text) {
        let file = ClientFile::parse(path, &text, environment)?;
        if !file.has_servers_key {
            let keys = clients::SERVER_KEYS.map(|key| format!("`{key}`")).join(", ");
            return Err(ConfigError::new(path, format!("it names no MCP servers; they go under one of {keys}")));
        }
        add_client_file(file);
    } else {
        own = parse_own(path, &text)?;
    }
    for import in &own.import {
        let import = environment.path(import, folder);
        add_client_file(ClientFile::parse(&import, &read_text(&import)?, environment)?);
        files.push(import);
    }
    for (name, entry) in own.servers {
        match written.get_mut(&name) {
            // An entry that does not say how to start the server adds settings to the imported one.
            Some(Written { entry: imported, .. }) if entry.command.is_none() && entry.url.is_none() => {
                *imported = imported.as_ref().map(|imported| entry.over(imported)).map_err(String::clone);
            }
            _ => drop(written.insert(name, Written { entry: Ok(entry), file: path.clone(), is_from_client: false })),
        }
    }

    if own.search.encoder.is_some() && own.search.endpoint.is_some() {
        return Err(ConfigError::new(path, "`search.encoder` and [search.endpoint] each name an encoder; remove one"));
    }
    if let Some(encoder) = &mut own.search.encoder
        && (encoder.starts_with(['.', '~']) || folder.join(&encoder).is_dir())
    {
        *encoder = environment.path(encoder, folder).display().to_string();
    }
    if own.default_plan.as_ref().map_or(!own.plans.is_empty(), |name| !own.plans.contains_key(name)) {
        let names = own.plans.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
        return Err(ConfigError::new(
            path,
            format!("`default_plan`, at the top of the file, must name one of the [plans]: {names}"),
        ));
    }
    if own.http.anonymous_plan.as_ref().is_some_and(|name| !own.plans.contains_key(name)) {
        return Err(ConfigError::new(path, "`anonymous_plan` under [http] must name one of the [plans]"));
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
    crate::asking::check(&config).map_err(|why| ConfigError::new(path, why))?;
    for (name, entry) in [("composio", own.composio), ("pipedream", own.pipedream)] {
        match entry.map(|entry| entry.resolve(name, Expander::new(environment, path))).transpose() {
            Ok(platform) => config.platforms.extend(platform),
            Err(why) => config.warnings.push(format!("[{name}] in {} is skipped: {why}", path.display())),
        }
    }
    for (name, Written { entry, file, is_from_client }) in written {
        match entry
            .map_err(SkipReason::Broken)
            .and_then(|entry| Server::resolve(&name, &entry, &file, is_from_client, environment))
        {
            Ok((server, Reads { unset, files })) => {
                config.files.extend(files);
                let warning = |variable| {
                    format!("server `{name}` in {} uses the variable {variable}, which is not set", file.display())
                };
                config.warnings.extend(unset.iter().map(warning));
                config.servers.push(server);
            }
            Err(reason) => {
                if matches!(reason, SkipReason::Broken(_)) {
                    config.warnings.push(format!("server `{name}` in {} is skipped: {reason}", file.display()));
                }
                config.skipped.push(Skipped { name, reason });
            }
        }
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
