//! The datapath, in the format of the module that includes it.

mod adder;
mod normaliser;
mod number;
mod rounder;
mod sum;
mod window;

use tesla_hdl::prelude::*;

use adder::{Addends, add, align};
pub use normaliser::{Header, Sum, normalise};
pub use number::{BIAS, Exponent, Float, INTEGER, Number, PRECISION, SPECIAL, unpack_number};
pub use rounder::{Dropped, Rounded, UNROUNDED, after_point, pack, round};
pub use sum::nearest_sum;
pub use window::{Operands, Product};
use window::{Terms, WINDOW, place};

use super::{EXPONENT, FRACTION};
use crate::fma::{LATENCY, multiplier_latency};

/// The longest shift of the normaliser.
const LONGEST: u64 = 1 << (WINDOW - 1).ilog2();
/// The bits that still matter when at most 15 leading zeros are left.
const NEARLY_NORMAL: usize = UNROUNDED + 15;

/// A fused multiply-add: `a * b + c`, rounded once, with denormals and in any direction.
///
/// Shader domain. It takes one operation a clock and never stalls, and has its result 5 clocks later, or
/// sooner if it leaves registers out. The multiplier of the significands stands outside, so that integers can share it.
#[derive(LogicBlock, Part)]
pub struct Fma {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operands: Signal<In, Maybe<Operands>>,
    /// The product of the significands of `a` and `b`, [`multiplier_latency`] clocks later.
    pub product: Signal<In, Product>,
    /// The results, in order, for the lane to pack.
    pub result: Signal<Out, Maybe<Rounded>>,

    // The register behind each stage.
    terms: Delay<Shader, Terms>,
    addends: Delay<Shader, Addends>,
    sum: Delay<Shader, Sum<WINDOW>>,
    nearly_normal: Delay<Shader, Sum<NEARLY_NORMAL>>,
    normal: Delay<Shader, Sum<UNROUNDED>>,
}

impl Fma {
    /// One whose result takes `latency` clocks, at most [`LATENCY`]. Its registers are those that cut
    /// it most evenly.
    pub fn new(latency: usize) -> Self {
        assert!(latency <= LATENCY, "a multiply-add has {LATENCY} registers, not {latency}");
        Self {
            sum: Delay::new((latency > 0).into()),
            terms: Delay::new(multiplier_latency(latency)),
            normal: Delay::new((latency > 2).into()),
            addends: Delay::new((latency > 3).into()),
            nearly_normal: Delay::new((latency > 4).into()),
            ..Self::default()
        }
    }
}

impl Logic for Fma {
    #[hdl_gen]
    fn update(&mut self) {
        let terms = self.terms.delay(self.operands.val().map(place));
        let addends = self.addends.delay(terms.map(|it| align(it, self.product.val())));
        let sum = self.sum.delay(addends.map(add));
        let coarse = sum.map(|it| normalise::<WINDOW, NEARLY_NORMAL>(it, LONGEST, 16));
        let nearly_normal = self.nearly_normal.delay(coarse);
        let fine = nearly_normal.map(|it| normalise::<NEARLY_NORMAL, UNROUNDED>(it, 8, 1));
        self.result.next = self.normal.delay(fine).map(round);
    }
}
