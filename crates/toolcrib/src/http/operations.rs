//! What a load balancer and a monitor ask: health, readiness, metrics and totals.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{MatchedPath, Request, State};
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use opentelemetry::KeyValue;
use opentelemetry::context::FutureExt;
use opentelemetry::propagation::{Extractor, TextMapPropagator};
use opentelemetry::trace::{SpanBuilder, SpanKind, TraceContextExt, Tracer, TracerProvider};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracerProvider;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use serde_json::{Value, json};
use tokio::sync::Mutex;
use toolcrib_gateway::{Gateway, Status, seconds_histogram};

use super::identity::Admin;
use super::problem::{Answer, Problem, json};
use super::{Server, Shared};

/// Anyone may be allowed to ask for the totals, so the store is asked this often at most.
const STATS_KEPT: Duration = Duration::from_secs(2);

type Label = std::borrow::Cow<'static, str>;
type Route = [(&'static str, Label); 1];
type Code = [(&'static str, u16); 1];

pub(super) struct Monitoring {
    registry: Registry,
    /// By route and status. A route is its pattern, and never a path that a caller chose.
    requests: Family<(Route, Code), Counter>,
    request_seconds: Family<Route, Histogram>,
    tools: Gauge,
    failed_sources: Gauge,
    traces: Option<SdkTracerProvider>,
    stats: Mutex<Option<(Value, Instant)>>,
}

impl Monitoring {
    pub fn new(gateway: &Gateway) -> anyhow::Result<Self> {
        let mut this = Self {
            registry: Registry::with_prefix("toolcrib"),
            requests: Family::default(),
            request_seconds: Family::new_with_constructor(seconds_histogram as fn() -> _),
            tools: Gauge::default(),
            failed_sources: Gauge::default(),
            traces: start_tracing()?,
            stats: Mutex::default(),
        };
        this.registry.register("http_requests", "HTTP requests", this.requests.clone());
        this.registry.register(
            "http_request_seconds",
            "The time until a response begins",
            this.request_seconds.clone(),
        );
        this.registry.register("tools", "Tools that can be called", this.tools.clone());
        this.registry.register("failed_sources", "Sources that are unavailable", this.failed_sources.clone());
        gateway.observe(&mut this.registry);
        Ok(this)
    }

    /// Sends the spans that are still waiting.
    pub fn finish(&self) {
        self.traces.iter().for_each(|traces| drop(traces.shutdown()));
    }
}

/// Only where OpenTelemetry's own variables name a collector.
fn start_tracing() -> anyhow::Result<Option<SdkTracerProvider>> {
    let is_set = |name: &str| std::env::var(name).is_ok_and(|value| !value.is_empty());
    if !is_set("OTEL_EXPORTER_OTLP_ENDPOINT") && !is_set("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") {
        return Ok(None);
    }
    let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
    let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or("toolcrib".into());
    let traces = SdkTracerProvider::builder()
        .with_batch_exporter(exporter)
        .with_resource(Resource::builder().with_service_name(name).build())
        .build();
    opentelemetry::global::set_tracer_provider(traces.clone());
    Ok(Some(traces))
}

struct Headers<'a>(&'a HeaderMap);

impl Extractor for Headers<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|name| name.as_str()).collect()
    }
}

pub(super) async fn measure(State(server): Shared, request: Request, next: Next) -> Response {
    let (monitoring, started) = (&server.monitoring, Instant::now());
    let route = match request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str) {
        "/mcp" => Label::Borrowed("/mcp"),
        route => route.to_owned().into(),
    };
    let response = match &monitoring.traces {
        None => next.run(request).await,
        Some(traces) => {
            let parent = TraceContextPropagator::new().extract(&Headers(request.headers()));
            let span = SpanBuilder::from_name(format!("{} {route}", request.method())).with_kind(SpanKind::Server);
            let context = parent.with_span(traces.tracer("toolcrib").build_with_context(span, &parent));
            let response = next.run(request).with_context(context.clone()).await;
            context
                .span()
                .set_attribute(KeyValue::new("http.response.status_code", i64::from(response.status().as_u16())));
            context.span().end();
            response
        }
    };
    monitoring.requests.get_or_create(&([("route", route.clone())], [("status", response.status().as_u16())])).inc();
    monitoring.request_seconds.get_or_create(&[("route", route)]).observe(started.elapsed().as_secs_f64());
    response
}

pub(super) fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/stats.json", get(stats))
}

/// A source that is down does not count: it would be down for every replica.
async fn readiness(State(server): Shared) -> (StatusCode, &'static str) {
    let is_starting = |source: &toolcrib_gateway::Source| source.status == Status::Listing && source.tools().is_empty();
    if server.gateway.store().check().await.is_err() {
        (StatusCode::SERVICE_UNAVAILABLE, "the store cannot be used\n")
    } else if server.gateway.snapshot().sources.iter().any(is_starting) {
        (StatusCode::SERVICE_UNAVAILABLE, "sources are being listed\n")
    } else {
        (StatusCode::OK, "ready\n")
    }
}

async fn metrics(State(server): Shared, _: Admin) -> Response {
    let (monitoring, snapshot) = (&server.monitoring, server.gateway.snapshot());
    monitoring.tools.set(snapshot.callable_tools() as i64);
    monitoring
        .failed_sources
        .set(snapshot.sources.iter().filter(|source| matches!(source.status, Status::Failed(_))).count() as i64);
    let mut text = String::new();
    let _ = prometheus_client::encoding::text::encode(&mut text, &monitoring.registry);
    ([("content-type", "application/openmetrics-text; version=1.0.0; charset=utf-8")], text).into_response()
}

async fn stats(State(server): Shared, admin: Result<Admin, Problem>) -> Answer {
    let snapshot = server.gateway.snapshot();
    admin.map(drop).or_else(|refusal| if snapshot.config.http.public_stats { Ok(()) } else { Err(refusal) })?;
    let mut kept = server.monitoring.stats.lock().await;
    if kept.as_ref().is_none_or(|(_, at)| at.elapsed() > STATS_KEPT) {
        let (calls, callers) = server.gateway.store().totals().await?;
        let stats = json!({"tools": snapshot.callable_tools(), "apps": snapshot.offered_apps(), "calls_30d": calls, "callers_30d": callers});
        *kept = Some((stats, Instant::now()));
    }
    Ok(json(StatusCode::OK, &kept.as_ref().map(|(stats, _)| stats)))
}
