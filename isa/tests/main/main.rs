//! Tests of the instruction set's tools and of the configuration.

mod assembler;
mod config;
mod joins;
mod manual;
mod round_trips;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestCaseResult, TestRng, TestRunner};
use tesla_isa::{Instruction, Kernel, assemble};

/// Tests a property on the same cases every time.
#[track_caller]
fn for_all<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config { cases, failure_persistence: None, ..Config::default() };
    let random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    if let Err(error) = TestRunner::new_with_rng(config, random).run(&strategy, test) {
        panic!("{error}");
    }
}

#[track_caller]
fn kernel(source: &str) -> Kernel {
    assemble("test.s", source).unwrap_or_else(|error| panic!("{error}"))
}

fn decode(kernel: &Kernel) -> Vec<Instruction> {
    kernel.code.iter().map(|&word| Instruction::decode(word).unwrap()).collect()
}
