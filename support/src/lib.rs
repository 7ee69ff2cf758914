//! What every tool here needs: input and output files, errors that point into them, and the console.

pub mod console;
pub mod failure;
pub mod input;
pub mod output;
mod spelling;
