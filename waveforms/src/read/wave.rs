//! One signal's values over time.

use std::iter::Peekable;
use std::rc::Rc;

use super::track::{Changes, Track};
use super::{Form, Signal, Value};

pub struct Wave {
    pub signal: Signal,
    /// One for each of the signal's parts.
    tracks: Vec<Rc<Track>>,
    /// The file's last time, if it has any. A damaged file may have changes after it.
    end: Option<u64>,
}

impl Wave {
    pub(super) fn new(signal: Signal, tracks: Vec<Rc<Track>>, end: Option<u64>) -> Self {
        Self { signal, tracks, end }
    }

    /// A cursor before the first change.
    pub fn cursor(&self) -> Cursor<'_> {
        let parts = self.tracks.iter().map(|track| track.changes().peekable()).collect();
        Cursor { signal: &self.signal, value: Value::Unknown, parts, end: self.end }
    }
}

/// Walks forward along a wave. Of several changes at one time, only the last counts.
pub struct Cursor<'a> {
    pub signal: &'a Signal,
    pub value: Value,
    parts: Vec<Peekable<Changes<'a>>>,
    end: Option<u64>,
}

impl Cursor<'_> {
    /// The next time at which the file gives a value, which may be the same one.
    pub fn next_time(&mut self) -> Option<u64> {
        let next = self.parts.iter_mut().filter_map(|changes| Some(changes.peek()?.0)).min();
        next.filter(|&time| Some(time) <= self.end)
    }

    /// Takes the value that holds from `time` on.
    pub fn advance(&mut self, time: u64) -> &Value {
        // An event does not last.
        if self.value == Value::Event {
            self.value = Value::Unknown;
        }
        let (last, mut offset) = (self.end.min(Some(time)), 0);
        for (changes, &(_, width)) in self.parts.iter_mut().zip(&self.signal.parts) {
            match std::iter::from_fn(|| changes.next_if(|it| Some(it.0) <= last)).last() {
                None => {}
                Some((at, _)) if self.signal.form == Form::Bits(0) && at < time => {}
                Some((_, packed)) if width == self.signal.width() => {
                    self.value = packed.value(self.signal.form);
                }
                Some((_, packed)) => {
                    let part = packed.value(Form::Bits(width)).into_digits(width);
                    let earlier = std::mem::replace(&mut self.value, Value::Unknown);
                    let mut digits = earlier.into_digits(self.signal.width());
                    digits.replace_range(offset..offset + width, &part);
                    if digits.contains(|digit| digit != 'x') {
                        self.value = Value::Bits(digits);
                    }
                }
            }
            offset += width;
        }
        &self.value
    }
}
