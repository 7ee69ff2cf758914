//! Constant expressions, with the operators of C.

use super::Number;
use super::lexer::Token;
use super::parser::Parser;
use crate::error::Result;

/// The binary operators, loosest first.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Parser<'_> {
    pub fn constant(&mut self) -> Result<Number> {
        self.binary(0)
    }

    pub fn integer(&mut self) -> Result<i64> {
        match self.constant()? {
            Number::Integer(value) => Ok(value),
            _ => Err(self.invalid("expected a whole number")),
        }
    }

    /// The `+ 4` or `- 4` after a name, or zero.
    pub fn offset(&mut self) -> Result<i64> {
        if matches!(self.token, Token::Mark("+" | "-")) { self.integer() } else { Ok(0) }
    }

    fn binary(&mut self, loosest: usize) -> Result<Number> {
        let mut left = self.unary()?;
        while let Token::Mark(mark) = self.token
            && let Some(level) = LEVELS.iter().position(|marks| marks.contains(&mark))
            && level >= loosest
        {
            self.advance();
            let right = self.binary(level + 1)?;
            left = apply(mark, left, right)
                .ok_or_else(|| self.invalid(format!("`{mark}` has no value for these operands")))?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Result<Number> {
        match self.token {
            Token::Number(number) => {
                self.advance();
                Ok(number)
            }
            Token::Name("WARP_SZ") => {
                self.advance();
                Ok(Number::Integer(tesla_isa::WARP_SIZE as i64))
            }
            Token::Mark("(") => {
                self.advance();
                let value = self.nested(Self::constant)?;
                self.expect(")").map(|()| value)
            }
            Token::Mark(mark @ ("+" | "-" | "~" | "!")) => {
                self.advance();
                Ok(match (mark, self.nested(Self::unary)?) {
                    ("+", number) => number,
                    ("-", Number::Integer(value)) => Number::Integer(value.wrapping_neg()),
                    ("-", Number::Single(bits)) => Number::Single(bits ^ (1 << 31)),
                    ("-", Number::Double(value)) => Number::Double(-value),
                    ("~", Number::Integer(value)) => Number::Integer(!value),
                    (_, Number::Integer(value)) => Number::Integer((value == 0).into()),
                    _ => return Err(self.invalid(format!("`{mark}` needs a whole number"))),
                })
            }
            _ => Err(self.expected("an operand")),
        }
    }
}

fn apply(mark: &str, left: Number, right: Number) -> Option<Number> {
    match (left, right) {
        (Number::Integer(a), Number::Integer(b)) => Some(Number::Integer(match mark {
            "+" => a.wrapping_add(b),
            "-" => a.wrapping_sub(b),
            "*" => a.wrapping_mul(b),
            "/" => a.checked_div(b)?,
            "%" => (a as u64).checked_rem(b as u64)? as i64,
            "<<" => a.checked_shl(b.try_into().ok()?)?,
            ">>" => a.checked_shr(b.try_into().ok()?)?,
            "&" => a & b,
            "|" => a | b,
            "^" => a ^ b,
            "<" => (a < b).into(),
            ">" => (a > b).into(),
            "<=" => (a <= b).into(),
            ">=" => (a >= b).into(),
            "==" => (a == b).into(),
            "!=" => (a != b).into(),
            "&&" => (a != 0 && b != 0).into(),
            _ => (a != 0 || b != 0).into(),
        })),
        (Number::Double(a), Number::Double(b)) => Some(Number::Double(match mark {
            "+" => a + b,
            "-" => a - b,
            "*" => a * b,
            "/" => a / b,
            _ => return None,
        })),
        _ => None,
    }
}
