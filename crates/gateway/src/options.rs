//! What a gateway is opened with.

use std::path::PathBuf;

use toolcrib_config::{ApiSettings, Config, ConfigError, Environment, Folders, Mode, RankerChoice};
use toolcrib_search::Ranker;
use toolcrib_sources::Functions;
use toolcrib_sources::catalog_file::CatalogFileError;
use toolcrib_store::Location;

/// What a gateway is opened with. Start from [`Options::new`].
#[derive(Clone)]
pub struct Options {
    pub folders: Folders,
    /// At first, the file among `folders`.
    pub store: Location,
    /// A `toolcrib.toml` or a client's own file.
    pub config: Option<PathBuf>,
    /// Catalog files, besides those that the config names.
    pub catalogs: Vec<PathBuf>,
    /// OpenAPI documents, besides those that the config names. One with the name of such an API replaces its `document`.
    pub apis: Vec<ApiSettings>,
    /// Folders of skills, besides those that the config names.
    pub skills: Vec<PathBuf>,
    pub functions: Vec<Functions>,
    /// Whether to take in the apps that a harness registered in an earlier run.
    pub loads_registered: bool,
    /// In place of the config's.
    pub ranker: Option<Ranker>,
    /// In place of the config's.
    pub mode: Option<Mode>,
    /// Leaves out stored example requests, whatever the config says.
    pub ignores_examples: bool,
    pub purpose: Purpose,
    /// Whether callers are other people than the operator. Servers then inherit little of the environment.
    pub serves_many: bool,
}

/// Decides how eagerly sources are asked for their tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Serve the stored catalog at once, and keep it and the config up to date.
    Serve,
    /// One short job: start a server only if its tools are not known yet.
    Query,
    /// Ask every server now.
    Index,
}

/// Why a gateway did not open. A source that fails beside others is only a warning.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Catalog(#[from] CatalogFileError),
    #[error("{0} has no usable tool: {1}")]
    NoTools(PathBuf, String),
    #[error("API `{0}` is unavailable: {1}")]
    Api(String, String),
    #[error("toolcrib is already serving {0}, and one of the servers there starts toolcrib again; remove that entry")]
    StartsItself(String),
}

impl Options {
    /// For serving one user, with no source of tools yet.
    pub fn new(folders: Folders) -> Self {
        let (config, catalogs, skills, functions, ranker, mode) = Default::default();
        Self {
            store: Location::file(folders.store()),
            folders,
            config,
            catalogs,
            apis: Vec::new(),
            skills,
            functions,
            loads_registered: true,
            ranker,
            mode,
            ignores_examples: false,
            purpose: Purpose::Serve,
            serves_many: false,
        }
    }

    /// The config file's settings, with these options laid over them.
    pub fn load_config(&self) -> Result<Config, ConfigError> {
        let mut config = self
            .config
            .as_ref()
            .map(|path| Config::load(path, &Environment::current()))
            .transpose()?
            .unwrap_or_default();
        for catalog in &self.catalogs {
            if !config.catalogs.contains(catalog) {
                config.catalogs.push(catalog.clone());
            }
        }
        for api in &self.apis {
            match config.apis.iter_mut().find(|known| known.name == api.name) {
                Some(known) => known.document = api.document.clone(),
                None => config.apis.push(api.clone()),
            }
        }
        config.skills.splice(
            ..0,
            self.skills.iter().filter(|folder| !config.skills.contains(folder)).cloned().collect::<Vec<_>>(),
        );
        config.tools.mode = self.mode.unwrap_or(config.tools.mode);
        config.search.ranker = match self.ranker {
            Some(Ranker::Hybrid) => RankerChoice::Hybrid,
            Some(Ranker::Keyword) => RankerChoice::Keyword,
            Some(Ranker::Overlap) => RankerChoice::Overlap,
            None => config.search.ranker,
        };
        Ok(config)
    }

    /// Names the config in the store, the same from any folder. Empty where there is none.
    pub fn config_name(&self) -> String {
        self.config
            .as_ref()
            .map(|path| path.canonicalize().unwrap_or(path.clone()).display().to_string())
            .unwrap_or_default()
    }
}
