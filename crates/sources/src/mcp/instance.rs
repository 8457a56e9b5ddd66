//! One user's copy of a server: started on demand, started again after it dies, and never sent more than it can take.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_config::{Launch, Server};
use toolcrib_mcp::{Capabilities, Client, Object};

use super::connection::{Connection, Opening};
use super::upstream::Listener;
use super::{Listing, Request, Supervisor};
use crate::Failure;

const FIRST_BACKOFF: Duration = Duration::from_millis(100);
const MAX_BACKOFF: Duration = Duration::from_secs(30);
/// A caller waits out a backoff this short, and is told of a longer one.
const TOLERABLE_WAIT: Duration = Duration::from_secs(1);
/// How long a server that was only asked for its tools is kept, in case a call follows.
const UNCALLED_IDLE: Duration = Duration::from_secs(10);
/// After a call times out, how long the server has to show that it is alive.
const LIVENESS_PATIENCE: Duration = Duration::from_secs(10);

/// Declared where no one client decides: when listing, and on an instance that users share.
const ANY_CLIENT: Capabilities = Capabilities { forms: true, links: true, sampling: true, roots: false };

type Start = Shared<BoxFuture<'static, Result<Arc<Connection>, Failure>>>;

pub(super) struct Instance {
    server: Arc<Server>,
    supervisor: Arc<Supervisor>,
    listener: Listener,
    state: Mutex<State>,
    /// Calls running or waiting.
    admitted: Semaphore,
    running: Semaphore,
}

struct State {
    /// Under way or done. All who need the server at one moment share one start.
    start: Option<Start>,
    driver: Option<AbortOnDropHandle<()>>,
    /// Starts that failed, or that ended without a call being answered, in a row.
    failures: u32,
    last_failure: Option<(Instant, Failure)>,
    last_used: Instant,
    /// How many have subscribed to each resource, so that the first to leave does not silence the rest.
    subscriptions: BTreeMap<String, usize>,
}

impl State {
    fn connection(&self) -> Option<Arc<Connection>> {
        self.start.as_ref()?.peek()?.as_ref().ok().filter(|connection| connection.is_usable()).cloned()
    }

    fn subscribed(&self) -> BTreeSet<String> {
        self.subscriptions.keys().cloned().collect()
    }

    fn is_starting(&self) -> bool {
        self.start.as_ref().is_some_and(|start| start.peek().is_none())
    }
}

impl Instance {
    pub fn new(server: Arc<Server>, supervisor: Arc<Supervisor>, listener: Listener) -> Self {
        let state = State {
            start: None,
            driver: None,
            failures: 0,
            last_failure: None,
            last_used: Instant::now(),
            subscriptions: BTreeMap::new(),
        };
        let (admitted, running) =
            (Semaphore::new(server.max_concurrent + server.max_queued), Semaphore::new(server.max_concurrent));
        Self { server, supervisor, listener, state: Mutex::new(state), admitted, running }
    }

    /// The connection, if the server is up.
    pub fn connection(&self) -> Option<Arc<Connection>> {
        self.state.lock().connection()
    }

    pub async fn call(self: &Arc<Self>, request: &Request<'_>) -> Result<Object, Failure> {
        let busy = || Failure::Unavailable("it has too many calls waiting; try again shortly".into());
        let _admitted = self.admitted.try_acquire().map_err(|_| busy())?;
        let _running = match self.running.try_acquire() {
            Ok(permit) => permit,
            Err(_) => timeout(self.server.call_timeout, self.running.acquire())
                .await
                .ok()
                .and_then(Result::ok)
                .ok_or_else(busy)?,
        };
        match self.attempt(request).await {
            Err(Failure::NotSent(_)) => self.attempt(request).await,
            Err(Failure::Lost(_)) if request.is_read_only => self.attempt(request).await,
            outcome => outcome,
        }
    }

    async fn attempt(self: &Arc<Self>, request: &Request<'_>) -> Result<Object, Failure> {
        let client = Some(request.client).filter(|_| !self.listener.is_shared());
        let connection = self.connect(client).await?;
        if let Some(client) = client {
            connection.attend_to(client).await;
        }
        let outcome = connection.call(request).await;
        let mut state = self.state.lock();
        state.last_used = Instant::now();
        match &outcome {
            Ok(_) | Err(Failure::Rejected(_)) => state.failures = 0,
            Err(Failure::TimedOut(_)) => self.stop_if_hung(connection),
            Err(failure) if !connection.is_usable() => state.last_failure = Some((Instant::now(), failure.clone())),
            Err(_) => {}
        }
        outcome
    }

    /// A slow call is no reason to lose a server's state, but a server that answers nothing at all is replaced.
    fn stop_if_hung(&self, connection: Arc<Connection>) {
        let (name, patience) = (self.server.name.clone(), self.server.call_timeout.min(LIVENESS_PATIENCE));
        self.supervisor.tasks.spawn(async move {
            if !connection.is_responsive(patience).await && connection.is_usable() {
                tracing::warn!("server `{name}` has stopped answering; it starts again on its next call");
                connection.close("it stopped answering, and was ended");
            }
        });
    }

    pub async fn list(self: &Arc<Self>) -> Result<Listing, Failure> {
        let fetch = async || Listing::fetch(&*self.connect(None).await?, &self.server).await;
        let was_up = self.connection().is_some();
        match fetch().await {
            Err(Failure::NotSent(_) | Failure::Lost(_)) if was_up => fetch().await,
            outcome => outcome,
        }
    }

    pub async fn subscribe(
        self: &Arc<Self>,
        uri: &str,
        is_wanted: bool,
        client: &Arc<dyn Client>,
    ) -> Result<(), Failure> {
        let connection = if is_wanted {
            Some(self.connect(Some(client).filter(|_| !self.listener.is_shared())).await?)
        } else {
            self.connection()
        };
        let (before, after) = {
            let mut state = self.state.lock();
            let before = state.subscribed();
            let subscribers = state.subscriptions.entry(uri.into()).or_default();
            *subscribers = if is_wanted { *subscribers + 1 } else { subscribers.saturating_sub(1) };
            if *subscribers == 0 {
                state.subscriptions.remove(uri);
            }
            (before, state.subscribed())
        };
        if let Some(connection) = connection.filter(|_| before != after) {
            connection.subscribe(&before, &after).await;
        }
        Ok(())
    }

    async fn connect(self: &Arc<Self>, client: Option<&Arc<dyn Client>>) -> Result<Arc<Connection>, Failure> {
        // A server that was started only to be listed has the wrong idea of its client, and no state to lose.
        let suits = |connection: &Arc<Connection>| {
            let is_settled = connection.was_called.load(SeqCst) || connection.revision().is_modern();
            is_settled || client.is_none_or(|client| client.capabilities() == connection.declared)
        };
        for _ in 0..2 {
            let start = {
                let mut state = self.state.lock();
                match (state.connection().filter(suits), &state.start) {
                    (Some(connection), _) => return Ok(connection),
                    (None, Some(start)) if state.is_starting() => start.clone(),
                    _ => self.begin_start(&mut state, client)?,
                }
            };
            let connection = start.await?;
            if suits(&connection) {
                return Ok(connection);
            }
        }
        // Two unlike clients are starting it at once. Either one's idea of a client will do.
        self.connection().ok_or(Failure::NotSent("it ended as it started".into()))
    }

    fn begin_start(self: &Arc<Self>, state: &mut State, client: Option<&Arc<dyn Client>>) -> Result<Start, Failure> {
        if self.supervisor.stopping.is_cancelled() {
            return Err(Failure::Unavailable("toolcrib is shutting down".into()));
        }
        let mut not_before = Instant::now();
        if let Some((at, failure)) = state.last_failure.as_ref().filter(|_| state.failures > 1) {
            not_before = *at + FIRST_BACKOFF.saturating_mul(1 << (state.failures - 2).min(16)).min(MAX_BACKOFF);
            let wait = not_before.saturating_duration_since(Instant::now());
            if wait > TOLERABLE_WAIT {
                return Err(Failure::Unavailable(format!(
                    "it keeps failing, and is tried again in {} s. Last time, {failure}",
                    wait.as_secs()
                )));
            }
        }
        state.failures += 1;

        let opening = Opening {
            server: self.server.clone(),
            supervisor: self.supervisor.clone(),
            listener: self.listener.clone(),
            declared: client.map_or(ANY_CLIENT, |client| client.capabilities()),
            client: client.cloned(),
        };
        let (instance, subscriptions) = (Arc::downgrade(self), state.subscribed());
        let start = async move {
            sleep_until(not_before).await;
            let opened = opening.open().await.map_err(|failure| match failure {
                Failure::SignIn => failure,
                failure => Failure::Unavailable(failure.to_string()),
            });
            if let Some(instance) = instance.upgrade() {
                let mut state = instance.state.lock();
                state.last_used = Instant::now();
                // Someone who has just signed in should not have to wait out a backoff.
                let failure = opened.as_ref().err().filter(|failure| !matches!(failure, Failure::SignIn));
                state.last_failure = failure.map(|failure| (Instant::now(), failure.clone()));
            }
            let connection = opened?;
            connection.subscribe(&BTreeSet::new(), &subscriptions).await;
            if opening.client.is_some() || opening.listener.is_shared() {
                opening.listener.started();
            }
            Ok(Arc::new(connection))
        };
        let start = start.boxed().shared();
        // Driven by a task too, so that a caller who gives up does not stop a slow start that others could use.
        state.driver = Some(AbortOnDropHandle::new(self.supervisor.tasks.spawn(start.clone().map(drop))));
        state.start = Some(start.clone());
        Ok(start)
    }

    /// Whether an instance that no one is using may go: it is idle, and has no state to lose or the operator's leave.
    pub fn is_dispensable(&self) -> bool {
        let state = self.state.lock();
        if state.is_starting() || !state.subscriptions.is_empty() {
            return false;
        }
        let Some(connection) = state.connection() else {
            return state.last_failure.as_ref().is_none_or(|(at, _)| at.elapsed() > 2 * MAX_BACKOFF);
        };
        let holds_nothing = matches!(self.server.launch, Launch::Program(_)) && !connection.was_called.load(SeqCst);
        let limits = [self.server.idle_timeout, holds_nothing.then_some(UNCALLED_IDLE)];
        limits.into_iter().flatten().any(|limit| state.last_used.elapsed() >= limit)
    }
}
