//! Brings a user's stored accounts into line with a platform's. The platform knows which exist; toolcrib, their labels.

use toolcrib_catalog::text::one_line;
use toolcrib_sources::Failure;
use toolcrib_sources::platforms::{Platform, RemoteAccount};
use toolcrib_store::{Account, AccountKey, AccountState, Owner, now};

use crate::Error;
use crate::upkeep::Upkeep;

/// The longest that a platform's link lasts.
const LINK_SECONDS: i64 = 4 * 3600;
const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);

/// An owner's id at a platform. No user can take the operator's.
pub(crate) fn platform_user<'a>(platform: &'a dyn Platform, owner: &'a Owner) -> Option<&'a str> {
    let operator = platform.settings().user.as_str();
    if *owner == Owner::operator() { Some(operator) } else { owner.user_name().filter(|name| *name != operator) }
}

impl Upkeep {
    pub(super) async fn sync_with_platforms(&self, owner: &Owner) {
        let snapshot = self.current.borrow().clone();
        for part in snapshot.sources.iter().filter_map(|source| source.platform()).filter(|part| part.app.is_none()) {
            let _only_one = self.accounts.syncing.lock(owner.clone()).await;
            if let Err(error) = self.sync(&*part.platform, owner).await {
                tracing::warn!(
                    "{} could not be asked for the accounts of {owner}: {error}",
                    part.platform.settings().name()
                );
            }
        }
    }

    async fn sync(&self, platform: &dyn Platform, owner: &Owner) -> Result<(), Error> {
        let (Some(user), provider) = (platform_user(platform, owner), platform.settings().name()) else {
            return Ok(());
        };
        // Read first, so that a row that another replica adds meanwhile is not taken for one that has gone.
        let mut stored = self.store.accounts(Some(owner)).await?;
        stored.retain(|account| account.key.provider == provider);
        let remote =
            tokio::time::timeout(PATIENCE, platform.accounts(user)).await.unwrap_or(Err(Failure::TimedOut(PATIENCE)));
        let remote = remote.map_err(|failure| Error::Unavailable(failure.to_string()))?;
        let key = |app: &str, label: String| AccountKey {
            owner: owner.clone(),
            app: app.into(),
            provider: provider.into(),
            label,
        };
        for change in changes(&stored, &remote, key) {
            match change {
                (key, Some((state, id))) => {
                    self.store.put_account(&key, state, Some(id).filter(|id| !id.is_empty())).await?
                }
                (key, None) => self.store.delete_account(&key).await?,
            }
        }
        Ok(())
    }
}

/// An account's new state and id, or `None` where it goes.
type Change<'a> = (AccountKey, Option<(AccountState, &'a str)>);

fn changes<'a>(
    stored: &[Account],
    remote: &'a [RemoteAccount],
    key: impl Fn(&str, String) -> AccountKey,
) -> Vec<Change<'a>> {
    let is_new = |found: &&RemoteAccount| {
        found.is_healthy && stored.iter().all(|account| account.reference.as_ref() != Some(&found.id))
    };
    let mut new: Vec<_> = remote.iter().filter(is_new).collect();
    let mut changes = Vec::new();
    for account in stored {
        let is_pending = account.state.is_pending();
        let is_unnamed_link = |other: &&Account| {
            other.state.is_pending() && other.reference.is_none() && other.key.app == account.key.app
        };
        let candidates: Vec<_> = new.iter().copied().filter(|found| found.app == account.key.app).collect();
        let change = match (remote.iter().find(|found| Some(&found.id) == account.reference.as_ref()), &candidates[..])
        {
            (Some(found), _) if found.is_healthy => Some((AccountState::Active, found.id.as_str())),
            (Some(found), _) if !is_pending => Some((AccountState::SignedOut, found.id.as_str())),
            // A link that names no account is matched with a new one only where there is no doubt.
            (None, [found]) if is_unnamed_link(&account) && stored.iter().filter(is_unnamed_link).count() == 1 => {
                new.retain(|other| other.id != found.id);
                Some((AccountState::Active, found.id.as_str()))
            }
            (None, [_, ..]) if is_unnamed_link(&account) => None,
            _ if is_pending && now() - account.updated_at < LINK_SECONDS => continue,
            (None, _) if !is_pending && account.reference.is_none() => continue,
            _ => None,
        };
        // An account that was signed out stays so, or its calls would go to another.
        let change = change.or((account.state == AccountState::PendingAgain).then_some((AccountState::SignedOut, "")));
        if change != Some((account.state, account.reference.as_deref().unwrap_or_default())) {
            changes.push((account.key.clone(), change));
        }
    }
    for found in new {
        let named = found.name.as_ref().map(|name| key(&found.app, one_line(name, super::LABEL_BYTES)));
        let is_free = |key: &AccountKey| {
            !key.label.is_empty()
                && stored.iter().all(|account| account.key != *key)
                && changes.iter().all(|(other, _)| other != key)
        };
        let key = named.filter(is_free).unwrap_or_else(|| key(&found.app, found.id.clone()));
        changes.push((key, Some((AccountState::Active, &found.id))));
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(app: &str, label: String) -> AccountKey {
        AccountKey { owner: Owner::operator(), app: app.into(), provider: "p".into(), label }
    }

    fn labels_given(links: &[&str], new_ids: &[&str]) -> Vec<String> {
        let link = |label: &&str| Account {
            key: key("a", (*label).into()),
            state: AccountState::Pending,
            reference: None,
            updated_at: now(),
        };
        let remote: Vec<_> = new_ids
            .iter()
            .map(|id| RemoteAccount { id: (*id).into(), app: "a".into(), name: None, is_healthy: true })
            .collect();
        let changes = changes(&links.iter().map(link).collect::<Vec<_>>(), &remote, key);
        changes.into_iter().filter(|(_, change)| change.is_some()).map(|(key, _)| key.label).collect()
    }

    #[test]
    fn a_new_account_takes_a_links_label_only_where_there_is_no_doubt() {
        assert_eq!(labels_given(&["work"], &["1"]), ["work"]);
        assert_eq!(labels_given(&["work", "home"], &["1"]), ["1"]);
        assert_eq!(labels_given(&["work"], &["1", "2"]), ["1", "2"]);
    }
}
