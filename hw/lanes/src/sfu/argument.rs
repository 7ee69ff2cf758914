//! The interpolator's first stage.

use tesla_hdl::prelude::*;
use tesla_isa::sfu::{REDUCED_HUGE, REDUCED_NAN, Table};
use tesla_vocabulary::Op;

use super::parabola::{ADDRESS_BITS, OFFSET_BITS, base};
use crate::arith::{Class, Raw, Unpack};

/// A special function of one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Call {
    /// The function.
    pub op: Op,
    /// A float, or what a range reduction made of one.
    pub a: Word,
}

/// All of a result but its significand, which the table gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Frame {
    /// The result's raw exponent, for a significand whose bit 30 is worth 1.
    pub exponent: Bits<10>,
    /// The result is negative.
    pub sign: bool,
    /// Finite or not.
    pub class: Class,
    /// The result is a logarithm, and `exponent` is its signed integer part instead.
    pub logarithm: bool,
}

/// Splits an argument into the part that needs the table and the part that does not, and finds the
/// special cases. Combinational.
#[derive(LogicBlock, Part)]
pub struct Argument {
    /// The function and its argument.
    pub call: Signal<In, Call>,
    /// The table's entry.
    pub address: Signal<Out, Bits<ADDRESS_BITS>>,
    /// How far into the entry's interval the argument lies.
    pub offset: Signal<Out, Bits<OFFSET_BITS>>,
    /// The rest of the result.
    pub frame: Signal<Out, Frame>,

    rcp_base: Constant<Bits<ADDRESS_BITS>>,
    rsqrt_base: Constant<Bits<ADDRESS_BITS>>,
    lg2_base: Constant<Bits<ADDRESS_BITS>>,
    ex2_base: Constant<Bits<ADDRESS_BITS>>,
    sin_base: Constant<Bits<ADDRESS_BITS>>,
    reduced_nan: Constant<Word>,
    reduced_huge: Constant<Word>,
    bias: Constant<Bits<10>>,
    /// The exponent that leaves the table's value as it is.
    unscaled: Constant<Bits<10>>,
    /// An exponent that makes any value underflow.
    vanishing: Constant<Bits<10>>,

    op: Signal<Local, Op>,
    a: Signal<Local, Word>,
    unpack: Unpack,
    float: Signal<Local, Raw>,
    zero: Signal<Local, bool>,
    /// A float's exponent, or a reduced argument's integer part, in two's complement.
    power: Signal<Local, Bits<10>>,
    quadrant: Signal<Local, Bits<2>>,
    /// The index into the function's table, above the offset.
    position: Signal<Local, Bits<25>>,
}

impl Argument {
    pub fn new() -> Self {
        Self {
            rcp_base: constant(base(Table::Rcp)),
            rsqrt_base: constant(base(Table::Rsqrt)),
            lg2_base: constant(base(Table::Lg2)),
            ex2_base: constant(base(Table::Ex2)),
            sin_base: constant(base(Table::Sin)),
            reduced_nan: constant(REDUCED_NAN as usize),
            reduced_huge: constant(REDUCED_HUGE as usize),
            bias: constant(Raw::BIAS),
            unscaled: constant(Raw::BIAS + 1),
            vanishing: constant(Raw::BIAS - 255),
            ..Self::default()
        }
    }
}

impl Logic for Argument {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.call.val().op;
        self.a.next = self.call.val().a;
        self.unpack.word.next = self.a.val();
        self.float.next = self.unpack.raw.val();
        self.zero.next = !self.float.val().significand.get_bit(31);
        self.power.next = self.float.val().exponent - self.bias.val();
        self.quadrant.next = self.a.val().get_bits::<2>(24) + (self.op.val() == Op::Cos);

        self.frame.next.logarithm = self.op.val() == Op::Lg2;
        self.frame.next.class = Class::Finite;
        if self.op.val() == Op::Rcp || self.op.val() == Op::Rsqrt || self.op.val() == Op::Lg2 {
            self.position.next = self.a.val().get_bits::<23>(0).get_bits::<25>(0) << 1;
            self.frame.next.sign = self.float.val().sign;
            if self.op.val() == Op::Rcp {
                self.address.next = self.rcp_base.val();
                self.position.next = self.position.val() << 1;
                self.frame.next.exponent = self.unscaled.val() - self.power.val();
            } else if self.op.val() == Op::Rsqrt {
                // An odd power of two leaves a factor of 2 for the table's second half.
                self.address.next = self.rsqrt_base.val();
                self.position.next =
                    self.position.val().replace_bit(24, self.power.val().get_bit(0));
                self.frame.next.exponent = self.unscaled.val()
                    - (self.power.val() >> 1).replace_bit(9, self.power.val().get_bit(9));
            } else {
                self.address.next = self.lg2_base.val();
                self.frame.next.exponent = self.power.val();
                self.frame.next.sign = self.power.val().get_bit(9);
            }

            if self.zero.val() {
                self.frame.next.class = Class::Infinite;
            } else if self.float.val().class == Class::Nan
                || (self.float.val().sign && self.op.val() != Op::Rcp)
            {
                self.frame.next.class = Class::Nan;
            } else if self.float.val().class == Class::Infinite {
                self.frame.next.exponent = self.vanishing.val();
                if self.op.val() == Op::Lg2 {
                    self.frame.next.class = Class::Infinite;
                }
            }
        } else {
            self.position.next = self.a.val().get_bits::<24>(0).get_bits::<25>(0);
            if self.op.val() == Op::Ex2 {
                self.address.next = self.ex2_base.val();
                self.power.next = self.a.val().get_bits::<10>(24);
                if self.a.val().get_bit(31) {
                    self.power.next = self.power.val() | 0x300;
                }
                // The table holds half the power.
                self.frame.next.exponent = self.unscaled.val() + 1 + self.power.val();
                self.frame.next.sign = false;
                if self.a.val() == self.reduced_huge.val() {
                    self.frame.next.class = Class::Infinite;
                }
            } else {
                // The table holds one quadrant. The next mirrors it, and two more negate those.
                self.address.next = self.sin_base.val();
                if self.quadrant.val().get_bit(0) {
                    self.position.next = bits::<25>(0x100_0000) - self.position.val();
                }
                self.frame.next.exponent = self.unscaled.val();
                self.frame.next.sign = self.quadrant.val().get_bit(1);
            }
            if self.a.val() == self.reduced_nan.val() {
                self.frame.next.class = Class::Nan;
            }
        }

        self.address.next = self.address.val() | self.position.val().get_bits::<ADDRESS_BITS>(18);
        self.offset.next = self.position.val().get_bits::<OFFSET_BITS>(0);
    }
}
