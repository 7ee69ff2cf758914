//! The types of the numbers in arguments and buffers.

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Unsigned,
    Signed,
    Float,
}

/// A type such as `u8` or `f32`.
#[derive(Clone, Copy)]
pub struct Element {
    kind: Kind,
    /// Its size.
    pub bytes: usize,
}

/// A value of some [`Element`].
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Number {
    Integer(i128),
    Float(f64),
}

impl FromStr for Element {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let (kind, bits) = match name.to_ascii_lowercase().split_at_checked(1) {
            Some(("u", bits @ ("8" | "16" | "32" | "64"))) => (Kind::Unsigned, bits.parse()),
            Some(("i" | "s", bits @ ("8" | "16" | "32" | "64"))) => (Kind::Signed, bits.parse()),
            Some(("f", bits @ ("32" | "64"))) => (Kind::Float, bits.parse::<usize>()),
            _ => {
                return Err(format!(
                    "`{name}` is no type: start with u8, u16, u32, u64, i8, i16, i32, i64, f32 or \
                     f64, as in u32:1000 or f32x1000:random"
                ));
            }
        };
        Ok(Self { kind, bytes: bits.map_err(|error| error.to_string())? / 8 })
    }
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}", ['u', 'i', 'f'][self.kind as usize], 8 * self.bytes)
    }
}

impl Element {
    /// The values of an integer type.
    pub fn range(self) -> Option<RangeInclusive<i128>> {
        let count = 1 << (8 * self.bytes);
        match self.kind {
            Kind::Unsigned => Some(0..=count - 1),
            Kind::Signed => Some(-count / 2..=count / 2 - 1),
            Kind::Float => None,
        }
    }

    /// A number of this kind, which need not be in range.
    pub(super) fn number(self, text: &str) -> Result<Number, String> {
        let text = text.trim();
        let number = match (self.kind, self.bytes) {
            (Kind::Float, bytes) => {
                // Going through a double would round twice.
                let float =
                    if bytes == 4 { text.parse::<f32>().map(f64::from) } else { text.parse() };
                if float.as_ref().is_ok_and(|it| it.is_infinite())
                    && text.contains(char::is_numeric)
                {
                    return Err(format!("`{text:.40}` is too large for {self}"));
                }
                float.ok().map(Number::Float)
            }
            _ => match text.to_ascii_lowercase().strip_prefix("0x") {
                Some(digits) => i128::from_str_radix(digits, 16).ok().map(Number::Integer),
                None => text.parse().ok().map(Number::Integer),
            },
        };
        number.ok_or_else(|| format!("`{text:.40}` is no {self}"))
    }

    /// The number's bits.
    pub(super) fn encode(self, number: Number) -> Result<u64, String> {
        match (number, self.range()) {
            (Number::Integer(value), Some(range)) if !range.contains(&value) => {
                Err(format!("{value} is outside {self}: {} to {}", range.start(), range.end()))
            }
            (Number::Integer(value), _) => Ok(value as u64),
            (Number::Float(value), _) if self.bytes == 8 => Ok(value.to_bits()),
            (Number::Float(value), _) if value.is_finite() && (value as f32).is_infinite() => {
                Err(format!("{value:e} is too large for {self}"))
            }
            (Number::Float(value), _) => Ok((value as f32).to_bits().into()),
        }
    }

    /// Adds the number's bytes to `bytes`.
    pub(super) fn push(self, number: Number, bytes: &mut Vec<u8>) -> Result<(), String> {
        self.encode(number).map(|bits| bytes.extend(&bits.to_le_bytes()[..self.bytes]))
    }

    /// The shortest text that reads back as the same number.
    pub fn text(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Unsigned, _) => bits.to_string(),
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused).to_string(),
            (Kind::Float, 4) => format!("{:?}", f32::from_bits(bits as u32)),
            (Kind::Float, _) => format!("{:?}", f64::from_bits(bits)),
        }
    }
}
