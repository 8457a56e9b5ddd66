//! `toolcrib search`

use std::io::BufRead;
use std::process::ExitCode;

use clap::Args;
use serde_json::{Value, json};
use toolcrib_catalog::text::one_line;
use toolcrib_gateway::{Caller, Found, Gateway, Lessons, Purpose, Query};

use super::output::{say, warn_keyword_only};
use super::sources::{Sources, await_search, ranker_name, with_gateway};
use crate::eval::QueryLine;

#[derive(Args)]
pub(super) struct Search {
    /// What the tool should do, or its name
    #[arg(required_unless_present = "batch", conflicts_with = "batch")]
    words: Vec<String>,
    /// Search only this app, by a loose name; may be repeated
    #[arg(long)]
    app: Vec<String>,
    /// How many tools to show
    #[arg(long, short = 'n', default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Show what each score is made of
    #[arg(long)]
    explain: bool,
    /// Read a line {"id", "query" or "queries", "app" or "apps"} at a time, and answer each with a line of JSON
    #[arg(long)]
    batch: bool,
    #[arg(skip)]
    lessons: Option<std::sync::Arc<Lessons>>,
    #[command(flatten)]
    sources: Sources,
}

impl Search {
    pub async fn run(mut self) -> anyhow::Result<ExitCode> {
        let options = std::mem::take(&mut self.sources).options(Purpose::Query)?;
        with_gateway(options, async |gateway| {
            await_search(gateway).await;
            self.lessons = gateway.lessons(&Caller::operator()).await;
            let gateway = gateway.clone();
            tokio::task::spawn_blocking(move || {
                if self.batch { self.answer_lines(&gateway) } else { self.answer_once(&gateway) }
            })
            .await?
        })
        .await
    }

    fn query(&self, queries: Vec<String>, apps: Vec<String>) -> Query {
        Query {
            apps: if apps.is_empty() { self.app.clone() } else { apps },
            lessons: self.lessons.clone(),
            ..Query::new(queries, self.limit.into())
        }
    }

    fn answer_once(&self, gateway: &Gateway) -> anyhow::Result<ExitCode> {
        let (caller, query) = (Caller::operator(), self.query(vec![self.words.join(" ")], Vec::new()));
        let found = gateway.search(&caller, &query);
        found.view.notes_on_connecting(&caller, &query, &[]).iter().for_each(|note| tracing::info!("{note}"));
        found
            .ranking
            .unknown_apps
            .iter()
            .for_each(|app| tracing::warn!("no app is called \"{app}\", so it does not narrow the search"));
        found.keyword_only.iter().for_each(|why| warn_keyword_only(why));
        if self.json {
            say!("{:#}", self.to_json(&found, Value::Null))?;
        } else if found.ranking.hits.is_empty() {
            say!("No tool matches.")?;
        } else if found.ranking.nothing_fits {
            say!("Probably no tool fits. These are the nearest.")?;
        }
        for (hit, place) in found.ranking.hits.iter().zip(1..).filter(|_| !self.json) {
            let tool = found.view.tool(hit.tool);
            say!("{place:>2}. {}", tool.id())?;
            say!("    {}", one_line(&tool.description(), 110))?;
            if self.explain {
                let parts = hit.parts.named().into_iter().filter(|(_, value)| *value != 0.0);
                say!(
                    "    {:.2} = {}",
                    hit.score,
                    parts.map(|(name, value)| format!("{name} {value:+.2}")).collect::<Vec<_>>().join(", ")
                )?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn answer_lines(&self, gateway: &Gateway) -> anyhow::Result<ExitCode> {
        let caller = Caller::operator();
        let mut has_warned = false;
        for (line, number) in std::io::stdin().lock().split(b'\n').zip(1..) {
            let line = line?;
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
            if toolcrib_catalog::json_lines(line).is_empty() {
                continue;
            }
            let answer = match QueryLine::parse(line) {
                Ok(QueryLine { id, queries, apps, .. }) => {
                    let found = gateway.search(&caller, &self.query(queries, apps));
                    found
                        .keyword_only
                        .iter()
                        .filter(|_| !std::mem::replace(&mut has_warned, true))
                        .for_each(|why| warn_keyword_only(why));
                    self.to_json(&found, id)
                }
                Err(why) => {
                    let id = serde_json::from_slice(line)
                        .map(|mut line: Value| line.get_mut("id").map(Value::take))
                        .ok()
                        .flatten();
                    json!({"id": id, "hits": [], "error": format!("line {number}: {why}")})
                }
            };
            say!("{answer}")?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn to_json(&self, found: &Found, id: Value) -> Value {
        let hits = found.ranking.hits.iter().take(self.limit.into()).map(|hit| {
            let tool = found.view.tool(hit.tool);
            let mut fields = json!({"id": tool.id(), "app": tool.app(), "name": tool.name(), "score": (f64::from(hit.score) * 1e4).round() / 1e4});
            if !self.batch {
                fields["description"] = tool.description().into();
            }
            if self.explain {
                fields["parts"] = json!(hit.parts);
            }
            fields
        });
        let mut answer = if self.batch { json!({"id": id}) } else { json!({}) };
        answer["hits"] = hits.collect();
        answer["ranker"] = ranker_name(found.ranking.ranker).into();
        if found.ranking.nothing_fits {
            answer["nothing_fits"] = true.into();
        }
        if !found.ranking.unknown_apps.is_empty() {
            answer["unknown_apps"] = json!(found.ranking.unknown_apps);
        }
        answer
    }
}
