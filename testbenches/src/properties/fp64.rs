//! The double-precision lane.

use proptest::prelude::*;
use proptest::strategy::Union;
use tesla_hw::prelude::*;
use tesla_hw::sm::fp64::{Fp64, Fp64Operation, LATENCY};
use tesla_isa::{Op, Unit};

use crate::harness::{Outcome, Pipeline, Runner};
use crate::{operands, oracle};

/// Every double-precision operation.
pub fn ops() -> impl Iterator<Item = Op> {
    Op::ALL.iter().copied().filter(|op| op.row().unit == Unit::Fp64)
}

/// An operation with operands aimed at its corners, and junk wherever it has none.
pub fn operation(op: Op) -> BoxedStrategy<Fp64Operation> {
    let narrow = match op {
        Op::F2d => operands::float().prop_map(Some).boxed(),
        Op::I2d => operands::integer().prop_map(Some).boxed(),
        _ => Just(None).boxed(),
    };
    let build = move |(modifiers, [a, b, c], narrow): (_, [u64; 3], Option<u32>)| {
        let a = narrow.map_or(a, |word| a << 32 | u64::from(word));
        Fp64Operation { op: op.into(), modifiers, a: bits(a), b: bits(b), c: bits(c) }
    };
    (operands::modifiers(op), operands::doubles(), narrow).prop_map(build).boxed()
}

/// Any mix of operations and idle clocks gives `rustc_apfloat`'s results, bit for bit, on time.
pub fn is_bit_exact(runner: &Runner) -> Outcome {
    agrees_with_oracle(runner, ops().collect())
}

/// The same for the operation with the most corners.
pub fn multiply_add_is_bit_exact(runner: &Runner) -> Outcome {
    agrees_with_oracle(runner, vec![Op::Dfma])
}

fn agrees_with_oracle(runner: &Runner, ops: Vec<Op>) -> Outcome {
    let clock = (prop::bool::weighted(0.9), Union::new(ops.into_iter().map(operation)));
    let clock = clock.prop_map(|(valid, data)| Maybe { valid, data });
    runner.check(Fp64::new(), 400, prop::collection::vec(clock, 1..200), |bench, items| {
        let pipeline = Pipeline::<_, Bits<64>>::new(bench, "operation", "result", LATENCY);
        let results = pipeline.run(bench, &items)?;
        runner.count("vectors", items.iter().filter(|item| item.valid).count());
        for (item, result) in items.iter().zip(results).filter(|(item, _)| item.valid) {
            let Fp64Operation { op, modifiers, a, b, c } = item.data;
            let (result, wanted) = (result.to_u64(), oracle::fp64::value(&item.data));
            prop_assert!(
                Some(result) == wanted,
                "{op:?} {a:x} {b:x} {c:x} with {modifiers:?}: {result:x}, not {wanted:x?}"
            );
        }
        Ok(())
    })
}

crate::properties! {
    "fp64" {
        is_bit_exact: "Every operation equals rustc_apfloat's, bit for bit and on time.",
        multiply_add_is_bit_exact: "So does the fused multiply-add, on many more corners.",
    }
}
