//! The SP's halves, on a chip with `halves`.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op, Rounding};

use super::SpOperation;
use super::decoder::{Duties, Operands, Options, decode_ieee};
use crate::arith::{Class, ONE};
use crate::fma::half::{self, Float, Fma, Product, pack, unpack_number};
use crate::fma::{multiplier_latency, single};

/// A half's bits.
pub type Half = Bits<16>;

/// How much larger a float's exponent field is than a half's, for the same number.
pub const EXTRA_BIAS: u64 = single::BIAS - half::BIAS;
/// The bits of a float's fraction that a half lacks.
pub const EXTRA_BITS: usize = single::FRACTION - half::FRACTION;

/// The one NaN that half precision gives.
const NAN: u64 = 0x7fff;
const HALF_ONE: u64 = half::BIAS << half::FRACTION;
/// A pair of ones.
const ONES: u64 = HALF_ONE << 16 | HALF_ONE;
/// The sign bits of a pair, and so a pair of -0.
const SIGNS: u64 = 0x8000_8000;
/// The float `2^EXTRA_BIAS`.
const REBIAS: u64 = (single::BIAS + EXTRA_BIAS) << single::FRACTION;

/// `a * b + c` for one half of a pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct HalfOperation {
    /// One factor.
    pub a: Half,
    /// The other.
    pub b: Half,
    /// The addend.
    pub c: Half,
    /// Clamp the result to [0, 1].
    pub saturate: bool,
}

/// A fused multiply-add of halves, with denormals, rounded to nearest even.
///
/// Shader domain; one operation a clock. Its result follows by a fixed latency, through logic.
#[derive(LogicBlock, Part)]
pub struct HalfUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations.
    pub operation: Signal<In, Maybe<HalfOperation>>,
    /// Their results, in order.
    pub result: Signal<Out, Maybe<Half>>,

    product: Delay<Shader, Product>,
    fma: Fma,
    saturate: Delay<Shader, bool>,
}

impl HalfUnit {
    /// A unit whose results take `latency` clocks, at most [`crate::fma::LATENCY`].
    pub fn new(latency: usize) -> Self {
        Self {
            product: Delay::new(multiplier_latency(latency)),
            fma: Fma::new(latency),
            saturate: Delay::new(latency),
            ..Self::default()
        }
    }
}

impl Logic for HalfUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let operation = self.operation.val();
        let operands = operation.map(unpack_operands);
        self.fma.operands.next = operands;
        self.fma.product.next = self.product.delay(operands.map(multiply)).data;
        let saturate = self.saturate.delay(operation.map(|it| it.saturate)).data;
        self.result.next = self.fma.result.val().map(|rounded| finish(rounded, saturate));
    }
}

#[hdl_fn]
fn unpack_operands(operation: HalfOperation) -> half::Operands {
    let mut a = unpack_number(operation.a.cast::<Float>());
    let b = unpack_number(operation.b.cast::<Float>());
    let c = unpack_number(operation.c.cast::<Float>());
    if b.class == Class::Nan {
        a.class = Class::Nan;
    }
    half::Operands { a, b, c, floor: 1.into(), dropped: 0.into(), rounding: Rounding::Nearest }
}

#[hdl_fn]
fn multiply(operands: half::Operands) -> Product {
    operands.a.significand.times(operands.b.significand)
}

/// Packs and clamps.
#[hdl_fn]
fn finish(rounded: half::Rounded, saturate: bool) -> Half {
    let half::Rounded { significand, headroom, flags } = rounded;
    let float = pack(significand, headroom + 1, flags);
    if saturate && (flags.sign || flags.class == Class::Nan) {
        0.into()
    } else if flags.class == Class::Nan {
        NAN.into()
    } else if saturate && float.exponent >= half::BIAS {
        HALF_ONE.into()
    } else {
        float.cast::<Half>()
    }
}

/// Packs what the float unit has rounded to a half's precision and range.
#[hdl_fn]
pub fn pack_as_half(rounded: single::Rounded) -> Half {
    let single::Rounded { significand, headroom, flags } = rounded;
    let float = pack(significand.get_bits(EXTRA_BITS), headroom + 1, flags);
    if flags.class == Class::Nan { NAN.into() } else { float.cast::<Half>() }
}

/// [`decode_ieee()`], on a chip that also has halves.
///
/// All arithmetic on pairs goes on as `hfma2`. Both conversions are cast as `fmul`, but `f2h` keeps
/// its name, for the float unit to round it to fewer bits.
#[hdl_fn]
pub fn decode_halves(operation: SpOperation, duties: &Duties) -> Operands {
    let SpOperation { op, modifiers, a, .. } = operation;
    let Modifiers { negate_a, absolute_a, rounding, saturate, .. } = modifiers;
    let exact = Modifiers { denormals: true, ..Modifiers::default() };
    let product = SpOperation { op: Op::Fmul, modifiers: exact, b: ONE.into(), ..operation };
    let picked: Half = if negate_a { a.get_bits(16) } else { a.get_bits(0) };
    let cast = match op {
        Op::H2f => SpOperation { a: spread(picked), b: REBIAS.into(), ..product },
        Op::F2h => SpOperation {
            modifiers: Modifiers { negate_a, absolute_a, rounding, ..exact },
            ..product
        },
        _ => operation,
    };
    let it = decode_ieee(cast, duties);
    let (a, b, c) = pairs(operation);
    match op {
        Op::Hadd2 | Op::Hmul2 | Op::Hfma2 => {
            Operands { op: Op::Hfma2, a, b, c, options: Options { saturate, ..it.options }, ..it }
        }
        Op::F2h => Operands { op, ..it },
        _ => it,
    }
}

/// The float that has a half's fields. It is `2^EXTRA_BIAS` times too small, denormal or not.
#[hdl_fn]
fn spread(bits: Half) -> Word {
    let Float { fraction, exponent, sign } = bits.cast::<Float>();
    let exponent: single::Exponent =
        if exponent.all() { single::SPECIAL.into() } else { exponent.resize() };
    let fraction = fraction.resize::<{ single::FRACTION }>() << EXTRA_BITS as u64;
    single::Float { fraction, exponent, sign }.cast::<Word>()
}

/// An operation on pairs as `a * b + c`, with its sources' signs applied.
#[hdl_fn]
fn pairs(operation: SpOperation) -> (Word, Word, Word) {
    let SpOperation { op, modifiers, .. } = operation;
    let a = modify_signs(operation.a, modifiers.absolute_a, modifiers.negate_a);
    let b = modify_signs(operation.b, modifiers.absolute_b, modifiers.negate_b);
    match op {
        Op::Hadd2 => (a, ONES.into(), b),
        Op::Hmul2 => (a, b, SIGNS.into()),
        _ => (a, b, modify_signs(operation.c, false, modifiers.negate_c)),
    }
}

#[hdl_fn]
fn modify_signs(pair: Word, absolute: bool, negate: bool) -> Word {
    let plain = if absolute { pair & !bits::<32>(SIGNS) } else { pair };
    if negate { plain ^ SIGNS } else { plain }
}
