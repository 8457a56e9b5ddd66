//! The HTTP+SSE transport of 2024-11-05: one stream brings every message, and names the address to post to.

use std::sync::Arc;

use futures::StreamExt;
use toolcrib_config::Endpoint;
use toolcrib_mcp::Message;
use url::Url;

use super::events;
use crate::Failure;
use crate::mcp::connection::{Inbox, Ticket};

pub(in crate::mcp) struct OldSse {
    client: reqwest::Client,
    post_to: Url,
    inbox: Arc<Inbox>,
}

impl OldSse {
    pub async fn open(endpoint: &Endpoint, inbox: &Arc<Inbox>) -> Result<Self, Failure> {
        let client = events::client(endpoint)?;
        let response =
            events::send(client.get(endpoint.url.clone()).header("accept", "text/event-stream"), None, inbox).await?;
        if !response.status().is_success() {
            return Err(events::refusal(response.status(), &events::body(response).await?, inbox));
        }
        let mut stream = events::events(response);
        let post_to = loop {
            match stream.next().await {
                Some(Ok(event)) if event.event.as_deref() == Some("endpoint") => {
                    break endpoint.url.join(&event.data.unwrap_or_default());
                }
                Some(Ok(_)) => {}
                _ => return Err(Failure::Unavailable("it does not speak MCP at this address; check its `url`".into())),
            }
        };
        // The configured headers go with every post, so the server may not send them elsewhere.
        let post_to = post_to.ok().filter(|url| url.origin() == endpoint.url.origin());
        let post_to =
            post_to.ok_or(Failure::Unavailable("it asked for messages to be posted to another origin".into()))?;

        let reader = inbox.clone();
        inbox.spawn(async move {
            while let Some(Ok(event)) = stream.next().await {
                event.data.inspect(|data| reader.receive(data.as_bytes(), None));
            }
            reader.close("its event stream ended".into());
        });
        Ok(Self { client, post_to, inbox: inbox.clone() })
    }

    pub async fn post(&self, message: &Message, ticket: Option<&Arc<Ticket>>) -> Result<(), Failure> {
        let request =
            self.client.post(self.post_to.clone()).header("content-type", "application/json").body(message.encode());
        let response = events::send(request, ticket, &self.inbox).await?;
        let (status, body) = (response.status(), events::body(response).await?);
        if status.is_success() { Ok(()) } else { Err(events::refusal(status, &body, &self.inbox)) }
    }
}
