//! How the bridge reaches a word. It makes one access at a time, and each gets one answer.

use tesla_hdl::prelude::*;

/// A read or write of a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Access {
    /// A write, not a read.
    pub write: bool,
    /// The word's first byte. The two lowest bits are ignored.
    pub address: Word,
    /// What to write.
    pub data: Word,
}

/// The outcome of an [`Access`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Answer {
    /// It was refused, and had no effect.
    pub refused: bool,
    /// What was read.
    pub data: Word,
}
