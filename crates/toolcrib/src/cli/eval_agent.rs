//! `toolcrib eval --agent`: does loading tools on demand cost this model any quality?

use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};
use toolcrib_config::Mode;
use toolcrib_gateway::{Gateway, Model, NewSession, Options, Pending};

use super::output::{progress_bar, say};
use super::sources::{await_index, with_gateway};
use crate::agent::{Agent, Host};
use crate::eval::{Label, QueryLine};

const MAX_ROUND_TRIPS: usize = 8;

#[derive(Default, Serialize)]
struct Totals {
    requests: usize,
    /// The share of requests for which a relevant tool was called, with valid arguments, for every step.
    right_tool: f64,
    /// Means for one request.
    round_trips: f64,
    tokens: f64,
    misses: Vec<Value>,
}

/// Notes each real call, and runs none.
#[derive(Default)]
struct Recorder(Vec<Label>);

impl Host for Recorder {
    fn run(&mut self, call: &Pending) -> Result<String, String> {
        self.0.push(Label { app: call.app.clone(), name: call.name.clone() });
        Ok("Done. This is a test, so there is no data; make up any value that a further step needs.".into())
    }

    fn confirm(&mut self, _call: &Pending) -> bool {
        true
    }
}

pub(super) async fn run(
    options: Options,
    model: &Model,
    lines: &[QueryLine],
    is_json: bool,
) -> anyhow::Result<ExitCode> {
    let mut rows = Vec::new();
    for (name, mode) in [("direct", Mode::Direct), ("progressive", Mode::Progressive)] {
        let ended = with_gateway(Options { mode: Some(mode), ..options.clone() }, async |gateway| {
            await_index(gateway).await;
            // A catalog may well be too large for the provider to take whole, and that is a finding.
            rows.push((name, score(gateway, model, lines).await.map_err(|error| format!("{error:#}"))));
            Ok(ExitCode::SUCCESS)
        });
        if ended.await? != ExitCode::SUCCESS {
            return Ok(ExitCode::FAILURE);
        }
    }

    if is_json {
        let row = |outcome: &Result<Totals, String>| {
            outcome.as_ref().map_or_else(|why| json!({"error": why}), |totals| json!(totals))
        };
        say!("{:#}", rows.iter().map(|(name, outcome)| (*name, row(outcome))).collect::<Value>())?;
    } else {
        say!("{:12}{:>9}{:>12}{:>13}{:>10}", "Mode", "Requests", "Right tool", "Round trips", "Tokens")?;
        for (name, outcome) in &rows {
            match outcome {
                Ok(row) => say!(
                    "{name:12}{:>9}{:>11.1}%{:>13.2}{:>10.0}",
                    row.requests,
                    row.right_tool * 100.0,
                    row.round_trips,
                    row.tokens
                )?,
                Err(why) => say!("{name:12} could not be run: {why}")?,
            }
        }
        say!("\nRound trips and tokens are means for one request. No tool was run.")?;
    }
    Ok(super::exit_code(rows.iter().any(|(_, outcome)| outcome.is_ok())))
}

async fn score(gateway: &Gateway, model: &Model, lines: &[QueryLine]) -> anyhow::Result<Totals> {
    let mut totals = Totals { requests: lines.len(), ..Totals::default() };
    let share = 1.0 / lines.len() as f64;
    for line in progress_bar("Scoring queries", lines.len()).wrap_iter(lines.iter()) {
        let message = line.as_request();
        let new = NewSession {
            message: Some(message.clone()),
            confirms: true,
            dry_run: true,
            ..NewSession::new(None, model.provider())
        };
        let (mut agent, mut recorder) = (Agent::open(gateway, model, new).await?, Recorder::default());
        agent.ask(&message, MAX_ROUND_TRIPS, &mut recorder).await?;
        totals.round_trips += share * agent.round_trips as f64;
        totals.tokens += share * agent.tokens as f64;
        agent.close().await?;
        if !line.steps.iter().all(|step| recorder.0.iter().any(|called| step.contains(called))) {
            totals.misses.push(json!({"id": line.id, "called": recorder.0}));
        }
    }
    Ok(Totals { right_tool: (lines.len() - totals.misses.len()) as f64 / lines.len() as f64, ..totals })
}
