//! Arithmetic by the million, for long campaigns.
//!
//! A case is one operation with one set of modifiers, on a thousand operands from one seed. That
//! shrinks poorly, but costs far less for each vector than the blocks' other properties do.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use tesla_hw::lanes::fp64::{self, Fp64, Fp64Operation};
use tesla_hw::lanes::sp::{self, Sp, SpOperation};
use tesla_hw::prelude::*;
use tesla_isa::{Config, Op, Slot};
use tesla_sim::engine::Bench;

use crate::harness::{Outcome, Runner, expect};
use crate::operands::double;
use crate::oracle;
use crate::properties::sp::{operation, ops, sources};
use crate::random::Random;

const BURST: usize = 1000;

/// Sets the sources of one vector in each clock, and compares `result`, of `N` bits, with what is
/// wanted of them.
fn feed<const N: usize>(
    runner: &Runner,
    bench: &mut Bench,
    (name, latency): (&str, usize),
    mut vector: impl FnMut() -> ([u64; 3], u64),
) -> TestCaseResult {
    let [a, b, c] = ["a", "b", "c"].map(|name| bench.input(&format!("operation.data.{name}")));
    let (a, b, c, result) = (a?, b?, c?, bench.signal(name)?);
    let vectors: Vec<_> = (0..BURST).map(|_| vector()).collect();
    for clock in 0..BURST + latency {
        let [x, y, z] = vectors[clock.min(BURST - 1)].0;
        bench.set_u64(a, x);
        bench.set_u64(b, y);
        bench.set_u64(c, z);
        if let Some((_, wanted)) = clock.checked_sub(latency).map(|earlier| vectors[earlier])
            && bench.get_u64(result) != wanted
        {
            return expect(bench, name, bits::<N>(wanted));
        }
        bench.step();
    }
    runner.count("vectors", BURST);
    Ok(())
}

fn singles_are_exact_in_bulk(runner: &Runner) -> Outcome {
    let config = Config::mini();
    let ops = ops(&config).into_iter().filter(|op| op.has(Slot::D) && op.has(Slot::A));
    let ops = ops.chain([Op::Fadd, Op::Fmul, Op::Fmad, Op::Fmad].repeat(6));
    feed_sp(runner, &config, ops.collect(), true)
}

/// Nothing is clamped, so that every vector shows its rounding.
fn ieee_floats_are_exact_in_bulk(runner: &Runner) -> Outcome {
    let mostly = [Op::Fadd, Op::Fmul, Op::Ffma, Op::Ffma, Op::Ffma].repeat(8);
    let ops = [mostly, vec![Op::Fmad, Op::Frnd, Op::F2i, Op::I2f]].concat();
    feed_sp(runner, &Config::gf100(), ops, false)
}

fn halves_are_exact_in_bulk(runner: &Runner) -> Outcome {
    let ops = vec![Op::Hfma2, Op::Hfma2, Op::Hfma2, Op::Hadd2, Op::Hmul2, Op::F2h, Op::H2f];
    feed_sp(runner, &Config::tu102(), ops, false)
}

fn feed_sp(runner: &Runner, config: &Config, ops: Vec<Op>, clamps: bool) -> Outcome {
    let (cases, latency) = ((select(ops), any::<u64>()), sp::min_latency(config));
    runner.check(Sp::new(config, latency), 40, cases, |bench, (op, seed)| {
        let random = &mut Random::new(seed);
        let mut data = operation(op, config.ieee_floats, random);
        data.modifiers.saturate &= clamps;
        bench.poke("operation", Maybe { valid: true, data });
        let meant = oracle::sp::on_chip(data, config.ieee_floats);
        feed::<32>(runner, bench, ("result.data.value", latency), || {
            let [a, b, c] = sources(op, random);
            let (a, b, c) = (u64::from(a), u64::from(b), u64::from(c));
            let vector = SpOperation { a: bits(a), b: bits(b), c: bits(c), ..meant };
            ([a, b, c], oracle::sp::value(&vector).expect("it has a destination").into())
        })
    })
}

fn doubles_are_exact_in_bulk(runner: &Runner) -> Outcome {
    let cases = (select(&[Op::Dadd, Op::Dmul, Op::Dfma, Op::Dfma][..]), any::<u64>());
    runner.check(Fp64::default(), 20, cases, |bench, (op, seed)| {
        let random = &mut Random::new(seed);
        let data = crate::properties::fp64::operation(op, random);
        bench.poke("operation", Maybe { valid: true, data });
        feed::<64>(runner, bench, ("result.data", fp64::LATENCY), || {
            let sources = double::doubles(random);
            let [a, b, c] = sources.map(bits);
            (
                sources,
                oracle::fp64::value(&Fp64Operation { a, b, c, ..data })
                    .expect("it has a destination"),
            )
        })
    })
}

crate::properties! {
    "sp" {
        singles_are_exact_in_bulk: "Results equal the oracle's on a thousand operands a case.",
        ieee_floats_are_exact_in_bulk: "So do the fused multiply-add's, with denormals and without.",
        halves_are_exact_in_bulk: "So do those on pairs of halves, and their conversions.",
    }
    "fp64" { doubles_are_exact_in_bulk: "Sums and products equal the oracle's on a thousand operands a case." }
}
