//! Example requests for tools. They have no owner, since they follow from a tool's content alone.

use std::collections::HashMap;

use crate::{Bounded, Result, Store, printable};

impl Store {
    /// Takes each tool's hash with its requests, one a line, in place of any that it had.
    pub async fn put_examples(&self, examples: &[(String, String)]) -> Result<()> {
        let mut transaction = self.pool().await?.begin_with(self.begin_alone()).within(self).await?;
        let upsert = "INSERT INTO examples (tool_hash, requests) VALUES ($1, $2)
                      ON CONFLICT (tool_hash) DO UPDATE SET requests = $2";
        for (tool_hash, requests) in examples {
            let upsert = sqlx::query(upsert).bind(tool_hash).bind(printable(requests));
            upsert.execute(&mut *transaction).within(self).await?;
        }
        let count = "INSERT INTO examples_revision (id, revision) VALUES (1, 1)
                     ON CONFLICT (id) DO UPDATE SET revision = examples_revision.revision + 1";
        sqlx::query(count).execute(&mut *transaction).within(self).await?;
        transaction.commit().within(self).await
    }

    /// Every tool's requests, by its hash. Makes no store where there is none.
    pub async fn examples(&self) -> Result<HashMap<String, String>> {
        if !self.exists() {
            return Ok(HashMap::new());
        }
        let select = sqlx::query_as("SELECT tool_hash, requests FROM examples");
        Ok(select.fetch_all(self.pool().await?).within(self).await?.into_iter().collect())
    }

    /// Changes with every write of examples, and is `None` before the first.
    pub async fn examples_revision(&self) -> Result<Option<i64>> {
        if !self.exists() {
            return Ok(None);
        }
        sqlx::query_scalar("SELECT revision FROM examples_revision")
            .fetch_optional(self.pool().await?)
            .within(self)
            .await
    }
}
