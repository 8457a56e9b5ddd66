//! What an operator can see of calls: the audit trail, metrics and traces. None of it holds a call up.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use moka::sync::Cache;
use opentelemetry::trace::{Span, SpanBuilder, Status, TraceContextExt, Tracer};
use opentelemetry::{KeyValue, global};
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use toolcrib_catalog::text::one_line;
use toolcrib_mcp::Object;
use toolcrib_store::{CallOutcome, CallRecord, Owner};

use crate::call::tool_meant;
use crate::upkeep::Upkeep;
use crate::{Caller, Gateway};

/// Records that wait for a store that is down. Beyond this, new ones are dropped, and counted.
const MAX_WAITING: usize = 200_000;
const PER_WRITE: usize = 1_000;
/// Of one caller's requests beyond their plan's limit. No limit slows those, so without this they could fill the store.
const OVER_LIMIT_PER_MINUTE: usize = 60;

/// Only kinds of source and outcomes are labels, so the number of series is fixed.
type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(crate) struct Observation {
    is_on: AtomicBool,
    waiting: Mutex<Vec<CallRecord>>,
    calls: Family<Labels<2>, Counter>,
    call_seconds: Family<Labels<1>, Histogram>,
    dropped: Counter,
    over_limit: Cache<Owner, Arc<AtomicUsize>>,
    pub search_seconds: Histogram,
}

/// From 0.25 ms to a minute.
pub fn seconds_histogram() -> Histogram {
    Histogram::new(exponential_buckets(0.000_25, 4.0, 10))
}

impl Default for Observation {
    fn default() -> Self {
        let (is_on, waiting, calls, dropped) = Default::default();
        let call_seconds = Family::new_with_constructor(seconds_histogram as fn() -> _);
        let over_limit = Cache::builder().time_to_live(Duration::from_secs(60)).build();
        Self { is_on, waiting, calls, call_seconds, dropped, over_limit, search_seconds: seconds_histogram() }
    }
}

impl Gateway {
    /// From now on, calls are counted and written to the audit trail, and traced if their caller was made within a span.
    pub fn observe(&self, registry: &mut Registry) {
        let observation = &self.upkeep.observation;
        observation.is_on.store(true, Relaxed);
        registry.register("calls", "Calls of real tools", observation.calls.clone());
        registry.register("call_seconds", "The time of a call", observation.call_seconds.clone());
        registry.register("search_seconds", "The time of a search", observation.search_seconds.clone());
        registry.register("audit_dropped", "Calls that the audit trail had no room for", observation.dropped.clone());
    }

    pub(crate) fn note_over_limit(&self, caller: &Caller, requests: &[&Object]) {
        let (observation, view) = (&self.upkeep.observation, self.view(caller));
        let noted = observation.over_limit.get_with_by_ref(&caller.owner, Arc::default);
        for params in requests.iter().take_while(|_| noted.fetch_add(1, Relaxed) < OVER_LIMIT_PER_MINUTE) {
            // A resource's URI may hold what the trail must not, as arguments may.
            let name = tool_meant(&view, params).unwrap_or("resources/read".into());
            if let Some(mut observed) = observation.begin(caller, &name) {
                observed.outcome = Some(CallOutcome::Refused);
            }
        }
    }
}

/// One call. It is recorded when this is dropped, so one that is cancelled is recorded too.
pub(crate) struct Observed<'a> {
    observation: &'a Observation,
    caller: &'a Caller,
    started: Instant,
    /// As the caller gave it.
    name: &'a str,
    /// The id of the real tool, once that is known.
    tool: Option<String>,
    kind: &'static str,
    pub account: Option<String>,
    /// `None` for what turns out to be no call, such as a check.
    pub outcome: Option<CallOutcome>,
}

impl Observation {
    pub fn begin<'a>(&'a self, caller: &'a Caller, name: &'a str) -> Option<Observed<'a>> {
        self.is_on.load(Relaxed).then(|| Observed {
            observation: self,
            caller,
            started: Instant::now(),
            name,
            tool: None,
            kind: "none",
            account: None,
            outcome: Some(CallOutcome::Cancelled),
        })
    }
}

impl Observed<'_> {
    pub fn resolved(&mut self, id: &str, kind_of_source: &'static str) {
        (self.tool, self.kind) = (Some(id.into()), kind_of_source);
    }
}

impl Drop for Observed<'_> {
    fn drop(&mut self) {
        let Some(outcome) = self.outcome else { return };
        let (observation, duration) = (self.observation, self.started.elapsed());
        let began = SystemTime::now() - duration;
        observation.calls.get_or_create(&[("kind", self.kind), ("outcome", outcome.as_str())]).inc();
        observation.call_seconds.get_or_create(&[("kind", self.kind)]).observe(duration.as_secs_f64());

        let tool = self.tool.take().unwrap_or_else(|| one_line(self.name, 200));
        if self.caller.trace.has_active_span() {
            let span = SpanBuilder::from_name("execute_tool").with_start_time(began);
            let mut span = global::tracer("toolcrib").build_with_context(span, &self.caller.trace);
            span.set_attributes([
                KeyValue::new("gen_ai.tool.name", tool.clone()),
                KeyValue::new("toolcrib.outcome", outcome.as_str()),
            ]);
            if !matches!(outcome, CallOutcome::Ok | CallOutcome::HandedBack) {
                span.set_status(Status::error(outcome.as_str()));
            }
        }

        let record = CallRecord {
            owner: self.caller.owner.clone(),
            at_ms: began.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64,
            tool,
            account: self.account.take(),
            outcome,
            duration_ms: duration.as_millis() as u64,
        };
        let mut waiting = observation.waiting.lock();
        if waiting.len() < MAX_WAITING {
            waiting.push(record);
        } else {
            observation.dropped.inc();
        }
    }
}

impl Upkeep {
    /// What the store does not take is kept for the next time.
    pub async fn flush_calls(&self) {
        let (mut calls, audit) =
            (std::mem::take(&mut *self.observation.waiting.lock()), self.current.borrow().config.audit.clone());
        while !calls.is_empty() {
            let start = calls.len().saturating_sub(PER_WRITE);
            if let Err(error) = self.store.record_calls(&calls[start..], audit.enabled.then_some(audit.keep.0)).await {
                tracing::debug!("{error}");
                return self.observation.waiting.lock().append(&mut calls);
            }
            calls.truncate(start);
        }
    }
}
