//! Each user's own accounts at apps: connecting them, listing them, and ending them.

mod choice;
mod home;
mod known;
mod pages;
mod sync;

use toolcrib_catalog::text::{nearest, one_line};
use toolcrib_sources::oauth::Secret;
use toolcrib_store::{Account, AccountKey, AccountState, Owner};

pub(crate) use self::choice::NoAccount;
pub(crate) use self::home::{Connector, Home, homes, server_home};
pub(crate) use self::known::{Connected, KnownAccounts};
pub(crate) use self::pages::Pages;
pub(crate) use self::sync::platform_user;
use crate::{Caller, Error, Gateway};

const LABEL_BYTES: usize = 64;
const LINK_REUSED_FOR: std::time::Duration = std::time::Duration::from_secs(300);

/// How far an attempt to connect an account has got.
pub enum Connecting {
    /// Where the user signs in.
    Link(String),
    Connected,
}

/// A label that is fit to print and to send in a header.
pub(crate) fn account_label(label: &str) -> Result<&str, Error> {
    let is_fit = !label.is_empty() && one_line(label, LABEL_BYTES) == label;
    is_fit
        .then_some(label)
        .ok_or_else(|| Error::Invalid(format!("an account's label is 1 to {LABEL_BYTES} bytes on one line")))
}

fn key_secret(key: &str) -> Result<Secret, Error> {
    let is_fit = !key.trim().is_empty() && key.len() <= 16 << 10 && !key.trim().contains(char::is_control);
    is_fit
        .then(|| Secret::key(key))
        .ok_or(Error::Invalid("the key is empty, has several lines, or is over 16 KiB".into()))
}

impl Gateway {
    /// With each platform asked afresh.
    pub async fn accounts(&self, owner: &Owner) -> Result<Vec<Account>, Error> {
        self.upkeep.read_accounts(owner, true).await;
        Ok(self.store().accounts(Some(owner)).await?)
    }

    /// The first step towards an account. `app` is an exact name.
    pub async fn connect(&self, caller: &Caller, app: &str, label: Option<&str>) -> Result<Connecting, Error> {
        let (home, key) = self.place_for_account(caller, app, label)?;
        if self
            .accounts(&key.owner)
            .await?
            .iter()
            .any(|account| account.key == key && account.state == AccountState::Active)
        {
            return Ok(Connecting::Connected);
        }
        self.new_link(&home, &key).await
    }

    /// Also for an account that toolcrib takes to be active, and that its app has refused.
    pub(crate) async fn new_link(&self, home: &Home, key: &AccountKey) -> Result<Connecting, Error> {
        let Connector::Platform { platform, is_open } = &home.connector else {
            return self.link_to_page(key).await.map(Connecting::Link);
        };
        let user =
            platform_user(&**platform, &key.owner).ok_or(Error::Invalid("this caller can have no accounts".into()))?;
        // A second link would take the label from the first, which the user may have open.
        let note = serde_json::json!(["platform link", key]).to_string();
        let before = self
            .store()
            .accounts(Some(&key.owner))
            .await?
            .into_iter()
            .find(|account| account.key == *key)
            .map(|account| account.state);
        if before.is_some_and(AccountState::is_pending)
            && let Ok(Some(link)) = self.store().note(&note).await
        {
            return Ok(Connecting::Link(link));
        }
        let link = if *is_open { None } else { Some(platform.link(user, &key.app).await) };
        let link =
            link.transpose().map_err(|failure| Error::Unavailable(format!("no link could be had: {failure}")))?;
        if let Some(link) = &link {
            // Replicas that use only platforms need no key for notes, and then each link is a new one.
            let _ = self.store().put_note(&note, &link.url, LINK_REUSED_FOR).await;
        }
        let state = match before {
            _ if link.is_none() => AccountState::Active,
            None | Some(AccountState::Pending) => AccountState::Pending,
            Some(_) => AccountState::PendingAgain,
        };
        {
            let _not_syncing = self.upkeep.accounts.syncing.lock(key.owner.clone()).await;
            self.store().put_account(key, state, link.as_ref().and_then(|link| link.account.as_deref())).await?;
        }
        self.upkeep.read_accounts(&key.owner, false).await;
        Ok(link.map_or(Connecting::Connected, |link| Connecting::Link(link.url)))
    }

    /// Connects an account by an API key or a token that the user already has.
    pub async fn connect_with_secret(
        &self,
        caller: &Caller,
        app: &str,
        label: Option<&str>,
        secret: &str,
    ) -> Result<(), Error> {
        match self.place_for_account(caller, app, label)? {
            (Home { connector: Connector::Platform { .. }, provider, .. }, _) => {
                Err(Error::Invalid(format!("{provider} holds the accounts of {app}; connect it by its link")))
            }
            (_, key) => self.set_secret(&key, Some(&key_secret(secret)?)).await,
        }
    }

    /// Whether there was such an account. One at a platform is deleted there too.
    pub async fn disconnect(&self, owner: &Owner, app: &str, label: &str) -> Result<bool, Error> {
        let mut accounts = self.accounts(owner).await?;
        accounts.retain(|Account { key, .. }| key.app == app && key.label == label);
        let snapshot = self.snapshot();
        for Account { key, reference, .. } in &accounts {
            if let Some(id) = reference {
                let mut platforms =
                    snapshot.sources.iter().filter_map(|source| source.platform()).map(|part| &part.platform);
                let platform = platforms.find(|platform| platform.settings().name() == key.provider);
                let platform = platform.ok_or_else(|| {
                    Error::Invalid(format!("{} holds this account, and is not in the config", key.provider))
                })?;
                platform.disconnect(id).await.map_err(|failure| Error::Unavailable(failure.to_string()))?;
            }
            self.set_secret(key, None).await?;
        }
        Ok(!accounts.is_empty())
    }

    /// With `None`, the account is deleted.
    async fn set_secret(&self, key: &AccountKey, secret: Option<&Secret>) -> Result<(), Error> {
        let lock = self.store().lock_account(key).await?;
        match secret {
            Some(secret) => self.store().put_account_secret(key, secret).await?,
            None => self.store().delete_account(key).await?,
        }
        lock.release().await;
        self.snapshot()
            .sources
            .iter()
            .filter_map(|source| source.server())
            .for_each(|server| server.upstream.forget(key));
        self.upkeep.read_accounts(&key.owner, false).await;
        Ok(())
    }

    fn place_for_account(&self, caller: &Caller, app: &str, label: Option<&str>) -> Result<(Home, AccountKey), Error> {
        let label = account_label(label.or(caller.account.as_deref()).unwrap_or(AccountKey::DEFAULT_LABEL))?;
        let view = self.view(caller);
        let Some(home) = view.snapshot.homes.get(app) else {
            let others = view.snapshot.homes.keys().map(String::as_str);
            let meant = nearest(app, others).filter(|meant| view.may_connect(meant));
            let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            return Err(Error::Invalid(format!("no app named `{}` takes an account{hint}", one_line(app, 80))));
        };
        if !view.may_connect(app) || !home.is_for(&caller.owner) {
            return Err(Error::Invalid(format!(
                "`{app}` is outside this user's plan, is denied, or has one account for everyone"
            )));
        }
        Ok((home.clone(), home.key(&caller.owner, app, label)))
    }
}
