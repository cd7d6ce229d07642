//! Test utilities for several modules.

use crate::{Resources, Runtime};
use proptest::prelude::ProptestConfig;
use proptest::test_runner::RngSeed;

pub fn create_runtime(thread_count: usize) -> Runtime<'static> {
    let resources =
        Resources { thread_count, memory_bytes: 1 << 30, spill_dir: std::env::temp_dir() };
    Runtime::new(&resources, &|_, _| true)
}

pub fn create_seeded_config(case_count: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0);
    ProptestConfig {
        cases: case_count,
        rng_seed,
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}
