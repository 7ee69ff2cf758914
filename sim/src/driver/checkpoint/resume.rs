//! The way back to a checkpoint.
//!
//! Nothing that was saved is used unless the hardware is the same and the launch begins exactly as it
//! did. The board stays untouched until the last of the launches has passed that test, so at the first
//! that fails it, those before can still be simulated after all.

use serde_json::Value;
use tesla_isa::{Config, Kernel};

use super::changes::Changes;
use super::file::Record;
use super::{Checkpoint, CheckpointError, Waiting, checksum, launches_in, to_value};
use crate::driver::board::{Board, BoardState};
use crate::driver::chip::{Chip, Job, Loaded};
use crate::driver::rtl::Run;
use crate::driver::{Counts, DeviceError, LaunchError, Memory, Watch};

/// Tells the user something, at once.
pub type Notify = Box<dyn Fn(&str)>;

/// A checkpoint that the run has not got back to yet.
pub(super) struct Resumption {
    from: Checkpoint,
    notify: Notify,
    /// The jobs that have begun on the chip, and all launches so far.
    jobs: usize,
    launches: usize,
    /// None once the run has to be simulated.
    shortcut: Option<Shortcut>,
}

struct Shortcut {
    /// None if it is of other hardware.
    board: Option<BoardState>,
    skipped: Skipped,
}

/// The launches that were answered from the checkpoint, with all that it takes to simulate them.
#[derive(Default)]
pub(super) struct Skipped {
    launches: Vec<Vec<Loaded>>,
    /// Memory as the first of them began, and as the last did.
    ends: Option<(Memory, Memory)>,
    /// What turns memory at the start of one into that at the start of the next.
    steps: Vec<Changes>,
}

/// What is to become of a launch.
pub(super) enum Course {
    /// It is simulated, after these.
    Simulate(Box<Skipped>),
    /// It had ended. Memory is as it left it.
    Recall(Vec<Counts>),
    /// It was running. The board and memory are as they were.
    Continue(Waiting),
}

impl Resumption {
    /// Refuses a checkpoint that has another value in a field of the configuration. A field that only
    /// one side knows tells of another release, and so of other hardware.
    pub fn new(
        mut from: Checkpoint,
        config: &Config,
        board: &Board,
        notify: Notify,
    ) -> Result<Self, DeviceError> {
        let (ours, theirs) = (to_value(config), &from.saved.config);
        for (key, value) in ours.as_object().into_iter().flatten() {
            if let Some(theirs) = theirs.get(key).filter(|&theirs: &&Value| theirs != value) {
                let cause = format!("it is of another GPU, whose `{key}` is {theirs}, not {value}");
                return Err(from.refuse(cause).into());
            }
        }
        let counted = Counts::default().to_list().len();
        let mut ended = from.saved.launches.iter().rev().skip(1);
        let is_alike = ours == *theirs && ended.all(|record| record.counts.len() == counted);
        let board = match from.board.take() {
            Some(state) if is_alike && board.fits(&state)? => Some(state),
            _ => None,
        };
        let shortcut = Some(Shortcut { board, skipped: Skipped::default() });
        Ok(Self { launches: from.saved.fast_forwarded, from, notify, jobs: 0, shortcut })
    }

    pub fn refuse(&self, cause: impl ToString) -> CheckpointError {
        self.from.refuse(cause)
    }

    /// Refuses a run whose chip starts at another launch than that of the saved run.
    pub fn require_same_start(&self, fast_forwarded: usize) -> Result<(), CheckpointError> {
        match self.from.saved.fast_forwarded {
            saved if saved == fast_forwarded => Ok(()),
            saved => Err(self.refuse(format!(
                "its run fast-forwarded {saved} of its launches, and this one {fast_forwarded}: \
                 give the same --fast-forward"
            ))),
        }
    }

    /// Why a run that ends now is not the one that was saved.
    pub fn unreached(&self) -> CheckpointError {
        let (wanted, made) = (self.saved_launch(), self.launches);
        self.refuse(format!("it is in launch {wanted}, and this run had {made}"))
    }

    /// Sees a launch that is loaded in memory.
    pub fn begin_launch(
        &mut self,
        board: &mut Board,
        memory: &mut Memory,
        job: &Job,
    ) -> Result<Course, DeviceError> {
        self.jobs += 1;
        self.launches += job.launches.len();
        let Some(Shortcut { board: state, mut skipped }) = self.shortcut.take() else {
            return Ok(Course::Simulate(Box::default()));
        };
        let record = &self.records()[self.jobs - 1];
        let is_same =
            record.launches() == job.launches.len() && record.start == checksum(job, memory);
        let state = match state {
            Some(state) if is_same => state,
            _ => {
                self.announce(board, state.is_some(), (!is_same).then_some(&job.first().kernel));
                return Ok(Course::Simulate(Box::new(skipped)));
            }
        };
        skipped.push(job, memory);
        record.changes.apply(memory);
        board.launched_at = record.cycle;
        if !self.is_in_last_launch() {
            let lists = [&record.counts].into_iter().chain(&record.beside);
            let counts = lists.map(|list| Counts::from_list(list)).collect();
            self.shortcut = Some(Shortcut { board: Some(state), skipped });
            return Ok(Course::Recall(counts));
        }
        let kernels = skipped.launches.iter().map(|job| job.iter().map(|it| &it.kernel).collect());
        board.restore(&state, self.records().iter().map(|record| record.cycle).zip(kernels))?;
        Ok(Course::Continue(self.from.saved.wait))
    }

    /// Whether the running launch has come as far as the saved one had.
    pub fn has_arrived(&self, board: &Board) -> bool {
        self.is_in_last_launch()
            && board.shader_cycles() - board.launched_at >= self.saved_cycle(board)
    }

    /// Whether the launch that has just ended is the saved one, which has become shorter.
    pub fn ends_early(&self) -> bool {
        if self.is_in_last_launch() {
            let number = self.launches;
            (self.notify)(&format!(
                "launch {number} ended before the saved cycle: going on from its end"
            ));
        }
        self.is_in_last_launch()
    }

    fn records(&self) -> &[Record] {
        &self.from.saved.launches
    }

    fn is_in_last_launch(&self) -> bool {
        self.jobs == self.records().len()
    }

    /// The number of the launch that was running: of several, the last.
    fn saved_launch(&self) -> usize {
        self.from.saved.fast_forwarded + launches_in(self.records())
    }

    /// From the start of the last launch.
    fn saved_cycle(&self, board: &Board) -> u64 {
        let began = self.records().last().map_or(0, |record| record.cycle);
        board.cycle_at(self.from.saved.board.time).saturating_sub(began)
    }

    fn announce(&self, board: &Board, hardware_fits: bool, changed: Option<&Kernel>) {
        let hardware = (!hardware_fits).then(|| "it is of other hardware".to_string());
        let launch = changed.map(|Kernel { name, .. }| {
            format!(
                "launch {}, `{name}`, had other code, shape, arguments or memory",
                self.launches
            )
        });
        let causes = Vec::from_iter(hardware.into_iter().chain(launch)).join(", and ");
        let (path, cycle) = (self.from.path.display(), self.saved_cycle(board));
        (self.notify)(&format!(
            "the state in {path} does not fit, as {causes}: running again to cycle {cycle} of \
             launch {}",
            self.saved_launch()
        ));
    }
}

impl Skipped {
    fn push(&mut self, job: &Job, memory: &Memory) {
        self.launches.push(job.launches.to_vec());
        let (_, last) = self.ends.get_or_insert_with(|| (memory.clone(), memory.clone()));
        let step = Changes::between(last, memory);
        step.apply(last);
        self.steps.push(step);
    }

    /// Brings the chip, its caches and its time to where the launches would have left them.
    pub fn simulate(
        self,
        board: &mut Board,
        config: &Config,
        watch: &mut Watch,
    ) -> Result<(), LaunchError> {
        let Some((mut start, _)) = self.ends else { return Ok(()) };
        for (launches, step) in self.launches.iter().zip(&self.steps) {
            step.apply(&mut start);
            let job = Job { config, launches };
            Run { chip: board, memory: &mut start.clone(), job }.complete(watch).1?;
        }
        Ok(())
    }
}
