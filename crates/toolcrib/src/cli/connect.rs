//! `toolcrib connect`

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{bail, ensure};
use clap::Args;
use toolcrib_gateway::{Caller, Connecting, Gateway, Owner, user_named};
use toolcrib_store::{AccountKey, AccountState};

use super::output::say;
use super::sources::{Sources, with_catalog};
use crate::records::ShownAccount;

const POLL: Duration = Duration::from_secs(1);
/// As long as a link lasts.
const POLLS: usize = 15 * 60;

#[derive(Args)]
pub(super) struct Connect {
    /// The app to connect. Without one, the accounts are listed
    app: Option<String>,
    /// Tells accounts at one app apart, as work and personal
    #[arg(long, default_value = AccountKey::DEFAULT_LABEL)]
    label: String,
    /// Whose account it is [default: the operator's]
    #[arg(long)]
    user: Option<String>,
    /// Read an API key or a token from standard input, in place of a sign-in
    #[arg(long, requires = "app")]
    secret: bool,
    /// Remove the account. One at a platform is deleted there too
    #[arg(long, requires = "app", conflicts_with = "secret")]
    remove: bool,
    /// List the accounts as JSON
    #[arg(long, conflicts_with = "app")]
    json: bool,
    #[command(flatten)]
    sources: Sources,
}

impl Connect {
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        with_catalog(std::mem::take(&mut self.sources), async |gateway| {
            let owner = self.user.as_deref().map_or(Ok(Owner::operator()), user_named)?;
            let (Some(app), label) = (&self.app, &self.label) else { return list(gateway, &owner, self.json).await };
            if self.remove {
                ensure!(
                    gateway.disconnect(&owner, app, label).await?,
                    "there is no such account; `toolcrib connect` lists them"
                );
                return Ok(say!("The account `{label}` at {app} is removed.")?);
            }
            let caller = gateway.caller(owner).await?;
            if self.secret {
                gateway
                    .connect_with_secret(&caller, app, Some(label), &std::io::read_to_string(std::io::stdin())?)
                    .await?;
            } else if let Connecting::Link(link) = gateway.connect(&caller, app, Some(label)).await? {
                tracing::info!("open this link to connect {app}; toolcrib waits until that is done");
                say!("{link}")?;
                await_sign_in(gateway, &caller, app, label).await?;
            }
            Ok(say!("{app} is connected, under the label `{label}`.")?)
        })
        .await
    }
}

async fn await_sign_in(gateway: &Gateway, caller: &Caller, app: &str, label: &str) -> anyhow::Result<()> {
    let mut is_done = false;
    for _ in 0..POLLS {
        tokio::time::sleep(POLL).await;
        // One round more, in which the browser gets its last page.
        if is_done {
            return Ok(());
        }
        let accounts = gateway.accounts(&caller.owner).await?;
        is_done = accounts.iter().any(|account| {
            account.state == AccountState::Active && account.key.app == app && account.key.label == label
        });
    }
    bail!("no one signed in; run this again for a new link")
}

async fn list(gateway: &Gateway, owner: &Owner, as_json: bool) -> anyhow::Result<()> {
    let accounts: Vec<_> = gateway.accounts(owner).await?.into_iter().map(ShownAccount::from).collect();
    if as_json {
        return Ok(say!("{:#}", serde_json::json!(accounts))?);
    } else if accounts.is_empty() {
        tracing::info!("{owner} has no accounts; connect one with `toolcrib connect APP`");
    }
    for ShownAccount { user, app, label, state, provider } in accounts {
        say!("{user}  {app:20} {label:16} {state:10} {provider}")?;
    }
    Ok(())
}
