//! The compiler, from PTX and from TGSI.

mod barriers;
mod bench;
mod bits;
mod double;
mod float;
mod ieee;
mod integer;
mod loads;
mod period;
mod programs;
mod refusals;
mod shaders;
mod together;
mod turing;
