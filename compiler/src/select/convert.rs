//! `cvt`, between integers, halves and singles, and without the hardware, between
//! singles and doubles.

use tesla_isa::{Compare, Modifiers, Op, Rounding};

use super::float::rounding;
use super::integer::saturate;
use super::{Selected, Selector, invalid};
use crate::expand::{FRACTION, HIDDEN_BIT, INFINITY, long_to_float, rounds_away, truncate_to_long};
use crate::features;
use crate::ir::{Double, Long, SIGN, Word};
use crate::ptx::{Instruction, Kind, Type};

const HALF_INFINITY: u32 = 0x7c00;
/// How much larger a single's exponent bias is than a half's.
const HALF_REBIAS: u32 = 127 - 15;
/// How much larger a double's is than a single's.
const DOUBLE_REBIAS: u32 = 1023 - 127;

impl Selector<'_, '_> {
    pub(super) fn convert(&mut self, it: &Instruction, to: Type) -> Selected {
        let from = it.types().last().unwrap_or(to);
        let software = !self.context.options.config.fp64 && features::converts_on_any_chip(it);
        if it.has("f64") && !software {
            return self.convert_double(it, to, from);
        }
        let value = self.long(&it.operands[1], from)?;
        let (mode, saturating) = (rounding(it).unwrap_or_default(), it.has("sat"));
        let (to_whole, denormals) = (rounds_to_whole(it), self.keeps_denormals(it));
        let single = || match (from.kind, from.bits) {
            (Kind::Float, 16) => self.widen_half(value.low),
            (Kind::Float, 32) => value.low,
            (Kind::Float, _) => double_to_single(value),
            (_, 64) if from.signed() => {
                long_to_float(value.magnitude(), value.high, mode) | (value.high & SIGN)
            }
            (_, 64) => long_to_float(value, self.b.word(0), mode),
            _ => value.low.to_float(from.signed(), mode),
        };
        let result = match (to.kind, from.kind) {
            (Kind::Float, _) => {
                let mut single = single();
                if to_whole {
                    single = whole(single, mode, denormals);
                }
                if saturating || it.has("ftz") {
                    let modifiers =
                        Modifiers { saturate: saturating, denormals, ..Modifiers::default() };
                    single = single.binary(Op::Fadd, modifiers, SIGN);
                }
                match to.bits {
                    16 => self.round_to_half(single, mode, denormals).widen(false),
                    32 => single.widen(false),
                    _ => single_to_double(single),
                }
            }
            (_, Kind::Float) if !to_whole => return invalid("it needs a rounding such as `.rzi`"),
            (_, Kind::Float) => single_to_integer(single(), mode, denormals, to),
            _ if saturating => saturate(value, from.signed(), to),
            _ if to.bits == 64 => value,
            _ => value.low.extend(to.signed(), to.bits).widen(to.signed()),
        };
        self.write_long(&it.operands[0], result)
    }
}

pub fn rounds_to_whole(it: &Instruction) -> bool {
    ["rni", "rzi", "rmi", "rpi"].iter().any(|suffix| it.has(suffix))
}

/// The nearest number of a type of up to 32 bits, to a word with that type's signedness.
pub fn clamp_to(word: Word, to: Type) -> Long {
    let signed = to.signed();
    let largest = u32::MAX >> (32 - to.bits + u32::from(signed));
    match (to.bits, signed) {
        (32, _) => word,
        (_, false) => word.min(false, largest),
        (_, true) => word.min(true, largest).max(true, !largest),
    }
    .widen(signed)
}

fn whole(single: Word, rounding: Rounding, denormals: bool) -> Word {
    single.unary(Op::Frnd, Modifiers { rounding, denormals, ..Modifiers::default() })
}

fn single_to_integer(single: Word, rounding: Rounding, denormals: bool, to: Type) -> Long {
    let (b, signed) = (single.builder, to.signed());
    let largest = u64::MAX >> (64 - to.bits + u32::from(signed));
    if to.bits <= 32 {
        let modifiers = Modifiers { signed, rounding, denormals, ..Modifiers::default() };
        return clamp_to(single.unary(Op::F2i, modifiers), to);
    }
    let rounded = whole(single, rounding, denormals);
    let limit = largest as f32;
    let mut result = truncate_to_long(rounded & !SIGN);
    if signed {
        result = result.negate_by(rounded.sign_mask());
    }
    let ends = [
        (Compare::GreaterEqual, limit, largest),
        (Compare::LessEqual, if signed { -limit } else { 0.0 }, !largest),
        (Compare::Unordered, 0.0, 1 << 63),
    ];
    ends.into_iter().fold(result, |result, (compare, bound, value)| {
        rounded.compare_floats(compare, bound.to_bits()).select_long(b.long(value), result)
    })
}

pub fn half_to_single(half: Word) -> Word {
    let magnitude = half & 0x7fff;
    let denormal = magnitude.to_float(false, Rounding::Nearest).times(2_f32.powi(-24).to_bits());
    let rebias = magnitude.below(HALF_INFINITY).select(HALF_REBIAS << 23, (255 - 31) << 23);
    magnitude.below(1 << 10).select(denormal, (magnitude << 13) + rebias) | ((half << 16) & SIGN)
}

pub fn single_to_half(single: Word, rounding: Rounding, denormals: bool) -> Word {
    let magnitude = single & !SIGN;
    let exponent = (magnitude >> 23) - (HALF_REBIAS + 1);
    let tiny = if denormals { magnitude } else { single.builder.word(0) };
    let significand = magnitude.below(HIDDEN_BIT).select(tiny, (single & FRACTION) | HIDDEN_BIT);
    let dropped = (-exponent.min(true, 0) + 13).min(false, 31);
    let truncated = (exponent.max(true, 0) << 10) + (significand >> dropped);
    let rest = significand << (-dropped + 32);
    let (up, largest) = if rounding == Rounding::Nearest {
        (!(rest | (truncated & 1)).below(SIGN + 1), single.builder.word(HALF_INFINITY))
    } else {
        let away = rounds_away(rounding, single);
        (away & !rest.equals(0), away.select(HALF_INFINITY, HALF_INFINITY - 1))
    };
    let finite = up.select(truncated + 1, truncated).min(false, largest);
    let number =
        magnitude.equals(INFINITY).select(HALF_INFINITY, finite) | ((single >> 16) & 0x8000);
    magnitude.below(INFINITY + 1).select(number, 0x7fff)
}

fn single_to_double(single: Word) -> Long {
    let magnitude = single & !SIGN;
    let denormal = magnitude.below(HIDDEN_BIT);
    let normalised = denormal.select(magnitude.to_float(false, Rounding::Nearest), magnitude);
    let rebias = magnitude.below(INFINITY).select(DOUBLE_REBIAS << 20, (2047 - 255) << 20);
    let rebias = denormal.select((DOUBLE_REBIAS - 149) << 20, rebias);
    let high = magnitude.equals(0).select(0, (normalised >> 3) + rebias);
    let high = magnitude.below(INFINITY + 1).select(high, high | Double::QUIET);
    Long { low: normalised << 29, high: high | (single & SIGN) }
}

/// The nearest single, or zero in place of a denormal.
fn double_to_single(double: Long) -> Word {
    let (magnitude, exponent) = (double.high & !SIGN, |biased: u32| (DOUBLE_REBIAS + biased) << 20);
    let truncated = ((magnitude - exponent(0)) << 3) | (double.low >> 29);
    let down = ((double.low << 3) | (truncated & 1)).below(SIGN + 1);
    let normal =
        magnitude.below(exponent(255)).select(down.select(truncated, truncated + 1), INFINITY);
    let number = magnitude.below(exponent(1)).select(0, normal) | (double.high & SIGN);
    Double(double).summary().below(Double::INFINITY + 1).select(number, !SIGN)
}
