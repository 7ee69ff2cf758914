//! The counters of a cache that can hit and miss many times in a clock.

use proptest::prelude::*;
use tesla_hw::memory::Meter;
use tesla_isa::host::CacheCounter;

use super::far_memory::counts;
use crate::harness::{Outcome, Runner};

/// The texture unit's meter shows its sums since they were cleared, under its own two counters only.
pub fn sums_hits_and_misses(runner: &Runner) -> Outcome {
    const HITS: CacheCounter = CacheCounter::TextureL1Hits;
    let steps =
        prop::collection::vec((prop::bool::weighted(0.2), 0..32u64, 0..32u64, 0..12u32), 1..12);
    runner.check(Meter::<5>::new(HITS), 16, steps, |bench, steps| {
        let mut sums = vec![0; CacheCounter::ALL.len()];
        for (clear, hits, misses, doublings) in steps {
            bench.poke("clear", clear);
            bench.poke_u64("hits", hits);
            bench.poke_u64("misses", misses);
            bench.steps(1 << doublings);
            for (sum, amount) in sums[HITS as usize..].iter_mut().zip([hits, misses]) {
                *sum = if clear { 0 } else { *sum + (amount << doublings) };
            }
            prop_assert_eq!(&counts(bench), &sums);
        }
        Ok(())
    })
}

crate::properties! {
    "meter" {
        sums_hits_and_misses: "A cache's counters hold its hits and misses since they were cleared.",
    }
}
