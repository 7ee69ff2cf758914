//! An access, as it is cut finer from stage to stage.

use tesla_hdl::prelude::*;
use tesla_memory::link::SampleKind;
use tesla_vocabulary::{Atomic, Geometry, Op, Space};

use crate::collector::Job;
use crate::types::{Beat, Dispatch, LANE_BITS, LANES, LaneMask, Physical, Row, ScoreboardTag};

/// Threads that are served together.
pub const HALF_WARP: usize = 2 * LANES;
/// The threads of a half-warp's first beat.
pub const FIRST_BEAT: u64 = (1 << LANES) - 1;

/// One bit for each thread of a half-warp.
pub type HalfMask = Bits<HALF_WARP>;
/// The low bits of an address: all of a shared one, and more than a transaction spans.
pub type ShortAddress = Bits<16>;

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

    /// It changes memory.
    pub fn writes(self) -> bool {
        self.store || self.atomic
    }
}

/// Describes an instruction to the later stages.
///
/// The fields for a feature that the chip lacks are constant, and with them all that they steer.
#[hdl_fn]
pub fn classify(job: Job, has_atomics: bool, has_textures: bool, has_graphics: bool) -> WarpAccess {
    let Dispatch { op, tag, modifiers, d, b_extra, .. } = job.instruction;
    let fence = op == Op::Membar;
    let kind = match op {
        Op::Smp if has_graphics => SampleKind::Derived,
        Op::Smpb if has_graphics => SampleKind::Biased,
        Op::Smpl if has_graphics => SampleKind::Explicit,
        _ => SampleKind::Fetch,
    };
    let sample = has_textures && (op == Op::Tex || kind != SampleKind::Fetch);
    let (atomic, output) = (has_atomics && op == Op::Atom, has_graphics && op == Op::Out);
    let space = if fence || sample || output { Space::Global } else { modifiers.space };
    let last_word = extra_words(modifiers.width);
    WarpAccess {
        tag,
        slot: job.slot,
        space,
        store: op == Op::St || fence || output,
        fence,
        atomic,
        operation: if has_atomics { modifiers.atomic } else { Atomic::default() },
        sample,
        geometry: if has_textures { modifiers.geometry } else { Geometry::default() },
        kind,
        output,
        width: modifiers.width,
        last_word,
        last_step: if space == Space::Global { last_word | b_extra } else { atomic.unpack() },
        signed: modifiers.signed,
        d,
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

/// Sixteen threads' addresses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct HalfWarp {
    /// The instruction.
    pub access: WarpAccess,
    /// It is the warp's second half.
    pub upper: bool,
    /// The threads that take part.
    pub threads: HalfMask,
    /// Their addresses in memory, in the shared RAM or in the constant banks.
    pub addresses: Array<Word, HALF_WARP>,
}

/// The threads that one transaction, one round of the banks or one constant word serves.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Pass {
    /// The instruction.
    pub access: WarpAccess,
    /// It is of the warp's second half.
    pub upper: bool,
    /// The threads. None only in a last pass, which then just ends the instruction.
    pub threads: HalfMask,
    /// The low bits of each one's address.
    pub addresses: Array<ShortAddress, HALF_WARP>,
    /// All of the first one's.
    pub leader: Word,
    /// The word of a wide access. Only a global pass has all of them.
    pub word: Bits<2>,
    /// The transaction's sectors less one.
    pub extra_sectors: Bits<2>,
    /// The half-warp has had a pass for this word before.
    pub replay: bool,
    /// It is the instruction's last.
    pub last: bool,
}

/// One word for each of up to eight lanes, all in one sector if they are in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Step {
    /// The instruction.
    pub access: WarpAccess,
    /// Where the result goes.
    pub destination: Destination,
    /// The lanes.
    pub lanes: LaneMask,
    /// The low bits of each one's address.
    pub addresses: Array<ShortAddress, LANES>,
    /// Each one's data operand, repeated to fill the word.
    pub data: Row,
    /// The bytes of its word that each one stores.
    pub bytes: Array<Bits<4>, LANES>,
    /// The address of the word for the pass's first thread.
    pub leader: Word,
    /// The transaction's sectors less one.
    pub extra_sectors: Bits<2>,
    /// Which of them these lanes are in.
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
    /// The pass is a replay.
    pub replay: bool,
}

/// What write-back needs to know of a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Destination {
    /// The instruction.
    pub tag: ScoreboardTag,
    /// This is its last step.
    pub last: bool,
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

/// A step's words, ready for write-back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Loaded {
    /// Where they go.
    pub destination: Destination,
    /// The aligned word that holds each lane's data.
    pub words: Row,
    /// They were read from shared memory.
    pub shared: bool,
}
