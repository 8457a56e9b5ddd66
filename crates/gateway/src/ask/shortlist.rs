//! The ten tools that the selector sees.

use std::time::Duration;

use serde::Deserialize;
use toolcrib_catalog::{ToolIndex, words};

use super::Attempt;
use crate::upkeep::off_thread;
use crate::{Caller, Gateway, Query, View};

const LENGTH: usize = 10;
/// Intent rules may take this many of the places.
const LIFTED: usize = 5;
const MEANING_PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct Shortlist {
    pub view: View,
    pub tools: Vec<ToolIndex>,
    /// On apps that are not connected.
    pub notes: Vec<String>,
}

/// The selector's own words for the question.
#[derive(Deserialize)]
pub(super) struct Rephrasing {
    #[serde(default)]
    pub apps: Vec<String>,
    pub queries: Vec<String>,
}

impl Shortlist {
    /// A read that has failed is not offered again.
    pub fn remove_failed(&mut self, attempts: &[Attempt]) {
        for attempt in attempts {
            if let Attempt::Failed { call, .. } = attempt {
                self.tools.retain(|&tool| self.view.tool(tool).id() != call.name);
            }
        }
    }
}

impl Gateway {
    pub(super) async fn shortlist(&self, caller: &Caller, question: &str, again: Option<Rephrasing>) -> Shortlist {
        self.await_meaning(MEANING_PATIENCE).await;
        let Rephrasing { apps, queries } =
            again.unwrap_or(Rephrasing { apps: Vec::new(), queries: vec![question.into()] });
        // Two more than are wanted, for skills among the hits, which cannot be run.
        let query = Query { apps, lessons: self.lessons(caller).await, ..Query::new(queries, LENGTH + 2) };
        let (gateway, caller, question) = (self.clone(), caller.clone(), question.to_owned());
        off_thread(move || {
            let found = gateway.search(&caller, &query);
            let view = found.view.clone();
            let hits: Vec<_> = found.ranking.hits.iter().map(|hit| hit.tool).collect();
            let mut lifted = lifted(&view, &question);
            lifted.sort_by_key(|tool| hits.iter().position(|hit| hit == tool).unwrap_or(usize::MAX));
            lifted.truncate(LIFTED);
            let ranked = hits.iter().filter(|tool| !lifted.contains(tool));
            let tools: Vec<_> = lifted
                .iter()
                .chain(ranked)
                .copied()
                .filter(|&tool| view.snapshot.skill(tool).is_none())
                .take(LENGTH)
                .collect();

            // Under the user's own words, which are what a later question will be like.
            gateway.note_search(&caller, &found, &[question], &[], tools.iter().map(|&tool| (tool, 0)));
            Shortlist { notes: view.notes_on_connecting(&caller, &query, &found.ranking.unknown_apps), view, tools }
        })
        .await
    }
}

/// The tools in view of each intent rule that has a phrase in the question, as whole words in any case.
fn lifted(view: &View, question: &str) -> Vec<ToolIndex> {
    let padded = |text: &str| format!(" {} ", words::spaced(text));
    let question = padded(question);
    let intents = view.snapshot.config.intents.iter().zip(view.snapshot.intent_tools());
    let matching = intents.filter(|(intent, _)| intent.phrases.iter().any(|phrase| question.contains(&padded(phrase))));
    let mut tools: Vec<_> =
        matching.flat_map(|(_, tools)| tools).copied().filter(|&tool| view.scope().contains(tool)).collect();
    tools.sort_unstable();
    tools.dedup();
    tools
}
