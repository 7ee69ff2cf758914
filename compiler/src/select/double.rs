//! Double-precision arithmetic, and conversions from and to doubles.

use tesla_isa::{Compare, Op, Rounding};

use super::convert::{clamp_to, rounds_to_whole};
use super::float::rounding;
use super::{Selected, Selector, invalid};
use crate::expand::{HIDDEN_BIT, INFINITY};
use crate::ir::{Double, Long, Routine, SIGN, Word};
use crate::ptx::{Instruction, Kind, Type};

const TWO_TO_32: f64 = (1_u64 << 32) as f64;

fn through<'a>(routine: Routine, sources: &[Double<'a>]) -> Double<'a> {
    let words: Vec<_> = sources.iter().flat_map(|it| [it.0.low, it.0.high]).collect();
    let results = routine.apply(&words);
    Double(Long { low: results[0], high: results[1] })
}

impl Selector<'_, '_> {
    /// The approximate forms are as exact as the others: the SFU has no doubles.
    pub(super) fn double_arithmetic(&mut self, it: &Instruction, ty: Type) -> Selected {
        let one = self.b.double(1.0);
        let mut sources = [one; 3];
        for (source, operand) in sources.iter_mut().zip(&it.operands[1..]) {
            *source = Double(self.raw(operand, ty)?);
        }
        let ([a, b, c], mode) = (sources, rounding(it).unwrap_or_default());
        let (divide, root) = (Routine::DivideDouble(mode), Routine::SquareRootDouble(mode));
        let result = match it.name() {
            "add" => a.apply(Op::Dadd, mode, &[b]),
            "sub" => a.minus(b, mode),
            "mul" => a.apply(Op::Dmul, mode, &[b]),
            "mad" | "fma" => a.apply(Op::Dfma, mode, &[b, c]),
            "min" => a.apply(Op::Dmin, mode, &[b]),
            "max" => a.apply(Op::Dmax, mode, &[b]),
            "div" => through(divide, &[a, b]),
            "rcp" => through(divide, &[one, a]),
            "sqrt" => through(root, &[a]),
            "rsqrt" => through(divide, &[one, through(root, &[a])]),
            "abs" => a.magnitude(),
            "neg" => a.negated(),
            _ => b.with_high((a.0.high & SIGN) | (b.0.high & !SIGN)),
        };
        self.write_long(&it.operands[0], result.0)
    }

    /// A `cvt` that has a double on either side.
    pub(super) fn convert_double(&mut self, it: &Instruction, to: Type, from: Type) -> Selected {
        let (b, value) = (self.b, self.long(&it.operands[1], from)?);
        let (mode, flushing) = (rounding(it).unwrap_or_default(), it.has("ftz"));
        let mut double = match (from.kind, from.bits) {
            (Kind::Float, 16) => self.widen_half(value.low).float_to_double(),
            (Kind::Float, 32) if flushing => without_denormal(value.low).float_to_double(),
            (Kind::Float, 32) => value.low.float_to_double(),
            (Kind::Float, _) => Double(value),
            (_, 64) => {
                let rest = [b.double(TWO_TO_32), value.low.integer_to_double(false)];
                value.high.integer_to_double(from.signed()).apply(Op::Dfma, mode, &rest)
            }
            _ => value.low.integer_to_double(from.signed()),
        };
        if to.kind != Kind::Float {
            if !rounds_to_whole(it) {
                return invalid("it needs a rounding such as `.rzi`");
            }
            return self.write_long(&it.operands[0], to_integer(double, mode, to));
        }
        if rounds_to_whole(it) {
            double = double.apply(Op::Drnd, mode, &[]);
        }
        if it.has("sat") {
            for (op, bound) in [(Op::Dmax, 0.0), (Op::Dmin, 1.0)] {
                double = double.apply(op, Rounding::Nearest, &[b.double(bound)]);
            }
        }
        let result = match to.bits {
            16 => self.round_to_half(to_odd_single(double), mode, false).widen(false),
            32 if flushing => without_denormal(double.to_float(mode)).widen(false),
            32 => double.to_float(mode).widen(false),
            _ => double.0,
        };
        self.write_long(&it.operands[0], result)
    }
}

/// Flushes a single without the SP's adder, which would lose a NaN's payload.
fn without_denormal(single: Word) -> Word {
    (single & INFINITY).equals(0).select(single & SIGN, single)
}

/// A single that rounds to the same half as the double does. It is no denormal, which counts as 0.
fn to_odd_single(double: Double) -> Word {
    let single = double.to_float(Rounding::Zero);
    let inexact = single.float_to_double().compare(Compare::NotEqual, double);
    let odd = inexact.select(single | 1, single);
    ((odd & !SIGN) - 1).below(HIDDEN_BIT - 1).select(odd | HIDDEN_BIT, odd)
}

/// NaN gives an integer with only its top bit set.
fn to_integer(double: Double, rounding: Rounding, to: Type) -> Long {
    let (b, signed) = (double.builder(), to.signed());
    if to.bits <= 32 {
        let clamped = clamp_to(double.to_integer(signed, rounding), to);
        return match signed || to.bits == 32 {
            true => clamped,
            false => double.is_nan().select(1_u32 << (to.bits - 1), clamped.low).widen(false),
        };
    }
    // Where the high word saturates, what is left makes the low word saturate the same way.
    let whole = double.apply(Op::Drnd, rounding, &[]);
    let high = whole.times(b.double(TWO_TO_32.recip())).to_integer(signed, Rounding::Down);
    let rest = high.integer_to_double(signed).multiply_add(b.double(-TWO_TO_32), whole);
    Long { low: double.is_nan().select(0, rest.to_integer(false, Rounding::Zero)), high }
}
