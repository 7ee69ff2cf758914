//! The work distributor.

mod chip;
mod sharing;

use proptest::prelude::*;
use tesla_hw::host::{Progress, WorkDistributor};
use tesla_hw::memory::link::{Command, CommandKind, Report, ReportKind};
use tesla_hw::memory::packet::{Dispatch, ReportPacket};
use tesla_hw::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_BLOCKS;
use tesla_isa::host::{LaunchRegister, LaunchValues};
use tesla_sim::engine::Bench;

use crate::harness::{Input, Outcome, Output, Runner, Sink, Stalls, cycle, expect};
use sharing::shares_the_sms;

/// The most clocks from `Start` to the first block.
const SIZING: usize = 7 + MAX_BLOCKS;

fn configs() -> [Config; 5] {
    let (mut small, mut large) = (Config::mini(), Config::g80());
    (small.sms_per_tpc, small.warps, small.blocks) = (1, 5, 3);
    (small.registers, small.register_unit, small.shared_bytes) = (2048, 32, 1536);
    (large.tpcs, large.sms_per_tpc, large.warps) = (3, 3, 32);
    (large.registers, large.register_unit, large.shared_bytes) = (16384, 512, 65536);
    [Config::mini(), small, large, Config::mini_fermi(), Config::mini_turing()]
}

fn any_launch() -> impl Strategy<Value = LaunchValues> {
    let block = prop_oneof![
        2 => (1..=512u32, 1..2u32, 1..2u32),
        2 => (1..12u32, 1..12u32, 1..5u32),
        1 => (1..=1024u32, 1..2u32, 1..2u32),
        1 => (1..3u32, 1..=512u32, 1..2u32),
        1 => (1..4u32, 1..4u32, 1..=64u32),
        1 => (0..=9u32, 0..=9u32, 0..=6u32).prop_map(|(x, y, z)| (1 << x, 1 << y, 1 << z)),
    ];
    let registers = prop_oneof![3 => 0..24u32, 1 => 0..=127u32];
    let shared = prop_oneof![3 => 0..1600u32, 2 => 0..9000u32, 1 => 0..70000u32];
    ((1..30u32, 1..4u32, 1..4u32), block, registers, shared, 0..2u32).prop_map(
        |(
            (grid_x, grid_y, grid_z),
            (block_x, block_y, block_z),
            registers,
            shared_bytes,
            large_l1,
        )| LaunchValues {
            grid_x,
            grid_y,
            grid_z,
            large_l1,
            block_x,
            block_y,
            block_z,
            registers,
            shared_bytes,
            ..LaunchValues::default()
        },
    )
}

/// The blocks of a launch that fit an SM, if any does.
fn fit(config: &Config, launch: &LaunchValues) -> Option<usize> {
    let threads = (launch.block_x * launch.block_y * launch.block_z) as usize;
    let (registers, shared) = (launch.registers as usize, launch.shared_bytes as usize);
    config.occupancy_with(threads, registers, shared, launch.large_l1 == 1).ok().map(|it| it.blocks)
}

fn blocks(config: &Config, launch: &LaunchValues) -> usize {
    (launch.grid_x * launch.grid_y * if config.grid_depth { launch.grid_z } else { 1 }) as usize
}

/// Whether a command hands out the block with this number.
fn is_block(command: Command, launch: &LaunchValues, number: usize) -> bool {
    let (width, height) = (launch.grid_x as usize, launch.grid_y as usize);
    command.kind == CommandKind::Block
        && command.value.index() == number / width % height * 65536 + number % width
        && command.z.index() == number / width / height
}

fn show(bench: &mut Bench, command: Command) {
    let data = Dispatch { broadcast: true, command, ..Dispatch::default() };
    bench.poke("dispatch", Maybe { valid: true, data });
    bench.step();
    bench.poke("dispatch.valid", false);
}

/// Shows the launch registers and then `Start` on the bus, with no clock between.
fn start(bench: &mut Bench, value: impl Fn(LaunchRegister) -> u32) {
    configure(bench, 0, value);
    show(bench, Command { kind: CommandKind::Start, ..Command::default() });
}

fn configure(bench: &mut Bench, kernel: usize, value: impl Fn(LaunchRegister) -> u32) {
    let configure = |&register: &LaunchRegister| Command {
        kind: CommandKind::Configure,
        index: (register as u8).to_bits(),
        value: value(register).to_bits(),
        kernel: kernel.to_bits(),
        ..Command::default()
    };
    // Reversed, so that the registers with the longest way through the arithmetic come last.
    let (early, late) = LaunchRegister::ALL.split_at(LaunchRegister::BlockX as usize);
    let commands = early.iter().chain(late.iter().rev()).map(configure);
    // Each is first given the opposite, which must leave no trace.
    let commands = commands.clone().map(|it| Command { value: !it.value, ..it }).chain(commands);
    for command in commands {
        show(bench, command);
        // Nor may a command that only looks like a write.
        if command.index == LaunchRegister::GridX as u64 {
            show(bench, Command { kind: CommandKind::Read, value: !command.value, ..command });
        }
    }
}

/// Runs long enough for a first block, and counts the clocks that tell of a refusal.
fn refusals(bench: &mut Bench) -> u64 {
    let mut refusals = 0;
    for _ in 0..SIZING {
        refusals += bench.peek_u64("progress.does_not_fit");
        bench.step();
    }
    refusals
}

/// Whether the launch is refused, with no block.
fn is_refused(bench: &mut Bench) -> bool {
    refusals(bench) == 1 && !bench.peek::<bool>("blocks.valid")
}

/// Launch after launch, every block goes out once and in order; no SM ever holds more than the host's
/// occupancy arithmetic allows; all SMs fill up in turn; and the launch ends with its last block.
pub fn deals_each_block_once(runner: &Runner) -> Outcome {
    runner.configs(configs()).try_for_each(|config| {
        let launches = prop::collection::vec(any_launch(), 1..3);
        let lifetimes = prop::collection::vec(0..40usize, 1..9);
        let cases = (launches, lifetimes, Stalls::any());
        runner.check(
            WorkDistributor::new(&config),
            48,
            cases,
            |bench, (launches, lives, stalls)| {
                launches.iter().try_for_each(|launch| deal(bench, &config, launch, &lives, &stalls))
            },
        )
    })
}

fn deal(
    bench: &mut Bench,
    config: &Config,
    launch: &LaunchValues,
    lifetimes: &[usize],
    stalls: &Stalls,
) -> Result<(), TestCaseError> {
    start(bench, |register| launch.get(register));
    let Some(fit) = fit(config, launch) else {
        prop_assert!(is_refused(bench));
        return Ok(());
    };
    let blocks = blocks(config, launch);
    let first_wave = blocks.min(fit * config.sms());
    let mut sink = Sink::<Dispatch>::new(bench, "blocks", stalls.clone());
    // Each running block's SM, and the clock at which it ends.
    let mut running: Vec<(usize, usize)> = vec![];
    let mut dealt = 0;
    for clock in 0..SIZING + 60 * blocks {
        // No block ends until the first wave is out, so an SM left with room hangs the test.
        let over = running.iter().position(|&(_, end)| end <= clock && dealt >= first_wave);
        let sm = over.map(|index| running.remove(index).0);
        let message = Report {
            kind: if sm.is_some() { ReportKind::BlockDone } else { ReportKind::Value },
            ..Report::default()
        };
        let data = ReportPacket { sm: sm.unwrap_or(0).to_bits(), message };
        bench.poke("report", Maybe { valid: sm.is_some() || clock % 2 == 0, data });
        let progress: Progress = bench.peek("progress");
        cycle(bench, &mut [&mut sink])?;

        prop_assert!(!progress.does_not_fit);
        if progress.finished {
            prop_assert_eq!((dealt, running.len(), sm), (blocks, 0, None));
            prop_assert_eq!(progress.blocks_done.index(), blocks);
            prop_assert_eq!(progress.blocks_per_sm.index(), fit);
            return Ok(());
        }
        for Dispatch { broadcast, sm, command } in sink.received.drain(..) {
            let sm = sm.index();
            prop_assert!(!broadcast && is_block(command, launch, dealt) && sm < config.sms());
            prop_assert!(dealt >= first_wave || sm == dealt % config.sms());
            running.push((sm, clock + lifetimes[dealt % lifetimes.len()]));
            prop_assert!(running.iter().filter(|block| block.0 == sm).count() <= fit);
            dealt += 1;
        }
    }
    Err(TestCaseError::fail("the launch did not end"))
}

/// A launch register out of its range is refused, whatever its low bits say.
pub fn refuses_what_is_out_of_range(runner: &Runner) -> Outcome {
    use LaunchRegister::{BlockX, BlockY, BlockZ, GridX, GridY, GridZ, Registers, SharedBytes};
    let beyond = |(register, limit): (LaunchRegister, u32)| {
        let wrapping = (limit.ilog2() + 1..32).map(|bit| (1 << bit) + 1);
        wrapping.chain([limit + 1, u32::MAX]).map(move |value| (register, value))
    };
    let [mini, _, large, fermi, _] = configs();
    runner.configs([mini, large, fermi]).try_for_each(|config| {
        let most = config.block_threads as u32;
        let mut sides =
            vec![(GridX, 65535), (GridY, 65535), (BlockX, most), (BlockY, most), (BlockZ, 64)];
        sides.extend(config.grid_depth.then_some((GridZ, 65535)));
        let zeros = sides.iter().map(|&(register, _)| (register, 0));
        let limits = sides.iter().copied().chain([(Registers, 127), (SharedBytes, 65536)]);
        let wrongs: Vec<_> = limits.flat_map(beyond).chain(zeros).collect();
        runner.check(WorkDistributor::new(&config), 1, Just(()), |bench, ()| {
            for last in 0..config.kernels {
                for &(wrong, value) in &wrongs {
                    bench.reset();
                    prop_assert_eq!(refusals(bench), 0, "a refusal with no launch");
                    (0..last).for_each(|kernel| configure(bench, kernel, |_| 1));
                    configure(bench, last, |register| if register == wrong { value } else { 1 });
                    let (kind, kernel) = (CommandKind::Start, last.to_bits());
                    show(bench, Command { kind, kernel, ..Command::default() });
                    prop_assert_eq!(refusals(bench), 1, "`{}` is {}", wrong.name(), value);
                    // The launches before it may have blocks on offer.
                    prop_assert!(last > 0 || !bench.peek::<bool>("blocks.valid"));
                }
            }
            Ok(())
        })
    })
}

fn single_threads([grid_x, grid_y, grid_z]: [u32; 3]) -> LaunchValues {
    let (block_x, block_y, block_z) = (1, 1, 1);
    LaunchValues { grid_x, grid_y, grid_z, block_x, block_y, block_z, ..LaunchValues::default() }
}

/// The widest, the tallest and the deepest grid go out whole, a block in every clock in which one has ended.
pub fn deals_the_largest_grids(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_fermi()]).try_for_each(|config| {
        let grids = [[65535, 2, 1], [1, 65535, 1], [1, 1, 65535]];
        runner.check(WorkDistributor::new(&config), 1, Just(()), |bench, ()| {
            grids.into_iter().try_for_each(|grid| deal_at_full_rate(bench, &config, grid))
        })
    })
}

fn deal_at_full_rate(
    bench: &mut Bench,
    config: &Config,
    grid: [u32; 3],
) -> Result<(), TestCaseError> {
    let launch = single_threads(grid);
    start(bench, |register| launch.get(register));
    bench.poke("blocks.ready", true);
    let report = Input::<Maybe<ReportPacket>>::new(bench, "report");
    let valid = Output::<bool>::new(bench, "blocks.valid");
    let block = Output::<Dispatch>::new(bench, "blocks.data");
    let mut dealt = 0;
    for _ in 0..SIZING + blocks(config, &launch) + 2 {
        let (valid, Dispatch { sm, command, .. }) = (valid.get(bench), block.get(bench));
        prop_assert!(!valid || is_block(command, &launch, dealt));
        dealt += usize::from(valid);
        report.set(bench, Maybe { valid, data: ReportPacket { sm, ..ReportPacket::default() } });
        bench.step();
    }
    prop_assert_eq!(dealt, blocks(config, &launch));
    expect::<Word>(bench, "progress.blocks_done", dealt.to_bits())
}

/// While `halt` is high no block goes out but the one that was already on offer.
pub fn deals_nothing_once_halted(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).try_for_each(|config| {
        runner.check(WorkDistributor::new(&config), 8, 0..SIZING + 8, |bench, clocks| {
            start(bench, |register| single_threads([100, 1, 1]).get(register));
            bench.poke("blocks.ready", true);
            bench.steps(clocks);
            bench.poke("halt", true);
            (0..2 * SIZING).try_for_each(|_| {
                bench.step();
                expect(bench, "blocks.valid", false)
            })
        })
    })
}

crate::properties! {
    "distributor" {
        deals_each_block_once: "Each block goes out exactly once, and no SM is over budget.",
        refuses_what_is_out_of_range: "A launch register out of its range is refused.",
        #[ours] deals_the_largest_grids: "The largest grids go out whole, a block a clock.",
        shares_the_sms: "Launches that start together get the SMs in turn, and none idles.",
        deals_nothing_once_halted: "After a fault no more blocks go out.",
    }
}
