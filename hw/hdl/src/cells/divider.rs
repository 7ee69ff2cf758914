//! Division by a small constant.

use crate::prelude::*;

const DIVIDEND_BITS: usize = 24;
const REMAINDER_BITS: usize = 4;
/// The reciprocal is too large by less than a unit in its last place. With this many places, the
/// product's error stays below 1/16, which is too little to reach the next quotient.
const PLACES: usize = DIVIDEND_BITS + REMAINDER_BITS;
const RECIPROCAL_BITS: usize = PLACES + 1;
const PRODUCT_BITS: usize = PLACES + DIVIDEND_BITS;

/// Divides by a constant from 1 to 16, by multiplying with its reciprocal. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Divider {
    /// The number to divide.
    pub dividend: Signal<In, Bits<DIVIDEND_BITS>>,
    /// The quotient, rounded down.
    pub quotient: Signal<Out, Bits<DIVIDEND_BITS>>,
    /// What is left.
    pub remainder: Signal<Out, Bits<REMAINDER_BITS>>,

    reciprocal: Constant<Bits<RECIPROCAL_BITS>>,
    places: Constant<Bits<8>>,
    /// The remainder needs only the low bits of the divisor and of the quotient.
    low_divisor: Constant<Bits<REMAINDER_BITS>>,
    scaled: Multiplier<DIVIDEND_BITS, RECIPROCAL_BITS, PRODUCT_BITS>,
    multiple: Multiplier<REMAINDER_BITS, REMAINDER_BITS, REMAINDER_BITS>,
}

impl Divider {
    /// A divider by `divisor`.
    pub fn new(divisor: usize) -> Self {
        assert!((1..=1 << REMAINDER_BITS).contains(&divisor), "cannot divide by {divisor}");
        Self {
            reciprocal: constant((1usize << PLACES).div_ceil(divisor)),
            places: constant(PLACES),
            low_divisor: constant(divisor % (1 << REMAINDER_BITS)),
            ..Self::default()
        }
    }
}

impl Logic for Divider {
    #[hdl_gen]
    fn update(&mut self) {
        self.scaled.a.next = self.dividend.val();
        self.scaled.b.next = self.reciprocal.val();
        self.quotient.next =
            self.scaled.product.val().get_bits::<DIVIDEND_BITS>(self.places.val().index());
        self.multiple.a.next = self.quotient.val().get_bits::<REMAINDER_BITS>(0);
        self.multiple.b.next = self.low_divisor.val();
        self.remainder.next =
            self.dividend.val().get_bits::<REMAINDER_BITS>(0) - self.multiple.product.val();
    }
}
