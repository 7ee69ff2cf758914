//! The divider.

use tesla_hdl::prelude::*;

use super::nearest;
use crate::arith::{Class, Raw};

/// The clocks that a reciprocal takes.
pub const RECIPROCAL_LATENCY: usize = 8;
/// The bits of the quotient that each stage finds.
const DIGITS: usize = 32 / RECIPROCAL_LATENCY;

/// A long division of `2^63 - 1`, part of the way through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Division {
    divisor: Word,
    remainder: Word,
    quotient: Word,
    exponent: Bits<10>,
}

/// One stage of a [`Reciprocal`]. Latency 1.
#[derive(LogicBlock, Part)]
struct DividerStage<D: Domain> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// The division so far.
    pub before: Signal<In, Maybe<Division>>,
    /// The same with four more bits.
    pub after: Signal<Out, Maybe<Division>>,

    held: Delay<D, Division>,
}

impl<D: Domain> Logic for DividerStage<D> {
    #[hdl_gen]
    fn update(&mut self) {
        let further = self.before.val().map(|it| (0..DIGITS).fold(it, |it, _| next_digit(it)));
        self.after.next = self.held.delay(further);
    }
}

#[hdl_fn]
fn next_digit(division: Division) -> Division {
    let Division { divisor, remainder, quotient, .. } = division;
    let brought_down = (remainder.resize::<34>() << 1) | 1;
    let rest = brought_down - divisor.resize::<34>();
    let goes = !rest.get_bit(33);
    Division {
        remainder: if goes { rest.resize() } else { brought_down.resize() },
        quotient: (quotient << 1).replace_bit(0, goes),
        ..division
    }
}

/// Gives 1 over the size of a number, to 32 bits and always a little too small. One a clock, with a
/// latency of 8.
#[derive(LogicBlock, Part)]
pub struct Reciprocal<D: Domain> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// A number that is normal or zero.
    pub number: Signal<In, Maybe<Raw>>,
    /// Its reciprocal, which is normal or infinite.
    pub result: Signal<Out, Maybe<Raw>>,

    stages: [DividerStage<D>; RECIPROCAL_LATENCY],
}

impl<D: Domain> Logic for Reciprocal<D> {
    #[hdl_gen]
    fn update(&mut self) {
        let mut division = self.number.val().map(|it| Division {
            divisor: it.significand,
            remainder: 0x7fff_ffff.into(),
            quotient: 0.into(),
            exponent: bits::<10>(2 * Raw::BIAS - 1) - it.exponent,
        });
        for stage in &mut self.stages {
            stage.before.next = division;
            division = stage.after.val();
        }
        self.result.next = division.map(|it| Raw {
            significand: it.quotient,
            exponent: it.exponent,
            sign: false,
            class: if it.divisor.get_bit(31) { Class::Finite } else { Class::Infinite },
        });
    }
}

#[hdl_fn]
impl<D: Domain> Reciprocal<D> {
    /// Starts on `number`, and gives the reciprocal that ends in this clock.
    pub fn invert(&mut self, number: Maybe<Raw>) -> Maybe<Raw> {
        self.number.next = number;
        self.result.val()
    }
}

/// The float nearest to a reciprocal. There was a remainder, so it is no tie.
#[hdl_fn]
pub fn nearest_reciprocal(reciprocal: Raw) -> Word {
    nearest(Raw { significand: reciprocal.significand | 1, ..reciprocal })
}
