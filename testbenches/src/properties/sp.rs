//! The streaming processor.

use proptest::prelude::*;
use tesla_hw::lanes::sp::{Fp32Lane, Int32Lane, Sp, SpOperation, SpResult, min_latency};
use tesla_hw::prelude::*;
use tesla_isa::{Config, Immediate, Instruction, Op, Unit};

use crate::harness::{Outcome, Pipeline, Runner};
use crate::operands::{self, half, single};
use crate::oracle;
use crate::random::Random;

/// Operations in one case. A shrunk failure keeps only those it needs.
const BURST: std::ops::Range<usize> = 1..200;

/// Every operation that a chip's SP executes. Votes and derivatives are made into others before they
/// get there.
pub fn ops(config: &Config) -> Vec<Op> {
    let executes = |op: &Op| {
        matches!(op.row().unit, Unit::Sp | Unit::SpOrSfu)
            && !matches!(op, Op::Vany | Op::Vall | Op::Ballot | Op::Ddx | Op::Ddy)
            && config.lacks(&Instruction::new(*op)).is_none()
    };
    Op::ALL.iter().copied().filter(executes).collect()
}

/// Sources that are aimed at an operation's corners.
pub fn sources(op: Op, random: &mut Random) -> [u32; 3] {
    match op {
        Op::Fadd | Op::Fmin | Op::Fmax | Op::Fsetp | Op::Fcmp => {
            let [a, b] = single::addends(random);
            [a, b, random.bits() as u32]
        }
        Op::Hadd2 | Op::Hmul2 | Op::Hfma2 | Op::H2f => half::pairs(random),
        Op::F2h if !random.one_in(4) => [(); 3].map(|()| half::float_in_reach(random)),
        _ if op.row().immediate == Immediate::Integer => single::integers(random),
        _ => single::terms(random),
    }
}

/// An operation on such sources, with junk wherever it has none.
pub fn operation(op: Op, ieee_floats: bool, random: &mut Random) -> SpOperation {
    let ([a, b, c], ps) = (sources(op, random).map(u32::to_bits), random.one_in(2));
    let modifiers = operands::modifiers(op, ieee_floats, random);
    SpOperation { op: op.into(), modifiers, a, b, c, ps }
}

/// Any mix of operations and idle clocks gives the oracle's results, bit for bit, exactly on time.
pub fn is_bit_exact(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_fermi(), Config::mini_turing()]).try_for_each(
        |config| {
            let latency = min_latency(&config);
            agrees_with_oracle(
                runner,
                &config,
                (Sp::new(&config, latency), latency),
                400,
                ops(&config),
            )
        },
    )
}

/// The same at the latency that the SM asks for, and mostly for the operations with the most corners.
pub fn multiply_add_is_bit_exact(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_fermi()]).try_for_each(|config| {
        let multiply_add = if config.ieee_floats { Op::Ffma } else { Op::Fmad };
        let mostly = [Op::Fadd, Op::Fmul, multiply_add].repeat(12);
        let ops = [ops(&config), mostly].concat();
        agrees_with_oracle(runner, &config, (Sp::new(&config, 14), 14), 400, ops)
    })
}

/// The latencies that give a lane its registers in different places, and the cases for each. An SM
/// asks for 4.
const LANE_LATENCIES: [(usize, u32); 6] = [(1, 20), (2, 20), (3, 20), (4, 400), (5, 20), (7, 20)];

/// The same for an FP32 lane, however many registers it has.
pub fn fp32_lane_is_bit_exact(runner: &Runner) -> Outcome {
    runner.configs([Config::mini_turing()]).filter(|it| it.ieee_floats).try_for_each(|config| {
        let ops: Vec<_> = ops(&config).into_iter().filter(|op| op.is_fp32()).collect();
        LANE_LATENCIES.into_iter().try_for_each(|(latency, quick)| {
            let lane = Fp32Lane::new(&config, latency);
            agrees_with_oracle(runner, &config, (lane, latency), quick, ops.clone())
        })
    })
}

/// And for an INT32 lane, which also has `imad`.
pub fn int32_lane_is_bit_exact(runner: &Runner) -> Outcome {
    runner.configs([Config::mini_turing()]).filter(|it| it.ieee_floats).try_for_each(|config| {
        let mut ops: Vec<_> = ops(&config).into_iter().filter(|op| !op.is_fp32()).collect();
        ops.extend(config.full_multiplier.then_some(Op::Imad));
        LANE_LATENCIES.into_iter().try_for_each(|(latency, quick)| {
            let lane = Int32Lane::new(&config, latency);
            agrees_with_oracle(runner, &config, (lane, latency), quick, ops.clone())
        })
    })
}

fn agrees_with_oracle(
    runner: &Runner,
    config: &Config,
    (lane, latency): (impl Into<Box<dyn Part>>, usize),
    quick: u32,
    ops: Vec<Op>,
) -> Outcome {
    let ieee_floats = config.ieee_floats;
    let any = operands::for_any(ops, move |op, random| operation(op, ieee_floats, random));
    let clock = (prop::bool::weighted(0.9), any).prop_map(|(valid, data)| Maybe { valid, data });
    let clocks = prop::collection::vec(clock, BURST);
    runner.check(lane, quick, clocks, |bench, items| {
        let pipeline = Pipeline::<_, SpResult>::new(bench, "operation", "result", latency);
        runner.count("vectors", items.iter().filter(|item| item.valid).count());
        pipeline.check(bench, &items, |index, found| {
            let meant = oracle::sp::on_chip(items[index].data, ieee_floats);
            SpResult {
                value: oracle::sp::value(&meant).map_or(found.value, u32::to_bits),
                pd: oracle::sp::predicate(&meant).unwrap_or(found.pd),
            }
        })?;
        Ok(())
    })
}

crate::properties! {
    "sp" {
        is_bit_exact: "Any mix of operations gives the oracle's bits, exactly on time.",
        multiply_add_is_bit_exact: "So do add, multiply and multiply-add, aimed at their corners.",
        fp32_lane_is_bit_exact: "So does an FP32 lane, with its halves, at any latency.",
        int32_lane_is_bit_exact: "So does an INT32 lane, with `imad` and the operations on bits and bytes.",
    }
}

#[cfg(test)]
mod tests {
    use tesla_hw::vocabulary::{Modifiers, Rounding};
    use tesla_isa::Slot;

    use super::*;

    const MAX: u32 = 0x7f7f_ffff;
    const MIN: u32 = 0x0080_0000;
    const HALF: u32 = 0x3f00_0000;
    const ONE: u32 = 0x3f80_0000;
    const TWO: u32 = 0x4000_0000;
    const MINUS: u32 = 1 << 31;

    /// Checks each case on the chip's SP and on the oracle.
    fn check(config: &Config, op: Op, modifiers: Modifiers, cases: &[([u32; 3], u32, &str)]) {
        let latency = min_latency(config);
        let mut bench = Runner::default().bench(Sp::new(config, latency)).unwrap();
        let pipeline = Pipeline::<_, SpResult>::new(&bench, "operation", "result", latency);
        for &(sources, wanted, rule) in cases {
            let [a, b, c] = sources.map(u32::to_bits);
            let data = SpOperation { op: op.into(), modifiers, a, b, c, ps: false };
            let result = pipeline.run(&mut bench, &[Maybe { valid: true, data }]).unwrap()[0];
            assert_eq!(result.value.to_u32(), wanted, "{rule}");
            let meant = oracle::sp::on_chip(data, config.ieee_floats);
            assert_eq!(oracle::sp::value(&meant), Some(wanted), "{rule}");
        }
    }

    #[test]
    fn the_oracle_judges_every_destination() {
        for op in ops(&Config::mini_turing()) {
            let operation = SpOperation { op: op.into(), ..SpOperation::default() };
            assert_eq!(oracle::sp::value(&operation).is_some(), op.has(Slot::D), "{op:?}");
            assert_eq!(oracle::sp::predicate(&operation).is_some(), op.has(Slot::Pd), "{op:?}");
        }
    }

    /// The oracle is ours too, so these come straight from the rules in docs/arithmetic.md.
    #[test]
    fn multiply_add_has_teslas_corners() {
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
        check(&Config::g80(), Op::Fmad, Modifiers::default(), &cases);
    }

    #[test]
    fn the_fused_multiply_add_flushes_only_after_it_has_rounded_to_24_bits() {
        let config = Config::gf100();
        let flushing = [
            ([0x3f80_0800, 0x3f80_0c00, MINUS | ONE], 0x3a20_0600, "it is fused"),
            ([1, MAX, 0], 0, "a denormal source is zero"),
            ([MINUS | MIN, HALF, 0], MINUS, "a flushed result keeps its sign"),
            ([MIN, ONE - 1, 0], 0, "what has 24 bits below the least normal number is flushed"),
            ([MIN + 1, ONE - 2, 0], MIN, "what rounds up to that number is not"),
        ];
        check(&config, Op::Fmad, Modifiers::default(), &flushing);
        let denormals = Modifiers { denormals: true, ..Modifiers::default() };
        let keeping = [
            ([MIN, HALF, 1], 0x0040_0001, "denormals count"),
            ([MIN, ONE - 1, 0], MIN, "and round on their own grid"),
        ];
        check(&config, Op::Ffma, denormals, &keeping);
        let downward = [
            ([ONE, ONE, MINUS | ONE], MINUS, "terms cancel to -0"),
            ([MAX, TWO, 0], MAX, "an overflow stops at the largest float"),
            ([MINUS | 1, 1, 0], MINUS | 1, "nothing negative rounds to zero"),
        ];
        check(&config, Op::Ffma, Modifiers { rounding: Rounding::Down, ..denormals }, &downward);
    }

    #[test]
    fn halves_round_once_and_keep_their_denormals() {
        let (config, plain) = (Config::tu102(), Modifiers::default());
        let pairs = [
            ([0x3c01, 0x3c01, 0xbc02], 0x0010, "(1 + 2^-10)^2 - (1 + 2^-9) is 2^-20, a denormal"),
            ([0x7bff_7c00, 0x4000_0000, 0xfbff_0000], 0x7bff_7fff, "each half goes its own way"),
        ];
        check(&config, Op::Hfma2, plain, &pairs);
        let narrowed = [
            ([0x477f_f000, 0, 0], 0x7c00, "65,520 is a tie, and goes to infinity"),
            ([0x3300_0000, 0, 0], 0, "2^-25 is one too, and goes to zero"),
            ([0x3300_0001, 0, 0], 1, "anything more is the least denormal"),
        ];
        check(&config, Op::F2h, plain, &narrowed);
        check(&config, Op::H2f, plain, &[([0x8001, 0, 0], 0xb380_0000, "which is 2^-24")]);
    }

    #[test]
    fn bytes_are_counted_from_the_lowest() {
        let (config, plain) = (Config::tu102(), Modifiers::default());
        let picks = [([0x8302_0100, 0x0b74, 0x0706_0504], 0x00ff_0704, "c is above a")];
        check(&config, Op::Prmt, plain, &picks);
        let signed_a = Modifiers { negate_a: true, ..plain };
        check(&config, Op::Dp4a, signed_a, &[([0x02ff, 0x03ff, 1000], 751, "-1 * 255 + 2 * 3")]);
        let high = Modifiers { high: true, ..signed_a };
        check(&config, Op::Dp2a, high, &[([0xffff_0100, 0x0302_0909, 0], 509, "256 * 2 - 1 * 3")]);
    }
}
