//! The way from the TPCs to DRAM: caches, paging, the crossbar and the partitions.

mod atomic;
mod axi;
mod cache;
mod collector;
mod crossbar;
mod issuer;
mod lag;
mod ledger;
pub mod link;
mod meter;
pub mod packet;
mod paging;
mod partition;
mod router;
mod switch;

pub use atomic::{AtomicAlu, AtomicUnit};
pub use axi::AxiManager;
pub use cache::{CacheLevel, CachePlan};
pub use crossbar::Crossbar;
pub use lag::Lag;
pub use meter::{CounterIndex, Meter, Reading, Relay};
pub use paging::Tlb;
pub use partition::Partition;
