//! The pace of an SM with `sub_cores`.

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_isa::{Config, WARP_SIZE, assemble};
use tesla_sim::engine::Bench;

use super::{OUT, launch, launch_values, memory_with};
use crate::harness::{Outcome, Runner};
use crate::random::Random;

const FLOATS: [&str; 3] = ["ffma D, A, B, C", "fadd D, A, B", "fmul D, A, B"];
const INTEGERS: [&str; 4] = ["imad D, A, B, C", "iadd D, A, B", "xor D, A, B", "shl D, A, B"];
/// The instructions that are timed use the registers below this.
const REGISTERS: usize = 24;
/// The pairs of a multiply-add and an integer operation in a loop, and its rounds.
const PAIRS: usize = 64;
const ROUNDS: usize = 4;

/// On any registers, whatever their banks:
///
/// - a chain of operations on the FP32 and the INT32 lanes takes 4 clocks for each;
/// - a lone warp issues a float and an integer operation in turn, one in every clock;
/// - warps that loop over multiply-adds and integer operations keep both kinds of lanes 90% busy.
fn fills_both_kinds_of_lanes_with_a_latency_of_4(runner: &Runner) -> Outcome {
    let chips = runner.configs([Config::mini_turing()]);
    chips.filter(|it| it.sub_cores && it.lanes == 16).try_for_each(|config| {
        runner.check(tesla_hw::catalog::sm(&config), 2, any::<u64>().no_shrink(), |bench, seed| {
            let random = &mut Random::new(seed);
            check_latency(bench, random)?;
            check_lone_warp(bench, random)?;
            check_rate(bench, &config, random)
        })
    })
}

fn instruction(form: &str, registers: [usize; 4]) -> String {
    let operands = ["D", "A", "B", "C"].into_iter().zip(registers);
    operands.fold(format!("{form}\n"), |text, (name, it)| text.replace(name, &format!("r{it}")))
}

/// The clocks that a block takes for `body`, the second time that it runs that.
fn clocks(bench: &mut Bench, warps: usize, body: &str) -> Result<usize, TestCaseError> {
    let source = format!(
        ".param out\n mov r24, 2
         again: mov r25, {ROUNDS}\n bar\n s2r r26, clock\n {body} bar\n s2r r27, clock
         iadd r24, r24, -1\n isetp.ne.u p0, r24, 0\n @p0 bra again
         iadd r27, r27, -r26\n mov r26, out\n st.global [r26], r27\n exit"
    );
    let kernel = assemble("pace.s", &source)?;
    let mut memory = memory_with(&kernel, &[OUT]);
    let values = launch_values(&kernel, 1, (WARP_SIZE * warps) as u32);
    launch(bench, &values, &mut memory, Default::default())?;
    Ok(memory[&OUT] as usize)
}

/// The clocks that the second half of some instructions adds to a lone warp's time.
fn added_clocks(bench: &mut Bench, lines: &[String]) -> Result<usize, TestCaseError> {
    Ok(clocks(bench, 1, &lines.concat())? - clocks(bench, 1, &lines[..lines.len() / 2].concat())?)
}

fn check_latency(bench: &mut Bench, random: &mut Random) -> TestCaseResult {
    let (forms, mut last) = ([&FLOATS[..], &INTEGERS[..]].concat(), 0);
    let link = |_| {
        let (form, mut registers) =
            (*random.pick(&forms), [(); 4].map(|()| random.below(REGISTERS)));
        registers[1 + random.below(if form.ends_with('C') { 3 } else { 2 })] = last;
        last = registers[0];
        instruction(form, registers)
    };
    let chain = Vec::from_iter((0..32).map(link));
    prop_assert_eq!(added_clocks(bench, &chain)?, 16 * 4, "the clocks of 16 links of a chain");
    Ok(())
}

/// Multiply-adds and integer operations in turn, of which none needs the result of the last seven.
fn mixture(count: usize, random: &mut Random) -> Vec<String> {
    let line = |number: usize| {
        let form = if number.is_multiple_of(2) { FLOATS[0] } else { *random.pick(&INTEGERS) };
        let [a, b] = [(); 2].map(|()| 8 + random.below(REGISTERS - 8));
        instruction(form, [number % 8, a, b, number % 8])
    };
    (0..count).map(line).collect()
}

fn check_lone_warp(bench: &mut Bench, random: &mut Random) -> TestCaseResult {
    prop_assert_eq!(
        added_clocks(bench, &mixture(48, random))?,
        24,
        "the clocks of 24 instructions"
    );
    Ok(())
}

/// Both kinds of lanes are full only if every issue slot goes to them, so the loop's own three
/// instructions count as lost.
fn check_rate(bench: &mut Bench, config: &Config, random: &mut Random) -> TestCaseResult {
    let per_core = config.core_warps().min(4 + random.below(3));
    let body = mixture(2 * PAIRS, random).concat();
    let body = format!("round: iadd r25, r25, -1\n isetp.ne.u p1, r25, 0\n {body} @p1 bra round\n");
    let taken = clocks(bench, per_core * config.cores_per_sm, &body)?;
    let least = 2 * PAIRS * ROUNDS * per_core;
    prop_assert!(
        least <= taken && 9 * taken <= 10 * least,
        "{} slots take {} clocks",
        least,
        taken
    );
    Ok(())
}

crate::properties! {
    "sm" {
        #[ours] fills_both_kinds_of_lanes_with_a_latency_of_4:
            "Turing's cores issue in every clock, and keep their FP32 and INT32 lanes 90% busy.",
    }
}
