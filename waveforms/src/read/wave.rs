//! One signal's values over time.

use std::iter::Peekable;
use std::rc::Rc;

use wellen::SignalValueRef;

use super::{Signal, Value};

pub struct Wave {
    pub signal: Signal,
    changes: Option<Rc<wellen::Signal>>,
    times: Rc<[u64]>,
}

impl Wave {
    pub(super) fn new(
        signal: Signal,
        changes: Option<Rc<wellen::Signal>>,
        times: Rc<[u64]>,
    ) -> Self {
        Self { signal, changes, times }
    }

    /// A cursor before the first change.
    pub fn cursor(&self) -> Cursor<'_> {
        let changes = self.changes.iter().flat_map(|changes| changes.iter_changes());
        let changes = changes.map_while(|(at, value)| Some((*self.times.get(at as usize)?, value)));
        let changes: Changes<'_> = Box::new(changes);
        Cursor { signal: &self.signal, value: Value::Unknown, changes: changes.peekable() }
    }
}

type Changes<'a> = Box<dyn Iterator<Item = (u64, SignalValueRef<'a>)> + 'a>;

/// Walks forward along a wave. Of several changes at one time, only the last counts.
pub struct Cursor<'a> {
    pub signal: &'a Signal,
    pub value: Value,
    changes: Peekable<Changes<'a>>,
}

impl Cursor<'_> {
    /// The next time at which the file gives a value, which may be the same one.
    pub fn next_time(&mut self) -> Option<u64> {
        self.changes.peek().map(|(time, _)| *time)
    }

    /// Takes the value that holds from `time` on.
    pub fn advance(&mut self, time: u64) -> &Value {
        let passed = std::iter::from_fn(|| self.changes.next_if(|(at, _)| *at <= time));
        match passed.last() {
            // An event does not last.
            Some((at, SignalValueRef::Event)) if at < time => self.value = Value::Unknown,
            Some((_, value)) => self.value = Value::new(value),
            None if self.value == Value::Event => self.value = Value::Unknown,
            None => {}
        }
        &self.value
    }
}
