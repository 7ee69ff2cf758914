//! What a GPU is made of.

use serde::{Deserialize, Serialize};

/// The most SMs that the hardware's widths allow.
pub const MAX_SMS: usize = 256;
/// The most TPCs.
pub const MAX_TPCS: usize = 128;
/// The most SMs in a TPC.
pub const MAX_SMS_PER_TPC: usize = 4;
/// The most memory partitions.
pub const MAX_PARTITIONS: usize = 16;
/// The most reads that a partition can have in flight. The least is 2.
pub const MAX_PARTITION_READS: usize = 128;
/// The most device memory, in MiB: addresses have 32 bits.
pub const MAX_MEMORY_MB: usize = 4096;
/// The most warps in an SM.
pub const MAX_WARPS: usize = 32;
/// The most blocks in an SM.
pub const MAX_BLOCKS: usize = 8;
/// The most registers in an SM.
pub const MAX_REGISTERS: usize = 16384;
/// The most threads in a block.
pub const MAX_THREADS: usize = 512;
/// The most local memory for a thread, in bytes.
pub const MAX_LOCAL_BYTES: usize = 16384;
/// Shared memory is allocated in multiples of this many bytes.
pub const SHARED_UNIT: usize = 512;

/// Which ready warp issues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// The warp whose last turn is longest ago.
    #[default]
    RoundRobin,
    /// The warp that was launched first.
    OldestFirst,
    /// The same warp until it stalls, then the oldest.
    GreedyThenOldest,
}

/// A GPU's sizes, clocks and choices.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Config {
    /// Texture/processor clusters.
    pub tpcs: usize,
    /// SMs in each TPC.
    pub sms_per_tpc: usize,
    /// Memory partitions.
    pub partitions: usize,
    /// The core clock.
    pub core_mhz: usize,
    /// The shader clock.
    pub shader_mhz: usize,
    /// The memory clock.
    pub mem_mhz: usize,
    /// Device memory, in MiB.
    pub memory_mb: usize,
    /// Memory clocks from a request on a partition's port to its first data.
    pub dram_latency: usize,
    /// Reads that a partition can have in flight.
    pub partition_reads: usize,

    /// Warp slots in an SM: 1 to 32.
    pub warps: usize,
    /// Block slots in an SM: 1 to 8.
    pub blocks: usize,
    /// Which ready warp issues.
    pub scheduler: Policy,
    /// Instructions that a warp can have in flight: 1 to 8.
    pub scoreboard_entries: usize,
    /// Entries in a warp's control stack: a power of two from 2 to 128.
    pub stack_depth: usize,
    /// 32-bit registers in an SM: a multiple of 256, up to 16,384.
    pub registers: usize,
    /// A block's registers are rounded up to a multiple of this: a power of two from 32.
    pub register_unit: usize,
    /// Banks of the register file: 4, 8 or 16.
    pub register_banks: usize,
    /// Shared memory in an SM: a multiple of 512 bytes, up to 65,536.
    pub shared_bytes: usize,
    /// Banks of the shared memory: a power of two from 1 to 32.
    pub shared_banks: usize,
    /// 32-byte sectors that an SM's loads can have in flight: a power of two from 4 to 64.
    pub load_sectors: usize,
    /// An SM's instruction cache: a power of two, of at most 64 lines.
    pub instruction_cache_bytes: usize,
    /// Its ways: a power of two, at most its lines.
    pub instruction_cache_ways: usize,
    /// Its line: a power of two from 32 to 256 bytes.
    pub instruction_cache_line: usize,
    /// An SM's constant cache: a power of two, of at most 64 lines.
    pub constant_cache_bytes: usize,
    /// Its ways: a power of two, at most its lines.
    pub constant_cache_ways: usize,
    /// Its line: a power of two from 32 to 256 bytes.
    pub constant_cache_line: usize,
}

impl Config {
    /// The GeForce 8800 GTX.
    pub fn g80() -> Self {
        Self {
            tpcs: 8,
            sms_per_tpc: 2,
            partitions: 6,
            core_mhz: 575,
            shader_mhz: 1350,
            mem_mhz: 900,
            memory_mb: 768,
            dram_latency: 240,
            partition_reads: 64,
            warps: 24,
            blocks: 8,
            scheduler: Policy::RoundRobin,
            scoreboard_entries: 6,
            stack_depth: 64,
            registers: 8192,
            register_unit: 256,
            register_banks: 8,
            shared_bytes: 16384,
            shared_banks: 16,
            load_sectors: 64,
            instruction_cache_bytes: 4096,
            instruction_cache_ways: 4,
            instruction_cache_line: 256,
            constant_cache_bytes: 2048,
            constant_cache_ways: 4,
            constant_cache_line: 64,
        }
    }

    /// The GeForce 8800 Ultra: the same chip, with faster clocks.
    pub fn g80_ultra() -> Self {
        Self { core_mhz: 612, shader_mhz: 1500, mem_mhz: 1080, ..Self::g80() }
    }

    /// One TPC and two partitions, with a quick memory: for tests.
    pub fn mini() -> Self {
        Self { tpcs: 1, partitions: 2, dram_latency: 20, ..Self::g80() }
    }

    /// SMs in the chip.
    pub fn sms(&self) -> usize {
        self.tpcs * self.sms_per_tpc
    }
}
