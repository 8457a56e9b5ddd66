//! What each server last listed, so that toolcrib can serve before any of them has started.

use std::time::Duration;

use crate::{Bounded, Owner, Result, Store, now};

pub struct StoredListing {
    pub json: String,
    pub age: Duration,
}

impl Store {
    /// `fingerprint` is that of the source's settings.
    pub async fn listing(&self, owner: &Owner, fingerprint: &str) -> Result<Option<StoredListing>> {
        let select = sqlx::query_as("SELECT listing, listed_at FROM listings WHERE owner = $1 AND fingerprint = $2");
        let row: Option<(String, i64)> =
            select.bind(owner.as_str()).bind(fingerprint).fetch_optional(self.pool().await?).within(self).await?;
        Ok(row.map(|(json, at)| StoredListing { json, age: Duration::from_secs((now() - at).max(0) as u64) }))
    }

    pub async fn put_listing(&self, owner: &Owner, fingerprint: &str, json: &str) -> Result<()> {
        let upsert = "INSERT INTO listings (owner, fingerprint, listing, listed_at) VALUES ($1, $2, $3, $4)
                      ON CONFLICT (owner, fingerprint) DO UPDATE SET listing = $3, listed_at = $4";
        let upsert = sqlx::query(upsert).bind(owner.as_str()).bind(fingerprint).bind(json).bind(now());
        self.execute(upsert).await.map(drop)
    }
}
