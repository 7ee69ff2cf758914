//! From clip space to the window.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::raster::SUBPIXEL_BITS;
use tesla_lanes::arith::unpack_float;
use tesla_vocabulary::graphics as state;

use super::float::{self, FloatAdder, FloatMultiplier, Reciprocal};
use super::float::{fixed_signed, fixed_unsigned, nearest_reciprocal};
use super::records::{Corner, InnerVertex, Piece, Projected, W, Weights, pick};

/// Enough pieces to fill the pipeline.
const QUEUE: usize = 8;

/// Gives `x * (1 / w) * scale + offset` for one axis. One a clock, with a latency of 6.
#[derive(LogicBlock, Part)]
struct AxisMapper {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The scale.
    pub scale: Signal<In, Word>,
    /// The offset.
    pub offset: Signal<In, Word>,
    /// A coordinate in clip space.
    pub coordinate: Signal<In, Maybe<Word>>,
    /// Its 1 / w.
    pub inverse_w: Signal<In, Word>,
    /// The coordinate in the window.
    pub mapped: Signal<Out, Word>,

    divider: FloatMultiplier,
    scaler: FloatMultiplier,
    adder: FloatAdder,
}

impl Logic for AxisMapper {
    #[hdl_gen]
    fn update(&mut self) {
        let divided = self.divider.multiply(self.coordinate.val(), self.inverse_w.val());
        let scaled = self.scaler.multiply(divided, self.scale.val());
        self.mapped.next = self.adder.sum_up(scaled, self.offset.val()).data;
    }
}

/// Divides by w, maps to the window, and snaps to 256ths of a pixel. One vertex a clock, so a piece takes 3.
/// The latency is 19.
#[derive(LogicBlock, Part)]
pub struct Viewport {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The state.
    pub state: Signal<In, state::Viewport>,
    /// Pieces in clip space.
    pub pieces: Receiver<Piece<InnerVertex>>,
    /// The same in the window.
    pub mapped: Sender<Piece<Corner>>,
    /// A vertex starts.
    pub busy: Signal<Out, bool>,

    /// The vertex that starts next, and the one that ends next.
    starting: Reg<Core, Bits<2>>,
    ending: Reg<Core, Bits<2>>,
    reciprocal: Reciprocal,
    inverse_w: Delay<Core, Word>,
    #[part(default = Delay::new(float::RECIPROCAL_LATENCY + 1))]
    coordinates: Delay<Core, Array<Word, 3>>,
    axes: [AxisMapper; 3],
    #[part(default = Delay::new(3 * float::LATENCY))]
    inverse_w_beside: Delay<Core, Word>,
    earlier: Reg<Core, Array<Projected, 2>>,
    /// The rest of each piece waits here. Room in this queue is room in the next.
    #[part(default = Fifo::new(QUEUE))]
    waiting: Fifo<Core, Piece<Weights>>,
    #[part(default = Fifo::new(QUEUE))]
    places: Fifo<Core, Array<Projected, 3>>,
}

impl Logic for Viewport {
    #[hdl_gen]
    fn update(&mut self) {
        let (piece, starting) = (self.pieces.data.val(), self.starting.q());
        let starts = self.pieces.valid.val() && self.waiting.push.ready.val();
        let rest = piece.with_vertices(piece.vertices.map(|it| it.weights));
        self.waiting.push.offer(starts && starting == 2, rest);
        self.pieces.accept(starts && starting == 2);
        self.busy.next = starts;
        if starts {
            self.starting.set(next_vertex(starting));
        }

        let position = Maybe::new(starts, pick(piece.vertices, starting).position);
        let inverse = self.reciprocal.invert(position.map(|it| unpack_float(it[W])));
        let inverse_w = self.inverse_w.delay(inverse.map(nearest_reciprocal));
        let coordinates = self.coordinates.delay(position.map(|it| Array([it[0], it[1], it[2]])));
        let state = self.state.val();
        let scales = Array([state.scale_x, state.scale_y, state.scale_z]);
        let offsets = Array([state.offset_x, state.offset_y, state.offset_z]);
        for (i, axis) in self.axes.iter_mut().enumerate() {
            axis.scale.next = scales[i];
            axis.offset.next = offsets[i];
            axis.coordinate.next = coordinates.map(|it| it[i]);
            axis.inverse_w.next = inverse_w.data;
        }

        let ended = self.inverse_w_beside.delay(inverse_w);
        let place = Projected {
            at: Array::from_fn(|i| {
                fixed_signed(self.axes[i].mapped.val(), SUBPIXEL_BITS as u64, 23)
            }),
            z: fixed_unsigned(self.axes[2].mapped.val(), 32, 32),
            inverse_w: ended.data,
        };
        let (earlier, completes) = (self.earlier.q(), ended.valid && self.ending.q() == 2);
        self.places.push.offer(completes, Array([earlier[0], earlier[1], place]));
        assert!(!completes || self.places.push.ready.val(), "there is room for every piece");
        // A piece's vertices come in three clocks in a row.
        self.earlier.set(Array([earlier[1], place]));
        if ended.valid {
            self.ending.set(next_vertex(self.ending.q()));
        }

        let (oldest, places) = (self.waiting.pop.data.val(), self.places.pop.offered());
        let corners =
            Array::from_fn(|i| Corner { place: places.data[i], weights: oldest.vertices[i] });
        self.mapped.offer(places.valid, oldest.with_vertices(corners));
        self.waiting.pop.accept(self.mapped.fire());
        self.places.pop.accept(self.mapped.fire());
    }
}

#[hdl_fn]
fn next_vertex(vertex: Bits<2>) -> Bits<2> {
    if vertex == 2 { 0.into() } else { vertex + 1 }
}
