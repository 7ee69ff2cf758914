//! The blocks that tools can run, check and export on their own.

use tesla_graphics::TextureUnit;
use tesla_graphics::raster::Rasteriser;
use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_lanes::fp64::Fp64;
use tesla_lanes::sfu::Sfu;
use tesla_lanes::sp::{self, Sp};
use tesla_lanes::tensor::TensorCore;
use tesla_memory::{AtomicUnit, CacheLevel, CachePlan, Crossbar, L2, Partition, Rop, Tlb};
use tesla_ray::RtCore;
use tesla_sm::Sm;
use tesla_sm::lsu::LoadStoreUnit;
use tesla_sm::register_file::RegisterFile;
use tesla_sm::scheduler::WarpScheduler;

use crate::gpu::Gpu;
use crate::host::WorkDistributor;
use crate::tpc::Tpc;

/// A block with a name of its own on the command line.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    /// That name.
    pub name: &'static str,
    build: fn(&Config) -> Box<dyn Part>,
}

impl Entry {
    /// The block as the configuration has it, which must be valid.
    pub fn build(&self, config: &Config) -> Box<dyn Part> {
        (self.build)(config)
    }
}

/// Every such block, the whole chip first.
pub static BLOCKS: &[Entry] = &[
    Entry { name: "gpu", build: gpu },
    Entry { name: "sm", build: sm },
    Entry { name: "sp", build: |config| Box::new(Sp::new(config, sp::min_latency(config))) },
    Entry { name: "sfu", build: |_| Box::new(Sfu::default()) },
    Entry { name: "fp64", build: |_| Box::new(Fp64::default()) },
    Entry { name: "tensor-core", build: |_| Box::new(TensorCore::default()) },
    Entry { name: "warp-scheduler", build: |config| Box::new(WarpScheduler::new(config)) },
    Entry { name: "register-file", build: |config| Box::new(RegisterFile::new(config)) },
    Entry { name: "load-store-unit", build: |config| Box::new(LoadStoreUnit::new(config)) },
    Entry { name: "texture-unit", build: |config| Box::new(TextureUnit::new(config)) },
    Entry { name: "rt-core", build: |config| Box::new(RtCore::new(config)) },
    Entry { name: "rasteriser", build: |_| Box::new(Rasteriser::default()) },
    Entry {
        name: "cache",
        build: |config| Box::new(CacheLevel::new(&CachePlan::of_tpc(config), 0)),
    },
    Entry { name: "tlb", build: |config| Box::new(Tlb::new(config)) },
    Entry { name: "distributor", build: |config| Box::new(WorkDistributor::new(config)) },
    Entry { name: "crossbar", build: |config| Box::new(Crossbar::new(config)) },
    Entry { name: "partition", build: |config| Box::new(Partition::new(config)) },
    Entry { name: "l2", build: |config| Box::new(L2::new(config)) },
    Entry { name: "atomic-unit", build: |config| Box::new(AtomicUnit::new(config)) },
    Entry { name: "rop", build: |_| Box::new(Rop::default()) },
    Entry { name: "fifo", build: |_| Box::new(Fifo::<Core, Word>::new(4)) },
    Entry { name: "arbiter", build: |_| Box::new(Arbiter::<Core, 5, 3>::default()) },
    Entry {
        name: "crossing-fifo",
        build: |_| Box::new(CrossingFifo::<Core, Shader, Word>::new(8)),
    },
];

/// The whole chip. A crate that boxed one for itself would compile all of it again.
#[inline(never)]
pub fn gpu(config: &Config) -> Box<dyn Part> {
    Box::new(Gpu::new(config))
}

/// One SM, boxed here for the same reason.
#[inline(never)]
pub fn sm(config: &Config) -> Box<dyn Part> {
    Box::new(Sm::new(config))
}

/// One TPC, likewise.
#[inline(never)]
pub fn tpc(config: &Config) -> Box<dyn Part> {
    Box::new(Tpc::new(config))
}

/// The block of this name.
pub fn find(name: &str) -> Option<&'static Entry> {
    BLOCKS.iter().find(|entry| entry.name == name)
}
