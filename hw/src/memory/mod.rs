//! The way from the TPCs to DRAM: the crossbar and the partitions.

mod atomic;
mod axi;
mod collector;
mod crossbar;
mod issuer;
mod ledger;
mod partition;

mod router;
mod switch;

pub(crate) use atomic::AtomicAlu;
pub use atomic::AtomicUnit;
pub use axi::AxiManager;
pub use crossbar::Crossbar;
pub use partition::Partition;
