//! How an RT core reads its tree through its SM's L1 cache.

use tesla_hdl::prelude::*;

use crate::link::SECTOR_WORDS;

/// The words that one fetch reads: two sectors.
pub const FETCH_WORDS: usize = 2 * SECTOR_WORDS;

/// A read of 64 aligned bytes of global memory. The reader has checked their bounds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fetch {
    /// Any of the bytes.
    pub address: Word,
    /// Comes back with the words.
    pub tag: Bits<8>,
}

/// The answer to a [`Fetch`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fetched {
    /// Its tag.
    pub tag: Bits<8>,
    /// The words, lowest address first.
    pub words: Array<Word, FETCH_WORDS>,
}

/// The way to the L1 cache, as the cache sees it. It is not to be used in a draw.
#[bundle(FetchSocket)]
pub struct FetchPort {
    /// Reads. Any number may be under way.
    pub request: Receiver<Fetch>,
    /// Their answers, in any order.
    pub answer: Signal<Out, Maybe<Fetched>>,
}
