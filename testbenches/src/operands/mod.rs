//! Random operands, aimed at the corners of arithmetic that uniform bits would never find.
//!
//! Each is drawn from a seed: nested strategies would take longer than the hardware and the oracle
//! together. A failure still shrinks to the few operations that it needs.

pub(crate) mod double;
pub(crate) mod half;
pub mod single;
pub(crate) mod tensor;

use std::fmt::Debug;

use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::vocabulary::Modifiers;
use tesla_isa::{Modifier, Op, field};

use crate::random::Random;

/// What `draw` makes of random choices.
pub fn seeded<T: Debug>(
    draw: impl Fn(&mut Random) -> T + Clone,
) -> impl Strategy<Value = T> + Clone {
    any::<u64>().no_shrink().prop_map(move |seed| draw(&mut Random::new(seed)))
}

/// The same for any one of `ops`.
pub fn for_any<T: Debug>(
    ops: Vec<Op>,
    draw: impl Fn(Op, &mut Random) -> T + Clone,
) -> impl Strategy<Value = T> + Clone {
    (select(ops), any::<u64>())
        .no_shrink()
        .prop_map(move |(op, seed)| draw(op, &mut Random::new(seed)))
}

/// See [`single::integer`].
pub fn integer() -> impl Strategy<Value = u32> + Clone {
    seeded(single::integer)
}

/// See [`single::integers`].
#[cfg(test)]
pub fn integers() -> impl Strategy<Value = [u32; 3]> + Clone {
    seeded(single::integers)
}

/// See [`single::floats`].
#[cfg(test)]
pub fn floats() -> impl Strategy<Value = [u32; 3]> + Clone {
    seeded(single::floats)
}

/// Modifiers for `op` that are legal with `ieee_floats` or without, and junk in the fields that it
/// does not have.
pub fn modifiers(op: Op, ieee_floats: bool, random: &mut Random) -> Modifiers {
    let has = |modifier| op.row().modifiers.contains(&modifier);
    let directed = u64::from(matches!(op, Op::Fadd | Op::Fmul)) << (field::ROUNDING.offset + 1);
    let denormals = u64::from(has(Modifier::Denormals)) << field::DENORMALS.offset;
    let illegal = if ieee_floats { 0 } else { directed | denormals };
    // Clamping hides most results, so it is rare.
    let clamp = u64::from(has(Modifier::Saturate) && !random.one_in(4)) << field::SATURATE.offset;
    Modifiers::of(random.bits() & !illegal & !clamp)
}

/// A number from `-most` to `most`.
fn around(random: &mut Random, most: usize) -> i64 {
    random.below(2 * most + 1) as i64 - most as i64
}
