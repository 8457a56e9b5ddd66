//! Connects to the store, and brings its tables up to date.

use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, SqlSafeStr};

use crate::{Bounded, Result, Store, StoreError};

/// Append only: a released migration is never edited.
const MIGRATIONS: [(&str, &str); 3] = [
    ("initial", include_str!("../migrations/0001_initial.sql")),
    ("many users", include_str!("../migrations/0002_many_users.sql")),
    ("examples", include_str!("../migrations/0003_examples.sql")),
];

/// With `secure_delete`, what is erased or has expired is really gone from the file.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 15000; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON";

/// A replica that freezes within a transaction must not hold up the others.
const TIMEOUTS: &str = "SET lock_timeout = '8s'; SET idle_in_transaction_session_timeout = '15s'";
const PROMPTLY: Duration = Duration::from_secs(3);

impl Store {
    pub(crate) async fn open(&self) -> Result<AnyPool> {
        sqlx::any::install_default_drivers();
        if let Some(url) = &self.0.location.url {
            if !["postgres://", "postgresql://"].iter().any(|scheme| url.starts_with(scheme)) {
                return Err(StoreError::Unreachable("its URL must start with postgres://".into()));
            }
            let pool = AnyPoolOptions::new().max_connections(16).acquire_timeout(PROMPTLY);
            let pool =
                pool.after_connect(|connection, _| Box::pin(async { connection.execute(TIMEOUTS).await.map(drop) }));
            // The pool's own check has no limit, so a query that was given up on would hold its connection for ever.
            let pool = pool.after_release(|connection, _| {
                Box::pin(async {
                    tokio::time::timeout(PROMPTLY, connection.ping())
                        .await
                        .unwrap_or(Err(sqlx::Error::PoolTimedOut))
                        .map(|()| true)
                })
            });
            return self.migrate(pool.connect(url).within(self).await?, "BYTEA").await;
        }
        let _lock = self.lock_file().await?;
        let url =
            format!("sqlite:{}", percent_encode(self.0.location.file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
        let pool = AnyPoolOptions::new().max_connections(4).test_before_acquire(false);
        // The pool would retry a failing `after_connect` until it timed out, and hide the cause.
        let first = AnyConnection::connect(url.as_str()).within(self).await;
        first?.execute(PRAGMAS).within(self).await?;
        let pool = pool.after_connect(|connection, _| Box::pin(async { connection.execute(PRAGMAS).await.map(drop) }));
        self.migrate(pool.connect(url.as_str()).within(self).await?, "BLOB").await
    }

    /// `bytes` is the database's name for that type, the one word in which the two differ.
    async fn migrate(&self, pool: AnyPool, bytes: &str) -> Result<AnyPool> {
        let migrations = MIGRATIONS.iter().zip(1..).map(|(&(name, sql), version)| {
            let sql = AssertSqlSafe(sql.replace("BLOB", bytes)).into_sql_str();
            Migration::new(version, name.into(), MigrationType::Simple, sql, false)
        });
        Migrator::with_migrations(migrations.collect()).run(&pool).await.map_err(|error| match error {
            MigrateError::VersionMissing(_) if self.is_shared() => StoreError::Newer { place: "the database".into() },
            MigrateError::VersionMissing(_) => StoreError::Newer { place: self.0.location.file.display().to_string() },
            MigrateError::Execute(error) => self.explain(error),
            other => self.explain(other.into()),
        })?;
        Ok(pool)
    }

    /// Keeps processes that start together from making the store's files together. SQLite has no such lock of its own.
    pub(crate) async fn lock_file(&self) -> Result<File> {
        let path = self.0.location.file.clone();
        let lock = tokio::task::spawn_blocking(move || create_and_lock(&path)).await;
        lock.unwrap_or_else(|error| Err(error.into())).map_err(|error| self.explain(error.into()))
    }
}

/// Results and keys are kept in these files, so other users of the machine must not read them.
pub(crate) fn private_file() -> OpenOptions {
    let mut private = File::options();
    private.write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut private, 0o600);
    private
}

fn create_and_lock(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let lock = private_file().create(true).open(path.with_extension("lock"))?;
    lock.lock()?;
    // Closing any handle to an open database would drop this process's locks on it, so only a new file is opened.
    if !path.exists() {
        private_file().create_new(true).open(path)?;
    }
    Ok(lock)
}
