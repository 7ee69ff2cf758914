//! Opens VCD and FST files.
//!
//! A file is read as far as it is whole. Within that part, a value that its signal cannot have is
//! unknown, and costs nothing else.

mod fst;
mod signals;
mod time;
mod track;
mod value;
mod vcd;
mod wave;

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::rc::Rc;

use crate::Names;
use crate::query::{Result, WaveError};
use track::Track;

pub(crate) use signals::{Form, Signal};
pub(crate) use time::{Clock, Timescale};
pub(crate) use value::{Radix, Value, printable};
pub(crate) use wave::{Cursor, Wave};

/// The widest signal that is read, in bits.
const MAX_WIDTH: usize = 1 << 20;
/// How deep scopes may nest. Each signal's name spells out all of its own.
const MAX_DEPTH: usize = 500;

/// A VCD or FST file, open for queries.
pub struct Waveform {
    pub(crate) file: String,
    pub(crate) signals: Vec<Signal>,
    pub(crate) names: Names,
    pub(crate) timescale: Timescale,
    /// The rest of the file is lost.
    pub(crate) is_cut: bool,
    warning: Option<String>,
    times: Vec<u64>,
    source: Source,
}

/// The part of a file that is whole.
struct Contents {
    signals: Vec<Signal>,
    timescale: Timescale,
    times: Vec<u64>,
    source: Source,
    /// What is wrong with the values that could not be read, if there are any.
    oddities: Option<String>,
    /// What is wrong after this part, if there is more.
    damage: Option<String>,
}

/// Where the changes are. An FST has an index, so only those that are wanted are read.
enum Source {
    Vcd(Vec<Rc<Track>>),
    Fst(Box<fst::Reader>),
}

impl Waveform {
    /// Opens a file, whose contents tell its format. See [`Self::warning`] for a damaged one.
    pub fn open(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let Contents { signals, timescale, times, source, oddities, damage } =
            read(path).map_err(|cause| WaveError::new(format!("{file}: {cause}")))?;
        let is_cut = damage.is_some();
        let damage = damage.map(|damage| match times.last() {
            Some(&end) => format!("{damage}; it is read up to {}", timescale.show(end)),
            None => format!("{damage}; no values come before that"),
        });
        let faults = oddities.into_iter().chain(damage).reduce(|a, b| format!("{a}; {b}"));
        let warning = faults.map(|faults| format!("{file}: {faults}"));
        let names = Names::new(signals.iter().map(|signal| signal.name.clone()).collect());
        Ok(Self { file, signals, names, timescale, is_cut, warning, times, source })
    }

    /// Says so if the file is cut short or damaged and only its start was read, or if a value could
    /// not be read. In an FST such a value is noticed by the first question about its signal.
    pub fn warning(&self) -> Option<&str> {
        self.warning.as_deref()
    }

    /// Every time that the file mentions, in order.
    pub(crate) fn times(&self) -> &[u64] {
        &self.times
    }

    pub(crate) fn start(&self) -> u64 {
        self.times.first().copied().unwrap_or(0)
    }

    pub(crate) fn end(&self) -> u64 {
        self.times.last().copied().unwrap_or(0)
    }

    pub(crate) fn error(&self, cause: impl Display) -> WaveError {
        WaveError::new(format!("{}: {cause}", self.file))
    }

    /// The waves of these indices into the signals.
    pub(crate) fn load(&mut self, signals: &[usize]) -> Result<Vec<Wave>> {
        let signals: Vec<_> = signals.iter().map(|&index| &self.signals[index]).collect();
        let loaded;
        let track: &dyn Fn(usize) -> Rc<Track> = match &mut self.source {
            Source::Vcd(tracks) => &|track| tracks[track].clone(),
            Source::Fst(reader) => {
                let failed = |cause| WaveError::new(format!("{}: {cause}", self.file));
                loaded = reader.load(&signals).map_err(failed)?;
                if let Some((time, name)) = loaded.odd {
                    let (file, time) = (&self.file, self.timescale.show(time));
                    self.warning.get_or_insert(format!(
                        "{file}: `{name}` cannot have the value at {time}, which is read as x"
                    ));
                }
                &|track| loaded.tracks[&track].clone()
            }
        };
        let wave = |signal: &&Signal| {
            let tracks = signal.parts.iter().map(|part| track(part.0)).collect();
            Wave::new(Signal::clone(signal), tracks, self.times.last().copied())
        };
        Ok(signals.iter().map(wave).collect())
    }
}

fn read(path: &Path) -> Result<Contents, String> {
    // Opening a pipe would wait for its writer.
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err("a trace has to be a plain file".into());
    }
    let (mut file, mut head) = (File::open(path).map_err(unreadable)?, vec![]);
    file.by_ref().take(4096).read_to_end(&mut head).map_err(unreadable)?;
    file.rewind().map_err(unreadable)?;
    if head.is_empty() {
        Err("the file is empty".into())
    } else if vcd::is_start(&head) {
        vcd::read(file)
    } else if fst::is_start(&head) {
        fst::read(file)
    } else if head.starts_with(b"\x1f\x8b") {
        Err("the file is compressed: unpack it with gunzip".into())
    } else {
        Err("this is neither a VCD nor an FST file".into())
    }
}

fn unreadable(error: io::Error) -> String {
    format!("cannot read it: {error}")
}

fn too_wide() -> String {
    format!("a signal has more than {MAX_WIDTH} bits")
}
