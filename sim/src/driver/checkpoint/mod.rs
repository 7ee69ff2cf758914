//! Checkpoints: the chip and its DRAM at one moment of a run, from which another run goes on.
//!
//! The host program cannot be saved, so it runs again from its start. Each launch that had ended is
//! answered at once with what it did to memory, and the one that was running goes on. A checksum of
//! every launch's registers and memory shows that the program is doing the same as before.

mod changes;
mod file;

use std::hash::Hash;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tesla_isa::host::{LaunchRegister, LaunchValues};
use tesla_isa::output::{Output, OutputError};
use tesla_isa::{Config, Kernel};

use super::board::Board;
use super::chip::Chip;
use super::{Counts, DeviceError, Memory};
use changes::Changes;
pub use file::Checkpoint;
use file::Record;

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
    recording: Option<Recording>,
    /// What became of the recording: the cycle of the checkpoint, or why there is none.
    outcome: Option<Result<u64, String>>,
    /// A checkpoint that the run has not got back to yet.
    resuming: Option<Checkpoint>,
    resumed: Option<Waiting>,
    /// The launches that have begun.
    launches: usize,
}

struct Recording {
    at: Moment,
    file: Output,
    config: Value,
    ended: Vec<Record>,
    /// The present launch's checksum, and the memory that it began with.
    start: Option<(u32, Memory)>,
}

impl Journal {
    pub fn record(&mut self, config: &Config, at: Moment, file: Output) {
        self.recording =
            Some(Recording { at, file, config: to_value(config), ended: vec![], start: None });
    }

    /// Puts the board as it was, to stay so until the launches have caught up.
    pub fn resume(
        &mut self,
        config: &Config,
        board: &mut Board,
        from: Checkpoint,
    ) -> Result<(), CheckpointError> {
        let ours = to_value(config);
        let mut fields = ours.as_object().into_iter().flatten();
        if let Some((key, value)) = fields.find(|(key, value)| from.config[key] != **value) {
            let theirs = &from.config[key];
            return Err(from
                .refuse(format!("it is of another GPU, whose `{key}` is {theirs}, not {value}")));
        }
        board.restore(&from.board).map_err(|error| from.refuse(error))?;
        self.resuming = Some(from);
        Ok(())
    }

    /// Refuses what cannot begin in the middle of a launch, if that is where this run will.
    pub fn require_whole_run(&self) -> Result<(), CheckpointError> {
        let refusal =
            |from: &Checkpoint| from.refuse("a report or a lock-step check needs the whole run");
        self.resuming.as_ref().map(refusal).map_or(Ok(()), Err)
    }

    /// Sees a launch that is loaded in memory. If that had ended before the checkpoint, gives what
    /// it counted, and leaves memory as it did.
    pub fn begin_launch(
        &mut self,
        board: &mut Board,
        memory: &mut Memory,
        kernel: &Kernel,
        values: &LaunchValues,
    ) -> Result<Option<Counts>, DeviceError> {
        if self.recording.is_none() && self.resuming.is_none() {
            return Ok(None);
        }
        let start = checksum(values, memory);
        self.recording.iter_mut().for_each(|it| it.start = Some((start, memory.clone())));
        let Some(checkpoint) = &self.resuming else { return Ok(None) };
        let (record, number) = (&checkpoint.launches[self.launches], self.launches + 1);
        if record.start != start {
            let (name, what) = (&kernel.name, "another kernel, shape, arguments or memory");
            let cause = format!("it is of another program: launch {number}, `{name}`, had {what}");
            return Err(checkpoint.refuse(cause).into());
        }
        record.changes.apply(memory);
        self.launches = number;
        let has_ended = number < checkpoint.launches.len();
        board.recall_launch(record.cycle, kernel, has_ended);
        if has_ended {
            return Ok(Some(Counts::from_list(&record.counts)));
        }
        self.resumed = self.resuming.take().map(|checkpoint| checkpoint.wait);
        Ok(None)
    }

    /// The wait to go on with, if the launch that has just begun is the checkpoint's.
    pub fn take_resumed(&mut self) -> Option<Waiting> {
        self.resumed.take()
    }

    /// Takes the checkpoint if it is due. The host must have no access under way.
    #[inline]
    pub fn pass(
        &mut self,
        board: &Board,
        memory: &Memory,
        wait: Waiting,
    ) -> Result<(), DeviceError> {
        let Some(mut recording) = self.recording.take_if(|it| it.is_due(board)) else {
            return Ok(());
        };
        recording.note(board, memory, vec![]);
        let Recording { file, config, ended: launches, .. } = recording;
        let checkpoint =
            Checkpoint { path: PathBuf::new(), config, launches, wait, board: board.save()? };
        checkpoint.write(file).map_err(CheckpointError::from)?;
        self.outcome = Some(Ok(board.shader_cycles()));
        Ok(())
    }

    /// `counts` is None if the launch failed.
    pub fn end_launch(&mut self, board: &Board, memory: &Memory, counts: Option<&Counts>) {
        match (&mut self.recording, counts) {
            (Some(recording), Some(counts)) => recording.note(board, memory, counts.to_list()),
            (Some(recording), None) => {
                let (number, cycle) = (recording.ended.len() + 1, board.shader_cycles());
                self.outcome = Some(Err(format!("launch {number} had failed by cycle {cycle}")));
                self.recording = None;
            }
            (None, _) => {}
        }
    }

    /// The cycle of the checkpoint that was taken, if one was asked for.
    pub fn finish(&mut self, board: &Board) -> Result<Option<u64>, CheckpointError> {
        if let Some(checkpoint) = self.resuming.take() {
            let (wanted, made) = (checkpoint.launches.len(), self.launches);
            return Err(
                checkpoint.refuse(format!("it is in launch {wanted}, and this run had {made}"))
            );
        }
        if let Some(Recording { ended, .. }) = self.recording.take() {
            let (launches, cycle) = (ended.len(), board.shader_cycles());
            let cause =
                format!("the run ended before that, with launch {launches} and cycle {cycle}");
            return Err(CheckpointError::Missed(cause));
        }
        self.outcome.take().transpose().map_err(CheckpointError::Missed)
    }
}

impl Recording {
    fn is_due(&self, board: &Board) -> bool {
        let mut starts = self.ended.iter().map(|record| record.cycle).chain([board.launched_at]);
        let origin = self.at.launch.map_or(Some(0), |launch| starts.nth(launch.saturating_sub(1)));
        origin.is_some_and(|origin| board.shader_cycles() >= origin.saturating_add(self.at.cycle))
    }

    fn note(&mut self, board: &Board, memory: &Memory, counts: Vec<Option<u64>>) {
        if let Some((start, before)) = self.start.take() {
            let changes = Changes::between(&before, memory);
            self.ended.push(Record { start, cycle: board.launched_at, changes, counts });
        }
    }
}

fn to_value(config: &Config) -> Value {
    serde_json::to_value(config).expect("every key is a string")
}

fn checksum(values: &LaunchValues, memory: &Memory) -> u32 {
    let mut sum = crc32fast::Hasher::new();
    LaunchRegister::ALL.iter().for_each(|&register| values.get(register).hash(&mut sum));
    for (address, page) in memory.pages().filter(|(_, page)| page.iter().any(|&byte| byte != 0)) {
        address.hash(&mut sum);
        sum.update(page);
    }
    sum.finalize()
}
