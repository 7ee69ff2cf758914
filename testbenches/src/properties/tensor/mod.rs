//! The tensor core, alone and in a chip.

mod recorded;
mod unit;
mod warp;

use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::lanes::tensor::{Format, LATENCY, Sums, TensorCore, TensorOperation};
use tesla_hw::prelude::*;
use tesla_sim::engine::Bench;

use crate::harness::{Outcome, Pipeline, Runner};
use crate::operands::tensor::{matrices, mode};
use crate::oracle;
use crate::random::Random;

/// Every format of the sums.
pub const FORMATS: &[Format] = &[Format::Halves, Format::Floats, Format::Integers];

fn pipeline(bench: &Bench) -> Pipeline<TensorOperation, Sums> {
    Pipeline::new(bench, "operation", "result", LATENCY)
}

/// Any mix of operations and idle clocks gives the oracle's rows, bit for bit, on time.
pub fn is_bit_exact(runner: &Runner) -> Outcome {
    let clock = (prop::bool::weighted(0.9), select(FORMATS), any::<u64>()).no_shrink();
    let clock = clock.prop_map(|(valid, format, seed)| {
        let random = &mut Random::new(seed);
        Maybe { valid, data: matrices(mode(format, random), 1, random).operation(0) }
    });
    let clocks = prop::collection::vec(clock, 1..200);
    runner.check(TensorCore::default(), 60, clocks, |bench, items| {
        runner.count("vectors", items.iter().filter(|item| item.valid).count());
        pipeline(bench).check(bench, &items, |index, _| oracle::tensor::row(&items[index].data))?;
        Ok(())
    })
}

crate::properties! {
    "tensor-core" {
        is_bit_exact: "Every row equals the oracle's, bit for bit and on time.",
    }
}
