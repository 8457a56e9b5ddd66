//! Each user's own accounts at apps.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::{Bounded, Lock, Owner, Result, Statement, Store, now, owned_by};

/// Names one account.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AccountKey {
    pub owner: Owner,
    pub app: String,
    /// The platform that holds the account, or the address that its secret is for.
    pub provider: String,
    /// Tells one user's accounts at one app apart, as `work` and `personal`.
    pub label: String,
}

/// An account, without its secret.
#[derive(Clone, Debug, PartialEq)]
pub struct Account {
    pub key: AccountKey,
    pub state: AccountState,
    /// Its id at its platform.
    pub reference: Option<String>,
    pub updated_at: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccountState {
    /// A platform's link has been given out.
    Pending,
    /// The same, for an account that was signed out.
    PendingAgain,
    Active,
    /// The app no longer accepts it.
    SignedOut,
}

impl AccountState {
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Pending | Self::PendingAgain)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::PendingAgain => "pending again",
            Self::Active => "active",
            Self::SignedOut => "signed out",
        }
    }
}

impl AccountKey {
    /// The label of an account that was given none.
    pub const DEFAULT_LABEL: &str = "default";

    fn row(&self) -> String {
        serde_json::json!(["account", self.owner, self.app, self.provider, self.label]).to_string()
    }

    fn bound(&self, statement: &'static str) -> Statement {
        sqlx::query(statement).bind(self.owner.as_str()).bind(&self.app).bind(&self.provider).bind(&self.label)
    }
}

type Row = (String, String, String, String, String, Option<String>, i64);

impl Store {
    /// Of one owner or of all, in order.
    pub async fn accounts(&self, owner: Option<&Owner>) -> Result<Vec<Account>> {
        let condition = owned_by(owner);
        let select = sqlx::AssertSqlSafe(format!(
            "SELECT owner, app, provider, label, state, reference, updated_at FROM accounts WHERE {condition}
             ORDER BY owner, app, label"
        ));
        let select = sqlx::query_as(select).bind(owner.map(Owner::as_str));
        let account = |(owner, app, provider, label, state, reference, updated_at): Row| Account {
            key: AccountKey { owner: Owner::stored(owner), app, provider, label },
            state: [AccountState::Pending, AccountState::PendingAgain, AccountState::Active]
                .into_iter()
                .find(|known| known.as_str() == state)
                .unwrap_or(AccountState::SignedOut),
            reference,
            updated_at,
        };
        Ok(select.fetch_all(self.pool().await?).within(self).await?.into_iter().map(account).collect())
    }

    /// Adds or replaces an account that has no secret here.
    pub async fn put_account(&self, key: &AccountKey, state: AccountState, reference: Option<&str>) -> Result<()> {
        self.upsert_account(key, state, reference, None).await
    }

    /// Adds or replaces an active account.
    pub async fn put_account_secret(&self, key: &AccountKey, secret: &impl Serialize) -> Result<()> {
        self.upsert_account(key, AccountState::Active, None, Some(self.seal(&key.row(), secret).await?)).await
    }

    async fn upsert_account(
        &self,
        key: &AccountKey,
        state: AccountState,
        reference: Option<&str>,
        sealed: Option<Vec<u8>>,
    ) -> Result<()> {
        let upsert = key.bound(
            "INSERT INTO accounts (owner, app, provider, label, state, reference, sealed, updated_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (owner, app, provider, label)
             DO UPDATE SET state = $5, reference = $6, sealed = $7, updated_at = $8",
        );
        let upsert = upsert.bind(state.as_str()).bind(reference).bind(sealed).bind(now());
        self.execute(upsert).await.map(drop)
    }

    /// `None` where there is no such account, or it has no secret here.
    pub async fn account_secret<T: DeserializeOwned>(&self, key: &AccountKey) -> Result<Option<T>> {
        let select = key.bound(
            "SELECT sealed FROM accounts WHERE owner = $1 AND app = $2 AND provider = $3 AND label = $4 AND sealed IS NOT NULL",
        );
        let select = select.try_map(|row| sqlx::Row::try_get::<Vec<u8>, _>(&row, 0));
        let Some(sealed) = select.fetch_optional(self.pool().await?).within(self).await? else { return Ok(None) };
        self.unseal(&key.row(), &sealed).await.map(Some)
    }

    /// Whether this process has the key that the stored secrets were encrypted with, if there are any.
    pub async fn check_key(&self) -> Result<()> {
        let select = "SELECT owner, app, provider, label FROM accounts WHERE sealed IS NOT NULL ORDER BY updated_at DESC LIMIT 1";
        let newest = sqlx::query_as(select).fetch_optional(self.pool().await?).within(self).await?;
        let Some((owner, app, provider, label)) = newest else { return Ok(()) };
        self.account_secret::<IgnoredAny>(&AccountKey { owner: Owner::stored(owner), app, provider, label })
            .await
            .map(drop)
    }

    /// Signs out every account that has a secret here, for when their key is lost. Returns how many.
    pub async fn drop_secrets(&self) -> Result<u64> {
        let update = sqlx::query("UPDATE accounts SET sealed = NULL, state = $1 WHERE sealed IS NOT NULL")
            .bind(AccountState::SignedOut.as_str());
        self.execute(update).await
    }

    pub async fn delete_account(&self, key: &AccountKey) -> Result<()> {
        let delete = key.bound("DELETE FROM accounts WHERE owner = $1 AND app = $2 AND provider = $3 AND label = $4");
        self.execute(delete).await.map(drop)
    }

    /// Held by whoever changes an account's secret, so that a refresh neither races another nor undoes a sign-in.
    pub async fn lock_account(&self, key: &AccountKey) -> Result<Lock> {
        self.lock(&key.row()).await
    }
}
