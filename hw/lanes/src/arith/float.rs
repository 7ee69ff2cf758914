//! Floats as registers hold them, and as the datapaths do.

use tesla_hdl::prelude::*;

/// An IEEE 754 single-precision number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Float {
    /// The significand's bits after the point.
    pub fraction: Bits<23>,
    /// The exponent plus 127. All zeros and all ones are special.
    pub exponent: Bits<8>,
    /// The number is negative.
    pub sign: bool,
}

/// What kind of number a [`Raw`] is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Class {
    /// Zero included.
    #[default]
    Finite,
    /// Only the sign counts.
    Infinite,
    /// Not a number.
    Nan,
}

/// A number on its way through a datapath: `significand * 2^(exponent - 383 - 31)`.
///
/// It is normal if the significand's top bit is set, and zero if none is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Raw {
    /// A float's 24 bits, and 8 more for rounding. The lowest may be sticky: set for any lost bit.
    pub significand: Word,
    /// A float's exponent field plus 256, so that no product leaves the range.
    pub exponent: Bits<10>,
    /// The number is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
}

impl Raw {
    /// The exponent of 1.
    pub const BIAS: usize = 127 + 256;
    /// The exponent at which the significand, read as an integer, is the number itself.
    pub const INTEGER: usize = Self::BIAS + 31;
}

/// Takes a float apart. A denormal becomes zero, and zero has exponent 0. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Unpack {
    /// The float.
    pub word: Signal<In, Word>,
    /// The same number, normal or zero.
    pub raw: Signal<Out, Raw>,

    float: Cast<Word, Float>,
}

impl Logic for Unpack {
    #[hdl_gen]
    fn update(&mut self) {
        self.float.from.next = self.word.val();
        self.raw.next.sign = self.float.to.val().sign;

        self.raw.next.significand = 0.into();
        self.raw.next.exponent = 0.into();
        if self.float.to.val().exponent.any() {
            self.raw.next.significand = (self.word.val() << 8).replace_bit(31, true);
            self.raw.next.exponent = self.float.to.val().exponent.get_bits::<10>(0) | 256;
        }

        self.raw.next.class = Class::Finite;
        if self.float.to.val().exponent.all() {
            self.raw.next.class = Class::Infinite;
            if self.float.to.val().fraction.any() {
                self.raw.next.class = Class::Nan;
            }
        }
    }
}

/// Makes `|x|`, `-x` or `-|x|` of a float. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct SignModifier {
    /// The float.
    pub word: Signal<In, Word>,
    /// Clear its sign.
    pub absolute: Signal<In, bool>,
    /// Then flip it.
    pub negate: Signal<In, bool>,
    /// The float with its new sign.
    pub modified: Signal<Out, Word>,
}

impl Logic for SignModifier {
    #[hdl_gen]
    fn update(&mut self) {
        self.modified.next = self.word.val().replace_bit(
            31,
            (self.word.val().get_bit(31) && !self.absolute.val()) ^ self.negate.val(),
        );
    }
}
