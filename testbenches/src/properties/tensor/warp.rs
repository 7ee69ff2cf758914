//! The tensor cores' instructions, in a kernel.

use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::lanes::tensor::{Format, Mode};
use tesla_isa::host::Counter;
use tesla_isa::{Config, WARP_SIZE};
use tesla_sim::driver::{Device, DeviceKind, Launch};

use super::FORMATS;
use crate::harness::{Outcome, Runner};
use crate::operands::tensor::{matrices, mode};
use crate::oracle::tensor::{Matrices, Register};
use crate::random::Random;

/// The registers that a thread loads: `a` in the first two, `b`, its guard, and four of `c`.
const RECORD: usize = 8;

/// Each block is a warp. Its threads load their records, and store `d` where `c` was.
fn kernel(mode: Mode) -> String {
    let [a, b] = [mode.signed_a, mode.signed_b].map(|signed| if signed { 's' } else { 'u' });
    let mnemonic: String = match mode.format {
        Format::Halves => "hmma".into(),
        Format::Floats => "fmma".into(),
        Format::Integers => format!("imma.{a}a.{b}b{}", if mode.saturate { ".sat" } else { "" }),
    };
    let each = |line: &dyn Fn(usize) -> String, first| String::from_iter((first..RECORD).map(line));
    let loads = each(&|i| format!("ld.global r{i}, [r8 + {}]\n", 4 * WARP_SIZE * i), 0);
    let stores = each(&|i| format!("st.global [r8 + {}], r{i}\n", 4 * WARP_SIZE * i), 4);
    format!(
        ".param records
        s2r r8, ctaid.x
        s2r r9, tid.x
        imad24 r8, r8, {}, r9
        shl r8, r8, 2
        iadd r8, r8, records
        {loads}
        isetp.ne.u p0, r3, 0
        @p0 {mnemonic} r4, r0, r2, r4
        {stores}
        exit",
        RECORD * WARP_SIZE
    )
}

/// The registers that held `c`, after each warp has multiplied its matrices in the threads of its mask.
/// All have one mode.
pub fn run(
    device: &mut Device,
    warps: &[(&Matrices, u32)],
) -> Result<Vec<Vec<Register>>, TestCaseError> {
    let record = |&(matrices, mask): &(&Matrices, u32)| {
        let [mut a, b, mut c] = matrices.sources();
        a.resize(2, Register::default());
        c.resize(4, Register::default());
        [a, b, vec![std::array::from_fn(|thread| mask >> thread & 1)], c].concat()
    };
    let words = Vec::from_iter(warps.iter().flat_map(record).flatten());
    let base = device.memory_mut().allocate(4 * words.len() as u64)?;
    let addresses = (base..).step_by(4).take(words.len());
    addresses.clone().zip(words).for_each(|(at, word)| device.memory_mut().store_word(at, word));
    let kernel = tesla_isa::assemble("tensor", &kernel(warps[0].0.mode))?;
    device.launch(&kernel, &Launch::linear(warps.len() as u32, WARP_SIZE as u32, &[base]))?;
    let words = Vec::from_iter(addresses.map(|at| device.memory().load_word(at)));
    Ok(words.as_chunks().0.chunks(RECORD).map(|record| record[4..].to_vec()).collect())
}

/// Any threads of a warp: mostly all of them.
pub fn threads(random: &mut Random) -> u32 {
    let (some, others) = (random.bits() as u32, random.bits() as u32);
    *random.pick(&[u32::MAX, u32::MAX, some, some | others])
}

/// The model's instructions give the oracle's fragments, and leave out the threads that take no part.
pub fn model_is_bit_exact(runner: &Runner) -> Outcome {
    runner.for_all(40, (select(FORMATS), any::<u64>().no_shrink()), |(format, seed)| {
        let random = &mut Random::new(seed);
        let mode = mode(format, random);
        let draw = |_| (matrices(mode, Matrices::rows(format), random), threads(random));
        let cases = Vec::from_iter((0..8).map(draw));
        let warps = Vec::from_iter(cases.iter().map(|(matrices, mask)| (matrices, *mask)));
        let device = &mut Device::new(&Config::mini_turing(), DeviceKind::Model)?;
        for ((matrices, mask), found) in cases.iter().zip(run(device, &warps)?) {
            let ([_, _, c], d) = (matrices.sources(), matrices.clone().of_threads(*mask).product());
            for ((found, c), d) in found.into_iter().zip(c).zip(d) {
                let wanted =
                    |thread: usize| if mask >> thread & 1 == 1 { d[thread] } else { c[thread] };
                prop_assert_eq!(found, std::array::from_fn(wanted), "{:?}", matrices);
            }
        }
        Ok(())
    })
}

/// The clocks that each instruction of a long run takes, in one warp whose caches are warm. Four
/// accumulators take turns. They are `apart` registers apart, so with 0 each needs the last one's result.
fn clocks(device: &mut Device, mnemonic: &str, apart: usize) -> Result<u32, TestCaseError> {
    let out = device.memory_mut().allocate(4)?;
    let mut time = |copies: usize| {
        let line = |i| format!("{mnemonic} r{0}, r0, r2, r{0}\n", 8 + i % 4 * apart);
        let source = format!(
            ".param out
            mov r4, 2
            again: s2r r5, clock
            {}
            bar
            s2r r6, clock
            iadd r4, r4, -1
            isetp.ne.u p0, r4, 0
            @p0 bra again
            iadd r6, r6, -r5
            mov r5, out
            st.global [r5], r6
            exit",
            String::from_iter((0..copies).map(line))
        );
        let kernel = tesla_isa::assemble("pace", &source)?;
        device.launch(&kernel, &Launch::linear(1, WARP_SIZE as u32, &[out]))?;
        Ok::<_, TestCaseError>(device.memory().load_word(out))
    };
    Ok((time(48)? - time(16)? + 16) / 32)
}

/// One warp alone fills its core's tensor cores, and a dependent instruction waits as the manual says.
pub fn keeps_its_pace_in_a_chip(runner: &Runner) -> Outcome {
    runner.for_all(1, Just(()), |()| {
        let device = &mut runner.device(&Config::mini_turing())?;
        let mut found = vec![];
        for mnemonic in ["hmma", "fmma", "imma.sa.sb"] {
            found.push([clocks(device, mnemonic, 4)?, clocks(device, mnemonic, 0)?]);
        }
        prop_assert_eq!(found, [[8, 26], [16, 42], [8, 26]]);
        Ok(())
    })
}

/// Every core's instructions are counted, on the model too, and so are the clocks of their steps.
pub fn counts_its_work(runner: &Runner) -> Outcome {
    runner.for_all(1, Just(()), |()| {
        let config = Config::mini_turing();
        let source = "hmma r4, r0, r2, r4\n fmma r8, r0, r2, r8\n imma.sa.sb r6, r0, r2, r6\n exit";
        let kernel = tesla_isa::assemble("counted", source)?;
        let (blocks, warps) = (2, 5);
        let launch = Launch::linear(blocks, warps * WARP_SIZE as u32, &[]);
        let of_all = |each: u32| Some(u64::from(each * blocks * warps));
        let on_rtl = runner.device(&config)?.launch(&kernel, &launch)?.counts;
        prop_assert_eq!(on_rtl.counter(Counter::TensorInstructions), of_all(3));
        prop_assert_eq!(on_rtl.counter(Counter::TensorClocks), of_all(8 + 16 + 8));
        let on_model = Device::new(&config, DeviceKind::Model)?.launch(&kernel, &launch)?.counts;
        prop_assert_eq!(on_model.counter(Counter::TensorInstructions), of_all(3));
        Ok(())
    })
}

crate::properties! {
    "tensor-core" {
        model_is_bit_exact: "The model's instructions give the oracle's matrices, in any threads.",
    }
    "tensor-unit" {
        #[full] keeps_its_pace_in_a_chip: "One warp fills the pipe, and results come when they should.",
        #[full] counts_its_work: "The counters have every core's instructions, and their clocks.",
    }
}
