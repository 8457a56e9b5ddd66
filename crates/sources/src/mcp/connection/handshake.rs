//! Opens a connection, in whichever era and on whichever transport the server turns out to speak.

use std::sync::Arc;

use tokio::time::timeout;
use toolcrib_config::{Endpoint, Launch, Server};
use toolcrib_mcp::{Capabilities, Client, Message, Object, Revision, meta};

use super::{Connection, Inbox, Link};
use crate::Failure;
use crate::mcp::Supervisor;
use crate::mcp::transport::{OldSse, Pipes, Streamable, Transport};
use crate::mcp::upstream::Listener;

/// All that it takes to open a connection.
pub(in crate::mcp) struct Opening {
    pub server: Arc<Server>,
    pub supervisor: Arc<Supervisor>,
    pub listener: Listener,
    pub declared: Capabilities,
    /// Who is asked what the server wants to know as it starts.
    pub client: Option<Arc<dyn Client>>,
}

impl Opening {
    pub async fn open(&self) -> Result<Connection, Failure> {
        let inbox = self.new_inbox();
        let connection = match &self.server.launch {
            Launch::Program(program) => {
                let link = link(Transport::Stdio(Pipes::spawn(program, &self.supervisor, &inbox).await?), inbox);
                self.in_time(&link.inbox, self.over_stdio(&link)).await?
            }
            Launch::Endpoint(endpoint) => self.in_time(&inbox, self.over_http(endpoint, &inbox)).await?,
        };
        if connection.is_ourselves {
            return Err(Failure::Unavailable("it is this toolcrib itself; remove its entry".into()));
        }
        if connection.declared.roots {
            connection.await_roots(0).await;
        }
        Ok(connection)
    }

    fn new_inbox(&self) -> Arc<Inbox> {
        let Supervisor { tasks, stopping, .. } = &*self.supervisor;
        let inbox = Inbox::new(self.server.clone(), self.listener.clone(), tasks.clone(), stopping.child_token());
        self.client.iter().for_each(|client| drop(inbox.attend_to(client)));
        Arc::new(inbox)
    }

    /// Closes the inbox unless the handshake succeeds, also when it is abandoned.
    async fn in_time(
        &self,
        inbox: &Inbox,
        handshake: impl Future<Output = Result<Connection, Failure>>,
    ) -> Result<Connection, Failure> {
        let abandoned = inbox.close_on_drop();
        let patience = self.server.start_timeout;
        let connection = match timeout(patience, handshake).await {
            Err(_) | Ok(Err(Failure::TimedOut(_))) => {
                let advice = "check that it is an MCP server, or raise its `start_timeout`";
                return Err(Failure::Unavailable(format!(
                    "it did not answer within {patience:?}; {advice}{}",
                    inbox.last_words()
                )));
            }
            Ok(connection) => connection?,
        };
        abandoned.disarm();
        Ok(connection)
    }

    /// Legacy first. Some legacy servers exit or stay silent when their first message is not `initialize`, whereas a
    /// modern one refuses `initialize` at once.
    async fn over_stdio(&self, link: &Link) -> Result<Connection, Failure> {
        match self.initialize(link).await {
            Err(refusal @ Failure::Rejected(_)) => self.discover(link).await.map_err(|_| refusal),
            outcome => outcome,
        }
    }

    /// Newest first, since over HTTP every refusal is prompt and harmless.
    async fn over_http(&self, endpoint: &Endpoint, inbox: &Arc<Inbox>) -> Result<Connection, Failure> {
        let old_sse = || async {
            self.initialize(&link(Transport::Sse(OldSse::open(endpoint, inbox).await?), inbox.clone())).await
        };
        if endpoint.transport == toolcrib_config::Transport::Sse {
            return old_sse().await;
        }
        let streamable = link(Transport::Http(Streamable::new(endpoint, inbox)?), inbox.clone());
        let refusal = match self.discover(&streamable).await {
            Err(failure @ (Failure::NotSent(_) | Failure::SignIn)) => return Err(failure),
            Err(_) => match self.initialize(&streamable).await {
                Err(refusal) => refusal,
                connection => return connection,
            },
            connection => return connection,
        };
        old_sse().await.map_err(|_| refusal)
    }

    async fn discover(&self, link: &Link) -> Result<Connection, Failure> {
        let link = Link { revision: Revision::MODERN, ..link.clone() };
        let greeting = link.exchange("server/discover", Object::new(), None, self.server.start_timeout).await?;
        let supported: Vec<String> = greeting.get("supportedVersions").unwrap_or_default();
        if !supported.iter().any(|version| version == Revision::MODERN.as_str()) {
            return Err(Failure::Unavailable("it speaks no revision of MCP that toolcrib knows".into()));
        }
        Ok(connection(link, &greeting, Capabilities::default()))
    }

    async fn initialize(&self, link: &Link) -> Result<Connection, Failure> {
        *link.inbox.transport.lock() = Arc::downgrade(&link.transport);
        let params = Object::new().with("protocolVersion", Revision::NEWEST_LEGACY.as_str());
        let params =
            params.with("capabilities", &self.declared.to_declared()).with("clientInfo", meta::implementation());
        let greeting = link.exchange("initialize", params, None, self.server.start_timeout).await?;
        // Tools work alike in every legacy revision, so one that is unknown is no reason to drop the server.
        let revision = greeting.text("protocolVersion").and_then(|version| Revision::parse(&version));
        let link =
            Link { revision: revision.unwrap_or(Revision::V2024_11_05).min(Revision::NEWEST_LEGACY), ..link.clone() };
        let http = if let Transport::Http(http) = &*link.transport { Some(http) } else { None };
        http.inspect(|http| http.settle_on(link.revision));
        link.transport.tell(&Message::notification("notifications/initialized", Object::new())).await?;
        http.inspect(|http| http.listen());
        Ok(connection(link.clone(), &greeting, self.declared))
    }
}

fn link(transport: Transport, inbox: Arc<Inbox>) -> Link {
    Link { transport: Arc::new(transport), inbox, revision: Revision::NEWEST_LEGACY }
}

fn connection(link: Link, greeting: &Object, declared: Capabilities) -> Connection {
    let (capabilities, instructions) =
        (greeting.get("capabilities").unwrap_or_default(), greeting.text("instructions").unwrap_or_default());
    let info: Option<Object> =
        greeting.get("serverInfo").or_else(|| greeting.get::<Object>("_meta")?.get(meta::SERVER_INFO));
    Connection {
        is_ourselves: info.is_some_and(|info| info.text("instance") == meta::implementation().text("instance")),
        link,
        declared,
        capabilities,
        instructions,
        was_called: false.into(),
        listening: None.into(),
    }
}
