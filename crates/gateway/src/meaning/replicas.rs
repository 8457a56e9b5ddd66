//! Vectors by way of the store, for replicas that share a database and no disk.
//!
//! A store that fails costs only time: the replica embeds for itself.

use std::collections::HashSet;
use std::sync::Arc;

use toolcrib_search::{Encoder, VectorCache};
use toolcrib_store::{Lock, Store, StoreError};
use xxhash_rust::xxh3::xxh3_128;

use super::job::{Job, wanted};
use crate::upkeep::off_thread;

pub(super) struct Replicas {
    store: Store,
    encoder: u64,
    /// The ids of the batches that have been through this process.
    known: HashSet<String>,
}

impl Replicas {
    /// `None` for a store on this machine, where processes share the cache folder too.
    pub fn of(store: &Store, encoder: &Encoder) -> Option<Self> {
        store.is_shared().then(|| Self { store: store.clone(), encoder: encoder.fingerprint(), known: HashSet::new() })
    }

    /// Gives the jobs, and the cache, what other replicas have embedded.
    pub async fn fill(&mut self, mut jobs: Vec<Job>, cache: &Arc<VectorCache>) -> Vec<Job> {
        let mut batches = Vec::new();
        if let Err(error) = self.fetch_new(&mut batches).await {
            tracing::warn!("{error}. This replica embeds tools for itself meanwhile");
        }
        if batches.is_empty() {
            return jobs;
        }
        let cache = cache.clone();
        let (jobs, kept) = off_thread(move || {
            let kept = cache.adopt(&batches, &mut wanted(&mut jobs));
            (jobs, kept)
        })
        .await;
        if kept.is_err() {
            // With no cache to write, the store has to serve as one.
            self.known.clear();
        }
        jobs
    }

    async fn fetch_new(&mut self, batches: &mut Vec<Vec<u8>>) -> Result<(), StoreError> {
        for id in self.store.vector_batches(self.encoder).await? {
            if !self.known.contains(&id) {
                batches.push(self.store.vectors(self.encoder, &id).await?);
                self.known.insert(id);
            }
        }
        Ok(())
    }

    pub async fn share(&self, records: &[u8]) -> Result<(), StoreError> {
        self.store.put_vectors(self.encoder, &format!("{:032x}", xxh3_128(records)), records).await
    }

    /// Waits until no other replica is at a long job.
    pub async fn take_turn(&self) -> Option<Lock> {
        self.store.lock(&format!("embedding {:016x}", self.encoder)).await.ok()
    }
}
