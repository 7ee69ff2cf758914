//! The figures of a run, and `stats.json`.

use std::path::Path;
use std::time::Duration;

use serde::ser::{Serialize, SerializeMap, Serializer};
use tesla_isa::Config;
use tesla_isa::host::Counter;
use tesla_isa::output::{Output, OutputError};

use super::DeviceKind;

/// The value of the key `format`, by which a file of statistics is known.
const FORMAT: &str = "tesla-stats";
/// Goes up when a key changes its meaning or goes away.
const VERSION: u32 = 1;

/// What was counted in one launch, or in several.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Counts {
    /// The chip's own count of shader cycles. The model has none.
    pub shader_cycles: Option<u64>,
    /// Wall time spent stepping the engine.
    pub sim_seconds: f64,
    pub(super) counters: [Option<u64>; Counter::ALL.len()],
}

impl Counts {
    /// A counter's sum over all SMs. The model counts only what does not depend on time.
    pub fn counter(&self, counter: Counter) -> Option<u64> {
        self.counters[counter as usize]
    }

    fn add(&mut self, other: &Self) {
        let add = |sum: &mut Option<u64>, term: Option<u64>| {
            *sum = term.map(|term| term + sum.unwrap_or(0)).or(*sum);
        };
        add(&mut self.shader_cycles, other.shader_cycles);
        self.counters.iter_mut().zip(other.counters).for_each(|(sum, term)| add(sum, term));
        self.sim_seconds += other.sim_seconds;
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("sim_seconds", &self.sim_seconds)?;
        map.serialize_entry("shader_cycles", &self.shader_cycles)?;
        for &counter in Counter::ALL {
            map.serialize_entry(counter.name(), &self.counter(counter))?;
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

impl Stats {
    pub(super) fn new(config: &Config, engine: DeviceKind, setup: Duration) -> Self {
        let setup_seconds = setup.as_secs_f64();
        Self { engine, config: config.clone(), setup_seconds, launches: vec![] }
    }

    /// The sums over all launches.
    pub fn totals(&self) -> Counts {
        let mut totals = Counts::default();
        if self.engine != DeviceKind::Model {
            (totals.shader_cycles, totals.counters) = (Some(0), [Some(0); _]);
        }
        self.launches.iter().for_each(|launch| totals.add(&launch.counts));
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
            format: FORMAT,
            version: VERSION,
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
        Output::create(path, FORMAT.as_bytes())
    }
}
