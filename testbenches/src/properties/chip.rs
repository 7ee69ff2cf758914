//! The whole chip, against the instruction-level model.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use tesla_isa::host::Fault;
use tesla_isa::{Config, assemble};
use tesla_sim::driver::{Device, DeviceKind, Launch, LaunchError};

use crate::harness::{Failure, Outcome, Runner};
use crate::programs::{Chip, Program};

/// The programs that a random chip runs, to repay its building.
const PROGRAMS_PER_CHIP: usize = 6;

pub(super) fn in_lock_step(runner: &Runner, config: &Config) -> Result<Device, Failure> {
    let mut device = runner.device(config)?;
    device.start_lock_step().map_err(Failure::of)?;
    Ok(device)
}

fn run(
    runner: &Runner,
    device: &mut Device,
    program: &Program,
    stalls: Option<u64>,
) -> TestCaseResult {
    stalls.into_iter().for_each(|seed| device.stall_memory(seed));
    runner.count("programs", 1);
    program.run(device)
}

/// Random programs one after another on one chip, whose DRAM stalls from some point on.
fn follows_the_model_on(runner: &Runner, config: Config, quick: u32) -> Outcome {
    runner.configs([config]).try_for_each(|config| {
        let device = RefCell::new(in_lock_step(runner, &config)?);
        let cases = (Program::any(), prop::option::weighted(0.2, any::<u64>()));
        runner.for_all(quick, cases, |(program, stalls)| {
            run(runner, &mut device.borrow_mut(), &program, stalls)
        })
    })
}

fn follows_the_model(runner: &Runner) -> Outcome {
    follows_the_model_on(runner, Config::mini(), 40)
}

fn follows_the_model_without_features(runner: &Runner) -> Outcome {
    let mut config = Config::mini().with_capability(10);
    (config.ballot, config.textures) = (false, false);
    follows_the_model_on(runner, config, 8)
}

/// Three partitions, so that the stripes' arithmetic is no shift.
fn follows_the_model_through_one_port(runner: &Runner) -> Outcome {
    let mut config = Config::mini();
    (config.single_port, config.partitions, config.partition_reads) = (true, 3, 4);
    follows_the_model_on(runner, config, 8)
}

fn follows_the_model_on_fermi(runner: &Runner) -> Outcome {
    follows_the_model_on(runner, Config::mini_fermi(), 16)
}

fn follows_the_model_on_turing(runner: &Runner) -> Outcome {
    follows_the_model_on(runner, Config::mini_turing(), 8)
}

/// A block's warps are in both cores, so its barriers and its shared memory span them.
fn follows_the_model_on_wide_cores(runner: &Runner) -> Outcome {
    // One block of 32 warps, or two that fill all 48 slots.
    let shapes = [[1024, 1, 1], [32, 32, 1], [4, 4, 64], [768, 1, 1]];
    runner.configs([Config::mini_fermi()]).try_for_each(|config| {
        let device = RefCell::new(in_lock_step(runner, &config)?);
        shapes.into_iter().try_for_each(|block| {
            runner.for_all(1, (any::<u64>(), 12..32_usize), |(seed, length)| {
                let program = Program { seed, length, grid: [2, 2, 1], block };
                run(runner, &mut device.borrow_mut(), &program, None)
            })
        })
    })
}

fn follows_the_model_on_chips_like(runner: &Runner, preset: &'static str, quick: u32) -> Outcome {
    let programs = prop::collection::vec(Program::any(), 1..2 * PROGRAMS_PER_CHIP);
    let cases = (Chip::like(preset), programs, prop::option::of(any::<u64>()));
    runner.for_all(quick, cases, |(chip, programs, stalls)| {
        let mut device = in_lock_step(runner, runner.config.as_ref().unwrap_or(&chip.config))?;
        programs.iter().try_for_each(|program| run(runner, &mut device, program, stalls))
    })
}

fn follows_the_model_in_any_configuration(runner: &Runner) -> Outcome {
    follows_the_model_on_chips_like(runner, "mini", 4)
}

fn follows_the_model_on_any_fermi(runner: &Runner) -> Outcome {
    follows_the_model_on_chips_like(runner, "mini-fermi", 12)
}

fn follows_the_model_on_any_turing(runner: &Runner) -> Outcome {
    follows_the_model_on_chips_like(runner, "mini-turing", 6)
}

/// Threads pass a baton out of the order of their lanes, and each spins until it has that.
const RELAY: &str = "
    .shared 4
    .param places
    s2r r0, tid.x
    xor r1, r0, 21
    st.shared [0], rz
    bar
wait:
    ld.shared r2, [0]
    isetp.ne p0, r2, r1
    @p0 bra wait
    iadd r3, r2, 1
    st.shared [0], r3
    shl r2, r2, 2
    iadd r2, r2, places
    st.global [r2], r0
    exit";

fn lets_a_warps_threads_wait_for_each_other(runner: &Runner) -> Outcome {
    runner.configs([Config::mini_turing(), Config::mini()]).try_for_each(|mut config| {
        (config.independent_threads, config.path_turn) = (true, 4);
        let device = RefCell::new(in_lock_step(runner, &config)?);
        runner.for_all(1, select(&[32, 64][..]), |threads: u32| {
            let device = &mut *device.borrow_mut();
            let places = device.memory_mut().allocate((4 * threads).into())?;
            device.set_watchdog(200_000);
            device.launch(&assemble("relay.s", RELAY)?, &Launch::linear(1, threads, &[places]))?;
            for place in 0..threads {
                prop_assert_eq!(device.memory().load_word(places + 4 * place), place ^ 21);
            }
            Ok(device.memory_mut().free(places)?)
        })
    })
}

/// The runner, for `mini-fermi` unless it has a chip of its own.
pub(super) fn on_fermi(runner: &Runner) -> Runner {
    Runner { config: runner.config.clone().or(Some(Config::mini_fermi())), ..runner.clone() }
}

/// Each fault that a thread can cause, with code in which the thread that has `p0` causes it.
/// `r4` holds a buffer's address, and `r5` a multiple of 16 that is too far for any space.
const FAULTS: &[(Fault, &str)] = &[
    (Fault::IllegalInstruction, "@!p0 exit\n .word 0x0000000000000000\n exit"),
    (Fault::BadPc, "@!p0 exit\n exit"),
    (Fault::StackOverflow, "@!p0 exit\n again: call again\n exit"),
    (Fault::Trap, "@p0 trap\n exit"),
    (Fault::Misaligned, "@p0 ld.global.64 r0, [r4 + 4]\n exit"),
    (Fault::Misaligned, "@p0 st.shared.16 [1], r0\n exit"),
    (Fault::GlobalAddress, "iadd r4, r4, r5\n @p0 st.global [r4], r0\n exit"),
    (Fault::GlobalAddress, "@p0 ld.global.128 r0, [r4 - 16]\n exit"),
    (Fault::SharedAddress, "@p0 ld.shared r0, [r5]\n exit"),
    (Fault::SharedAddress, "@p0 st.shared.8 [64], r0\n exit"),
    (Fault::LocalAddress, "@p0 st.local [r5], r0\n exit"),
    (Fault::LocalAddress, "@p0 ld.local r0, [32]\n exit"),
    (Fault::ConstantAddress, "@p0 ld.const r0, [r5]\n exit"),
    (Fault::GlobalAddress, "@p0 ld.generic r0, [r4 - 16]\n exit"),
    (Fault::SharedAddress, "movi r5, 0xfffe0040\n @p0 st.generic [r5], r0\n exit"),
    (Fault::LocalAddress, "movi r5, 0xfffc0020\n @p0 ld.generic r0, [r5]\n exit"),
];

/// Sets `p0` in one thread, and goes a way into the code.
fn culprit_kernel(tail: &str, padding: usize, has_depth: bool) -> String {
    let mut text = ".shared 64\n .local 32\n .param buffer\n .param far\n".to_owned();
    let registers = ["tid.x", "tid.y", "tid.z", "ctaid.x", "ctaid.y", "ctaid.z"];
    text.extend((0..registers.len()).map(|index| format!(".param wanted{index}\n")));
    text += "mov r4, buffer\n mov r5, far\n isetp.eq p0, rz, 0\n";
    for (index, register) in registers.iter().enumerate().take(5 + usize::from(has_depth)) {
        text += &format!("s2r r0, {register}\n isetp.eq.and p0, r0, wanted{index}, p0\n");
    }
    text + "bra tail\n" + &"trap\n".repeat(padding) + "tail: " + tail
}

fn reports_faults_as_the_model_does(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).try_for_each(|config| {
        let model = Device::new(&config, DeviceKind::Model).map_err(Failure::of)?;
        let devices = RefCell::new([runner.device(&config)?, model]);
        let axis = |most: u32| (1..=most).prop_flat_map(|size| (Just(size), 0..size));
        let axes = [20, 6, 4, 3, 3, if config.grid_depth { 3 } else { 1 }].map(axis);
        let mut faults =
            FAULTS.iter().filter(|it| config.generic_addresses || !it.1.contains("generic"));
        faults.try_for_each(|&(kind, tail)| {
            let cases =
                (axes.clone(), 1 << 13..1_u32 << 28, 0..2000_usize, select(&[0, 1 << 28][..]));
            runner.for_all(2, cases, |(axes, far, padding, filler)| {
                let source = culprit_kernel(tail, padding, config.grid_depth);
                let mut kernel = assemble("culprit.s", &source)?;
                // The assembler lets no thread run off the end.
                kernel.code.truncate(kernel.code.len() - usize::from(kind == Fault::BadPc));
                let ([x, y, z, grid @ ..], wanted) = (axes.map(|it| it.0), axes.map(|it| it.1));
                let mut reports = vec![];
                for device in devices.borrow_mut().iter_mut() {
                    let memory = device.memory_mut();
                    let (filler, buffer) = (memory.allocate(filler)?, memory.allocate(256)?);
                    memory.free(filler)?;
                    let parameters = [&[buffer, far * 16][..], &wanted].concat();
                    let launch =
                        Launch { grid, block: [x, y, z], ..Launch::linear(1, 1, &parameters) };
                    device.set_watchdog(200_000);
                    let outcome = device.launch(&kernel, &launch);
                    device.memory_mut().free(buffer)?;
                    let Err(LaunchError::Fault(mut report)) = outcome else {
                        return Err(TestCaseError::fail(format!("`{tail}` gives {outcome:?}")));
                    };
                    // Which SM runs a block is a matter of timing.
                    report.thread.iter_mut().for_each(|thread| thread.sm = 0);
                    reports.push(report);
                }
                prop_assert_eq!(reports[0].kind, kind);
                prop_assert_eq!(
                    reports[0].thread.as_ref().map(|it| it.thread),
                    Some([wanted[0], wanted[1], wanted[2]])
                );
                prop_assert_eq!(&reports[0], &reports[1]);
                Ok(())
            })
        })
    })
}

fn reports_faults_on_fermi(runner: &Runner) -> Outcome {
    reports_faults_as_the_model_does(&on_fermi(runner))
}

fn reports_faults_on_turing(runner: &Runner) -> Outcome {
    let config = runner.config.clone().or(Some(Config::mini_turing()));
    reports_faults_as_the_model_does(&Runner { config, ..runner.clone() })
}

crate::properties! {
    "gpu" {
        follows_the_model: "Random programs match the model at every instruction, whatever the DRAM's stalls.",
        follows_the_model_without_features: "The same with the features of compute capability 1.0 only.",
        follows_the_model_through_one_port: "The same with `single_port`.",
        follows_the_model_on_fermi: "The same on `mini-fermi`, with all of its instructions.",
        follows_the_model_on_turing: "The same on `mini-turing`, with all of its instructions.",
        follows_the_model_on_wide_cores: "The same with blocks of up to 1,024 threads, in both of its SM's cores.",
        follows_the_model_in_any_configuration: "The same on random legal configurations like `mini`.",
        reports_faults_as_the_model_does: "Each fault names its kind, block, thread, instruction and address.",
        #[full] follows_the_model_on_any_fermi: "Random programs match the model on random legal configurations like `mini-fermi`.",
        #[full] follows_the_model_on_any_turing: "The same on those like `mini-turing`.",
        #[full] lets_a_warps_threads_wait_for_each_other: "With independent threads, a relay within a warp ends, though no thread yields.",
        #[full] reports_faults_on_turing: "Faults are the model's on `mini-turing`.",
        #[full] reports_faults_on_fermi: "Faults are the model's on `mini-fermi`, also in deep grids and by generic addresses.",
    }
}
