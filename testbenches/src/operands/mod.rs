//! Random operands, aimed at the corners of arithmetic that uniform bits would never find.

mod double;

pub use double::doubles;
use proptest::prelude::*;
use proptest::sample::select;
use tesla_hw::vocabulary::Modifiers;
use tesla_isa::{Modifier, Op, field};

/// Words whose bits come in runs, as carries, ties and sticky bits need.
fn runs() -> impl Strategy<Value = u32> + Clone {
    let run = || (0..32u32).prop_map(|low| u32::MAX << low);
    prop_oneof![
        2 => any::<u32>(),
        2 => (run(), run()).prop_map(|(x, y)| x ^ y),
        2 => (run(), run(), run()).prop_map(|(x, y, z)| x ^ y ^ z),
        2 => (any::<u32>(), run()).prop_map(|(bits, run)| bits & run),
        1 => select(&[0, 1, u32::MAX][..]),
    ]
}

/// Integers: runs of bits, and numbers near the shift counts' limit.
pub fn integer() -> impl Strategy<Value = u32> + Clone {
    prop_oneof![4 => runs(), 1 => 0..70u32]
}

/// Floats: any, or special, or near the ends of the range, or near the integers' sizes.
pub fn float() -> impl Strategy<Value = u32> + Clone {
    let exponent = prop_oneof![
        2 => 0..=255u32,
        2 => select(&[0, 0, 1, 2, 253, 254, 255, 255][..]),
        3 => 100..=162u32,
        2 => 125..=128u32,
    ];
    let fraction = prop_oneof![5 => runs(), 1 => Just(0)];
    (any::<bool>(), exponent, fraction).prop_map(|(sign, exponent, fraction)| {
        u32::from(sign) << 31 | exponent << 23 | fraction & 0x7f_ffff
    })
}

/// A float a few steps from `target`, or with any fraction and a nearby exponent.
fn near(target: f32) -> impl Strategy<Value = u32> {
    let bits = target.to_bits();
    prop_oneof![
        (-2..=2i32).prop_map(move |steps| bits.wrapping_add_signed(steps)),
        (-35..=35i32, runs()).prop_map(move |(octaves, fraction)| {
            bits.wrapping_add_signed(octaves << 23) & !0x7f_ffff | fraction & 0x7f_ffff
        }),
    ]
}

/// Three floats, often such that `a` is near `b`, that `a * b` is near `c`, or that `a * b` is at
/// the edge of the range. The host's arithmetic only aims them: it judges nothing.
pub fn floats() -> impl Strategy<Value = [u32; 3]> {
    let pair = float().prop_flat_map(|bits| {
        let a = f32::from_bits(bits);
        let b = prop_oneof![
            4 => float(),
            3 => near(a),
            1 => near(f32::MIN_POSITIVE / a),
            1 => near(f32::MAX / a),
        ];
        (Just(bits), b)
    });
    pair.prop_flat_map(|(a, b)| {
        let c = prop_oneof![float(), near(f32::from_bits(a) * f32::from_bits(b))];
        c.prop_map(move |c| [a, b, c])
    })
}

/// Three integers, of which the first two are often equal or next to each other.
pub fn integers() -> impl Strategy<Value = [u32; 3]> {
    let close = (integer(), -1..=1i32, integer())
        .prop_map(|(a, step, c)| [a, a.wrapping_add_signed(step), c]);
    prop_oneof![4 => [integer(), integer(), integer()], 1 => close]
}

/// Legal modifiers for `op`, with junk in the fields that it does not have.
pub fn modifiers(op: Op) -> impl Strategy<Value = Modifiers> + Clone {
    let has = |modifier| op.row().modifiers.contains(&modifier);
    let illegal = u64::from(has(Modifier::Truncate)) << (field::ROUNDING.offset + 1);
    // Clamping hides most results, so it is rare.
    let clamp = u64::from(has(Modifier::Saturate)) << field::SATURATE.offset;
    (any::<u64>(), prop::bool::weighted(0.25)).prop_map(move |(word, may_clamp)| {
        Modifiers::of(word & !illegal & if may_clamp { u64::MAX } else { !clamp })
    })
}
