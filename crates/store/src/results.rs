//! Results too long to send whole.

use std::time::Duration;

use crate::{Bounded, Owner, Result, Store, after, now, printable};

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
            "INSERT INTO long_results (handle, owner, expires_at, body, structured) VALUES ($1, $2, $3, $4, $5)",
        );
        let expires_at = after(keep);
        let insert = insert
            .bind(&handle)
            .bind(owner.as_str())
            .bind(expires_at)
            .bind(result.text.as_bytes())
            .bind(&result.structured);
        self.execute(insert).await?;
        Ok(handle)
    }

    /// `None` alike for a handle that never was, one that has expired, and someone else's.
    pub async fn result(&self, owner: &Owner, handle: &str) -> Result<Option<StoredResult>> {
        let select = sqlx::query_as(
            "SELECT body, structured FROM long_results WHERE handle = $1 AND owner = $2 AND expires_at >= $3",
        );
        let row = select
            .bind(printable(handle))
            .bind(owner.as_str())
            .bind(now())
            .fetch_optional(self.pool().await?)
            .within(self)
            .await?;
        Ok(row.map(|(body, structured): (Vec<u8>, _)| StoredResult {
            text: String::from_utf8_lossy(&body).into_owned(),
            structured,
        }))
    }
}
