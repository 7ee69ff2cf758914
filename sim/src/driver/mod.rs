//! The host's side of the chip: a [`Device`] holds memory and runs kernels, on any engine.

mod error;
mod kind;
mod launch;
mod model;
mod stats;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use tesla_isa::{Config, Kernel};

pub use error::{DeviceError, FaultReport, Hang, LaunchError, LiveWarp, Location, ThreadFault};
pub use kind::DeviceKind;
pub use launch::Launch;
pub use stats::{Counts, LaunchStats, Stats};

pub use crate::memory::{Memory, MemoryError};

/// How far a launch has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// The blocks that have ended.
    pub blocks_done: u64,
    /// The blocks of the grid.
    pub blocks: u64,
    /// Shader cycles since the launch began; the model gives an estimate.
    pub shader_cycles: u64,
}

type ProgressCallback = Box<dyn FnMut(Progress<'_>)>;

/// What watches over a running launch.
struct Watch {
    watchdog: u64,
    interrupt: Arc<AtomicBool>,
    progress: Option<ProgressCallback>,
}

/// A GPU with its memory. It stays usable after any launch that fails.
pub struct Device {
    memory: Memory,
    watch: Watch,
    stats: Stats,
}

impl Device {
    /// The shader cycles that a launch may take, unless [`Self::set_watchdog`] says otherwise.
    pub const DEFAULT_WATCHDOG: u64 = 20_000_000;

    /// Builds the GPU that `config` describes, and takes it out of reset.
    pub fn new(config: &Config, kind: DeviceKind) -> Result<Self, DeviceError> {
        let began = Instant::now();
        config.validate().map_err(|error| DeviceError::Config(error.to_string()))?;
        let memory = Memory::new(config);
        let watch =
            Watch { watchdog: Self::DEFAULT_WATCHDOG, interrupt: Arc::default(), progress: None };
        Ok(Self { memory, watch, stats: Stats::new(config, kind, began.elapsed()) })
    }

    /// What the GPU is made of.
    pub fn config(&self) -> &Config {
        &self.stats.config
    }

    /// The engine that runs it.
    pub fn kind(&self) -> DeviceKind {
        self.stats.engine
    }

    /// Device memory, to read.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Device memory, to allocate and write.
    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.memory
    }

    /// Ends any launch that takes more than `shader_cycles`; 0 sets no limit.
    pub fn set_watchdog(&mut self, shader_cycles: u64) {
        self.watch.watchdog = shader_cycles;
    }

    /// Ends any launch as soon as `flag` is set, as by a signal handler. The device never clears it.
    pub fn set_interrupt(&mut self, flag: Arc<AtomicBool>) {
        self.watch.interrupt = flag;
    }

    /// Calls `callback` often while a launch runs. That has no effect on the launch's timing.
    pub fn set_progress(&mut self, callback: impl FnMut(Progress<'_>) + 'static) {
        self.watch.progress = Some(Box::new(callback));
    }

    /// Runs a kernel to its end.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<LaunchStats, LaunchError> {
        let Self { memory, watch, stats } = self;
        let (config, name) = (&stats.config, || kernel.name.clone());
        let (threads, shared_bytes) = (launch.check(kernel)?, launch.shared_bytes(kernel));
        let blocks_per_sm = config
            .occupancy(threads as usize, kernel.registers as usize, shared_bytes as usize)
            .map_err(|cause| LaunchError::DoesNotFit { kernel: name(), cause: cause.to_string() })?
            .blocks as u32;
        let values = launch.load(kernel, config, memory)?;
        let (counts, outcome) = match stats.engine {
            DeviceKind::Model => model::run(config, kernel, values, blocks_per_sm, memory, watch),
            DeviceKind::Rtl(engine) => {
                let missing = format!("the {engine} engine cannot run kernels yet");
                let missing = crate::engine::EngineError::BadDesign(missing);
                return Err(DeviceError::Engine(missing).into());
            }
        };
        let figures = LaunchStats {
            kernel: name(),
            completed: outcome.is_ok(),
            grid: launch.grid,
            block: launch.block,
            registers: kernel.registers,
            shared_bytes,
            local_bytes: kernel.local_bytes,
            blocks_per_sm,
            counts,
        };
        stats.launches.push(figures.clone());
        outcome.map(|()| figures)
    }

    /// The figures of every launch that has run, to its end or not.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}
