//! What the two HTTP transports share: a client, bounded bodies, and what a failure means.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use sse_stream::{Sse, SseStream};
use toolcrib_catalog::text::one_line;
use toolcrib_config::{Endpoint, Launch};
use toolcrib_mcp::MESSAGE_BYTES;
use toolcrib_openapi::header_map;

use crate::mcp::connection::{Inbox, Ticket, too_long};
use crate::{Failure, http_client};

pub(super) type Events = BoxStream<'static, Result<Sse, String>>;

pub(super) fn client(endpoint: &Endpoint) -> Result<Client, Failure> {
    let headers = header_map(&endpoint.headers).map_err(Failure::Unavailable)?;
    let client = http_client::for_source(&endpoint.url).default_headers(headers).build();
    client.map_err(|error| Failure::Unavailable(http_client::cause(error)))
}

/// Sends a request with its user's token, if they have one. A 401 was not acted on, so a renewed token gets one more try.
pub(super) async fn send(
    request: RequestBuilder,
    ticket: Option<&Arc<Ticket>>,
    inbox: &Inbox,
) -> Result<Response, Failure> {
    let Some(credential) = &inbox.listener.credential else { return send_once(request, ticket).await };
    let (token, again) = (credential.secret(None).await?, request.try_clone());
    match (send_once(request.bearer_auth(&token), ticket).await?, again) {
        (response, Some(again)) if response.status() == StatusCode::UNAUTHORIZED => {
            send_once(again.bearer_auth(credential.secret(Some(&token)).await?), None).await
        }
        (response, _) => Ok(response),
    }
}

/// Keeps the ticket true to whether the server may have had the request.
async fn send_once(request: RequestBuilder, ticket: Option<&Arc<Ticket>>) -> Result<Response, Failure> {
    if ticket.is_some_and(|ticket| !ticket.begin_sending()) {
        return Err(Failure::NotSent("the connection had ended".into()));
    }
    request.send().await.map_err(http_client::failure).inspect_err(|failure| {
        ticket.filter(|_| !failure.is_outcome_unknown()).inspect(|ticket| ticket.mark_unsent());
    })
}

pub(super) async fn body(mut response: Response) -> Result<Vec<u8>, Failure> {
    http_client::body(&mut response, MESSAGE_BYTES)
        .await
        .map_err(http_client::failure)?
        .ok_or_else(|| Failure::Rejected(too_long()))
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"))
}

pub(super) fn events(response: Response) -> Events {
    let since_last_event = Arc::new(AtomicUsize::new(0));
    let counter = since_last_event.clone();
    let chunks = response.bytes_stream().map(move |chunk| match chunk {
        Ok(chunk) if counter.fetch_add(chunk.len(), Relaxed) > MESSAGE_BYTES => Err(std::io::Error::other(too_long())),
        chunk => chunk.map_err(|error| std::io::Error::other(http_client::cause(error))),
    });
    let events = SseStream::from_bytes_stream(chunks).inspect(move |_| since_last_event.store(0, Relaxed));
    events.map_err(|error| error.to_string()).boxed()
}

/// What an HTTP error says about the request. A 4xx was not acted on; behind a 5xx, anything may have happened.
pub(super) fn refusal(status: StatusCode, body: &[u8], inbox: &Inbox) -> Failure {
    let said = one_line(&inbox.server.secrets.redact(&String::from_utf8_lossy(body)), 200);
    let answered =
        if said.is_empty() { format!("it answered {status}") } else { format!("it answered {status}: {said}") };
    match status.as_u16() {
        401 if matches!(&inbox.server.launch, Launch::Endpoint(endpoint) if endpoint.may_sign_in()) => Failure::SignIn,
        401 | 403 => {
            Failure::Unavailable(format!("{answered}. Give it a valid token in `headers`, or more `oauth.scopes`"))
        }
        300..400 => Failure::Unavailable(format!("{answered}. Put the address that it redirects to in `url`")),
        400..500 => Failure::Unavailable(answered),
        _ => Failure::Lost(answered),
    }
}
