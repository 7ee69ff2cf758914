//! A checkpoint, and its file: a line with the format's name and version, and then JSON in gzip,
//! which brings its own checksum.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde::{Deserialize, Serialize};
use tesla_support::output::{Output, OutputError};

use super::changes::Changes;
use super::{CheckpointError, Waiting};
use crate::driver::board::BoardState;

const FORMAT: &str = "tesla-checkpoint";
/// Goes up when an older file can no longer be read as it was meant.
const VERSION: u32 = 1;

/// A moment in a run, and what it takes to get a host program back there.
pub struct Checkpoint {
    pub(super) path: PathBuf,
    pub(super) saved: Saved<Time>,
    /// None if it is not laid out as this build's is.
    pub(super) board: Option<BoardState>,
}

/// The file's JSON.
#[derive(Serialize, Deserialize)]
pub(super) struct Saved<Board> {
    pub config: serde_json::Value,
    /// The launches before `launches`, which ran on the model.
    #[serde(default)]
    pub fast_forwarded: usize,
    /// The last one is still running.
    pub launches: Vec<Record>,
    pub wait: Waiting,
    pub board: Board,
}

/// The part of a board's state that every build can read.
#[derive(Deserialize)]
pub(super) struct Time {
    /// In picoseconds.
    pub time: u64,
}

/// What a launch has done.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    /// A checksum of its registers and of all memory, as it began.
    pub start: u32,
    /// When that was, in shader cycles from power-up.
    pub cycle: u64,
    pub changes: Changes,
    /// Its cycles and its counters, once it has ended.
    pub counts: Vec<Option<u64>>,
    /// The same for each launch that started together with it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<Vec<Option<u64>>>,
}

impl Record {
    /// The launches that it stands for.
    pub fn launches(&self) -> usize {
        1 + self.beside.len()
    }
}

impl Checkpoint {
    /// Starts a file for a checkpoint, so that a bad path is found before a long run.
    pub fn create_file(path: &Path) -> Result<Output, OutputError> {
        Output::create(path, FORMAT.as_bytes())
    }

    /// Reads a file, and refuses one that is damaged or of another version.
    pub fn read(path: &Path) -> Result<Self, CheckpointError> {
        let refuse = |cause: String| CheckpointError::Refused { path: path.into(), cause };
        let unreadable = |error: io::Error| refuse(format!("it cannot be read: {error}"));
        let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
        let mut line = vec![];
        file.by_ref().take(64).read_until(b'\n', &mut line).map_err(unreadable)?;
        let line = String::from_utf8_lossy(&line);
        match line.strip_prefix(FORMAT).and_then(|version| version.trim().parse::<u32>().ok()) {
            Some(VERSION) => {}
            Some(other) => {
                return Err(refuse(format!("it has version {other}, and only {VERSION} is known")));
            }
            None => return Err(refuse("it is no checkpoint".into())),
        }
        let mut packed = vec![];
        file.read_to_end(&mut packed).map_err(unreadable)?;
        // As a stream, since a small file can unpack to more than memory holds.
        let unpack = || BufReader::new(GzDecoder::new(&packed[..]));
        let mut json = unpack();
        let saved: Saved<Time> = serde_json::from_reader(&mut json).map_err(|error| {
            let checked = io::copy(&mut json, &mut io::sink());
            refuse(match checked {
                Err(damage) => format!("it is damaged: {damage}"),
                Ok(_) if error.is_io() => format!("it is damaged: {error}"),
                Ok(_) => format!("it is not what this build writes: {error}"),
            })
        })?;
        if saved.launches.is_empty() {
            return Err(refuse("it has no launch".into()));
        }
        #[derive(Deserialize)]
        struct Whole {
            board: BoardState,
        }
        let board = serde_json::from_reader(unpack()).ok().map(|Whole { board }| board);
        Ok(Self { path: path.into(), saved, board })
    }

    pub(super) fn refuse(&self, cause: impl ToString) -> CheckpointError {
        CheckpointError::Refused { path: self.path.clone(), cause: cause.to_string() }
    }
}

impl Saved<BoardState> {
    pub fn write(&self, file: Output) -> Result<(), OutputError> {
        let bytes = || -> io::Result<Vec<u8>> {
            let head = format!("{FORMAT} {VERSION}\n").into_bytes();
            let mut json = BufWriter::new(GzEncoder::new(head, Compression::fast()));
            serde_json::to_writer(&mut json, self)?;
            json.flush()?;
            json.into_inner()?.finish()
        };
        file.finish_with(&bytes().expect("nothing fails that is written to memory"))
    }
}
