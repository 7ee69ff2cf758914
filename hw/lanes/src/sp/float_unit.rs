//! The SP's floats on a chip with `ieee_floats`.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_vocabulary::Op;

use super::decoder::Operands;
use super::halves::{EXTRA_BIAS, EXTRA_BITS, HalfOperation, HalfUnit, pack_as_half};
use super::multiplier::Multiplied;
use crate::arith::{Class, Float, NAN, ONE, flush_if, negate_if};
use crate::fma::single::{self, BIAS, Exponent, Fma, INTEGER, Number, Rounded};
use crate::fma::single::{after_point, pack, unpack_number};

/// Makes every float that has to be rounded, on a fused multiply-add. With `halves`, two narrow ones
/// stand beside it.
///
/// Shader domain; one operation a clock. Its result follows by a fixed latency, through logic.
#[derive(LogicBlock, Part)]
pub struct FloatUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Operations that give a float.
    pub operands: Signal<In, Maybe<Operands>>,
    /// Their [`significands()`], [`crate::fma::multiplier_latency`] clocks later.
    pub product: Signal<In, single::Product>,
    /// Their results, in order.
    pub result: Signal<Out, Maybe<Word>>,

    fma: Fma,
    endings: Delay<Shader, Ending>,
    /// One for each half of a pair, or none.
    half_units: Vec<HalfUnit>,
}

/// What kind of float a result is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Ending {
    whole: bool,
    half: bool,
    denormals: bool,
    saturate: bool,
}

impl FloatUnit {
    /// A unit of the chip whose results take `latency` clocks, at most [`crate::fma::LATENCY`].
    pub fn new(config: &Config, latency: usize) -> Self {
        Self {
            fma: Fma::new(latency),
            endings: Delay::new(latency),
            half_units: repeat(if config.halves { 2 } else { 0 }, || HalfUnit::new(latency)),
            ..Self::default()
        }
    }
}

impl Logic for FloatUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: operands } = self.operands.val();
        let Operands { op, denormals, options, .. } = operands;
        let has_halves = !self.half_units.is_empty();
        let (is_pair, half) = (has_halves && op == Op::Hfma2, has_halves && op == Op::F2h);
        let wanted = Ending { whole: op == Op::Frnd, half, denormals, saturate: options.saturate };
        self.fma.operands.next = Maybe::new(valid && !is_pair, as_multiply_add(operands, wanted));
        self.fma.product.next = self.product.val();
        let ending = self.endings.delay(Maybe::new(valid, wanted)).data;
        let mut result = self.fma.result.val().map(|rounded| finish(rounded, ending, has_halves));

        // The half units see zeros while floats go by, and so hold still.
        let pair = if is_pair { operands } else { Operands::default() };
        for (i, unit) in self.half_units.iter_mut().enumerate() {
            let operation = HalfOperation {
                a: pair.a.get_bits(16 * i),
                b: pair.b.get_bits(16 * i),
                c: pair.c.get_bits(16 * i),
                saturate: pair.options.saturate,
            };
            unit.operation.next = Maybe::new(valid && is_pair, operation);
            if unit.result.val().valid {
                result.valid = true;
                result.data.set_bits(16 * i, unit.result.val().data);
            }
        }
        self.result.next = result;
    }
}

/// Whether a decoded operation is the float unit's.
#[hdl_fn]
pub fn gives_float(op: Op, has_halves: bool) -> bool {
    matches!(op, Op::Fadd | Op::Fmul | Op::Fmad | Op::Frnd | Op::I2f)
        || (has_halves && matches!(op, Op::Hfma2 | Op::F2h))
}

/// The least exponent of a float result. To flush, it is one below the least normal number's: what may
/// round up to that number then has all of its 24 bits, as it has in Tesla's rounder.
#[hdl_fn]
fn float_floor(ending: Ending) -> Exponent {
    if ending.whole { BIAS.into() } else { bits::<8>(0).replace_bit(0, ending.denormals) }
}

/// An operation with no addend gets a zero of its product's sign, which no rounding can tell.
#[hdl_fn]
fn as_multiply_add(operands: Operands, ending: Ending) -> single::Operands {
    let Operands { op, options, .. } = operands;
    let floor: Exponent = if ending.half { (EXTRA_BIAS + 1).into() } else { float_floor(ending) };
    let mut a = unpack_number(operands.a.cast::<Float>());
    let mut b = unpack_number(operands.b.cast::<Float>());
    if op == Op::I2f {
        // Two ones whose product has its lowest bit at the units. The integer takes its place.
        let one = Number { significand: bits(1), exponent: bits(INTEGER), ..Number::default() };
        a = Number { sign: options.signed && a.sign, ..one };
        b = one;
    } else if b.class == Class::Nan {
        a.class = Class::Nan;
    }
    let c = if matches!(op, Op::Fadd | Op::Fmad) {
        unpack_number(operands.c.cast::<Float>())
    } else {
        Number { exponent: floor | 1, sign: a.sign ^ b.sign, ..Number::default() }
    };
    let dropped: single::Dropped = if ending.whole {
        after_point(a.exponent)
    } else if ending.half {
        EXTRA_BITS.to_bits()
    } else {
        0.into()
    };
    single::Operands { a, b, c, floor, dropped, rounding: options.rounding }
}

/// The product of an operation's significands, or the integer that takes its place.
#[hdl_fn]
pub fn significands(multiplied: Multiplied) -> single::Product {
    let Operands { op, a, options, .. } = multiplied.operands;
    let magnitude = negate_if(options.signed && a.get_bit(31), a);
    if op == Op::I2f { magnitude.resize() } else { multiplied.product }
}

/// Packs, flushes and clamps.
#[hdl_fn]
fn finish(rounded: Rounded, ending: Ending, has_halves: bool) -> Word {
    let Rounded { significand, headroom, flags } = rounded;
    let float = pack(significand, headroom + float_floor(ending).resize::<9>(), flags);
    if has_halves && ending.half {
        pack_as_half(rounded).resize()
    } else if ending.saturate && (flags.sign || flags.class == Class::Nan) {
        0.into()
    } else if flags.class == Class::Nan {
        NAN.into()
    } else if ending.saturate && float.exponent >= BIAS {
        ONE.into()
    } else {
        flush_if(!ending.denormals, float.cast::<Word>())
    }
}
