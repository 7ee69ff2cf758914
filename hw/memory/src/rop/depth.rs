//! The stencil test and the depth test.

use tesla_hdl::prelude::*;
use tesla_vocabulary::graphics::{Depth, StateWrite, Stencil, StencilOp, Test};

use super::Patch;
use crate::raster::{QuadMask, QuadPlace};

const DEPTH_BITS: usize = 24;

/// Tests a quad's stencils and depths, within a clock. Core domain.
#[derive(LogicBlock, Part)]
pub(super) struct DepthRop {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The bus of state registers.
    pub state: Signal<In, Maybe<StateWrite>>,
    /// The quad's coverage and face.
    pub place: Signal<In, QuadPlace>,
    /// Its depths.
    pub depths: Signal<In, Array<Bits<DEPTH_BITS>, 4>>,
    /// The words that the surface has for it.
    pub stored: Signal<In, Array<Word, 4>>,
    /// Their changes. A word that stays as it is is not written.
    pub patches: Signal<Out, Array<Patch, 4>>,
    /// The covered pixels that pass.
    pub passed: Signal<Out, QuadMask>,

    depth: Reg<Core, Depth>,
    /// For front faces and for back faces.
    stencils: [Reg<Core, Stencil>; 2],
    lanes: [DepthLane; 4],
}

impl Logic for DepthRop {
    #[hdl_gen]
    fn update(&mut self) {
        let bus = self.state.val();
        if bus.valid {
            self.depth.set(self.depth.q().written(bus));
            for (face, stencil) in self.stencils.iter_mut().enumerate() {
                stencil.set(stencil.q().written_as(face, bus));
            }
        }

        let QuadPlace { coverage, back, .. } = self.place.val();
        let stencil = if back { self.stencils[1].q() } else { self.stencils[0].q() };
        for (pixel, lane) in self.lanes.iter_mut().enumerate() {
            lane.depth_state.next = self.depth.q();
            lane.stencil_state.next = stencil;
            lane.covered.next = coverage.get_bit(pixel);
            lane.depth.next = self.depths.val()[pixel];
            lane.stored.next = self.stored.val()[pixel];
        }
        self.patches.next = Array::from_fn(|pixel| self.lanes[pixel].patch.val());
        self.passed.next = self.lanes.iter().mask(|lane| lane.passes.val());
    }
}

/// Both tests of one pixel. It has no state.
#[derive(LogicBlock, Part)]
struct DepthLane {
    /// The depth test.
    depth_state: Signal<In, Depth>,
    /// The stencil test of the pixel's face.
    stencil_state: Signal<In, Stencil>,
    /// The pixel takes part.
    covered: Signal<In, bool>,
    /// Its depth.
    depth: Signal<In, Bits<DEPTH_BITS>>,
    /// The stored depth, with the stencil above it.
    stored: Signal<In, Word>,
    /// The change to that.
    patch: Signal<Out, Patch>,
    /// It passes both tests.
    passes: Signal<Out, bool>,
}

impl Logic for DepthLane {
    #[hdl_gen]
    fn update(&mut self) {
        let Stencil { test, reference, test_mask, write_mask, on_fail, on_depth_fail, on_pass } =
            self.stencil_state.val();
        let (stored, covered) = (self.stored.val(), self.covered.val());
        let (old_depth, old) = (stored.resize::<DEPTH_BITS>(), stored.get_bits::<8>(DEPTH_BITS));
        let stencil_passes = holds(test, reference & test_mask, old & test_mask);
        let depth_passes = holds(self.depth_state.val().test, self.depth.val(), old_depth);
        let operation = match (stencil_passes, depth_passes) {
            (false, _) => on_fail,
            (true, false) => on_depth_fail,
            (true, true) => on_pass,
        };
        let changed = match operation {
            StencilOp::Keep => old,
            StencilOp::Zero => 0.into(),
            StencilOp::Replace => reference,
            StencilOp::Increment => old + !old.all(),
            StencilOp::Decrement => up_down(old, false, old.any()),
            StencilOp::IncrementWrap => old + 1,
            StencilOp::DecrementWrap => old - 1,
            StencilOp::Invert => !old,
        };

        let passes = covered && stencil_passes && depth_passes;
        let writes_depth = passes && self.depth_state.val().write;
        let depth = if writes_depth { self.depth.val() } else { old_depth };
        let word: Word = concat((changed & write_mask) | (old & !write_mask), depth);
        let bytes = if covered && word != stored { Bits::mask() } else { 0.into() };
        self.patch.next = Patch { word, bytes };
        self.passes.next = passes;
    }
}

/// A test's code has a bit for each of less, equal and greater.
#[hdl_fn]
fn holds<const N: usize>(test: Test, new: Bits<N>, stored: Bits<N>) -> bool {
    let code: Bits<3> = test.cast();
    if new < stored {
        code.get_bit(0)
    } else if new == stored {
        code.get_bit(1)
    } else {
        code.get_bit(2)
    }
}
