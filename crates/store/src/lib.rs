//! toolcrib's durable records: in one SQLite file that any number of processes may share, or in PostgreSQL.
//!
//! There is one set of queries, written in what the two have in common.

mod accounts;
mod allowances;
mod apps;
mod audit;
mod definitions;
mod examples;
mod keys;
mod listings;
mod locks;
mod open;
mod owner;
mod results;
mod sealing;
mod sessions;
mod transfer;
mod usage;
mod users;
mod vectors;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub use accounts::{Account, AccountKey, AccountState};
pub use allowances::{Exhausted, Limits};
pub use audit::{CallOutcome, CallRecord, DayOfUse};
pub use definitions::{Change, Definitions, SourceKey};
pub use keys::ApiKey;
pub use listings::StoredListing;
pub use locks::{KeyedLocks, Lock};
pub use owner::Owner;
pub use results::StoredResult;
use sha2::{Digest, Sha256};
use sqlx::AnyPool;
use tokio::sync::OnceCell;
pub use usage::{SearchOutcome, SearchRecord};
pub use users::User;

const DAY: i64 = 24 * 3600;
/// A database server that has gone silent must fail a request rather than hold it.
const SERVER_PATIENCE: Duration = Duration::from_secs(10);

/// Where records are kept. It has no `Debug`, since it holds secrets.
#[derive(Clone)]
pub struct Location {
    /// The SQLite file. Unless `secret_key` is given, a key is made and kept beside it.
    pub file: PathBuf,
    /// PostgreSQL, in place of the file.
    pub url: Option<String>,
    /// What accounts' secrets are encrypted with.
    pub secret_key: Option<String>,
}

impl Location {
    /// SQLite, with its key beside it.
    pub fn file(file: PathBuf) -> Self {
        Self { file, url: None, secret_key: None }
    }

    /// `file`, unless `TOOLCRIB_STORE_URL` is set; with the key in `TOOLCRIB_SECRET_KEY`.
    pub fn from_environment(file: PathBuf) -> Self {
        let variable = |name| Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty());
        Self { file, url: variable("TOOLCRIB_STORE_URL"), secret_key: variable("TOOLCRIB_SECRET_KEY") }
    }
}

/// Cheap to clone. Opened on first use, so that a command that needs no record touches no file.
#[derive(Clone)]
pub struct Store(Arc<Inner>);

struct Inner {
    location: Location,
    pool: OnceCell<AnyPool>,
    cipher: OnceCell<sealing::Cipher>,
    locks: KeyedLocks<String>,
}

/// Each says what the operator can do about it.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{place} was written by a newer toolcrib; upgrade toolcrib, or use another store")]
    Newer { place: String },
    #[error("{path} is damaged ({cause}); restore it from a backup, or move it away to start with an empty store")]
    Damaged { path: PathBuf, cause: String },
    #[error("{path} cannot be used ({cause}); check its permissions and the free disk space, or set TOOLCRIB_HOME")]
    Unusable { path: PathBuf, cause: String },
    #[error(
        "the PostgreSQL store cannot be used ({0}); check TOOLCRIB_STORE_URL, and that its database exists and is running"
    )]
    Unreachable(String),
    #[error("{0}")]
    Refused(String),
}

pub type Result<T> = std::result::Result<T, StoreError>;

type Statement = sqlx::query::Query<'static, sqlx::Any, sqlx::any::AnyArguments>;

impl Store {
    pub fn new(location: Location) -> Self {
        Self(Arc::new(Inner { location, pool: OnceCell::new(), cipher: OnceCell::new(), locks: KeyedLocks::default() }))
    }

    /// Whether replicas on other machines may be using it too.
    pub fn is_shared(&self) -> bool {
        self.0.location.url.is_some()
    }

    /// Whether anything may have been stored.
    pub fn exists(&self) -> bool {
        self.is_shared() || self.0.pool.initialized() || self.0.location.file.exists()
    }

    /// Opens the store and asks it something, to learn whether it can be used now.
    pub async fn check(&self) -> Result<()> {
        self.execute(sqlx::query("SELECT 1 FROM users LIMIT 1")).await.map(drop)
    }

    /// Deletes every record that has expired. Does nothing where the store has not been opened.
    pub async fn drop_expired(&self) -> Result<()> {
        let Some(pool) = self.0.pool.get() else { return Ok(()) };
        let tables = "long_results sessions searches tool_uses sealed_notes leases allowances audit call_counts";
        for table in tables.split(' ') {
            let delete = sqlx::AssertSqlSafe(format!("DELETE FROM {table} WHERE expires_at < $1"));
            sqlx::query(delete).bind(now()).execute(pool).within(self).await?;
        }
        Ok(())
    }

    async fn pool(&self) -> Result<&AnyPool> {
        self.0.pool.get_or_try_init(|| self.open()).await
    }

    /// Returns the number of rows that it changed.
    async fn execute(&self, statement: Statement) -> Result<u64> {
        Ok(statement.execute(self.pool().await?).within(self).await?.rows_affected())
    }

    /// Starts a transaction that runs beside no other of its kind, so that it can neither race nor deadlock with one.
    fn begin_alone(&self) -> &'static str {
        if self.is_shared() { "BEGIN; SELECT pg_advisory_xact_lock(hashtext('toolcrib'))" } else { "BEGIN IMMEDIATE" }
    }

    fn explain(&self, error: sqlx::Error) -> StoreError {
        const CORRUPT: &str = "11";
        const NOT_A_DATABASE: &str = "26";
        let path = self.0.location.file.clone();
        match error.as_database_error() {
            _ if self.is_shared() && matches!(error, sqlx::Error::PoolTimedOut) => {
                StoreError::Unreachable("no connection could be had".into())
            }
            Some(error) if self.is_shared() => StoreError::Unreachable(error.message().into()),
            _ if self.is_shared() => StoreError::Unreachable(error.to_string()),
            Some(error) if matches!(error.code().as_deref(), Some(CORRUPT | NOT_A_DATABASE)) => {
                StoreError::Damaged { path, cause: error.message().into() }
            }
            _ => StoreError::Unusable { path, cause: error.to_string() },
        }
    }
}

trait Bounded<T>: Future<Output = sqlx::Result<T>> + Sized {
    /// The outcome of a query on `store`, in good time and with its error explained.
    async fn within(self, store: &Store) -> Result<T> {
        let outcome = match store.is_shared() {
            true => tokio::time::timeout(SERVER_PATIENCE, self).await.unwrap_or(Err(sqlx::Error::PoolTimedOut)),
            false => self.await,
        };
        outcome.map_err(|error| store.explain(error))
    }
}

impl<T, F: Future<Output = sqlx::Result<T>>> Bounded<T> for F {}

/// The condition for the rows of one owner, or of all. Either way, the owner is bound as `$1`.
fn owned_by(owner: Option<&Owner>) -> &'static str {
    if owner.is_some() { "owner = $1" } else { "$1 IS NULL" }
}

/// Seconds since the Unix epoch.
pub fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64)
}

fn after(wait: Duration) -> i64 {
    now().saturating_add_unsigned(wait.as_secs())
}

/// For secrets of 128 random bits, of which a fast hash is as hard to reverse as a slow one.
fn hash(secret: &str) -> String {
    hex::encode(Sha256::digest(secret))
}

/// Text from outside, less the one character that PostgreSQL refuses.
fn printable(text: &str) -> String {
    text.replace('\0', "\u{FFFD}")
}
