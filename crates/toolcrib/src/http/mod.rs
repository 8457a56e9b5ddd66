//! The HTTP server: `/mcp`, the API under `/v1`, and what runs them, behind checks of where a request comes from and who makes it.

mod access;
mod accounts;
mod admin;
mod api;
mod console;
mod identity;
mod jwt;
mod mcp;
mod operations;
mod problem;
mod sessions;
mod streaming;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderName, StatusCode};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Router, middleware};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use toolcrib_gateway::Gateway;
use toolcrib_mcp::{MESSAGE_BYTES, headers};
use tower_http::cors::{AllowHeaders, AllowMethods, AllowOrigin, CorsLayer};
use utoipa::OpenApi;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};

pub use self::access::Access;
use self::operations::Monitoring;
use self::problem::json;
use self::sessions::Sessions;
use crate::mcp::Modern;

struct Server {
    gateway: Gateway,
    access: Access,
    modern: Modern,
    sessions: Sessions,
    monitoring: Monitoring,
    /// Ends the streams that would otherwise never end.
    draining: CancellationToken,
}

type Shared = State<Arc<Server>>;

/// Once `stop` comes, takes no new connection, and returns when the running requests are done or have had their time.
pub async fn serve(
    gateway: Gateway,
    listener: TcpListener,
    access: Access,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    let server = Arc::new(Server {
        modern: Modern::new(gateway.clone()),
        monitoring: Monitoring::new(&gateway)?,
        sessions: Sessions::default(),
        draining: CancellationToken::new(),
        gateway,
        access,
    });
    // Events are small writes, which Nagle's algorithm would hold back for 40 ms.
    let serving = axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router(&server));
    let deadline = async {
        stop.await;
        tracing::info!("stopping, once the running requests are done");
        server.draining.cancel();
        tokio::time::sleep(server.gateway.snapshot().config.http.drain.0).await;
        tracing::warn!("requests are still running, and are cut off; `http.drain` gives them longer");
    };
    tokio::select! {
        served = serving.with_graceful_shutdown(server.draining.clone().cancelled_owned()) => served?,
        () = deadline => {}
    }
    server.monitoring.finish();
    Ok(())
}

fn router(server: &Arc<Server>) -> Router {
    let mut document =
        api::Document::openapi().merge_from(accounts::Document::openapi()).merge_from(admin::Document::openapi());
    document.merge(console::document());
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("key", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    let mut router = Router::new()
        .route("/mcp", post(mcp::post).get(mcp::listen).delete(mcp::end_session))
        .route("/openapi.json", get(async move || json(StatusCode::OK, &document)))
        .merge(api::routes())
        .merge(accounts::routes())
        .merge(admin::routes())
        .merge(console::routes())
        .merge(operations::routes())
        .merge(server.gateway.sign_in_pages(server.access.own_url.clone()));
    if let Some(metadata) = server.access.issuer.as_ref().map(jwt::Issuer::metadata) {
        let metadata = get(async move || json(StatusCode::OK, &metadata));
        let at = "/.well-known/oauth-protected-resource";
        router = router.route(at, metadata.clone()).route(&format!("{at}/{{*resource}}"), metadata);
    }
    let router = router
        .fallback((StatusCode::NOT_FOUND, "MCP is served at /mcp, and /openapi.json describes the rest\n"))
        .layer(DefaultBodyLimit::max(MESSAGE_BYTES))
        .layer(middleware::from_fn_with_state(server.clone(), operations::measure))
        .with_state(server.clone());
    let origins: Vec<_> = server.access.allowed_origins().iter().filter_map(|origin| origin.parse().ok()).collect();
    if origins.is_empty() {
        return router;
    }
    let exposed = [headers::SESSION, "retry-after", "www-authenticate"].map(HeaderName::from_static);
    let cors = CorsLayer::new().allow_origin(AllowOrigin::list(origins)).expose_headers(exposed);
    router.layer(cors.allow_methods(AllowMethods::mirror_request()).allow_headers(AllowHeaders::mirror_request()))
}
