//! The Streamable HTTP transport, in both eras.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use futures::StreamExt;
use reqwest::header::HeaderValue;
use reqwest::{Method, RequestBuilder, StatusCode};
use tokio::time::{sleep, timeout};
use toolcrib_config::Endpoint;
use toolcrib_mcp::{Message, Revision, RpcError, headers};
use url::Url;

use super::events::{self, Events};
use crate::Failure;
use crate::mcp::connection::{Inbox, Ticket};

/// Failed tries at picking up one request's broken stream.
const RESUMPTIONS: u32 = 3;

#[derive(Clone)]
pub(in crate::mcp) struct Streamable {
    client: reqwest::Client,
    url: Url,
    inbox: Arc<Inbox>,
    session: Arc<OnceLock<HeaderValue>>,
    /// Set once a legacy handshake is done.
    legacy: Arc<OnceLock<Revision>>,
}

/// Where a stream has got to.
#[derive(Default)]
struct Position {
    last_event: Option<String>,
    retry: Option<Duration>,
}

impl Streamable {
    pub fn new(endpoint: &Endpoint, inbox: &Arc<Inbox>) -> Result<Self, Failure> {
        let (client, url) = (events::client(endpoint)?, endpoint.url.clone());
        Ok(Self { client, url, inbox: inbox.clone(), session: Arc::default(), legacy: Arc::default() })
    }

    /// From now on requests name the revision, and the session is ended with the connection.
    pub fn settle_on(&self, revision: Revision) {
        let _ = self.legacy.set(revision);
        let this = self.clone();
        self.inbox.tasks.spawn(async move {
            this.inbox.closed().await;
            if this.session.get().is_some() {
                let _ = timeout(Duration::from_secs(1), events::send(this.request(Method::DELETE), None, &this.inbox))
                    .await;
            }
        });
    }

    /// Follows the stream on which a legacy server says what belongs to no request. Servers need not have one.
    pub fn listen(&self) {
        let this = self.clone();
        self.inbox.spawn(async move {
            let mut position = Position::default();
            while let Ok(mut stream) = this.reopen(&position).await {
                let _ = this.read(&mut stream, &mut position, None).await;
                sleep(position.retry.unwrap_or_default().max(Duration::from_secs(1))).await;
            }
        });
    }

    fn request(&self, method: Method) -> RequestBuilder {
        let mut request = self.client.request(method, self.url.clone());
        if let Some(session) = self.session.get() {
            request = request.header(headers::SESSION, session);
        }
        if let Some(revision) = self.legacy.get() {
            request = request.header(headers::PROTOCOL_VERSION, revision.as_str());
        }
        request
    }

    pub async fn post(
        &self,
        message: &Message,
        ticket: Option<&Arc<Ticket>>,
        extra: &[(String, String)],
    ) -> Result<(), Failure> {
        let request = self.request(Method::POST).header("content-type", "application/json");
        let request = request.header("accept", "application/json, text/event-stream").body(message.encode());
        let request = extra.iter().fold(request, |request, (name, value)| request.header(name, headers::encode(value)));
        let response = events::send(request, ticket, &self.inbox).await?;
        let status = response.status();
        if !status.is_success() {
            return Err(self.refusal(status, &events::body(response).await?));
        }
        if let (Message::Request { method, .. }, Some(session)) = (message, response.headers().get(headers::SESSION))
            && method == "initialize"
        {
            let _ = self.session.set(session.clone());
        }
        let Some(ticket) = ticket.filter(|_| status != StatusCode::ACCEPTED) else { return Ok(()) };
        if events::is_event_stream(&response) {
            return self.follow(events::events(response), ticket).await;
        }
        self.inbox.receive(&events::body(response).await?, Some(ticket));
        if ticket.is_answered() {
            Ok(())
        } else {
            Err(Failure::Lost("its reply is not an MCP answer; check its `url`".into()))
        }
    }

    fn refusal(&self, status: StatusCode, body: &[u8]) -> Failure {
        let (id, error) = match Message::parse(body) {
            Ok(Message::Response { id, outcome: Err(error) }) => (id, Some(error)),
            _ => (None, None),
        };
        // An error under the request's own id comes from its handler, whatever its words.
        let is_from_handler = id.is_some_and(|id| id.get().parse::<u64>().is_ok());
        // The specification says 404, but servers built from the SDKs' examples say 400.
        let names_session = || String::from_utf8_lossy(body).to_lowercase().contains("session");
        let said_no_session = |error: &RpcError| error.message.contains("No valid session ID");
        let has_expired = status == StatusCode::NOT_FOUND || (status == StatusCode::BAD_REQUEST && names_session());
        match error {
            Some(error) if is_from_handler && status == StatusCode::BAD_REQUEST && !said_no_session(&error) => {
                Failure::Rejected(error)
            }
            _ if self.session.get().is_some() && has_expired => {
                self.inbox.retire();
                Failure::NotSent("its session has expired".into())
            }
            Some(error) if matches!(status.as_u16(), 400 | 404) => Failure::Rejected(error),
            _ => events::refusal(status, body, &self.inbox),
        }
    }

    /// Reads a request's stream up to its answer, picking it up again if it breaks and the server allows that.
    async fn follow(&self, mut stream: Events, ticket: &Arc<Ticket>) -> Result<(), Failure> {
        let mut position = Position::default();
        let mut failures = 0;
        loop {
            let ending = self.read(&mut stream, &mut position, Some(ticket)).await;
            if ticket.is_answered() {
                // A connection is used again only if its stream is read to the end.
                self.inbox.spawn(async move { drop(timeout(Duration::from_secs(1), stream.count()).await) });
                return Ok(());
            }
            let can_resume = position.last_event.is_some() && self.legacy.get().is_some();
            stream = loop {
                if !can_resume || failures == RESUMPTIONS {
                    return Err(Failure::Lost(ending.err().unwrap_or("its stream ended before the answer".into())));
                }
                sleep(position.retry.unwrap_or(Duration::from_millis(200))).await;
                match self.reopen(&position).await {
                    Ok(stream) => break stream,
                    Err(()) => failures += 1,
                }
            };
        }
    }

    async fn read(
        &self,
        stream: &mut Events,
        position: &mut Position,
        ticket: Option<&Arc<Ticket>>,
    ) -> Result<(), String> {
        while !ticket.is_some_and(|ticket| ticket.is_answered())
            && let Some(event) = stream.next().await.transpose()?
        {
            position.last_event = event.id.or(position.last_event.take());
            position.retry = event.retry.map(|wait| Duration::from_millis(wait.clamp(10, 60_000))).or(position.retry);
            event.data.inspect(|data| self.inbox.receive(data.as_bytes(), ticket));
        }
        Ok(())
    }

    async fn reopen(&self, position: &Position) -> Result<Events, ()> {
        let mut request = self.request(Method::GET).header("accept", "text/event-stream");
        if let Some(id) = &position.last_event {
            request = request.header("last-event-id", id);
        }
        let response = events::send(request, None, &self.inbox)
            .await
            .ok()
            .filter(|response| response.status().is_success() && events::is_event_stream(response));
        response.map(events::events).ok_or(())
    }
}
