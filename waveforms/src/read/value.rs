//! A signal's value, and how it is written.

use num_bigint::{BigInt, BigUint};

use super::Signal;
use crate::Sample;

#[derive(Clone, Debug)]
pub enum Value {
    /// Not set yet, or `x` in every bit: the formats do not tell these apart.
    Unknown,
    /// A digit for each bit, the highest first.
    Bits(String),
    Real(f64),
    Text(String),
    Event,
}

/// How bits are written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Radix {
    /// A state by its name, a byte or less in decimal, and more in hexadecimal.
    #[default]
    Natural,
    Binary,
    Decimal,
    Signed,
    Hexadecimal,
    Float,
}

impl Radix {
    /// Splits `pc:hex` into a pattern and its radix.
    pub fn split(text: &str) -> (&str, Self) {
        match text.rsplit_once(':') {
            Some((pattern, "bin")) => (pattern, Self::Binary),
            Some((pattern, "dec")) => (pattern, Self::Decimal),
            Some((pattern, "signed")) => (pattern, Self::Signed),
            Some((pattern, "hex")) => (pattern, Self::Hexadecimal),
            Some((pattern, "float")) => (pattern, Self::Float),
            _ => (text, Self::Natural),
        }
    }
}

/// A file's text, safe for a terminal.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

impl Value {
    /// Its digits, for a signal of this many bits.
    pub(super) fn into_digits(self, width: usize) -> String {
        if let Self::Bits(digits) = self { digits } else { "x".repeat(width) }
    }

    pub fn sample(&self) -> Sample<'_> {
        match self {
            Self::Bits(digits) => Sample::Digits(digits),
            Self::Real(value) => Sample::Real(*value),
            Self::Text(text) => Sample::Text(text),
            Self::Unknown | Self::Event => Sample::Unknown,
        }
    }

    /// The level of a single bit that is 0 or 1.
    pub fn level(&self) -> Option<bool> {
        match self {
            Self::Bits(digits) if digits == "0" || digits == "1" => Some(digits == "1"),
            _ => None,
        }
    }

    pub fn is_known(&self) -> bool {
        match self {
            Self::Bits(digits) => digits.bytes().all(|digit| digit | 1 == b'1'),
            _ => !matches!(self, Self::Unknown),
        }
    }

    /// The name of the state that it is, whether that is stored as a code or as text.
    pub fn state<'a>(&'a self, signal: &'a Signal) -> Option<&'a str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Bits(digits) if !signal.states.is_empty() => {
                let code = u64::from_str_radix(digits, 2).ok()?;
                Some(&signal.states.iter().find(|state| state.1 == code)?.0)
            }
            _ => None,
        }
    }

    pub fn show(&self, signal: &Signal, radix: Radix) -> String {
        match self {
            Self::Unknown => "x".into(),
            Self::Event => "event".into(),
            Self::Real(value) => format!("{value:?}"),
            Self::Text(text) => printable(text),
            Self::Bits(digits) => match self.state(signal) {
                Some(state) if radix == Radix::Natural => state.to_owned(),
                _ => show_bits(digits, radix),
            },
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unknown, Self::Unknown) | (Self::Event, Self::Event) => true,
            (Self::Bits(a), Self::Bits(b)) | (Self::Text(a), Self::Text(b)) => a == b,
            // A VCD keeps 16 digits of a number, and an FST all its bits.
            (Self::Real(a), Self::Real(b)) => a == b || format!("{a:.15e}") == format!("{b:.15e}"),
            _ => false,
        }
    }
}

fn show_bits(digits: &str, radix: Radix) -> String {
    let width = digits.len();
    let number = BigUint::parse_bytes(digits.as_bytes(), 2).filter(|_| radix != Radix::Binary);
    let Some(number) = number else {
        let all_floating = digits.bytes().all(|digit| digit == b'z');
        return if width == 1 || all_floating { digits[..1].into() } else { format!("0b{digits}") };
    };
    let low = number.iter_u64_digits().next().unwrap_or(0);
    match radix {
        Radix::Float if width == 32 => format!("{:?}", f32::from_bits(low as u32)),
        Radix::Float if width == 64 => format!("{:?}", f64::from_bits(low)),
        Radix::Signed if digits.starts_with('1') => {
            (BigInt::from(number) - (BigInt::from(1) << width)).to_string()
        }
        Radix::Decimal | Radix::Signed => number.to_string(),
        Radix::Natural | Radix::Float if width <= 8 => number.to_string(),
        _ => format!("{number:#x}"),
    }
}
