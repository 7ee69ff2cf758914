//! What every property needs: a seeded runner, typed ports, and drivers for the handshake.
//!
//! A property is a function of a [`Runner`], which chooses the engine, the seed and the effort.
//!
//! ```
//! use proptest::prelude::*;
//! use tesla_hw::prelude::*;
//! use tesla_testbenches::harness::{Outcome, Runner, Sink, Source, Stalls, cycle};
//!
//! fn a_slice_keeps_order(runner: &Runner) -> Outcome {
//!     let cases = (prop::collection::vec(any::<u32>(), 0..20), Stalls::any(), Stalls::any());
//!     runner.check(Slice::<Core, Word>::default(), 8, cases, |bench, (words, early, late)| {
//!         let words: Vec<Word> = words.into_iter().map(u32::to_bits).collect();
//!         let mut source = Source::new(bench, "push", early);
//!         let mut sink = Sink::<Word>::new(bench, "pop", late);
//!         source.extend(words.clone());
//!         for _ in 0..2 * Stalls::LONGEST * (words.len() + 2) {
//!             cycle(bench, &mut [&mut source, &mut sink])?;
//!         }
//!         prop_assert_eq!(sink.received, words);
//!         Ok(())
//!     })
//! }
//! Runner::test(a_slice_keeps_order);
//! ```

mod cases;
mod clocks;
mod evidence;
mod instrument;
pub(crate) mod panics;
mod pipeline;
mod port;
mod registry;
mod run;
mod runner;
mod scoreboard;
mod strategies;
mod stream;
#[cfg(test)]
mod tests;
#[cfg(test)]
mod tutorial;

pub use cases::Share;
pub use clocks::{Clocks, Timeline};
pub use instrument::Instrument;
#[doc(hidden)]
pub use inventory::submit;
pub use pipeline::Pipeline;
pub use port::{Input, Output, expect};
pub use registry::{Listing, Property};
pub use runner::{Failure, Outcome, Prelude, Runner, Tally};
pub use scoreboard::Scoreboard;
pub use strategies::{Resets, payload, transactions};
pub use stream::{Agent, Sink, Source, Stalls, cycle, edge};
