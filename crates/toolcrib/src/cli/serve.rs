//! `toolcrib serve`

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Context, bail};
use clap::{Args, ValueEnum};
use tokio::net::TcpListener;
use toolcrib_config::Mode;
use toolcrib_gateway::{Caller, Gateway, Meaning, Options, Purpose};
use toolcrib_store::{Owner, Store, StoreError};

use super::output::warn_keyword_only;
use super::sources::{Sources, told_to_stop, with_gateway};
use crate::http::{self, Access};

#[derive(Args)]
pub(super) struct Serve {
    /// Serve MCP, the API and the console at this address or port, instead of stdio
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:8765")]
    http: Option<String>,
    /// What the tool list holds [default: as in the config, else auto]
    #[arg(long, value_enum)]
    mode: Option<ModeName>,
    /// The label of the accounts to use, where there are several at an app
    #[arg(long, value_name = "LABEL", conflicts_with = "http")]
    account: Option<String>,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Clone, Copy, ValueEnum)]
enum ModeName {
    /// The meta-tools, and every tool too if there are few
    Auto,
    /// Every tool, and no meta-tools
    Direct,
    /// The meta-tools and the core tools alone
    Progressive,
    /// Only `ask`
    Router,
}

impl Serve {
    pub fn is_http(&self) -> bool {
        self.http.is_some()
    }

    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mode = self.mode.map(|name| match name {
            ModeName::Auto => Mode::Auto,
            ModeName::Direct => Mode::Direct,
            ModeName::Router => Mode::Router,
            ModeName::Progressive => Mode::Progressive,
        });
        let options = Options { mode, ..self.sources.options(Purpose::Serve)? };
        match self.http {
            Some(address) => over_http(options, &address).await,
            None => with_gateway(options, async |gateway| {
                if std::io::stdin().is_terminal() {
                    tracing::info!(
                        "serving MCP on standard input and output, which is meant for an MCP client; Ctrl-C stops it"
                    );
                }
                log_meaning(gateway);
                crate::mcp::stdio::serve(gateway.clone(), Caller::operator().with_account(self.account.as_deref())?)
                    .await;
                Ok(ExitCode::SUCCESS)
            })
            .await,
        }
    }
}

async fn over_http(options: Options, address: &str) -> anyhow::Result<ExitCode> {
    let address = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => format!("127.0.0.1:{port}"),
        Err(_) => address.to_owned(),
    };
    let listener = TcpListener::bind(&address).await;
    let listener = listener.with_context(|| format!("cannot listen on {address}; give --http a free HOST:PORT"))?;
    let address = listener.local_addr()?;
    let access = Access::new(options.load_config()?, address)?;

    let store = Store::new(options.store.clone());
    // With the wrong key, it would ask every user to sign in again. A store that is down is waited for instead.
    if store.exists()
        && let Err(refusal @ StoreError::Refused(_)) = store.check_key().await
    {
        return Err(refusal.into());
    }

    let who = match access.keyless_owner() {
        Some(owner) if owner == Owner::operator() => "to this machine, with no key needed",
        Some(_) => "to anyone who can reach it",
        None if access.takes_tokens() => "to callers with an access token or an API key",
        None if store.keys().await?.iter().any(|key| key.revoked_at.is_none()) => "to callers with an API key",
        None => bail!(
            "callers of {address} need an API key, and there is none. Make one with `toolcrib keys create USER`, or \
             let anyone in with `anonymous = true` under [http] in toolcrib.toml"
        ),
    };
    let serves_many = access.keyless_owner() != Some(Owner::operator());
    drop(store);
    let stop = told_to_stop();
    let gateway = Gateway::open(Options { serves_many, loads_registered: true, ..options }).await?;
    tracing::info!("serving http://{address}/mcp {who}");
    access.console_key.as_ref().inspect(|key| tracing::info!("the console is at http://{address}/console#{key}"));
    log_meaning(&gateway);
    let served = http::serve(gateway.clone(), listener, access, stop).await;
    gateway.shut_down().await;
    served.map(|()| ExitCode::SUCCESS)
}

/// Says when search is keyword-only for more than a moment, and when that is over.
fn log_meaning(gateway: &Gateway) {
    let mut meaning = gateway.meaning();
    meaning.mark_changed();
    tokio::spawn(async move {
        let mut is_behind = false;
        while meaning.changed().await.is_ok() {
            match &*meaning.borrow() {
                Meaning::Unavailable(why) => warn_keyword_only(why),
                Meaning::Embedding { total: total @ 1_000.., .. } if !std::mem::replace(&mut is_behind, true) => {
                    tracing::info!("embedding {total} tools in the background; search uses keywords meanwhile");
                }
                Meaning::Ready if std::mem::take(&mut is_behind) => tracing::info!("every tool is embedded"),
                _ => {}
            }
        }
    });
}
