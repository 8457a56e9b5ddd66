//! Does any tool fit the request at all?

use super::Parts;

/// Whether even the best tool for a query is probably not for that job.
pub(super) fn is_poor(best: &Parts, cosine: f32, tools: usize) -> bool {
    best.exact == 0.0 && cosine < 0.0 && tools > 0
}
