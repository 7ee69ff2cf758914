//! A plane's value at a corner.

use tesla_hdl::prelude::*;

use crate::geometry::integer::product;
use crate::geometry::records::{WEIGHT_POINT, Weights};

/// The clocks that a value takes.
pub const LATENCY: usize = 3;
const POINT: usize = WEIGHT_POINT as usize;

/// A plane's value at a corner, with a sign.
pub type Value = Bits<36>;

/// `(first + weights · rises) * factor`. Weights and factor have 30 bits after the point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Mixture {
    /// The value at the primitive's first vertex.
    pub first: Value,
    /// How much greater it is at the other two, with a sign.
    pub rises: Array<Bits<33>, 2>,
    pub weights: Weights,
    pub factor: Bits<31>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Mixed {
    value: Value,
    factor: Bits<31>,
}

/// Mixes the outputs of a primitive's vertices for a corner that clipping may have made, and divides by its
/// w. So the clipper never has to cut an output. One value a clock, with a latency of 3.
#[derive(LogicBlock, Part)]
pub struct Interpolant {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What to mix.
    pub mixture: Signal<In, Maybe<Mixture>>,
    /// The result.
    pub value: Signal<Out, Value>,

    taken: Delay<Core, Mixture>,
    mixed: Delay<Core, Mixed>,
    scaled: Delay<Core, Value>,
}

impl Logic for Interpolant {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: mixture } = self.taken.delay(self.mixture.val());
        let Mixture { first, rises, weights, factor } = mixture;
        let shares: Array<Bits<65>, 2> =
            Array::from_fn(|i| product(rises[i], weights[i].resize::<32>()));
        let rise: Value = sign_extend((shares[0] + shares[1]).get_bits::<35>(POINT));
        let mixed = self.mixed.delay(Maybe::new(valid, Mixed { value: first + rise, factor }));
        let whole: Bits<66> = product(mixed.data.value, mixed.data.factor.resize::<32>());
        self.value.next = self.scaled.delay(Maybe::new(mixed.valid, whole.get_bits(POINT))).data;
    }
}
