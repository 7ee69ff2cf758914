//! What the front writes itself: clears, and the count of pixels.

use tesla_hdl::prelude::*;
use tesla_memory::link::{Request, Response, SECTOR_BYTES};
use tesla_memory::raster::{PieceFill, clear_request, sector_of};

/// A pixel, as a command gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Corner {
    /// Its x, in the low 14 bits.
    pub x: Bits<16>,
    /// Its y, likewise.
    pub y: Bits<16>,
}

/// A fill of a rectangle: see [`tesla_isa::graphics::Clear`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Clear {
    /// The surface.
    pub base: Word,
    /// Its pitch.
    pub pitch: Bits<10>,
    /// The least x and y.
    pub from: Corner,
    /// The first past the rectangle.
    pub to: Corner,
    /// The word for each pixel.
    pub value: Word,
    /// The bits that are written.
    pub mask: Word,
}

/// Cuts a clear into pieces for the ROPs, and stores the count of pixels that have passed.
///
/// Core domain; a piece of 16×4 pixels a clock.
#[derive(LogicBlock, Part)]
pub struct ClearUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Clears.
    pub clears: Receiver<Clear>,
    /// Where to store the count. Only while it is idle.
    pub reports: Receiver<Word>,
    /// The count.
    pub passed: Signal<In, Word>,
    /// Requests to memory.
    pub requests: Sender<Request>,
    /// Responses. Those to writes are its own.
    pub response: Signal<In, Maybe<Response>>,
    /// It has no clear, and all its requests have been answered.
    pub idle: Signal<Out, bool>,

    current: Stage<Core, Clear>,
    /// The next piece, counted from the rectangle's first.
    column: Reg<Core, Bits<11>>,
    row: Reg<Core, Bits<13>>,
    outgoing: Stage<Core, Request>,
    unanswered: Reg<Core, Bits<16>>,
}

/// Which of the `N` pixels from `first` up are from `from` to just before `to`.
#[hdl_fn]
fn within<const N: usize>(first: Bits<16>, from: Bits<16>, to: Bits<16>) -> Bits<N> {
    let after_start =
        if from > first { Bits::<N>::mask() << (from - first) } else { Bits::<N>::mask() };
    after_start & !(Bits::<N>::mask() << (to - first))
}

impl Logic for ClearUnit {
    #[hdl_gen]
    fn update(&mut self) {
        connect(&mut self.clears, &mut self.current.push);
        let Maybe { valid, data: Clear { base, pitch, from, to, value, mask } } =
            self.current.pop.offered();
        let (left, top, right, bottom) =
            (from.x & 0x3fff, from.y & 0x3fff, to.x & 0x3fff, to.y & 0x3fff);
        let x = (left & 0x3ff0) + (self.column.q().resize::<16>() << 4);
        let y = (top & 0x3ffc) + (self.row.q().resize::<16>() << 2);
        let fill = PieceFill {
            value,
            mask,
            columns: within(x, left, right),
            rows: within(y, top, bottom),
        };
        let piece = clear_request(sector_of(base, pitch, x.resize(), y.resize()), fill);

        let report = self.reports.offered();
        assert!(!(valid && report.valid), "a report never comes with a clear");
        let count = Request {
            write: true,
            address: report.data.get_bits(5),
            byte_mask: bits::<SECTOR_BYTES>(0xf) << (report.data & 0x1c),
            data: Array::from_fn(|_| self.passed.val()),
            ..Request::default()
        };

        let (is_empty, room) = (left >= right || top >= bottom, self.outgoing.push.ready.val());
        self.outgoing
            .push
            .offer((valid && !is_empty) || report.valid, if valid { piece } else { count });
        self.reports.accept(room);
        let (ends_row, is_last_row) = (x + 16 >= right, y + 4 >= bottom);
        self.current.pop.accept(is_empty || (room && ends_row && is_last_row));
        if valid && !is_empty && room {
            self.column.set(if ends_row { 0.into() } else { self.column.q() + 1 });
            if ends_row {
                self.row.set(if is_last_row { 0.into() } else { self.row.q() + 1 });
            }
        }
        connect(&mut self.outgoing.pop, &mut self.requests);

        let is_answered = self.response.val().valid && self.response.val().data.write;
        assert!(!is_answered || self.unanswered.q().any(), "only what was asked is answered");
        self.unanswered.set(up_down(self.unanswered.q(), self.outgoing.push.fire(), is_answered));
        self.idle.next = !valid && self.unanswered.q() == 0;
    }
}
