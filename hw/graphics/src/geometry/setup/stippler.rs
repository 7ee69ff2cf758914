//! Line stipple.

use tesla_hdl::prelude::*;
use tesla_vocabulary::graphics::Raster;

use super::figure::{Figure, Pixels, Span};
use crate::geometry::records::Kind;

/// A place in the pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Place {
    bit: Bits<4>,
    repeats: Bits<8>,
}

/// Walks along a stippled line, a pixel a clock, and gives it once for each dash, with that dash's box.
/// Any other figure passes. Latency 1.
#[derive(LogicBlock, Part)]
pub struct Stippler {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The state.
    pub raster: Signal<In, Raster>,
    /// Figures.
    pub figures: Receiver<Figure>,
    /// The same without restarts, and with dashes for lines.
    pub dashes: Sender<Figure>,

    place: Reg<Core, Place>,
    /// The pixels of the line before the present one, and before the present dash.
    walked: Reg<Core, Pixels>,
    before_dash: Reg<Core, Pixels>,
    out: Stage<Core, Figure>,
}

impl Logic for Stippler {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: figure } = self.figures.offered();
        let (raster, shape, place) = (self.raster.val(), figure.shape, self.place.q());
        let whole = figure.spans[shape.major.index()];
        let walks = raster.stipple && shape.kind == Kind::Line && whole.first != whole.end;
        let following = if place.repeats >= raster.stipple_repeat {
            Place { bit: place.bit + 1, repeats: 0.into() }
        } else {
            Place { repeats: place.repeats + 1, ..place }
        };
        let (from, to) = (self.before_dash.q(), self.walked.q() + 1);
        let ends_line = to == whole.end - whole.first;
        let draws = raster.stipple_pattern.get_bit(place.bit.index());
        let goes_on = !ends_line && raster.stipple_pattern.get_bit(following.bit.index());

        let dash = if shape.backwards {
            Span { first: whole.end - to, end: whole.end - from }
        } else {
            Span { first: whole.first + from, end: whole.first + to }
        };
        let spans = Array::from_fn(|axis| {
            if walks && shape.major == axis as u64 { dash } else { figure.spans[axis] }
        });
        let leaves = if walks { draws && !goes_on } else { shape.kind != Kind::Restart };
        self.out.push.offer(valid && leaves, Figure { spans, ..figure });
        let moves = valid && self.out.push.ready.val();
        self.figures.accept(moves && (ends_line || !walks));
        connect(&mut self.out.pop, &mut self.dashes);

        if moves && walks {
            let walked: Pixels = if ends_line { 0.into() } else { to };
            self.place.set(following);
            self.walked.set(walked);
            if !(draws && goes_on) {
                self.before_dash.set(walked);
            }
        } else if moves && shape.kind == Kind::Restart {
            self.place.set(Place::default());
        }
    }
}
