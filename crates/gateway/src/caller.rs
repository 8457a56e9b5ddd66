//! Who is asking, and what they have access to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolcrib_mcp::{Client, Unattended};
use toolcrib_store::{Owner, StoreError, User};

use crate::{Error, Gateway};

/// How long a user's plan and connections are trusted, and so how long a change by another process takes to tell.
const USER_CACHE: Duration = Duration::from_secs(1);

/// An identity, which only a front can vouch for, and the way back to its client.
#[derive(Clone)]
pub struct Caller {
    pub owner: Owner,
    pub client: Arc<dyn Client>,
    /// `None` for the operator, who needs no plan or connection.
    pub(crate) user: Option<Arc<User>>,
    /// The ids that `load_skill` has added to the list of this caller's MCP session, where it may.
    pub(crate) widened: Option<Widened>,
}

pub type Widened = Arc<Mutex<Vec<String>>>;

impl Caller {
    pub fn operator() -> Self {
        Self { owner: Owner::operator(), client: Arc::new(Unattended), user: None, widened: None }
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

#[derive(Default)]
pub(crate) struct KnownUsers(Mutex<HashMap<Owner, (Arc<User>, Instant)>>);

impl Gateway {
    /// The caller for an identity, with its plan and connections as they are now.
    pub async fn caller(&self, owner: Owner) -> Result<Caller, StoreError> {
        if owner == Owner::operator() {
            return Ok(Caller::operator());
        }
        let known = &self.upkeep.users.0;
        let cached = known.lock().get(&owner).filter(|(_, at)| at.elapsed() < USER_CACHE).map(|(user, _)| user.clone());
        let user = match cached {
            Some(user) => user,
            None => {
                let user = Arc::new(self.store().user(&owner).await?);
                let mut known = known.lock();
                if known.len() == known.capacity() {
                    known.retain(|_, (_, at)| at.elapsed() < USER_CACHE);
                }
                known.insert(owner.clone(), (user.clone(), Instant::now()));
                user
            }
        };
        Ok(Caller { owner, user: Some(user), ..Caller::operator() })
    }

    /// Sets a user's plan, their connections or both. What `change` leaves out stays as it was.
    pub async fn update_user(&self, owner: &Owner, change: &User) -> Result<(), Error> {
        check_plan(&self.snapshot().config, change)?;
        self.store().update_user(owner, change).await?;
        self.upkeep.users.0.lock().remove(owner);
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
