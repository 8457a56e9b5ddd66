//! Moves messages to a server, and puts what comes back into the connection's inbox.

mod events;
mod http;
mod sse;
mod stdio;

use std::sync::Arc;

use toolcrib_mcp::Message;

pub(super) use self::http::Streamable;
pub(super) use self::sse::OldSse;
pub(super) use self::stdio::Pipes;
use super::connection::Ticket;
use crate::Failure;

pub(super) enum Transport {
    Stdio(Pipes),
    Http(Streamable),
    Sse(OldSse),
}

impl Transport {
    /// Sends a request. The answer arrives through the inbox, perhaps before this returns.
    pub async fn request(
        &self,
        message: &Message,
        ticket: &Arc<Ticket>,
        headers: &[(String, String)],
    ) -> Result<(), Failure> {
        match self {
            Self::Stdio(pipes) => pipes.enqueue(message, Some(ticket.clone())),
            Self::Http(http) => Box::pin(http.post(message, Some(ticket), headers)).await,
            Self::Sse(sse) => Box::pin(sse.post(message, Some(ticket))).await,
        }
    }

    /// Sends a notification or a response.
    pub async fn tell(&self, message: &Message) -> Result<(), Failure> {
        match self {
            Self::Stdio(pipes) => pipes.enqueue(message, None),
            Self::Http(http) => Box::pin(http.post(message, None, &[])).await,
            Self::Sse(sse) => Box::pin(sse.post(message, None)).await,
        }
    }
}
