//! The way from the TPCs to DRAM: the crossbar and the partitions.

mod axi;
mod collector;
mod crossbar;
mod issuer;
mod ledger;
mod partition;

mod router;
mod switch;

pub use axi::AxiManager;
pub use crossbar::Crossbar;
pub use partition::Partition;
