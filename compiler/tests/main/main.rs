//! The compiler, from PTX and from TGSI.

mod bench;
mod bits;
mod double;
mod float;
mod integer;
mod period;
mod programs;
mod refusals;
mod shaders;
mod together;
