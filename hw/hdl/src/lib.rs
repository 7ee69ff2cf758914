//! What blocks are written with: derives, reflection, cells and streams. It knows no GPU.

mod bits;
pub mod cells;
pub mod describe;
pub mod reflect;
pub mod witness;

/// All that a block's file needs: rust-hdl's signals, our derives and the cell library.
pub mod prelude {
    pub use rust_hdl::prelude::{Bits, Constant, In, Local, Out, Signal, Synth, ToBits, bits};
    pub use tesla_hdl_macros::{LogicBlock, Part, Wire, bundle, hdl_fn, hdl_gen};

    // The derives name this crate, on which a user's crate need not depend. While rustdoc collects
    // tests, the crate has that name already.
    #[cfg(not(doctest))]
    #[doc(hidden)]
    pub use crate as tesla_hdl;
    pub use crate::bits::*;
    pub use crate::cells::*;
    pub use crate::reflect::{Array, Logic, Part, Role, Wire, connect};
}
