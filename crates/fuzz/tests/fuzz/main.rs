//! Properties that hold however a sample is damaged. The suite runs a few seeded cases of each. For a longer search:
//!
//! `PROPTEST_CASES=20000 PROPTEST_RNG_SEED=7 cargo test -p toolcrib-fuzz`

#![expect(clippy::unwrap_used, reason = "a test fails by panicking")]

mod catalog;
mod config;
mod large;
mod mutate;
mod openapi;
mod skills;

use std::time::{Duration, Instant};

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// A case takes a second at most, so this catches runaway work and not a busy machine.
fn promptly<T>(work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    assert!(start.elapsed() < Duration::from_secs(10), "one input took {:?}", start.elapsed());
    result
}
