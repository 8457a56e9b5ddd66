//! Harness sessions.

use std::time::Duration;

use crate::{Bounded, Owner, Result, Store, after, now, printable};

impl Store {
    /// The session's owner and state.
    pub async fn session(&self, id: &str) -> Result<Option<(Owner, String)>> {
        let select = sqlx::query_as("SELECT owner, state FROM sessions WHERE id = $1 AND expires_at >= $2")
            .bind(printable(id))
            .bind(now());
        let row = select.fetch_optional(self.pool().await?).within(self).await?;
        Ok(row.map(|(owner, state)| (Owner::stored(owner), state)))
    }

    /// Adds a session, or replaces its state and keeps it for longer. Its owner never changes.
    pub async fn put_session(&self, id: &str, owner: &Owner, state: &str, keep: Duration) -> Result<()> {
        let upsert = "INSERT INTO sessions (id, owner, expires_at, state) VALUES ($1, $2, $3, $4)
                      ON CONFLICT (id) DO UPDATE SET expires_at = $3, state = $4";
        let upsert = sqlx::query(upsert).bind(id).bind(owner.as_str()).bind(after(keep)).bind(state);
        self.execute(upsert).await.map(drop)
    }

    /// Whether there was such a session.
    pub async fn delete_session(&self, id: &str) -> Result<bool> {
        Ok(self.execute(sqlx::query("DELETE FROM sessions WHERE id = $1").bind(printable(id))).await? > 0)
    }
}
