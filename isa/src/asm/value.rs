//! Numbers, and the names that stand for them.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use tesla_support::input::hint;

use super::token::{Result, Token, Tokens, is_name};
use crate::{Predicate, Register};

/// A number as it was written, which decides what it means to a float operation.
#[derive(Clone, Copy)]
pub(super) enum Value {
    /// In decimal: a quantity.
    Integer(i64),
    /// In hexadecimal or binary: a pattern of bits.
    Bits(i64),
    /// As a float, and as a double.
    Float(f32, f64),
}

/// What a name stands for.
#[derive(Clone, Copy)]
pub(super) enum Symbol {
    Value(Value),
    /// A parameter, by index.
    Parameter(usize),
}

/// The register that the text names.
pub(super) fn register(text: &str) -> Option<Register> {
    numbered(text, 'r', "z", Register::ZERO.0).map(Register)
}

/// The predicate that the text names.
pub(super) fn predicate(text: &str) -> Option<Predicate> {
    numbered(text, 'p', "t", Predicate::TRUE.0).map(Predicate)
}

fn numbered(text: &str, letter: char, last_name: &str, last: u8) -> Option<u8> {
    let rest = text.strip_prefix([letter, letter.to_ascii_uppercase()])?;
    let number = rest.parse().ok().filter(|&number| number < last);
    number.or(rest.eq_ignore_ascii_case(last_name).then_some(last))
}

/// Whether an operand of this name would be read as something else.
pub(super) fn is_reserved(name: &str) -> bool {
    register(name).is_some()
        || predicate(name).is_some()
        || ["c0", "c1", "inf", "nan"].iter().any(|word| name.eq_ignore_ascii_case(word))
}

#[derive(Default)]
pub(super) struct Symbols(HashMap<String, Symbol>);

impl Symbols {
    pub fn get(&self, name: &str) -> Option<Symbol> {
        self.0.get(name).copied()
    }

    pub fn define(&mut self, token: Token, symbol: Symbol) -> Result<()> {
        let name = token.text;
        if !is_name(name) {
            token.expected("a name")
        } else if is_reserved(name) {
            token.fail(format!("`{name}` is a reserved name"))
        } else if self.0.insert(name.into(), symbol).is_some() {
            token.fail(format!("`{name}` is defined twice"))
        } else {
            Ok(())
        }
    }

    /// A float, or a sum of products of integers.
    pub fn expression(&self, tokens: &mut Tokens) -> Result<Value> {
        let mut sum = self.product(tokens)?;
        while tokens.peek().is("+") || tokens.peek().is("-") {
            sum = combine(tokens.peek(), sum, self.product(tokens)?, i64::checked_add)?;
        }
        Ok(sum)
    }

    /// An integer in `range`, which an error calls `what`.
    pub fn integer(
        &self,
        tokens: &mut Tokens,
        what: &str,
        range: RangeInclusive<i64>,
    ) -> Result<i64> {
        let start = tokens.peek();
        match self.expression(tokens)? {
            Value::Integer(value) | Value::Bits(value) if range.contains(&value) => Ok(value),
            _ => start.fail(format!(
                "{what} must be an integer from {} to {}",
                range.start(),
                range.end()
            )),
        }
    }

    fn product(&self, tokens: &mut Tokens) -> Result<Value> {
        let mut product = self.factor(tokens)?;
        while let Some(operator) = tokens.accept("*") {
            product = combine(operator, product, self.factor(tokens)?, i64::checked_mul)?;
        }
        Ok(product)
    }

    fn factor(&self, tokens: &mut Tokens) -> Result<Value> {
        let mut negative = false;
        while tokens.peek().is("+") || tokens.peek().is("-") {
            negative ^= tokens.take().is("-");
        }
        let token = tokens.take_stem();
        let name = token.text;
        let value = match self.get(name) {
            Some(Symbol::Value(value)) => value,
            Some(Symbol::Parameter(_)) => {
                return token.fail(format!("`{name}` is a parameter, but a number is needed here"));
            }
            None if token.is("inf") => Value::Float(f32::INFINITY, f64::INFINITY),
            None if token.is("nan") => Value::Float(f32::from_bits(0x7fff_ffff), f64::NAN),
            None if token.is_number() => number(token)?,
            None if is_name(name) && !is_reserved(name) => {
                let hint = match name.strip_prefix('r').map(str::parse::<u64>) {
                    Some(Ok(_)) => "; the registers are r0 to r126, and rz".into(),
                    _ => hint(name, self.0.keys()),
                };
                return token.fail(format!("unknown name `{name}`{hint}"));
            }
            None => return token.expected("a number"),
        };
        Ok(match value {
            _ if !negative => value,
            Value::Integer(value) => Value::Integer(-value),
            Value::Bits(value) => Value::Bits(-value),
            Value::Float(single, double) => Value::Float(-single, -double),
        })
    }
}

fn combine(at: Token, a: Value, b: Value, op: fn(i64, i64) -> Option<i64>) -> Result<Value> {
    let (Value::Integer(x) | Value::Bits(x), Value::Integer(y) | Value::Bits(y)) = (a, b) else {
        return at.fail("only integers can be added or multiplied");
    };
    match (op(x, y).filter(|&value| value != i64::MIN), a, b) {
        (None, ..) => at.fail("the result is too large"),
        (Some(value), Value::Integer(_), Value::Integer(_)) => Ok(Value::Integer(value)),
        (Some(value), ..) => Ok(Value::Bits(value)),
    }
}

fn number(token: Token) -> Result<Value> {
    let text = token.text.to_ascii_lowercase().replace('_', "");
    let value = if let Some(digits) = text.strip_prefix("0x") {
        i64::from_str_radix(digits, 16).ok().map(Value::Bits)
    } else if let Some(digits) = text.strip_prefix("0b") {
        i64::from_str_radix(digits, 2).ok().map(Value::Bits)
    } else if text.contains(['.', 'e']) {
        let digits = text.strip_suffix('f').unwrap_or(&text);
        let double = digits.parse().ok().filter(|double: &f64| double.is_finite());
        digits.parse().ok().zip(double).map(|(single, double)| Value::Float(single, double))
    } else {
        text.parse().ok().map(Value::Integer)
    };
    value.map_or_else(|| token.fail(format!("`{}` is no number, or too large", token.text)), Ok)
}

impl Value {
    /// Its high word as a double, whose low word must be zero. A pattern of bits is that word.
    pub fn high_word(self, at: Token) -> Result<u32> {
        let double = match self {
            Self::Bits(_) => return self.bits(at, true),
            Self::Integer(value) => value as f64,
            Self::Float(_, double) => double,
        };
        match double.to_bits() {
            bits if bits as u32 == 0 => Ok((bits >> 32) as u32),
            _ => at.fail(format!("{double:?} needs both words of a double: put it in registers")),
        }
    }

    /// Its 32 bits, for an operation on floats or on anything else.
    pub fn bits(self, at: Token, float: bool) -> Result<u32> {
        match self {
            Self::Float(single, double) if single.is_infinite() && double.is_finite() => {
                at.fail(format!("`{double:e}` is too large for a float"))
            }
            Self::Float(single, _) => Ok(single.to_bits()),
            Self::Integer(value) if float => Ok((value as f32).to_bits()),
            Self::Bits(..0) if float => {
                at.fail("write a negative float in decimal, or all its bits")
            }
            Self::Integer(value) | Self::Bits(value) => u32::try_from(value)
                .or(i32::try_from(value).map(i32::cast_unsigned))
                .or_else(|_| at.fail(format!("{value} does not fit in 32 bits"))),
        }
    }
}
