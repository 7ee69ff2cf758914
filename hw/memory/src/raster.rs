//! Requests to the ROPs. Each has one response. That of a depth request has the pixels that passed in the
//! low bits of its first word; the others are answered as writes. A request is answered only after it
//! has taken effect in the ROP's store.

use tesla_hdl::prelude::*;

use crate::link::{Purpose, Request, SectorAddress};

/// A bit for each pixel of a quad, x first.
pub type QuadMask = Bits<4>;
/// Red, green, blue and alpha, where 65,535 is 1.
pub type Colour = Array<Bits<16>, 4>;

/// Which pixels a request is about: the low bits of its `byte_mask`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct QuadPlace {
    /// The pixels that take part.
    pub coverage: QuadMask,
    /// The quad is the right half of its sector.
    pub right: bool,
    /// It is of a back face.
    pub back: bool,
}

/// The `data` of a clear, whose address is the first sector of a piece.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PieceFill {
    /// The word for each pixel.
    pub value: Word,
    /// The bits of it that are written.
    pub mask: Word,
    /// A pixel is written if it is in one of these columns,
    pub columns: Bits<16>,
    /// and in one of these rows.
    pub rows: Bits<4>,
}

/// The sector of a surface that holds a pixel.
#[hdl_fn]
pub fn sector_of(base: Word, pitch: Bits<10>, x: Bits<14>, y: Bits<14>) -> SectorAddress {
    let row: Bits<24> = y.get_bits::<12>(2).times(pitch);
    let piece = base.get_bits::<24>(8) + row + (x >> 4).resize::<24>();
    let sector: Bits<3> = concat(y.get_bits::<1>(1), x.get_bits::<2>(2));
    concat(piece, sector)
}

/// Tests a quad's depths, each in the low 24 bits of a word.
#[hdl_fn]
pub fn depth_request(address: SectorAddress, place: QuadPlace, depths: Array<Word, 4>) -> Request {
    let (byte_mask, data) = (place.unpack(), depths.unpack());
    Request { purpose: Purpose::Depth, address, byte_mask, data, ..Request::default() }
}

/// Blends a quad's colours.
#[hdl_fn]
pub fn colour_request(address: SectorAddress, place: QuadPlace, quad: Array<Colour, 4>) -> Request {
    let (byte_mask, data) = (place.unpack(), quad.cast());
    Request { purpose: Purpose::Colour, address, byte_mask, data, ..Request::default() }
}

/// Fills a piece.
#[hdl_fn]
pub fn clear_request(address: SectorAddress, fill: PieceFill) -> Request {
    Request { purpose: Purpose::Clear, address, data: fill.unpack(), ..Request::default() }
}
