//! toolcrib's durable records, in one SQLite file that any number of processes may share.

mod apps;
mod definitions;
mod keys;
mod listings;
mod open;
mod owner;
mod results;
mod sessions;
mod usage;
mod users;

use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

pub use definitions::{Change, Definitions, SourceKey};
pub use keys::ApiKey;
pub use listings::StoredListing;
pub use owner::Owner;
pub use results::StoredResult;
use sqlx::SqlitePool;
use tokio::sync::OnceCell;
pub use usage::{SearchOutcome, SearchRecord};
pub use users::User;

/// Opened on first use, so that a command that needs no record touches no file.
pub struct Store {
    path: PathBuf,
    pool: OnceCell<SqlitePool>,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{path} was written by a newer toolcrib; upgrade toolcrib, or set TOOLCRIB_HOME to another folder")]
    Newer { path: PathBuf },
    #[error("{path} is damaged ({cause}); restore it from a backup, or move it away to start with an empty store")]
    Damaged { path: PathBuf, cause: String },
    #[error("{path} cannot be used ({cause}); check its permissions and the free disk space, or set TOOLCRIB_HOME")]
    Unusable { path: PathBuf, cause: String },
}

pub type Result<T> = std::result::Result<T, StoreError>;

impl Store {
    pub fn new(path: PathBuf) -> Self {
        Self { path, pool: OnceCell::new() }
    }

    /// Whether anything has ever been stored.
    pub fn exists(&self) -> bool {
        self.path.exists()
    }

    /// Opens the store now, to learn whether it can be.
    pub async fn check(&self) -> Result<()> {
        self.pool().await.map(drop)
    }

    /// Deletes every record that has expired. Does nothing where the store has not been opened.
    pub async fn drop_expired(&self) -> Result<()> {
        let Some(pool) = self.pool.get() else { return Ok(()) };
        for delete in [
            "DELETE FROM results WHERE expires_at < $1",
            "DELETE FROM sessions WHERE expires_at < $1",
            "DELETE FROM searches WHERE expires_at < $1",
            "DELETE FROM tool_uses WHERE expires_at < $1",
        ] {
            sqlx::query(delete).bind(now()).execute(pool).await.map_err(|error| self.explain(error))?;
        }
        Ok(())
    }

    async fn pool(&self) -> Result<&SqlitePool> {
        self.pool.get_or_try_init(|| self.open()).await
    }

    fn explain(&self, error: sqlx::Error) -> StoreError {
        const CORRUPT: &str = "11";
        const NOT_A_DATABASE: &str = "26";
        let path = self.path.clone();
        match error.as_database_error() {
            Some(error) if matches!(error.code().as_deref(), Some(CORRUPT | NOT_A_DATABASE)) => {
                StoreError::Damaged { path, cause: error.message().into() }
            }
            _ => StoreError::Unusable { path, cause: error.to_string() },
        }
    }
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}
