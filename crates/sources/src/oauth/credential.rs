//! The secret of one account, renewed by one caller at a time across every process.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use tokio_util::task::TaskTracker;
use toolcrib_store::{AccountKey, AccountState, Store, StoreError};

use super::token::{Client, TokenError, Tokens};
use crate::Failure;

/// The old refresh token is spent, so a store that is down is waited for this many seconds.
const STORING_TRIES: usize = 120;

/// Whoever has waited this long behind renewals that failed does not try too.
const LONG_QUEUE: Duration = Duration::from_secs(20);

/// As it is stored.
#[derive(Serialize, Deserialize)]
pub struct Secret(pub(super) Kind);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Kind {
    Key(String),
    OAuth { client: Box<Client>, tokens: Tokens },
}

impl Secret {
    /// An API key or a password, which never changes by itself.
    pub fn key(text: &str) -> Self {
        Self(Kind::Key(text.trim().into()))
    }
}

/// The way to one account's secret, which is read from the store at each use.
#[derive(Clone)]
pub struct Credential {
    pub store: Store,
    pub key: AccountKey,
    /// Where renewals run, so that a shutdown waits for them.
    pub tasks: TaskTracker,
}

impl Credential {
    /// What to send now. After a 401, `rejected` is what was sent.
    pub(crate) async fn secret(&self, rejected: Option<&str>) -> Result<String, Failure> {
        match self.stored().await? {
            Kind::Key(key) if rejected == Some(&key) => Err(Failure::SignIn),
            Kind::Key(key) => Ok(key),
            Kind::OAuth { tokens, .. } if !tokens.is_due() && rejected != Some(&tokens.access) => Ok(tokens.access),
            Kind::OAuth { tokens, .. } => {
                // In a task: a caller who gave up between the answer and its storing would sign the user out.
                let (this, is_rejected) = (self.clone(), rejected == Some(&tokens.access));
                let renewal = self.tasks.spawn(async move {
                    let since = Instant::now();
                    let lock = this.store.lock_account(&this.key).await.map_err(store_is_down)?;
                    let renewed = this.renew(&tokens.access, is_rejected, since.elapsed() > LONG_QUEUE).await;
                    lock.release().await;
                    renewed
                });
                renewal.await.unwrap_or_else(|_| Err(Failure::Unavailable("toolcrib is shutting down".into())))
            }
        }
    }

    async fn stored(&self) -> Result<Kind, Failure> {
        let secret: Option<Secret> = self.store.account_secret(&self.key).await.map_err(store_is_down)?;
        secret.map(|secret| secret.0).ok_or(Failure::SignIn)
    }

    async fn renew(&self, stale: &str, is_rejected: bool, has_queued: bool) -> Result<String, Failure> {
        let (client, old) = match self.stored().await? {
            Kind::OAuth { client, tokens } if tokens.access == stale => (client, tokens),
            // Whoever had the lock before has renewed it.
            Kind::OAuth { tokens: Tokens { access: new, .. }, .. } | Kind::Key(new) => return Ok(new),
        };
        let still_works = !is_rejected && !old.has_expired();
        let renewed = match &old.refresh {
            Some(_) if has_queued => Err(TokenError::Other("it is not answering".into())),
            Some(refresh) => client.exchange(&[("grant_type", "refresh_token"), ("refresh_token", refresh)]).await,
            None if still_works => return Ok(old.access),
            // One 401 may be one operation's whim, and is no reason to erase a token.
            None if !old.has_expired() => return Err(Failure::SignIn),
            None => Err(TokenError::BadGrant("there is no refresh token".into())),
        };
        match renewed {
            Ok(mut tokens) => {
                tokens.refresh = tokens.refresh.or(old.refresh);
                let access = tokens.access.clone();
                self.keep(&Secret(Kind::OAuth { client, tokens })).await.map(|()| access)
            }
            Err(TokenError::BadGrant(_)) => {
                self.store.put_account(&self.key, AccountState::SignedOut, None).await.map_err(store_is_down)?;
                Err(Failure::SignIn)
            }
            Err(_) if still_works => Ok(old.access),
            Err(TokenError::UnknownClient) => Err(Failure::SignIn),
            Err(error) => Err(Failure::Unavailable(format!("{error}. The account is still connected, so try again"))),
        }
    }

    async fn keep(&self, secret: &Secret) -> Result<(), Failure> {
        for _ in 1..STORING_TRIES {
            if self.store.put_account_secret(&self.key, secret).await.is_ok() {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        self.store.put_account_secret(&self.key, secret).await.map_err(store_is_down)
    }
}

/// The cause may name the operator's files and hosts, so it goes to the log alone.
fn store_is_down(error: StoreError) -> Failure {
    tracing::warn!("{error}");
    if matches!(error, StoreError::Refused(_)) {
        // It was encrypted with another key, so only a new sign-in helps.
        return Failure::SignIn;
    }
    Failure::Unavailable("its account cannot be read just now; toolcrib's log says why".into())
}
