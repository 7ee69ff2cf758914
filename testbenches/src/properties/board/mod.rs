//! The blocks that put the chip on a board.

pub mod bridge;
pub mod ram;
pub mod uart;
