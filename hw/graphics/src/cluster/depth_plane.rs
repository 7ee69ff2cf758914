//! Depths from a primitive's plane. [`tesla_isa::graphics::shading`] specifies the arithmetic.

use tesla_hdl::prelude::*;

use super::records::{DeepQuad, Depth, Quad};
use crate::link::DepthPlane;

/// The plane's bits below a step of the depth buffer.
const FRACTION_BITS: usize = 16;
const HALF_STEP: u64 = 1 << (FRACTION_BITS - 1);

/// A quad on its primitive's plane of depths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PlacedQuad {
    /// The quad.
    pub quad: Quad,
    /// The plane.
    pub plane: DepthPlane,
    /// The quads from the plane's origin in x,
    pub dx: Bits<12>,
    /// and in y.
    pub dy: Bits<12>,
}

/// Finds the depths of a quad's pixels. Core domain; one quad a clock; latency 2, and then an addition.
#[derive(LogicBlock, Part)]
pub struct DepthEquation {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Quads.
    pub placed: Signal<In, Maybe<PlacedQuad>>,
    /// The same with their depths.
    pub deep: Signal<Out, Maybe<DeepQuad>>,

    operands: Delay<Core, PlacedQuad>,
    moved: Delay<Core, PlacedQuad>,
}

impl Logic for DepthEquation {
    #[hdl_gen]
    fn update(&mut self) {
        let operands = self.operands.delay(self.placed.val());
        let moved = self.moved.delay(operands.map(move_origin));
        let DepthPlane { c, a, b } = moved.data.plane;
        let depths = Array([c, c + a, c + b, c + a + b]).map(clamp);
        self.deep.next = moved.map(|it| DeepQuad { quad: it.quad, depths });
    }
}

/// The same plane, counted from the quad's first pixel, and raised so that it rounds.
#[hdl_fn]
fn move_origin(placed: PlacedQuad) -> PlacedQuad {
    let DepthPlane { c, a, b } = placed.plane;
    let half = a.times::<48>(placed.dx) + b.times::<48>(placed.dy);
    PlacedQuad { plane: DepthPlane { c: c + (half << 1) + HALF_STEP, a, b }, ..placed }
}

#[hdl_fn]
fn clamp(value: Bits<48>) -> Depth {
    let whole: Word = value.get_bits(FRACTION_BITS);
    if whole.get_bit(31) {
        0.into()
    } else if (whole >> Depth::BITS as u64).any() {
        Depth::mask()
    } else {
        whole.resize()
    }
}
