//! The SP's fourth stage, in two halves.

use tesla_hdl::prelude::*;

use super::order::{Addends, Tail};
use super::rounder::Sum;
use crate::arith::{invert_if, rounds_up};

/// An addition whose terms are in line: `fixed + term + carry`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Aligned {
    /// The term that stayed in place, and what is left to do with the sum.
    pub fixed: Sum,
    /// The other.
    pub term: Word,
    /// Add one.
    pub carry: bool,
}

/// The one right shifter.
#[hdl_fn]
pub fn align(addends: Addends) -> Aligned {
    let Addends { fixed, moving, distance, tail, invert, carry, ending } = addends;
    /// The moving term above a guard bit.
    let before = moving.resize::<33>() << 1;
    let after = before >> distance;
    let (kept, guard) = (after.get_bits::<32>(1), after.get_bit(0));
    /// A set bit went out past the guard.
    let sticky = (before & !(!bits::<33>(0) << distance)).any();
    let up = rounds_up(ending.rounding, fixed.sign, kept.get_bit(0), guard, sticky);
    let term = if tail == Tail::Sticky && (guard || sticky) { kept | 1 } else { kept };
    Aligned {
        fixed: Sum { number: fixed, ending },
        term: invert_if(invert, term),
        // Rounding shares the carry with negation: -n is !n + 1, and -(n + 1) is !n.
        carry: carry ^ (tail == Tail::Round && up),
    }
}

/// The main adder.
#[hdl_fn]
pub fn add(aligned: Aligned) -> Sum {
    let mut sum = aligned.fixed;
    sum.number.significand = sum.number.significand + aligned.term + aligned.carry;
    sum
}
