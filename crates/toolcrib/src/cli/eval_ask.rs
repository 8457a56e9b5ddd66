//! `toolcrib eval --ask`

use std::process::ExitCode;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use toolcrib_gateway::{AskStatus, Caller, Gateway, Query};

use super::eval::id;
use super::output::{progress_bar, say};
use crate::eval::QueryLine;

const SHORTLIST: usize = 10;

/// A share of the queries that it applies to.
#[derive(Default)]
struct Rate(usize, usize);

impl Rate {
    fn count(&mut self, is_right: bool) {
        *self = Self(self.0 + usize::from(is_right), self.1 + 1);
    }
}

pub(super) async fn run(gateway: &Gateway, lines: &[QueryLine], is_json: bool) -> anyhow::Result<ExitCode> {
    let (caller, view) = (Caller::operator(), gateway.view(&Caller::operator()));
    let [mut first, mut second, mut tool, mut arguments] = <[Rate; 4]>::default();
    let (mut own_times, mut search_times, mut tokens) = (Vec::new(), Vec::new(), 0);
    for line in progress_bar("Scoring queries", lines.len()).wrap_iter(lines.iter()) {
        let relevant: Vec<_> = line.steps.concat().iter().filter_map(|label| view.resolve(&id(label))).collect();
        let is_found =
            |query: Query| gateway.search(&caller, &query).ranking.hits.iter().any(|hit| relevant.contains(&hit.tool));
        let question = line.as_request();
        let started = Instant::now();
        let is_in_first = is_found(Query::new(vec![question.clone()], SHORTLIST));
        search_times.push(started.elapsed());
        first.count(is_in_first);
        // As if the selector had asked for a second search exactly when the first lacked the tool.
        if let Some(phrased) = &line.phrased {
            second.count(
                is_in_first
                    || is_found(Query { apps: phrased.apps.clone(), ..Query::new(phrased.queries.clone(), SHORTLIST) }),
            );
        }

        let started = Instant::now();
        let answer = gateway.ask(&caller, &question, true).await;
        if answer.status == AskStatus::Shortlist && answer.tokens == 0 {
            continue;
        }
        own_times.push(started.elapsed().saturating_sub(answer.waited));
        tokens += answer.tokens;
        let chosen = answer
            .prepared
            .iter()
            .find(|call| view.resolve(&call.name).is_some_and(|chosen| relevant.contains(&chosen)));
        tool.count(chosen.is_some());
        if let Some(expected) = &line.arguments {
            arguments.count(
                chosen
                    .and_then(|call| serde_json::from_str(call.arguments.get()).ok())
                    .is_some_and(|given| has_all(&given, expected)),
            );
        }
    }

    let median_ms = |mut times: Vec<Duration>| {
        times.sort_unstable();
        times.get(times.len() / 2).map(|time| time.as_secs_f64() * 1e3)
    };
    let rates = [
        ("first_shortlist", first),
        ("after_second_search", second),
        ("right_tool", tool),
        ("right_arguments", arguments),
    ];
    let mean_tokens = tokens.checked_div(own_times.len() as u64);
    let (own_ms, search_ms) = (median_ms(own_times), median_ms(search_times));
    let rates = rates
        .into_iter()
        .filter(|(_, Rate(_, of))| *of > 0)
        .map(|(name, Rate(right, of))| (name, right as f64 / of as f64, of));
    if is_json {
        let mut report: Value = rates.map(|(name, share, of)| (name, json!({"share": share, "queries": of}))).collect();
        [("tokens", json!(mean_tokens)), ("own_p50_ms", json!(own_ms)), ("search_p50_ms", json!(search_ms))]
            .into_iter()
            .for_each(|(name, value)| report[name] = value);
        say!("{report:#}")?;
        return Ok(ExitCode::SUCCESS);
    }
    rates
        .into_iter()
        .try_for_each(|(name, share, of)| say!("{:22}{:6.1}% of {of}", name.replace('_', " "), share * 100.0))?;
    match mean_tokens.zip(own_ms).zip(search_ms) {
        Some(((tokens, own), search)) => say!(
            "An ask took {tokens} tokens on average, and {own:.2} ms of toolcrib's own time at the median; one search, {search:.2} ms."
        )?,
        None => say!("No selector answered, so only the shortlist is scored.")?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Strings are compared without regard to case, and a number equals the same number in a string.
fn has_all(given: &Map<String, Value>, expected: &Map<String, Value>) -> bool {
    let plain = |value: &Value| {
        value.as_f64().map_or_else(|| value.to_string().trim_matches('"').to_lowercase(), |number| number.to_string())
    };
    expected.iter().all(|(name, value)| given.get(name).is_some_and(|given| plain(given) == plain(value)))
}
