//! The GPU as rust-hdl blocks, in folders that mirror the chip.

// Lets the derives name this crate the same way inside and outside it.
extern crate self as tesla_hw;

pub mod arith;
pub mod board;
pub mod catalog;
pub mod cells;
mod gpu;
pub mod host;
pub mod link;
pub mod memory;
pub mod packet;
pub mod reflect;
pub mod sm;
pub mod tpc;
pub mod vocabulary;

pub use gpu::Gpu;

/// All that a block's file needs: rust-hdl, our derives and the cell library.
pub mod prelude {
    pub use rust_hdl::prelude::{
        Bits, Block, Constant, In, Local, Logic, LogicBlock, LogicInterface, LogicJoin, LogicLink,
        Out, Signal, Synth, ToBits, ast, bit_cast, bits, block, clock, dff_setup, logic, probe,
    };
    pub use tesla_hw_macros::{Part, Wire, hdl_gen};

    pub use crate::cells::*;
    pub use crate::reflect::{Array, Boxed, Part, Role, Wire};
}
