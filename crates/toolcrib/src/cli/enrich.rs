//! `toolcrib enrich`

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, anyhow};
use clap::Args;
use futures::{StreamExt, stream};
use indicatif::HumanCount;
use serde_json::json;
use toolcrib_catalog::ToolIndex;
use toolcrib_gateway::{Assignment, Caller, Gateway, Meaning, Model, Purpose, Ranker, View, Writing, WrittenBatch};

use super::eval::{id, read_queries};
use super::options::ModelOptions;
use super::output::{count, progress_bar, say, warn_keyword_only};
use super::sources::{Sources, await_index, await_servers, with_gateway};

/// A model that gives this many useless replies in a row is not up to the task, and is not paid for more.
const USELESS_REPLIES: usize = 5;

#[derive(Args)]
pub(super) struct Enrich {
    /// Only this app's tools, by a loose name; may be repeated
    #[arg(long)]
    app: Vec<String>,
    /// At most this many tools
    #[arg(long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Say how many tools and about how many tokens it would take, and ask no model
    #[arg(long)]
    dry_run: bool,
    /// Add labelled queries for `eval` to this file, in place of storing examples
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Also replace the examples that tools already have
    #[arg(long, conflicts_with = "queries")]
    again: bool,
    /// Requests to the model at one time
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    sources: Sources,
}

#[derive(Default)]
struct Tally {
    tools: usize,
    requests: usize,
    tokens: u64,
    /// Why the run ended early.
    failure: Option<anyhow::Error>,
}

impl Enrich {
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        let mut options = std::mem::take(&mut self.sources).options(Purpose::Query)?;
        if self.dry_run || self.queries.is_some() {
            options.ranker = Some(Ranker::Keyword);
        }
        with_gateway(options, async |gateway| self.enrich(gateway).await).await
    }

    async fn enrich(&self, gateway: &Gateway) -> anyhow::Result<ExitCode> {
        await_servers(gateway, std::time::Duration::MAX).await;
        let view = gateway.view(&Caller::operator());
        let all = gateway.tools_of_apps(&view, &self.app)?;
        let examples: HashMap<_, _> = all.iter().copied().zip(gateway.examples_of(&view, &all).await?).collect();
        let (writing, noun, open) = match &self.queries {
            Some(file) => (Writing::Queries, "queries", not_in_file(&view, &all, file)?),
            None => {
                let open = all.iter().copied().filter(|tool| self.again || examples[tool].is_empty());
                (Writing::Examples, "examples", open.collect())
            }
        };
        let tools = self.within_limit(&open);
        let assignments = Assignment::divide(&view, &tools, writing);
        if tools.is_empty() {
            say!("Nothing to write: every one of {} has {noun}.", count(all.len(), "tool"))?;
            return Ok(ExitCode::SUCCESS);
        } else if self.dry_run {
            let (input, output): (Vec<_>, Vec<_>) = assignments.iter().map(Assignment::estimate_tokens).unzip();
            let [input, output] = [input, output].map(|tokens| HumanCount(tokens.iter().sum::<usize>() as u64));
            let (tools, calls) = (count(tools.len(), "tool"), count(assignments.len(), "model call"));
            say!(
                "Would write {noun} for {tools} in {calls}, with about {input} tokens of input and {output} of output."
            )?;
            return Ok(ExitCode::SUCCESS);
        }

        let model = self.connect(gateway, &view)?;
        // No model is paid for what could not be kept.
        let mut file = self.queries.as_deref().map(open_to_append).transpose()?;
        if file.is_none() {
            gateway.store().check().await?;
        }
        let keep = async |batch: &mut WrittenBatch| match &mut file {
            Some(file) => {
                batch.drop_known(|tool| &examples[&tool]);
                file.write_all(query_lines(&view, batch).as_bytes()).context("the query file cannot be written")
            }
            None => Ok(gateway.keep_examples(&view, batch).await?),
        };
        let tally = self.work_through(&assignments, &model, keep).await;

        let (requests, done) = (count(tally.requests, "request"), count(tally.tools, "tool"));
        say!("Wrote {requests} as {noun} for {done}, with {}.", count(tally.tokens as usize, "token"))?;
        if tally.tools < tools.len() {
            let why = tally.failure.unwrap_or_else(|| anyhow!("the model wrote nothing usable for some tools"));
            return Err(anyhow!("{why:#}. Run this again for the {} left", count(tools.len() - tally.tools, "tool")));
        }
        // Embedded now, the examples are ready for the next search.
        if writing == Writing::Examples
            && let Meaning::Unavailable(why) = await_index(gateway).await
        {
            warn_keyword_only(&why);
        }
        Ok(ExitCode::SUCCESS)
    }

    fn connect(&self, gateway: &Gateway, view: &View) -> anyhow::Result<Arc<Model>> {
        if self.model.is_given() {
            return Ok(Arc::new(self.model.connect()?));
        }
        gateway.selector(view).map_err(|why| anyhow!("{why}; see [selectors] in the config, or name one with --model"))
    }

    /// Examples go app by app. Queries are to stand for the whole catalog, so they are spread over it.
    fn within_limit(&self, tools: &[ToolIndex]) -> Vec<ToolIndex> {
        let limit = self.limit.map_or(tools.len(), |limit| limit.get().min(tools.len()));
        let span = if self.queries.is_some() { tools.len() } else { limit };
        (0..limit).map(|place| tools[place * span / limit]).collect()
    }

    /// After a failure no batch is begun, but those under way are paid for, and so are kept.
    async fn work_through(
        &self,
        assignments: &[Assignment],
        model: &Model,
        mut keep: impl AsyncFnMut(&mut WrittenBatch) -> anyhow::Result<()>,
    ) -> Tally {
        let tools = assignments.iter().map(|assignment| assignment.tools().len()).sum();
        let bar = progress_bar("Writing requests for tools", tools);
        let (mut tally, mut useless, has_failed) = (Tally::default(), 0, Cell::new(false));
        let mut replies = stream::iter(assignments.iter().take_while(|_| !has_failed.get()))
            .map(async |assignment| (assignment.tools().len(), assignment.put_to(model).await))
            .buffer_unordered(self.jobs.into());
        while let Some((asked, reply)) = replies.next().await {
            bar.inc(asked as u64);
            let taken = async {
                let mut batch = reply?;
                tally.tokens += batch.tokens;
                if batch.requests.is_empty() {
                    useless += 1;
                    anyhow::ensure!(
                        useless < USELESS_REPLIES,
                        "the model keeps answering without the JSON asked for; try another"
                    );
                    return Ok(());
                }
                useless = 0;
                keep(&mut batch).await?;
                tally.tools += batch.requests.len();
                tally.requests += batch.requests.iter().map(|(_, requests)| requests.len()).sum::<usize>();
                Ok(())
            };
            if let Err(failure) = taken.await {
                has_failed.set(true);
                tally.failure.get_or_insert(failure);
            }
        }
        tally
    }
}

/// The tools for which a query file, if there is one, has no query yet.
fn not_in_file(view: &View, tools: &[ToolIndex], file: &Path) -> anyhow::Result<Vec<ToolIndex>> {
    let lines = if file.exists() { read_queries(file)? } else { Vec::new() };
    let labels = lines.iter().flat_map(|line| line.steps.iter().flatten());
    let labelled: HashSet<_> = labels.filter_map(|label| view.resolve(&id(label))).collect();
    Ok(tools.iter().copied().filter(|tool| !labelled.contains(tool)).collect())
}

fn open_to_append(path: &Path) -> anyhow::Result<File> {
    let opened = File::options().create(true).append(true).open(path).and_then(|mut file| {
        if std::fs::read(path)?.last().is_some_and(|last| *last != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok(file)
    });
    opened.with_context(|| format!("{} cannot be written", path.display()))
}

fn query_lines(view: &View, batch: &WrittenBatch) -> String {
    let lines = batch.requests.iter().flat_map(|(tool, requests)| {
        let tool = view.tool(*tool);
        requests.iter().zip(1..).map(move |(query, number)| {
            let (id, relevant) = (format!("{}/{number}", tool.id()), json!([{"app": tool.app(), "name": tool.name()}]));
            format!("{}\n", json!({"id": id, "query": query, "relevant": relevant, "subset": "model-labelled"}))
        })
    });
    lines.collect()
}
