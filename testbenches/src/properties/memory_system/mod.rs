//! The memory system: its caches and TLBs, and all of it together under kernels.

pub mod cache;
pub(super) mod far_memory;
pub mod meter;
pub mod paging;
pub mod timing;
pub mod tlb;
