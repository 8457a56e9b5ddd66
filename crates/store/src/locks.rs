//! Locks by name: within a process, and across all that share a store.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use crate::{Result, Statement, Store, after, hash, now};

/// How long a lock outlives a holder that was killed. Replicas' clocks must agree to well within it.
const LEASE: Duration = Duration::from_secs(10);
const RENEWAL: Duration = Duration::from_secs(2);
/// After an outage every lease has run out, though its holder may live. It has this long to renew it.
const GRACE: Duration = Duration::from_secs(4);
const POLL: Duration = Duration::from_millis(20);

/// A lock for each key, which takes memory only while it is wanted.
pub struct KeyedLocks<K>(Mutex<HashMap<K, Weak<tokio::sync::Mutex<()>>>>);

impl<K> Default for KeyedLocks<K> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq> KeyedLocks<K> {
    /// Whether anyone holds it or waits for it.
    pub fn is_held(&self, key: &K) -> bool {
        self.0.lock().get(key).is_some_and(|lock| lock.strong_count() > 0)
    }

    pub async fn lock(&self, key: K) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.0.lock();
            if locks.len() == locks.capacity() {
                locks.retain(|_, lock| lock.strong_count() > 0);
            }
            let known = locks.entry(key).or_default();
            let lock = known.upgrade().unwrap_or_default();
            *known = Arc::downgrade(&lock);
            lock
        };
        lock.lock_owned().await
    }
}

/// Dropping it lets go in the background. A process that is about to end should [`release`](Lock::release) it.
pub struct Lock(Option<Held>);

struct Held {
    lease: Lease,
    renewing: AbortOnDropHandle<()>,
    _in_process: OwnedMutexGuard<()>,
}

#[derive(Clone)]
struct Lease {
    store: Store,
    name_hash: String,
    holder: String,
}

impl Store {
    /// Waits until no one else holds this name, in this process or in any other that has the same store.
    pub async fn lock(&self, name: &str) -> Result<Lock> {
        let in_process = self.0.locks.lock(name.to_owned()).await;
        let lease = Lease { store: self.clone(), name_hash: hash(name), holder: toolcrib_mcp::random_token() };
        let renewed = lease.clone();
        let renewing = AbortOnDropHandle::new(tokio::spawn(async move {
            loop {
                sleep(RENEWAL).await;
                let _ = renewed.renew().await;
            }
        }));
        // Made first, so that a caller who gives up half way leaves no lease behind.
        let lock = Lock(Some(Held { lease: lease.clone(), renewing, _in_process: in_process }));
        let since = Instant::now();
        while !lease.take(if since.elapsed() < GRACE { 0 } else { now() }).await? {
            sleep(POLL).await;
        }
        Ok(lock)
    }
}

impl Lease {
    /// Whether it was free, or had run out before `ended_by`.
    async fn take(&self, ended_by: i64) -> Result<bool> {
        let upsert = "INSERT INTO leases (name_hash, holder, expires_at) VALUES ($1, $2, $3)
                      ON CONFLICT (name_hash) DO UPDATE SET holder = $2, expires_at = $3 WHERE leases.expires_at < $4";
        Ok(self.store.execute(self.bound(upsert).bind(after(LEASE)).bind(ended_by)).await? > 0)
    }

    async fn renew(&self) -> Result<u64> {
        let update = self.bound("UPDATE leases SET expires_at = $3 WHERE name_hash = $1 AND holder = $2");
        self.store.execute(update.bind(after(LEASE))).await
    }

    fn bound(&self, statement: &'static str) -> Statement {
        sqlx::query(statement).bind(&self.name_hash).bind(&self.holder)
    }
}

impl Held {
    async fn release(self) {
        self.renewing.abort();
        // If this fails, the lease runs out.
        let _ =
            self.lease.store.execute(self.lease.bound("DELETE FROM leases WHERE name_hash = $1 AND holder = $2")).await;
    }
}

impl Lock {
    /// Returns once another process can take it.
    pub async fn release(mut self) {
        if let Some(held) = self.0.take() {
            held.release().await;
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let (Some(held), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(held.release());
        }
    }
}
