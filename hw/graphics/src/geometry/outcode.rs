//! On which side of each plane a vertex is.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::MAX_CLIP_DISTANCES;
use tesla_isa::graphics::raster::{FIXED_CLIP_PLANES, GUARD_BAND, HUGE};
use tesla_lanes::arith::ONE;

use super::records::{ClipVertex, DISTANCES, W, WEIGHTS};

/// A bit for each clip plane, in the order in which they cut.
pub type Planes = Bits<{ FIXED_CLIP_PLANES + MAX_CLIP_DISTANCES }>;

/// The guard band's reach, as a float.
pub const GUARD: u64 = GUARD_BAND.to_bits() as u64;
const HUGE_EXPONENT: u64 = HUGE.to_bits() as u64 >> 23;

/// Where a vertex is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Outcode {
    /// The clip planes that it is outside.
    pub outside: Planes,
    /// The same for the four sides of the view.
    pub unseen: Bits<4>,
    /// One of its floats is too large to clip, or is no number.
    pub huge: bool,
}

/// Finds a vertex's outcode, by comparisons alone. It has no registers.
#[derive(LogicBlock, Part)]
pub struct Classifier {
    /// The vertex.
    pub vertex: Signal<In, ClipVertex>,
    /// Its outcode.
    pub outcode: Signal<Out, Outcode>,
}

impl Logic for Classifier {
    #[hdl_gen]
    fn update(&mut self) {
        let vertex = self.vertex.val();
        let (x, y, z, w) = (vertex[0], vertex[1], vertex[2], vertex[W]);
        let guard = if size_of(w).any() { w + (GUARD - ONE) } else { w };
        let in_band: Bits<4> = concat(beyond(y, guard), beyond(x, guard));
        let fixed: Bits<FIXED_CLIP_PLANES> = concat(in_band, beyond(z, w));
        let given: Bits<MAX_CLIP_DISTANCES> =
            (DISTANCES..WEIGHTS).mask(|i| vertex[i].get_bit(31) && size_of(vertex[i]).any());
        self.outcode.next = Outcode {
            outside: concat(given, fixed),
            unseen: concat(beyond(y, w), beyond(x, w)),
            huge: (0..WEIGHTS).any(|i| vertex[i].get_bits::<8>(23) >= HUGE_EXPONENT),
        };
    }
}

/// Bits that are ordered as the floats' sizes are. A denormal has none set.
#[hdl_fn]
pub fn size_of(float: Word) -> Bits<31> {
    if float.get_bits::<8>(23).any() { float.resize() } else { 0.into() }
}

/// Whether `x < -limit`, and in the upper bit whether `x > limit`.
#[hdl_fn]
fn beyond(x: Word, limit: Word) -> Bits<2> {
    let (larger, smaller) = (size_of(x) > size_of(limit), size_of(x) < size_of(limit));
    let inverted = limit.get_bit(31) && size_of(limit).any();
    // One test is on x's own side of zero, and one on the other.
    let (own, other) = (larger || inverted, smaller && inverted);
    (0..2).mask(|upper| if x.get_bit(31) == (upper == 1) { other } else { own })
}
