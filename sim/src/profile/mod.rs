//! Gathers a report from the chip's own signals, as it runs.

mod drawing;
mod scheduler;
mod work;

use tesla_engine::{Domains, Engine, EngineError, Signal, Tick};
use tesla_hw::sm::activity::ProgramKind;
use tesla_isa::host::{CacheCounter, Counter};
use tesla_isa::{Config, Kernel};
use tesla_waveforms::report::{
    CacheUse, Drawing, LaunchSummary, Link, Listing, RayUse, Report, TensorUse, Timeline,
};

use crate::activity::Progress;
use crate::driver::{Counts, LaunchStats};
use crate::trace::{Gate, Window};
use scheduler::{CoreWatch, Tally};

const SECTOR_BYTES: u64 = tesla_hw::memory::link::SECTOR_BYTES as u64;

/// Gives a source file's text by its name.
pub(crate) type Sources = Box<dyn Fn(&str) -> Option<String>>;

pub(crate) struct Profiler {
    report: Report,
    /// The kernels of the report's listings.
    kernels: Vec<Kernel>,
    sources: Sources,
    /// The first of the report's last launches, which began together.
    first: usize,
    /// They have not ended.
    running: bool,
    /// Their counters have not been read. After a failure the chip goes on until the host stops it.
    counting: bool,
    gate: Gate,
    shader: Domains,
    core: Domains,
    /// For each SM, which of those launches it runs.
    tenants: Vec<Signal>,
    cores: Vec<CoreWatch>,
    partitions: Vec<[Signal; 5]>,
    /// Of each partition's queue to its port: valid, ready, and the request's extra sectors.
    ports: Vec<[Signal; 3]>,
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
        let tenant = |sm: usize| {
            let (tpc, sm) = (sm / config.sms_per_tpc, sm % config.sms_per_tpc);
            engine.signal(&format!("tpcs[{tpc}].sms[{sm}].controller.kernel"))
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
            timeline: Timeline::new(config.sms() * config.warps, config.slot_clocks() as u64),
            tenancies: vec![vec![]; config.sms()],
            issues: vec![],
            links: vec![vec![Link::default(); config.partitions]; config.nodes()],
            partition_waits: vec![0; config.partitions],
        };
        Ok(Self {
            report,
            kernels: vec![],
            sources,
            first: 0,
            running: false,
            counting: false,
            gate: Gate::new(window),
            shader: engine.domain("shader")?,
            core: engine.domain("core")?,
            tenants: (0..config.sms()).map(tenant).collect::<Result<_, _>>()?,
            cores,
            partitions: (0..config.partitions).map(partition).collect::<Result<_, _>>()?,
            ports: (0..config.partitions).map(port).collect::<Result<_, _>>()?,
        })
    }

    /// Several kernels are launches that run at once. One that `draws` is a command buffer.
    pub fn begin_launch(&mut self, cycle: u64, kernels: &[&Kernel], draws: bool) {
        self.gate.begin_launch(cycle, kernels.len());
        self.first = self.report.launches.len();
        for &kernel in kernels {
            let known = self.kernels.iter().position(|known| known == kernel);
            let kernel = known.unwrap_or_else(|| {
                self.report.kernels.push(Listing::new(kernel, &self.sources));
                self.kernels.push(kernel.clone());
                self.kernels.len() - 1
            });
            let sm_cycles = vec![[0; 2]; self.tenants.len()];
            self.report.launches.push(LaunchSummary {
                kernel,
                start: cycle,
                joins: self.report.launches.len() > self.first,
                drawing: draws.then(|| Drawing { sm_cycles, units: vec![] }),
                ..LaunchSummary::default()
            });
        }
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
        if self.counting && tick.domains.intersects(self.shader) {
            self.sample_sms(engine, cycle);
        }
        if self.counting && tick.domains.intersects(self.core) {
            self.sample_memory(engine);
        }
    }

    fn sample_sms(&mut self, engine: &Engine, cycle: u64) {
        let Report { config, kernels, launches, timeline, tenancies, .. } = &mut self.report;
        let exact = self.gate.is_open(cycle);
        for (sm, cores) in self.cores.chunks_mut(config.cores_per_sm).enumerate() {
            let tenant = engine.get_u64(self.tenants[sm]) as usize;
            let number = (self.first + tenant).min(launches.len() - 1);
            if tenancies[sm].last().is_none_or(|&(_, last)| last != number) {
                tenancies[sm].push((cycle, number));
            }
            let launch = &mut launches[number];
            for watch in cores.iter_mut() {
                let record = |cycle, row, slot| {
                    if self.running {
                        timeline.record(cycle, row, slot, exact);
                    }
                };
                let tally = Tally {
                    code: &self.kernels[launch.kernel].code,
                    costs: &mut kernels[launch.kernel].costs,
                    profile: &mut launch.profile,
                };
                watch.sample(engine, cycle, tally, record);
            }
            let held = launch.drawing.iter_mut().flat_map(|it| &mut it.sm_cycles[sm]);
            for (cycles, kind) in held.zip([ProgramKind::Vertex, ProgramKind::Pixel]) {
                *cycles += u64::from(cores.iter().any(|core| core.holds(kind)));
            }
        }
    }

    /// DRAM cannot tell whose bytes it moves, so the first launch gets those of all.
    fn sample_memory(&mut self, engine: &Engine) {
        let Report { config, launches, links, partition_waits, .. } = &mut self.report;
        for (partition, port) in self.partitions.iter().enumerate() {
            if engine.get_u64(port[0]) == 0 {
                continue;
            }
            let [_, ready, sm, write, extra_sectors] = port.map(|signal| engine.get_u64(signal));
            let link = &mut links[sm as usize / config.sms_per_tpc][partition];
            let sectors = ready * (extra_sectors + 1);
            *if write == 1 { &mut link.written } else { &mut link.read } += sectors;
            partition_waits[partition] += 1 - ready;
        }
        for port in self.ports.iter().filter(|port| engine.get_u64(port[0]) == 1) {
            let [_, ready, extra_sectors] = port.map(|signal| engine.get_u64(signal));
            launches[self.first].profile.dram_bytes += ready * (extra_sectors + 1) * SECTOR_BYTES;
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
            summary.tensors = TensorUse {
                instructions: count(Counter::TensorInstructions),
                clocks: count(Counter::TensorClocks),
            };
            summary.rays = RayUse {
                rays: count(Counter::Rays),
                nodes: count(Counter::RayNodes),
                triangles: count(Counter::RayTriangles),
            };
            summary.caches = cache_uses(&stats.counts);
            let units = drawing::unit_loads(&self.report.config, summary, &stats.counts);
            summary.drawing.iter_mut().for_each(|drawing| drawing.units.clone_from(&units));
        }
        self.report.issues = self.cores.iter().map(|core| core.issues).collect();
        self.report
    }
}

fn cache_uses(counts: &Counts) -> Vec<CacheUse> {
    use {CacheCounter as Outer, Counter as Inner};
    let inner = |hits, misses| [hits, misses].map(|counter| counts.counter(counter));
    let outer = |hits, misses| [hits, misses].map(|counter| counts.cache_counter(counter));
    let uses = [
        ("Data L1", inner(Inner::L1Hits, Inner::L1Misses)),
        ("L2", outer(Outer::L2Hits, Outer::L2Misses)),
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
