//! `toolcrib eval`

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, ensure};
use clap::Args;
use serde_json::json;
use toolcrib_catalog::text::one_line;
use toolcrib_catalog::{json_lines, long_id};
use toolcrib_gateway::{Caller, Gateway, Meaning, Options, Purpose, Query, Ranker};

use super::options::ModelOptions;
use super::output::{count, progress_bar, say, warn_keyword_only};
use super::sources::{Sources, await_index, ranker_name, with_gateway};
use crate::eval::{Flags, Label, QueryLine, Report, Scores, evaluate};

#[derive(Args)]
pub(super) struct Eval {
    /// Labelled queries as JSON Lines: {"id", "query", "relevant": [{"app", "name"}]}
    #[arg(long, value_name = "FILE")]
    queries: PathBuf,
    /// Run the requests through a model, with every tool listed and with tools loaded on demand. No tool is run
    #[arg(long, requires = "model")]
    agent: bool,
    /// Score `ask`: its shortlist and, with a selector, its choice of tool and arguments. No tool is run
    #[arg(long, conflicts_with_all = ["agent", "model"])]
    ask: bool,
    /// First learn from these labelled queries, as if each had led to a call. Nothing is stored
    #[arg(long, value_name = "FILE", conflicts_with_all = ["agent", "ask"])]
    learn: Option<PathBuf>,
    /// Leave out the example requests that `enrich` has stored
    #[arg(long)]
    no_examples: bool,
    /// Search every app, even where a query names some
    #[arg(long)]
    ignore_apps: bool,
    /// Leave out the token-overlap baseline, which is slow on large catalogs
    #[arg(long)]
    no_baseline: bool,
    /// How many misses to list; the JSON has them all
    #[arg(long, value_name = "N", default_value_t = 20)]
    misses: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    sources: Sources,
}

impl Eval {
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        let (mut lines, mut unanswerable): (Vec<_>, Vec<_>) =
            read_queries(&self.queries)?.into_iter().partition(|line| !line.steps.is_empty());
        ensure!(
            !lines.is_empty(),
            "{} has no query with a `relevant` tool, so there is nothing to score",
            self.queries.display()
        );
        lines.iter_mut().chain(&mut unanswerable).filter(|_| self.ignore_apps).for_each(|line| line.apps.clear());

        let learned = self.learn.as_deref().map(read_queries).transpose()?.unwrap_or_default();
        let options = Options {
            ignores_examples: self.no_examples,
            ..std::mem::take(&mut self.sources).options(Purpose::Query)?
        };
        if self.agent {
            return super::eval_agent::run(options, &self.model.connect()?, &lines, self.json).await;
        }
        with_gateway(options, async |gateway| {
            if let Meaning::Unavailable(why) = await_index(gateway).await {
                warn_keyword_only(&why);
            }
            if self.ask {
                return super::eval_ask::run(gateway, &lines, self.json).await;
            }
            let gateway = gateway.clone();
            tokio::task::spawn_blocking(move || self.score(&gateway, &lines, &learned, &unanswerable)).await??;
            Ok(ExitCode::SUCCESS)
        })
        .await
    }

    fn score(
        &self,
        gateway: &Gateway,
        lines: &[QueryLine],
        learned: &[QueryLine],
        unanswerable: &[QueryLine],
    ) -> std::io::Result<()> {
        // Also takes the cost of a first search out of the latencies.
        let trial = gateway.search(&Caller::operator(), &Query::new(vec!["tool".into()], 1));
        let unknown = lines
            .iter()
            .filter(|line| line.steps.concat().iter().all(|label| trial.view.resolve(&id(label)).is_none()));
        if let [first, rest @ ..] = &unknown.collect::<Vec<_>>()[..] {
            tracing::warn!(
                "no labelled tool is in the catalog for query {} and {} more; they count as misses",
                first.id,
                rest.len()
            );
        }
        let uses =
            learned.iter().flat_map(|line| line.steps.iter().map(|step| (line.queries[0].as_str(), id(&step[0]))));
        let lessons = (!learned.is_empty()).then(|| gateway.rehearse(uses).into());
        let has_baseline = !self.no_baseline && trial.ranking.ranker != Ranker::Overlap;
        let bar = progress_bar("Scoring queries", lines.len() * (1 + usize::from(has_baseline)));
        let report = evaluate(gateway, lines, unanswerable, None, lessons, || bar.inc(1));
        let baseline = has_baseline.then(|| evaluate(gateway, lines, &[], Some(Ranker::Overlap), None, || bar.inc(1)));
        bar.finish_and_clear();

        let (ranker, tools) = (ranker_name(trial.ranking.ranker), trial.view.scope().len());
        if self.json {
            let mut fields = json!(report);
            let baseline = baseline.map(|Report { all, kinds, subsets, .. }| json!({"ranker": "overlap", "all": all, "kinds": kinds, "subsets": subsets}));
            [
                ("ranker", json!(ranker)),
                ("tools", json!(tools)),
                ("unanswerable", json!(unanswerable.len())),
                ("baseline", json!(baseline)),
            ]
            .into_iter()
            .for_each(|(name, value)| fields[name] = value);
            return say!("{fields:#}");
        }
        say!(
            "The {ranker} ranker, over {}. Shares are in percent; recall is over multi-step queries.\n",
            count(tools, "tool")
        )?;
        say!("{:24} queries  hit@1  hit@5 hit@10    MRR nDCG@5  rec@5 rec@10  p50 ms  p99 ms", "")?;
        print_row("all", &report.all)?;
        report.kinds.iter().try_for_each(|(kind, scores)| print_row(kind, scores))?;
        report
            .subsets
            .iter()
            .try_for_each(|(subset, scores)| print_row(&format!("  {}", one_line(subset, 22)), scores))?;
        baseline.iter().try_for_each(|baseline| print_row("all, by token overlap", &baseline.all))?;
        if !unanswerable.is_empty() {
            say!("\nNot scored: {} with no relevant tool.", unanswerable.len())?;
        }
        let Flags { unanswerable: rightly, found: wrongly } = &report.nothing_fits;
        say!(
            "\n\"Nothing fits\" was said of {} of the {} with no relevant tool, and of {} of the {} whose tool was found.",
            rightly.flagged,
            rightly.queries,
            wrongly.flagged,
            wrongly.queries
        )?;
        self.print_misses(&report)
    }

    fn print_misses(&self, report: &Report) -> std::io::Result<()> {
        say!("\nNo relevant tool among the first five: {}.", report.misses.len())?;
        let ids = |labels: &[Label]| one_line(&labels.iter().map(id).collect::<Vec<_>>().join(", "), 200);
        for miss in report.misses.iter().take(self.misses) {
            say!("{} {}", miss.id, one_line(&miss.queries.join(" | "), 160))?;
            say!(
                "    expected {}{}",
                ids(&miss.expected),
                miss.rank.map(|rank| format!(" (at {rank})")).unwrap_or_default()
            )?;
            say!("    found    {}", ids(&miss.found))?;
        }
        match report.misses.len().saturating_sub(self.misses) {
            0 => Ok(()),
            more => say!("… and {more} more; raise --misses to see them."),
        }
    }
}

pub(super) fn id(label: &Label) -> String {
    long_id(&label.app, &label.name)
}

fn print_row(name: &str, scores: &Scores) -> std::io::Result<()> {
    let shares = [scores.hit_at_1, scores.hit_at_5, scores.hit_at_10, scores.mrr, scores.ndcg_at_5].map(Some);
    let cell = |share: Option<f64>| share.map_or(format!("{:>7}", "-"), |share| format!("{:7.1}", share * 100.0));
    let cells: String = shares.into_iter().chain([scores.recall_at_5, scores.recall_at_10]).map(cell).collect();
    say!("{name:24} {:7}{cells} {:7.2} {:7.2}", scores.queries, scores.p50_ms, scores.p99_ms)
}

/// A bad line stops the run: a score over some of the queries would pass for a score over all.
pub(super) fn read_queries(path: &Path) -> anyhow::Result<Vec<QueryLine>> {
    let text = toolcrib_config::read_text(path)?;
    ensure!(
        !text.trim_start().starts_with('['),
        "{} is one JSON list, but a query file has one query a line; convert it with `jq -c '.[]'`",
        path.display()
    );
    let parse = |(number, span): (usize, std::ops::Range<usize>)| {
        let labelled = |line: QueryLine| {
            if line.is_labelled {
                Ok(line)
            } else {
                Err("it has no `relevant`; list its tools, or [] if none fits".into())
            }
        };
        let line = QueryLine::parse(text[span].as_bytes())
            .and_then(labelled)
            .map_err(|why| anyhow!("{}, line {number}: {why}", path.display()))?;
        Ok(QueryLine { id: if line.id.is_null() { format!("line {number}").into() } else { line.id }, ..line })
    };
    json_lines(text.as_bytes()).into_iter().map(parse).collect()
}
