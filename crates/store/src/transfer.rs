//! Copies a SQLite store into PostgreSQL.

use futures::TryStreamExt;
use sqlx::{AnyConnection, AssertSqlSafe, Row};

use crate::{Bounded, Result, Store, StoreError, printable};

const TABLES: &str =
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT IN ('_sqlx_migrations', 'leases')";

impl Store {
    /// Copies every record to an empty `target`, all or nothing, and leaves this store as it is. Returns the number.
    pub async fn copy_to(&self, target: &Self) -> Result<u64> {
        let mut from = self.pool().await?.begin().within(self).await?;
        let mut to = target.pool().await?.begin_with(target.begin_alone()).within(target).await?;
        let mut copied = 0;
        for table in sqlx::query_scalar::<_, String>(TABLES).fetch_all(&mut *from).within(self).await? {
            let any_row = sqlx::query(AssertSqlSafe(format!("SELECT 1 FROM {table} LIMIT 1")));
            if any_row.fetch_optional(&mut *to).within(target).await?.is_some() {
                let why = "the database already holds toolcrib's records, and nothing was copied; name an empty one";
                return Err(StoreError::Refused(why.into()));
            }
            copied += copy_table(&table, &mut from, &mut to).await.map_err(|error| target.explain(error))?;
        }
        to.commit().within(target).await?;
        Ok(copied)
    }
}

async fn copy_table(table: &str, from: &mut AnyConnection, to: &mut AnyConnection) -> sqlx::Result<u64> {
    let columns = sqlx::query_scalar("SELECT type FROM pragma_table_info($1) ORDER BY cid").bind(table);
    let kinds: Vec<String> = columns.fetch_all(&mut *from).await?;
    let places = (1..=kinds.len()).map(|place| format!("${place}")).collect::<Vec<_>>().join(", ");
    let statement = format!("INSERT INTO {table} VALUES ({places})");
    let mut rows = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}"))).fetch(from);
    let mut copied = 0;
    while let Some(row) = rows.try_next().await? {
        let mut insert = sqlx::query(AssertSqlSafe(statement.as_str()));
        for (column, kind) in kinds.iter().enumerate() {
            insert = match kind.as_str() {
                "BIGINT" => insert.bind(row.try_get::<Option<i64>, _>(column)?),
                "BLOB" => insert.bind(row.try_get::<Option<Vec<u8>>, _>(column)?),
                _ => insert.bind(row.try_get::<Option<String>, _>(column)?.as_deref().map(printable)),
            };
        }
        copied += insert.execute(&mut *to).await?.rows_affected();
    }
    Ok(copied)
}
