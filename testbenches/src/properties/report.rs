//! The report, against the chip's own counters.

use std::cell::RefCell;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_isa::host::Counter;
use tesla_isa::{Config, Instruction, Kernel, Unit, assemble};
use tesla_sim::driver::{Device, Launch, LaunchError};

use crate::harness::{Outcome, Runner};
use crate::programs::Program;

const TRANSACTIONS: [Counter; 6] = [
    Counter::GlobalLoadTransactions,
    Counter::GlobalStoreTransactions,
    Counter::LocalLoadTransactions,
    Counter::LocalStoreTransactions,
    Counter::GlobalAtomicTransactions,
    Counter::TextureRequests,
];

/// Has the device report on one launch of `kernel`, and compares each column's sum with the counters.
fn adds_up(
    device: &mut Device,
    kernel: &Kernel,
    launch: impl FnOnce(&mut Device) -> TestCaseResult,
) -> TestCaseResult {
    device.start_report(Default::default(), |_| None)?;
    launch(device)?;
    let report = device.finish_report().expect("it was started");
    let counts = &device.stats().launches.last().expect("there was a launch").counts;
    let counted = |counter| counts.counter(counter).unwrap_or(0);
    let costs = &report.kernels[0].costs;
    let columns = costs
        .iter()
        .map(|it| [it.executions, it.threads, it.divergent, it.replays, it.transactions]);
    let sums = columns.fold([0; 5], |sums, row| std::array::from_fn(|at| sums[at] + row[at]));
    let counters = [
        counted(Counter::WarpInstructions),
        counted(Counter::ThreadInstructions),
        counted(Counter::DivergentBranches),
        counted(Counter::SharedConflictReplays),
        TRANSACTIONS.map(counted).iter().sum(),
    ];
    prop_assert_eq!(sums, counters);
    let (tensors, of_tensors) =
        (report.launches[0].tensors, |it: &Instruction| it.op.row().unit == Unit::Tensor);
    let listed = kernel
        .code
        .iter()
        .zip(costs)
        .filter(|it| Instruction::decode(*it.0).is_ok_and(|it| of_tensors(&it)));
    prop_assert_eq!(listed.map(|it| it.1.executions).sum::<u64>(), tensors.instructions);
    prop_assert_eq!(report.issues.iter().sum::<u64>(), counters[0]);
    for (&word, cost) in kernel.code.iter().zip(costs) {
        let instruction = Instruction::decode(word)?;
        let is_blameless = !matches!(instruction.op.row().unit, Unit::Lsu);
        prop_assert!(!is_blameless || cost.replays + cost.transactions == 0, "{instruction}");
    }
    Ok(())
}

fn sums_equal_the_counters(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_fermi(), Config::mini_turing()]).try_for_each(
        |config| {
            let device = RefCell::new(runner.device(&config)?);
            runner.for_all(if config.sub_cores { 2 } else { 6 }, Program::any(), |program| {
                runner.count("programs", 1);
                adds_up(&mut device.borrow_mut(), &program.kernel(&config), |it| program.run(it))
            })
        },
    )
}

/// Each block has a bank conflict, and then counts for as long as its place in the grid says.
const UNEVEN: &str = ".shared 4096\n .param step
    s2r r0, tid.x\n shl r0, r0, 6\n and r0, r0, 4095\n st.shared [r0], r0
    s2r r1, ctaid.x\n and r1, r1, 3\n imul24.u r1, r1, step
    again: iadd r1, r1, -1\n isetp.gt.s p0, r1, 0\n @p0 bra again\n exit";

/// An SM that holds one block at a time is empty between two, for any number of clocks.
fn sums_hold_when_sms_empty_or_are_stopped(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).try_for_each(|config| {
        let device = RefCell::new(runner.device(&config)?);
        let watchdog = prop_oneof![3 => Just(0), 1 => 300..3000_u64];
        let cases = (6..24_u32, 1..=96_u32, 0..3_u32, 1..=2_usize, watchdog);
        runner.for_all(12, cases, |(blocks, threads, step, resident, watchdog)| {
            let kernel = assemble("uneven.s", UNEVEN)?;
            let spare = (config.shared_bytes / resident).saturating_sub(4096) as u32;
            let launch =
                Launch { dynamic_shared_bytes: spare, ..Launch::linear(blocks, threads, &[step]) };
            runner.count("programs", 1);
            adds_up(&mut device.borrow_mut(), &kernel, |device| {
                device.set_watchdog(watchdog);
                match device.launch(&kernel, &launch) {
                    Ok(_) | Err(LaunchError::Watchdog(_)) => Ok(()),
                    Err(error) => Err(error.into()),
                }
            })
        })
    })
}

crate::properties! {
    "report" {
        sums_equal_the_counters: "For random programs the listing's sums equal the counters, and only accesses have conflicts or transactions.",
        sums_hold_when_sms_empty_or_are_stopped: "The same when SMs run empty between blocks, and when the watchdog stops them.",
    }
}
