//! All of a floating-point multiplication but the multiplier.

use tesla_hdl::prelude::*;

use super::{Class, Raw, unpack_float};

/// `a * b`, not rounded: normal with a sticky lowest bit, or zero with exponent 0.
///
/// `significands` is the product of their 24-bit significands, each with its leading one. That
/// multiplier stands outside, so that integers can share it.
#[hdl_fn]
pub fn float_product(a: Word, b: Word, significands: Bits<48>) -> Raw {
    let (a, b) = (unpack_float(a), unpack_float(b));
    /// Two significands in [1, 2) have a product in [1, 4): it is 2 or more.
    let carried = significands.get_bit(47);
    let kept: Word = if carried { significands.get_bits(16) } else { significands.get_bits(15) };
    let sticky = kept.get_bit(0) || significands.resize::<16>().any();
    let zero = a.is_zero() || b.is_zero();
    let infinite = a.class == Class::Infinite || b.class == Class::Infinite;
    let nan = a.class == Class::Nan || b.class == Class::Nan || (infinite && zero);
    let class = if infinite { Class::Infinite } else { Class::Finite };
    Raw {
        significand: if zero { 0.into() } else { kept.replace_bit(0, sticky) },
        exponent: if zero { 0.into() } else { a.exponent + b.exponent - Raw::BIAS + carried },
        sign: a.sign ^ b.sign,
        class: if nan { Class::Nan } else { class },
    }
}
