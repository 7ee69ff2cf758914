//! Opens VCD and FST files with wellen.
//!
//! wellen trusts its input. So each format is first checked for how far it is whole, and wellen
//! sees only that part; a panic on what the checks cannot see becomes an error.

mod excerpt;
mod fst;
mod names;
mod time;
mod value;
mod vcd;
mod wave;

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek};
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::rc::Rc;
use std::sync::Once;

use wellen::{Hierarchy, LoadOptions, ScopeRef, SignalSource, viewers};

use crate::query::{Result, WaveError};

pub(crate) use names::{Names, Signal, shared_scope};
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
    pub(crate) names: Names,
    pub(crate) timescale: Timescale,
    warning: Option<String>,
    times: Rc<[u64]>,
    hierarchy: Hierarchy,
    source: SignalSource,
}

/// The part of a file that is whole.
struct Whole {
    contents: excerpt::Excerpt,
    /// What is wrong after it, if there is more.
    damage: Option<String>,
}

impl Waveform {
    /// Opens a file, whose contents tell its format. See [`Self::warning`] for a damaged one.
    pub fn open(path: &Path) -> Result<Self> {
        let file = path.display().to_string();
        let refuse = |cause: String| WaveError::new(format!("{file}: {cause}"));
        let Whole { contents, damage } = whole_part(path).map_err(refuse)?;
        let options = LoadOptions { multi_thread: false, ..LoadOptions::default() };
        let read_header = || viewers::read_header(BufReader::new(contents), &options);
        let viewers::HeaderResult { hierarchy, body, .. } = guarded(read_header).map_err(refuse)?;
        if guarded(|| Ok(depth(&hierarchy))).map_err(refuse)? > MAX_DEPTH {
            return Err(refuse(too_deep()));
        }
        let names = guarded(|| Ok(Names::new(&hierarchy))).map_err(refuse)?;
        if let Some(signal) = names.signals.iter().find(|signal| signal.width() > MAX_WIDTH) {
            return Err(refuse(format!("`{}` has more than {MAX_WIDTH} bits", signal.name)));
        }
        let body = guarded(|| viewers::read_body(body, &hierarchy, None)).map_err(refuse)?;
        if !body.time_table.is_sorted() {
            return Err(refuse("the file is damaged: its times go back".into()));
        }
        let timescale = Timescale::new(hierarchy.timescale());
        let warning = damage.map(|damage| match body.time_table.last() {
            Some(&end) => format!("{file}: {damage}; it is read up to {}", timescale.show(end)),
            None => format!("{file}: {damage}; no values come before that"),
        });
        let (times, source) = (body.time_table.into(), body.source);
        Ok(Self { file, names, timescale, warning, times, hierarchy, source })
    }

    /// Says so if the file is cut short or damaged, and only its start was read.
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
        let signals = || signals.iter().map(|&index| &self.names.signals[index]);
        // wellen cannot load from a file that has no times.
        let ids = signals().map(|signal| signal.id).filter(|_| !self.times.is_empty());
        let ids: Vec<_> = ids.collect();
        let mut loaded = vec![];
        if !ids.is_empty() {
            let load = || Ok(self.source.load_signals(&ids, &self.hierarchy, false));
            loaded = guarded(load).map_err(|cause| self.error(cause))?;
        }
        let loaded: HashMap<_, _> =
            loaded.into_iter().map(|changes| (changes.signal_ref(), Rc::new(changes))).collect();
        let wave = |signal: &Signal| {
            Wave::new(signal.clone(), loaded.get(&signal.id).cloned(), self.times.clone())
        };
        Ok(signals().map(wave).collect())
    }
}

fn whole_part(path: &Path) -> Result<Whole, String> {
    let unreadable = |error| format!("cannot read it: {error}");
    // Opening a pipe would wait for its writer.
    if !fs::metadata(path).map_err(unreadable)?.is_file() {
        return Err("a trace has to be a plain file".into());
    }
    let (mut file, mut head) = (File::open(path).map_err(unreadable)?, vec![]);
    file.by_ref().take(4096).read_to_end(&mut head).map_err(unreadable)?;
    file.rewind().map_err(unreadable)?;
    if head.is_empty() {
        Err("the file is empty".into())
    } else if let Some(start) = vcd::start(&head) {
        vcd::whole_part(file, start)
    } else if fst::is_start(&head) {
        fst::whole_part(file)
    } else if head.starts_with(b"\x1f\x8b") {
        Err("the file is compressed: unpack it with gunzip".into())
    } else if matches!(head[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        Err("the file is in UTF-16: save it as UTF-8".into())
    } else {
        Err("this is neither a VCD nor an FST file".into())
    }
}

/// The number of scopes around the innermost.
fn depth(hierarchy: &Hierarchy) -> usize {
    let inside = |level: &Vec<ScopeRef>| {
        Some(level.iter().flat_map(|&scope| hierarchy[scope].scopes(hierarchy)).collect())
    };
    let levels = std::iter::successors(Some(hierarchy.scopes().collect()), inside);
    levels.take_while(|level| !level.is_empty()).count()
}

fn too_deep() -> String {
    format!("scopes are nested more than {MAX_DEPTH} deep")
}

/// Calls into wellen. Its panics are caught, and only those are kept from standard error.
fn guarded<T>(work: impl FnOnce() -> wellen::Result<T>) -> Result<T, String> {
    thread_local!(static GUARDED: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !GUARDED.get() {
                usual(info);
            }
        }));
    });
    GUARDED.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    GUARDED.set(false);
    match outcome {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(wellen::WellenError::FailedToLoad(_, cause))) => {
            let cause = value::printable(cause.trim_start_matches("[vcd] "));
            Err(format!("the file is damaged: {cause:.200}"))
        }
        _ => Err("the file is damaged: its contents cannot be decoded".into()),
    }
}
