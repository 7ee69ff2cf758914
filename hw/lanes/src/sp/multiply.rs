//! The SP's second stage, in two halves.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Op;

use super::alu::Alu;
use super::decode::{Operands, Options};
use crate::arith::{Product, Raw};

/// The two terms of a sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Terms {
    /// The operation.
    pub op: Op,
    /// A float product, or an integer one as its significand, or zero.
    pub product: Raw,
    /// `c`, or the ALU's result.
    pub addend: Word,
    /// How far `shl` and `shr` shift: at most 32.
    pub count: Bits<6>,
    /// The destination predicate.
    pub pd: bool,
    /// For later stages.
    pub options: Options,
}

/// An operation, with the product of its sources' low 24 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Multiplied {
    /// The operation.
    pub operands: Operands,
    /// The product of two significands, or of two unsigned integers.
    pub product: Bits<48>,
    /// Read as unsigned, a negative factor is `2^24` too large, which adds `2^24` times the other.
    pub excess: Bits<24>,
}

/// The one 24 by 24 bit multiplier, for significands and integers alike. Combinational.
#[derive(LogicBlock, Part)]
pub struct Multiply {
    /// The operation.
    pub operands: Signal<In, Operands>,
    /// The same with its product.
    pub multiplied: Signal<Out, Multiplied>,

    a: Signal<Local, Bits<24>>,
    b: Signal<Local, Bits<24>>,
    multiplier: Multiplier<24, 24, 48>,
    excess: Signal<Local, Bits<24>>,
}

impl Logic for Multiply {
    #[hdl_gen]
    fn update(&mut self) {
        self.a.next = self.operands.val().a.get_bits::<24>(0);
        self.b.next = self.operands.val().b.get_bits::<24>(0);
        self.multiplier.a.next =
            self.a.val().replace_bit(23, self.a.val().get_bit(23) || self.operands.val().float);
        self.multiplier.b.next =
            self.b.val().replace_bit(23, self.b.val().get_bit(23) || self.operands.val().float);
        self.excess.next = 0.into();
        if self.operands.val().options.signed && self.a.val().get_bit(23) {
            self.excess.next = self.b.val();
        }
        if self.operands.val().options.signed && self.b.val().get_bit(23) {
            self.excess.next = self.excess.val() + self.a.val();
        }
        self.multiplied.next.operands = self.operands.val();
        self.multiplied.next.product = self.multiplier.product.val();
        self.multiplied.next.excess = self.excess.val();
    }
}

/// Makes a float or an integer of the product, with the ALU beside it. Combinational.
#[derive(LogicBlock, Part)]
pub struct Prepare {
    /// The operation and its product.
    pub multiplied: Signal<In, Multiplied>,
    /// What is left to add.
    pub terms: Signal<Out, Terms>,

    operands: Signal<Local, Operands>,
    op: Signal<Local, Op>,
    float: Product,
    integer: Signal<Local, Bits<48>>,
    alu: Alu,
}

impl Prepare {
    pub fn new() -> Self {
        Self { float: Product::new(), ..Self::default() }
    }
}

impl Logic for Prepare {
    #[hdl_gen]
    fn update(&mut self) {
        self.operands.next = self.multiplied.val().operands;
        self.op.next = self.operands.val().op;
        self.float.a.next = self.operands.val().a;
        self.float.b.next = self.operands.val().b;
        self.float.significands.next = self.multiplied.val().product;
        self.integer.next =
            self.multiplied.val().product - (self.multiplied.val().excess.get_bits::<48>(0) << 24);

        self.terms.next.product = self.float.product.val();
        if self.op.val() == Op::Imul24 || self.op.val() == Op::Imad24 || self.op.val() == Op::Imad16
        {
            self.terms.next.product.significand = self.integer.val().get_bits::<32>(0);
            if self.operands.val().high {
                self.terms.next.product.significand = self.integer.val().get_bits::<32>(16);
            }
        } else if !self.operands.val().float
            || self.op.val() == Op::Fmin
            || self.op.val() == Op::Fmax
        {
            self.terms.next.product.significand = 0.into();
        }

        self.alu.operands.next = self.operands.val();
        self.terms.next.addend = self.alu.value.val();
        self.terms.next.pd = self.alu.pd.val();

        self.terms.next.count = self.operands.val().b.get_bits::<6>(0);
        if self.operands.val().b.get_bits::<27>(5).any() {
            self.terms.next.count = 32.into();
        }
        self.terms.next.op = self.op.val();
        self.terms.next.options = self.operands.val().options;
    }
}
