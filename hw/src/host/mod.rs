//! The front of the chip: the host interface, the work distributor and their bus to the TPCs.

mod bus;
mod decoder;
mod distributor;
mod interface;
mod monitor;
mod occupancy;
mod port;
mod stopwatch;

pub use bus::CommandBus;
pub use distributor::{Progress, WorkDistributor};
pub use interface::HostInterface;
pub use port::AxiLiteSubordinate;
