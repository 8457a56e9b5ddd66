//! Results too long to send whole.

use std::time::Duration;

use crate::{Owner, Result, Store, now};

#[derive(Debug, PartialEq)]
pub struct StoredResult {
    pub text: String,
    /// The JSON text of `structuredContent`.
    pub structured: Option<String>,
}

impl StoredResult {
    /// The text, or the structured content of a result that has no text.
    pub fn default_part(&self) -> &str {
        self.structured.as_deref().filter(|_| self.text.is_empty()).unwrap_or(&self.text)
    }
}

impl Store {
    /// Returns the result's handle.
    pub async fn put_result(&self, owner: &Owner, result: &StoredResult, keep: Duration) -> Result<String> {
        let handle = format!("r{}", &toolcrib_mcp::random_token()[..16]);
        let insert = sqlx::query(
            "INSERT INTO results (handle, owner, expires_at, body, structured) VALUES ($1, $2, $3, $4, $5)",
        );
        let expires_at = now().saturating_add_unsigned(keep.as_secs());
        let insert =
            insert.bind(&handle).bind(owner.as_str()).bind(expires_at).bind(&result.text).bind(&result.structured);
        insert.execute(self.pool().await?).await.map_err(|error| self.explain(error))?;
        Ok(handle)
    }

    /// `None` alike for a handle that never was, one that has expired, and someone else's.
    pub async fn result(&self, owner: &Owner, handle: &str) -> Result<Option<StoredResult>> {
        let select = sqlx::query_as(
            "SELECT body, structured FROM results WHERE handle = $1 AND owner = $2 AND expires_at >= $3",
        );
        let row = select.bind(handle).bind(owner.as_str()).bind(now()).fetch_optional(self.pool().await?).await;
        Ok(row.map_err(|error| self.explain(error))?.map(|(text, structured)| StoredResult { text, structured }))
    }
}
