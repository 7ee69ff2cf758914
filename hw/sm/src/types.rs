//! The sizes and records that an SM's blocks share.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;
use tesla_vocabulary::{Fault, Modifiers, Op, Wait};

/// Threads that the SM handles in one clock.
pub const LANES: usize = 8;
/// The bits that name one of them.
pub const LANE_BITS: usize = LANES.ilog2() as usize;

/// One bit for each thread of a warp, or for each warp slot.
pub type Mask = Bits<WARP_SIZE>;
/// One bit for each lane.
pub type LaneMask = Bits<LANES>;
/// One word for each lane.
pub type Row = Array<Word, LANES>;
/// Which quarter of a warp is in the lanes.
pub type Beat = Bits<2>;
/// An instruction's index in its kernel.
pub type Pc = Bits<20>;
/// A warp slot.
pub type WarpIndex = Bits<5>;
/// A warp slot, counted within its core.
pub type SlotIndex = Bits<SLOT_BITS>;
/// The bits of that.
pub const SLOT_BITS: usize = 5;
/// A block slot.
pub type BlockIndex = Bits<3>;
/// One bit for each block slot.
pub type BlockMask = Bits<8>;
/// One bit for each of a warp's scoreboard entries.
pub type EntryMask = Bits<8>;
/// A predicate's number. 7 is always true.
pub type PredicateIndex = Bits<3>;
/// A whole warp's register, by its place in the register file.
pub type Physical = Bits<9>;
/// The bits that name a register of one core.
pub const REGISTER_BITS: usize = 9;

/// The predicate that is always true.
pub const TRUE: u64 = tesla_isa::Predicate::TRUE.0 as u64;
/// The rows of a warp's register.
pub const BEATS: usize = WARP_SIZE / LANES;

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
    /// Threads in x.
    pub block_x: Bits<10>,
    /// Threads in y.
    pub block_y: Bits<10>,
    /// Threads in z.
    pub block_z: Bits<10>,
    /// Registers for each thread.
    pub registers: Bits<7>,
    /// Shared memory for each block.
    pub shared_bytes: Bits<17>,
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
    /// Its immediate, constant, offset, special register or target; else zero.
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
    pub rank: Bits<4>,
    /// Its `r0`.
    pub registers: Physical,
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
}

/// Names an instruction in flight. Its unit hands it back when the result is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct ScoreboardTag {
    /// The warp.
    pub warp: WarpIndex,
    /// Its scoreboard entry, as one bit.
    pub entry: EntryMask,
}

/// An instruction on its way to a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Dispatch {
    /// The unit: never `SpOrSfu`.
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
    /// The second source, or what an access sends: a store's data, or the `c` of `atom` and `tex`.
    pub b: Maybe<Physical>,
    /// How many registers follow `b`, even if it is absent.
    pub b_extra: Bits<2>,
    /// The third source.
    pub c: Maybe<Physical>,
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

/// What an SM does in one clock, for counters, traces and checks in lock-step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Activity {
    /// The instruction that leaves for its unit.
    pub issue: Maybe<Issue>,
    /// Valid once for each issue slot: why nothing issues, or `Turn` if something does.
    pub stall: Maybe<Wait>,
    /// The instructions that the SPs, the SFUs, the load/store unit and the double-precision unit
    /// finish.
    pub retire: Array<Maybe<ScoreboardTag>, 4>,
    /// The slots that hold a warp.
    pub resident: Mask,
}

/// An instruction that issues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Issue {
    /// Its warp.
    pub warp: WarpIndex,
    /// Its index.
    pub pc: Pc,
    /// Its operation.
    pub op: Op,
    /// The unit that it goes to.
    pub unit: Unit,
    /// The threads that take part.
    pub mask: Mask,
}
