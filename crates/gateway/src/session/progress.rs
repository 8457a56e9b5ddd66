//! How far a session's last few sets of calls have got, so that sending one again runs nothing twice.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcrib_mcp::{Object, to_json};
use xxhash_rust::xxh3::xxh3_128;

use super::{Calls, Pending, PendingKind};
use crate::Error;
use crate::providers::ModelCall;

const TURNS_KEPT: usize = 4;
/// Providers' ids are random and longer than this. Some local servers count from `call_0` again in every turn.
const UNIQUE_ID_BYTES: usize = 12;

#[derive(Serialize, Deserialize)]
pub(super) struct Progress {
    /// The hash of the calls.
    calls: String,
    idempotency_key: Option<String>,
    /// One for each call.
    pub steps: Vec<Step>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Step {
    New,
    /// Found only after a crash, which leaves the outcome unknown.
    Started,
    Waiting(Pending),
    /// With the ids of the tools that it brings to the model.
    Done(Object, Vec<String>),
}

impl Progress {
    /// The position among `turns` of the turn that these calls are, which is added if they are not one sent again.
    pub fn find_or_add(turns: &mut Vec<Self>, calls: &[ModelCall], given: &Calls) -> Result<usize, Error> {
        let arguments =
            |call: &ModelCall| call.arguments.as_ref().and_then(|json| serde_json::from_str::<Value>(json.get()).ok());
        let essence: Vec<_> = calls.iter().map(|call| (&call.id, &call.name, arguments(call))).collect();
        let hash = format!("{:032x}", xxh3_128(to_json(&essence).get().as_bytes()));
        let has_answers = !given.results.is_empty() || !given.confirmations.is_empty();
        let has_unique_ids = calls.iter().all(|call| call.has_own_id && call.id.len() >= UNIQUE_ID_BYTES);
        let is_again = |turn: &Self| {
            let has_its_key = given.idempotency_key.is_some() && turn.idempotency_key == given.idempotency_key;
            turn.calls == hash && (has_answers || has_unique_ids || has_its_key)
        };
        let at = turns.iter().rposition(is_again).unwrap_or_else(|| {
            turns.drain(..(turns.len() + 1).saturating_sub(TURNS_KEPT));
            turns.push(Self {
                calls: hash.clone(),
                idempotency_key: given.idempotency_key.clone(),
                steps: vec![Step::New; calls.len()],
            });
            turns.len() - 1
        });

        let answered = given.results.iter().map(|result| (&result.id, PendingKind::Run));
        for (id, kind) in answered.chain(given.confirmations.iter().map(|answer| (&answer.id, PendingKind::Confirm))) {
            let is_expected = match calls.iter().position(|call| call.id == *id).map(|place| &turns[at].steps[place]) {
                None | Some(Step::New) => false,
                Some(Step::Waiting(pending)) => pending.kind == kind || kind == PendingKind::Confirm,
                Some(Step::Started | Step::Done(..)) => true,
            };
            if !is_expected {
                return Err(Error::Invalid(format!(
                    "the call {id:.80} is not waiting for that answer; send the same `calls` that it was pending in"
                )));
            }
        }
        Ok(at)
    }
}
