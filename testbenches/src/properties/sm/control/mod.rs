//! An SM's controller: its launch registers, its launcher, its counters and what the host reads.

mod counting;
mod rig;

use std::collections::HashMap;

use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;
use tesla_hw::memory::link::{Command, CommandKind, KernelIndex, Report, ReportKind};
use tesla_hw::prelude::*;
use tesla_hw::sm::activity::Activity;
use tesla_hw::sm::control::{Controller, Events};
use tesla_hw::sm::special::BlockId;
use tesla_hw::sm::types::{BlockMask, FaultRecord, Launch, NewWarp, ThreadCount, WarpResources};
use tesla_hw::vocabulary::{Fault, Op, Wait};
use tesla_isa::config::MAX_BLOCKS;
use tesla_isa::host::{Counter, LaunchRegister, SmRegister};
use tesla_isa::{Config, WARP_SIZE};

use rig::Rig;

use super::maybe::maybe;
use crate::harness::{Outcome, Runner, Stalls, expect};

/// Over any launches, each block gets the first free share of the SM, and is reported once when it
/// ends, the last one only when memory is quiet. The first fault is reported once and stops that.
/// All 256 registers read as the host's manual says, before and after, and each launch that the SM has
/// switched from keeps its counts.
pub fn launches_counts_and_reports(runner: &Runner) -> Outcome {
    let threads = prop_oneof![1..=100_usize, 1..=512_usize, 1..=1024_usize];
    let cases = (prop::collection::vec(threads, 1..4), any::<u64>().no_shrink(), Stalls::any());
    let chips = [
        Config::mini(),
        Config::gt200(),
        Config::g80(),
        Config::mini_fermi(),
        Config::gf100(),
        Config::mini_turing(),
    ];
    runner.configs(chips).try_for_each(|config| {
        runner.check(
            Controller::new(&config),
            10,
            cases.clone(),
            |bench, (launches, seed, stalls)| {
                let mut host = Host::new(Rig::new(bench, seed, stalls), &config);
                for threads in launches {
                    host.configure()?;
                    host.count()?;
                    host.run_blocks(
                        threads.min(WARP_SIZE * config.warps).min(config.block_threads),
                    )?;
                    host.read_all()?;
                }
                host.fault()?;
                host.read_all()
            },
        )
    })
}

struct Host<'a> {
    rig: Rig<'a>,
    config: &'a Config,
    launch: Launch,
    /// The SM's launch, and the counts of each since the last `Start`.
    kernel: usize,
    counts: HashMap<usize, Vec<u32>>,
    /// The last block of each slot.
    blocks: [Option<BlockId>; MAX_BLOCKS],
    fault_record: FaultRecord,
}

impl<'a> Host<'a> {
    fn new(rig: Rig<'a>, config: &'a Config) -> Self {
        let (launch, counts, blocks, fault_record) = Default::default();
        Self { rig, config, launch, kernel: 0, counts, blocks, fault_record }
    }

    fn kind(&mut self, kind: CommandKind) {
        self.rig.commands.extend([Command { kind, ..self.rig.random.wire() }]);
    }

    /// One of the chip's launches, and its name in a command. A chip with only one ignores that.
    fn any_kernel(&mut self) -> (usize, KernelIndex) {
        let kernel = self.rig.random.below(self.config.kernels);
        (kernel, if self.config.kernels == 1 { self.rig.random.wire() } else { kernel.to_bits() })
    }

    fn expect_report(&mut self, kind: ReportKind, value: Word) {
        self.rig.reports.push_back(Report { kind, value });
    }

    /// Each register keeps as many low bits as its field has. Other indices name nothing.
    fn configure(&mut self) -> TestCaseResult {
        let (mut words, fields) = (self.launch.to_words(), Launch::shape().parts());
        let strays = (4..8).map(|bit| 1 << bit | self.rig.random.below(16)).collect::<Vec<_>>();
        for index in (0..LaunchRegister::ALL.len()).chain(strays) {
            let value: Word = self.rig.random.wire();
            self.rig.commands.extend([Command {
                kind: CommandKind::Configure,
                index: index.to_bits(),
                value,
                ..self.rig.random.wire()
            }]);
            let is_used = |register: &&LaunchRegister| match register {
                LaunchRegister::GridZ => self.config.grid_depth,
                LaunchRegister::LargeL1 => self.config.has_large_l1(),
                _ => true,
            };
            let name = LaunchRegister::ALL.get(index).filter(is_used).map(|it| it.name());
            if let Some((_, at, shape)) = fields.iter().find(|field| Some(&*field.0) == name) {
                tesla_hw::reflect::store_bits(&mut words, *at, shape.width(), value.to_u64());
            }
        }
        self.launch = Launch::load(&words, 0);
        let switches =
            self.config.kernels > 1 && !self.counts.is_empty() && !self.rig.random.one_in(3);
        let kind = if switches { CommandKind::Switch } else { CommandKind::Start };
        let (number, kernel) = self.any_kernel();
        self.rig.commands.extend([Command { kind, kernel, ..self.rig.random.wire() }]);
        self.rig.settle()?;
        // It first copies the counters.
        (0..if switches { 32 } else { 0 }).try_for_each(|_| self.rig.clock())?;
        prop_assert_eq!(std::mem::take(&mut self.rig.starts), 1, "the clocks of `starts`");
        self.counts.retain(|_, _| switches);
        self.counts.insert(number, vec![0; Counter::ALL.len()]);
        self.kernel = number;
        expect::<KernelIndex>(self.rig.bench, "kernel", number.to_bits())?;
        expect(self.rig.bench, "launch", self.launch)
    }

    /// With `sub_cores`, each core has something to count in every clock.
    fn count(&mut self) -> TestCaseResult {
        let sets = if self.config.sub_cores { self.config.cores_per_sm } else { 1 };
        for _ in 0..self.rig.random.below(400) {
            for set in 0..sets {
                let (mut activity, events): (Activity, Events) =
                    (self.rig.random.wire(), self.rig.random.wire());
                if self.rig.random.one_in(3) {
                    activity.issue.data.op = Op::Fmul;
                }
                self.show(set, activity, events);
            }
            self.rig.clock()?;
        }
        (0..sets).for_each(|set| self.show(set, Activity::default(), Events::default()));
        Ok(())
    }

    fn show(&mut self, set: usize, activity: Activity, events: Events) {
        self.rig.bench.poke(&format!("activity[{set}]"), activity);
        self.rig.bench.poke(&format!("events[{set}]"), events);
        let counts = self.counts.entry(self.kernel).or_default();
        for (count, &counter) in counts.iter_mut().zip(Counter::ALL) {
            *count += counting::amount(counter, &activity, &events, self.config);
        }
    }

    fn run_blocks(&mut self, threads: usize) -> TestCaseResult {
        let slots = (self.config.warps / threads.div_ceil(WARP_SIZE)).min(self.config.blocks);
        for _ in 0..3 {
            while let Some(slot) = (0..slots).find(|&slot| !self.rig.occupied.get_bit(slot)) {
                self.start_block(slot, threads)?;
            }
            let ending = self.rig.random.wire();
            self.end_blocks(ending)?;
        }
        self.end_blocks(!bits(0))
    }

    fn start_block(&mut self, slot: usize, threads: usize) -> TestCaseResult {
        let command = Command { kind: CommandKind::Block, ..self.rig.random.wire() };
        let (xy, z) =
            (command.value.to_u32(), if self.config.grid_depth { command.z } else { bits(0) });
        let id = BlockId { x: (xy % 65536).to_bits(), y: (xy / 65536).to_bits(), z };
        self.blocks[slot] = Some(id);
        self.rig.commands.extend([command]);
        // Nothing starts until the threads have been counted.
        self.rig.bench.poke::<Maybe<ThreadCount>>("threads", maybe(None, &mut self.rig.random));
        (0..self.rig.random.below(12)).try_for_each(|_| self.rig.clock())?;
        self.rig
            .bench
            .poke::<Maybe<ThreadCount>>("threads", Maybe { valid: true, data: threads.to_bits() });

        let warps = threads.div_ceil(WARP_SIZE);
        for rank in 0..warps {
            let warp = slot * warps + rank;
            let resources = WarpResources {
                block: slot.to_bits(),
                rank: rank.to_bits(),
                registers: (warp / self.config.cores_per_sm * self.launch.registers.index() % 512)
                    .to_bits(),
                shared: (slot * self.launch.shared_bytes.index().div_ceil(16) % 4096).to_bits(),
            };
            let threads = (u32::MAX >> (WARP_SIZE * (rank + 1)).saturating_sub(threads)).to_bits();
            self.rig.new_warps.push_back((
                NewWarp { warp: warp.to_bits(), resources, threads, entry: bits(0) },
                id,
            ));
        }
        self.rig.settle()
    }

    /// Ends the blocks among `ending`.
    fn end_blocks(&mut self, ending: BlockMask) -> TestCaseResult {
        let ended = (self.rig.occupied & ending).to_u32().count_ones();
        self.rig.occupied = self.rig.occupied & !ending;
        let last = u32::from(ended > 0 && !self.rig.occupied.any());
        for (quiet, reports) in [(false, ended - last), (true, last)] {
            self.rig.bench.poke("quiet", quiet);
            (0..reports).for_each(|_| self.expect_report(ReportKind::BlockDone, bits(0)));
            self.rig.settle()?;
        }
        Ok(())
    }

    fn fault(&mut self) -> TestCaseResult {
        self.start_block(0, 1)?;
        let random = &mut self.rig.random;
        let fault_records = [(); 2].map(|()| {
            let fault_record = FaultRecord {
                threads: random.wire::<Word>() << random.below(32) as u64,
                ..random.wire()
            };
            Some(fault_record)
                .filter(|it| it.fault != Fault::None && it.threads.any() && !random.one_in(3))
        });
        self.fault_record = fault_records[1]
            .or(fault_records[0])
            .unwrap_or(FaultRecord { fault: Fault::Stopped, ..self.fault_record });
        self.expect_report(ReportKind::Fault, bits(self.fault_record.fault as u64));
        expect(self.rig.bench, "halt", false)?;
        self.strike(fault_records)?;
        self.kind(CommandKind::Stop);
        self.rig.settle()?;

        // Neither a later fault nor a block that ends is news.
        let later = [(); 2].map(|()| Some(self.rig.random.wire()));
        self.strike(later)?;
        self.rig.occupied = bits(0);
        self.rig.settle()?;
        expect(self.rig.bench, "halt", true)
    }

    fn strike(&mut self, fault_records: [Option<FaultRecord>; 2]) -> TestCaseResult {
        for fault_records in [fault_records, [None; 2]] {
            for (port, fault_record) in fault_records.into_iter().enumerate() {
                self.rig.bench.poke(
                    &format!("fault_records[{port}]"),
                    maybe(fault_record, &mut self.rig.random),
                );
            }
            self.rig.clock()?;
        }
        Ok(())
    }

    fn read_all(&mut self) -> TestCaseResult {
        let registers: Vec<_> = (0..self.config.kernels).map(|it| self.registers(it)).collect();
        // The counters twice more, as there are several launches to ask about.
        for index in (0..=u8::MAX).chain(0..32).chain(0..32) {
            let (number, kernel) = self.any_kernel();
            // A slot that has never had a block has no place in a grid.
            let Some(value) = registers[number].get(&index).copied().unwrap_or(Some(bits(0)))
            else {
                continue;
            };
            let read = Command {
                kind: CommandKind::Read,
                index: index.to_bits(),
                kernel,
                ..self.rig.random.wire()
            };
            self.rig.commands.extend([read]);
            self.expect_report(ReportKind::Value, value);
            // The host makes one read at a time, so the way out has no room for many.
            if self.rig.reports.len() == 8 {
                self.rig.settle()?;
            }
        }
        self.rig.settle()
    }

    /// The registers that may be other than zero, by index, to a host that asks about `kernel`.
    fn registers(&self, kernel: usize) -> HashMap<u8, Option<Word>> {
        let FaultRecord { fault, resources, threads, pc, address } = self.fault_record;
        let lane = threads.to_u32().trailing_zeros() % 32;
        let id = |it: WarpResources| self.blocks[it.block.index() % self.config.block_slots()];
        let block = |resources| id(resources).map(|id| id.y.to_u32() << 16 | id.x.to_u32());
        let with_z = |resources: WarpResources, low: u32| match self.config.grid_depth {
            true => id(resources).map(|id| id.z.to_u32() << 16 | low),
            false => Some(low),
        };
        let thread = 32 * resources.rank.to_u32() + lane;
        let mut all = vec![
            (SmRegister::Kernel, Some(self.kernel as u32)),
            (SmRegister::FaultKind, Some(fault as u32)),
            (SmRegister::FaultPc, Some(pc.to_u32())),
            (SmRegister::FaultAddress, Some(address.to_u32())),
            (
                SmRegister::FaultThread,
                if fault == Fault::None { Some(thread) } else { with_z(resources, thread) },
            ),
        ];
        all.extend((fault != Fault::None).then(|| (SmRegister::FaultBlock, block(resources))));
        all.extend(
            Counter::ALL
                .iter()
                .zip(self.counts.get(&kernel).into_iter().flatten())
                .map(|(&it, &count)| (SmRegister::Counter(it), Some(count))),
        );
        for (warp, &(wait, context)) in (0..).zip(&self.rig.slots[..self.config.warps]) {
            let shown = [
                (
                    SmRegister::WarpStatus(warp),
                    with_z(context.resources, context.resources.rank.to_u32() << 8 | wait as u32),
                ),
                (SmRegister::WarpPc(warp), Some(context.pc.to_u32())),
                (SmRegister::WarpMask(warp), Some(context.active.to_u32())),
                (SmRegister::WarpBlock(warp), block(context.resources)),
            ];
            all.extend(shown.into_iter().filter(|_| wait != Wait::Free));
        }
        all.into_iter()
            .map(|(register, value)| (register.index(), value.map(u32::to_bits)))
            .collect()
    }
}

crate::properties! {
    "sm-control" {
        launches_counts_and_reports:
            "Blocks get their share and are reported once; every register reads as specified.",
    }
}
