//! Retrieval metrics.

use std::time::Duration;

use serde::Serialize;

use super::Label;

/// Hits that are judged for each query.
pub(super) const DEPTH: usize = 10;

/// How one query went.
pub(super) struct Outcome {
    /// For each step, the rank of the first tool that would do for it, counted from 1.
    ranks: Vec<Option<usize>>,
    latency: Duration,
}

impl Outcome {
    pub fn judge(found: &[Label], steps: &[Vec<Label>], latency: Duration) -> Self {
        Self {
            ranks: steps
                .iter()
                .map(|step| found.iter().position(|tool| step.contains(tool)).map(|at| at + 1))
                .collect(),
            latency,
        }
    }

    pub fn first_rank(&self) -> Option<usize> {
        self.ranks.iter().flatten().copied().min()
    }

    fn recall(&self, depth: usize) -> f64 {
        self.ranks.iter().flatten().filter(|&&rank| rank <= depth).count() as f64 / self.ranks.len() as f64
    }

    /// Each step earns its gain once, so finding two alternatives for one step is no better than finding one.
    fn ndcg(&self, depth: usize) -> f64 {
        let gain = |rank: usize| 1.0 / (rank as f64 + 1.0).log2();
        let ideal: f64 = (1..=self.ranks.len().min(depth)).map(gain).sum();
        (1..=depth).filter(|rank| self.ranks.contains(&Some(*rank))).map(gain).fold(0.0, |sum, gain| sum + gain) / ideal
    }
}

/// Shares run from 0 to 1.
#[derive(Debug, Serialize)]
pub struct Scores {
    pub queries: usize,
    pub hit_at_1: f64,
    pub hit_at_5: f64,
    pub hit_at_10: f64,
    pub mrr: f64,
    pub ndcg_at_5: f64,
    /// The share of steps that have a tool among the hits, over the multi-step queries.
    pub recall_at_5: Option<f64>,
    pub recall_at_10: Option<f64>,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

impl Scores {
    pub(super) fn of(outcomes: &[&Outcome]) -> Self {
        let mean = |outcomes: &[&Outcome], score: &dyn Fn(&Outcome) -> f64| {
            outcomes.iter().map(|outcome| score(outcome)).sum::<f64>() / outcomes.len() as f64
        };
        let hit = |depth| mean(outcomes, &|outcome| f64::from(outcome.first_rank().is_some_and(|rank| rank <= depth)));
        let multi_step: Vec<_> = outcomes.iter().copied().filter(|outcome| outcome.ranks.len() > 1).collect();
        let recall = |depth| (!multi_step.is_empty()).then(|| mean(&multi_step, &|outcome| outcome.recall(depth)));
        let mut latencies: Vec<_> = outcomes.iter().map(|outcome| outcome.latency).collect();
        latencies.sort_unstable();
        let percentile = |percent: usize| latencies[(latencies.len() * percent).div_ceil(100) - 1].as_secs_f64() * 1e3;
        Self {
            queries: outcomes.len(),
            hit_at_1: hit(1),
            hit_at_5: hit(5),
            hit_at_10: hit(10),
            mrr: mean(outcomes, &|outcome| outcome.first_rank().map_or(0.0, |rank| 1.0 / rank as f64)),
            ndcg_at_5: mean(outcomes, &|outcome| outcome.ndcg(5)),
            recall_at_5: recall(5),
            recall_at_10: recall(10),
            p50_ms: percentile(50),
            p99_ms: percentile(99),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scores_match_a_worked_example() {
        let outcome = |ranks: &[Option<usize>], ms| Outcome { ranks: ranks.into(), latency: Duration::from_millis(ms) };
        let outcomes =
            [outcome(&[Some(1)], 1), outcome(&[Some(3), Some(7)], 2), outcome(&[None], 3), outcome(&[Some(8)], 40)];
        let scores = Scores::of(&outcomes.each_ref());
        assert_eq!([scores.hit_at_1, scores.hit_at_5, scores.hit_at_10], [0.25, 0.5, 0.75]);
        assert!((scores.mrr - (1.0 + 1.0 / 3.0 + 0.125) / 4.0).abs() < 1e-9);
        // The second query gains 1/log2(4) of an ideal 1 + 1/log2(3).
        assert!((scores.ndcg_at_5 - (1.0 + 0.5 / 1.630_93) / 4.0).abs() < 1e-5);
        assert_eq!((scores.recall_at_5, scores.recall_at_10), (Some(0.5), Some(1.0)));
        assert_eq!((scores.p50_ms, scores.p99_ms), (2.0, 40.0));
    }
}
