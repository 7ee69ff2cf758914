//! An access, as it is cut finer from stage to stage.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_LOAD_STORE_LANES;
use tesla_isa::{Config, WARP_SIZE};
use tesla_memory::link::{SampleKind, SectorAddress};
use tesla_vocabulary::{Atomic, Caching, Geometry, Space};

use crate::collector::RowAddress;
use crate::types::{
    BEATS, Beat, LANE_BITS, LANES, LaneMask, Mask, Physical, Row, ScoreboardTag, WarpIndex,
    lanes_of,
};

/// The most rows of threads that the unit takes in a clock.
pub const MAX_ROWS: usize = MAX_LOAD_STORE_LANES / LANES;

/// A word for each of those threads.
pub type Rows = Array<Row, MAX_ROWS>;
/// The low bits of an address: all of a shared one, and more than a transaction spans.
pub type ShortAddress = Bits<16>;
/// A byte of the banks, which hold the shared memory and the L1 cache's data.
pub type BankAddress = Bits<17>;

/// The rows of threads that a chip's unit takes in a clock.
pub fn rows_of(config: &Config) -> usize {
    config.load_store_lanes / LANES
}

/// The beats in a chip's [`Subwarp`].
pub fn beats_of(config: &Config) -> usize {
    if config.warp_coalescing { BEATS } else { BEATS / 2 }
}

/// Rows of an operand, in the collector that has a warp's instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Lookup {
    /// The warp.
    pub warp: WarpIndex,
    /// One for each of the unit's rows of lanes.
    pub rows: Array<RowAddress, MAX_ROWS>,
}

/// What all parts of one instruction have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WarpAccess {
    /// The instruction.
    pub tag: ScoreboardTag,
    /// Where in the collector its operands are.
    pub slot: Bits<2>,
    /// The address space.
    pub space: Space,
    /// It is a store. A fence is a store of no lanes.
    pub store: bool,
    /// It is a fence.
    pub fence: bool,
    /// It is an atomic.
    pub atomic: bool,
    /// What that does.
    pub operation: Atomic,
    /// It is a texture fetch, whose space is the global one of its descriptor.
    pub sample: bool,
    /// The coordinates of that.
    pub geometry: Geometry,
    /// Which instruction that is.
    pub kind: SampleKind,
    /// It is an `out`: a store to the TPC, whose space counts as the global one.
    pub output: bool,
    /// It is a shuffle. Each address is four times the thread to read from.
    pub shuffle: bool,
    /// It is a `match`. The addresses are the values to compare.
    pub compares: bool,
    /// It is an `ldmatrix`: a load of 16 bytes for each row of `last_word` tiles and one more.
    pub tiles: bool,
    /// Those are transposed.
    pub transposed: bool,
    /// If the chip has shuffles or `ldmatrix`: the threads that take part.
    pub members: Mask,
    /// How a load uses the L1 cache.
    pub caching: Caching,
    /// The base-2 logarithm of its bytes.
    pub width: Bits<3>,
    /// Its last word for each thread: 0, 1 or 3.
    pub last_word: Bits<2>,
    /// The steps that a group of lanes takes in one pass, less one.
    pub last_step: Bits<2>,
    /// Extend a byte's or a half's sign.
    pub signed: bool,
    /// The first register of its result.
    pub d: Maybe<Physical>,
}

#[hdl_fn]
impl WarpAccess {
    /// Its space is in memory, off the chip.
    pub fn in_memory(self) -> bool {
        matches!(self.space, Space::Global | Space::Local)
    }

    /// Its data travel as sectors with a word for each lane, a quarter of the warp at a time.
    pub fn by_rows(self) -> bool {
        self.sample || self.output
    }

    /// Its threads get their results from each other. Its space counts as the shared one.
    pub fn exchanges(self) -> bool {
        self.shuffle || self.compares
    }

    /// It is a wide load or store of shared memory. A unit of 32 lanes serves that in phases: all
    /// words of half the warp at a time, or of a quarter.
    pub fn has_phases(self) -> bool {
        self.space == Space::Shared && !self.atomic && self.width > 2
    }

    /// It changes memory.
    pub fn writes(self) -> bool {
        self.store || self.atomic
    }

    /// The part of a global or generic access that is in `space`.
    ///
    /// Outside global memory a pass is of one word, but an atomic reads all its words, and then
    /// writes them.
    pub fn within(self, space: Space) -> Self {
        let elsewhere: Bits<2> = if self.atomic { self.last_word << 1 | 1 } else { 0.into() };
        let last_step = if space == Space::Global { self.last_step } else { elsewhere };
        WarpAccess { space, last_step, ..self }
    }
}

/// The words after the first in an access of 2 to the power of `width` bytes.
#[hdl_fn]
pub fn extra_words(width: Bits<3>) -> Bits<2> {
    match width.index() {
        3 => 1.into(),
        4 => 3.into(),
        _ => 0.into(),
    }
}

/// The place in its warp of the thread that a lane has in a beat.
#[hdl_fn]
pub fn thread(beat: Beat, lane: usize) -> Bits<5> {
    concat(beat, lane.to_bits::<LANE_BITS>())
}

/// The first of so many beats that has any of the threads, or else the last.
#[hdl_fn]
pub fn first_beat(threads: Mask, beats: usize) -> Beat {
    let mut first: Beat = (beats - 1).to_bits();
    for beat in (0..beats - 1).rev() {
        if lanes_of(threads, beat.to_bits()).any() {
            first = beat.to_bits();
        }
    }
    first
}

/// The threads that these lanes have in a beat.
#[hdl_fn]
pub fn threads_of(lanes: LaneMask, beat: Beat) -> Mask {
    lanes.resize::<WARP_SIZE>() << thread(beat, 0)
}

/// All the bits of these bytes of a word.
#[hdl_fn]
pub fn bits_of(bytes: Bits<4>) -> Word {
    Array::<Bits<8>, 4>::from_fn(|byte| if bytes.get_bit(byte) { 0xff.into() } else { 0.into() })
        .cast()
}

/// The threads that can be served together: half a warp, or with `warp_coalescing` all of it. They
/// are counted from its first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Subwarp {
    /// The instruction.
    pub access: WarpAccess,
    /// Its first beat.
    pub beat: Beat,
    /// It is the warp's last.
    pub ends_warp: bool,
    /// The threads that take part.
    pub threads: Mask,
    /// Their addresses in memory, in the shared RAM or in the constant banks.
    pub addresses: Array<Word, WARP_SIZE>,
    /// With generic addresses: their spaces.
    pub spaces: Array<Space, WARP_SIZE>,
}

/// The threads that one transaction, one round of the banks or one constant word serves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Pass {
    /// The instruction, with the space of these threads.
    pub access: WarpAccess,
    /// The subwarp's first beat.
    pub beat: Beat,
    /// The threads. There may be none in a phase, or in a last pass that just ends the instruction.
    pub threads: Mask,
    /// The low bits of each one's address.
    pub addresses: Array<ShortAddress, WARP_SIZE>,
    /// All of the first one's.
    pub leader: Word,
    /// The word of a wide access, or its phase. A global pass and an atomic have all words.
    pub word: Bits<2>,
    /// It is that phase's last pass.
    pub ends_phase: bool,
    /// The transaction's sectors less one.
    pub extra_sectors: Bits<2>,
    /// The subwarp has had a pass for this word or phase in this space before.
    pub replay: bool,
    /// It is the instruction's last.
    pub last: bool,
}

/// One word for each of up to eight lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct StepRow {
    /// Where the result goes.
    pub destination: Destination,
    /// The lanes.
    pub lanes: LaneMask,
    /// The low bits of each one's address.
    pub addresses: Array<BankAddress, LANES>,
    /// Each one's data operand, repeated to fill the word.
    pub data: Row,
    /// The bytes of its word that each one stores.
    pub bytes: Array<Bits<4>, LANES>,
}

/// What the unit does in one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Step {
    /// The instruction.
    pub access: WarpAccess,
    /// The threads. In memory they are all in one quarter of the warp.
    pub rows: Array<StepRow, MAX_ROWS>,
    /// The address of the word for the pass's first thread; in a `match`, the pass's threads.
    pub leader: Word,
    /// The transaction's sectors less one.
    pub extra_sectors: Bits<2>,
    /// Which of them the first of these lanes is in.
    pub sector: Bits<2>,
    /// The steps that these lanes have had in the pass.
    pub count: Bits<2>,
    /// It comes after the last word of their result.
    pub surplus: bool,
    /// It is its pass's first step.
    pub begins_pass: bool,
    /// It is these lanes' last step.
    pub ends_group: bool,
    /// It is its pass's last step.
    pub ends_pass: bool,
    /// It is its instruction's.
    pub last: bool,
    /// The pass is a replay.
    pub replay: bool,
}

#[hdl_fn]
impl Step {
    /// The sector of a step in memory.
    pub fn sector_address(self) -> SectorAddress {
        let leader: SectorAddress = self.leader.get_bits(5);
        leader & !self.extra_sectors.resize::<27>() | self.sector.resize::<27>()
    }
}

/// Where a row's words are from, which decides what becomes of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Route {
    /// They are written, and their instruction retires at once.
    #[default]
    Plain,
    /// It retires after `shared_delay`,
    Shared,
    /// or after `l1_delay`.
    L1,
    /// They are a sector for the L1 cache, and go to no register.
    Fill,
}

/// What write-back needs to know of a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Destination {
    /// The instruction.
    pub tag: ScoreboardTag,
    /// This is its last row.
    pub last: bool,
    /// Where the words are from.
    pub route: Route,
    /// They are for the RT core, and `register` is its tag.
    pub fetch: bool,
    /// The register.
    pub register: Physical,
    /// The quarter of the warp.
    pub beat: Beat,
    /// The lanes to write; none for a store.
    pub lanes: LaneMask,
    /// The base-2 logarithm of the access's bytes.
    pub width: Bits<3>,
    /// Extend a byte's or a half's sign.
    pub signed: bool,
    /// Each lane's first byte within its word.
    pub offsets: Array<Bits<2>, LANES>,
}

#[hdl_fn]
impl Destination {
    /// The row has something to write, or to retire.
    pub fn matters(self) -> bool {
        self.lanes.any() || self.last
    }
}

/// A row's words, ready for write-back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Loaded {
    /// Where they go.
    pub destination: Destination,
    /// The aligned word that holds each lane's data.
    pub words: Row,
}
