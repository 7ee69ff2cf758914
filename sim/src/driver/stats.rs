//! The figures of a run, and `stats.json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::ser::{Serialize, SerializeMap, Serializer};
use tesla_isa::Config;
use tesla_isa::host::{CacheCounter, Counter, GraphicsCounter};
use tesla_support::output::{Output, OutputError};
use tesla_waveforms::report::{Profile, Report};

use super::{Device, DeviceKind};

/// What was counted in one launch, or in several.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Counts {
    /// The chip's own count of shader cycles. The model has none.
    pub shader_cycles: Option<u64>,
    /// Wall time spent stepping the engine; on a board, that of the launch and its copies.
    pub sim_seconds: f64,
    /// Accesses that found their row of the DRAM open. The model and a board have no DRAM.
    pub dram_row_hits: Option<u64>,
    /// Those for which it had to be opened.
    pub dram_row_misses: Option<u64>,
    /// What a report counted of one launch, once [`Device::add_to_stats`] has been given it.
    pub profile: Option<Profile>,
    pub(super) counters: [Option<u64>; Counter::ALL.len()],
    pub(super) caches: [Option<u64>; CacheCounter::ALL.len()],
    /// By [`GraphicsCounter`]; empty unless the RTL ran a command buffer.
    pub(super) graphics: Vec<u64>,
}

impl Counts {
    /// A counter's sum over all SMs. The model counts only what does not depend on time.
    pub fn counter(&self, counter: Counter) -> Option<u64> {
        self.counters[counter as usize]
    }

    /// A counter's sum over all TPCs or all partitions. The model has no caches.
    pub fn cache_counter(&self, counter: CacheCounter) -> Option<u64> {
        self.caches[counter as usize]
    }

    /// A counter of the graphics pipeline. Only command buffers on the RTL have them.
    pub fn graphics_counter(&self, counter: GraphicsCounter) -> Option<u64> {
        self.graphics.get(counter as usize).copied()
    }

    /// The keys in `stats.json` of all that is counted but time.
    pub fn keys() -> impl Iterator<Item = &'static str> {
        let counters = Counter::ALL.iter().map(|counter| counter.name());
        let caches = CacheCounter::ALL.iter().map(|counter| counter.name());
        counters.chain(caches).chain(["dram_row_hits", "dram_row_misses"])
    }

    /// Their values, in the same order.
    fn values(&self) -> impl Iterator<Item = Option<u64>> {
        self.counters
            .into_iter()
            .chain(self.caches)
            .chain([self.dram_row_hits, self.dram_row_misses])
    }

    fn values_mut(&mut self) -> impl Iterator<Item = &mut Option<u64>> {
        let rows = [&mut self.dram_row_hits, &mut self.dram_row_misses];
        self.counters.iter_mut().chain(&mut self.caches).chain(rows)
    }

    /// All but the time, for a checkpoint.
    pub(super) fn to_list(&self) -> Vec<Option<u64>> {
        self.values()
            .chain(self.graphics.iter().copied().map(Some))
            .chain([self.shader_cycles])
            .collect()
    }

    pub(super) fn from_list(list: &[Option<u64>]) -> Self {
        let mut counts = Self { shader_cycles: list.last().copied().flatten(), ..Self::default() };
        counts.values_mut().zip(list).for_each(|(value, &saved)| *value = saved);
        let rest = list.iter().take(list.len().saturating_sub(1)).skip(Self::keys().count());
        counts.graphics = rest.flatten().copied().collect();
        counts
    }

    fn add(&mut self, other: &Self) {
        let add = |sum: &mut Option<u64>, term: Option<u64>| {
            *sum = term.map(|term| term + sum.unwrap_or(0)).or(*sum);
        };
        add(&mut self.shader_cycles, other.shader_cycles);
        self.values_mut().zip(other.values()).for_each(|(sum, term)| add(sum, term));
        self.graphics.resize(self.graphics.len().max(other.graphics.len()), 0);
        self.graphics.iter_mut().zip(&other.graphics).for_each(|(sum, term)| *sum += term);
        self.sim_seconds += other.sim_seconds;
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("sim_seconds", &self.sim_seconds)?;
        map.serialize_entry("shader_cycles", &self.shader_cycles)?;
        for (key, value) in Self::keys().zip(self.values()) {
            map.serialize_entry(key, &value)?;
        }
        if !self.graphics.is_empty() {
            let names = GraphicsCounter::ALL.iter().map(|counter| counter.name());
            map.serialize_entry("graphics", &BTreeMap::from_iter(names.zip(&self.graphics)))?;
        }
        if let Some(profile) = &self.profile {
            map.serialize_entry("profile", profile)?;
        }
        map.end()
    }
}

/// The figures of one launch.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct LaunchStats {
    /// The kernel's name.
    pub kernel: String,
    /// Whether it ran to its end.
    pub completed: bool,
    /// Whether it started together with the launch before it. The first of such a group has all
    /// that was counted outside the SMs.
    pub joins: bool,
    /// Whether the model ran it in the chip's place. It then has only the model's counts.
    pub fast_forwarded: bool,
    /// Blocks in x, y and z.
    pub grid: [u32; 3],
    /// A block's threads in x, y and z.
    pub block: [u32; 3],
    /// Registers for each thread.
    pub registers: u32,
    /// Shared memory for each block, static and dynamic.
    pub shared_bytes: u32,
    /// Local memory for each thread.
    pub local_bytes: u32,
    /// Whether the L1 cache had a part of shared memory.
    pub large_l1: bool,
    /// The blocks that fit an SM at once.
    pub blocks_per_sm: u32,
    /// What was counted.
    #[serde(flatten)]
    pub counts: Counts,
}

/// The figures of a device's whole run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The engine.
    pub engine: DeviceKind,
    /// The GPU.
    pub config: Config,
    /// Wall time until the engine was ready for its first cycle.
    pub setup_seconds: f64,
    /// Each launch, in order.
    pub launches: Vec<LaunchStats>,
}

impl Device {
    /// Adds to the figures of the last launches what a report has counted of them.
    pub fn add_to_stats(&mut self, report: &Report) {
        for (launch, seen) in self.stats.launches.iter_mut().rev().zip(report.launches.iter().rev())
        {
            launch.counts.profile = Some(seen.profile);
        }
    }
}

impl Stats {
    /// The value of the key `format`, by which a file of statistics is known.
    pub const FORMAT: &str = "tesla-stats";
    /// Goes up when a key changes its meaning or goes away.
    pub const VERSION: u32 = 1;

    pub(super) fn new(config: &Config, engine: DeviceKind, setup: Duration) -> Self {
        let setup_seconds = setup.as_secs_f64();
        Self { engine, config: config.clone(), setup_seconds, launches: vec![] }
    }

    /// How many launches were fast-forwarded. They are the first.
    pub fn fast_forwarded(&self) -> usize {
        self.launches.partition_point(|launch| launch.fast_forwarded)
    }

    /// The launches after those.
    pub fn timed(&self) -> &[LaunchStats] {
        &self.launches[self.fast_forwarded()..]
    }

    /// The sums over all launches that were not fast-forwarded. Those that ran together take the time
    /// of the longest.
    pub fn totals(&self) -> Counts {
        let mut totals = Counts::default();
        let is_all_skipped = self.timed().is_empty() && !self.launches.is_empty();
        if self.engine != DeviceKind::Model && !is_all_skipped {
            totals.shader_cycles = Some(0);
            totals.values_mut().for_each(|value| *value = Some(0));
        }
        if self.engine == DeviceKind::Board {
            (totals.dram_row_hits, totals.dram_row_misses) = (None, None);
        }
        self.timed().iter().for_each(|launch| totals.add(&launch.counts));
        let longest = |group: &[LaunchStats]| {
            group.iter().filter_map(|launch| launch.counts.shader_cycles).max()
        };
        let groups = self.timed().chunk_by(|_, next| next.joins);
        totals.shader_cycles = totals.shader_cycles.map(|_| groups.filter_map(longest).sum());
        totals
    }

    /// The text of `stats.json`.
    pub fn to_json(&self) -> String {
        #[derive(serde::Serialize)]
        struct File<'a> {
            format: &'a str,
            version: u32,
            engine: &'a str,
            setup_seconds: f64,
            #[serde(flatten)]
            totals: Counts,
            config: &'a Config,
            launches: &'a [LaunchStats],
        }
        let file = File {
            format: Self::FORMAT,
            version: Self::VERSION,
            engine: self.engine.name(),
            setup_seconds: self.setup_seconds,
            totals: self.totals(),
            config: &self.config,
            launches: &self.launches,
        };
        serde_json::to_string_pretty(&file).expect("every key is a string") + "\n"
    }

    /// Starts a file for [`Self::to_json`], so that a bad path is found before a long run.
    pub fn create_file(path: &Path) -> Result<Output, OutputError> {
        Output::create(path, Self::FORMAT.as_bytes())
    }
}
