//! How fast each tool has lately been, and whether it has been answering. It is kept in memory only.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// A failure older than this says nothing of the present.
const MEMORY: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(crate) struct Health(Mutex<HashMap<String, Record>>);

#[derive(Default)]
struct Record {
    /// A moving average.
    latency: Option<Duration>,
    /// Since its last answer.
    failed_at: Option<Instant>,
}

impl Health {
    /// `latency` is `None` where the tool gave no answer at all.
    pub fn note(&self, id: &str, latency: Option<Duration>) {
        let update = |record: &mut Record| {
            record.failed_at = latency.is_none().then(Instant::now);
            record.latency =
                latency.map(|new| record.latency.map_or(new, |old| (old * 3 + new) / 4)).or(record.latency);
        };
        let mut records = self.0.lock();
        match records.get_mut(id) {
            Some(record) => update(record),
            None => update(records.entry(id.to_owned()).or_default()),
        }
    }

    /// What is known, in words for a model.
    pub fn describe(&self, id: &str) -> Vec<String> {
        let records = self.0.lock();
        let Some(Record { latency, failed_at }) = records.get(id) else { return Vec::new() };
        let failed = failed_at.filter(|at| at.elapsed() < MEMORY).map(|_| "its last call failed".to_owned());
        latency.map(|latency| format!("takes about {} ms", latency.as_millis())).into_iter().chain(failed).collect()
    }
}
