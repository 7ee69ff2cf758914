//! A netlist bit by bit, for the questions that words cannot answer.
//!
//! A [`Survey`] says which bits are constant and which can reach a pin. A [`Miter`] puts to a model
//! checker the question whether an edit changed what a module does.
//!
//! Both start from reset, with zero in the RAMs and in the registers that have no reset. A RAM's
//! entries are not kept: a read may give anything, but in a column to which only zero was written.

mod flat;
mod graph;
mod miter;
mod survey;
mod taint;
mod words;

pub use miter::{Miter, State};
pub use survey::{Bit, Survey};
