//! The host's side of the chip: a [`Device`] holds memory and runs kernels, on any engine or
//! on a board.

mod board;
mod checkpoint;
mod chip;
mod commands;
mod error;
mod kind;
mod launch;
mod model;
mod observer;
mod remote;
mod rtl;
mod stats;
mod workload;

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use tesla_engine::Engine;
use tesla_hw::catalog;
use tesla_isa::{Config, Kernel};
use tesla_model::Threads;
use tesla_support::output::Output;
use tesla_waveforms::report::Report;

use board::Board;
pub use board::clocks;
use checkpoint::Journal;
pub use checkpoint::{Checkpoint, CheckpointError, Moment};
use chip::{Chip, Job, Loaded};
pub use commands::COMMAND_BUFFER;
pub use error::{
    DeviceError, FaultReport, Hang, LaunchError, LiveWarp, Location, ThreadFault, Transaction,
};
pub use kind::DeviceKind;
pub use launch::{Concurrent, Launch};
pub use observer::{Beginning, Observer, Rerun};
use remote::Remote;
use rtl::Run;
pub use stats::{Counts, LaunchStats, Stats};
pub use workload::Workload;

use crate::trace::{Plan, Remark, Window};
pub use tesla_model::memory::{Memory, MemoryError};
pub use tesla_model::sanitizer;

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
#[derive(Default)]
struct Watch {
    watchdog: u64,
    interrupt: Arc<AtomicBool>,
    progress: Option<ProgressCallback>,
    journal: Journal,
    observers: Vec<Box<dyn Observer>>,
}

impl Watch {
    fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    fn has_expired(&self, shader_cycles: u64) -> bool {
        (1..=shader_cycles).contains(&self.watchdog)
    }
}

/// A GPU with its memory. It stays usable after any launch that fails.
pub struct Device {
    /// The simulated chip. With neither this nor `remote`, the model runs the kernels.
    board: Option<Board>,
    remote: Option<Remote>,
    memory: Memory,
    threads: Threads,
    /// The next launches, which the model runs in the chip's place.
    to_fast_forward: usize,
    watch: Watch,
    stats: Stats,
}

impl Device {
    /// The shader cycles that a launch may take, unless [`Self::set_watchdog`] says otherwise.
    pub const DEFAULT_WATCHDOG: u64 = 20_000_000;

    /// Builds the GPU that `config` describes.
    pub fn new(config: &Config, kind: DeviceKind) -> Result<Self, DeviceError> {
        Self::with_threads(config, kind, 1)
    }

    /// The same, simulated on up to so many threads. They change no result.
    pub fn with_threads(
        config: &Config,
        kind: DeviceKind,
        threads: usize,
    ) -> Result<Self, DeviceError> {
        let began = Instant::now();
        config.validate().map_err(|error| DeviceError::Config(error.to_string()))?;
        let engine = match kind {
            DeviceKind::Rtl(kind) => {
                Some(Engine::with_threads(kind, catalog::gpu(config), threads)?)
            }
            DeviceKind::Model => None,
            DeviceKind::Board => return Err(DeviceError::Config("a board needs a port".into())),
        };
        let mut device = Self::around(config, engine, began)?;
        device.set_model_threads(threads);
        Ok(device)
    }

    /// A device around an engine that has not been clocked yet, whose top is the GPU that `config`
    /// describes.
    pub fn on_engine(config: &Config, engine: Engine) -> Result<Self, DeviceError> {
        Self::around(config, Some(engine), Instant::now())
    }

    /// The board on a serial port, which must have the GPU that `config` describes.
    pub fn on_port(config: &Config, port: &Path) -> Result<Self, DeviceError> {
        let began = Instant::now();
        let remote = Remote::connect(port, config)?;
        let mut device = Self::around(config, None, began)?;
        device.memory.confine(remote.map);
        (device.remote, device.stats.engine) = (Some(remote), DeviceKind::Board);
        Ok(device)
    }

    fn around(
        config: &Config,
        engine: Option<Engine>,
        began: Instant,
    ) -> Result<Self, DeviceError> {
        let kind = engine.as_ref().map_or(DeviceKind::Model, |engine| engine.kind().into());
        let board = engine.map(|engine| Board::new(config, engine)).transpose()?;
        let memory = Memory::new(config);
        let watch = Watch { watchdog: Self::DEFAULT_WATCHDOG, ..Watch::default() };
        let stats = Stats::new(config, kind, began.elapsed());
        Ok(Self {
            board,
            remote: None,
            memory,
            threads: Threads::new(1),
            to_fast_forward: 0,
            watch,
            stats,
        })
    }

    /// The simulated chip, for what looks inside it.
    fn simulated(&mut self) -> Result<&mut Board, DeviceError> {
        match &self.remote {
            Some(remote) => Err(remote.has_no_signals().into()),
            None => self.board.as_mut().ok_or(DeviceError::NoSignals),
        }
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

    /// Lets the model run kernels on up to so many threads. They change no result.
    pub fn set_model_threads(&mut self, threads: usize) {
        self.threads = Threads::new(threads);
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

    /// Makes the DRAM stall and dawdle at random, as `seed` decides, to test the hardware. The model
    /// has no DRAM.
    pub fn stall_memory(&mut self, seed: u64) {
        self.board.iter_mut().for_each(|board| board.stall_memory(seed));
    }

    /// Runs the next so many launches on the model, while the chip waits in reset. No trace, report,
    /// lock-step check or observer sees them. Call this before starting a trace or a report, whose
    /// windows count these launches too.
    pub fn fast_forward(&mut self, launches: usize) -> Result<(), DeviceError> {
        self.simulated()?;
        if launches > 0 && !self.stats.timed().is_empty() {
            return Err(DeviceError::Config("only a run's start can be fast-forwarded".into()));
        }
        self.to_fast_forward = launches;
        Ok(())
    }

    /// A window as the chip counts launches.
    fn for_chip(&self, window: Window) -> Window {
        Window { launch: window.launch.map(|it| it.saturating_sub(self.to_fast_forward)), ..window }
    }

    /// Traces the launches that follow, as `plan` says. On Verilator, call this before the first.
    pub fn start_trace(&mut self, path: &Path, plan: &Plan) -> Result<(), DeviceError> {
        let began = Instant::now();
        let mut plan = plan.clone();
        plan.window = self.for_chip(plan.window);
        self.simulated()?.start_trace(path, &plan)?;
        if self.stats.launches.is_empty() {
            self.stats.setup_seconds += began.elapsed().as_secs_f64();
        }
        Ok(())
    }

    /// Ends the trace, if there is one. Dropping the device does so too, but cannot tell of an error.
    pub fn finish_trace(&mut self) -> Result<Vec<Remark>, DeviceError> {
        self.board.as_mut().map_or(Ok(vec![]), Board::finish_trace)
    }

    /// Watches the launches that follow, for a report whose timeline is exact from the start of
    /// `window`. `sources` gives a source file's text by its name. On Verilator, call this before
    /// the first launch.
    pub fn start_report(
        &mut self,
        window: Window,
        sources: impl Fn(&str) -> Option<String> + 'static,
    ) -> Result<(), DeviceError> {
        self.watch.journal.require_whole_run()?;
        let (config, window) = (self.config().clone(), self.for_chip(window));
        self.simulated()?.start_report(&config, window, Box::new(sources))
    }

    /// The report, if one was started.
    pub fn finish_report(&mut self) -> Option<Report> {
        Some(self.board.as_mut()?.profiler.take()?.finish(&self.stats.launches))
    }

    /// Runs the model beside the hardware in the launches that follow, and fails at the first
    /// instruction whose path or results differ. On Verilator, call this before the first launch.
    ///
    /// The host must not change memory during a launch.
    pub fn start_lock_step(&mut self) -> Result<(), DeviceError> {
        self.watch.journal.require_whole_run()?;
        let config = self.config().clone();
        self.simulated()?.start_lock_step(&config)
    }

    /// Saves the chip and its DRAM in `file`, as soon as a launch runs at or after the moment. Call
    /// this before the first launch. [`Checkpoint::create_file`] makes the file.
    pub fn plan_checkpoint(&mut self, at: Moment, file: Output) -> Result<(), DeviceError> {
        self.require_fresh_and_fast()?;
        self.watch.journal.record(&self.stats.config, at, file);
        Ok(())
    }

    /// Goes on from a checkpoint. The caller repeats all that it did to the device in the run that took
    /// it, but only what follows the checkpoint is simulated. If the saved state does not fit, all is
    /// simulated, and `notify` is told why. Call this before starting a trace.
    pub fn resume(
        &mut self,
        from: Checkpoint,
        notify: impl Fn(&str) + 'static,
    ) -> Result<(), DeviceError> {
        self.require_fresh_and_fast()?;
        let board = self.board.as_mut().filter(|it| !it.is_watched() && it.shader_cycles() == 0);
        let board = board.ok_or(CheckpointError::Needs("to be resumed before anything else"))?;
        self.watch.journal.resume(&self.stats.config, board, from, Box::new(notify))
    }

    /// The cycle at which the planned checkpoint was taken. Fails if the run never came to that one,
    /// or to the one that it was to resume from.
    pub fn finish_checkpoints(&mut self) -> Result<Option<u64>, DeviceError> {
        Ok(self.board.as_ref().map_or(Ok(None), |board| self.watch.journal.finish(board))?)
    }

    fn require_fresh_and_fast(&self) -> Result<(), CheckpointError> {
        match self.board.as_ref().is_some_and(Board::can_save) {
            false => Err(CheckpointError::Needs("the fast engine")),
            true if self.stats.launches.is_empty() => Ok(()),
            true => Err(CheckpointError::Needs("a device that has had no launch")),
        }
    }

    /// Runs a kernel to its end.
    pub fn launch(&mut self, kernel: &Kernel, launch: &Launch) -> Result<LaunchStats, LaunchError> {
        Ok(self.start_together(&[Concurrent { kernel, launch, constants: &[] }])?.remove(0))
    }

    /// The most launches that run at once. A board, the lock-step check, the sanitizer and an observer
    /// take one at a time.
    pub fn most_together(&self) -> usize {
        let is_followed = self.board.as_ref().is_some_and(Board::is_in_lock_step)
            || self.memory.shadow().is_some()
            || !self.watch.observers.is_empty();
        if is_followed || self.remote.is_some() { 1 } else { self.config().kernels }
    }

    /// Runs kernels at once, [as many as it can](Self::most_together) at a time, until all have ended
    /// or one fails. A failure ends those that run beside it. Those that are fast-forwarded end before
    /// the others start.
    pub fn launch_together(
        &mut self,
        launches: &[Concurrent],
    ) -> Result<Vec<LaunchStats>, LaunchError> {
        let mut figures = vec![];
        let (early, late) = launches.split_at(self.to_fast_forward.min(launches.len()));
        for group in early.chunks(self.most_together()).chain(late.chunks(self.most_together())) {
            figures.extend(self.start_together(group)?);
        }
        Ok(figures)
    }

    fn start_together(&mut self, group: &[Concurrent]) -> Result<Vec<LaunchStats>, LaunchError> {
        let Self { remote, memory, stats, .. } = self;
        // The caller may have put another memory in the place of ours.
        remote.iter().for_each(|remote| memory.confine(remote.map));
        let loaded = launch::load(group, &stats.config, memory)?;
        match self.watch.observers.is_empty() || self.to_fast_forward > 0 {
            true => self.execute(&loaded),
            false => self.execute_observed(&loaded),
        }
    }

    /// Runs what is loaded in memory.
    fn execute(&mut self, launches: &[Loaded]) -> Result<Vec<LaunchStats>, LaunchError> {
        let Self { board, remote, memory, threads, to_fast_forward, watch, stats } = self;
        let job = Job { config: &stats.config, launches };
        let fast_forwarded = *to_fast_forward > 0;
        if fast_forwarded {
            *to_fast_forward -= launches.len();
            watch.journal.fast_forwarded += launches.len();
        }
        let is_observed = !watch.observers.is_empty() && !fast_forwarded;
        let mut board = board.as_mut().filter(|_| !fast_forwarded);
        if let (Some(board), true) = (&mut board, stats.timed().is_empty()) {
            let began = Instant::now();
            board.prepare()?;
            stats.setup_seconds += began.elapsed().as_secs_f64();
        }
        let (counts, outcome) = match (board, remote) {
            (Some(board), _) => checkpoint::launch(board, memory, job, watch)?,
            (None, Some(remote)) => {
                remote.check_constants(memory, &job.first().kernel)?;
                Run { chip: remote, memory, job }.complete(watch)
            }
            (None, None) if job.draws() => commands::run_on_model(job, memory, watch),
            (None, None) => model::run(job, memory, threads, watch, is_observed),
        };
        let mut figures = vec![];
        for (Loaded { kernel, values, blocks_per_sm }, counts) in launches.iter().zip(counts) {
            figures.push(LaunchStats {
                kernel: kernel.name.clone(),
                completed: outcome.is_ok(),
                joins: !figures.is_empty(),
                fast_forwarded,
                grid: [values.grid_x, values.grid_y, values.grid_z],
                block: [values.block_x, values.block_y, values.block_z],
                registers: kernel.registers,
                shared_bytes: values.shared_bytes,
                local_bytes: kernel.local_bytes,
                large_l1: values.large_l1 == 1,
                blocks_per_sm: *blocks_per_sm,
                counts,
            });
        }
        stats.launches.extend_from_slice(&figures);
        outcome.map(|()| figures)
    }

    /// The figures of every launch that has run, to its end or not.
    pub fn stats(&self) -> &Stats {
        &self.stats
    }
}
