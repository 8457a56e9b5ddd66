//! One life of a server: requests, their deadlines, and their cancellation.

mod handshake;
mod inbox;
mod ticket;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_mcp::{Capabilities, Client, Message, Object, Question, Revision, headers, meta, to_json};

pub(super) use self::handshake::Opening;
pub(super) use self::inbox::{Inbox, too_long};
pub(super) use self::ticket::Ticket;
use super::Request;
use super::transport::Transport;
use crate::Failure;

/// Times that a modern server may come back for more input in one call.
const MAX_ROUNDS: u64 = 64;

pub(super) struct Connection {
    link: Link,
    /// What the server was told that its client can do. A modern server is told with each request instead.
    pub declared: Capabilities,
    pub capabilities: Value,
    pub instructions: String,
    /// Whether it has had a call, and so may hold state that stopping it would lose.
    pub was_called: AtomicBool,
    is_ourselves: bool,
    listening: Mutex<Option<AbortOnDropHandle<()>>>,
}

/// The means to make requests.
#[derive(Clone)]
struct Link {
    transport: Arc<Transport>,
    inbox: Arc<Inbox>,
    revision: Revision,
}

impl Connection {
    pub fn is_usable(&self) -> bool {
        self.link.inbox.is_usable()
    }

    pub fn revision(&self) -> Revision {
        self.link.revision
    }

    pub fn close(&self, reason: &str) {
        self.link.inbox.close(reason.into());
    }

    /// A request of toolcrib's own.
    pub async fn request(&self, method: &str, params: Object, patience: Duration) -> Result<Object, Failure> {
        self.link.exchange(method, params, None, patience).await
    }

    /// Whether the server answers at all.
    pub async fn is_responsive(&self, patience: Duration) -> bool {
        let method = if self.revision().is_modern() { "server/discover" } else { "ping" };
        matches!(self.request(method, Object::new(), patience).await, Ok(_) | Err(Failure::Rejected(_)))
    }

    /// A caller's request, with as many rounds of questions as the server needs.
    pub async fn call(&self, request: &Request<'_>) -> Result<Object, Failure> {
        self.was_called.store(true, SeqCst);
        let mut params = request.params.clone();
        for round in 0..MAX_ROUNDS {
            let result =
                self.link.exchange(request.method, params, Some(request), self.link.inbox.server.call_timeout).await;
            let mut result = result.map_err(|failure| match failure {
                // An earlier round did reach the server.
                Failure::NotSent(why) | Failure::Unavailable(why) if round > 0 => Failure::Lost(why),
                failure => failure,
            })?;
            if result.remove("resultType").is_none_or(|kind| kind.get() != r#""input_required""#) {
                return Ok(result);
            }
            params = request.params.clone();
            params.retain(|key| key != "inputResponses" && key != "requestState");
            result.remove("requestState").into_iter().for_each(|state| params.set_raw("requestState", state));
            let asked = result.take_object("inputRequests");
            let questions: Vec<(_, Question)> =
                asked.iter().filter_map(|(key, _)| Some((key.to_owned(), asked.get(key)?))).collect();
            if questions.is_empty() {
                sleep(Duration::from_millis(50 * round)).await;
                continue;
            }
            questions
                .iter()
                .try_for_each(|(_, question)| request.client.capabilities().check(question))
                .map_err(Failure::Rejected)?;
            params.set("inputResponses", &request.client.ask(questions).await.map_err(Failure::Rejected)?);
        }
        Err(Failure::Lost(format!("it asked for more input {MAX_ROUNDS} times without finishing")))
    }

    /// Makes `client` the one that is asked between calls. A server that kept another client's roots fetches them anew.
    pub async fn attend_to(&self, client: &Arc<dyn Client>) {
        let before = self.link.inbox.attend_to(client);
        if client.capabilities().roots && before.is_some_and(|before| before.session() != client.session()) {
            self.refresh_roots().await;
        }
    }

    pub async fn refresh_roots(&self) {
        let (_, asked) = *self.link.inbox.questions.borrow();
        // A server that has asked nothing so far keeps no roots.
        if self.declared.roots && asked > 0 {
            let _ = self
                .link
                .transport
                .tell(&Message::notification("notifications/roots/list_changed", Object::new()))
                .await;
            self.await_roots(asked).await;
        }
    }

    /// Servers fetch roots on their own time, and a call that overtook that would be refused for want of them.
    async fn await_roots(&self, asked_before: usize) {
        let mut questions = self.link.inbox.questions.subscribe();
        self.is_responsive(Duration::from_secs(1)).await;
        if questions.borrow().1 > asked_before {
            let _ = timeout(Duration::from_secs(10), questions.wait_for(|(open, _)| *open == 0)).await;
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// Has the server report changes to its lists, and to exactly these resources.
    pub async fn subscribe(&self, before: &BTreeSet<String>, uris: &BTreeSet<String>) {
        if !self.revision().is_modern() {
            let added = uris.difference(before).map(|uri| ("resources/subscribe", uri));
            let removed = before.difference(uris).map(|uri| ("resources/unsubscribe", uri));
            for (method, uri) in added.chain(removed).collect::<Vec<_>>() {
                let _ = self.request(method, Object::new().with("uri", uri), Duration::from_secs(10)).await;
            }
            return;
        }
        let reports = |list: &str| self.capabilities[list]["listChanged"] == true;
        if uris.is_empty() && !["tools", "prompts", "resources"].into_iter().any(reports) {
            *self.listening.lock() = None;
            return;
        }
        let wanted = json!({"toolsListChanged": reports("tools"), "promptsListChanged": reports("prompts"),
            "resourcesListChanged": reports("resources"), "resourceSubscriptions": uris});
        let (link, params) = (self.link.clone(), Object::new().with("notifications", &wanted));
        let listening = self.link.inbox.tasks.spawn(async move {
            let listen = || link.exchange("subscriptions/listen", params.clone(), None, Duration::from_secs(24 * 3600));
            while link.inbox.is_usable() && !matches!(listen().await, Err(Failure::Rejected(_))) {
                let _ = timeout(Duration::from_secs(5), link.inbox.closed()).await;
            }
        });
        *self.listening.lock() = Some(AbortOnDropHandle::new(listening));
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.close("it was stopped");
    }
}

impl Link {
    /// One request and its answer. `patience` starts again with each report of progress.
    async fn exchange(
        &self,
        method: &str,
        mut params: Object,
        call: Option<&Request<'_>>,
        patience: Duration,
    ) -> Result<Object, Failure> {
        let (ticket, mut answer) = self.inbox.issue(call.map(|call| (call.owner.clone(), call.client.clone())));
        let _cancel_if_abandoned = Outstanding { link: self, ticket: &ticket, can_cancel: method != "initialize" };
        self.add_meta(&mut params, &ticket, call);
        let headers = self.headers(method, &params, call);
        let message = Message::Request { id: to_json(&ticket.id), method: method.into(), params };

        let sending = async {
            match self.transport.request(&message, &ticket, &headers).await {
                Ok(()) => std::future::pending().await,
                Err(failure) => failure,
            }
        };
        tokio::select! {
            biased;
            answer = &mut answer => match answer {
                Ok(outcome) => outcome.map_err(Failure::Rejected),
                Err(_) if ticket.withdraw() => Err(Failure::NotSent(self.inbox.closed_because())),
                Err(_) => Err(Failure::Lost(self.inbox.closed_because())),
            },
            failure = sending => Err(failure),
            () = silence(&ticket, patience) => Err(Failure::TimedOut(patience)),
        }
    }

    fn add_meta(&self, params: &mut Object, ticket: &Ticket, call: Option<&Request<'_>>) {
        let mut fields = params.take_object("_meta");
        if call.is_some() {
            // Asked for even if the client did not, since progress is what extends the deadline.
            fields.set(meta::PROGRESS_TOKEN, &ticket.id);
        }
        if self.revision.is_modern() {
            fields.set(meta::PROTOCOL_VERSION, self.revision.as_str());
            fields.set(meta::CLIENT_INFO, meta::implementation());
            fields.set(
                meta::CLIENT_CAPABILITIES,
                &call.map(|call| call.client.capabilities()).unwrap_or_default().to_declared(),
            );
            call.and_then(|call| call.client.log_level()).inspect(|level| fields.set(meta::LOG_LEVEL, level));
        } else {
            params.retain(|key| key != "inputResponses" && key != "requestState");
        }
        if !fields.is_empty() {
            params.set("_meta", &fields);
        }
    }

    fn headers(&self, method: &str, params: &Object, call: Option<&Request<'_>>) -> Vec<(String, String)> {
        if !self.revision.is_modern() || !matches!(*self.transport, Transport::Http(_)) {
            return Vec::new();
        }
        let standard = [
            (headers::PROTOCOL_VERSION.to_owned(), Some(self.revision.as_str().to_owned())),
            (headers::METHOD.to_owned(), Some(method.to_owned())),
            (headers::NAME.to_owned(), headers::name_of(method, params)),
        ];
        let mirrored = call.and_then(|call| call.tool).map(|tool| headers::mirrored_arguments(tool.json(), params));
        standard
            .into_iter()
            .chain(mirrored.into_iter().flatten())
            .filter_map(|(name, value)| Some((name, value?)))
            .collect()
    }
}

/// Ends once nothing has been heard of a request for `patience`, not counting time that its user spends on a question.
async fn silence(ticket: &Ticket, patience: Duration) {
    loop {
        let deadline = *ticket.last_heard.lock() + patience;
        if deadline > Instant::now() {
            sleep_until(deadline).await;
        } else if ticket.questions.load(SeqCst) > 0 {
            ticket.touch();
        } else {
            return;
        }
    }
}

/// Tells the server when no one waits for an answer any more, be it by deadline or because the caller has gone.
struct Outstanding<'a> {
    link: &'a Link,
    ticket: &'a Ticket,
    can_cancel: bool,
}

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        if self.ticket.is_answered() {
            return;
        }
        let Link { transport, inbox, revision } = self.link.clone();
        inbox.forget(self.ticket);
        // On modern HTTP, closing the request's stream is the cancellation.
        let closing_cancels = revision.is_modern() && matches!(*transport, Transport::Http(_));
        if !self.ticket.withdraw() && self.can_cancel && !closing_cancels {
            let cancelled =
                Message::notification("notifications/cancelled", Object::new().with("requestId", &self.ticket.id));
            inbox.spawn(async move { drop(timeout(Duration::from_secs(10), transport.tell(&cancelled)).await) });
        }
    }
}
