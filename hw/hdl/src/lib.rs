//! What blocks are written with: derives, reflection, cells and streams. It knows no GPU.

pub mod cells;
pub mod reflect;

/// All that a block's file needs: rust-hdl, our derives and the cell library.
pub mod prelude {
    pub use rust_hdl::prelude::{
        Bits, Block, Constant, In, Local, Logic, LogicBlock, LogicInterface, LogicJoin, LogicLink,
        Out, Signal, Synth, ToBits, ast, bit_cast, bits, block, clock, logic, probe,
    };
    pub use tesla_hdl_macros::{Part, Wire, hdl_gen};

    // The derives name this crate, on which a user's crate need not depend. While rustdoc collects
    // tests, the crate has that name already.
    #[cfg(not(doctest))]
    #[doc(hidden)]
    pub use crate as tesla_hdl;
    pub use crate::cells::*;
    pub use crate::dff_setup;
    pub use crate::reflect::{Array, Boxed, Part, Role, Wire};
}
