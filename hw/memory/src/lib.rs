//! The way from the TPCs to DRAM: caches, paging, the crossbar, and the partitions with their ROPs.

mod atomic;
mod axi;
pub mod batch;
mod cache;
mod collector;
mod command;
mod crossbar;
mod delay_line;
pub mod fetch;
mod forwarding_ram;
mod funnel;
mod issuer;
mod l2;
pub mod link;
mod meter;
pub mod packet;
mod paging;
mod partition;
pub mod raster;
mod request_table;
mod rop;
mod switch;

pub use atomic::{AtomicAlu, AtomicUnit, SectorAlu};
pub use axi::{AxiManager, Beat, Burst, ReadBeat, WriteBeat};
pub use cache::{CacheAccess, CacheLevel, CachePlan, Directory, DirectoryPlan, Set, Way};
pub use crossbar::Crossbar;
pub use delay_line::DelayLine;
pub use forwarding_ram::ForwardingRam;
pub use funnel::Funnel;
pub use l2::{FlushPort, FlushPortMate, L2};
pub use meter::{CounterIndex, Meter, Reading, add_count};
pub use paging::Tlb;
pub use partition::Partition;
pub use rop::{Rop, RopActivity, RopPort, RopPortMate};
