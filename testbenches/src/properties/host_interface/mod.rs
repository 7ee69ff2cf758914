//! The host interface. The addresses here are written out, as a host's own driver would have them.

pub mod bus;
mod rig;

use proptest::prelude::*;
use tesla_hw::host::HostInterface;
use tesla_hw::memory::link::{CommandKind, Report, ReportKind};
use tesla_hw::memory::packet::ReportPacket;
use tesla_hw::prelude::ToBits;
use tesla_isa::Config;
use tesla_sim::engine::Bench;

use crate::harness::{Clocks, Outcome, Runner, Stalls};
use rig::{Pauses, Rig, cache_counter, sm_register};

const DOMAINS: [&str; 2] = ["core", "shader"];
const CONTROL: u32 = 0x08;
/// What the graphics front answers, whichever counter it is asked for.
const GRAPHICS_COUNT: u32 = 0x9e37_79b9;
const CYCLES: u32 = 0x10;
const KERNEL: u32 = 0x30;
/// What the work distributor says of any launch's clocks.
const KERNEL_CLOCKS: u32 = 0x85eb_ca6b;
const PROMPT: Pauses = [0; 3];

#[derive(Clone, Debug)]
enum Event {
    Read(u32),
    /// An address, a value and the byte strobes.
    Write((u32, u32, u8)),
    Finish,
    DoesNotFit,
    /// An SM, and its fault's code plus the address of a sector.
    Fault(u32, u32),
    BusError(u32),
    /// A slice of the L2 becomes clean, or dirty.
    Clean(usize, bool),
}

fn any_event() -> impl Strategy<Value = Event> {
    let address = prop_oneof![
        6 => 0..0x40u32,
        2 => 0xf8..0x130u32,
        4 => 0x1f8..0x258u32,
        2 => 0x2f8..0x340u32,
        1 => 0x3f0..0x870u32,
        2 => 0x3_fff0..0x4_1c00u32,
        1 => 0..1u32 << 20,
        // One bit away from a register.
        2 => (prop::sample::select(&[0x8, 0x104, 0x208, 0x304, 0x400, 0x4_0000][..]), 0..20u32).prop_map(|(address, bit): (u32, u32)| address ^ 1 << bit),
    ];
    let strobes = prop_oneof![9 => Just(15), 1 => 0..15u8];
    prop_oneof![
        40 => address.clone().prop_map(Event::Read),
        20 => (address, any::<u32>(), strobes).prop_map(Event::Write),
        10 => any::<u32>().prop_map(|bits| Event::Write((CONTROL, bits, 15))),
        3 => prop_oneof![3 => 0..3u32, 2 => 0..18u32, 1 => any::<u32>()].prop_map(|kernel| Event::Write((KERNEL, kernel, 15))),
        8 => (0..16usize, prop::bool::weighted(0.75)).prop_map(|(slice, is)| Event::Clean(slice, is)),
        6 => Just(Event::Finish),
        1 => Just(Event::DoesNotFit),
        1 => (0..256u32, any::<u32>()).prop_map(|(sm, value)| Event::Fault(sm, value)),
        1 => (0..16u32).prop_map(Event::BusError),
    ]
}

/// A command's kind and launch, and for `Configure` its index and value.
type Heard = (CommandKind, u32, Option<(usize, u32)>);

/// The oracle: the register map as the manual gives it.
#[derive(Default)]
struct Manual {
    sms: usize,
    sizes: Vec<u32>,
    /// `blocks_per_sm` and `blocks_done`.
    progress: (u32, u32),
    graphics: bool,
    launch: Vec<u32>,
    status: u32,
    upper: u32,
    fault: (u32, u32),
    irq: bool,
    kernels: u32,
    kernel: u32,
    /// Whether each slice of the L2 is clean, and whether the launch only waits for that.
    slices: Vec<bool>,
    flushing: bool,
    commands: Vec<Heard>,
}

impl Manual {
    fn new(c: &Config, progress: (u32, u32)) -> Self {
        let chip = [c.tpcs, c.sms_per_tpc, c.partitions, c.warps, c.blocks, c.registers];
        let rest = [c.register_unit, c.shared_bytes, c.stack_depth, c.paging.into()];
        let sizes = chip.into_iter().chain(rest).map(|size| size as u32).collect();
        let (graphics, kernels) = (c.has_graphics(), c.kernels as u32);
        let registers = match (c.grid_depth || (c.l1_bytes > 0 && c.l1_shared_bytes > 0), graphics)
        {
            (true, _) => 20,
            (false, true) => 18,
            (false, false) => 16,
        };
        let (launch, slices) = (vec![0; registers], vec![true; c.partitions * c.l2_bytes.min(1)]);
        Self { sms: c.sms(), graphics, launch, sizes, progress, kernels, slices, ..Self::default() }
    }

    fn read(&mut self, address: u32) -> Option<u32> {
        let word = address as usize / 4;
        let has_l2 = !self.slices.is_empty();
        let long = match address {
            0x2c..0x30 if has_l2 || self.kernels > 1 => {
                return Some((has_l2 && self.is_clean()).into());
            }
            0x30..0x34 if self.kernels > 1 => return Some(self.kernel),
            0x34..0x38 if self.kernels > 1 => return Some(KERNEL_CLOCKS),
            0x330..0x338 if has_l2 => cache_counter(word - 192),
            0x300..0x330 => cache_counter(word - 192),
            0x400..0x800 => (0..self.sms).map(|sm| sm_register(sm, word % 256)).sum(),
            0x4_0000.. if word / 256 - 256 < self.sms => sm_register(word / 256 - 256, word % 256),
            0x800..0x864 if self.graphics => return Some(GRAPHICS_COUNT),
            0x100..0x200 => return self.sizes.get(word - 64).copied(),
            0x200..0x300 => return self.launch.get(word - 128).copied(),
            _ => {
                let Self { status, upper, fault: (value, unit), progress: (fit, done), .. } = *self;
                let (kind, address) = (value % 32, value / 32 * 32);
                return [0x5453_4c41, 1, 0, status, 0, upper, fit, done, kind, unit, address]
                    .get(word)
                    .copied();
            }
        };
        self.upper = (long >> 32) as u32;
        Some(long as u32)
    }

    fn write(&mut self, (address, value, strobes): (u32, u32, u8)) -> bool {
        let idle = self.status == 0 || self.status == 2;
        match address & !3 {
            _ if strobes != 15 => return false,
            KERNEL if self.kernels > 1 && value < self.kernels => self.kernel = value,
            CONTROL if value & 7 == 4 => self.commands.push((CommandKind::Stop, self.kernel, None)),
            CONTROL if value & 15 == 8 && self.graphics => {
                if !idle {
                    return false;
                }
                (self.status, self.irq) = (1, false);
                self.commands.push((CommandKind::Run, self.kernel, None));
            }
            CONTROL if value & 1 == 0 => self.irq &= value & 2 == 0,
            CONTROL if idle => {
                (self.status, self.irq) = (1, false);
                self.commands.push((CommandKind::Start, self.kernel, None));
            }
            0x200..0x300 if idle && address as usize / 4 - 128 < self.launch.len() => {
                let index = address as usize / 4 - 128;
                self.launch[index] = value;
                self.commands.push((CommandKind::Configure, self.kernel, Some((index, value))));
            }
            _ => return false,
        }
        true
    }

    fn is_clean(&self) -> bool {
        !self.slices.contains(&false)
    }

    /// Ends a launch that has no more to do, if the L2 lets it.
    fn settle(&mut self) {
        if self.flushing && self.is_clean() && self.status == 1 {
            (self.status, self.irq, self.flushing) = (2, true, false);
        }
    }

    fn fault(&mut self, kind: u32, unit: u32) {
        if self.status != 3 {
            (self.status, self.fault, self.irq) = (3, (kind, unit), true);
        }
    }
}

fn slice(index: usize, port: &str) -> String {
    format!("cleaning[{index}].{port}")
}

/// Has each slice of the L2, if there is one, say that it is clean.
fn make_clean(bench: &mut Bench, config: &Config) {
    for index in (0..config.partitions).filter(|_| config.l2_bytes > 0) {
        bench.poke(&slice(index, "clean"), true);
    }
}

fn pulse(rig: &mut Rig, input: &str) -> Result<(), TestCaseError> {
    rig.bench.poke(input, true);
    rig.clock()?;
    rig.bench.poke(input, false);
    Ok(())
}

/// Whatever the host does, in any state and at any pace, every access is answered as the register
/// map says, the interrupt follows the launch, and the SMs hear just the accepted writes.
pub fn follows_the_register_map(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::tesla_c1060(), Config::mini_fermi()]).try_for_each(
        |config| {
            let events =
                prop::collection::vec((any_event(), [0..3usize, 0..3usize, 0..3usize]), 0..100);
            let cases = (events, (0..=16u32, any::<u32>()), Clocks::any(&DOMAINS), Stalls::any());
            runner.check(
                HostInterface::new(&config),
                64,
                cases,
                |bench, (events, progress, clocks, stalls)| {
                    bench.poke_u64("progress.blocks_per_sm", progress.0.into());
                    bench.poke_u64("progress.blocks_done", progress.1.into());
                    if config.has_graphics() {
                        bench.poke_u64("graphics.count", GRAPHICS_COUNT.into());
                    }
                    bench.poke_u64("progress.kernel_clocks", KERNEL_CLOCKS.into());
                    let mut manual = Manual::new(&config, progress);
                    make_clean(bench, &config);
                    let mut rig = Rig::new(bench, config.sms(), &clocks, stalls)?;
                    for (event, pauses) in events {
                        match event {
                            Event::Read(address) if address & !3 == CYCLES => {
                                prop_assert!(rig.read(address, pauses)?.is_some());
                                manual.upper = 0;
                            }
                            Event::Read(address) => {
                                prop_assert_eq!(rig.read(address, pauses)?, manual.read(address));
                            }
                            Event::Write(write) => {
                                prop_assert_eq!(rig.write(write, pauses)?, manual.write(write));
                            }
                            Event::Clean(index, is_clean) => {
                                if let Some(index) = index.checked_rem(manual.slices.len()) {
                                    rig.bench.poke(&slice(index, "clean"), is_clean);
                                    rig.clock()?;
                                    manual.slices[index] = is_clean;
                                }
                            }
                            _ if manual.status.is_multiple_of(2) => {}
                            Event::Finish => {
                                pulse(&mut rig, "progress.finished")?;
                                manual.flushing = true;
                            }
                            Event::DoesNotFit => {
                                pulse(&mut rig, "progress.does_not_fit")?;
                                manual.fault(10, 0);
                            }
                            Event::Fault(sm, code) => {
                                let message =
                                    Report { kind: ReportKind::Fault, value: code.to_bits() };
                                rig.reports.push_back(ReportPacket { sm: sm.to_bits(), message });
                                (0..2).try_for_each(|_| rig.clock())?;
                                manual.fault(code, sm);
                            }
                            Event::BusError(partition) => {
                                let partition = partition % config.partitions as u32;
                                pulse(&mut rig, &format!("bus_errors[{partition}]"))?;
                                manual.fault(11, partition);
                            }
                        }
                        manual.settle();
                        for index in 0..manual.slices.len() {
                            let flushes: bool = rig.bench.peek(&slice(index, "flush"));
                            prop_assert_eq!(flushes, manual.flushing || manual.status == 3);
                        }
                        prop_assert_eq!(rig.bench.peek_u64("kernel"), u64::from(manual.kernel));
                        prop_assert_eq!(rig.bench.peek::<bool>("irq"), manual.irq);
                        prop_assert_eq!(rig.bench.peek::<bool>("halt"), manual.status == 3);
                        prop_assert_eq!(
                            rig.bench.peek_u64("page_directory"),
                            u64::from(manual.launch[15] / 32)
                        );
                    }
                    let starts = manual.commands.iter().filter(|command| {
                        matches!(command.0, CommandKind::Start | CommandKind::Run)
                    });
                    prop_assert_eq!(rig.starts, starts.count());
                    prop_assert!(rig.commands.iter().all(|dispatch| dispatch.broadcast));
                    let heard =
                        rig.commands.iter().map(|dispatch| dispatch.command).map(|command| {
                            let setting = (command.index.index(), command.value.to_u32());
                            let setting =
                                (command.kind == CommandKind::Configure).then_some(setting);
                            (command.kind, command.kernel.to_u32(), setting)
                        });
                    prop_assert_eq!(heard.collect::<Vec<_>>(), manual.commands);
                    Ok(())
                },
            )
        },
    )
}

/// Each launch register, written over and over, gives back the last value that it was given.
pub fn keeps_the_launch_registers(runner: &Runner) -> Outcome {
    runner.configs([Config::mini(), Config::mini_fermi()]).try_for_each(|config| {
        let registers = Manual::new(&config, (0, 0)).launch.len();
        let writes = prop::collection::vec((0..registers, any::<u32>()), 0..200);
        let cases = (writes, Clocks::any(&DOMAINS));
        runner.check(HostInterface::new(&config), 8, cases, |bench, (writes, clocks)| {
            let mut rig = Rig::new(bench, config.sms(), &clocks, Stalls::default())?;
            let (mut values, address) = (vec![0; registers], |index| 0x200 + 4 * index as u32);
            for (index, value) in writes {
                prop_assert_eq!(rig.read(address(index), PROMPT)?, Some(values[index]));
                prop_assert!(rig.write((address(index), value, 15), PROMPT)?);
                values[index] = value;
            }
            Ok(())
        })
    })
}

/// At any clocks, `cycles` holds the shader clocks from the start of the last launch to its end.
pub fn counts_shader_cycles(runner: &Runner) -> Outcome {
    runner.configs([Config::mini()]).try_for_each(|config| {
        let cases = (prop::collection::vec(0..200usize, 1..4), Clocks::any(&DOMAINS));
        runner.check(HostInterface::new(&config), 32, cases, |bench, (lengths, clocks)| {
            make_clean(bench, &config);
            let mut rig = Rig::new(bench, config.sms(), &clocks, Stalls::default())?;
            // Both moments are known here only to within a clock of each domain.
            let slack = 1 + clocks.0[0].period.div_ceil(clocks.0[1].period);
            for length in lengths {
                prop_assert!(rig.write((CONTROL, 1, 15), PROMPT)?);
                let began = rig.shader_cycles;
                (0..length).try_for_each(|_| rig.clock())?;
                let midway = rig.read(CYCLES, PROMPT)?;
                pulse(&mut rig, "progress.finished")?;
                rig.clock()?;
                let taken = rig.shader_cycles - began;
                let counted = rig.read(CYCLES, PROMPT)?;
                prop_assert!(
                    counted.is_some_and(|counted| taken.abs_diff(counted.into()) <= slack)
                );
                prop_assert!(midway.is_some() && midway < counted);
                prop_assert_eq!(rig.read(CYCLES, PROMPT)?, counted);
            }
            Ok(())
        })
    })
}

/// A host that keeps both a read and a write waiting has them answered in turn.
pub fn starves_neither_reads_nor_writes(runner: &Runner) -> Outcome {
    runner.check(HostInterface::new(&Config::mini()), 4, 0..0x240u64, |bench, address| {
        for pin in ["arvalid", "awvalid", "wvalid", "rready", "bready", "wstrb"] {
            bench.poke_u64(&format!("axil.{pin}"), 1);
        }
        bench.poke_u64("axil.araddr", address);
        let mut writes = vec![];
        for _ in 0..100 {
            if bench.peek("axil.rvalid") || bench.peek("axil.bvalid") {
                writes.push(bench.peek::<bool>("axil.bvalid"));
            }
            bench.step();
        }
        prop_assert!(writes.len() >= 10 && writes.windows(2).all(|pair| pair[0] != pair[1]));
        Ok(())
    })
}

crate::properties! {
    "host-interface" {
        follows_the_register_map: "Every access, in any state, is answered as the map says.",
        keeps_the_launch_registers: "Each launch register gives back what was last written to it.",
        counts_shader_cycles: "At any clocks, `cycles` holds the length of the launch.",
        starves_neither_reads_nor_writes: "A waiting read and a waiting write take turns.",
    }
}
