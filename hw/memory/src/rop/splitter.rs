//! From requests to accesses of one sector.

use tesla_hdl::prelude::*;

use super::{Access, AccessKind};
use crate::link::{Purpose, Request, SECTOR_WORDS};
use crate::packet::Packet;
use crate::raster::PieceFill;

const PIECE_SECTORS: usize = 8;

/// Makes an access of a quad, and of a clear one for each sector that it touches, or else just one.
///
/// Core domain; no latency, and an access a clock.
#[derive(LogicBlock, Part)]
pub(super) struct Splitter {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// A colour's result depends on the stored one.
    pub colours_read: Signal<In, bool>,
    /// Depths, colours and clears.
    pub requests: Receiver<Packet<Request>>,
    /// Their accesses.
    pub accesses: Sender<Access>,

    /// The sectors of a clear that have gone.
    sent: Reg<Core, Bits<PIECE_SECTORS>>,
}

impl Logic for Splitter {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: packet } = self.requests.offered();
        let Request { purpose, address, tag, byte_mask, data, .. } = packet.message;
        let fill: PieceFill = data.unpack();
        let touched: Bits<PIECE_SECTORS> = (0..PIECE_SECTORS)
            .mask(|sector| (0..SECTOR_WORDS).any(|word| covers(fill, sector.to_bits(), word)));
        let left = touched & !self.sent.q();
        let sector = lowest_one(left);
        let splits_a_byte = (0..4).any(|byte| {
            let bits = fill.mask.get_bits::<8>(8 * byte);
            bits.any() && !bits.all()
        });

        let (kind, reads) = match purpose {
            Purpose::Depth => (AccessKind::Depth, true),
            Purpose::Colour => (AccessKind::Colour, self.colours_read.val()),
            _ => (AccessKind::Clear, splits_a_byte),
        };
        let is_clear = kind == AccessKind::Clear;
        let is_last = !is_clear || left == sector;
        let access = Access {
            kind,
            address: if is_clear { address | encode::<3, 8>(sector).resize() } else { address },
            reads,
            owner: Maybe::new(is_last, packet.carrying(tag)),
            place: byte_mask.unpack(),
            data,
        };
        self.accesses.offer(valid, access);
        self.requests.accept(self.accesses.ready.val() && (!valid || is_last));
        if self.accesses.fire() {
            self.sent.set(if is_last { 0.into() } else { self.sent.q() | sector });
        }
        if valid && is_clear {
            assert!(purpose == Purpose::Clear, "a request is a depth, a colour or a clear");
            assert!(!address.resize::<3>().any(), "a clear names the first sector of a piece");
        }
    }
}

/// Whether a clear covers a word of a sector of its piece.
#[hdl_fn]
pub(super) fn covers(fill: PieceFill, sector: Bits<3>, word: usize) -> bool {
    let column: Bits<4> = concat(sector.resize::<2>(), (word % 4).to_bits::<2>());
    let row: Bits<2> = concat(sector.get_bits::<1>(2), (word / 4).to_bits::<1>());
    fill.columns.get_bit(column.index()) && fill.rows.get_bit(row.index())
}
