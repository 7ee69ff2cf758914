//! What a GPU is made of.

mod load;
mod occupancy;
mod rates;
mod rules;

use serde::{Deserialize, Serialize};

pub use occupancy::{DoesNotFit, Occupancy, Resource};
pub use rates::Rate;
pub use rules::{ConfigError, Field, Range};

use Range::{Between, Multiple, OneOf, PowerOfTwo};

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
/// The most shared memory in an SM, in bytes.
pub const MAX_SHARED_BYTES: usize = 65536;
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

/// Defines [`Config`] and its table of fields, from rows of `name: type = range;`.
macro_rules! config {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $range:expr;)*) => {
        /// A GPU's sizes, clocks and choices. [`Config::FIELDS`] gives each one's range.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Config {
            $($(#[doc = $doc])+ pub $name: $type,)*
        }

        impl Config {
            /// Every field.
            pub const FIELDS: &[Field] = &[$(Field {
                key: stringify!($name),
                doc: concat!($($doc),+).trim_ascii(),
                range: $range,
            }),*];
        }
    };
}

config! {
    /// Texture/processor clusters.
    tpcs: usize = Between(1, MAX_TPCS);
    /// SMs in each TPC.
    sms_per_tpc: usize = Between(1, MAX_SMS_PER_TPC);
    /// Memory partitions.
    partitions: usize = Between(1, MAX_PARTITIONS);
    /// The core clock.
    core_mhz: usize = Between(1, 10_000);
    /// The shader clock.
    shader_mhz: usize = Between(1, 10_000);
    /// The memory clock.
    mem_mhz: usize = Between(1, 10_000);
    /// Device memory, in MiB.
    memory_mb: usize = Between(1, MAX_MEMORY_MB);
    /// Memory clocks from a request on a partition's port to its first data.
    dram_latency: usize = Between(1, 10_000);
    /// Reads that a partition can have in flight. It can have as many writes.
    partition_reads: usize = Between(2, MAX_PARTITION_READS);
    /// Responses that the crossbar can hold on the way from each partition to each TPC.
    crossbar_queue: usize = PowerOfTwo(2, 256);

    /// Warp slots in an SM.
    warps: usize = Between(1, MAX_WARPS);
    /// Block slots in an SM.
    blocks: usize = Between(1, MAX_BLOCKS);
    /// Which ready warp issues.
    scheduler: Policy = OneOf(&["round-robin", "oldest-first", "greedy-then-oldest"]);
    /// Instructions that a warp can have in flight.
    scoreboard_entries: usize = Between(1, 8);
    /// Entries in a warp's control stack.
    stack_depth: usize = PowerOfTwo(2, 128);
    /// 32-bit registers in an SM.
    registers: usize = Multiple(256, MAX_REGISTERS);
    /// A block's registers are rounded up to a multiple of this.
    register_unit: usize = PowerOfTwo(32, MAX_REGISTERS);
    /// Banks of the register file.
    register_banks: usize = PowerOfTwo(4, 16);
    /// Shared memory in an SM.
    shared_bytes: usize = Multiple(SHARED_UNIT, MAX_SHARED_BYTES);
    /// Banks of the shared memory.
    shared_banks: usize = PowerOfTwo(1, 32);
    /// 32-byte sectors that an SM's loads can have in flight.
    load_sectors: usize = PowerOfTwo(4, 64);
    /// An SM's instruction cache, of at most 64 lines.
    instruction_cache_bytes: usize = PowerOfTwo(32, 16384);
    /// The instruction cache's ways: at most its lines.
    instruction_cache_ways: usize = PowerOfTwo(1, 64);
    /// Bytes in a line of the instruction cache.
    instruction_cache_line: usize = PowerOfTwo(32, 256);
    /// An SM's constant cache, of at most 64 lines.
    constant_cache_bytes: usize = PowerOfTwo(32, 16384);
    /// The constant cache's ways: at most its lines.
    constant_cache_ways: usize = PowerOfTwo(1, 64);
    /// Bytes in a line of the constant cache.
    constant_cache_line: usize = PowerOfTwo(32, 256);
}

impl Config {
    /// The names of the presets, the default first.
    pub const PRESETS: &[&str] = &["g80", "g80-ultra", "mini"];

    /// The preset of this name, in either letter case.
    pub fn preset(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "g80" => Some(Self::g80()),
            "g80-ultra" => Some(Self::g80_ultra()),
            "mini" => Some(Self::mini()),
            _ => None,
        }
    }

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
            crossbar_queue: 8,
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
