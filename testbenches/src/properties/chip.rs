//! The whole chip, against the instruction-level model.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestCaseResult;
use tesla_isa::config::Policy;
use tesla_isa::host::Counter;
use tesla_isa::{Config, Kernel};
use tesla_sim::driver::{Device, DeviceKind, Launch};

use crate::harness::{Outcome, Runner};
use crate::programs::{self, INPUT_BYTES, OUTPUT_BYTES};
use crate::random::Random;

/// The counters that do not depend on timing.
const COUNTERS: [Counter; 8] = [
    Counter::WarpInstructions,
    Counter::ThreadInstructions,
    Counter::DivergentBranches,
    Counter::GlobalLoadTransactions,
    Counter::GlobalStoreTransactions,
    Counter::LocalLoadTransactions,
    Counter::LocalStoreTransactions,
    Counter::SharedConflictReplays,
];

#[derive(Clone, Debug)]
struct Program {
    seed: u64,
    length: usize,
    grid: [u32; 3],
    block: [u32; 3],
}

fn program() -> impl Strategy<Value = Program> {
    let block = prop_oneof![[1..=128_u32, 1..=1, 1..=1], [1..=9_u32, 1..=4, 1..=3]];
    (any::<u64>(), 0..100_usize, [1..=4_u32, 1..=2, 1..=1], block)
        .prop_map(|(seed, length, grid, block)| Program { seed, length, grid, block })
}

/// Small chips, with every size of an SM between its extremes.
fn config() -> impl Strategy<Value = Config> {
    let policy = select(&[Policy::RoundRobin, Policy::OldestFirst, Policy::GreedyThenOldest][..]);
    let scheduler = (policy, 4..=32_usize, 1..=8_usize, 1..=8_usize);
    let banks = (select(&[4, 8, 16][..]), 0..=5_u32, 2..=6_u32);
    let cache = || {
        (5..=8_u32, 0..=2_u32, 0..=3_u32)
            .prop_map(|(line, ways, sets)| (1 << (line + ways + sets), 1 << ways, 1 << line))
    };
    let chip = (1..=2_usize, 1..=3_usize, 1..=3_usize, [400..1500_usize, 400..1500, 400..1500]);
    (scheduler, banks, cache(), cache(), chip).prop_map(
        |(scheduler, banks, code, constants, chip)| {
            let mut c = Config::mini();
            (c.scheduler, c.warps, c.blocks, c.scoreboard_entries) = scheduler;
            (c.register_banks, c.shared_banks, c.load_sectors) =
                (banks.0, 1 << banks.1, 1 << banks.2);
            (c.instruction_cache_bytes, c.instruction_cache_ways, c.instruction_cache_line) = code;
            (c.constant_cache_bytes, c.constant_cache_ways, c.constant_cache_line) = constants;
            (c.tpcs, c.sms_per_tpc, c.partitions, [c.core_mhz, c.shader_mhz, c.mem_mhz]) = chip;
            c
        },
    )
}

/// On any small chip, random programs run one after another leave the same memory as on the model,
/// and count the same instructions, transactions and replays.
pub fn agrees_with_the_model(runner: &Runner) -> Outcome {
    let cases = (
        prop_oneof![1 => Just(Config::mini()), 3 => config()],
        prop::collection::vec(program(), 1..6),
    );
    runner.for_all(6, cases, |(config, programs)| {
        let mut chip = runner.device(&config)?;
        let mut model = Device::new(&config, DeviceKind::Model)?;
        runner.count("programs", programs.len());
        programs.iter().try_for_each(|program| compare(&mut chip, &mut model, program))
    })
}

fn compare(chip: &mut Device, model: &mut Device, program: &Program) -> TestCaseResult {
    let kernel = programs::kernel(program.seed, program.block.iter().product(), program.length);
    let (got, got_counts) = run(chip, &kernel, program)?;
    let (wanted, wanted_counts) = run(model, &kernel, program)?;
    let wrong = got.iter().zip(&wanted).position(|(got, wanted)| got != wanted);
    prop_assert_eq!(wrong, None, "the first wrong byte of the output");
    prop_assert_eq!(got_counts, wanted_counts);
    Ok(())
}

type Counts = [(Counter, Option<u64>); COUNTERS.len()];

fn run(
    device: &mut Device,
    kernel: &Kernel,
    program: &Program,
) -> Result<(Vec<u8>, Counts), TestCaseError> {
    let threads = program.grid.iter().chain(&program.block).product::<u32>().next_multiple_of(16);
    let mut random = Random::new(program.seed);
    // Half the words are floats near 1, on which float arithmetic has something to do.
    let mut word = |_| match random.bits() as u32 {
        bits if random.one_in(2) => (bits & 0x81ff_ffff | 0x3f00_0000).to_le_bytes(),
        bits => (bits >> random.below(32)).to_le_bytes(),
    };
    let data: Vec<u8> = (0..INPUT_BYTES / 4).flat_map(&mut word).collect();
    let mut result = vec![0; (threads * OUTPUT_BYTES) as usize];

    let memory = device.memory_mut();
    let input = memory.allocate(INPUT_BYTES.into())?;
    let output = memory.allocate(result.len() as u64)?;
    memory.write(input, &data)?;
    memory.write(output, &result)?;
    memory.write_constants(0, &data)?;
    let launch = Launch {
        grid: program.grid,
        block: program.block,
        ..Launch::linear(1, 1, &[input, output, threads])
    };
    device.set_watchdog(2_000_000);
    let stats = device.launch(kernel, &launch)?;
    device.memory().read(output, &mut result)?;
    Ok((result, COUNTERS.map(|counter| (counter, stats.counts.counter(counter)))))
}

crate::properties! {
    "gpu" {
        agrees_with_the_model: "Random programs on random chips give the model's results.",
    }
}
