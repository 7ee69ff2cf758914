//! Keeps the recent past of a trace until it is known to be wanted.

use std::collections::VecDeque;

use tesla_support::output::OutputError;

use crate::TraceWriter;

/// The most changes that are kept, however short a time they cover.
const MOST_CHANGES: usize = 4_000_000;

/// A trace that forgets all but its last `span` picoseconds, until it is released.
pub struct History {
    file: Box<dyn TraceWriter>,
    /// `None` once it is released.
    span: Option<u64>,
    /// The values at `start`, by variable, and the changes since.
    base: Vec<Option<Value>>,
    start: u64,
    changes: VecDeque<(u64, usize, Value)>,
}

#[derive(Clone)]
enum Value {
    Bits(Box<[u64]>),
    Text(Box<str>),
}

impl History {
    /// Stands in front of `file`. With no span it is released from the start.
    pub fn new(file: Box<dyn TraceWriter>, span: Option<u64>) -> Self {
        Self { file, span, base: vec![], start: 0, changes: VecDeque::new() }
    }

    /// The time before which it has forgotten everything.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// Writes what is kept, as of `time`, and from now on everything.
    pub fn release(&mut self, time: u64) -> Result<(), OutputError> {
        self.forget(time);
        self.span = None;
        let (start, base) = (self.start, std::mem::take(&mut self.base));
        let base = base.into_iter().enumerate().filter_map(|(i, value)| Some((start, i, value?)));
        base.chain(self.changes.drain(..)).try_for_each(|(time, variable, value)| match value {
            Value::Bits(words) => self.file.change(time, variable, &words),
            Value::Text(text) => self.file.text(time, variable, &text),
        })
    }

    fn keep(&mut self, time: u64, variable: usize, value: Value) {
        self.changes.push_back((time, variable, value));
        self.forget(time);
    }

    fn forget(&mut self, now: u64) {
        let Some(span) = self.span else { return };
        self.start = self.start.max(now.saturating_sub(span));
        if self.changes.len() > MOST_CHANGES {
            self.start = self.start.max(self.changes[0].0);
        }
        while let Some((_, variable, value)) = self.changes.pop_front_if(|it| it.0 <= self.start) {
            self.base.resize(self.base.len().max(variable + 1), None);
            self.base[variable] = Some(value);
        }
    }
}

impl TraceWriter for History {
    fn change(&mut self, time: u64, variable: usize, words: &[u64]) -> Result<(), OutputError> {
        if self.span.is_none() {
            return self.file.change(time, variable, words);
        }
        self.keep(time, variable, Value::Bits(words.into()));
        Ok(())
    }

    fn text(&mut self, time: u64, variable: usize, text: &str) -> Result<(), OutputError> {
        if self.span.is_none() {
            return self.file.text(time, variable, text);
        }
        self.keep(time, variable, Value::Text(text.into()));
        Ok(())
    }

    fn bytes(&self) -> u64 {
        self.file.bytes()
    }

    fn finish(mut self: Box<Self>, time: u64) -> Result<(), OutputError> {
        self.release(time)?;
        self.file.finish(time)
    }
}
