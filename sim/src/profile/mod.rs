//! Gathers a report from the chip's own signals, as it runs.

mod drawing;

use tesla_engine::{Domains, Engine, EngineError, Signal, Tick};
use tesla_hw::prelude::Synth;
use tesla_hw::sm::activity::{Issue, PassEvent, ProgramKind};
use tesla_hw::sm::types::ScoreboardTag;
use tesla_hw::vocabulary::Op;
use tesla_isa::host::{CacheCounter, Counter, Wait};
use tesla_isa::{Config, Kernel};
use tesla_waveforms::report::{
    CacheUse, Costs, Drawing, LaunchSummary, Link, Listing, Report, Slot, State, Timeline,
};

use crate::activity::{Progress, word};
use crate::driver::{COMMAND_BUFFER, Counts, LaunchStats};
use crate::trace::{Gate, Window};

const SECTOR_BYTES: u64 = tesla_hw::memory::link::SECTOR_BYTES as u64;

/// Gives a source file's text by its name.
pub(crate) type Sources = Box<dyn Fn(&str) -> Option<String>>;

pub(crate) struct Profiler {
    report: Report,
    /// The kernels of the report's listings.
    kernels: Vec<Kernel>,
    sources: Sources,
    /// The report's last launch has not ended.
    running: bool,
    /// Its counters have not been read. After a failure the chip goes on until the host stops it.
    counting: bool,
    gate: Gate,
    shader: Domains,
    core: Domains,
    cores: Vec<CoreWatch>,
    partitions: Vec<[Signal; 5]>,
    /// Of each partition's queue to its port: valid, ready, and the request's extra sectors.
    ports: Vec<[Signal; 3]>,
}

struct CoreWatch {
    activity: Progress,
    /// The timeline's row of its SM's first warp slot.
    first_row: usize,
    /// The issue slot whose outcome is yet to show, two clocks later.
    open_slot: Option<u64>,
    warps: Vec<WarpWatch>,
    /// For each tag, the instruction that has it.
    holders: Vec<u32>,
}

#[derive(Clone, Copy, Default)]
struct WarpWatch {
    state: State,
    /// Its slot, as the SM counts.
    slot: usize,
    recorded: State,
    /// What it runs, once it has issued.
    program: ProgramKind,
    /// The slots since its last issue, which its next one is charged with.
    stalls: [u64; State::COUNT],
}

impl Profiler {
    pub fn new(
        engine: &Engine,
        config: &Config,
        window: Window,
        sources: Sources,
    ) -> Result<Self, EngineError> {
        let partition = |index: usize| {
            let port = format!("crossbar.to_partitions[{index}]");
            signals(
                engine,
                &port,
                ["valid", "ready", "data.sm", "data.message.write", "data.message.extra_sectors"],
            )
        };
        let port = |index: usize| {
            let queue = format!("partitions[{index}].inbound.push");
            signals(engine, &queue, ["valid", "ready", "data.message.extra_sectors"])
        };
        let mut cores = vec![];
        for sm in 0..config.sms() {
            let records = Progress::of_sm(engine, config, sm)?.into_iter().enumerate();
            cores.extend(records.map(|(core, record)| CoreWatch::new(record, config, sm, core)));
        }
        let report = Report {
            config: config.clone(),
            kernels: vec![],
            launches: vec![],
            frames: vec![],
            timeline: Timeline::new(config.sms() * config.warps),
            links: vec![vec![Link::default(); config.partitions]; config.nodes()],
            partition_waits: vec![0; config.partitions],
        };
        Ok(Self {
            report,
            kernels: vec![],
            sources,
            running: false,
            counting: false,
            gate: Gate::new(window),
            shader: engine.domain("shader")?,
            core: engine.domain("core")?,
            cores,
            partitions: (0..config.partitions).map(partition).collect::<Result<_, _>>()?,
            ports: (0..config.partitions).map(port).collect::<Result<_, _>>()?,
        })
    }

    pub fn begin_launch(&mut self, cycle: u64, kernel: &Kernel) {
        self.gate.begin_launch(cycle);
        let index = self.kernels.iter().position(|known| known == kernel).unwrap_or_else(|| {
            self.report.kernels.push(Listing::new(kernel, &self.sources));
            self.kernels.push(kernel.clone());
            self.kernels.len() - 1
        });
        let idle = || Drawing { sm_cycles: vec![[0; 2]; self.report.config.sms()], units: vec![] };
        let drawing = (kernel.name == COMMAND_BUFFER).then(idle);
        let launch =
            LaunchSummary { kernel: index, start: cycle, drawing, ..LaunchSummary::default() };
        self.report.launches.push(launch);
        (self.running, self.counting) = (true, true);
        self.cores.iter_mut().for_each(CoreWatch::clear);
    }

    pub fn end_launch(&mut self, cycle: u64) {
        // After a failure warps are left, which the reset is about to clear.
        let (timeline, exact) = (&mut self.report.timeline, self.gate.is_open(cycle));
        for watch in &mut self.cores {
            watch.vacate(cycle, |cycle, row, slot| timeline.record(cycle, row, slot, exact));
        }
        self.gate.end_launch();
        self.running = false;
    }

    /// The host has read the launch's counters, so nothing more is charged to it.
    pub fn end_counting(&mut self) {
        self.counting = false;
    }

    /// Looks at the state after a tick, which falls in this shader cycle.
    pub fn sample(&mut self, engine: &Engine, tick: Tick, cycle: u64) {
        let Report { config, kernels, launches, timeline, links, partition_waits, .. } =
            &mut self.report;
        let Some(launch) = launches.last_mut().filter(|_| self.counting) else { return };
        if tick.domains.intersects(self.shader) {
            let (costs, exact) = (&mut kernels[launch.kernel].costs, self.gate.is_open(cycle));
            for watch in &mut self.cores {
                let record = |cycle, row, slot| {
                    if self.running {
                        timeline.record(cycle, row, slot, exact);
                    }
                };
                launch.flops += watch.sample(engine, cycle, costs, record);
            }
            let sms = launch.drawing.iter_mut().flat_map(|it| &mut it.sm_cycles);
            for (cycles, cores) in sms.zip(self.cores.chunks(config.cores_per_sm)) {
                for (cycles, kind) in
                    cycles.iter_mut().zip([ProgramKind::Vertex, ProgramKind::Pixel])
                {
                    *cycles += u64::from(cores.iter().any(|core| core.holds(kind)));
                }
            }
        }
        if tick.domains.intersects(self.core) {
            for (partition, port) in self.partitions.iter().enumerate() {
                if engine.get_u64(port[0]) == 0 {
                    continue;
                }
                let [_, ready, sm, write, extra_sectors] =
                    port.map(|signal| engine.get_u64(signal));
                let link = &mut links[sm as usize / config.sms_per_tpc][partition];
                let sectors = ready * (extra_sectors + 1);
                *if write == 1 { &mut link.written } else { &mut link.read } += sectors;
                partition_waits[partition] += 1 - ready;
            }
            for port in self.ports.iter().filter(|port| engine.get_u64(port[0]) == 1) {
                let [_, ready, extra_sectors] = port.map(|signal| engine.get_u64(signal));
                launch.bytes += ready * (extra_sectors + 1) * SECTOR_BYTES;
            }
        }
    }

    /// The report, completed with the counters of the launches that it saw: the last of `launches`.
    pub fn finish(mut self, launches: &[LaunchStats]) -> Report {
        for (summary, stats) in self.report.launches.iter_mut().rev().zip(launches.iter().rev()) {
            let count = |counter| stats.counts.counter(counter).unwrap_or(0);
            (summary.grid, summary.block, summary.completed) =
                (stats.grid, stats.block, stats.completed);
            summary.cycles = stats.counts.shader_cycles.unwrap_or(0);
            summary.warp_instructions = count(Counter::WarpInstructions);
            summary.warp_slots = count(Counter::WarpSlots);
            summary.caches = cache_uses(&stats.counts);
            let units = drawing::unit_loads(&self.report.config, summary, &stats.counts);
            summary.drawing.iter_mut().for_each(|drawing| drawing.units.clone_from(&units));
            for (state, counter) in [
                (State::Issue, Counter::WarpInstructions),
                (State::Unit, Counter::StallUnit),
                (State::Result, Counter::StallResult),
                (State::Fetch, Counter::StallFetch),
                (State::Memory, Counter::StallMemory),
                (State::Miss, Counter::StallMiss),
                (State::Barrier, Counter::StallBarrier),
            ] {
                summary.slots[state as usize] = count(counter);
            }
        }
        self.report
    }
}

impl CoreWatch {
    fn new(activity: Progress, config: &Config, sm: usize, core: usize) -> Self {
        let slots = (core..config.warps).step_by(config.cores_per_sm);
        Self {
            activity,
            first_row: sm * config.warps,
            open_slot: None,
            warps: slots.map(|slot| WarpWatch { slot, ..WarpWatch::default() }).collect(),
            holders: vec![0; 1 << ScoreboardTag::BITS],
        }
    }

    fn clear(&mut self) {
        self.open_slot = None;
        self.warps
            .iter_mut()
            .for_each(|it| *it = WarpWatch { slot: it.slot, ..WarpWatch::default() });
    }

    fn holds(&self, program: ProgramKind) -> bool {
        self.warps.iter().any(|it| it.recorded != State::Empty && it.program == program)
    }

    /// Charges this clock's events to `costs`, and gives its floating-point operations.
    fn sample(
        &mut self,
        engine: &Engine,
        cycle: u64,
        costs: &mut [Costs],
        mut record: impl FnMut(u64, usize, Slot),
    ) -> u64 {
        if let Some(PassEvent { tag, replay }) = self.activity.pass.get(engine)
            && let Some(cost) = costs.get_mut(self.holders[word(tag) as usize] as usize)
        {
            *if replay { &mut cost.replays } else { &mut cost.transactions } += 1;
        }
        let closing = self.open_slot.take_if(|slot| cycle >= *slot + 2);
        let flops = closing.map_or(0, |slot| self.close_slot(engine, slot, costs, &mut record));
        // Only the scheduler says which clocks are slots: they start afresh when a core was empty.
        if self.activity.issue_slot.get(engine) {
            self.open_slot = Some(cycle);
            for (it, wait) in self.warps.iter_mut().zip(self.activity.waits.each(engine)) {
                it.state = state(wait);
            }
        } else if closing.is_some() {
            self.vacate(cycle, record);
        }
        flops
    }

    /// Tells the timeline that no warp is left.
    fn vacate(&mut self, cycle: u64, mut record: impl FnMut(u64, usize, Slot)) {
        for it in &mut self.warps {
            if std::mem::take(&mut it.recorded) != State::Empty {
                record(cycle, self.first_row + it.slot, Slot { state: State::Empty, issue: None });
            }
        }
    }

    fn close_slot(
        &mut self,
        engine: &Engine,
        cycle: u64,
        costs: &mut [Costs],
        mut record: impl FnMut(u64, usize, Slot),
    ) -> u64 {
        let issue = self.activity.issue.get(engine);
        let threads = issue.map_or(0, |it| word(it.mask).count_ones().into());
        for it in &mut self.warps {
            let mut slot = Slot { state: it.state, issue: None };
            if it.recorded == State::Empty {
                it.program = ProgramKind::default();
            }
            if let Some(Issue { warp, pc, mask, .. }) = issue
                && warp.index() == it.slot
            {
                let (pc, entry) = (word(pc), self.activity.entry.get(engine));
                slot = Slot { state: State::Issue, issue: Some((pc, word(mask))) };
                // The branch unit's instructions take no tag, and show one that is free.
                self.holders[word(ScoreboardTag { warp, entry }) as usize] = pc;
                if let Some(cost) = costs.get_mut(pc as usize) {
                    cost.executions += 1;
                    cost.threads += threads;
                    cost.divergent += u64::from(self.activity.diverged.get(engine));
                    cost.stalls.iter_mut().zip(it.stalls).for_each(|(sum, slots)| *sum += slots);
                }
                (it.stalls, it.program) = (Default::default(), self.activity.program.get(engine));
            } else if !matches!(it.state, State::Empty | State::Drain) {
                it.stalls[it.state as usize] += 1;
            }
            if slot.state != State::Empty || it.recorded != State::Empty {
                record(cycle, self.first_row + it.slot, slot);
            }
            it.recorded = slot.state;
        }
        match issue.map(|it| it.op) {
            Some(Op::Fadd | Op::Fmul | Op::Dadd | Op::Dmul) => threads,
            Some(Op::Fmad | Op::Dfma) => 2 * threads,
            _ => 0,
        }
    }
}

fn cache_uses(counts: &Counts) -> Vec<CacheUse> {
    use {CacheCounter as Outer, Counter as Inner};
    let inner = |hits, misses| [hits, misses].map(|counter| counts.counter(counter));
    let outer = |hits, misses| [hits, misses].map(|counter| counts.cache_counter(counter));
    let uses = [
        ("Instruction L1", inner(Inner::InstructionCacheHits, Inner::InstructionCacheMisses)),
        ("Constant L1", inner(Inner::ConstantCacheHits, Inner::ConstantCacheMisses)),
        ("Instruction and constant L2", outer(Outer::ConstantL2Hits, Outer::ConstantL2Misses)),
        ("Instruction and constant L3", outer(Outer::ConstantL3Hits, Outer::ConstantL3Misses)),
        ("Texture L1", outer(Outer::TextureL1Hits, Outer::TextureL1Misses)),
        ("Texture L2", outer(Outer::TextureL2Hits, Outer::TextureL2Misses)),
        ("TLB L1", outer(Outer::TlbL1Hits, Outer::TlbL1Misses)),
        ("TLB L2", outer(Outer::TlbL2Hits, Outer::TlbL2Misses)),
        ("DRAM rows", [counts.dram_row_hits, counts.dram_row_misses]),
    ];
    let uses = uses.map(|(name, counts)| (name, counts.map(Option::unwrap_or_default)));
    uses.map(|(name, [hits, misses])| CacheUse { name, hits, misses }).into()
}

fn signals<const N: usize>(
    engine: &Engine,
    scope: &str,
    names: [&str; N],
) -> Result<[Signal; N], EngineError> {
    let found = names.iter().map(|name| engine.signal(&format!("{scope}.{name}")));
    let found = found.collect::<Result<Vec<_>, _>>()?;
    Ok(std::array::from_fn(|index| found[index]))
}

fn state(wait: Wait) -> State {
    match wait {
        Wait::Free => State::Empty,
        Wait::Turn => State::Ready,
        Wait::Unit => State::Unit,
        Wait::Result => State::Result,
        Wait::Memory => State::Memory,
        Wait::Fetch => State::Fetch,
        Wait::Miss => State::Miss,
        Wait::Barrier => State::Barrier,
        Wait::Drain => State::Drain,
    }
}
