//! Reads an FST file with the `fst-reader` crate.
//!
//! The crate trusts its input. So the file is first checked for how far it is whole, and the crate
//! sees only that part; a panic on what the checks cannot see becomes an error.

mod blocks;
mod excerpt;

use std::cell::Cell;
use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::Once;

use fst_reader::{
    FstFilter, FstHierarchyEntry, FstReader, FstScopeType, FstSignalHandle, FstSignalValue,
    FstVarType,
};

use super::signals::Declarations;
use super::{Contents, Form, MAX_WIDTH, Signal, Source, Timescale, Track, too_wide};
pub use blocks::is_start;
use excerpt::Excerpt;

pub struct Reader(FstReader<BufReader<Excerpt>>);

/// The changes of some signals.
pub struct Loaded<'a> {
    pub tracks: HashMap<usize, Rc<Track>>,
    /// The first value that its signal cannot have: its time, and that signal's name.
    pub odd: Option<(u64, &'a str)>,
}

pub(super) fn read(file: File) -> Result<Contents, String> {
    let (whole, damage) = blocks::whole_part(file)?;
    let mut reader = guarded(|| FstReader::open_and_read_time_table(BufReader::new(whole)))?;
    let (mut declarations, mut declared) = (Declarations::default(), Ok(()));
    guarded(|| {
        reader.read_hierarchy(|entry| {
            if declared.is_ok() {
                declared = declare(&mut declarations, entry);
            }
        })
    })?;
    declared?;
    let mut times = reader.get_time_table().unwrap_or_default().to_vec();
    if !times.is_sorted() {
        return Err("the file is damaged: its times go back".into());
    }
    times.dedup();
    let timescale = Timescale::of_exponent(reader.get_header().timescale_exponent);
    let source = Source::Fst(Box::new(Reader(reader)));
    Ok(Contents { signals: declarations.signals, timescale, times, source, oddities: None, damage })
}

fn declare(declarations: &mut Declarations, entry: FstHierarchyEntry) -> Result<(), String> {
    match entry {
        FstHierarchyEntry::Scope { tpe, name, .. } => {
            declarations.enter(&name, tpe == FstScopeType::SvArray)?;
        }
        FstHierarchyEntry::UpScope => declarations.leave()?,
        FstHierarchyEntry::Var { tpe, name, length, handle, .. } => {
            let form = match tpe {
                FstVarType::GenericString => Form::Text,
                FstVarType::Event => Form::Bits(0),
                _ if tpe.is_real() => Form::Real,
                _ if length as usize > MAX_WIDTH => return Err(too_wide()),
                _ => Form::Bits(length as usize),
            };
            declarations.variable(&name, form, handle.get_index())?;
        }
        FstHierarchyEntry::EnumTable { handle, mapping, .. } => {
            declarations.table(handle, mapping.iter().map(|(code, name)| (&**name, &**code)));
        }
        FstHierarchyEntry::EnumTableRef { handle } => declarations.use_table(handle),
        _ => {}
    }
    Ok(())
}

impl Reader {
    pub fn load<'a>(&mut self, signals: &[&'a Signal]) -> Result<Loaded<'a>, String> {
        let mut wanted = HashMap::new();
        for &signal in signals {
            let part = |&(track, width)| (track, (signal, width, Track::default()));
            wanted.extend(signal.parts.iter().map(part));
        }
        let handles = wanted.keys().map(|&track| FstSignalHandle::from_index(track)).collect();
        let mut odd = None;
        let change = |time, handle: FstSignalHandle, value: FstSignalValue<'_>| {
            let (signal, width, track) = wanted.get_mut(&handle.get_index()).ok_or(())?;
            match (value, signal.form) {
                (FstSignalValue::Real(real), _) => track.real(time, real),
                // Each byte is a character, as in VHDL.
                (FstSignalValue::String(bytes), Form::Text) => {
                    track.text(time, &bytes.iter().copied().map(char::from).collect::<String>());
                }
                (FstSignalValue::String(digits), _) => {
                    if !track.bits(time, digits, *width) {
                        odd.get_or_insert((time, signal.name.as_str()));
                    }
                }
            }
            Ok::<_, ()>(())
        };
        if !signals.is_empty() {
            guarded(|| self.0.read_signals(&FstFilter::filter_signals(handles), change))?;
        }
        let tracks = wanted.into_iter().map(|(index, (.., track))| (index, Rc::new(track)));
        Ok(Loaded { tracks: tracks.collect(), odd })
    }
}

/// Calls into the crate. Its panics are caught, and only those are kept from standard error.
fn guarded<T, E>(work: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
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
    let value = outcome.ok().and_then(Result::ok);
    value.ok_or("the file is damaged: its contents cannot be decoded".into())
}
