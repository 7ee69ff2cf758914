//! The PTX compiler.

mod bench;
mod bits;
mod double;
mod float;
mod integer;
mod period;
mod programs;
mod refusals;
mod together;
