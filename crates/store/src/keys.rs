//! API keys. Only their hashes are kept.

use crate::{Bounded, Owner, Result, Store, hash, now, printable};

#[derive(Clone, Debug)]
pub struct ApiKey {
    /// Names the key in lists and when revoking it. It is no secret.
    pub id: String,
    pub owner: Owner,
    pub label: String,
    pub created_at: i64,
    pub revoked_at: Option<i64>,
}

type Row = (String, String, String, i64, Option<i64>);

fn key_of((id, owner, label, created_at, revoked_at): Row) -> ApiKey {
    ApiKey { id, owner: Owner::stored(owner), label, created_at, revoked_at }
}

impl Store {
    /// Returns the key's id and its secret, which cannot be had again.
    pub async fn create_key(&self, owner: &Owner, label: &str) -> Result<(String, String)> {
        let id = toolcrib_mcp::random_token()[..12].to_owned();
        let secret = format!("tcrib_{id}_{}", toolcrib_mcp::random_token());
        let insert =
            sqlx::query("INSERT INTO api_keys (id, owner, label, secret_hash, created_at) VALUES ($1, $2, $3, $4, $5)");
        let insert = insert.bind(&id).bind(owner.as_str()).bind(label).bind(hash(&secret)).bind(now());
        self.execute(insert).await?;
        Ok((id, secret))
    }

    /// Oldest first, with those that have been revoked.
    pub async fn keys(&self) -> Result<Vec<ApiKey>> {
        let select =
            sqlx::query_as("SELECT id, owner, label, created_at, revoked_at FROM api_keys ORDER BY created_at, id");
        let rows = select.fetch_all(self.pool().await?).within(self).await?;
        Ok(rows.into_iter().map(key_of).collect())
    }

    /// The key with this secret, unless it has been revoked.
    pub async fn authenticate(&self, secret: &str) -> Result<Option<ApiKey>> {
        let select = "SELECT id, owner, label, created_at, revoked_at FROM api_keys WHERE secret_hash = $1 AND revoked_at IS NULL";
        let row = sqlx::query_as(select).bind(hash(secret)).fetch_optional(self.pool().await?).within(self).await?;
        Ok(row.map(key_of))
    }

    /// Whether there is such a key.
    pub async fn revoke_key(&self, id: &str) -> Result<bool> {
        let update = sqlx::query("UPDATE api_keys SET revoked_at = COALESCE(revoked_at, $1) WHERE id = $2")
            .bind(now())
            .bind(printable(id));
        Ok(self.execute(update).await? > 0)
    }
}
