//! Creates the store's file and brings its tables up to date.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::Duration;

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{SqlSafeStr, SqlitePool};

use crate::{Result, Store, StoreError};

/// Append only: a released migration is never edited.
const MIGRATIONS: [(&str, &str); 1] = [("initial", include_str!("../migrations/0001_initial.sql"))];

impl Store {
    pub(crate) async fn open(&self) -> Result<SqlitePool> {
        let unusable = |cause: String| StoreError::Unusable { path: self.path.clone(), cause };
        let path = self.path.clone();
        let lock =
            tokio::task::spawn_blocking(move || create_and_lock(&path)).await.unwrap_or_else(|error| Err(error.into()));
        let _lock = lock.map_err(|error| unusable(error.to_string()))?;

        let options = SqliteConnectOptions::new()
            .filename(&self.path)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Normal)
            // So that what is erased or has expired is really gone from the file.
            .pragma("secure_delete", "on")
            .busy_timeout(Duration::from_secs(15));
        let pool = SqlitePoolOptions::new().max_connections(4).test_before_acquire(false).connect_with(options);
        let pool = pool.await.map_err(|error| self.explain(error))?;

        let migrations = MIGRATIONS.iter().zip(1..).map(|(&(name, sql), version)| {
            Migration::new(version, name.into(), MigrationType::Simple, sql.into_sql_str(), false)
        });
        Migrator::with_migrations(migrations.collect()).run(&pool).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) => StoreError::Newer { path: self.path.clone() },
            MigrateError::Execute(error) => self.explain(error),
            other => unusable(other.to_string()),
        })?;
        Ok(pool)
    }
}

/// The lock keeps processes that start together from migrating together. SQLite has no such lock of its own.
fn create_and_lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut private = File::options();
    private.write(true);
    // Results are kept here, so other users of the machine must not read it.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    let lock = private.clone().create(true).open(path.with_extension("lock"))?;
    lock.lock()?;
    // Closing any handle to an open database would drop this process's locks on it, so only a new file is opened.
    if !path.exists() {
        private.create_new(true).open(path)?;
    }
    Ok(lock)
}
