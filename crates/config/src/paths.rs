//! Where toolcrib keeps its own files.

use std::path::PathBuf;

/// The folder for each kind of file.
#[derive(Clone, Debug)]
pub struct Folders {
    pub config: PathBuf,
    /// What cannot be made again: keys, approvals, long results.
    pub data: PathBuf,
    /// Indexes and vectors. Safe to delete.
    pub cache: PathBuf,
    /// The Hugging Face cache, shared with other programs.
    pub models: PathBuf,
}

impl Folders {
    /// Under `TOOLCRIB_HOME` if it is set, else in the platform's usual places.
    pub fn from_environment() -> Self {
        if let Some(home) = variable("TOOLCRIB_HOME") {
            return Self::under(home);
        }
        let own = |folder: Option<PathBuf>| folder.unwrap_or_default().join("toolcrib");
        Self {
            config: own(dirs::config_dir()),
            data: own(dirs::data_local_dir()),
            cache: own(dirs::cache_dir()),
            models: hub_cache(),
        }
    }

    /// All in one folder, except the models.
    pub fn under(home: PathBuf) -> Self {
        Self { config: home.clone(), cache: home.join("cache"), data: home, models: hub_cache() }
    }

    /// The config that is used when none is named.
    pub fn default_config(&self) -> PathBuf {
        self.config.join("toolcrib.toml")
    }

    /// The SQLite file.
    pub fn store(&self) -> PathBuf {
        self.data.join("store.db")
    }
}

fn hub_cache() -> PathBuf {
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| dirs::home_dir().unwrap_or_default().join(".cache"));
    variable("HF_HUB_CACHE")
        .unwrap_or_else(|| variable("HF_HOME").unwrap_or_else(|| cache().join("huggingface")).join("hub"))
}

fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
