//! Doubles as registers hold them, and as the datapath does.

use tesla_hdl::prelude::*;

use crate::arith::{self, Class, Float};

/// The exponent of 1.
pub const BIAS: u64 = 1023;
/// The exponent at which the significand, read as an integer, is the number itself.
pub const INTEGER: u64 = BIAS + 52;
/// What turns a float's exponent into a double's.
pub const FLOAT_TO_DOUBLE: u64 = BIAS - 127;

/// An IEEE 754 double-precision number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Double {
    /// The significand's bits after the point.
    pub fraction: Bits<52>,
    /// The exponent plus 1023. All zeros and all ones are special.
    pub exponent: Bits<11>,
    /// The number is negative.
    pub sign: bool,
}

/// `significand * 2^(exponent - INTEGER)`. Nothing needs the significand's top bit to be set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Number {
    /// The fraction, under its leading bit.
    pub significand: Bits<53>,
    /// Never 0: denormals and zeros have the exponent of the least normal number.
    pub exponent: Bits<11>,
    /// The number is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
}

/// Takes a double apart, and makes `|x|`, `-x` or `-|x|` of it unless it is a NaN. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Unpack {
    /// The double.
    pub word: Signal<In, Bits<64>>,
    /// Clear its sign.
    pub absolute: Signal<In, bool>,
    /// Then flip it.
    pub negate: Signal<In, bool>,
    /// The number.
    pub number: Signal<Out, Number>,

    double: Cast<Bits<64>, Double>,
}

impl Logic for Unpack {
    #[hdl_gen]
    fn update(&mut self) {
        self.double.from.next = self.word.val();
        self.number.next.sign =
            (self.double.to.val().sign && !self.absolute.val()) ^ self.negate.val();
        self.number.next.significand = bit_cast::<53, 52>(self.double.to.val().fraction)
            .replace_bit(52, self.double.to.val().exponent.any());
        self.number.next.exponent = self.double.to.val().exponent.replace_bit(
            0,
            self.double.to.val().exponent.get_bit(0) || !self.double.to.val().exponent.any(),
        );
        self.number.next.class = Class::Finite;
        if self.double.to.val().exponent.all() {
            self.number.next.class = Class::Infinite;
            if self.double.to.val().fraction.any() {
                self.number.next.class = Class::Nan;
                self.number.next.sign = self.double.to.val().sign;
            }
        }
    }
}

/// Takes a float apart, which may be denormal. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Widen {
    /// The float.
    pub word: Signal<In, Word>,
    /// The number.
    pub number: Signal<Out, Number>,

    float: Cast<Word, Float>,
    unpack: arith::Unpack,
    normal: Signal<Local, bool>,
}

impl Logic for Widen {
    #[hdl_gen]
    fn update(&mut self) {
        self.float.from.next = self.word.val();
        self.unpack.word.next = self.word.val();
        self.normal.next = self.float.to.val().exponent.any();
        self.number.next.sign = self.float.to.val().sign;
        self.number.next.class = self.unpack.raw.val().class;
        self.number.next.significand = (bit_cast::<53, 23>(self.float.to.val().fraction) << 29)
            .replace_bit(52, self.normal.val());
        self.number.next.exponent =
            bit_cast::<11, 8>(self.float.to.val().exponent) + FLOAT_TO_DOUBLE + !self.normal.val();
    }
}
