//! What this process knows of each user's accounts. Views read it without waiting, and requests freshen it first.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::sync::Cache;
use toolcrib_store::{Account, AccountState, KeyedLocks, Owner, now};

use crate::caller::TRUSTED_FOR;
use crate::upkeep::Upkeep;

/// How soon an account that was made or ended at a platform, and not through toolcrib, is noticed.
const SYNC_EVERY: Duration = Duration::from_secs(300);
/// A platform that is slow holds a request up for no longer. The work goes on without it.
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) struct KnownAccounts {
    by_owner: Cache<Owner, Arc<Known>>,
    synced_at: Cache<Owner, Instant>,
    pub(super) syncing: KeyedLocks<Owner>,
}

pub(crate) struct Known {
    pub all: Vec<Account>,
    /// The app and provider of each that is active.
    pub connected: Connected,
    read_at: Instant,
}

pub(crate) type Connected = Arc<BTreeSet<(String, String)>>;

impl Default for KnownAccounts {
    fn default() -> Self {
        let idle = Duration::from_secs(3_600);
        Self {
            by_owner: Cache::builder().time_to_idle(idle).build(),
            synced_at: Cache::builder().time_to_live(idle).build(),
            syncing: KeyedLocks::default(),
        }
    }
}

impl KnownAccounts {
    pub fn of(&self, owner: &Owner) -> Option<Arc<Known>> {
        self.by_owner.get(owner)
    }
}

impl Upkeep {
    /// Costs nothing where no app has accounts, and a look at the store once a second where one has.
    pub async fn freshen_accounts(self: &Arc<Self>, owner: &Owner) {
        let is_needless = || self.current.borrow().homes.is_empty() || owner.is_anonymous();
        if is_needless() || self.accounts.of(owner).is_some_and(|known| known.read_at.elapsed() < TRUSTED_FOR) {
            return;
        }
        Box::pin(self.read_accounts(owner, false)).await;
    }

    /// With `asks_platforms`, they are asked even if they lately were.
    pub async fn read_accounts(self: &Arc<Self>, owner: &Owner, asks_platforms: bool) {
        let stored = self.store.accounts(Some(owner)).await.unwrap_or_default();
        let link_ages =
            stored.iter().filter(|account| account.state.is_pending()).map(|account| now() - account.updated_at);
        // While a link is fresh, its user may sign in at any moment. The older it is, the less likely that is.
        let while_linking = link_ages
            .min()
            .map(|age| Duration::from_secs((age / 20).max(1) as u64))
            .filter(|every| *every < SYNC_EVERY);
        let synced_at = self.accounts.synced_at.get(owner);
        let is_due = synced_at.is_none_or(|at| at.elapsed() >= while_linking.unwrap_or(SYNC_EVERY))
            && !self.accounts.syncing.is_held(owner);
        let has_platforms = !self.current.borrow().config.platforms.is_empty();
        let syncs = has_platforms && (is_due || asks_platforms);
        if syncs {
            self.accounts.synced_at.insert(owner.clone(), Instant::now());
        }
        let patience = match (syncs && !asks_platforms && synced_at.is_some(), while_linking) {
            (false, _) => PATIENCE,
            (true, Some(_)) => PATIENCE / 5,
            (true, None) => Duration::ZERO,
        };
        let (upkeep, owner) = (self.clone(), owner.clone());
        let reading = self.spawn(async move {
            if syncs {
                upkeep.sync_with_platforms(&owner).await;
            }
            upkeep.take_in_accounts(&owner).await;
        });
        let _ = tokio::time::timeout(patience, reading).await;
    }

    /// Reads the store, and fetches the tools of apps that are connected and have none yet.
    async fn take_in_accounts(self: &Arc<Self>, owner: &Owner) {
        // While the store is down, what was last read stands.
        let Ok(all) = self.store.accounts(Some(owner)).await else { return };
        let active = all.iter().filter(|account| account.state == AccountState::Active);
        let connected: Connected =
            Arc::new(active.map(|Account { key, .. }| (key.app.clone(), key.provider.clone())).collect());
        let before = self.accounts.of(owner).map(|known| known.connected.clone());
        futures::future::join_all(connected.iter().map(|(app, provider)| self.load_actions(app, provider))).await;
        self.accounts
            .by_owner
            .insert(owner.clone(), Arc::new(Known { all, connected: connected.clone(), read_at: Instant::now() }));
        if let Some(before) = before.filter(|before| *before != connected) {
            for (app, _) in connected.difference(&before).filter(|_| *owner == Owner::operator()) {
                self.list_after_sign_in(app).await;
            }
            // Wakes the watchers, one of which may be this user's.
            self.listed.send_modify(|_| ());
        }
    }
}
