//! Answers as plain JSON where that will do, and as a stream of events where it will not.

use std::convert::Infallible;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::mcp::Frame;

/// An answer that takes longer becomes a stream, whose keep-alives stop clients and proxies from giving up on it.
const SILENCE: Duration = Duration::from_secs(10);

pub(super) fn json(status: StatusCode, body: Vec<u8>) -> Response {
    (status, [("content-type", "application/json")], body).into_response()
}

/// The response to one request. `guard` is dropped when the client has it, or has gone.
pub(super) async fn answer(
    mut frames: mpsc::Receiver<Frame>,
    status_of: fn(&Frame) -> StatusCode,
    guard: impl Send + 'static,
) -> Response {
    match tokio::time::timeout(SILENCE, frames.recv()).await {
        Ok(Some(frame)) if frame.is_response => json(status_of(&frame), frame.json),
        first => events(first.ok().flatten(), frames, guard),
    }
}

/// Ends when nothing more can be sent on it.
pub(super) fn events(first: Option<Frame>, frames: mpsc::Receiver<Frame>, guard: impl Send + 'static) -> Response {
    let rest = futures::stream::unfold((frames, guard), |(mut frames, guard)| async move {
        Some((frames.recv().await?, (frames, guard)))
    });
    let event = |frame: Frame| {
        Ok::<_, Infallible>(Event::default().event("message").data(String::from_utf8_lossy(&frame.json)))
    };
    let events =
        Sse::new(futures::stream::iter(first).chain(rest).map(event)).keep_alive(KeepAlive::new().interval(SILENCE));
    ([("x-accel-buffering", "no")], events).into_response()
}

/// For a stream that has no end of its own.
pub(super) fn until(response: Response, end: CancellationToken) -> Response {
    response.map(|body| Body::from_stream(body.into_data_stream().take_until(end.cancelled_owned())))
}
