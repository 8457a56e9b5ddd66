//! The HTTP server: `/mcp`, the API under `/v1` and `/healthz`, behind checks of where a request comes from and who makes it.

mod access;
mod api;
mod mcp;
mod sessions;
mod streaming;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use toolcrib_gateway::Gateway;
use toolcrib_mcp::{MESSAGE_BYTES, Message, RpcError, code, headers};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};

pub use self::access::Access;
use self::sessions::Sessions;
use crate::mcp::Modern;

struct Server {
    gateway: Gateway,
    access: Access,
    modern: Modern,
    sessions: Sessions,
}

pub async fn serve(gateway: Gateway, listener: TcpListener, access: Access) -> std::io::Result<()> {
    let origins: Vec<_> = access.allowed_origins().iter().filter_map(|origin| origin.parse().ok()).collect();
    let server =
        Arc::new(Server { modern: Modern::new(gateway.clone()), gateway, access, sessions: Sessions::default() });
    let mut router = Router::new()
        .route("/mcp", post(mcp::post).get(mcp::listen).delete(mcp::end_session))
        .route("/healthz", get("ok\n"))
        .merge(api::routes())
        .fallback((StatusCode::NOT_FOUND, "MCP is served at /mcp, and /openapi.json describes the rest\n"))
        .layer(DefaultBodyLimit::max(MESSAGE_BYTES))
        .with_state(server);
    if !origins.is_empty() {
        let cors = CorsLayer::new()
            .allow_origin(AllowOrigin::list(origins))
            .expose_headers([HeaderName::from_static(headers::SESSION)]);
        router = router
            .layer(cors.allow_methods(AllowMethods::mirror_request()).allow_headers(AllowHeaders::mirror_request()));
    }
    // Events are small writes, which Nagle's algorithm would hold back for 40 ms.
    axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await
}

/// A request turned away before it reached a method.
struct Refused(StatusCode, String);

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let Self(status, why) = self;
        let error = Message::Response { id: None, outcome: Err(RpcError::new(code::INVALID_REQUEST, why)) };
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([("www-authenticate", "Bearer")]);
        (status, challenge, [("content-type", "application/json")], error.encode()).into_response()
    }
}
