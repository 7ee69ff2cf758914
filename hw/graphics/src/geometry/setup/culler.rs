//! Facing, culling and polygon modes.

use tesla_hdl::prelude::*;
use tesla_vocabulary::graphics::{PolygonMode, Raster};

use super::figure::{Face, Sketch};
use crate::geometry::integer::{is_less, product};
use crate::geometry::records::{Corner, Kind, Piece, pick};

// What may be made of a piece, in order. From `FIRST_CORNER` on there is one thing for each corner.
const SLOPE: usize = 0;
const RESTART: usize = 1;
const FIRST_CORNER: u64 = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Measured {
    piece: Piece<Corner>,
    /// Twice its area is the first less the second.
    products: Array<Bits<52>, 2>,
}

/// Finds which way a triangle faces, and culls it or makes of it what its polygon mode asks for. Anything
/// else passes. Each thing that it makes or culls takes a clock. Latency 2.
#[derive(LogicBlock, Part)]
pub struct Culler {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The state.
    pub raster: Signal<In, Raster>,
    /// Pieces in the window.
    pub pieces: Receiver<Piece<Corner>>,
    /// What is to be drawn.
    pub sketches: Sender<Sketch>,
    /// A triangle goes for its facing, or for having no area.
    pub culled: Signal<Out, bool>,

    measured: Stage<Core, Measured>,
    done: Reg<Core, Bits<5>>,
    out: Stage<Core, Sketch>,
}

impl Logic for Culler {
    #[hdl_gen]
    fn update(&mut self) {
        self.measured.push.offer(self.pieces.valid.val(), measure(self.pieces.data.val()));
        self.pieces.accept(self.measured.push.ready.val());

        let raster = self.raster.val();
        let Maybe { valid, data: Measured { piece, products } } = self.measured.pop.offered();
        let is_triangle = piece.kind == Kind::Triangle;
        let back = is_triangle && is_less(products[1], products[0]) != raster.front_is_positive;
        let mode = if back { raster.back_mode } else { raster.front_mode };
        let (drawn_as, is_offset, corners) = match mode {
            _ if !is_triangle => (piece.kind, false, bits::<3>(1)),
            PolygonMode::Fill => (Kind::Triangle, raster.offset_fill, bits::<3>(1)),
            PolygonMode::Line => (Kind::Line, raster.offset_line, piece.flags),
            PolygonMode::Point => (Kind::Point, raster.offset_point, piece.flags),
        };
        let is_empty = mode == PolygonMode::Fill && products[0] == products[1];
        let culls =
            is_triangle && (is_empty || if back { raster.cull_back } else { raster.cull_front });
        let restarts = is_triangle && mode == PolygonMode::Line && raster.stipple;
        let wanted = corners.resize::<5>() << FIRST_CORNER;
        let wanted_too = wanted.replace_bit(SLOPE, is_offset).replace_bit(RESTART, restarts);

        let left: Bits<5> = if culls { 0.into() } else { wanted_too & !self.done.q() };
        let (step, has_more) = (lowest_one(left), (left & above_lowest(left)).any());
        let first: Bits<2> = encode(step >> FIRST_CORNER);
        let sketch = Sketch {
            kind: match drawn_as {
                _ if step.get_bit(SLOPE) => Kind::Slope,
                _ if step.get_bit(RESTART) => Kind::Restart,
                _ => drawn_as,
            },
            face: Face { source: piece.source, back, is_offset },
            corners: rotated(piece.vertices, first),
            size: if raster.size_word.any() { pick(piece.sizes, first) } else { raster.point_size },
        };
        self.out.push.offer(valid && left.any(), sketch);
        self.measured.pop.accept(!has_more && self.out.push.ready.val());
        if self.out.push.fire() {
            self.done.set(if has_more { self.done.q() | step } else { 0.into() });
        }
        self.culled.next = self.measured.pop.fire() && culls;
        connect(&mut self.out.pop, &mut self.sketches);
    }
}

#[hdl_fn]
fn measure(piece: Piece<Corner>) -> Measured {
    let at = piece.vertices.map(|it| it.place.at);
    let products = Array::from_fn(|i| product(at[1 + i][0] - at[0][0], at[2 - i][1] - at[0][1]));
    Measured { piece, products }
}

#[hdl_fn]
fn rotated(corners: Array<Corner, 3>, first: Bits<2>) -> Array<Corner, 3> {
    Array::from_fn(|i| pick(Array([corners[i], corners[(i + 1) % 3], corners[(i + 2) % 3]]), first))
}
