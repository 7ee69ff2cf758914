//! What the sanitizer reports.

use std::fmt::{self, Display};

/// The kinds of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Problem {
    /// An access outside every allocation, shared array or stack frame.
    OutOfBounds,
    /// An access to an allocation that has been freed.
    UseAfterFree,
    /// A free of what is no allocation, or is free already.
    BadFree,
    /// A read of what was never written.
    Unwritten,
    /// Two accesses that nothing orders, of which one writes.
    Race,
    /// A barrier that some threads miss.
    MissedBarrier,
    /// A `_sync` function that some threads of its mask miss, or whose mask is wrong.
    MissedSync,
    /// An allocation that is never freed.
    Leak,
}

/// One thread's part in a finding.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Party {
    /// What it does, as in "reads".
    pub verb: &'static str,
    /// Its block's x, y and z.
    pub block: [u32; 3],
    /// Its own.
    pub thread: [u32; 3],
    /// The source file and line, or else the pc.
    pub place: String,
}

/// A bug, with all its repeats.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub problem: Problem,
    /// It may be meant, and fails nothing.
    pub is_note: bool,
    /// What it is, in a few words.
    pub title: String,
    /// The kernel, or none for the host's code.
    pub kernel: Option<String>,
    /// The threads of its first occurrence, in the order in which they came.
    pub parties: Vec<Party>,
    /// Further lines: the memory concerned, and why it matters.
    pub details: Vec<String>,
    /// How often it occurred.
    pub count: u64,
}

impl Finding {
    pub(super) fn new(problem: Problem, title: impl Into<String>, details: Vec<String>) -> Self {
        let (title, parties) = (title.into(), Vec::new());
        Self { problem, is_note: false, title, kernel: None, parties, details, count: 1 }
    }

    /// Whether both are one bug: the same problem at the same source lines, or in the host's code
    /// with the same words.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        let is_within = |a: &Self, b: &Self| {
            a.parties.iter().all(|it| b.parties.iter().any(|other| other.place == it.place))
        };
        (self.problem, &self.kernel) == (other.problem, &other.kernel)
            && (self.problem == Problem::Race || self.title == other.title)
            && is_within(self, other)
            && is_within(other, self)
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", if self.is_note { "note" } else { "error" }, self.title)?;
        if let Some(kernel) = &self.kernel {
            write!(out, ", in kernel `{kernel}`")?;
        }
        for Party { verb, block: [bx, by, bz], thread: [x, y, z], place } in &self.parties {
            write!(out, "\n  {place}: thread ({x},{y},{z}) of block ({bx},{by},{bz}) {verb}")?;
        }
        self.details.iter().try_for_each(|line| write!(out, "\n  {line}"))?;
        if self.count > 1 {
            write!(out, "\n  This is the first of {} like it.", self.count)
        } else {
            Ok(())
        }
    }
}
