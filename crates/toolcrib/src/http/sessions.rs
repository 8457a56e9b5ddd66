//! The sessions of legacy HTTP clients, many of which never end theirs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolcrib_store::Owner;

use crate::mcp::Session;

const IDLE_EXPIRY: Duration = Duration::from_secs(24 * 3600);
/// Past this, an owner's new session takes the place of their longest unused one.
const MAX_PER_OWNER: usize = 1_024;

type Owned = HashMap<String, (Arc<Session>, Instant)>;

/// By owner first, so that one owner's id means nothing to another.
#[derive(Default)]
pub(super) struct Sessions(Mutex<HashMap<Owner, Owned>>);

impl Sessions {
    /// Returns the session's id.
    pub fn add(&self, session: Arc<Session>) -> String {
        let mut all = self.0.lock();
        if all.len() == all.capacity() && !all.contains_key(&session.owner) {
            // Owners who never come back would otherwise keep theirs.
            for owned in all.values_mut() {
                owned
                    .extract_if(|_, (session, used)| has_expired(session, used))
                    .for_each(|(_, (session, _))| session.end());
            }
            all.retain(|_, owned| !owned.is_empty());
        }
        let owned = all.entry(session.owner.clone()).or_default();
        let least_needed =
            owned.iter().min_by_key(|(_, (session, used))| (!session.is_idle(), *used)).map(|(id, _)| id.clone());
        let displaced = least_needed.filter(|_| owned.len() >= MAX_PER_OWNER);
        let is_over = |id: &String, (session, used): &mut (Arc<Session>, Instant)| {
            displaced.as_ref() == Some(id) || has_expired(session, used)
        };
        owned.extract_if(is_over).for_each(|(_, (session, _))| session.end());
        let id = toolcrib_mcp::random_token();
        owned.insert(id.clone(), (session, Instant::now()));
        id
    }

    pub fn get(&self, owner: &Owner, id: &str) -> Option<Arc<Session>> {
        let mut all = self.0.lock();
        let (session, used) = all.get_mut(owner)?.get_mut(id)?;
        *used = Instant::now();
        Some(session.clone())
    }

    pub fn remove(&self, owner: &Owner, id: &str) -> Option<Arc<Session>> {
        Some(self.0.lock().get_mut(owner)?.remove(id)?.0)
    }
}

fn has_expired(session: &Session, used: &Instant) -> bool {
    used.elapsed() > IDLE_EXPIRY && session.is_idle()
}
