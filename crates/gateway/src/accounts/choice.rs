//! Which account a call uses. That comes from the caller's identity or from their own answer, and never from a model.

use serde_json::json;
use toolcrib_mcp::{Object, Question};
use toolcrib_sources::oauth::Credential;
use toolcrib_store::{Account, AccountKey, AccountState, Owner};

use super::Home;
use crate::upkeep::Upkeep;
use crate::{Caller, Gateway, Snapshot};

pub(crate) enum NoAccount {
    /// With the label that was wanted.
    Unconnected(String),
    Undecided(String),
}

impl Gateway {
    /// The one with the caller's label, else the one labelled `default`, else the only one, else the one they pick.
    /// `None` where the app needs none.
    pub(crate) async fn account_for(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
        app: &str,
    ) -> Result<Option<Account>, NoAccount> {
        let Some(home) = snapshot.homes.get(app) else { return Ok(None) };
        let (owner, wanted) =
            if home.is_shared { (&Owner::operator(), None) } else { (&caller.owner, caller.account.as_deref()) };
        self.upkeep.freshen_accounts(owner).await;
        let known = self.upkeep.accounts.of(owner);
        // One that is signed out still counts, or its calls would go to another.
        let counts =
            |account: &&Account| account.state != AccountState::Pending || Some(account.key.label.as_str()) == wanted;
        let accounts: Vec<_> = known.iter().flat_map(|known| home.accounts(app, &known.all)).filter(counts).collect();
        let labelled = |label: &str| accounts.iter().copied().find(|account| account.key.label == label);
        // A label that the user has nowhere may be a slip, which must not send a write to another account.
        let is_in_use = |label: &str| {
            known
                .iter()
                .flat_map(|known| &known.all)
                .any(|account| account.key.label == label && account.state != AccountState::Pending)
        };
        let default = || labelled(AccountKey::DEFAULT_LABEL).filter(|_| wanted.is_none_or(is_in_use));
        let account = match (wanted.and_then(labelled).or_else(default), &accounts[..]) {
            (Some(account), _) => account,
            (None, []) if !home.needs_account => return Ok(None),
            (None, [only]) if wanted.is_none() => only,
            (None, [_, _, ..]) if wanted.is_none() => {
                let labels: Vec<_> = accounts.iter().map(|account| account.key.label.as_str()).collect();
                ask_which(caller, app, &labels).await.as_deref().and_then(labelled).ok_or_else(|| {
                    NoAccount::Undecided(format!(
                        "the user has several accounts at {app} ({}), and none was chosen. They choose with `--account`, \
                         the Toolcrib-Account header or a session's `account`",
                        labels.join(", ")
                    ))
                })?
            }
            _ => return Err(NoAccount::Unconnected(wanted.unwrap_or(AccountKey::DEFAULT_LABEL).into())),
        };
        match account.state {
            AccountState::Active => Ok(Some(account.clone())),
            _ => Err(NoAccount::Unconnected(account.key.label.clone())),
        }
    }
}

async fn ask_which(caller: &Caller, app: &str, labels: &[&str]) -> Option<String> {
    let form = json!({"type": "object", "properties": {"account": {"type": "string", "enum": labels}}, "required": ["account"]});
    let params = Object::new()
        .with("message", &format!("Which of your {app} accounts should be used?"))
        .with("requestedSchema", &form);
    let answer =
        caller.client.ask_one("account", Question { method: "elicitation/create".into(), params }).await.ok()?;
    answer.get::<Object>("content").filter(|_| answer.text("action").as_deref() == Some("accept"))?.text("account")
}

impl Upkeep {
    pub fn credential(&self, account: &Account) -> Credential {
        Credential { store: self.store.clone(), key: account.key.clone(), tasks: self.supervisor.tasks.clone() }
    }

    /// The operator's, since what a server lists for one user may hold that user's data.
    pub async fn credential_for_listing(&self, app: &str, home: Option<Home>) -> Option<Credential> {
        let (home, all) = (home?, self.store.accounts(Some(&Owner::operator())).await.ok()?);
        let account = home
            .accounts(app, &all)
            .filter(|account| account.state == AccountState::Active)
            .min_by_key(|account| account.key.label != AccountKey::DEFAULT_LABEL)?;
        Some(self.credential(account))
    }
}
