//! C's conversions and operators, on numbers that have been read.

use std::cmp::Ordering;

use tesla_compiler::symbols::Type;

use super::value::{extend, is_signed};
use super::{Result, Value, fail};

/// A `bool`, an integer, an enumeration, a pointer or a floating-point number.
#[derive(Clone)]
pub struct Scalar {
    pub ty: Type,
    pub number: Number,
}

#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    Real(f64),
}

use Number::{Real, Whole};

pub fn is_scalar(ty: &Type) -> bool {
    use Type::{Bool, Enumeration, Float, Integer, Pointer};
    matches!(ty, Bool | Integer { .. } | Enumeration { .. } | Pointer(_) | Float(_))
}

fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}

impl Scalar {
    pub fn of_bits(ty: Type, bits: u128) -> Self {
        match ty {
            Type::Float(2) => Self { ty: Type::Float(4), number: Real(half(bits as u16)) },
            Type::Float(4) => Self { ty, number: Real(f32::from_bits(bits as u32).into()) },
            Type::Float(_) => Self { ty, number: Real(f64::from_bits(bits as u64)) },
            _ => Self { number: Whole(extend(bits, 8 * ty.bytes(), is_signed(&ty))), ty },
        }
    }

    pub fn value(self) -> Value {
        let bits = match (self.number, &self.ty) {
            (Whole(it), _) => it as u64,
            (Real(it), Type::Float(4)) => (it as f32).to_bits().into(),
            (Real(it), _) => it.to_bits(),
        };
        Value::of_bits(self.ty, bits)
    }

    pub fn is_true(&self) -> bool {
        !matches!(self.number, Whole(0) | Real(0.0))
    }

    pub fn whole(&self) -> Result<i128> {
        let Whole(it) = self.number else { return fail(format!("`{}` is no integer", self.ty)) };
        Ok(it)
    }

    pub fn convert(&self, ty: Type) -> Result<Self> {
        let number = match (&ty, self.number) {
            (Type::Bool, _) => Whole(self.is_true().into()),
            (Type::Float(4), Whole(it)) => Real((it as f32).into()),
            (Type::Float(4), Real(it)) => Real((it as f32).into()),
            (Type::Float(8), Whole(it)) => Real(it as f64),
            (Type::Float(8), real) => real,
            (Type::Integer { .. } | Type::Enumeration { .. }, Real(it)) => {
                return Ok(Self::of_bits(ty, it as i128 as u128));
            }
            (Type::Integer { .. } | Type::Enumeration { .. } | Type::Pointer(_), Whole(it)) => {
                return Ok(Self::of_bits(ty, it as u128));
            }
            _ => return fail(format!("`{}` cannot be cast to `{ty}`", self.ty)),
        };
        Ok(Self { ty, number })
    }

    /// The type in which it takes part in arithmetic.
    fn promoted(&self) -> Type {
        match &self.ty {
            ty if ty.bytes() < 4 => Type::INT,
            // Those of C's kind become an `int` if all their values fit one.
            Type::Enumeration { values, .. }
                if values.iter().all(|it| i32::try_from(it.1).is_ok()) && self.ty.bytes() == 4 =>
            {
                Type::INT
            }
            Type::Float(bytes) => Type::Float(*bytes),
            ty => Type::Integer { bytes: ty.bytes(), signed: is_signed(ty) },
        }
    }

    pub fn unary(&self, operator: &str) -> Result<Value> {
        let Self { ty, number } = self.convert(self.promoted())?;
        let number = match (operator, number) {
            ("!", _) => return Ok(Value::of_bool(!self.is_true())),
            ("~", _) => Whole(!self.whole()?),
            ("-", Whole(it)) => Whole(-it),
            ("-", Real(it)) => Real(-it),
            _ => number,
        };
        Ok(Self { ty, number }.value())
    }

    pub fn binary(&self, operator: &str, other: &Self) -> Result<Value> {
        let is_pointer = |it: &Self| matches!(it.ty, Type::Pointer(_));
        let is_comparison = matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=");
        if !is_comparison && (is_pointer(self) || is_pointer(other)) {
            return self.with_pointer(operator, other);
        }
        let rank = |ty: &Type| (matches!(ty, Type::Float(_)), ty.bytes(), !is_signed(ty));
        let ty = std::cmp::max_by_key(self.promoted(), other.promoted(), rank);
        let operands = (self.convert(ty.clone())?.number, other.convert(ty.clone())?.number);
        let number = match (operator, operands) {
            (_, (Whole(a), Whole(b))) if is_comparison => {
                return Ok(compared(operator, a.partial_cmp(&b)));
            }
            (_, (Real(a), Real(b))) if is_comparison => {
                return Ok(compared(operator, a.partial_cmp(&b)));
            }
            ("<<" | ">>", _) => return self.shift(operator, other.whole()?),
            ("/" | "%", (_, Whole(0))) => return fail("division by zero"),
            ("+", (Whole(a), Whole(b))) => Whole(a + b),
            ("-", (Whole(a), Whole(b))) => Whole(a - b),
            ("*", (Whole(a), Whole(b))) => Whole(a.wrapping_mul(b)),
            ("/", (Whole(a), Whole(b))) => Whole(a / b),
            ("%", (Whole(a), Whole(b))) => Whole(a % b),
            ("&", (Whole(a), Whole(b))) => Whole(a & b),
            ("|", (Whole(a), Whole(b))) => Whole(a | b),
            ("^", (Whole(a), Whole(b))) => Whole(a ^ b),
            ("+", (Real(a), Real(b))) => Real(a + b),
            ("-", (Real(a), Real(b))) => Real(a - b),
            ("*", (Real(a), Real(b))) => Real(a * b),
            ("/", (Real(a), Real(b))) => Real(a / b),
            _ => return fail(format!("`{operator}` needs integers")),
        };
        Ok(Self { ty, number }.value())
    }

    fn shift(&self, operator: &str, count: i128) -> Result<Value> {
        let (ty, it) = (self.promoted(), self.whole()?);
        if !(0..8 * i128::from(ty.bytes())).contains(&count) {
            return fail(format!("`{ty}` cannot be shifted by {count} bits"));
        }
        Ok(Self { ty, number: Whole(if operator == "<<" { it << count } else { it >> count }) }
            .value())
    }

    fn with_pointer(&self, operator: &str, other: &Self) -> Result<Value> {
        let (a, b) = (self.whole()?, other.whole()?);
        let step = |target: &Type| i128::from(target.bytes().max(1));
        let (ty, whole) = match (&self.ty, operator, &other.ty) {
            (Type::Pointer(target), "-", Type::Pointer(_)) => (&Type::LONG, (a - b) / step(target)),
            (Type::Pointer(_), _, Type::Pointer(_)) => {
                return fail(format!("`{operator}` does not take two pointers"));
            }
            (Type::Pointer(target), "+", _) => (&self.ty, a + b * step(target)),
            (Type::Pointer(target), "-", _) => (&self.ty, a - b * step(target)),
            (_, "+", Type::Pointer(target)) => (&other.ty, b + a * step(target)),
            _ => return fail(format!("`{operator}` does not take a pointer; cast it to `long`")),
        };
        Ok(Value::of_bits(ty.clone(), whole as u64))
    }
}

fn compared(operator: &str, order: Option<Ordering>) -> Value {
    Value::of_bool(match order {
        Some(Ordering::Less) => matches!(operator, "<" | "<=" | "!="),
        Some(Ordering::Equal) => matches!(operator, "==" | "<=" | ">="),
        Some(Ordering::Greater) => matches!(operator, ">" | ">=" | "!="),
        None => operator == "!=",
    })
}
