//! What a GPU is made of.

mod features;
mod load;
mod occupancy;
mod policies;
mod presets;
mod rates;
mod rules;

use serde::{Deserialize, Serialize};

pub use occupancy::{DoesNotFit, Occupancy, Resource};
pub use policies::{Dram, Policy, Replacement, WritePolicy};
pub use rates::Rate;
pub use rules::{ConfigError, Field, Range};

use crate::WARP_SIZE;
use crate::pipes::ROW_WORDS;
use Range::{Between, Flag, Multiple, OneOf, PowerOfTwo, PowerOfTwoOrNone};

/// The most SMs that the hardware's widths allow.
pub const MAX_SMS: usize = 256;
/// The most TPCs.
pub const MAX_TPCS: usize = 128;
/// The most SMs in a TPC.
pub const MAX_SMS_PER_TPC: usize = 4;
/// The most GPCs.
pub const MAX_GPCS: usize = 8;
/// The most launches that run at once.
pub const MAX_KERNELS: usize = 16;
/// The most memory partitions.
pub const MAX_PARTITIONS: usize = 16;
/// The most reads that a partition can have in flight. The least is 2.
pub const MAX_PARTITION_READS: usize = 128;
/// The most device memory, in MiB: addresses have 32 bits.
pub const MAX_MEMORY_MB: usize = 4096;
/// The most cores in an SM.
pub const MAX_CORES: usize = 4;
/// The most SPs in a core.
pub const MAX_LANES: usize = 2 * ROW_WORDS;
/// The most threads that a load/store unit takes in a clock.
pub const MAX_LOAD_STORE_LANES: usize = WARP_SIZE;
/// The most warps in an SM: as many as the host's registers can show.
pub const MAX_WARPS: usize = 48;
/// The most warps in a core.
pub const MAX_CORE_WARPS: usize = 32;
/// The most blocks in an SM.
pub const MAX_BLOCKS: usize = 16;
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
/// The most that it can have fetched ahead.
pub const MAX_BUFFERED: usize = 8;
/// The most entries in a warp's control stack.
pub const MAX_STACK_DEPTH: usize = 128;
/// The most local memory for a thread, in bytes.
pub const MAX_LOCAL_BYTES: usize = 16384;
/// The most shared memory in an SM, in bytes.
pub const MAX_SHARED_BYTES: usize = 65536;
/// The most bytes in a cache outside the SMs, or in a partition's share of one.
const MAX_CACHE_BYTES: usize = 128 << 10;
/// The same for the L2 of all memory.
const MAX_L2_BYTES: usize = 512 << 10;
/// The most ways of such a cache.
const MAX_CACHE_WAYS: usize = 16;
/// The most ways of an L1 cache, with those that it takes from shared memory.
pub const MAX_L1_WAYS: usize = 32;
/// The most sets of a cache.
const MAX_CACHE_SETS: usize = 256;
/// The longest delay in the memory system, in core clocks.
const MAX_DELAY: usize = 250;
/// Shared memory is allocated in multiples of this many bytes.
pub const SHARED_UNIT: usize = 512;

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

const REPLACEMENTS: Range = OneOf(&["fifo", "lru", "random"]);

config! {
    /// Graphics processing clusters. The TPCs are dealt out to them, and each has a rasteriser.
    gpcs: usize = Between(1, MAX_GPCS), or "fixed::<1>";
    /// Texture/processor clusters.
    tpcs: usize = Between(1, MAX_TPCS);
    /// SMs in each TPC.
    sms_per_tpc: usize = Between(1, MAX_SMS_PER_TPC);
    /// Memory partitions.
    partitions: usize = Between(1, MAX_PARTITIONS);
    /// The partitions share one AXI port, whose addresses are those of the whole memory.
    single_port: bool = Flag, or "bool::default";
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
    /// The simulated DRAM has banks, rows and turnaround.
    dram_timing: bool = Flag;
    /// The kind of DRAM whose banks, rows and turnaround are simulated.
    dram: Dram = OneOf(&["gddr3", "gddr5", "gddr6"]), or "Dram::default";
    /// Reads that a partition can have in flight. It can have as many writes.
    partition_reads: usize = Between(2, MAX_PARTITION_READS);
    /// Responses that the crossbar can hold on the way from each partition to each TPC.
    crossbar_queue: usize = PowerOfTwo(2, 256);
    /// Core clocks that stand for the raster operation units, which loads and stores pass.
    rop_delay: usize = Between(0, MAX_DELAY);
    /// Sectors that a partition can have atomics under way in.
    atomic_sectors: usize = PowerOfTwo(2, 32);

    /// Launches that can run at once, on different SMs.
    kernels: usize = Between(1, MAX_KERNELS), or "fixed::<1>";

    /// An SM's cache of global and local memory.
    l1_bytes: usize = PowerOfTwoOrNone(512, MAX_SHARED_BYTES), or "fixed::<0>";
    /// Ways of the L1 cache.
    l1_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS), or "fixed::<4>";
    /// Bytes in a line of the L1 cache.
    l1_line: usize = PowerOfTwo(32, 128), or "fixed::<128>";
    /// Shared memory that a launch can give to the L1 cache, as further ways. What fills no whole way stays unused.
    l1_shared_bytes: usize = Between(0, MAX_SHARED_BYTES), or "fixed::<0>";
    /// What a store does to its line in the L1 cache.
    l1_write_policy: WritePolicy = OneOf(&["evict", "through"]), or "WritePolicy::default";
    /// Which line of a set the L1 cache replaces.
    l1_replacement: Replacement = REPLACEMENTS, or "Replacement::default";
    /// Shader clocks that stand for the unknown logic and wires of the L1 cache.
    l1_delay: usize = Between(0, 63), or "fixed::<0>";
    /// A partition's share of the second-level cache of all memory. It does the atomics.
    l2_bytes: usize = PowerOfTwoOrNone(128, MAX_L2_BYTES), or "fixed::<0>";
    /// Ways of the L2 cache.
    l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS), or "fixed::<8>";
    /// Bytes in a line of the L2 cache.
    l2_line: usize = PowerOfTwo(32, 256), or "fixed::<128>";
    /// What a store does to its line in the L2 cache.
    l2_write_policy: WritePolicy = OneOf(&["evict", "through", "back"]), or "WritePolicy::back";
    /// Which line of a set the L2 cache replaces.
    l2_replacement: Replacement = REPLACEMENTS, or "Replacement::default";
    /// Core clocks that stand for the unknown logic and wires of the L2 cache.
    l2_delay: usize = Between(0, MAX_DELAY), or "fixed::<0>";

    /// A TPC's second-level cache of instructions and constants.
    constant_l2_bytes: usize = PowerOfTwoOrNone(128, MAX_CACHE_BYTES);
    /// Ways of the second-level constant cache.
    constant_l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Bytes in a line of the second-level constant cache.
    constant_l2_line: usize = PowerOfTwo(128, 256);
    /// Core clocks that stand for the unknown logic and wires of the second-level constant cache.
    constant_l2_delay: usize = Between(0, MAX_DELAY);
    /// Which line of a set the second-level constant cache replaces.
    constant_l2_replacement: Replacement = REPLACEMENTS, or "Replacement::default";
    /// A partition's share of the third-level cache of instructions and constants.
    constant_l3_bytes: usize = PowerOfTwoOrNone(128, MAX_CACHE_BYTES);
    /// Ways of the third-level constant cache.
    constant_l3_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Bytes in a line of the third-level constant cache.
    constant_l3_line: usize = PowerOfTwo(128, 256);
    /// Core clocks that stand for the unknown logic and wires of the third-level constant cache.
    constant_l3_delay: usize = Between(0, MAX_DELAY);
    /// Which line of a set the third-level constant cache replaces.
    constant_l3_replacement: Replacement = REPLACEMENTS, or "Replacement::default";
    /// A partition's share of the second-level texture cache.
    texture_l2_bytes: usize = PowerOfTwoOrNone(32, MAX_CACHE_BYTES);
    /// Ways of the second-level texture cache.
    texture_l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Bytes in a line of the second-level texture cache.
    texture_l2_line: usize = PowerOfTwo(32, 256);
    /// Core clocks that stand for the unknown logic and wires of the second-level texture cache.
    texture_l2_delay: usize = Between(0, MAX_DELAY);
    /// Which line of a set the second-level texture cache replaces.
    texture_l2_replacement: Replacement = REPLACEMENTS, or "Replacement::default";

    /// Virtual memory: a TLB and a page walker in each TPC.
    paging: bool = Flag;
    /// Entries of a TPC's TLB. Each maps 512 KB.
    tlb_entries: usize = PowerOfTwo(1, 64);
    /// A partition's share of the second-level TLB's entries.
    tlb_l2_entries: usize = PowerOfTwoOrNone(1, 256);
    /// Ways of the second-level TLB.
    tlb_l2_ways: usize = PowerOfTwo(1, MAX_CACHE_WAYS);
    /// Core clocks that stand for the unknown logic and wires of the second-level TLB.
    tlb_l2_delay: usize = Between(0, MAX_DELAY);
    /// Core clocks that stand for the unknown logic behind a miss in the second-level TLB.
    tlb_miss_delay: usize = Between(0, MAX_DELAY);

    /// Cores in an SM, each with its own scheduler, SPs and share of the warps and registers.
    cores_per_sm: usize = PowerOfTwo(1, MAX_CORES), or "fixed::<1>";
    /// SPs in a core.
    lanes: usize = PowerOfTwo(ROW_WORDS, MAX_LANES), or "fixed::<ROW_WORDS>";
    /// Each core issues in every clock, and has its own front end and SFUs, and INT32 lanes beside
    /// FP32 lanes. The SM has one double-precision unit.
    sub_cores: bool = Flag, or "bool::default";
    /// With `sub_cores`, the instructions that a warp can have fetched or on their way. A lone warp
    /// needs 6 to issue in every clock.
    instruction_buffer: usize = Between(1, MAX_BUFFERED), or "fixed::<6>";
    /// Special function units in an SM.
    sfus: usize = PowerOfTwo(2, 16), or "fixed::<2>";
    /// Threads that an SM's load/store unit takes in a clock.
    load_store_lanes: usize = PowerOfTwo(ROW_WORDS, MAX_LOAD_STORE_LANES), or "fixed::<ROW_WORDS>";
    /// Lanes of a double-precision unit: a core's, or with `sub_cores` the SM's.
    fp64_lanes: usize = PowerOfTwo(1, 2), or "fixed::<1>";
    /// The most threads in a block.
    block_threads: usize = PowerOfTwo(TESLA_THREADS, MAX_THREADS), or "fixed::<TESLA_THREADS>";
    /// Warp slots in an SM.
    warps: usize = Between(1, MAX_WARPS);
    /// Block slots in an SM.
    blocks: usize = Between(1, MAX_BLOCKS);
    /// Which ready warp issues.
    scheduler: Policy = OneOf(&["round-robin", "oldest-first", "greedy-then-oldest", "lowest-pc"]);
    /// Instructions that a warp can have in flight. With `sub_cores`, only those of queued pipes count.
    scoreboard_entries: usize = Between(1, MAX_SCOREBOARD_ENTRIES);
    /// Entries in a warp's control stack.
    stack_depth: usize = PowerOfTwo(2, MAX_STACK_DEPTH);
    /// With independent threads, the backward branches after which a split warp gives its other threads a turn.
    path_turn: usize = PowerOfTwo(4, 4096), or "fixed::<1024>";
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
    load_sectors: usize = PowerOfTwo(4, 256);
    /// An SM's instruction cache, of at most 64 lines. With `sub_cores`, each core has one.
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
    /// Double precision. From 1.3.
    fp64: bool = Flag;
    /// Ballot and the active mask. From 2.0.
    ballot: bool = Flag;
    /// The SPs have a fused multiply-add, with denormals and four roundings. From 2.0.
    ieee_floats: bool = Flag, or "bool::default";
    /// The SPs multiply 32-bit integers. From 2.0.
    full_multiplier: bool = Flag, or "bool::default";
    /// An address can choose its own space. From 2.0.
    generic_addresses: bool = Flag, or "bool::default";
    /// Atomics add floats, in the spaces that have any. From 2.0.
    float_atomics: bool = Flag, or "bool::default";
    /// 64-bit atomics on shared memory, beside the 32-bit ones. From 2.0.
    wide_shared_atomics: bool = Flag, or "bool::default";
    /// A block has 16 barriers, which can count, and can wait for only some of its warps. From 2.0.
    named_barriers: bool = Flag, or "bool::default";
    /// Grids have a third dimension. From 2.0.
    grid_depth: bool = Flag, or "bool::default";
    /// A whole warp's accesses coalesce, and go over the shared banks together. From 2.0.
    warp_coalescing: bool = Flag, or "bool::default";
    /// A warp's threads can read each other's registers. From 3.0.
    shuffles: bool = Flag, or "bool::default";
    /// The SPs compute on pairs of halves. From 5.3.
    halves: bool = Flag, or "bool::default";
    /// Atomics add doubles in global memory, if they add floats and can have 64 bits. From 6.0.
    double_atomics: bool = Flag, or "bool::default";
    /// The SPs make dot products of bytes. From 6.1.
    dot_products: bool = Flag, or "bool::default";
    /// Every thread makes progress, even while others of its warp spin. From 7.0.
    independent_threads: bool = Flag, or "bool::default";
    /// A warp's threads can find those that hold the same value. From 7.0.
    warp_match: bool = Flag, or "bool::default";
    /// Two tensor cores in each core. From 7.0.
    tensor_cores: bool = Flag, or "bool::default";
    /// A warp can load the tensor cores' matrices from shared memory. From 7.5.
    matrix_loads: bool = Flag, or "bool::default";
    /// The SPs count and reverse bits, and permute bytes. Here from 7.5.
    bit_instructions: bool = Flag, or "bool::default";

    /// An RT core in each SM.
    rt_core: bool = Flag, or "bool::default";
    /// Rays that an RT core follows at once.
    ray_slots: usize = PowerOfTwo(8, 128), or "fixed::<128>";

    /// A texture unit in each TPC.
    textures: bool = Flag;
    /// Samples that a texture unit can address in a core clock.
    texture_address_units: usize = PowerOfTwo(1, 8);
    /// Bilinear samples that a texture unit can filter in a core clock.
    texture_filter_units: usize = PowerOfTwo(1, 8);
    /// Sets of a texture unit's cache, whose lines have 32 bytes.
    texture_cache_sets: usize = PowerOfTwo(1, 16);
    /// Ways of a texture unit's cache.
    texture_cache_ways: usize = Between(1, 24);
    /// Core clocks that stand for the unknown logic and wires of the texture unit.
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

    /// The chip's AXI ports to memory.
    pub fn memory_ports(&self) -> usize {
        if self.single_port { 1 } else { self.partitions }
    }

    /// The units that send requests into the crossbar: the TPCs, and then the graphics front.
    pub fn nodes(&self) -> usize {
        self.tpcs + usize::from(self.has_graphics())
    }

    /// The ways that the L1 cache gains in a launch with a large L1.
    pub fn l1_shared_ways(&self) -> usize {
        self.l1_shared_bytes.checked_div(self.l1_bytes / self.l1_ways).unwrap_or(0)
    }

    /// The shared memory that is left to an SM's blocks.
    pub fn shared_bytes_with(&self, large_l1: bool) -> usize {
        self.shared_bytes - if large_l1 && self.l1_bytes > 0 { self.l1_shared_bytes } else { 0 }
    }

    /// Warp slots in a core.
    pub fn core_warps(&self) -> usize {
        self.warps / self.cores_per_sm
    }

    /// The block slots that an SM is built with, of which it uses `blocks`.
    pub fn block_slots(&self) -> usize {
        self.blocks.next_power_of_two().max(8)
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
