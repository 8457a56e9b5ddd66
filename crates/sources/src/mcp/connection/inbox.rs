//! Routes what a server sends: answers to their requests, progress and questions to the right caller.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Weak};

use futures::future::OptionFuture;
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::TaskTracker;
use toolcrib_catalog::text::one_line;
use toolcrib_config::Server;
use toolcrib_mcp::{
    Client, Json, Line, MESSAGE_BYTES, Malformed, Message, Object, Question, RawJson, RpcError, code, meta,
};
use toolcrib_store::Owner;

use super::ticket::{Answer, Ticket};
use crate::mcp::transport::Transport;
use crate::mcp::upstream::Listener;

const MARK: &[u8] = b"\"jsonrpc\"";
const OWN_METHODS: [&str; 6] = ["initialize", "server/", "tools/", "prompts/", "resources/", "completion/"];
const LOG_LINES: usize = 12;
const LOG_LINE_BYTES: usize = 300;
/// Questions that one server may have open at a time.
const MAX_QUESTIONS: usize = 256;

pub(in crate::mcp) struct Inbox {
    pub server: Arc<Server>,
    pub tasks: TaskTracker,
    pub listener: Listener,
    state: Mutex<State>,
    /// For answering the server's own requests.
    pub(super) transport: Mutex<Weak<Transport>>,
    /// Questions open, and questions asked so far.
    pub(super) questions: watch::Sender<(usize, usize)>,
    ending: CancellationToken,
    is_retired: AtomicBool,
}

/// The client that a message is for, and the call that it is taken to belong to.
type Addressee = (Arc<dyn Client>, Option<Arc<Ticket>>);

#[derive(Default)]
struct State {
    last_id: u64,
    waiting: BTreeMap<u64, Arc<Ticket>>,
    /// Who is asked when no call is running. Never set on an instance that users share.
    last_client: Option<Arc<dyn Client>>,
    log: VecDeque<String>,
    closed_because: Option<String>,
}

pub(in crate::mcp) fn too_long() -> RpcError {
    let message =
        format!("The tool ran, but its answer is over the limit of {} MiB. Ask it for less", MESSAGE_BYTES >> 20);
    RpcError::new(code::INTERNAL_ERROR, message)
}

impl Inbox {
    pub(super) fn new(server: Arc<Server>, listener: Listener, tasks: TaskTracker, ending: CancellationToken) -> Self {
        let (state, transport, questions, is_retired) = Default::default();
        Self { server, tasks, listener, state, transport, questions, ending, is_retired }
    }

    pub(super) fn issue(&self, caller: Option<(Owner, Arc<dyn Client>)>) -> (Arc<Ticket>, oneshot::Receiver<Answer>) {
        let (sender, receiver) = oneshot::channel();
        let mut state = self.state.lock();
        state.last_id += 1;
        let ticket = Arc::new(Ticket::new(state.last_id, caller, sender));
        match state.closed_because {
            None => drop(state.waiting.insert(ticket.id, ticket.clone())),
            Some(_) => drop(ticket.answer.lock().take()),
        }
        (ticket, receiver)
    }

    pub(super) fn forget(&self, ticket: &Ticket) {
        self.state.lock().waiting.remove(&ticket.id);
        ticket.abandoned.cancel();
    }

    /// Returns the client that was there before.
    pub(super) fn attend_to(&self, client: &Arc<dyn Client>) -> Option<Arc<dyn Client>> {
        self.state.lock().last_client.replace(client.clone())
    }

    /// Takes one line or event. `on` is the request whose own stream it came by, if any.
    pub fn receive(&self, text: &[u8], on: Option<&Arc<Ticket>>) {
        // Servers log to stdout, JSON included.
        if memchr::memmem::find(text, MARK).is_none() {
            return self.log(text);
        }
        match Message::split_batch(text) {
            Some(batch) => batch.iter().for_each(|message| self.receive_one(message.get().as_bytes(), on)),
            None => self.receive_one(text, on),
        }
    }

    fn receive_one(&self, text: &[u8], on: Option<&Arc<Ticket>>) {
        // A stray byte in one string should not cost the whole result.
        match Message::parse(text).or_else(|_| Message::parse(String::from_utf8_lossy(text).as_bytes())) {
            Ok(Message::Response { id: Some(id), outcome }) => self.answer(&id, outcome),
            Ok(Message::Response { outcome, .. }) => {
                on.into_iter().for_each(|ticket| self.settle(ticket.id, outcome.clone()))
            }
            Ok(Message::Notification { method, params }) => self.notice(&method, params, on),
            // One of our own requests, logged. Answering it would make the server log that answer too.
            Ok(Message::Request { method, .. }) if OWN_METHODS.iter().any(|own| method.starts_with(own)) => {}
            Ok(Message::Request { id, method, params }) => self.put_question(id, Question { method, params }, on),
            Err(Malformed { id: Some(id), is_response: true, error }) => self.answer(&id, Err(error)),
            Err(_) => self.salvage(text),
        }
    }

    /// An answer that is not valid JSON (Python writes `NaN`), or one behind log output that had no line end.
    fn salvage(&self, text: &[u8]) {
        let after_log = |start: usize| match Message::parse(&text[start..]) {
            Ok(Message::Response { id: Some(id), outcome }) => Some((id, outcome)),
            _ => None,
        };
        let invalid = || {
            let id = Line::id_at_edge(text, text);
            let is_answer = text.starts_with(b"{") && memchr::memmem::find(text, b"\"result\"").is_some();
            let message = format!("The tool ran, but its answer is not valid JSON: {}", String::from_utf8_lossy(text));
            Some((id.filter(|_| is_answer)?, Err(RpcError::new(code::INTERNAL_ERROR, message))))
        };
        match memchr::memmem::find_iter(text, b"{\"")
            .take(4)
            .filter(|&start| start > 0)
            .find_map(after_log)
            .or_else(invalid)
        {
            Some((id, outcome)) => self.answer(&id, outcome),
            None => self.log(text),
        }
    }

    pub fn refuse_too_long(&self, id: Option<&RawJson>) {
        match id {
            Some(id) => self.answer(id, Err(too_long())),
            None => self.close(format!("it sent a message over the limit of {} MiB", MESSAGE_BYTES >> 20)),
        }
    }

    fn answer(&self, id: &RawJson, outcome: Answer) {
        if let Some(id) = ticket_id(id) {
            self.settle(id, outcome);
        }
    }

    fn settle(&self, id: u64, outcome: Answer) {
        let ticket = self.state.lock().waiting.remove(&id);
        if let Some(sender) = ticket.and_then(|ticket| ticket.answer.lock().take()) {
            let _ = sender.send(outcome);
        }
    }

    fn notice(&self, method: &str, mut params: Object, on: Option<&Arc<Ticket>>) {
        match method {
            "notifications/progress" => {
                let id = params.remove(meta::PROGRESS_TOKEN).and_then(|token| ticket_id(&token));
                let Some(ticket) = id.and_then(|id| self.state.lock().waiting.get(&id).cloned()) else { return };
                ticket.touch();
                ticket.caller.iter().for_each(|(_, client)| client.notify(method, params.clone()));
            }
            "notifications/message" | "notifications/elicitation/complete" => {
                self.addressee(on, false).into_iter().for_each(|(client, _)| client.notify(method, params.clone()));
            }
            "notifications/resources/updated" => {
                params.text("uri").into_iter().for_each(|uri| self.listener.resource_updated(uri))
            }
            _ if method.ends_with("/list_changed") => self.listener.lists_changed(),
            _ => {}
        }
    }

    /// On stdio nothing ties a server's message to a call. It goes to the newest call that is not being asked something
    /// already, and to no one if it might be for another client. Any of one user's clients can give roots, though.
    fn addressee(&self, on: Option<&Arc<Ticket>>, is_for_roots: bool) -> Option<Addressee> {
        let state = self.state.lock();
        let is_call = |ticket: &&Arc<Ticket>| ticket.caller.is_some();
        let mut calls: Vec<_> = on
            .filter(is_call)
            .map_or_else(|| state.waiting.values().rev().filter(is_call).collect(), |ticket| vec![ticket]);
        calls.sort_by_key(|call| call.questions.load(SeqCst) > 0);
        let Some(&chosen) = calls.first() else { return Some((state.last_client.clone()?, None)) };
        let (owner, client) = chosen.caller.clone()?;
        let may_be_its = |call: &&&Arc<Ticket>| call.questions.load(SeqCst) == 0 || chosen.questions.load(SeqCst) > 0;
        let is_same_user = calls.iter().flat_map(|call| &call.caller).all(|(other, _)| *other == owner);
        let is_same_client = calls
            .iter()
            .filter(may_be_its)
            .flat_map(|call| &call.caller)
            .all(|(_, other)| other.session() == client.session());
        (is_same_user && (is_same_client || is_for_roots)).then(|| (client, Some(chosen.clone())))
    }

    fn put_question(&self, id: Json, question: Question, on: Option<&Arc<Ticket>>) {
        let Some(transport) = self.transport.lock().upgrade() else { return };
        if self.questions.borrow().0 >= MAX_QUESTIONS {
            return;
        }
        let is_ping = question.method == "ping";
        let (client, call) = self.addressee(on, question.method == "roots/list").filter(|_| !is_ping).unzip();
        let call = call.flatten();
        call.iter().for_each(|call| _ = call.questions.fetch_add(1, SeqCst));
        let questions = self.questions.clone();
        questions.send_modify(|(open, asked)| (*open, *asked) = (*open + 1, *asked + 1));
        self.spawn(async move {
            let outcome = match client {
                _ if is_ping => Ok(Object::new()),
                Some(client) => tokio::select! {
                    answer = client.ask_one("input", question) => answer,
                    Some(()) = OptionFuture::from(call.as_ref().map(|call| call.abandoned.cancelled())) => {
                        Err(RpcError::new(code::INTERNAL_ERROR, "The call was cancelled"))
                    }
                },
                None => Err(RpcError::new(
                    code::INTERNAL_ERROR,
                    "Calls of several clients are running, so it is not known whom to ask; try again",
                )),
            };
            let _ = transport.tell(&Message::response(id, outcome)).await;
            if let Some(call) = call {
                call.touch();
                call.questions.fetch_sub(1, SeqCst);
            }
            questions.send_modify(|(open, _)| *open -= 1);
        });
    }

    /// Keeps a line of the server's own output, for the error that it may explain.
    pub fn log(&self, line: &[u8]) {
        // Redacted before it is clipped, or half a secret would get through.
        let line = one_line(&self.server.secrets.redact(&String::from_utf8_lossy(line)), LOG_LINE_BYTES);
        if !line.is_empty() {
            tracing::debug!("{}: {line}", self.server.name);
            let log = &mut self.state.lock().log;
            log.push_back(line);
            log.drain(..log.len().saturating_sub(LOG_LINES));
        }
    }

    /// What the server last wrote, as the end of a sentence about it.
    pub fn last_words(&self) -> String {
        let log = &self.state.lock().log;
        log.iter().fold(if log.is_empty() { "" } else { ". The end of its output:" }.into(), |text, line| {
            text + "\n  " + line
        })
    }

    /// Runs a task for no longer than the connection lasts.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(self.ending.clone().run_until_cancelled_owned(task));
    }

    /// New calls go to a new connection. Those under way may still be answered.
    pub fn retire(&self) {
        self.is_retired.store(true, SeqCst);
    }

    pub(super) fn is_usable(&self) -> bool {
        !self.is_retired.load(SeqCst)
    }

    /// Fails every waiting request. The first reason given is the one that is kept.
    pub fn close(&self, reason: String) {
        self.retire();
        let mut state = self.state.lock();
        state.closed_because.get_or_insert(reason);
        state.last_client = None;
        std::mem::take(&mut state.waiting).values().for_each(|ticket| drop(ticket.answer.lock().take()));
        self.ending.cancel();
    }

    /// Ends the process and the tasks of this connection when dropped.
    pub(super) fn close_on_drop(&self) -> DropGuard {
        self.ending.clone().drop_guard()
    }

    pub async fn closed(&self) {
        self.ending.cancelled().await;
    }

    pub(super) fn closed_because(&self) -> String {
        self.state.lock().closed_because.clone().unwrap_or_default()
    }
}

/// Some servers echo a numeric id as a string.
fn ticket_id(id: &RawJson) -> Option<u64> {
    id.get().trim_matches('"').parse().ok()
}
