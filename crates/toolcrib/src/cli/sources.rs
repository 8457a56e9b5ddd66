//! The options that say where tools come from, which most commands share.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use clap::{Args, ValueEnum};
use toolcrib_catalog::text::nearest;
use toolcrib_gateway::{ApiSettings, Environment, Folders, Gateway, Meaning, Options, Purpose, Ranker, Status};

use super::store::store_location;

/// After this, a command says which servers it is waiting for.
const QUIET_WAIT: Duration = Duration::from_secs(3);
const SERVER_PATIENCE: Duration = Duration::from_secs(10);
const ENCODER_PATIENCE: Duration = Duration::from_secs(60);

#[derive(Args, Default)]
#[command(next_help_heading = "Sources")]
pub(super) struct Sources {
    /// A toolcrib.toml, or an MCP client's own config file [default: the one that `toolcrib init` wrote]
    #[arg(long, short, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Tool definitions as JSON Lines; may be repeated
    #[arg(long, value_name = "FILE")]
    pub catalog: Vec<PathBuf>,
    /// An OpenAPI document, by path or URL, as the app APP; may be repeated
    #[arg(long, value_name = "APP=FILE", value_parser = api)]
    pub openapi: Vec<ApiSettings>,
    /// A folder of skills; may be repeated
    #[arg(long, value_name = "DIR")]
    pub skills: Vec<PathBuf>,
    /// Add the example tools: clock, numbers and text
    #[arg(long)]
    pub example: bool,
    /// How tools are ranked [default: as in the config, else hybrid]
    #[arg(long, value_enum)]
    pub ranker: Option<RankerName>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum RankerName {
    /// Keywords and meaning
    Hybrid,
    /// Keywords alone (BM25F); needs no model
    Keyword,
    /// Plain token overlap; needs no index
    Overlap,
}

pub(super) fn ranker_name(ranker: Ranker) -> &'static str {
    match ranker {
        Ranker::Hybrid => "hybrid",
        Ranker::Keyword => "keyword",
        Ranker::Overlap => "overlap",
    }
}

fn api(text: &str) -> Result<ApiSettings, String> {
    let named = text.split_once('=').filter(|(app, document)| !app.contains('/') && !document.is_empty());
    let (app, document) = named.ok_or("write an app's name and its document, as in pets=openapi.yaml")?;
    ApiSettings::new(app, document, &Environment::current())
}

impl Sources {
    pub fn options(self, purpose: Purpose) -> anyhow::Result<Options> {
        let folders = Folders::from_environment();
        let mut config = self.config;
        let default = folders.default_config();
        let names_tools = !self.catalog.is_empty() || !self.openapi.is_empty() || self.example;
        if config.is_none() && !names_tools && (self.skills.is_empty() || default.exists()) {
            // A config runs programs, so one that merely lies in the working folder is not taken unasked.
            if !default.exists() && Path::new("toolcrib.toml").exists() {
                bail!("no tools were named. To use the config in this folder, add `--config toolcrib.toml`");
            } else if !default.exists() {
                bail!(
                    "no tools were named, and {} does not exist. Run `toolcrib init`, or add `--config FILE`, \
                     `--catalog FILE`, `--openapi APP=FILE` or `--example`",
                    default.display()
                );
            }
            config = Some(default);
        }
        let functions = if self.example { crate::example::apps() } else { Vec::new() };
        let ranker = self.ranker.map(|name| match name {
            RankerName::Hybrid => Ranker::Hybrid,
            RankerName::Keyword => Ranker::Keyword,
            RankerName::Overlap => Ranker::Overlap,
        });
        // Apps that were registered with no config belong to that server, not to every command that has none.
        let loads_registered = config.is_some();
        Ok(Options {
            config,
            store: store_location(),
            catalogs: self.catalog,
            apis: self.openapi,
            skills: self.skills,
            loads_registered,
            functions,
            ranker,
            purpose,
            ..Options::new(folders)
        })
    }
}

/// Opens a gateway for `work`, and ends its servers afterwards, also on Ctrl-C or SIGTERM.
pub(super) async fn with_gateway(
    options: Options,
    work: impl AsyncFnOnce(&Gateway) -> anyhow::Result<ExitCode>,
) -> anyhow::Result<ExitCode> {
    // Being stopped is how a server's work ends. For any other command it means that the work was not done.
    let when_stopped = if options.purpose == Purpose::Serve { ExitCode::SUCCESS } else { ExitCode::from(130) };
    let gateway = Gateway::open(options).await?;
    let outcome = tokio::select! {
        outcome = work(&gateway) => outcome,
        () = told_to_stop() => Ok(when_stopped),
    };
    gateway.shut_down().await;
    outcome
}

/// SIGTERM is caught from this call on, and not only once the future is polled.
pub(super) fn told_to_stop() -> impl Future<Output = ()> {
    #[cfg(unix)]
    let terminate = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate());
    async move {
        #[cfg(unix)]
        if let Ok(mut terminate) = terminate {
            return tokio::select! { _ = terminate.recv() => (), _ = tokio::signal::ctrl_c() => () };
        }
        let _ = tokio::signal::ctrl_c().await;
    }
}

/// Waits up to `patience` for servers that are being listed, and says so if that takes a while.
pub(super) async fn await_servers(gateway: &Gateway, patience: Duration) {
    let waiting_for = || {
        let snapshot = gateway.snapshot();
        snapshot
            .sources
            .iter()
            .filter(|source| source.status == Status::Listing)
            .map(|source| source.name())
            .collect::<Vec<_>>()
            .join(", ")
    };
    if tokio::time::timeout(QUIET_WAIT, gateway.await_sources(|_| false)).await.is_err() {
        tracing::info!("waiting for {} to start", waiting_for());
        if tokio::time::timeout(patience.saturating_sub(QUIET_WAIT), gateway.await_sources(|_| false)).await.is_err() {
            tracing::warn!("going on without {}; `toolcrib index` waits for slow servers", waiting_for());
        }
    }
}

/// Waits as long for servers and the encoder as someone who wants one answer would.
pub(super) async fn await_search(gateway: &Gateway) {
    let _progress = super::output::show_progress(gateway);
    await_servers(gateway, SERVER_PATIENCE).await;
    gateway.await_meaning(ENCODER_PATIENCE).await;
}

/// Waits until every source is listed and every tool embedded, or either has failed.
pub(super) async fn await_index(gateway: &Gateway) -> Meaning {
    let _progress = super::output::show_progress(gateway);
    await_servers(gateway, Duration::MAX).await;
    gateway.load_examples().await;
    let mut meaning = gateway.meaning();
    let settled =
        meaning.wait_for(|meaning| matches!(meaning, Meaning::Ready | Meaning::Off | Meaning::Unavailable(_))).await;
    settled.map_or(Meaning::Off, |meaning| meaning.clone())
}

/// [`with_gateway`] for a command that looks at the catalog and searches nothing, once its servers are listed.
pub(super) async fn with_catalog(
    sources: Sources,
    work: impl AsyncFnOnce(&Gateway) -> anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    with_gateway(Options { ranker: Some(Ranker::Keyword), ..sources.options(Purpose::Query)? }, async |gateway| {
        await_servers(gateway, Duration::MAX).await;
        work(gateway).await.map(|()| ExitCode::SUCCESS)
    })
    .await
}

/// Refuses an `--app` that is not the exact name of one of `known`.
pub(super) fn check_apps<'a>(given: &[String], known: impl Iterator<Item = &'a str>) -> anyhow::Result<()> {
    let known: Vec<_> = known.collect();
    if let Some(unknown) = given.iter().find(|name| !known.contains(&name.as_str())) {
        match nearest(unknown, known) {
            Some(meant) => bail!("no app is named `{unknown}`; did you mean `{meant}`?"),
            None => bail!("no app is named `{unknown}`; `toolcrib call load_skill` lists them"),
        }
    }
    Ok(())
}
