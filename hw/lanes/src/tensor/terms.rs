//! The first stage: the exact products, and the largest exponent.

use tesla_hdl::prelude::*;

use super::dot_unit::DotOperation;
use super::{DEPTH, Format, Mode};
use crate::arith::{Class, byte_product};
use crate::fma::{half, single};
use single::Exponent;

/// A term's bits after the point: one more than a float has.
pub const POINT: u64 = 24;
/// What makes a float's exponent field of a half's.
pub const REBIAS: u64 = single::BIAS - half::BIAS;
/// The exponent of a half `c` that is zero. So a sum of halves sees nothing below `2^-44`.
const ZERO_EXPONENT: u64 = single::BIAS - 20;

/// `value * 2^(exponent - BIAS - POINT)`, which is not normalised. An integer is its `value` alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Term {
    /// A magnitude, or an integer in two's complement.
    pub value: Word,
    /// With a float's bias.
    pub exponent: Exponent,
    /// The magnitude is to be negated.
    pub sign: bool,
}

/// The infinities among some terms. A NaN counts as both, since that is what their sum gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Infinities {
    /// There is a positive one.
    pub positive: bool,
    /// There is a negative one.
    pub negative: bool,
}

/// What travels beside the terms and their sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Header {
    /// The result's format.
    pub format: Format,
    /// An integer is clamped.
    pub saturate: bool,
    /// The largest exponent of the terms.
    pub exponent: Exponent,
    /// Theirs.
    pub infinities: Infinities,
}

/// What is to be added.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Terms {
    /// Products of halves, or sums of two products of bytes.
    pub products: Array<Term, DEPTH>,
    /// The addend.
    pub c: Term,
    /// The rest.
    pub header: Header,
}

#[hdl_fn]
impl Infinities {
    fn of(infinite: bool, nan: bool, sign: bool) -> Self {
        Self { positive: nan || (infinite && !sign), negative: nan || (infinite && sign) }
    }

    fn with(self, other: Self) -> Self {
        Self {
            positive: self.positive || other.positive,
            negative: self.negative || other.negative,
        }
    }
}

/// Makes the terms of an operation.
#[hdl_fn]
pub fn multiply(operation: DotOperation) -> Terms {
    let Mode { format, saturate, .. } = operation.mode;
    let header = Header { format, saturate, ..Header::default() };
    if format == Format::Integers {
        terms_of_bytes(operation, header)
    } else {
        terms_of_halves(operation, header)
    }
}

/// Integers all have the exponent 0, so the later stages move none of them.
#[hdl_fn]
fn terms_of_bytes(operation: DotOperation, header: Header) -> Terms {
    let DotOperation { mode: Mode { signed_a, signed_b, .. }, a, b, c } = operation;
    let products = Array::from_fn(|i| {
        let low = byte_product(a[i].get_bits(0), signed_a, b[i].get_bits(0), signed_b);
        let high = byte_product(a[i].get_bits(8), signed_a, b[i].get_bits(8), signed_b);
        let pair = sign_extend::<18, 17>(low) + sign_extend::<18, 17>(high);
        Term { value: sign_extend(pair), ..Term::default() }
    });
    Terms { products, c: Term { value: c, ..Term::default() }, header }
}

#[hdl_fn]
fn terms_of_halves(operation: DotOperation, header: Header) -> Terms {
    let DotOperation { mode, a, b, c } = operation;
    let (c, of_c) = if mode.format == Format::Halves { half_addend(c) } else { float_addend(c) };
    let mut products = Array::<Term, DEPTH>::default();
    let mut infinities = of_c;
    for i in 0..DEPTH {
        let (product, of_product) = half_product(a[i], b[i]);
        products[i] = product;
        infinities = infinities.with(of_product);
    }
    let mut tree = products.map(|product| product.exponent);
    for level in 1..=DEPTH.ilog2() {
        for i in 0..DEPTH >> level {
            tree[i] = larger(tree[2 * i], tree[2 * i + 1]);
        }
    }
    let exponent = larger(tree[0], c.exponent);
    Terms { products, c, header: Header { exponent, infinities, ..header } }
}

#[hdl_fn]
fn larger(a: Exponent, b: Exponent) -> Exponent {
    if a < b { b } else { a }
}

/// The product keeps the sum of the exponents, even if it is 2 or more, or a factor is denormal.
#[hdl_fn]
fn half_product(a: Bits<16>, b: Bits<16>) -> (Term, Infinities) {
    let (a, b) = (half::unpack_number(a.cast()), half::unpack_number(b.cast()));
    let zero = !a.significand.any() || !b.significand.any();
    let infinite = a.class == Class::Infinite || b.class == Class::Infinite;
    let nan = a.class == Class::Nan || b.class == Class::Nan || (infinite && zero);
    let significand: Bits<22> = a.significand.times(b.significand);
    let exponents = a.exponent.resize::<8>() + b.exponent.resize::<8>();
    let term = Term {
        value: significand.resize::<32>() << (POINT - 2 * half::FRACTION as u64),
        exponent: if zero { 0.into() } else { exponents + (REBIAS - half::BIAS) },
        sign: a.sign ^ b.sign,
    };
    (term, Infinities::of(infinite, nan, term.sign))
}

#[hdl_fn]
fn half_addend(word: Word) -> (Term, Infinities) {
    let half::Number { significand, exponent, sign, class } = half::unpack_number(word.unpack());
    let value = significand.resize::<32>() << (POINT - half::FRACTION as u64);
    let exponent: Exponent =
        if significand.any() { exponent.resize::<8>() + REBIAS } else { ZERO_EXPONENT.into() };
    (
        Term { value, exponent, sign },
        Infinities::of(class == Class::Infinite, class == Class::Nan, sign),
    )
}

#[hdl_fn]
fn float_addend(word: Word) -> (Term, Infinities) {
    let single::Number { significand, exponent, sign, class } = single::unpack_number(word.cast());
    let value = significand.resize::<32>() << (POINT - single::FRACTION as u64);
    (
        Term { value, exponent, sign },
        Infinities::of(class == Class::Infinite, class == Class::Nan, sign),
    )
}
