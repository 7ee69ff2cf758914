//! What a GPU is made of.

mod features;
mod load;
mod occupancy;
mod presets;
mod rates;
mod rules;

use serde::{Deserialize, Serialize};

pub use occupancy::{DoesNotFit, Occupancy, Resource};
pub use rates::Rate;
pub use rules::{ConfigError, Field, Range};

use crate::pipes::{ROW_WORDS, SLOT_CLOCKS};
use Range::{Between, Flag, Multiple, OneOf, PowerOfTwo, PowerOfTwoOrNone};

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
/// The most cores in an SM: one for each clock between a core's issue slots.
pub const MAX_CORES: usize = SLOT_CLOCKS;
/// The most SPs in a core.
pub const MAX_LANES: usize = 2 * ROW_WORDS;
/// The most warps in an SM: as many as the host's registers can show.
pub const MAX_WARPS: usize = 48;
/// The most warps in a core.
pub const MAX_CORE_WARPS: usize = 32;
/// The most blocks in an SM.
pub const MAX_BLOCKS: usize = 8;
/// The most registers in a core.
pub const MAX_CORE_REGISTERS: usize = 16384;
/// The most registers in an SM.
pub const MAX_REGISTERS: usize = MAX_CORES * MAX_CORE_REGISTERS;
/// The most banks in a core's register file.
pub const MAX_REGISTER_BANKS: usize = 16;
/// The most threads in a block, on any chip.
pub const MAX_THREADS: usize = 1024;
/// The most threads in a block on a Tesla chip.
const TESLA_THREADS: usize = 512;
/// The most instructions that a warp can have in flight.
pub const MAX_SCOREBOARD_ENTRIES: usize = 8;
/// The most entries in a warp's control stack.
pub const MAX_STACK_DEPTH: usize = 128;
/// The most local memory for a thread, in bytes.
pub const MAX_LOCAL_BYTES: usize = 16384;
/// The most shared memory in an SM, in bytes.
pub const MAX_SHARED_BYTES: usize = 65536;
/// The most bytes in a cache outside the SMs, or in a partition's share of one.
const MAX_CACHE_BYTES: usize = 128 << 10;
/// The most ways of such a cache.
const MAX_CACHE_WAYS: usize = 16;
/// The most sets of such a cache.
const MAX_CACHE_SETS: usize = 256;
/// The longest delay in the memory system, in core clocks.
const MAX_DELAY: usize = 250;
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
    /// The warp that is furthest behind in the code, then the oldest.
    LowestPc,
}

/// Defines [`Config`] and its table of fields, from rows of `name: type = range;`. A field that a
/// stored configuration may lack ends in `, or "function"`, which gives its value then.
macro_rules! config {
    ($($(#[doc = $doc:literal])+ $name:ident: $type:ty = $range:expr $(, or $absent:literal)?;)*) => {
        /// A GPU's sizes, clocks and choices. [`Config::FIELDS`] gives each one's range.
        #[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub struct Config {
            $($(#[doc = $doc])+ $(#[serde(default = $absent)])? pub $name: $type,)*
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

fn fixed<const VALUE: usize>() -> usize {
    VALUE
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
    /// Memory clocks from a request on a partition's port to its first data, if its row is open.
    dram_latency: usize = Between(1, 10_000);
    /// The simulated DRAM has GDDR3's banks, rows and turnaround.
    dram_timing: bool = Flag;
    /// Reads that a partition can have in flight. It can have as many writes.
    partition_reads: usize = Between(2, MAX_PARTITION_READS);
    /// Responses that the crossbar can hold on the way from each partition to each TPC.
    crossbar_queue: usize = PowerOfTwo(2, 256);
    /// Core clocks that stand for the raster operation units, which loads and stores pass.
    rop_delay: usize = Between(0, MAX_DELAY);
    /// Sectors that a partition can have atomics under way in.
    atomic_sectors: usize = PowerOfTwo(2, 32);

    /// A TPC's second-level cache of instructions and constants.
    constant_l2_bytes: usize = PowerOfTwoOrNone(128, MAX_CACHE_BYTES);
    /// Its ways.
    constant_l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Bytes in its lines.
    constant_l2_line: usize = PowerOfTwo(128, 256);
    /// Core clocks that stand for its unknown logic and wires.
    constant_l2_delay: usize = Between(0, MAX_DELAY);
    /// A partition's share of the third-level cache of instructions and constants.
    constant_l3_bytes: usize = PowerOfTwoOrNone(128, MAX_CACHE_BYTES);
    /// Its ways.
    constant_l3_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Bytes in its lines.
    constant_l3_line: usize = PowerOfTwo(128, 256);
    /// Core clocks that stand for its unknown logic and wires.
    constant_l3_delay: usize = Between(0, MAX_DELAY);
    /// A partition's share of the second-level texture cache.
    texture_l2_bytes: usize = PowerOfTwoOrNone(32, MAX_CACHE_BYTES);
    /// Its ways.
    texture_l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Bytes in its lines.
    texture_l2_line: usize = PowerOfTwo(32, 256);
    /// Core clocks that stand for its unknown logic and wires.
    texture_l2_delay: usize = Between(0, MAX_DELAY);

    /// Virtual memory: a TLB and a page walker in each TPC.
    paging: bool = Flag;
    /// Entries of that TLB. Each maps 512 KB.
    tlb_entries: usize = PowerOfTwo(1, 64);
    /// A partition's share of the second-level TLB's entries.
    tlb_l2_entries: usize = PowerOfTwoOrNone(1, 256);
    /// Its ways.
    tlb_l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Core clocks that stand for its unknown logic and wires.
    tlb_l2_delay: usize = Between(0, MAX_DELAY);
    /// Core clocks that stand for the unknown logic behind a miss in it.
    tlb_miss_delay: usize = Between(0, MAX_DELAY);

    /// Cores in an SM, each with its own scheduler, SPs and share of the warps and registers.
    cores_per_sm: usize = PowerOfTwo(1, MAX_CORES), or "fixed::<1>";
    /// SPs in a core.
    lanes: usize = PowerOfTwo(ROW_WORDS, MAX_LANES), or "fixed::<ROW_WORDS>";
    /// The most threads in a block.
    block_threads: usize = PowerOfTwo(TESLA_THREADS, MAX_THREADS), or "fixed::<TESLA_THREADS>";
    /// Warp slots in an SM.
    warps: usize = Between(1, MAX_WARPS);
    /// Block slots in an SM.
    blocks: usize = Between(1, MAX_BLOCKS);
    /// Which ready warp issues.
    scheduler: Policy = OneOf(&["round-robin", "oldest-first", "greedy-then-oldest", "lowest-pc"]);
    /// Instructions that a warp can have in flight.
    scoreboard_entries: usize = Between(1, MAX_SCOREBOARD_ENTRIES);
    /// Entries in a warp's control stack.
    stack_depth: usize = PowerOfTwo(2, MAX_STACK_DEPTH);
    /// 32-bit registers in an SM.
    registers: usize = Multiple(256, MAX_REGISTERS);
    /// A block's registers are rounded up to a multiple of this.
    register_unit: usize = PowerOfTwo(32, MAX_CORE_REGISTERS);
    /// Banks of a core's register file.
    register_banks: usize = PowerOfTwo(4, MAX_REGISTER_BANKS);
    /// Shared memory in an SM.
    shared_bytes: usize = Multiple(SHARED_UNIT, MAX_SHARED_BYTES);
    /// Banks of the shared memory.
    shared_banks: usize = PowerOfTwo(1, 32);
    /// Shader clocks that stand for unknown logic in a load from shared memory.
    shared_delay: usize = Between(0, 63);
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

    /// 32-bit atomics on global memory. From compute capability 1.1.
    global_atomics: bool = Flag;
    /// 64-bit atomics on global memory, beside the 32-bit ones. From 1.2.
    wide_atomics: bool = Flag;
    /// 32-bit atomics on shared memory. From 1.2.
    shared_atomics: bool = Flag;
    /// The votes any and all. From 1.2.
    votes: bool = Flag;
    /// A half-warp's accesses coalesce in any order within a segment. From 1.2.
    segment_coalescing: bool = Flag;
    /// A double-precision unit in each core. From 1.3.
    fp64: bool = Flag;
    /// Ballot and the active mask, which no Tesla chip had.
    ballot: bool = Flag;

    /// A texture unit in each TPC.
    textures: bool = Flag;
    /// Samples that a texture unit can address in a core clock.
    texture_address_units: usize = PowerOfTwo(1, 8);
    /// Bilinear samples that it can filter in a core clock.
    texture_filter_units: usize = PowerOfTwo(1, 8);
    /// Sets of its cache, whose lines have 32 bytes.
    texture_cache_sets: usize = PowerOfTwo(1, 16);
    /// Ways of its cache.
    texture_cache_ways: usize = Between(1, 24);
    /// Core clocks that stand for its unknown logic and wires.
    texture_delay: usize = Between(0, 255);

    /// The graphics pipeline. A chip lacks it all the same if it has no `textures`, fewer than 16
    /// `shared_banks`, or the most SMs or TPCs that there can be.
    graphics: bool = Flag, or "bool::default";
}

impl Config {
    /// SMs in the chip.
    pub fn sms(&self) -> usize {
        self.tpcs * self.sms_per_tpc
    }

    /// The units that send requests into the crossbar: the TPCs, and then the graphics front.
    pub fn nodes(&self) -> usize {
        self.tpcs + usize::from(self.has_graphics())
    }

    /// Warp slots in a core.
    pub fn core_warps(&self) -> usize {
        self.warps / self.cores_per_sm
    }

    /// Registers in a core.
    pub fn core_registers(&self) -> usize {
        self.registers / self.cores_per_sm
    }

    /// The frequency of the clock domain `shader` or `mem`, and for any other name that of the core.
    pub fn megahertz(&self, domain: &str) -> f64 {
        match domain {
            "shader" => self.shader_mhz as f64,
            "mem" => self.mem_mhz as f64,
            _ => self.core_mhz as f64,
        }
    }
}
