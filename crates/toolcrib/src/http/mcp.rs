//! The Streamable HTTP transport, for clients of both eras at one address.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{FromRequest, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use tokio_util::task::AbortOnDropHandle;
use toolcrib_gateway::Caller;
use toolcrib_mcp::{Json, MESSAGE_BYTES, Message, Object, Revision, RpcError, code, headers, meta};

use super::identity::Admitted;
use super::problem::Refused;
use super::{Server, streaming};
use crate::mcp::{Frame, Session, channel, is_modern, next_number, unless_it_panics};

const MAX_BATCH: usize = 256;
/// The methods that count against a plan's limits.
const COUNTED: [&str; 3] = ["tools/call", "prompts/get", "resources/read"];

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

fn no_session() -> Refused {
    Refused::new(StatusCode::NOT_FOUND, "There is no such session; send `initialize` again")
}

pub(super) async fn post(
    State(server): State<Arc<Server>>,
    Admitted(caller): Admitted,
    mut request: Request,
) -> Result<Response, Refused> {
    // Taken, since the extractor of headers would copy them.
    let headers = std::mem::take(request.headers_mut());
    if !header(&headers, "content-type").is_some_and(|kind| kind.to_ascii_lowercase().starts_with("application/json")) {
        return Err(Refused::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Content-Type must be application/json"));
    }
    let unread = |rejection: BytesRejection| {
        Refused::new(
            rejection.status(),
            format!("The body could not be read; the limit is {} MiB", MESSAGE_BYTES >> 20),
        )
    };
    let body = Bytes::from_request(request, &()).await.map_err(unread)?;
    let batch = Message::split_batch(&body);
    if batch.as_ref().is_some_and(|batch| batch.len() > MAX_BATCH) {
        return Err(Refused::new(StatusCode::PAYLOAD_TOO_LARGE, format!("A batch holds at most {MAX_BATCH} messages")));
    }
    let texts =
        batch.as_ref().map_or(vec![&body[..]], |batch| batch.iter().map(|message| message.get().as_bytes()).collect());
    let mut messages = match texts.into_iter().map(Message::parse).collect::<Result<Vec<_>, _>>() {
        Ok(messages) => messages,
        Err(malformed) => {
            return Ok(streaming::json(
                StatusCode::BAD_REQUEST,
                Message::Response { id: malformed.id, outcome: Err(malformed.error) }.encode(),
            ));
        }
    };

    let counted = messages.iter().filter_map(|message| match message {
        Message::Request { method, params, .. } if COUNTED.contains(&method.as_str()) => Some(params),
        _ => None,
    });
    let counted: Vec<_> = counted.collect();
    server.gateway.spend(&caller, &counted).await?;

    let version = header(&headers, headers::PROTOCOL_VERSION);
    let legacy = version.and_then(Revision::parse).filter(|revision| !revision.is_modern());
    let is_for_modern = |message: &mut Message| match message {
        Message::Request { method, params, .. } => {
            is_modern(method, params) || (version.is_some() && legacy.is_none() && method != "initialize")
        }
        _ => false,
    };
    if batch.is_none()
        && let Some(Message::Request { id, method, params }) = messages.pop_if(is_for_modern)
    {
        let end = (method == "subscriptions/listen").then(|| server.draining.clone());
        let response = answer_modern(server, caller, &headers, id, method, params).await;
        return Ok(end.into_iter().fold(response, streaming::until));
    }

    let is_opening = matches!(&messages[..], [Message::Request { method, .. }] if method == "initialize");
    let session = match header(&headers, headers::SESSION).filter(|_| !is_opening) {
        Some(id) => server.sessions.get(&caller.owner, id).ok_or_else(no_session)?,
        // A request with no session is served all the same, by one that lasts as long as it does.
        None => Session::new(server.gateway.clone(), caller.owner.clone(), legacy.unwrap_or(Revision::V2025_03_26)),
    };
    let id = is_opening.then(|| [(headers::SESSION, server.sessions.add(session.clone()))]);
    let has_requests = messages.iter().any(|message| matches!(message, Message::Request { .. }));
    let (stream, frames) = channel();
    // In these revisions a broken connection is not a cancellation, so nothing here stops the request.
    messages.into_iter().for_each(move |message| session.receive(&caller, message, &stream));
    Ok(match (has_requests, batch) {
        (false, _) => StatusCode::ACCEPTED.into_response(),
        (true, Some(_)) => streaming::events(None, frames, ()),
        (true, None) => (id, streaming::answer(frames, |_| StatusCode::OK, ()).await).into_response(),
    })
}

async fn answer_modern(
    server: Arc<Server>,
    caller: Caller,
    headers: &HeaderMap,
    id: Json,
    method: String,
    params: Object,
) -> Response {
    let checked = check_headers(&server, &caller, headers, &method, &params);
    let (stream, frames) = channel();
    let task = tokio::spawn(async move {
        let outcome = unless_it_panics(async {
            checked.map(|()| server.modern.answer(&caller, next_number(), &id, &method, params, &stream))?.await
        })
        .await;
        let _ = stream.send(Message::response(id, outcome).into()).await;
    });
    let status_of = |frame: &Frame| match frame.error_code {
        Some(code::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
        Some(code::INVALID_PARAMS | code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION) => {
            StatusCode::BAD_REQUEST
        }
        _ => StatusCode::OK,
    };
    // Closing the response is how a modern client cancels.
    streaming::answer(frames, status_of, AbortOnDropHandle::new(task)).await
}

/// A proxy may have routed or approved the request by its headers, so they must say what the body does.
fn check_headers(
    server: &Server,
    caller: &Caller,
    given: &HeaderMap,
    method: &str,
    params: &Object,
) -> Result<(), RpcError> {
    let mut expected = vec![
        (
            headers::PROTOCOL_VERSION.to_owned(),
            params.get::<Object>("_meta").and_then(|fields| fields.text(meta::PROTOCOL_VERSION)),
        ),
        (headers::METHOD.to_owned(), Some(method.to_owned())),
        (headers::NAME.to_owned(), headers::name_of(method, params)),
    ];
    if method == "tools/call" {
        let view = server.gateway.view(caller);
        let tool = params.text("name").and_then(|name| view.resolve(&name)).map(|tool| view.tool(tool));
        // A tool that is called by name without being listed has told no client which headers it wants.
        let mirrored = tool.into_iter().flat_map(|tool| headers::mirrored_arguments(tool.json(), params));
        expected.extend(mirrored.filter(|(name, _)| {
            given.contains_key(name) || view.snapshot.config.tools.mode == toolcrib_config::Mode::Direct
        }));
    }
    match expected
        .iter()
        .find(|(name, value)| value.is_some() && header(given, name).and_then(headers::decode) != *value)
    {
        Some((name, _)) => {
            Err(RpcError::new(code::HEADER_MISMATCH, format!("The {name} header is missing, or differs from the body")))
        }
        None => Ok(()),
    }
}

/// The stream on which a legacy client hears what belongs to no request.
pub(super) async fn listen(
    State(server): State<Arc<Server>>,
    Admitted(caller): Admitted,
    headers: HeaderMap,
) -> Result<Response, Refused> {
    let id = session_id(&headers)?;
    let (stream, frames) = channel();
    server.sessions.get(&caller.owner, id).ok_or_else(no_session)?.report_on(&caller, stream);
    Ok(streaming::until(streaming::events(None, frames, ()), server.draining.clone()))
}

pub(super) async fn end_session(
    State(server): State<Arc<Server>>,
    Admitted(caller): Admitted,
    headers: HeaderMap,
) -> Result<StatusCode, Refused> {
    server.sessions.remove(&caller.owner, session_id(&headers)?).ok_or_else(no_session)?.end();
    Ok(StatusCode::OK)
}

fn session_id(headers: &HeaderMap) -> Result<&str, Refused> {
    header(headers, headers::SESSION)
        .ok_or_else(|| Refused::new(StatusCode::METHOD_NOT_ALLOWED, "Without a session, MCP requests are sent by POST"))
}
