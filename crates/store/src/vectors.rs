//! Tool vectors, for replicas that share no disk.

use crate::{Bounded, Result, Store};

impl Store {
    /// `id` is a hash of the records, so a batch that two replicas made is kept once.
    pub async fn put_vectors(&self, encoder: u64, id: &str, records: &[u8]) -> Result<()> {
        let insert = "INSERT INTO vector_batches (encoder, id, records) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        let insert = sqlx::query(insert).bind(encoder as i64).bind(id).bind(records);
        self.execute(insert).await.map(drop)
    }

    /// The ids of an encoder's batches.
    pub async fn vector_batches(&self, encoder: u64) -> Result<Vec<String>> {
        let select = sqlx::query_scalar("SELECT id FROM vector_batches WHERE encoder = $1").bind(encoder as i64);
        select.fetch_all(self.pool().await?).within(self).await
    }

    /// The records of one batch, which must exist.
    pub async fn vectors(&self, encoder: u64, id: &str) -> Result<Vec<u8>> {
        let select = sqlx::query_scalar("SELECT records FROM vector_batches WHERE encoder = $1 AND id = $2");
        select.bind(encoder as i64).bind(id).fetch_one(self.pool().await?).within(self).await
    }
}
