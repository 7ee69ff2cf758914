//! The leading-zero count and the left shifter, in one.

use tesla_hdl::prelude::*;

use super::Raw;

const STEPS: usize = 5;

/// Shifts a significand left until its top bit is set, and lowers the exponent to match.
#[hdl_fn]
pub fn normalise(raw: Raw) -> Raw {
    normalise_or_shift(raw, Maybe::new(false, bits::<5>(0)))
}

/// Normalises a number or, if `by` is valid, shifts it by just that much, as a plain shifter.
///
/// It is a binary search: shift by 16 if the top 16 bits are zero, then by 8, 4, 2 and 1. No
/// step waits for a wide test: all those are made at once, at every place, and shift along.
#[hdl_fn]
pub fn normalise_or_shift(raw: Raw, by: Maybe<Bits<5>>) -> Raw {
    /// Item `i` marks the places from which down `2^i` bits are not all zero.
    let mut occupied: Array<Word, STEPS> = Array::from_fn(|_| raw.significand);
    for i in 1..STEPS {
        occupied[i] = occupied[i - 1] | occupied[i - 1] << (1u64 << (i - 1));
    }
    let mut distance = bits::<5>(0);
    for step in 0..STEPS {
        let i = STEPS - 1 - step;
        let shifts = if by.valid { by.data.get_bit(i) } else { !occupied[i].get_bit(31) };
        distance.set_bit(i, shifts);
        if shifts {
            occupied = occupied.map(|marks| marks << (1u64 << i));
        }
    }
    Raw { significand: occupied[0], exponent: raw.exponent - distance.resize::<10>(), ..raw }
}
