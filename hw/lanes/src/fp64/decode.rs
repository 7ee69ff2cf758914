//! The first stage.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Modifiers, Op};

use super::Fp64Operation;
use super::compare::Compare;
use super::finish::{Ending, FLOAT_DROPS, Format};
use super::number::{BIAS, FLOAT_TO_DOUBLE, INTEGER, Number, Unpack, Widen};
use crate::arith::{Class, SignModifier};

/// An operation as `a * b + c`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Operands {
    /// One factor.
    pub a: Number,
    /// The other. Only `a` can be a NaN.
    pub b: Number,
    /// The addend. Its exponent is at least `floor`.
    pub c: Number,
    /// The least exponent that the result may have. Below it, the result loses leading bits.
    pub floor: Bits<11>,
    /// For the last stage.
    pub ending: Ending,
}

/// Casts every operation as a multiply-add. Combinational.
///
/// One with a single source multiplies it by 1 and adds a zero of the same sign. A conversion raises
/// the floor, so that the path that makes denormals also makes floats and integers. A NaN among the
/// sources becomes the single source, so that its sign and payload reach the last stage.
#[derive(LogicBlock, Part)]
pub struct Decode {
    /// The operation as it was issued.
    pub operation: Signal<In, Fp64Operation>,
    /// The operation as the datapath wants it.
    pub operands: Signal<Out, Operands>,

    a: Unpack,
    b: Unpack,
    c: Unpack,
    float_sign: SignModifier,
    float: Widen,
    compare: Compare,
    one: Constant<Number>,
    op: Signal<Local, Op>,
    modifiers: Signal<Local, Modifiers>,
    integer: Signal<Local, Word>,
}

impl Decode {
    pub fn new() -> Self {
        let one = Number { significand: bits(1 << 52), exponent: bits(BIAS), ..Number::default() };
        Self { one: Constant::new(one), ..Self::default() }
    }
}

impl Logic for Decode {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.operation.val().op;
        self.modifiers.next = self.operation.val().modifiers;
        self.a.word.next = self.operation.val().a;
        self.a.absolute.next = self.modifiers.val().absolute_a;
        self.a.negate.next = self.modifiers.val().negate_a;
        self.b.word.next = self.operation.val().b;
        self.b.absolute.next = self.modifiers.val().absolute_b;
        self.b.negate.next = self.modifiers.val().negate_b;
        self.c.word.next = self.operation.val().c;
        self.c.absolute.next = false;
        self.c.negate.next = self.modifiers.val().negate_c;
        self.integer.next = bit_cast::<32, 64>(self.operation.val().a);
        self.float_sign.word.next = self.integer.val();
        self.float_sign.absolute.next = self.modifiers.val().absolute_a;
        self.float_sign.negate.next = self.modifiers.val().negate_a;
        self.float.word.next = self.float_sign.modified.val();
        self.compare.a.next = self.a.number.val();
        self.compare.b.next = self.b.number.val();
        self.compare.wanted.next = self.modifiers.val().compare;
        self.compare.larger.next = self.op.val() == Op::Dmax;

        // The factors.
        self.operands.next.a = self.a.number.val();
        self.operands.next.b = self.one.val();
        if self.op.val() == Op::Dmul || self.op.val() == Op::Dfma {
            self.operands.next.b = self.b.number.val();
        } else if self.op.val() == Op::Dmin || self.op.val() == Op::Dmax {
            self.operands.next.a = self.compare.picked.val();
        } else if self.op.val() == Op::F2d {
            self.operands.next.a = self.float.number.val();
            if self.float.number.val().class == Class::Nan {
                self.operands.next.a.sign = self.integer.val().get_bit(31);
            }
        } else if self.op.val() == Op::I2d || self.op.val() == Op::Dset {
            self.operands.next.a.class = Class::Finite;
            self.operands.next.a.exponent = INTEGER.into();
            self.operands.next.a.sign =
                self.modifiers.val().signed && self.integer.val().get_bit(31);
            if self.operands.val().a.sign {
                self.integer.next = !self.integer.val() + 1;
            }
            if self.op.val() == Op::Dset {
                // All ones are -1.
                self.operands.next.a.sign = true;
                self.integer.next = bits::<32>(0).replace_bit(0, self.compare.holds.val());
            }
            self.operands.next.a.significand = bit_cast::<53, 32>(self.integer.val());
        }

        // The result's format.
        self.operands.next.floor = 1.into();
        self.operands.next.ending.format = Format::Double;
        self.operands.next.ending.rounding = self.modifiers.val().rounding;
        self.operands.next.ending.dropped = 0.into();
        if self.op.val() == Op::D2f {
            self.operands.next.floor = bits::<11>(1) + FLOAT_TO_DOUBLE;
            self.operands.next.ending.format = Format::Float;
            self.operands.next.ending.dropped = FLOAT_DROPS.into();
        } else if self.op.val() == Op::D2i || self.op.val() == Op::Dset {
            self.operands.next.floor = INTEGER.into();
            self.operands.next.ending.format = Format::Unsigned;
            if self.modifiers.val().signed || self.op.val() == Op::Dset {
                self.operands.next.ending.format = Format::Signed;
            }
        } else if self.op.val() == Op::Drnd {
            self.operands.next.floor = BIAS.into();
            self.operands.next.ending.format = Format::Whole;
            if self.a.number.val().exponent < BIAS {
                self.operands.next.ending.dropped = 52.into();
            } else if self.a.number.val().exponent < INTEGER {
                self.operands.next.ending.dropped =
                    bit_cast::<6, 11>(bits::<11>(INTEGER) - self.a.number.val().exponent);
            }
        }

        // The addend.
        self.operands.next.c.significand = 0.into();
        self.operands.next.c.exponent = self.operands.val().floor;
        self.operands.next.c.sign = self.operands.val().a.sign ^ self.operands.val().b.sign;
        self.operands.next.c.class = Class::Finite;
        if self.op.val() == Op::Dadd {
            self.operands.next.c = self.b.number.val();
        } else if self.op.val() == Op::Dfma {
            self.operands.next.c = self.c.number.val();
        }

        // Of several NaNs, GT200 gives the one in `b`, or else the one in `c`.
        if self.operands.val().b.class == Class::Nan {
            self.operands.next.a = self.operands.val().b;
        } else if self.operands.val().c.class == Class::Nan {
            self.operands.next.a = self.operands.val().c;
        }
        if self.operands.val().a.class == Class::Nan {
            self.operands.next.b = self.one.val();
            self.operands.next.c.significand = 0.into();
            self.operands.next.c.sign = self.operands.val().a.sign;
            self.operands.next.c.class = Class::Finite;
        }
    }
}
