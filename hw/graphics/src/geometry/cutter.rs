//! The clipper's arithmetic.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::raster::FIXED_CLIP_PLANES;
use tesla_lanes::arith::{ONE, SIGN, unpack_float};

use super::float::{FloatAdder, FloatMultiplier, LATENCY, Reciprocal, nearest_reciprocal};
use super::outcode::GUARD;
use super::records::{ClipVertex, DISTANCES, VALUES, W, pick};

/// An edge that crosses a clip plane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Crossing {
    pub inner: ClipVertex,
    pub outer: ClipVertex,
    pub plane: Bits<4>,
}

/// What is computed, in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Goal {
    #[default]
    InnerDistance,
    OuterDistance,
    /// Their difference, and then its reciprocal.
    Span,
    /// How far along the edge the cut is.
    Share,
    /// Each float of the cut.
    Value,
    /// The coordinate that puts it exactly on the plane.
    Pin,
    Done,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Step {
    goal: Goal,
    /// The float of the cut that it makes.
    index: Bits<4>,
}

/// Finds where an edge meets a plane. Every step is `(a - b) * m + c`, on one pipeline. A cut takes about
/// 60 clocks.
#[derive(LogicBlock, Part)]
pub struct Cutter {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// Edges. One is taken when its cut is ready.
    pub crossings: Receiver<Crossing>,
    /// The cut of the edge that is being taken.
    pub cut: Signal<Out, ClipVertex>,

    step: Reg<Core, Step>,
    /// The next step needs a result that is on its way.
    waiting: Reg<Core, bool>,
    #[part(default = Reg::without_reset())]
    inner_distance: Reg<Core, Word>,
    /// The last result: the outer distance, then 1 over the span, and then the share.
    #[part(default = Reg::without_reset())]
    latest: Reg<Core, Word>,
    #[part(default = Reg::without_reset())]
    vertex: Reg<Core, ClipVertex>,

    subtractor: FloatAdder,
    multiplier: FloatMultiplier,
    adder: FloatAdder,
    reciprocal: Reciprocal,
    #[part(default = Delay::new(LATENCY))]
    factor: Delay<Core, Word>,
    #[part(default = Delay::new(2 * LATENCY))]
    addend: Delay<Core, Word>,
    #[part(default = Delay::new(3 * LATENCY))]
    under_way: Delay<Core, Step>,
}

impl Logic for Cutter {
    #[hdl_gen]
    fn update(&mut self) {
        let Crossing { inner, outer, plane } = self.crossings.data.val();
        let Step { goal, index } = self.step.q();
        let (zero, one, latest) = (bits::<32>(0), bits::<32>(ONE), self.latest.q());
        let is_fixed = plane < FIXED_CLIP_PLANES as u64;
        /// The float of a vertex that the plane is about.
        let axis: Bits<4> = match plane {
            _ if !is_fixed => plane - (FIXED_CLIP_PLANES - DISTANCES) as u64,
            _ if plane < 2 => 2.into(),
            _ => (plane >> 1) - 1,
        };
        let (reach, is_upper) = (if plane < 2 { one } else { GUARD.into() }, plane.get_bit(0));
        let which = if goal == Goal::Value { index } else { axis };
        let (near, far) = (pick(inner, which), pick(outer, which));
        let (own, w) = if goal == Goal::InnerDistance { (near, inner[W]) } else { (far, outer[W]) };
        let (a, b, m, c) = match goal {
            Goal::Span => (self.inner_distance.q(), latest, one, zero),
            Goal::Share => (self.inner_distance.q(), zero, latest, zero),
            Goal::Value => (far, near, latest, near),
            Goal::Pin => (self.vertex.q()[W], zero, reach.replace_bit(31, !is_upper), zero),
            _ if is_fixed => (w, zero, reach, if is_upper { own ^ SIGN } else { own }),
            _ => (own, zero, one, zero),
        };

        let goes = self.crossings.valid.val() && !self.waiting.q();
        let starts = goes && goal != Goal::Done;
        self.crossings.accept(goes && goal == Goal::Done);
        self.cut.next = self.vertex.q();
        if goes {
            let stays = goal == Goal::Value && index != VALUES as u64 - 1;
            let following = match goal {
                Goal::InnerDistance => Goal::OuterDistance,
                Goal::OuterDistance => Goal::Span,
                Goal::Span => Goal::Share,
                Goal::Share => Goal::Value,
                Goal::Value if stays => Goal::Value,
                Goal::Value if is_fixed => Goal::Pin,
                Goal::Value | Goal::Pin => Goal::Done,
                Goal::Done => Goal::InnerDistance,
            };
            self.step
                .set(Step { goal: following, index: if stays { index + 1 } else { 0.into() } });
            self.waiting.set(starts && !stays && goal != Goal::InnerDistance);
        }

        let difference = self.subtractor.sum_up(Maybe::new(starts, a), b ^ SIGN);
        let factor = self.factor.delay(Maybe::new(starts, m));
        let scaled = self.multiplier.multiply(difference, factor.data);
        let addend = self.addend.delay(Maybe::new(starts, c));
        let result = self.adder.sum_up(scaled, addend.data).data;
        let ended = self.under_way.delay(Maybe::new(starts, Step { goal, index: which }));
        let span = Maybe::new(ended.valid && ended.data.goal == Goal::Span, unpack_float(result));
        let inverse = self.reciprocal.invert(span);
        if inverse.valid {
            self.latest.set(nearest_reciprocal(inverse.data));
            self.waiting.set(false);
        }
        if ended.valid {
            self.keep(ended.data, result);
        }
    }
}

#[hdl_fn]
impl Cutter {
    fn keep(&mut self, step: Step, result: Word) {
        let Step { goal, index } = step;
        if goal == Goal::InnerDistance {
            self.inner_distance.set(result);
        } else if goal == Goal::OuterDistance || goal == Goal::Share {
            self.latest.set(if goal == Goal::Share && result > ONE { ONE.into() } else { result });
            self.waiting.set(false);
        } else if goal != Goal::Span {
            for i in 0..VALUES {
                if index == i as u64 {
                    self.vertex.d.next[i] = result;
                }
            }
            if goal == Goal::Pin || index == VALUES as u64 - 1 {
                self.waiting.set(false);
            }
        }
    }
}
