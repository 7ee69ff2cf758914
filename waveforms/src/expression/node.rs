//! The operations of an expression, and what each computes.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};

use super::Sample;

/// A result of more bits than this is unknown, so that no expression fills the memory.
const MAX_BITS: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    Unknown,
    Whole(BigInt),
    Real(f64),
    Text(String),
}

/// Operands are indices of earlier nodes.
#[derive(Clone, Debug)]
pub enum Node {
    Constant(Datum),
    /// A signal, or its bits from `.1.0` on, `.1.1` of them. Other bits may then be unknown.
    Signal(usize, Option<(usize, usize)>),
    Slice {
        of: usize,
        low: usize,
        width: usize,
    },
    Unary(Unary, usize),
    Binary(&'static str, usize, usize),
    Edge(Edge, usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Not,
    Negate,
    /// Within the operand's width, if it has one.
    Invert(Option<usize>),
    Ones,
    /// Reads this many bits as two's complement.
    Signed(usize),
    /// Reads 32 or 64 bits as IEEE 754.
    Float(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum Edge {
    Rose,
    Fell,
    Changed,
}

impl Datum {
    pub fn truth(&self) -> Option<bool> {
        match self {
            Self::Whole(value) => Some(value.sign() != Sign::NoSign),
            Self::Real(value) => Some(*value != 0.0),
            Self::Unknown | Self::Text(_) => None,
        }
    }

    fn whole(&self) -> Option<&BigInt> {
        if let Self::Whole(value) = self { Some(value) } else { None }
    }

    fn real(&self) -> Option<f64> {
        match self {
            Self::Whole(value) => value.to_string().parse().ok(),
            Self::Real(value) => Some(*value),
            Self::Unknown | Self::Text(_) => None,
        }
    }

    fn flag(value: bool) -> Self {
        Self::Whole(u8::from(value).into())
    }
}

impl Node {
    pub fn evaluate<'a>(
        &self,
        now: &[Datum],
        earlier: &[Datum],
        sample: &mut impl FnMut(usize) -> Sample<'a>,
    ) -> Datum {
        let value = match *self {
            Self::Constant(ref value) => Some(value.clone()),
            Self::Signal(signal, bits) => read(sample(signal), bits),
            Self::Slice { of, low, width } => {
                now[of].whole().map(|value| Datum::Whole((value >> low) & mask(width)))
            }
            Self::Unary(operation, of) => unary(operation, &now[of]),
            Self::Binary(symbol, left, right) => binary(symbol, &now[left], &now[right]),
            Self::Edge(edge, of) => Some(Datum::flag(edge.is_between(&earlier[of], &now[of]))),
        };
        value.unwrap_or(Datum::Unknown)
    }
}

impl Edge {
    fn is_between(self, before: &Datum, after: &Datum) -> bool {
        match (self, before, after) {
            (Self::Rose, ..) => (before.truth(), after.truth()) == (Some(false), Some(true)),
            (Self::Fell, ..) => (before.truth(), after.truth()) == (Some(true), Some(false)),
            (_, Datum::Unknown, _) | (_, _, Datum::Unknown) => false,
            (_, Datum::Real(before), Datum::Real(after)) => before.to_bits() != after.to_bits(),
            _ => before != after,
        }
    }
}

fn mask(width: usize) -> BigInt {
    (BigInt::from(1) << width) - 1
}

fn read(sample: Sample<'_>, bits: Option<(usize, usize)>) -> Option<Datum> {
    let select = |value: BigInt| match bits {
        Some((low, width)) => (value >> low) & mask(width),
        None => value,
    };
    Some(match sample {
        Sample::Words(words) => {
            let halves = words.iter().flat_map(|word| [*word as u32, (word >> 32) as u32]);
            Datum::Whole(select(BigInt::new(Sign::Plus, halves.collect())))
        }
        Sample::Digits(digits) => {
            let (low, width) = bits.unwrap_or((0, digits.len()));
            let digits = digits.bytes().rev().skip(low).take(width);
            let digits: Vec<u8> = digits.map(|digit| digit.wrapping_sub(b'0')).collect();
            Datum::Whole(BigInt::from_radix_le(Sign::Plus, &digits, 2)?)
        }
        Sample::Real(value) => Datum::Real(value),
        Sample::Text(text) => Datum::Text(text.to_owned()),
        Sample::Unknown => return None,
    })
}

fn unary(operation: Unary, operand: &Datum) -> Option<Datum> {
    Some(match (operation, operand) {
        (Unary::Not, _) => Datum::flag(!operand.truth()?),
        (Unary::Negate, Datum::Real(value)) => Datum::Real(-value),
        (Unary::Negate, _) => Datum::Whole(-operand.whole()?.clone()),
        (Unary::Invert(None), _) => Datum::Whole(!operand.whole()?.clone()),
        (Unary::Invert(Some(width)), _) => Datum::Whole(operand.whole()? ^ mask(width)),
        (Unary::Ones, _) => Datum::Whole(operand.whole()?.to_biguint()?.count_ones().into()),
        (Unary::Signed(width), _) => {
            let value = operand.whole()?;
            Datum::Whole(value - (value >> width.saturating_sub(1) << width))
        }
        (Unary::Float(32), _) => {
            Datum::Real(f32::from_bits(operand.whole()?.try_into().ok()?).into())
        }
        (Unary::Float(_), _) => Datum::Real(f64::from_bits(operand.whole()?.try_into().ok()?)),
    })
}

fn binary(symbol: &str, left: &Datum, right: &Datum) -> Option<Datum> {
    use Ordering::{Equal, Greater, Less};
    // The outer option is for the unknown, the inner for NaN.
    let order = || match (left, right) {
        (Datum::Whole(left), Datum::Whole(right)) => Some(left.partial_cmp(right)),
        (Datum::Text(left), Datum::Text(right)) => Some(left.partial_cmp(right)),
        _ => Some(left.real()?.partial_cmp(&right.real()?)),
    };
    let flag = match symbol {
        "&&" | "||" => {
            // One known side may settle it.
            let settles = symbol == "||";
            let sides = [left.truth(), right.truth()];
            if sides.contains(&Some(settles)) { settles } else { sides[0].and(sides[1])? }
        }
        "==" => order()? == Some(Equal),
        "!=" => order()? != Some(Equal),
        "<" => order()? == Some(Less),
        ">" => order()? == Some(Greater),
        "<=" => matches!(order()?, Some(Less | Equal)),
        ">=" => matches!(order()?, Some(Greater | Equal)),
        _ => {
            return match (left, right) {
                (Datum::Whole(left), Datum::Whole(right)) => {
                    whole(symbol, left, right).filter(|it| it.bits() <= MAX_BITS).map(Datum::Whole)
                }
                _ => real(symbol, left.real()?, right.real()?).map(Datum::Real),
            };
        }
    };
    Some(Datum::flag(flag))
}

fn whole(symbol: &str, left: &BigInt, right: &BigInt) -> Option<BigInt> {
    let distance = || u64::try_from(right).ok().filter(|distance| *distance <= MAX_BITS);
    Some(match symbol {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" | "%" if right.sign() == Sign::NoSign => return None,
        "/" => left / right,
        "%" => left % right,
        "&" => left & right,
        "|" => left | right,
        "^" => left ^ right,
        "<<" => left << distance()?,
        ">>" => left >> distance()?,
        _ => return None,
    })
}

fn real(symbol: &str, left: f64, right: f64) -> Option<f64> {
    Some(match symbol {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        "%" => left % right,
        _ => return None,
    })
}
