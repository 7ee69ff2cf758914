//! What hardware and software agree on: the instruction set, the kernel image, the configuration
//! and the host registers.

mod asm;
mod choices;
mod codec;
pub mod config;
pub mod field;
mod flow;
pub mod graphics;
pub mod host;
mod image;
mod instruction;
mod kernel;
pub mod marks;
pub mod pipes;
pub mod ray;
pub mod sfu;
mod table;
pub mod texture;

pub use asm::{assemble, disassemble};
pub use choices::{
    Atomic, Caching, Combine, Compare, Geometry, Rounding, Segment, Shuffle, Space, Special, Width,
};
pub use codec::CodecError;
pub use config::Config;
pub use flow::place_joins;
pub use image::ImageError;
pub use instruction::{Barrier, Condition, Instruction, Modifiers, Operand, Predicate, Register};
pub use kernel::{Kernel, Parameter, SourceLine};
pub use table::{Immediate, Modifier, Op, Row, Slot, Unit};

/// Threads in a warp.
pub const WARP_SIZE: usize = 32;
/// The barriers of a block, on a chip with `named_barriers`.
pub const BARRIERS: u32 = 16;
/// Bytes in a bank of constant memory. Bank 0 holds a launch's parameters and literals, and bank 1,
/// which follows it, the program's own constants.
pub const CONSTANT_BANK_BYTES: u32 = 1 << 16;
/// Bytes at the start of bank 0 that are set aside for parameters. The literals follow.
pub const PARAMETER_BYTES: u32 = 4096;
/// The join point of a branch that has none of its own. No instruction has this address.
pub const NO_JOIN: u32 = (1 << field::TARGET.width) - 1;
/// The most instructions in a kernel.
pub const MAX_INSTRUCTIONS: usize = NO_JOIN as usize - 1;
/// The most literals in a kernel.
pub const MAX_LITERALS: usize = (CONSTANT_BANK_BYTES - PARAMETER_BYTES) as usize / 4;
