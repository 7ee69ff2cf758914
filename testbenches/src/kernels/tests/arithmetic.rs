//! Every arithmetic instruction, through the whole chip and through the model.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use tesla_isa::{Config, Immediate, Instruction, Op, Register, Slot, Unit, field};
use tesla_sim::driver::{Device, Launch};

use super::{chip, kernel, model, run};
use crate::operands;

/// Each thread has four words: `a`, `b`, `c` and `ps` before, and `d`, `b`, `c` and `pd` after.
const FRAME: &str = "
    .param cases
    s2r r4, tid.x
    shl r4, r4, 4
    iadd r4, r4, cases
    ld.128 r0, [r4]
    isetp.ne p0, r3, 0
    mov r3, 1
    nop
    sel r3, r3, 0, p0
    st.128 [r4], r0
    exit";
/// The place of the `nop`.
const UNDER_TEST: usize = 6;

fn sample<S: Strategy>(random: &mut TestRunner, strategy: S) -> S::Value {
    strategy.new_tree(random).unwrap().current()
}

/// The operation on the frame's registers, with random modifiers that the chip has.
fn instruction(random: &mut TestRunner, op: Op, config: &Config) -> Instruction {
    let (mut it, always) = (Instruction::new(op), tesla_isa::Condition::ALWAYS);
    for slot in op.row().slots {
        match slot {
            Slot::D => it.d = Register(0),
            Slot::A => it.a = Register(0),
            Slot::B => it.b = Register(1).into(),
            Slot::C => it.c = Register(2),
            Slot::Pd => it.pd.0 = 0,
            _ => it.ps = tesla_isa::Condition { predicate: tesla_isa::Predicate(0), ..always },
        }
    }
    let mut word = it.encode().unwrap();
    for _ in 0..16 {
        let changed = word ^ 1 << sample(random, field::NEGATE_A.offset..field::B_KIND.offset);
        let is_legal = Instruction::decode(changed).is_ok_and(|it| config.lacks(&it).is_none());
        word = if is_legal { changed } else { word };
    }
    Instruction::decode(word).unwrap()
}

fn cases(random: &mut TestRunner, op: Op, count: usize) -> Vec<[u32; 4]> {
    let sources = match op.row().immediate {
        Immediate::Float | Immediate::Double => operands::floats().boxed(),
        Immediate::Integer => operands::integers().boxed(),
    };
    let case = (sources, 0..2u32).prop_map(|([a, b, c], ps)| [a, b, c, ps]);
    sample(random, prop::collection::vec(case, count))
}

fn execute(device: &mut Device, it: Instruction, cases: &[[u32; 4]]) -> Vec<[u32; 4]> {
    let mut kernel = kernel(FRAME);
    kernel.code[UNDER_TEST] = it.encode().unwrap();
    let launch = Launch::linear(1, cases.len() as u32, &[]);
    run(device, &kernel, launch, cases.as_flattened()).unwrap().as_chunks().0.to_vec()
}

/// The frame has no room for doubles, matrices and rays, which the random programs compare in lock-step.
fn is_arithmetic(op: Op) -> bool {
    let is_wide = matches!(op.row().unit, Unit::Fp64 | Unit::Tensor | Unit::Ray);
    (op.has(Slot::A) || op.has(Slot::B)) && !is_wide && !op.needs_draw()
}

#[test]
fn the_chip_agrees_with_the_model() {
    agrees_with_the_model(&Config::mini());
}

#[test]
fn fermi_agrees_with_the_model() {
    agrees_with_the_model(&Config::mini_fermi());
}

#[test]
#[ignore = "`testbenches/run --full` runs it"]
fn turing_agrees_with_the_model() {
    agrees_with_the_model(&Config::mini_turing());
}

fn agrees_with_the_model(config: &Config) {
    let random = &mut TestRunner::deterministic();
    let mut devices = [model(config), chip(config)];
    let is_tested = |&op: &Op| is_arithmetic(op) && config.lacks(&Instruction::new(op)).is_none();
    for op in Op::ALL.iter().copied().filter(is_tested) {
        let it = instruction(random, op, config);
        let cases = cases(random, op, if op.row().unit == Unit::Sfu { 256 } else { 32 });
        let [wanted, found] = devices.each_mut().map(|device| execute(device, it, &cases));
        for (at, case) in cases.iter().enumerate() {
            assert_eq!(found[at], wanted[at], "{it} on {case:x?}");
        }
    }
}
