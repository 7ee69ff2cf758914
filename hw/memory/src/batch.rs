//! What a TPC and its SMs tell each other in a draw.
//!
//! The TPC picks a block slot, fills its shared memory with records, and starts it. All that travels
//! among the SM's responses, and so in order. The SM's [`Notice`]s travel among its requests, so the end
//! of a batch follows its outputs.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_BLOCKS;
use tesla_isa::graphics::shading::BATCH_QUADS;

use crate::link::{Purpose, Request, Response, Sector};

/// A block slot of an SM.
pub type Slot = Bits<{ MAX_BLOCKS.ilog2() as usize }>;
/// A number of them.
pub type SlotCount = Bits<{ Slot::BITS + 1 }>;

/// The most words of a [`Fill`]: two planes, of which the last word is not defined.
pub const FILL_WORDS: usize = 7;
/// The top bits of a tag by which an SM knows its TPC's messages.
const TPC_TAG: u64 = 0xc0;

/// Neighbouring words of a slot's shared memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fill {
    /// Their values.
    pub words: Array<Word, FILL_WORDS>,
    /// The place of the first, in words.
    pub first: Bits<14>,
    /// Their number.
    pub count: Bits<3>,
}

/// Where a quad of a batch finds its planes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct QuadOffset {
    /// The quads from its primitive's origin in x,
    pub dx: Bits<12>,
    /// and in y.
    pub dy: Bits<12>,
    /// Its primitive's record: that of the quad before it, or the next.
    pub record: Bits<3>,
}

/// Where the threads of a batch find their records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Layout {
    /// Its quads, if it has any.
    pub quads: Array<QuadOffset, BATCH_QUADS>,
    /// The words from one record to the next.
    pub stride: Bits<9>,
    /// Its threads are pixels, not vertices.
    pub pixels: bool,
}

/// A batch whose records are in place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Batch {
    /// Where they are.
    pub layout: Layout,
    /// Its shader's first instruction.
    pub entry: Bits<20>,
    /// Its threads, less one.
    pub last_thread: Bits<5>,
}

/// A message to a slot. Its `payload` is a [`Batch`] if it `starts` the slot, and else a [`Fill`].
#[hdl_fn]
pub fn delivery(slot: Slot, starts: bool, payload: Sector) -> Response {
    Response {
        tag: slot.resize::<8>() | TPC_TAG,
        last: starts,
        data: payload,
        ..Response::default()
    }
}

/// The kinds of [`Notice`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum NoticeKind {
    /// The request's data are one word of the output of eight threads. A thread takes part if its bits
    /// of `byte_mask` are set.
    #[default]
    Row,
    /// The slot's batch has ended. The SM's last one does not until memory has all its stores.
    Ended,
    /// The SM has carried out a `Draw`, and so every command before it.
    Ready,
}

/// The `address` of a request whose purpose is `Output`. It is not answered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Notice {
    /// The word of the output.
    pub word: Bits<9>,
    /// The quarter of the batch.
    pub beat: Bits<2>,
    /// The batch's slot.
    pub slot: Slot,
    /// What it tells.
    pub kind: NoticeKind,
}

/// The request for a notice that has no data.
#[hdl_fn]
pub fn notice_request(notice: Notice) -> Request {
    Request { purpose: Purpose::Output, address: notice.unpack(), ..Request::default() }
}
