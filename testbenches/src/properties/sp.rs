//! The streaming processor.

use proptest::prelude::*;
use tesla_hw::lanes::sp::{MIN_LATENCY, Sp, SpOperation, SpResult};
use tesla_hw::prelude::*;
use tesla_isa::{Immediate, Op, Unit};

use crate::harness::{Outcome, Pipeline, Runner};
use crate::operands::{self, single};
use crate::oracle;
use crate::random::Random;

/// Operations in one case. A shrunk failure keeps only those it needs.
const BURST: std::ops::Range<usize> = 1..200;

/// Every operation that an SP executes. Votes and derivatives are made into others before they get there.
pub fn ops() -> impl Iterator<Item = Op> {
    let ops = Op::ALL
        .iter()
        .copied()
        .filter(|op| !matches!(op, Op::Vany | Op::Vall | Op::Ballot | Op::Ddx | Op::Ddy));
    ops.filter(|op| matches!(op.row().unit, Unit::Sp | Unit::SpOrSfu))
}

/// An operation with operands aimed at its corners, and junk wherever it has none.
pub fn operation(op: Op, random: &mut Random) -> SpOperation {
    let sources = match op.row().immediate {
        Immediate::Float | Immediate::Double => single::floats(random),
        Immediate::Integer => single::integers(random),
    };
    let ([a, b, c], ps) = (sources.map(u32::to_bits), random.one_in(2));
    SpOperation { op: op.into(), modifiers: operands::modifiers(op, random), a, b, c, ps }
}

/// Any mix of operations and idle clocks gives the oracle's results, bit for bit, exactly on time.
pub fn is_bit_exact(runner: &Runner) -> Outcome {
    agrees_with_oracle(runner, MIN_LATENCY, ops().collect())
}

/// The same at the latency that the SM asks for, and mostly for the operations with the most corners.
pub fn multiply_add_is_bit_exact(runner: &Runner) -> Outcome {
    let mostly = [Op::Fadd, Op::Fmul, Op::Fmad].repeat(12);
    agrees_with_oracle(runner, 14, ops().chain(mostly).collect())
}

fn agrees_with_oracle(runner: &Runner, latency: usize, ops: Vec<Op>) -> Outcome {
    let clock = (prop::bool::weighted(0.9), operands::for_any(ops, operation));
    let clocks =
        prop::collection::vec(clock.prop_map(|(valid, data)| Maybe { valid, data }), BURST);
    runner.check(Sp::new(latency), 400, clocks, |bench, items| {
        let pipeline = Pipeline::<_, SpResult>::new(bench, "operation", "result", latency);
        runner.count("vectors", items.iter().filter(|item| item.valid).count());
        pipeline.check(bench, &items, |index, found| SpResult {
            value: oracle::sp::value(&items[index].data).map_or(found.value, u32::to_bits),
            pd: oracle::sp::predicate(&items[index].data).unwrap_or(found.pd),
        })?;
        Ok(())
    })
}

crate::properties! {
    "sp" {
        is_bit_exact: "Any mix of operations gives the oracle's bits, exactly on time.",
        multiply_add_is_bit_exact: "So do add, multiply and multiply-add, aimed at their corners.",
    }
}

#[cfg(test)]
mod tests {
    use tesla_isa::Slot;

    use super::*;

    #[test]
    fn the_oracle_judges_every_destination() {
        for op in ops() {
            let operation = SpOperation { op: op.into(), ..SpOperation::default() };
            assert_eq!(oracle::sp::value(&operation).is_some(), op.has(Slot::D), "{op:?}");
            assert_eq!(oracle::sp::predicate(&operation).is_some(), op.has(Slot::Pd), "{op:?}");
        }
    }

    /// The oracle is ours too, so these come straight from the rules in docs/arithmetic.md.
    #[test]
    fn multiply_add_has_teslas_corners() {
        const MAX: u32 = 0x7f7f_ffff;
        const MIN: u32 = 0x0080_0000;
        const HALF: u32 = 0x3f00_0000;
        const TWO: u32 = 0x4000_0000;
        const MINUS: u32 = 1 << 31;
        let cases = [
            ([0x3f80_0800, 0x3f80_0c00, 0xbf80_0000], 0x3a20_0000, "the product is truncated"),
            ([0x3f80_0800, 0x3f80_0c00, 0], 0x3f80_1401, "alone, it is rounded"),
            ([0x3f80_0800, 0x3f80_0c00, 1], 0x3f80_1401, "a denormal addend is zero"),
            ([MAX, TWO, MINUS | MAX], MAX, "a truncated product does not overflow"),
            ([MIN, HALF, MIN], 0x00c0_0000, "nor is it flushed"),
            ([MINUS | MIN, HALF, 0], 0, "alone, it is flushed before the addition"),
            ([MINUS | MIN, HALF, MINUS], MINUS, "two negative zeros make one"),
            ([MINUS | MIN, 0x3fc0_0000, MIN], MINUS, "a flushed sum keeps its sign"),
        ];
        let mut bench = Runner::default().bench(Sp::new(MIN_LATENCY)).unwrap();
        let pipeline = Pipeline::<_, SpResult>::new(&bench, "operation", "result", MIN_LATENCY);
        for (sources, wanted, rule) in cases {
            let [a, b, c] = sources.map(u32::to_bits);
            let data = SpOperation { op: Op::Fmad.into(), a, b, c, ..SpOperation::default() };
            let result = pipeline.run(&mut bench, &[Maybe { valid: true, data }]).unwrap()[0];
            assert_eq!(result.value.to_u32(), wanted, "{rule}");
            assert_eq!(oracle::sp::value(&data), Some(wanted), "{rule}");
        }
    }
}
