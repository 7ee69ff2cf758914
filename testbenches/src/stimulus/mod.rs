//! One block by hand: tables of inputs and expected outputs, as `docs/sim.md` describes them.
//!
//! ```
//! use tesla_hw::prelude::*;
//! use tesla_sim::engine::{Engine, EngineKind};
//! use tesla_testbenches::stimulus::Stimulus;
//!
//! let text = "tesla-stimulus 2
//!     | step | push.valid | .data | pop.valid | .data |
//!     |      | 1          | 42    | 0         |       |
//!     | wait | 0          |       | 1         | 0x2a  |";
//! let mut engine = Engine::new(EngineKind::Fast, Box::new(Fifo::<Core, Word>::new(4)))?;
//! let stimulus = Stimulus::parse("fifo.txt", text)?;
//! assert!(stimulus.bind(&engine)?.play(&mut engine, None)?.mismatches.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assembly;
mod bind;
mod grid;
mod migrate;
mod pins;
mod play;
mod recording;
mod syntax;
#[cfg(test)]
mod tests;
mod value;
mod waves;

pub use bind::Script;
pub(crate) use pins::{Pin, Role};
pub use play::Played;
pub(crate) use recording::Recorder;
pub use syntax::Stimulus;
pub(crate) use value::show_words;
pub use waves::Waves;

/// A short scenario that shows what a block of the catalog does, and checks it: the file
/// `stimuli/BLOCK.txt`.
pub fn example(block: &str) -> Option<&'static str> {
    const EXAMPLES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));
    EXAMPLES.iter().find(|example| example.0 == block).map(|example| example.1)
}

/// The first words of every table. The format's version follows.
pub(crate) const MARK: &str = "tesla-stimulus";
/// That version.
pub(crate) const VERSION: u32 = 2;

/// The bits of one leaf of a signal, as little-endian words.
pub(crate) type Words = Vec<u64>;

/// What is wrong, with the part of the source that it is about.
type Located<'a> = (&'a str, String);
