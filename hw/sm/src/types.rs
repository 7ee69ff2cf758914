//! The sizes and records that an SM's blocks share.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;
use tesla_isa::config::{
    MAX_BLOCKS, MAX_CORE_REGISTERS, MAX_CORE_WARPS, MAX_CORES, MAX_SCOREBOARD_ENTRIES, MAX_THREADS,
    MAX_WARPS,
};
use tesla_isa::pipes::{PIPES, ROW_WORDS};
use tesla_vocabulary::{Fault, Modifiers, Op, Wait};

/// The bits that tell this many things apart.
pub const fn bits_for(things: usize) -> usize {
    things.next_power_of_two().ilog2() as usize
}

/// Threads that one datapath can take in a clock.
pub const LANES: usize = ROW_WORDS;
/// The rows of a warp's register.
pub const BEATS: usize = WARP_SIZE / LANES;
/// The bits that name a lane,
pub const LANE_BITS: usize = bits_for(LANES);
/// a warp slot of one core,
pub const SLOT_BITS: usize = bits_for(MAX_CORE_WARPS);
/// a warp's register in one core,
pub const REGISTER_BITS: usize = bits_for(MAX_CORE_REGISTERS / WARP_SIZE);
/// and a block slot.
pub const BLOCK_BITS: usize = bits_for(MAX_BLOCKS);
/// The predicate that is always true.
pub const TRUE: u64 = tesla_isa::Predicate::TRUE.0 as u64;

/// One bit for each thread of a warp.
pub type Mask = Bits<WARP_SIZE>;
/// One bit for each lane.
pub type LaneMask = Bits<LANES>;
/// One word for each lane.
pub type Row = Array<Word, LANES>;
/// A lane.
pub type LaneIndex = Bits<LANE_BITS>;
/// Which quarter of a warp is in the lanes.
pub type Beat = Bits<{ bits_for(BEATS) }>;
/// An instruction's index in its kernel.
pub type Pc = Bits<20>;
/// A core of the SM.
pub type CoreIndex = Bits<{ bits_for(MAX_CORES) }>;
/// A warp slot of the SM. With several cores, the low bits name the core.
pub type WarpIndex = Bits<{ bits_for(MAX_WARPS) }>;
/// A warp slot, counted within its core.
pub type SlotIndex = Bits<SLOT_BITS>;
/// One bit for each of those.
pub type SlotMask = Bits<MAX_CORE_WARPS>;
/// What each of them waits for.
pub type Waits = Array<Wait, MAX_CORE_WARPS>;
/// A block slot.
pub type BlockIndex = Bits<BLOCK_BITS>;
/// One bit for each block slot.
pub type BlockMask = Bits<MAX_BLOCKS>;
/// A number of threads, up to those of the largest block.
pub type ThreadCount = Bits<{ bits_for(MAX_THREADS + 1) }>;
/// Which warp of its block a warp is.
pub type Rank = Bits<{ bits_for(MAX_THREADS / WARP_SIZE) }>;
/// One bit for each of a warp's scoreboard entries.
pub type EntryMask = Bits<MAX_SCOREBOARD_ENTRIES>;
/// The instruction that each pipe of the table finishes.
pub type Retirements = Array<Maybe<ScoreboardTag>, { PIPES.len() }>;
/// A predicate's number. 7 is always true.
pub type PredicateIndex = Bits<3>;
/// A whole warp's register, by its place in its core's register file.
pub type CoreRegister = Bits<REGISTER_BITS>;
/// The same, below the number of that core.
pub type Physical = Bits<{ CoreIndex::BITS + REGISTER_BITS }>;

/// The core that has a warp slot, in an SM with this many.
#[hdl_fn]
pub fn core_of_warp(warp: WarpIndex, cores: usize) -> CoreIndex {
    warp.resize() & (cores as u64 - 1)
}

/// The same for a register.
#[hdl_fn]
pub fn core_of_register(register: Physical, cores: usize) -> CoreIndex {
    register.get_bits(REGISTER_BITS) & (cores as u64 - 1)
}

/// Joins sources that are never valid together, one at a time: `next` is the one with this number.
/// The first takes no logic.
#[hdl_fn]
pub fn in_turn<T: Wire>(number: usize, earlier: Maybe<T>, next: Maybe<T>) -> Maybe<T> {
    if number == 0 || next.valid { next } else { earlier }
}

/// The bits of a warp's mask that belong to one beat.
#[hdl_fn]
pub fn lanes_of(mask: Mask, beat: Beat) -> LaneMask {
    mask.cast::<Array<LaneMask, BEATS>>()[beat.index()]
}

/// The launch registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Launch {
    /// The address of the first instruction.
    pub code_base: Word,
    /// The number of instructions.
    pub code_length: Pc,
    /// The address of the constant banks.
    pub constant_base: Word,
    /// The address of local memory.
    pub local_base: Word,
    /// Local memory for each thread.
    pub local_bytes: Bits<15>,
    /// The base-2 logarithm of the distance between warps in local memory.
    pub local_shift: Bits<5>,
    /// The lowest mapped address.
    pub memory_base: Word,
    /// The first address past the mapped ones.
    pub memory_limit: Word,
    /// Blocks in x.
    pub grid_x: Bits<16>,
    /// Blocks in y.
    pub grid_y: Bits<16>,
    /// Blocks in z.
    pub grid_z: Bits<16>,
    /// Threads in x.
    pub block_x: ThreadCount,
    /// Threads in y.
    pub block_y: ThreadCount,
    /// Threads in z.
    pub block_z: Bits<10>,
    /// Registers for each thread.
    pub registers: Bits<7>,
    /// Shared memory for each block.
    pub shared_bytes: Bits<17>,
    /// The L1 cache has the last `l1_shared_bytes` of shared memory too.
    pub large_l1: bool,
    /// It is a draw, whose blocks are batches of vertices or pixels.
    pub drawing: bool,
}

/// Where an instruction executes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Unit {
    /// The branch unit.
    #[default]
    Control,
    /// The SPs.
    Sp,
    /// The SPs or the SFUs, as the scheduler will decide.
    SpOrSfu,
    /// The SFUs.
    Sfu,
    /// The load/store unit.
    Lsu,
    /// The double-precision unit.
    Fp64,
    /// The SPs, at half their rate.
    Multiply,
    /// The INT32 lanes.
    Int,
    /// The tensor cores.
    Tensor,
    /// The RT core.
    Ray,
}

impl From<tesla_isa::Unit> for Unit {
    fn from(unit: tesla_isa::Unit) -> Self {
        match unit {
            tesla_isa::Unit::Control => Self::Control,
            tesla_isa::Unit::Sp => Self::Sp,
            tesla_isa::Unit::SpOrSfu => Self::SpOrSfu,
            tesla_isa::Unit::Sfu => Self::Sfu,
            tesla_isa::Unit::Lsu => Self::Lsu,
            tesla_isa::Unit::Fp64 => Self::Fp64,
            tesla_isa::Unit::Multiply => Self::Multiply,
            tesla_isa::Unit::Int => Self::Int,
            tesla_isa::Unit::Tensor => Self::Tensor,
            tesla_isa::Unit::Ray => Self::Ray,
        }
    }
}

/// A predicate or its opposite.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Condition {
    /// The predicate.
    pub predicate: PredicateIndex,
    /// The condition holds where it is false.
    pub negated: bool,
}

/// One register of a thread, or an aligned pair or four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct RegisterRange {
    /// The instruction has this operand, and it is not `rz`.
    pub used: bool,
    /// The first register.
    pub first: Bits<7>,
    /// How many follow: 0, 1 or 3.
    pub extra: Bits<2>,
}

/// An instruction as it waits for issue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Decoded {
    /// The operation.
    pub op: Op,
    /// Where it executes.
    pub unit: Unit,
    /// What is wrong with it. Such an instruction goes to the branch unit.
    pub fault: Fault,
    /// Which threads take part.
    pub guard: Condition,
    /// The registers that it writes.
    pub d: RegisterRange,
    /// The first source.
    pub a: RegisterRange,
    /// The second source, or what an access sends: a store's data, or the `c` of `atom` and `tex`.
    pub b: RegisterRange,
    /// The third source.
    pub c: RegisterRange,
    /// The predicate that it writes, or 7.
    pub pd: PredicateIndex,
    /// The predicate that it reads, or 7.
    pub ps: Condition,
    /// Its immediate, constant, offset, barrier, special register or target; else zero.
    pub value: Word,
    /// A branch's join point.
    pub join: Pc,
    /// Its variations.
    pub modifiers: Modifiers,
}

/// The front end's answer to a fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fetched {
    /// The caches that missed. If any did, there is no instruction.
    pub missed: Caches,
    /// The instruction.
    pub instruction: Decoded,
}

/// One bit for each cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Caches {
    /// The instruction cache.
    pub instruction: bool,
    /// The constant cache.
    pub constant: bool,
}

/// What a warp was given at its start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WarpResources {
    /// Its block's slot.
    pub block: BlockIndex,
    /// Which warp of that block it is.
    pub rank: Rank,
    /// Its `r0`.
    pub registers: CoreRegister,
    /// Its block's shared memory, in units of 16 bytes.
    pub shared: Bits<12>,
}

/// A warp to start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct NewWarp {
    /// Its slot, which must be free.
    pub warp: WarpIndex,
    /// Its resources.
    pub resources: WarpResources,
    /// Its threads.
    pub threads: Mask,
    /// Its first instruction.
    pub entry: Pc,
}

/// Names an instruction in flight. Its unit hands it back when the result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct ScoreboardTag {
    /// The warp.
    pub warp: WarpIndex,
    /// Its scoreboard entry, as one bit. With `sub_cores`, only a pipe with a queue takes one.
    pub entry: EntryMask,
}

/// An instruction on its way to a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Dispatch {
    /// The unit: never `SpOrSfu` or `Multiply`.
    pub unit: Unit,
    /// The warp and its scoreboard entry.
    pub tag: ScoreboardTag,
    /// The warp's resources.
    pub resources: WarpResources,
    /// The instruction's index.
    pub pc: Pc,
    /// The threads that take part.
    pub mask: Mask,
    /// The operation.
    pub op: Op,
    /// Its variations.
    pub modifiers: Modifiers,
    /// The first register that it writes.
    pub d: Maybe<Physical>,
    /// The first source; zero if absent.
    pub a: Maybe<Physical>,
    /// How many registers follow `a`, even if it is absent.
    pub a_extra: Bits<2>,
    /// The second source, or what an access sends: a store's data, or the `c` of `atom` and `tex`.
    pub b: Maybe<Physical>,
    /// How many follow `b`.
    pub b_extra: Bits<2>,
    /// The third source.
    pub c: Maybe<Physical>,
    /// How many follow `c`.
    pub c_extra: Bits<2>,
    /// Its immediate, constant, offset or special register; else zero.
    pub value: Word,
    /// The predicate that it writes, or 7.
    pub pd: PredicateIndex,
    /// Each thread's source predicate.
    pub ps: Mask,
}

/// New values for a warp's predicate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PredicateWrite {
    /// The warp.
    pub warp: WarpIndex,
    /// The predicate.
    pub predicate: PredicateIndex,
    /// The threads that change.
    pub mask: Mask,
    /// Their values.
    pub values: Mask,
}

/// New values for a quarter of a warp's register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct RowWrite {
    /// The register.
    pub register: Physical,
    /// The quarter.
    pub beat: Beat,
    /// The lanes that change.
    pub lanes: LaneMask,
    /// Their values.
    pub row: Row,
}

/// What went wrong, and where.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct FaultRecord {
    /// The kind of fault.
    pub fault: Fault,
    /// The warp's resources.
    pub resources: WarpResources,
    /// The threads that caused it.
    pub threads: Mask,
    /// The instruction.
    pub pc: Pc,
    /// The address that the lowest of them used.
    pub address: Word,
}
