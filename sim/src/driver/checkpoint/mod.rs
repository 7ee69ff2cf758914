//! Checkpoints: the chip and its DRAM at one moment of a run, from which another run goes on.
//!
//! The host program cannot be saved, so it runs again from its start. Each launch that had ended is
//! answered at once with what it did to memory, and the one that was running goes on. A checksum of
//! every launch's registers and memory shows that the program is doing the same as before. Where it is
//! not, or the hardware has changed, the run is simulated again up to the saved moment.

mod changes;
mod file;
mod resume;

use std::hash::Hash;
use std::iter::repeat_n;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tesla_isa::Config;
use tesla_support::output::{Output, OutputError};

use super::board::Board;
use super::chip::{Chip, Job, Ran};
use super::rtl::Run;
use super::{Counts, DeviceError, Memory, Watch};
use changes::Changes;
pub use file::Checkpoint;
use file::{Record, Saved};
use resume::{Course, Notify, Resumption};

/// Why a checkpoint cannot be taken or used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// The file does not fit this run.
    #[error("cannot resume from {}: {cause}", path.display())]
    Refused {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: String,
    },
    /// The device is not one that can take or use a checkpoint.
    #[error("checkpoints need {0}")]
    Needs(&'static str),
    /// The run never came to the moment.
    #[error("no checkpoint was taken: {0}")]
    Missed(String),
    /// The file cannot be written.
    #[error(transparent)]
    Output(#[from] OutputError),
}

/// A moment of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// The launch from whose start the cycles count, itself counted from 1. None for power-up.
    pub launch: Option<usize>,
    /// Shader cycles.
    pub cycle: u64,
}

/// How far the host is in its wait for a launch to end, in shader cycles.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Waiting {
    pub began: u64,
    pub next_poll: u64,
}

/// Follows a device's launches, to take a checkpoint or to get back to one.
#[derive(Default)]
pub(super) struct Journal {
    /// The launches that the model has run in the chip's place. They count, but leave no record.
    pub fast_forwarded: usize,
    recording: Option<Recording>,
    /// What became of the recording: the cycle of the checkpoint, or why there is none.
    outcome: Option<Result<u64, String>>,
    resuming: Option<Resumption>,
    resumed: Option<Waiting>,
}

struct Recording {
    at: Moment,
    file: Output,
    config: Value,
    ended: Vec<Record>,
    /// The present job's checksum, and the memory that it began with.
    start: Option<(u32, Memory)>,
    /// Its launches.
    running: usize,
}

/// Runs a launch that is loaded in memory, or as much of it as a checkpoint leaves to do.
pub(super) fn launch(
    board: &mut Board,
    memory: &mut Memory,
    job: Job,
    watch: &mut Watch,
) -> Result<Ran, DeviceError> {
    let (counts, outcome) = match watch.journal.begin_launch(board, memory, &job)? {
        Course::Recall(counts) => (counts, Ok(())),
        Course::Continue(wait) => {
            watch.journal.resuming = None;
            watch.journal.resumed = Some(wait);
            Run { chip: board, memory, job }.complete(watch)
        }
        Course::Simulate(skipped) => {
            // The journal has already seen those launches.
            let journal = std::mem::take(&mut watch.journal);
            let caught_up = skipped.simulate(board, job.config, watch);
            watch.journal = journal;
            match caught_up {
                Ok(()) => Run { chip: board, memory, job }.complete(watch),
                failure => (job.no_counts(), failure),
            }
        }
    };
    watch.journal.end_launch(board, memory, outcome.is_ok().then_some(&counts[..]))?;
    Ok((counts, outcome))
}

impl Journal {
    pub fn record(&mut self, config: &Config, at: Moment, file: Output) {
        self.recording = Some(Recording {
            at,
            file,
            config: to_value(config),
            ended: vec![],
            start: None,
            running: 0,
        });
    }

    /// Sets out for a checkpoint. Nothing is traced until the run is there.
    pub fn resume(
        &mut self,
        config: &Config,
        board: &mut Board,
        from: Checkpoint,
        notify: Notify,
    ) -> Result<(), DeviceError> {
        self.resuming = Some(Resumption::new(from, config, board, notify)?);
        board.hold_trace();
        Ok(())
    }

    /// Refuses what cannot begin in the middle of a launch, if that is where this run will.
    pub fn require_whole_run(&self) -> Result<(), CheckpointError> {
        let refusal =
            |it: &Resumption| it.refuse("a report or a lock-step check needs the whole run");
        self.resuming.as_ref().map(refusal).map_or(Ok(()), Err)
    }

    fn begin_launch(
        &mut self,
        board: &mut Board,
        memory: &mut Memory,
        job: &Job,
    ) -> Result<Course, DeviceError> {
        if let Some(recording) = &mut self.recording {
            recording.start = Some((checksum(job, memory), memory.clone()));
            recording.running = job.launches.len();
        }
        match &mut self.resuming {
            Some(resumption) => {
                resumption.require_same_start(self.fast_forwarded)?;
                resumption.begin_launch(board, memory, job)
            }
            None => Ok(Course::Simulate(Box::default())),
        }
    }

    /// The wait to go on with, if the launch that has just begun is the checkpoint's.
    pub fn take_resumed(&mut self) -> Option<Waiting> {
        self.resumed.take()
    }

    /// Arrives at one checkpoint and takes another, if they are due. The host must have no access under way.
    #[inline]
    pub fn pass(
        &mut self,
        board: &mut Board,
        memory: &Memory,
        wait: Waiting,
    ) -> Result<(), DeviceError> {
        if self.resuming.take_if(|it| it.has_arrived(board)).is_some() {
            board.release_trace()?;
        }
        let fast_forwarded = self.fast_forwarded;
        let Some(mut recording) = self.recording.take_if(|it| it.is_due(board, fast_forwarded))
        else {
            return Ok(());
        };
        recording.note(board, memory, vec![vec![]; recording.running]);
        let Recording { file, config, ended: launches, .. } = recording;
        let saved = Saved { config, fast_forwarded, launches, wait, board: board.save()? };
        saved.write(file).map_err(CheckpointError::from)?;
        self.outcome = Some(Ok(board.shader_cycles()));
        Ok(())
    }

    /// `counts` is None if the launch failed.
    fn end_launch(
        &mut self,
        board: &mut Board,
        memory: &Memory,
        counts: Option<&[Counts]>,
    ) -> Result<(), DeviceError> {
        match (&mut self.recording, counts) {
            (Some(recording), Some(counts)) => {
                recording.note(board, memory, counts.iter().map(Counts::to_list).collect());
            }
            (Some(recording), None) => {
                let number = self.fast_forwarded + launches_in(&recording.ended) + 1;
                let cycle = board.shader_cycles();
                self.outcome = Some(Err(format!("launch {number} had failed by cycle {cycle}")));
                self.recording = None;
            }
            (None, _) => {}
        }
        self.resuming.take_if(|it| it.ends_early()).map_or(Ok(()), |_| board.release_trace())
    }

    /// The cycle of the checkpoint that was taken, if one was asked for.
    pub fn finish(&mut self, board: &Board) -> Result<Option<u64>, CheckpointError> {
        if let Some(resumption) = self.resuming.take() {
            resumption.require_same_start(self.fast_forwarded)?;
            return Err(resumption.unreached());
        }
        if let Some(Recording { ended, .. }) = self.recording.take() {
            let (launches, cycle) =
                (self.fast_forwarded + launches_in(&ended), board.shader_cycles());
            let cause =
                format!("the run ended before that, with launch {launches} and cycle {cycle}");
            return Err(CheckpointError::Missed(cause));
        }
        self.outcome.take().transpose().map_err(CheckpointError::Missed)
    }
}

impl Recording {
    fn is_due(&self, board: &Board, fast_forwarded: usize) -> bool {
        let ended = self.ended.iter().flat_map(|it| repeat_n(it.cycle, it.launches()));
        let mut starts = ended.chain(repeat_n(board.launched_at, self.running));
        let start =
            |launch: usize| starts.nth(launch.saturating_sub(1).checked_sub(fast_forwarded)?);
        let origin = self.at.launch.map_or(Some(0), start);
        origin.is_some_and(|origin| board.shader_cycles() >= origin.saturating_add(self.at.cycle))
    }

    fn note(&mut self, board: &Board, memory: &Memory, mut beside: Vec<Vec<Option<u64>>>) {
        if let Some((start, before)) = self.start.take() {
            let changes = Changes::between(&before, memory);
            let counts = beside.remove(0);
            self.ended.push(Record { start, cycle: board.launched_at, changes, counts, beside });
        }
    }
}

fn launches_in(records: &[Record]) -> usize {
    records.iter().map(Record::launches).sum()
}

fn to_value(config: &Config) -> Value {
    serde_json::to_value(config).expect("every key is a string")
}

fn checksum(job: &Job, memory: &Memory) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    for launch in job.launches {
        job.registers().for_each(|register| launch.values.get(register).hash(&mut sum));
    }
    for (address, page) in memory.pages().filter(|(_, page)| page.iter().any(|&byte| byte != 0)) {
        address.hash(&mut sum);
        sum.update(page);
    }
    sum.finalize()
}
