//! The last stage.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::normalise::{Header, Sum};
use super::number::{BIAS, Double};
use crate::arith::{Class, Float, RoundUp};

/// A significand, a guard bit and a sticky bit.
pub const UNROUNDED: usize = 55;
/// The bits of a double's significand that a float has no room for.
pub const FLOAT_DROPS: u64 = 52 - 23;

/// What a result is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Format {
    /// A double.
    #[default]
    Double,
    /// A double that is a whole number. Its floor is the exponent of 1.
    Whole,
    /// A float.
    Float,
    /// A signed word.
    Signed,
    /// An unsigned one.
    Unsigned,
}

/// What the last stage has to do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Ending {
    /// What the result is.
    pub format: Format,
    /// The rounding.
    pub rounding: Rounding,
    /// How many of the significand's 53 bits are rounded away.
    pub dropped: Bits<6>,
}

/// Rounds a sum, and packs it. Combinational.
///
/// A NaN is made quiet, and keeps its sign and as much of its payload as fits. That of an invalid
/// operation is negative and has no payload. An integer saturates, and is `0x80000000` for NaN.
#[derive(LogicBlock, Part)]
pub struct Finish {
    /// The sum, normal or on the floor.
    pub sum: Signal<In, Sum<UNROUNDED>>,
    /// The result.
    pub result: Signal<Out, Bits<64>>,

    decide: RoundUp,
    /// Decides between the largest number and infinity.
    overflow: RoundUp,
    double: Cast<Double, Bits<64>>,
    float: Cast<Float, Word>,
    header: Signal<Local, Header>,
    /// Ones, but for as many low bits as are dropped.
    kept: Signal<Local, Bits<UNROUNDED>>,
    rounded: Signal<Local, Bits<54>>,
    exponent: Signal<Local, Bits<11>>,
    infinite: Signal<Local, bool>,
    /// The result if it is a NaN.
    nan: Signal<Local, Double>,
    /// The magnitude of the integer at which the sum's side of the range ends.
    limit: Signal<Local, Word>,
    word: Signal<Local, Word>,
}

impl Logic for Finish {
    #[hdl_gen]
    fn update(&mut self) {
        self.header.next = self.sum.val().header;
        self.kept.next = !bits::<UNROUNDED>(0) << self.header.val().ending.dropped;
        self.decide.rounding.next = self.header.val().ending.rounding;
        self.decide.sign.next = self.header.val().sign;
        self.decide.sticky.next = (self.sum.val().significand & !(self.kept.val() << 1)).any();
        self.decide.guard.next =
            (self.sum.val().significand >> self.header.val().ending.dropped).get_bit(1);
        self.decide.odd.next =
            (self.sum.val().significand >> self.header.val().ending.dropped).get_bit(2);
        self.rounded.next =
            self.sum.val().significand.get_bits::<54>(2) & self.kept.val().get_bits::<54>(0);
        if self.decide.up.val() {
            self.rounded.next = (self.rounded.val() | !self.kept.val().get_bits::<54>(0)) + 1;
        }

        // The leading bit counts in the exponent, so a denormal gets 0, and a carry is right even
        // if it makes an infinity.
        self.exponent.next = self.header.val().headroom.get_bits::<11>(0);
        if self.header.val().ending.format == Format::Whole {
            self.exponent.next = self.exponent.val() + BIAS - 1;
        }
        self.exponent.next = self.exponent.val() + self.rounded.val().get_bits::<11>(52);
        if !self.rounded.val().get_bits::<2>(52).any() {
            self.exponent.next = 0.into();
        }

        self.overflow.rounding.next = self.header.val().ending.rounding;
        self.overflow.sign.next = self.header.val().sign;
        self.overflow.odd.next = true;
        self.overflow.guard.next = true;
        self.overflow.sticky.next = true;
        self.infinite.next = self.header.val().class == Class::Infinite || self.overflow.up.val();

        self.nan.next.sign = self.header.val().sign || self.header.val().invalid;
        self.nan.next.exponent = 0x7ff.into();
        self.nan.next.fraction = self.sum.val().significand.get_bits::<52>(2);
        if self.header.val().invalid {
            self.nan.next.fraction = 0.into();
        }
        self.nan.next.fraction = self.nan.val().fraction.replace_bit(51, true);

        self.double.from.next.sign = self.header.val().sign;
        self.double.from.next.exponent = self.exponent.val();
        self.double.from.next.fraction = self.rounded.val().get_bits::<52>(0);
        if self.header.val().class == Class::Nan {
            self.double.from.next = self.nan.val();
        } else if self.header.val().class == Class::Infinite || self.header.val().headroom >= 0x7fe
        {
            self.double.from.next.exponent = 0x7fe.into();
            self.double.from.next.fraction = !bits::<52>(0);
            if self.infinite.val() {
                self.double.from.next.exponent = 0x7ff.into();
                self.double.from.next.fraction = 0.into();
            }
        }

        self.float.from.next.sign = self.header.val().sign;
        self.float.from.next.exponent = self.exponent.val().get_bits::<8>(0);
        self.float.from.next.fraction = self.rounded.val().get_bits::<23>(29);
        if self.header.val().class == Class::Nan {
            self.float.from.next.exponent = 0xff.into();
            self.float.from.next.fraction = self.nan.val().fraction.get_bits::<23>(29);
        } else if self.header.val().class == Class::Infinite || self.header.val().headroom >= 0xfe {
            self.float.from.next.exponent = 0xfe.into();
            self.float.from.next.fraction = !bits::<23>(0);
            if self.infinite.val() {
                self.float.from.next.exponent = 0xff.into();
                self.float.from.next.fraction = 0.into();
            }
        }

        self.limit.next = 0xffff_ffff_u64.into();
        if self.header.val().ending.format == Format::Signed {
            self.limit.next = 0x7fff_ffff.into();
        }
        if self.header.val().sign {
            self.limit.next = !self.limit.val();
        }
        self.word.next = self.rounded.val().get_bits::<32>(0);
        if self.header.val().sign {
            self.word.next = !self.word.val() + 1;
        }
        if self.header.val().class == Class::Nan {
            self.word.next = 0x8000_0000_u64.into();
        } else if self.rounded.val() > bit_cast::<54, 32>(self.limit.val()) {
            self.word.next = self.limit.val();
        }

        self.result.next = bit_cast::<64, 32>(self.word.val());
        if self.header.val().ending.format == Format::Float {
            self.result.next = bit_cast::<64, 32>(self.float.to.val());
        } else if self.header.val().ending.format == Format::Double
            || self.header.val().ending.format == Format::Whole
        {
            self.result.next = self.double.to.val();
        }
    }
}
