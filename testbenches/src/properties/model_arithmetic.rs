//! The instruction-level model's arithmetic against the SP's and the SFU's. It pins the SFU's last
//! bits, which an error bound leaves free.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::Union;
use tesla_hw::lanes::sfu::{LATENCY, Sfu, SfuOperation};
use tesla_hw::lanes::sp::{Sp, SpOperation, SpResult, min_latency};
use tesla_hw::prelude::*;
use tesla_hw::vocabulary::Modifiers;
use tesla_isa::sfu::{REDUCED_HUGE, REDUCED_NAN};
use tesla_isa::{Config, Instruction, Op, Predicate, Register, Slot, Unit, field};
use tesla_sim::driver::{Device, DeviceKind, Launch};

use crate::harness::{Outcome, Pipeline, Runner};
use crate::operands;
use crate::properties::sp;

/// Each thread loads `a`, `b`, `c` and `ps`, executes what replaces the `nop`, and stores `d` and
/// `pd` where `a` and `b` were.
const KERNEL: &str = "
    .param records
    s2r r6, tid.x
    shl r6, r6, 4
    iadd r6, r6, records
    ld.global.128 r0, [r6]
    isetp.ne.u p0, r3, 0
    nop
    mov r5, 0
    @p1 mov r5, 1
    st.global.64 [r6], r4
    exit";
const UNDER_TEST: usize = 5;

/// One thread's `a`, `b`, `c` and `ps`.
type Sources = ([u32; 3], bool);

/// Each SP operation gives the model's bits.
pub fn sp_equals_model(runner: &Runner) -> Outcome {
    let configs = [Config::mini(), Config::mini_fermi(), Config::mini_turing()];
    runner.configs(configs).try_for_each(|config| sp_equals_model_of(runner, &config))
}

fn sp_equals_model_of(runner: &Runner, config: &Config) -> Outcome {
    // What these two give is the SM's choice of `b`, and the SP treats them as `mov`.
    let ops = sp::ops(config).into_iter().filter(|op| !matches!(op, Op::Movi | Op::S2r));
    let latency = min_latency(config);
    runner.check(Sp::new(config, latency), 300, cases(ops, config), |bench, (op, word, threads)| {
        let item = |&(sources, ps): &Sources| {
            let [a, b, c] = sources.map(u32::to_bits);
            let data = SpOperation { op: op.into(), modifiers: Modifiers::of(word), a, b, c, ps };
            Maybe { valid: true, data }
        };
        let pipeline = Pipeline::<_, SpResult>::new(bench, "operation", "result", latency);
        let wanted = model(config, word, &threads)?;
        pipeline.check(bench, &Vec::from_iter(threads.iter().map(item)), |i, found| SpResult {
            value: if op.has(Slot::D) { wanted[i].0.to_bits() } else { found.value },
            pd: if op.has(Slot::Pd) { wanted[i].1 } else { found.pd },
        })?;
        Ok(())
    })
}

/// Each SFU operation gives the model's bits.
pub fn sfu_equals_model(runner: &Runner) -> Outcome {
    let ops = Op::ALL.iter().copied().filter(|op| op.row().unit == Unit::Sfu && !op.needs_draw());
    let config = &Config::mini();
    runner.check(Sfu::default(), 150, cases(ops, config), |bench, (op, word, threads)| {
        let item = |&(sources, _): &Sources| {
            let [a, b, _] = sources.map(|source| Array::from_fn(|_| source.to_bits()));
            let data = SfuOperation { op: op.into(), modifiers: Modifiers::of(word), a, b };
            Maybe { valid: true, data }
        };
        let pipeline = Pipeline::<_, Array<Word, 4>>::new(bench, "operation", "result", LATENCY);
        let wanted = model(config, word, &threads)?;
        pipeline.check(bench, &Vec::from_iter(threads.iter().map(item)), |i, mut found| {
            found[0] = wanted[i].0.to_bits();
            found
        })?;
        Ok(())
    })
}

/// An operation, an instruction word for it, and the sources of some threads.
fn cases(
    ops: impl Iterator<Item = Op>,
    config: &Config,
) -> impl Strategy<Value = (Op, u64, Vec<Sources>)> {
    Union::new(ops.map(|op| {
        let sources = if matches!(op, Op::Ex2 | Op::Sin | Op::Cos) {
            let special = select(&[REDUCED_NAN, REDUCED_HUGE][..]);
            prop_oneof![9 => operands::integer(), 1 => special].prop_map(|a| [a; 3]).boxed()
        } else {
            operands::seeded(move |random| sp::sources(op, random)).boxed()
        };
        let config = config.clone();
        let word = any::<u64>().prop_map(move |flags| instruction(&config, op, flags));
        (Just(op), word, prop::collection::vec((sources, any::<bool>()), 1..200))
    }))
}

/// `op` on the kernel's registers, with as many of `flags` among its modifiers as are legal.
fn instruction(config: &Config, op: Op, flags: u64) -> u64 {
    let mut it = Instruction::new(op);
    for slot in op.row().slots {
        match slot {
            Slot::D => it.d = Register(4),
            Slot::A => it.a = Register(0),
            Slot::B => it.b = Register(1).into(),
            Slot::C => it.c = Register(2),
            Slot::Pd => it.pd = Predicate(1),
            _ => it.ps.predicate = Predicate(0),
        }
    }
    let plain = it.encode().expect("the operands are the row's own");
    (field::NEGATE_A.offset..field::B_KIND.offset).fold(plain, |word, bit| {
        let changed = word ^ (flags & 1 << bit);
        let is_legal = Instruction::decode(changed).is_ok_and(|it| config.lacks(&it).is_none());
        if is_legal { changed } else { word }
    })
}

/// Each thread's `d` and `pd` after the model has executed `word`.
fn model(
    config: &Config,
    word: u64,
    threads: &[Sources],
) -> Result<Vec<(u32, bool)>, TestCaseError> {
    let mut kernel = tesla_isa::assemble("arithmetic", KERNEL)?;
    kernel.code[UNDER_TEST] = word;
    let mut device = Device::new(config, DeviceKind::Model)?;
    let records = threads.iter().flat_map(|&([a, b, c], ps)| [a, b, c, ps.into()]);
    let bytes: Vec<u8> = records.flat_map(u32::to_le_bytes).collect();
    let base = device.memory_mut().allocate(bytes.len() as u64)?;
    device.memory_mut().write(base, &bytes)?;
    device.launch(&kernel, &Launch::linear(1, threads.len() as u32, &[base]))?;
    let load = |address| device.memory().load_word(address);
    let records = (base..).step_by(16).take(threads.len());
    Ok(records.map(|record| (load(record), load(record + 4) != 0)).collect())
}

crate::properties! {
    "sp" {
        sp_equals_model: "Each operation gives the bits of the instruction-level model.",
    }
    "sfu" {
        sfu_equals_model: "Each operation gives the bits of the instruction-level model.",
    }
}
