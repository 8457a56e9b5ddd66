//! Questions to a modern client, which hears them as an `input_required` result and answers by asking again.
//!
//! The call itself is not run again. It is parked, still running, under a random `requestState`, and the retry picks it
//! up. So a server of either era can ask, and no write happens twice.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_gateway::Caller;
use toolcrib_mcp::{Capabilities, Client, Object, Question, RpcError, code};
use toolcrib_store::Owner;

use super::outbound::Sink;

/// How long a user has to answer.
pub(super) const QUESTION_PATIENCE: Duration = Duration::from_secs(15 * 60);
const MAX_PARKED_PER_OWNER: usize = 256;

type Outcome = Result<Object, RpcError>;

/// What one request says about its client.
pub(super) struct Terms {
    pub capabilities: Capabilities,
    pub log_level: Option<String>,
    pub client: u64,
    pub sink: Sink,
}

#[derive(Default)]
pub(super) struct Parking(Arc<Mutex<HashMap<String, Parked>>>);

struct Parked {
    call: Call,
    ask: Ask,
    _expiry: AbortOnDropHandle<()>,
}

struct Call {
    owner: Owner,
    method: String,
    /// A retry must repeat these, so that a confirmation of one call cannot be passed off as that of another.
    params: Object,
    outcome: BoxFuture<'static, Outcome>,
    client: Arc<RetryingClient>,
    asks: mpsc::Receiver<Ask>,
}

struct Ask {
    unanswered: Vec<(String, Question)>,
    answers: Object,
    reply: oneshot::Sender<Object>,
}

impl Parking {
    /// Starts a call with `run`, or resumes the one that `params` names.
    pub async fn run<F>(
        &self,
        caller: &Caller,
        method: &str,
        params: Object,
        terms: Terms,
        run: impl FnOnce(Caller, Object) -> F,
    ) -> Outcome
    where
        F: Future<Output = Outcome> + Send + 'static,
    {
        let owner = &caller.owner;
        let mut call = match params.raw("requestState") {
            None => {
                let (sender, asks) = mpsc::channel(1);
                let client = Arc::new(RetryingClient { number: terms.client, terms: Mutex::new(terms), asks: sender });
                let outcome = run(caller.clone().with_client(client.clone()), params.clone()).boxed();
                Call { owner: owner.clone(), method: method.into(), params, outcome, client, asks }
            }
            Some(_) => {
                let Parked { call, mut ask, .. } = self.unpark(owner, method, &params)?;
                *call.client.terms.lock() = terms;
                let given: Object = params.get("inputResponses").unwrap_or_default();
                ask.unanswered
                    .retain(|(key, _)| given.raw(key).inspect(|answer| ask.answers.set(key, answer)).is_none());
                if !ask.unanswered.is_empty() {
                    return self.park(call, ask);
                }
                let _ = ask.reply.send(ask.answers);
                call
            }
        };
        tokio::select! {
            biased;
            outcome = &mut call.outcome => outcome,
            Some(ask) = call.asks.recv() => {
                let task = AbortOnDropHandle::new(tokio::spawn(super::unless_it_panics(call.outcome)));
                let outcome = task.map(|joined| joined.unwrap_or_else(|_| Err(no_answer()))).boxed();
                self.park(Call { outcome, ..call }, ask)
            }
        }
    }

    fn park(&self, call: Call, ask: Ask) -> Outcome {
        let mut parked = self.0.lock();
        if parked.values().filter(|other| other.call.owner == call.owner).count() >= MAX_PARKED_PER_OWNER {
            return Err(RpcError::new(
                code::INTERNAL_ERROR,
                "Too many calls are waiting for input; answer some of them first",
            ));
        }
        let state = toolcrib_mcp::random_token();
        let questions = ask.unanswered.iter().fold(Object::new(), |all, (key, question)| all.with(key, question));
        let result = Object::new()
            .with("resultType", "input_required")
            .with("inputRequests", &questions)
            .with("requestState", &state);
        let (all, key) = (Arc::downgrade(&self.0), state.clone());
        let expiry = tokio::spawn(async move {
            tokio::time::sleep(QUESTION_PATIENCE).await;
            drop(all.upgrade().map(|all| all.lock().remove(&key)));
        });
        parked.insert(state, Parked { call, ask, _expiry: AbortOnDropHandle::new(expiry) });
        Ok(result)
    }

    fn unpark(&self, owner: &Owner, method: &str, params: &Object) -> Result<Parked, RpcError> {
        let subject = |params: &Object| ["name", "uri", "arguments"].map(|key| params.get::<Value>(key));
        let is_same = |Parked { call, .. }: &Parked| {
            call.owner == *owner && call.method == method && subject(&call.params) == subject(params)
        };
        let state = params.text("requestState").unwrap_or_default();
        let mut parked = self.0.lock();
        let found = parked.get(&state).is_some_and(is_same).then(|| parked.remove(&state)).flatten();
        found.ok_or_else(|| {
            RpcError::invalid_params("`requestState` is unknown, used or expired, or belongs to another request")
        })
    }
}

pub(super) fn no_answer() -> RpcError {
    RpcError::new(code::INTERNAL_ERROR, "The client gave no answer")
}

struct RetryingClient {
    number: u64,
    terms: Mutex<Terms>,
    asks: mpsc::Sender<Ask>,
}

#[async_trait]
impl Client for RetryingClient {
    fn capabilities(&self) -> Capabilities {
        self.terms.lock().capabilities
    }

    fn session(&self) -> u64 {
        self.number
    }

    fn log_level(&self) -> Option<String> {
        self.terms.lock().log_level.clone()
    }

    fn notify(&self, method: &str, params: Object) {
        let Terms { sink, log_level, .. } = &*self.terms.lock();
        let frame =
            sink.adapt(method, params, log_level.as_deref()).filter(|_| method != "notifications/elicitation/complete");
        if let Some((frame, stream)) = frame.zip(sink.stream.upgrade()) {
            let _ = stream.try_send(frame);
        }
    }

    async fn ask(&self, mut questions: Vec<(String, Question)>) -> Outcome {
        questions
            .iter_mut()
            .for_each(|(_, question)| question.params.retain(|key| key != "elicitationId" && key != "_meta"));
        let (reply, answers) = oneshot::channel();
        self.asks.send(Ask { unanswered: questions, answers: Object::new(), reply }).await.map_err(|_| no_answer())?;
        answers.await.map_err(|_| no_answer())
    }
}
