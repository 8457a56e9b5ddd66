//! Who is asking, and what they have access to.

use std::sync::Arc;
use std::time::Duration;

use moka::sync::Cache;
use parking_lot::Mutex;
use toolcrib_mcp::{Client, Object, Unattended};
use toolcrib_store::{Limits, Owner, StoreError, User};

use crate::view::Access;
use crate::{Error, Gateway};

/// How long what the store has said of a caller is trusted, and so how long a change by another process takes to tell.
pub const TRUSTED_FOR: Duration = Duration::from_secs(1);

/// An identity, which only a front can vouch for, and the way back to its client.
#[derive(Clone)]
pub struct Caller {
    pub owner: Owner,
    pub client: Arc<dyn Client>,
    /// `None` for the operator, who needs no plan or connection.
    pub(crate) user: Option<Arc<User>>,
    /// The ids that `load_skill` has added to the list of this caller's MCP session, where it may.
    pub(crate) widened: Option<Widened>,
    /// The label of the accounts that the user has chosen.
    pub(crate) account: Option<Arc<str>>,
    /// The span of the request.
    pub(crate) trace: opentelemetry::Context,
    /// In place of the stored one.
    pub(crate) vouched_plan: Option<String>,
    pub(crate) has_confirmed: bool,
    is_anonymous: bool,
}

/// The ids that `load_skill` has added to one MCP session's list.
pub type Widened = Arc<Mutex<Vec<String>>>;

impl Caller {
    /// Whoever runs toolcrib. Policy holds for them, but no plan or connection does. For a user, see [`Gateway::caller`].
    pub fn operator() -> Self {
        Self {
            owner: Owner::operator(),
            client: Arc::new(Unattended),
            user: None,
            widened: None,
            account: None,
            trace: opentelemetry::Context::current(),
            vouched_plan: None,
            has_confirmed: false,
            is_anonymous: false,
        }
    }

    /// Puts a user on the plan that their token names, for this caller alone.
    #[must_use]
    pub fn with_plan(mut self, plan: Option<String>) -> Self {
        if let (Some(user), Some(_)) = (&mut self.user, &plan) {
            Arc::make_mut(user).plan.clone_from(&plan);
        }
        Self { vouched_plan: plan, ..self }
    }

    /// Uses the accounts with this label. It must be the user's own choice, and not a model's.
    pub fn with_account(self, label: Option<&str>) -> Result<Self, Error> {
        Ok(Self { account: label.map(crate::accounts::account_label).transpose()?.map(Arc::from), ..self })
    }

    /// For one call, which the user has seen and said yes to. A server's own questions still go to the client.
    #[must_use]
    pub fn with_confirmation(self, has_confirmed: bool) -> Self {
        Self { has_confirmed, ..self }
    }

    /// Without one, a caller can be told nothing and asked nothing.
    #[must_use]
    pub fn with_client(self, client: Arc<dyn Client>) -> Self {
        Self { client, ..self }
    }

    /// For a legacy MCP session, whose list may grow if the config says so.
    #[must_use]
    pub fn with_widening(self, widened: Widened) -> Self {
        Self { widened: Some(widened), ..self }
    }
}

pub(crate) struct KnownUsers(Cache<Owner, Arc<User>>);

impl Default for KnownUsers {
    fn default() -> Self {
        Self(Cache::builder().time_to_live(TRUSTED_FOR).build())
    }
}

impl Gateway {
    /// The caller for an identity, with its plan and connections as they are now.
    pub async fn caller(&self, owner: Owner) -> Result<Caller, StoreError> {
        let (known, operator) = (&self.upkeep.users.0, Caller::operator());
        if owner == operator.owner {
            self.upkeep.freshen_accounts(&owner).await;
            return Ok(operator);
        }
        let user = match known.get(&owner) {
            _ if owner.is_anonymous() => {
                Some(Arc::new(User { plan: self.snapshot().config.http.anonymous_plan.clone(), connections: None }))
            }
            None => {
                let user = Arc::new(Box::pin(self.store().user(&owner)).await?);
                known.insert(owner.clone(), user.clone());
                Some(user)
            }
            user => user,
        };
        self.upkeep.freshen_accounts(&owner).await;
        Ok(Caller { is_anonymous: owner.is_anonymous(), owner, user, ..operator })
    }

    pub(crate) fn access(&self, caller: &Caller, has_accounts: bool) -> Access {
        let known = has_accounts.then(|| self.upkeep.accounts.of(&caller.owner)).flatten();
        let accounts = known.map(|known| known.connected.clone()).filter(|accounts| !accounts.is_empty());
        Access { user: caller.user.clone(), accounts, is_anonymous: caller.is_anonymous }
    }

    /// Counts requests against the caller's plan, unless they would pass its limits; then they are audited as refused.
    /// Each is given by its MCP `params`. With no limits, the store is not asked.
    pub async fn spend(&self, caller: &Caller, requests: &[&Object]) -> Result<(), Error> {
        let config = self.upkeep.current.borrow().config.clone();
        let plan = self.access(caller, false).plan(&config).and_then(|plan| config.plans.get(plan));
        let limits = plan.map(|plan| Limits { per_minute: plan.calls_per_minute, per_day: plan.calls_per_day });
        let Some(limits) = limits.filter(|limits| !requests.is_empty() && *limits != Limits::default()) else {
            return Ok(());
        };
        let calls = requests.len().try_into().unwrap_or(u32::MAX);
        let Some(exhausted) = Box::pin(self.store().spend(&caller.owner, calls, limits)).await? else { return Ok(()) };
        self.note_over_limit(caller, requests);
        Err(exhausted.into())
    }

    /// Sets a user's plan, their connections or both. What `change` leaves out stays as it was.
    pub async fn update_user(&self, owner: &Owner, change: &User) -> Result<(), Error> {
        check_plan(&self.snapshot().config, change)?;
        self.store().update_user(owner, change).await?;
        self.upkeep.users.0.invalidate(owner);
        // Wakes the watchers, one of which may be this user's.
        self.upkeep.listed.send_modify(|_| ());
        Ok(())
    }

    /// A user who has this plan and these connections, and is not stored.
    pub fn imagined_caller(&self, user: User) -> Result<Caller, Error> {
        check_plan(&self.snapshot().config, &user)?;
        Ok(Caller { owner: Owner::anonymous(), user: Some(Arc::new(user)), ..Caller::operator() })
    }
}

fn check_plan(config: &toolcrib_config::Config, user: &User) -> Result<(), Error> {
    match user.plan.as_ref().filter(|plan| !config.plans.contains_key(*plan)) {
        Some(plan) => {
            let known = config.plans.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            Err(Error::Invalid(format!("the config has no plan named `{plan:.80}`; its plans are [{known}]")))
        }
        None => Ok(()),
    }
}
