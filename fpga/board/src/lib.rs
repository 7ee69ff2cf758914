//! The chip on an FPGA board, with RAM for its memory and a serial line for its host.
//!
//! [`System`] suits any board. [`Ulx3s`] gives it one board's pins.

mod bridge;
mod chip_port;
mod frame;
mod ram;
mod switchboard;
mod system;
mod uart;
mod ulx3s;

pub use bridge::{Access, Answer, Bridge};
pub use ram::BoardRam;
pub use system::System;
pub use tesla_hw::memory::{Burst, ReadBeat, WriteBeat};
pub use uart::{UartReceiver, UartTransmitter};
pub use ulx3s::Ulx3s;

use tesla_hdl::prelude::*;

type Byte = Bits<8>;
