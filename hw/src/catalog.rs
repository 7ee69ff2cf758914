//! The blocks that tools can run, check and export on their own.

use tesla_isa::Config;

use crate::gpu::Gpu;
use crate::host::WorkDistributor;
use crate::memory::{AtomicUnit, CacheLevel, CachePlan, Crossbar, Partition, Tlb};
use crate::prelude::*;
use crate::sm::Sm;
use crate::sm::fp64::Fp64;
use crate::sm::lsu::LoadStoreUnit;
use crate::sm::register_file::RegisterFile;
use crate::sm::scheduler::WarpScheduler;
use crate::sm::sfu::Sfu;
use crate::sm::sp::{self, Sp};
use crate::tpc::TextureUnit;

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
pub const BLOCKS: &[Entry] = &[
    Entry { name: "gpu", build: |config| Box::new(Gpu::new(config)) },
    Entry { name: "sm", build: |config| Box::new(Sm::new(config)) },
    Entry { name: "sp", build: |_| Box::new(Sp::new(sp::MIN_LATENCY)) },
    Entry { name: "sfu", build: |_| Box::new(Sfu::new()) },
    Entry { name: "fp64", build: |_| Box::new(Fp64::new()) },
    Entry { name: "warp-scheduler", build: |config| Box::new(WarpScheduler::new(config)) },
    Entry { name: "register-file", build: |config| Box::new(RegisterFile::new(config)) },
    Entry { name: "load-store-unit", build: |config| Box::new(LoadStoreUnit::new(config)) },
    Entry { name: "texture-unit", build: |config| Box::new(TextureUnit::new(config)) },
    Entry {
        name: "cache",
        build: |config| Box::new(CacheLevel::new(&CachePlan::of_tpc(config), 0)),
    },
    Entry { name: "tlb", build: |config| Box::new(Tlb::new(config)) },
    Entry { name: "distributor", build: |config| Box::new(WorkDistributor::new(config)) },
    Entry { name: "crossbar", build: |config| Box::new(Crossbar::new(config)) },
    Entry { name: "partition", build: |config| Box::new(Partition::new(config)) },
    Entry { name: "atomic-unit", build: |config| Box::new(AtomicUnit::new(config)) },
    Entry {
        name: "crossing-fifo",
        build: |_| Box::new(CrossingFifo::<Core, Shader, Word>::new(8)),
    },
];

/// The block of this name.
pub fn find(name: &str) -> Option<&'static Entry> {
    BLOCKS.iter().find(|entry| entry.name == name)
}
