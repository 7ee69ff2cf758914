//! One variable's changes, packed to take little memory.

use super::{Form, Value};
use crate::fst_writer::varint;

/// Verilog's four states, and VHDL's others.
pub const DIGITS: &[u8] = b"01xzuwlh-XZUWLH";

// A change is the time since the last; a length and one of these; and then its bytes.
const UNKNOWN: u64 = 0;
/// Only zeros and ones, eight to a byte from the lowest on, without the zeros in front.
const BINARY: u64 = 1;
const STATES: u64 = 2;
const REAL: u64 = 3;
const TEXT: u64 = 4;
const KIND_BITS: u32 = 3;

#[derive(Default)]
pub struct Track {
    bytes: Vec<u8>,
    time: u64,
}

/// A value as its track has it.
pub struct Packed<'a> {
    kind: u64,
    bytes: &'a [u8],
}

impl Track {
    fn push(&mut self, time: u64, kind: u64, bytes: impl ExactSizeIterator<Item = u8>) {
        varint(&mut self.bytes, time.saturating_sub(self.time));
        varint(&mut self.bytes, (bytes.len() as u64) << KIND_BITS | kind);
        self.bytes.extend(bytes);
        self.time = self.time.max(time);
    }

    pub fn unknown(&mut self, time: u64) {
        self.push(time, UNKNOWN, [].into_iter());
    }

    pub fn real(&mut self, time: u64, value: f64) {
        self.push(time, REAL, value.to_le_bytes().into_iter());
    }

    pub fn text(&mut self, time: u64, text: &str) {
        self.push(time, TEXT, text.bytes());
    }

    /// Adds digits, the highest first. False if they are no value of this width, which is then
    /// unknown. Whatever comes to an event sets it off.
    pub fn bits(&mut self, time: u64, digits: &[u8], width: usize) -> bool {
        let (excess, digits) = digits.split_at(digits.len().saturating_sub(width));
        let fits = !digits.is_empty() && excess.iter().all(|&digit| digit == b'0');
        if width == 0 || fits && digits.iter().all(|digit| digit | 1 == b'1') {
            let first = digits.iter().position(|&digit| digit == b'1').unwrap_or(digits.len());
            let byte = |digits: &[u8]| digits.iter().fold(0, |byte, digit| byte << 1 | digit & 1);
            self.push(time, BINARY, digits[first..].rchunks(8).map(byte));
        } else if fits && digits.iter().all(|digit| DIGITS.contains(digit)) {
            self.push(time, STATES, digits.iter().map(u8::to_ascii_lowercase));
        } else {
            self.unknown(time);
            return false;
        }
        true
    }

    /// Each time, and the value from then on.
    pub fn changes(&self) -> Changes<'_> {
        Changes { rest: &self.bytes, time: 0 }
    }
}

pub struct Changes<'a> {
    rest: &'a [u8],
    time: u64,
}

impl Changes<'_> {
    fn number(&mut self) -> Option<u64> {
        let length = self.rest.iter().position(|&byte| byte < 0x80)? + 1;
        let bytes = self.rest.split_off(..length)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 7 | u64::from(byte & 0x7f)))
    }
}

impl<'a> Iterator for Changes<'a> {
    type Item = (u64, Packed<'a>);

    fn next(&mut self) -> Option<Self::Item> {
        self.time += self.number()?;
        let head = self.number()?;
        let bytes = self.rest.split_off(..(head >> KIND_BITS) as usize)?;
        Some((self.time, Packed { kind: head % (1 << KIND_BITS), bytes }))
    }
}

impl Packed<'_> {
    /// The value for a signal of this form. One of another form is unknown.
    pub fn value(&self, form: Form) -> Value {
        let bytes = self.bytes;
        match (self.kind, form) {
            (BINARY, Form::Bits(0)) => Value::Event,
            (BINARY, Form::Bits(width)) => {
                let bit = |at: usize| bytes.get(at / 8).map_or(0, |byte| byte >> (at % 8) & 1);
                Value::Bits((0..width).rev().map(|at| char::from(b'0' + bit(at))).collect())
            }
            (STATES, Form::Bits(width)) if bytes.iter().any(|&digit| digit != b'x') => {
                // A short value is extended with its first digit, but a one with zeros.
                let filler = if bytes[0] == b'1' { b'0' } else { bytes[0] };
                let front = std::iter::repeat_n(&filler, width.saturating_sub(bytes.len()));
                Value::Bits(front.chain(bytes).map(|&digit| char::from(digit)).collect())
            }
            (REAL, Form::Real) => {
                let real = bytes.try_into().ok().map(f64::from_le_bytes);
                real.filter(|real| !real.is_nan()).map_or(Value::Unknown, Value::Real)
            }
            (TEXT, Form::Text) => Value::Text(String::from_utf8_lossy(bytes).into_owned()),
            _ => Value::Unknown,
        }
    }
}
