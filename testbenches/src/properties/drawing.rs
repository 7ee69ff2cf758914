//! The whole graphics pipeline, against the model.

use std::cell::RefCell;

use proptest::prelude::*;
use tesla_isa::Config;
use tesla_isa::graphics::{
    Clear, CommandKind, Commands, Draw, STATE_REGISTERS, State, Topology, surface,
};
use tesla_isa::host::paging::PAGE_BYTES;
use tesla_isa::host::{Fault, GraphicsCounter};
use tesla_sim::driver::{Device, DeviceKind, LaunchError};
use tesla_sim::engine::Clock;

use super::chip::in_lock_step;
use super::raster::with_gpcs;
use super::robustness::scrambled;
use crate::harness::{Failure, Outcome, Runner};
use crate::programs::{Chip, Program, Scene};

/// The same runner for a few cases on one chip, each from random contents of all registers and RAMs.
pub(super) fn waking(runner: &Runner) -> Runner {
    let config = runner.config.clone().or(Some(Config::mini()));
    Runner { config, cases: runner.cases.or(Some(3)), ..scrambled(runner) }
}

/// Scenes one after another on one chip, with now and then a kernel between them.
fn draws_on(runner: &Runner, config: Config, quick: u32) -> Outcome {
    runner.configs([config]).filter(Config::has_graphics).try_for_each(|config| {
        let device = RefCell::new(in_lock_step(runner, &config)?);
        let (kernel, stalls) = (
            prop::option::weighted(0.1, Program::any()),
            prop::option::weighted(0.2, any::<u64>()),
        );
        runner.for_all(quick, (Scene::any(), kernel, stalls), |(scene, kernel, stalls)| {
            let device = &mut *device.borrow_mut();
            stalls.into_iter().for_each(|seed| device.stall_memory(seed));
            runner.count("scenes", 1);
            scene.run(device)?;
            kernel.map_or(Ok(()), |kernel| kernel.run(device))
        })
    })
}

fn draws_as_the_model_does(runner: &Runner) -> Outcome {
    draws_on(runner, Config::mini(), 16)
}

fn draws_in_order_on_several_tpcs(runner: &Runner) -> Outcome {
    let mut config = Config::mini();
    (config.tpcs, config.sms_per_tpc, config.partitions, config.blocks) = (3, 1, 3, 2);
    draws_on(runner, config, 6)
}

fn draws_in_order_on_several_gpcs(runner: &Runner) -> Outcome {
    draws_on(runner, with_gpcs(2, 3), 6)
}

fn draws_on_turing(runner: &Runner) -> Outcome {
    let mut config = Config::mini_turing();
    (config.gpcs, config.tpcs) = (2, 2);
    draws_on(runner, config, 6)
}

fn draws_in_any_configuration(runner: &Runner) -> Outcome {
    draws_on(runner, Config::mini_fermi(), 8)?;
    draws_on(runner, Config::gf100(), 3)?;
    let chips = prop_oneof![Chip::any(), Chip::like("mini-fermi")];
    let chips = chips.prop_filter("it draws", |chip| chip.config.has_graphics());
    let cases = (chips, prop::collection::vec(Scene::any(), 1..5), prop::option::of(any::<u64>()));
    runner.for_all(6, cases, |(chip, scenes, stalls)| {
        let mut device = in_lock_step(
            runner,
            runner.config.as_ref().filter(|it| it.has_graphics()).unwrap_or(&chip.config),
        )?;
        stalls.into_iter().for_each(|seed| device.stall_memory(seed));
        runner.count("scenes", scenes.len());
        scenes.iter().try_for_each(|scene| scene.run(&mut device))
    })
}

fn header(kind: CommandKind, words: u32, register: u32) -> u32 {
    (kind as u32) << 28 | words << 16 | register
}

/// Each way in which a command can be bad, as the last of a buffer.
fn bad_commands() -> Vec<Commands> {
    let raw = [
        vec![(CommandKind::ALL.len() as u32) << 28],
        vec![header(CommandKind::Set, 2, STATE_REGISTERS - 1), 0, 0],
        vec![header(CommandKind::Set, 3, 0), 0, 0],
        vec![header(CommandKind::Sync, 1, 0), 0],
        vec![header(CommandKind::Clear, 5, 0), 0, 0, 0, 0, 0],
        vec![header(CommandKind::Draw, 4, 0), Topology::ALL.len() as u32, 0, 0, 0],
    ];
    let with = |(attributes, outputs, planes), words: &[u32]| {
        let (mut commands, mut state) = (Commands::default(), State::default());
        (state.linkage.attributes, state.linkage.outputs, state.linkage.planes) =
            (attributes, outputs, planes);
        commands.draw(&state, Draw::default());
        commands.extend(words);
        commands
    };
    let out_of_range =
        [(17, 4, 0), (0, 3, 0), (0, 129, 0), (0, 4, 97)].map(|counts| with(counts, &[]));
    raw.iter().map(|words| with((16, 128, 96), words)).chain(out_of_range).collect()
}

fn names_a_bad_command_as_the_model_does(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).filter(Config::has_graphics).try_for_each(|config| {
        let model = Device::new(&config, DeviceKind::Model).map_err(Failure::of)?;
        let devices = RefCell::new([runner.device(&config)?, model]);
        bad_commands().into_iter().try_for_each(|commands| {
            runner.for_all(1, Just(()), |()| {
                let mut reports = vec![];
                for device in devices.borrow_mut().iter_mut() {
                    device.set_watchdog(100_000);
                    match device.run_commands(&commands) {
                        Err(LaunchError::Fault(report)) => reports.push(report),
                        outcome => prop_assert!(false, "{:x?} gives {outcome:?}", commands.words()),
                    }
                }
                prop_assert_eq!(reports[0].kind, Fault::BadCommand);
                prop_assert_eq!(&reports[0], &reports[1]);
                Ok(())
            })
        })
    })
}

/// The front's TLB sees the page tables as they are when a buffer starts.
fn faults_on_a_freed_surface(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).filter(|it| it.has_graphics() && it.paging).try_for_each(
        |config| {
            let device = RefCell::new(runner.device(&config)?);
            runner.for_all(2, 1..1_u64 << 27, |gap| {
                let device = &mut *device.borrow_mut();
                let memory = device.memory_mut();
                let (gap, surface) =
                    (memory.allocate(gap)?, memory.allocate(4 * u64::from(PAGE_BYTES))?);
                let (base, mut commands) = (surface + 2 * PAGE_BYTES, Commands::default());
                commands.clear(Clear { base, pitch: 1, to: [4, 4], mask: !0, ..Clear::default() });
                device.set_watchdog(100_000);
                device.run_commands(&commands)?;
                device.memory_mut().free(surface)?;
                let outcome = device.run_commands(&commands);
                device.memory_mut().free(gap)?;
                let Err(LaunchError::Fault(report)) = outcome else {
                    return Err(TestCaseError::fail(format!("it gives {outcome:?}")));
                };
                let address = report.transaction.map(|it| it.address);
                prop_assert_eq!((report.kind, address), (Fault::Unmapped, Some(base)));
                Ok(())
            })
        },
    )
}

/// The oracle is plain counting, with no model.
fn clears_just_its_rectangle(runner: &Runner) -> Outcome {
    const SIDE: u32 = 48;
    runner.configs([Config::mini()]).filter(Config::has_graphics).try_for_each(|config| {
        let device = RefCell::new(runner.device(&config)?);
        let corner = || [0..=SIDE, 0..=SIDE];
        runner.for_all(
            12,
            (corner(), corner(), any::<[u32; 2]>(), 0..1_u64 << 28),
            |(one, other, [value, mask], gap)| {
                let device = &mut *device.borrow_mut();
                let (memory, bytes, pitch) =
                    (device.memory_mut(), surface::bytes(SIDE, SIDE), surface::pitch(SIDE));
                let (gap, base) = (memory.allocate(gap)?, memory.allocate(bytes.into())?);
                memory.store(base, &vec![0x5a; bytes as usize]);
                let (from, to) =
                    ([0, 1].map(|i| one[i].min(other[i])), [0, 1].map(|i| one[i].max(other[i])));
                let mut commands = Commands::default();
                commands.clear(Clear { base, pitch, from, to, value, mask });
                let counts = device.run_commands(&commands)?.counts;
                [gap, base]
                    .into_iter()
                    .try_for_each(|address| device.memory_mut().free(address))?;
                for (x, y) in (0..SIDE * SIDE).map(|index| (index % SIDE, index / SIDE)) {
                    let mask = if (from[0]..to[0]).contains(&x) && (from[1]..to[1]).contains(&y) {
                        mask
                    } else {
                        0
                    };
                    let found = device.memory().load_word(base + surface::offset(pitch, x, y));
                    prop_assert_eq!(found, 0x5a5a_5a5a & !mask | value & mask, "at {}, {}", x, y);
                }
                prop_assert_eq!(counts.graphics_counter(GraphicsCounter::CommandWords), Some(7));
                Ok(())
            },
        )
    })
}

/// Each counter is held to the others, to the time, or to what the SMs count.
fn counts_what_it_draws(runner: &Runner) -> Outcome {
    use GraphicsCounter::*;
    const WRITE_BACK_CLOCKS: u64 = 1024;
    runner.configs([Config::mini()]).filter(Config::has_graphics).try_for_each(|config| {
        let device = RefCell::new(runner.device(&config)?);
        runner.for_all(6, Scene::any(), |scene| {
            let device = &mut *device.borrow_mut();
            let made = scene.run_counted(device)?;
            let counts = &device.stats().launches.last().expect("it has run").counts;
            let count = |counter| counts.graphics_counter(counter).unwrap_or(u64::MAX);
            prop_assert_eq!([CommandWords, Draws, Primitives, PixelsPassed].map(count), made);
            // The simulated periods are whole picoseconds, which a long scene shows.
            let period = |mhz: usize| Clock::mhz("any", mhz as f64).period;
            let clocks = counts.shader_cycles.unwrap_or(0) * period(config.shader_mhz)
                / period(config.core_mhz);
            // After the command buffer has ended, an L2 still writes its dirty sectors back.
            let write_back = if config.l2_bytes > 0 { WRITE_BACK_CLOCKS } else { 0 };
            prop_assert!(
                count(CoreClocks) < clocks + 16 && clocks < count(CoreClocks) + write_back + 16,
                "{} core clocks, not {clocks}",
                count(CoreClocks)
            );
            let at_most = [
                (Rejected, Primitives, 1),
                (Clipped, Primitives, 1),
                (Clipped, ClipperClocks, 1),
                (VertexBatches, Primitives, 1),
                (Primitives, VertexBatches, 64),
                (VertexBatches, Attributes, 1),
                (VertexBatches, OutputRows, 1),
                (VertexBatches, VertexSmClocks, 1),
                (Stamps, RasteriserClocks, 1),
                (Stamps, Quads, 1),
                (Quads, Stamps, 8),
                (PixelBatches, Quads, 1),
                (Quads, PixelBatches, 8),
                (PixelBatches, PixelSmClocks, 1),
                (PixelsPassed, Quads, 4),
                (DepthQuads, Quads, 1),
                (ColourQuads, Quads, 1),
            ];
            for (fewer, more, times) in at_most {
                prop_assert!(
                    count(fewer) <= times * count(more),
                    "{fewer:?} is over {times} times {more:?}"
                );
            }
            let units = (config.sms() * config.partitions) as u64;
            prop_assert!(GraphicsCounter::ALL.iter().all(|&it| count(it) <= 4 * units * clocks));
            Ok(())
        })
    })
}

/// No counter is dead: a few scenes have some of everything.
fn counts_something_of_everything(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).filter(Config::has_graphics).try_for_each(|config| {
        let device = RefCell::new(runner.device(&config)?);
        runner.for_all(1, any::<u32>().no_shrink(), |first| {
            let (device, mut silent) = (&mut *device.borrow_mut(), GraphicsCounter::ALL.to_vec());
            for seed in (u64::from(first)..).take(40) {
                Scene { seed, commands: 5, size: [16, 12], elements: 24 }.run(device)?;
                let counts = &device.stats().launches.last().expect("it has run").counts;
                silent.retain(|&it| counts.graphics_counter(it) == Some(0));
                if silent.is_empty() {
                    break;
                }
            }
            prop_assert_eq!(silent, []);
            Ok(())
        })
    })
}

crate::properties! {
    "graphics" {
        draws_as_the_model_does: "Random command buffers end and leave the model's bytes, whatever the DRAM's stalls.",
        draws_in_order_on_several_gpcs: "The same on a Fermi whose two GPCs have three TPCs between them, with blends that do not commute.",
        #[full] draws_in_order_on_several_tpcs: "The same on a Tesla of three TPCs and three partitions.",
        #[full] draws_on_turing: "The same on a Turing of two GPCs.",
        #[full] draws_in_any_configuration: "The same on `mini-fermi`, on `gf100`, and on random legal configurations.",
        names_a_bad_command_as_the_model_does: "Each kind of bad command is a fault with its address.",
        faults_on_a_freed_surface: "A clear of a page that was freed is a fault with its address.",
        clears_just_its_rectangle: "A clear changes the bits of its mask in its rectangle, and no others.",
        counts_what_it_draws: "The counters agree with the commands, the time and each other.",
        counts_something_of_everything: "Each counter counts in one of a few scenes.",
    }
}
