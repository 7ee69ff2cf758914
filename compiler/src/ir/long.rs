//! 64-bit integers as pairs of words.
//!
//! This is also how addresses are narrowed. The low half of a sum, product or left shift depends on
//! low halves alone, and an access reads only the low half of its address. So the high half is dead
//! code unless the program stores, compares or shifts it down, and then it is exact.

use std::ops::{Add, Mul, Shl, Sub};

use tesla_isa::Compare;

use super::{Flag, Operand, Word};

/// 64 bits.
#[derive(Clone, Copy)]
pub struct Long<'a> {
    pub low: Word<'a>,
    pub high: Word<'a>,
}

impl<'a> Word<'a> {
    pub fn widen(self, signed: bool) -> Long<'a> {
        Long { low: self, high: if signed { self.sign_mask() } else { self.builder.word(0) } }
    }

    pub fn multiply_wide(self, signed: bool, other: Self) -> Long<'a> {
        Long { low: self * other, high: self.multiply_high(signed, other) }
    }
}

impl<'a> Flag<'a> {
    pub fn select_long(self, yes: Long<'a>, no: Long<'a>) -> Long<'a> {
        yes.zip(no, |yes, no| self.select(yes, no))
    }
}

impl<'a> Long<'a> {
    pub fn map(self, each: impl Fn(Word<'a>) -> Word<'a>) -> Self {
        Self { low: each(self.low), high: each(self.high) }
    }

    pub fn zip(self, other: Self, each: impl Fn(Word<'a>, Word<'a>) -> Word<'a>) -> Self {
        Self { low: each(self.low, other.low), high: each(self.high, other.high) }
    }

    /// As [`Word::add_carrying`].
    pub fn add_carrying(self, other: Self, invert: bool, carry: Flag) -> (Self, Flag<'a>) {
        let (low, carry) = self.low.add_carrying(other.low, invert, carry);
        let (high, carry) = self.high.add_carrying(other.high, invert, carry);
        (Self { low, high }, carry)
    }

    /// Negated if `mask` is all ones, and as it is if `mask` is zero.
    pub fn negate_by(self, mask: Word<'a>) -> Self {
        self.map(|half| half ^ mask) - Self { low: mask, high: mask }
    }

    pub fn magnitude(self) -> Self {
        self.negate_by(self.high.sign_mask())
    }

    /// The chip shifts everything out for a count of 32 or more, and so for a negative one too.
    pub fn shift_right(self, signed: bool, count: Word<'a>) -> Self {
        let near = (self.low >> count) | (self.high << (-count + 32));
        let far = self.high.shift_right(signed, count - 32);
        let low = if signed { count.below(32).select(near, far) } else { near | far };
        Self { low, high: self.high.shift_right(signed, count) }
    }

    pub fn multiply_high(self, signed: bool, other: Self) -> Self {
        let product = |a: Word<'a>, b| a.multiply_wide(false, b);
        let lowest = self.low.multiply_high(false, other.low);
        let first = product(self.high, other.low) + lowest.widen(false);
        let second = product(self.low, other.high) + first.low.widen(false);
        let high =
            product(self.high, other.high) + first.high.widen(false) + second.high.widen(false);
        let if_negative = |a: Self, b: Self| b.map(|half| half & a.high.sign_mask());
        if signed { high - if_negative(self, other) - if_negative(other, self) } else { high }
    }

    pub fn leading_zeros(self) -> Word<'a> {
        let short = self.high.equals(0);
        short.select(self.low, self.high).leading_zeros() + short.select(32, 0)
    }

    pub fn is_zero(self) -> Flag<'a> {
        (self.low | self.high).equals(0)
    }

    pub fn compare(self, compare: Compare, signed: bool, other: Self) -> Flag<'a> {
        let low = self.low.compare(compare, false, other.low);
        let high = |compare| self.high.compare(compare, signed, other.high);
        match compare {
            Compare::Equal => low & high(compare),
            Compare::NotEqual => low | high(compare),
            Compare::Less | Compare::LessEqual => {
                (low & high(Compare::Equal)) | high(Compare::Less)
            }
            _ => (low & high(Compare::Equal)) | high(Compare::Greater),
        }
    }
}

impl Add for Long<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.add_carrying(other, false, self.low.builder.flag(Operand::FALSE)).0
    }
}

impl Sub for Long<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add_carrying(other, true, self.low.builder.flag(Operand::TRUE)).0
    }
}

impl Mul for Long<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { low, high } = self.low.multiply_wide(false, other.low);
        let high = self.low.multiply_add(other.high, self.high.multiply_add(other.low, high));
        Self { low, high }
    }
}

impl<'a> Shl<Word<'a>> for Long<'a> {
    type Output = Self;

    fn shl(self, count: Word<'a>) -> Self {
        let high = (self.high << count) | (self.low >> (-count + 32)) | (self.low << (count - 32));
        Self { low: self.low << count, high }
    }
}
