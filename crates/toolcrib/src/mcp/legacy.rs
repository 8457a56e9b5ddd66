//! A session of the revisions up to 2025-11-25, in which the server sends requests of its own.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use tokio_util::sync::CancellationToken;
use toolcrib_gateway::{Caller, Gateway, Notice, Widened};
use toolcrib_mcp::{Capabilities, Client, Json, Message, Object, Question, Revision, RpcError, meta, to_json};
use toolcrib_store::Owner;

use super::methods::{self, Subscriptions};
use super::outbound::{Frame, Outbound, Sink, is_log_level};
use super::parking::{QUESTION_PATIENCE, no_answer};

/// Unique in this process. It tells clients apart, and the requests that are sent to them.
pub fn next_number() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

pub struct Session {
    gateway: Gateway,
    pub owner: Owner,
    pub number: u64,
    widened: Widened,
    state: Mutex<State>,
    subscriptions: tokio::sync::Mutex<Subscriptions>,
    ended: CancellationToken,
}

struct State {
    revision: Revision,
    capabilities: Capabilities,
    log_level: Option<String>,
    /// Carries what belongs to no request.
    standalone: Option<mpsc::WeakSender<Frame>>,
    /// The client's requests, by the text of their ids.
    running: HashMap<String, AbortHandle>,
    /// Our requests.
    asked: HashMap<u64, oneshot::Sender<Result<Object, RpcError>>>,
}

impl Session {
    pub fn new(gateway: Gateway, owner: Owner, revision: Revision) -> Arc<Self> {
        let (capabilities, log_level, standalone, running, asked) = Default::default();
        let state = Mutex::new(State { revision, capabilities, log_level, standalone, running, asked });
        let subscriptions = Subscriptions::new(gateway.clone()).into();
        Arc::new(Self {
            gateway,
            owner,
            number: next_number(),
            widened: Widened::default(),
            state,
            subscriptions,
            ended: CancellationToken::new(),
        })
    }

    /// Takes any message from the client. A request's answer, and all that goes with it, is sent on `stream`.
    pub fn receive(self: &Arc<Self>, caller: &Caller, message: Message, stream: &Outbound) {
        match message {
            Message::Request { id, method, params } => {
                if method == "initialize" {
                    // Settled before the next message is read, which need not wait for the answer.
                    self.settle(&params);
                }
                let (session, caller, out) = (self.clone(), caller.clone(), stream.clone());
                self.start(id, stream, async move { session.answer(caller, &method, params, &out).await });
            }
            Message::Notification { method, params } => self.notice(caller, &method, &params),
            Message::Response { id, outcome } => {
                let waiting = id.and_then(|id| self.state.lock().asked.remove(&id.get().parse().ok()?));
                waiting.into_iter().zip([outcome]).for_each(|(waiting, outcome)| drop(waiting.send(outcome)));
            }
        }
    }

    /// Runs a request in a task of its own, until it is answered or the client cancels it.
    pub fn start(
        self: &Arc<Self>,
        id: Json,
        stream: &Outbound,
        answer: impl Future<Output = Result<Object, RpcError>> + Send + 'static,
    ) {
        let (session, stream, key) = (self.clone(), stream.clone(), id.get().to_owned());
        let mut state = self.state.lock();
        let task = tokio::spawn(async move {
            let outcome = super::unless_it_panics(answer).await;
            session.state.lock().running.remove(id.get());
            let _ = stream.send(Message::response(id, outcome).into()).await;
        });
        state.running.insert(key, task.abort_handle());
    }

    fn settle(&self, params: &Object) {
        let asked = params.text("protocolVersion").and_then(|version| Revision::parse(&version));
        let mut state = self.state.lock();
        state.revision = asked.filter(|revision| !revision.is_modern()).unwrap_or(Revision::NEWEST_LEGACY);
        state.capabilities = Capabilities::from_declared(&params.get("capabilities").unwrap_or_default());
    }

    fn attach(self: &Arc<Self>, caller: Caller, sink: Option<Sink>) -> Caller {
        caller.with_client(Arc::new(SessionClient { session: self.clone(), sink })).with_widening(self.widened.clone())
    }

    async fn answer(
        self: &Arc<Self>,
        caller: Caller,
        method: &str,
        mut params: Object,
        stream: &Outbound,
    ) -> Result<Object, RpcError> {
        let caller = self.attach(caller, Some(Sink::take_from(&mut params, stream)));
        let revision = self.state.lock().revision;
        let uri = || params.text("uri").ok_or_else(|| RpcError::invalid_params("`uri` is required"));
        match method {
            "initialize" => {
                let greeting = Object::new()
                    .with("protocolVersion", revision.as_str())
                    .with("capabilities", &methods::capabilities());
                return Ok(greeting
                    .with("serverInfo", meta::implementation())
                    .with("instructions", &self.gateway.instructions(&caller).await));
            }
            "ping" => {}
            "logging/setLevel" => {
                let level = params.text("level").filter(|level| is_log_level(level));
                self.state.lock().log_level =
                    Some(level.ok_or_else(|| RpcError::invalid_params("`level` is not a log level"))?);
            }
            "resources/subscribe" => self.subscriptions.lock().await.add(&caller, &uri()?).await?,
            "resources/unsubscribe" => {
                let uri = uri()?;
                self.subscriptions.lock().await.end(|held| held == uri);
            }
            _ => {
                let loaded = self.widened.lock().len();
                let outcome = methods::answer(&self.gateway, &caller, revision, method, params).await;
                if self.widened.lock().len() > loaded {
                    let (method, params) = methods::notification(Notice::ToolsChanged);
                    caller.client.notify(method, params);
                }
                return outcome;
            }
        }
        Ok(Object::new())
    }

    fn notice(self: &Arc<Self>, caller: &Caller, method: &str, params: &Object) {
        match method {
            "notifications/cancelled" => {
                params
                    .raw("requestId")
                    .and_then(|id| self.state.lock().running.remove(id.get()))
                    .inspect(|task| task.abort());
            }
            "notifications/roots/list_changed" => {
                let (gateway, caller) = (self.gateway.clone(), self.attach(caller.clone(), None));
                tokio::spawn(async move { gateway.roots_changed(&caller).await });
            }
            _ => {}
        }
    }

    /// Sends what belongs to no request on `stream`, until it closes or the session ends.
    pub fn report_on(self: &Arc<Self>, caller: &Caller, stream: Outbound) {
        self.state.lock().standalone = Some(stream.downgrade());
        let (session, mut watcher) = (self.clone(), self.gateway.watch(caller));
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(async move {
            loop {
                let notices = tokio::select! { notices = watcher.next() => notices, () = stream.closed() => return };
                for notice in notices {
                    if !matches!(&notice, Notice::ResourceUpdated(uri) if !session.subscriptions.lock().await.has(uri))
                    {
                        let (method, params) = methods::notification(notice);
                        let _ = stream.send(Message::notification(method, params).into()).await;
                    }
                }
            }
        }));
    }

    pub fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.running.is_empty() && state.standalone.as_ref().is_none_or(|stream| stream.strong_count() == 0)
    }

    /// The client will say no more. Calls that need nothing of it run on.
    pub fn end(self: &Arc<Self>) {
        self.ended.cancel();
        self.state.lock().asked.clear();
        let session = self.clone();
        tokio::spawn(async move { session.subscriptions.lock().await.end(|_| true) });
    }

    pub async fn ended(&self) {
        self.ended.cancelled().await;
    }
}

struct SessionClient {
    session: Arc<Session>,
    sink: Option<Sink>,
}

impl SessionClient {
    /// The request's own stream while it is open, then the session's.
    fn stream(&self) -> Option<Outbound> {
        let own = self.sink.as_ref().and_then(|sink| sink.stream.upgrade()).filter(|stream| !stream.is_closed());
        own.or_else(|| self.session.state.lock().standalone.as_ref()?.upgrade())
    }

    async fn put(&self, Question { method, mut params }: Question) -> Result<Object, RpcError> {
        if params.text("mode").as_deref() == Some("url") && params.raw("elicitationId").is_none() {
            params.set("elicitationId", &toolcrib_mcp::random_token());
        }
        let (number, (sender, answer)) = (next_number(), oneshot::channel());
        self.session.state.lock().asked.insert(number, sender);
        let _withdraw_if_unanswered = Asked { client: self, number };
        let answered = async {
            self.stream()?.send(Message::Request { id: to_json(&number), method, params }.into()).await.ok()?;
            tokio::time::timeout(QUESTION_PATIENCE, answer).await.ok()?.ok()
        };
        let answer = self.session.ended.run_until_cancelled(answered).await.flatten();
        answer.unwrap_or_else(|| Err(no_answer()))
    }
}

/// Takes a question off the user's screen when no one waits for its answer any more.
struct Asked<'a> {
    client: &'a SessionClient,
    number: u64,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        let was_open = self.client.session.state.lock().asked.remove(&self.number).is_some();
        if was_open {
            self.client.notify("notifications/cancelled", Object::new().with("requestId", &self.number));
        }
    }
}

#[async_trait]
impl Client for SessionClient {
    fn capabilities(&self) -> Capabilities {
        self.session.state.lock().capabilities
    }

    fn session(&self) -> u64 {
        self.session.number
    }

    fn log_level(&self) -> Option<String> {
        self.session.state.lock().log_level.clone()
    }

    fn notify(&self, method: &str, params: Object) {
        // Until a legacy client sets a level, the server decides what it hears.
        let level = self.log_level().unwrap_or("debug".into());
        if let Some((frame, stream)) =
            self.sink.as_ref().and_then(|sink| sink.adapt(method, params, Some(&level))).zip(self.stream())
        {
            let _ = stream.try_send(frame);
        }
    }

    async fn ask(&self, questions: Vec<(String, Question)>) -> Result<Object, RpcError> {
        let mut answers = Object::new();
        for (key, question) in questions {
            answers.set(&key, &self.put(question).await?);
        }
        Ok(answers)
    }
}
