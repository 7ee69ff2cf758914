//! Tells a debugger or a log what each instruction of a launch does, on any engine.

use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tesla_engine::{Engine, EngineKind};
use tesla_hw::catalog;
use tesla_isa::host::LaunchValues;
use tesla_isa::{Config, Kernel};
use tesla_model::record::Record;
use tesla_support::failure::Result as Outcome;

use super::board::{Board, BoardState};
use super::chip::{Chip, Job, Loaded};
use super::rtl::Run;
use super::{Device, DeviceError, Hang, LaunchError, LaunchStats, Memory, Watch};
use crate::trace::{Plan, Remark, Window};

/// Follows a device's launches, which wait while it is being told. A `Break` interrupts the launch.
pub trait Observer {
    /// A launch is loaded, and about to start.
    fn begin(&mut self, launch: &Beginning);
    /// Its next records. On the RTL, their values are those that the hardware wrote to its registers.
    fn records(&mut self, records: Vec<Record>) -> ControlFlow<()>;
    /// It has ended, well or not.
    fn end(&mut self, error: Option<&LaunchError>) -> ControlFlow<()>;
    /// No launch follows.
    fn finish(self: Box<Self>) -> Outcome {
        Ok(())
    }
}

/// A launch that is about to start.
pub struct Beginning<'a> {
    /// Which of the device's launches it is, from 1.
    pub number: usize,
    /// The GPU.
    pub config: &'a Config,
    /// Its kernel.
    pub kernel: &'a Kernel,
    /// Its shape, and its places in memory.
    pub values: LaunchValues,
    /// The memory that it starts with.
    pub memory: &'a Memory,
    loaded: &'a Loaded,
    board: Option<&'a Board>,
}

impl Beginning<'_> {
    /// A copy of the chip and its memory. Only the fast engine gives one.
    pub fn rerun(&self) -> Option<Rerun> {
        let board = self.board.filter(|it| it.can_save())?.save().ok()?;
        let (config, launch) = (self.config.clone(), self.loaded.clone());
        Some(Rerun { config, launch, memory: self.memory.clone_in_launch(), board })
    }
}

/// All that it takes to simulate a launch again, cycle for cycle as the first time.
pub struct Rerun {
    config: Config,
    launch: Loaded,
    memory: Memory,
    board: BoardState,
}

impl Rerun {
    /// Traces these of its cycles, which count from power-up, unless `interrupt` is set first.
    pub fn trace(
        &self,
        path: &Path,
        mut plan: Plan,
        cycles: Range<u64>,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Vec<Remark>, DeviceError> {
        let engine = Engine::with_threads(EngineKind::Fast, catalog::gpu(&self.config), 1)?;
        let mut board = Board::new(&self.config, engine)?;
        plan.window = Window { launch: None, from: cycles.start, to: Some(cycles.end) };
        board.hold_trace();
        board.start_trace(path, &plan)?;
        board.restore(&self.board, std::iter::empty())?;

        let watchdog = cycles.end.saturating_sub(board.shader_cycles()).max(1);
        let job = Job { config: &self.config, launches: std::slice::from_ref(&self.launch) };
        let run = Run { chip: &mut board, memory: &mut self.memory.clone_in_launch(), job };
        run.abandon_at_the_end(&mut Watch { watchdog, interrupt, ..Watch::default() })?;
        board.finish_trace()
    }
}

impl Device {
    /// Tells `observer` of the launches that follow, which then run one at a time. The RTL runs
    /// them in [lock-step](Self::start_lock_step) with the model.
    pub fn observe(&mut self, observer: Box<dyn Observer>) -> Result<(), DeviceError> {
        if self.board.is_some() || self.remote.is_some() {
            self.start_lock_step()?;
            self.simulated()?.start_recording();
        }
        self.watch.observers.push(observer);
        Ok(())
    }

    /// Lets the observers go, and gives the first failure of any.
    pub fn finish_observers(&mut self) -> Outcome {
        let outcomes: Vec<_> = self.watch.observers.drain(..).map(|it| it.finish()).collect();
        outcomes.into_iter().collect()
    }

    /// Runs a launch under the observers' eyes.
    pub(super) fn execute_observed(
        &mut self,
        launches: &[Loaded],
    ) -> Result<Vec<LaunchStats>, LaunchError> {
        let Self { board, memory, watch, stats, .. } = self;
        if let Some(board) = board {
            // A launch does this first anyway, and only then can the board be saved.
            board.prepare()?;
            board.leave_reset(memory)?;
        }
        let loaded = &launches[0];
        let beginning = Beginning {
            number: stats.launches.len() + 1,
            config: &stats.config,
            kernel: &loaded.kernel,
            values: loaded.values,
            memory,
            loaded,
            board: board.as_ref(),
        };
        watch.observers.iter_mut().for_each(|it| it.begin(&beginning));

        let outcome = self.execute(launches);
        self.watch.tell(self.board.as_mut().map_or(vec![], Board::take_records));
        let ends = self.watch.observers.iter_mut().map(|it| it.end(outcome.as_ref().err()));
        if ends.filter(ControlFlow::is_break).count() == 0 {
            return outcome;
        }
        let job = Job { config: &self.stats.config, launches };
        Err(LaunchError::Interrupted(Hang::new(&job, 0, vec![])))
    }
}

impl Watch {
    pub(super) fn tell(&mut self, records: Vec<Record>) {
        if records.is_empty() {
            return;
        }
        let copies = std::iter::repeat_n(records, self.observers.len());
        for (observer, records) in self.observers.iter_mut().zip(copies) {
            if observer.records(records).is_break() {
                self.interrupt.store(true, Ordering::Relaxed);
            }
        }
    }
}
