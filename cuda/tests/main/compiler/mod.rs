//! The PTX compiler.

mod bench;
mod bits;
mod float;
mod integer;
mod programs;
mod refusals;
