//! What travels between a TPC's graphics blocks.

use tesla_hdl::prelude::*;
use tesla_memory::link::Sector;
use tesla_memory::link::SectorAddress;
use tesla_memory::raster::{QuadMask, QuadPlace, sector_of};

/// The most batches of one kind whose outputs a TPC holds.
pub const BUFFERS: usize = 32;
/// The threads in a row.
pub const LANES: usize = tesla_isa::pipes::ROW_WORDS;

/// The room for one batch's outputs.
pub type Buffer = Bits<{ BUFFERS.ilog2() as usize }>;

/// A message for the slot of a batch. The first one claims a slot, and the last one starts it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Delivery {
    /// A [`tesla_memory::batch::Fill`], or in the last a [`tesla_memory::batch::Batch`].
    pub payload: Sector,
    /// It is the last.
    pub starts: bool,
    /// Where the batch's outputs go.
    pub buffer: Buffer,
}

/// One word of the output of up to eight threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct OutputRow {
    /// Each one's value.
    pub row: Sector,
    /// The threads that give one.
    pub lanes: Bits<LANES>,
    /// The word.
    pub word: Bits<9>,
    /// The quarter of the batch.
    pub beat: Bits<2>,
    /// The batch.
    pub buffer: Buffer,
}

/// The SMs, as a block that has batches for them sees them.
#[bundle(ShaderSocket)]
pub struct ShaderPort {
    /// One batch after the other.
    pub deliveries: Sender<Delivery>,
    /// Their outputs, in any order.
    pub row: Signal<In, Maybe<OutputRow>>,
    /// A batch has given all its outputs.
    pub ended: Signal<In, Maybe<Buffer>>,
}

/// A quad of the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Quad {
    /// Half its least x.
    pub x: Bits<12>,
    /// Half its least y.
    pub y: Bits<12>,
    /// Its pixels that are still to be drawn.
    pub coverage: QuadMask,
    /// It is of a back face.
    pub back: bool,
    /// Which of its batch's it is.
    pub index: Bits<3>,
    /// Its batch.
    pub buffer: Buffer,
    /// It is its batch's last. That is known only when the batch is released.
    pub last: bool,
}

#[hdl_fn]
impl Quad {
    /// Its sector of a surface.
    pub fn sector(self, base: Word, pitch: Bits<10>) -> SectorAddress {
        sector_of(base, pitch, self.x.resize::<14>() << 1, self.y.resize::<14>() << 1)
    }

    /// Its pixels within that sector.
    pub fn place(self) -> QuadPlace {
        QuadPlace { coverage: self.coverage, right: self.x.get_bit(0), back: self.back }
    }

    /// The row of its shader's outputs, which it shares with a neighbour in its batch.
    pub fn row(self) -> RowIndex {
        concat(self.buffer, self.index.get_bits::<2>(1))
    }

    /// Its own four of such a row's values.
    pub fn half_of<T: Wire>(self, row: Array<T, LANES>) -> Array<T, 4> {
        Array::from_fn(|pixel| if self.index.get_bit(0) { row[4 + pixel] } else { row[pixel] })
    }
}

/// A buffer, above a quarter of its batch.
pub type RowIndex = Bits<{ Buffer::BITS + 2 }>;
/// A pixel's depth.
pub type Depth = Bits<24>;

/// A quad with its pixels' depths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct DeepQuad {
    /// The quad.
    pub quad: Quad,
    /// The depths, x first.
    pub depths: Array<Depth, 4>,
}
