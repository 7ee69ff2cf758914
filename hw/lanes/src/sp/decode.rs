//! The SP's first stage.

use tesla_hdl::prelude::*;
use tesla_isa::sfu::TWO_OVER_PI;
use tesla_vocabulary::{Combine, Modifiers, Op, Outcomes, Rounding};

use super::SpOperation;
use crate::arith::SignModifier;

/// The modifiers that outlive the first two stages. One that an operation lacks is harmless here.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Options {
    /// Integers are signed.
    pub signed: bool,
    /// Negate the ALU's result.
    pub negate: bool,
    /// Clamp the result to [0, 1].
    pub saturate: bool,
    /// The rounding.
    pub rounding: Rounding,
}

/// An operation whose sources have had their modifiers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Operands {
    /// The operation.
    pub op: Op,
    /// The first factor, or the ALU's first source.
    pub a: Word,
    /// The second factor, or the ALU's second source.
    pub b: Word,
    /// The addend.
    pub c: Word,
    /// The source predicate, or the carry in.
    pub ps: bool,
    /// The sources are floats.
    pub float: bool,
    /// Take bits 47 to 16 of an integer product.
    pub high: bool,
    /// The outcomes that make a comparison true.
    pub compare: Outcomes,
    /// How a comparison meets `ps`.
    pub combine: Combine,
    /// The base-2 logarithm of the bytes that `ext` keeps.
    pub width: Bits<3>,
    /// For later stages.
    pub options: Options,
}

/// Applies the source modifiers, and casts float arithmetic as `a * b + c`. Combinational, with
/// only a few gates between a source and its register.
///
/// An addition multiplies by 1. A multiplication adds -0, which changes no number and no zero's
/// sign. A conversion multiplies by its scale.
#[derive(LogicBlock, Part)]
pub struct Decode {
    /// The operation as it was issued.
    pub operation: Signal<In, SpOperation>,
    /// The operation as the datapath wants it.
    pub operands: Signal<Out, Operands>,

    one: Constant<Word>,
    minus_zero: Constant<Word>,
    /// Reduced arguments have 24 bits after the point.
    ex2_scale: Constant<Word>,
    sin_scale: Constant<Word>,
    op: Signal<Local, Op>,
    modifiers: Signal<Local, Modifiers>,
    float_a: SignModifier,
    float_b: SignModifier,
    float_c: SignModifier,
}

impl Decode {
    pub fn new() -> Self {
        let float = |value: f32| constant(value.to_bits() as usize);
        let point = (1 << 24) as f32;
        Self {
            one: float(1.0),
            minus_zero: float(-0.0),
            ex2_scale: float(point),
            sin_scale: float(point * f32::from_bits(TWO_OVER_PI)),
            ..Self::default()
        }
    }
}

impl Logic for Decode {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.operation.val().op;
        self.modifiers.next = self.operation.val().modifiers;

        self.operands.next.op = self.op.val();
        self.operands.next.a = self.operation.val().a;
        self.operands.next.b = self.operation.val().b;
        self.operands.next.c = self.operation.val().c;
        self.operands.next.ps = self.operation.val().ps;
        self.operands.next.high = self.modifiers.val().high;
        self.operands.next.compare = self.modifiers.val().compare;
        self.operands.next.combine = self.modifiers.val().combine;
        self.operands.next.width = self.modifiers.val().width;
        self.operands.next.options.signed = self.modifiers.val().signed;
        self.operands.next.options.negate = false;
        self.operands.next.options.saturate = false;
        self.operands.next.options.rounding = self.modifiers.val().rounding;

        self.float_a.word.next = self.operation.val().a;
        self.float_a.absolute.next = self.modifiers.val().absolute_a;
        self.float_a.negate.next = self.modifiers.val().negate_a;
        self.float_b.word.next = self.operation.val().b;
        self.float_b.absolute.next = self.modifiers.val().absolute_b;
        self.float_b.negate.next = self.modifiers.val().negate_b;
        self.float_c.word.next = self.operation.val().c;
        self.float_c.absolute.next = false;
        self.float_c.negate.next = self.modifiers.val().negate_c;

        self.operands.next.float = true;
        if self.op.val() == Op::Fadd || self.op.val() == Op::Fmul || self.op.val() == Op::Fmad {
            self.operands.next.options.saturate = self.modifiers.val().saturate;
            self.operands.next.b = self.float_b.modified.val();
            self.operands.next.c = self.minus_zero.val();
            if self.op.val() == Op::Fadd {
                self.operands.next.b = self.one.val();
                self.operands.next.c = self.float_b.modified.val();
            } else if self.op.val() == Op::Fmad {
                self.operands.next.c = self.float_c.modified.val();
                self.operands.next.options.rounding = Rounding::Nearest;
            }
        } else if self.op.val() == Op::Fmin
            || self.op.val() == Op::Fmax
            || self.op.val() == Op::Fsetp
        {
            self.operands.next.b = self.float_b.modified.val();
        } else if self.op.val() == Op::F2i || self.op.val() == Op::Frnd {
            self.operands.next.b = self.one.val();
        } else if self.op.val() == Op::RrEx2 || self.op.val() == Op::RrSin {
            self.operands.next.b = self.ex2_scale.val();
            if self.op.val() == Op::RrSin {
                self.operands.next.b = self.sin_scale.val();
            }
            self.operands.next.options.signed = true;
            self.operands.next.options.rounding = Rounding::Nearest;
        } else {
            self.operands.next.float = false;
        }
        if self.operands.val().float {
            self.operands.next.a = self.float_a.modified.val();
        }

        if self.op.val() == Op::Iadd {
            // The ALU makes a + b or a - b, and the adder negates that if `a` asks for it.
            self.operands.next.options.negate = self.modifiers.val().negate_a;
            self.operands.next.ps = self.modifiers.val().negate_a ^ self.modifiers.val().negate_b;
            if self.operands.val().ps {
                self.operands.next.b = !self.operation.val().b;
            }
        } else if self.op.val() == Op::Iaddc
            || self.op.val() == Op::And
            || self.op.val() == Op::Or
            || self.op.val() == Op::Xor
        {
            if self.modifiers.val().negate_a {
                self.operands.next.a = !self.operation.val().a;
            }
            if self.modifiers.val().negate_b {
                self.operands.next.b = !self.operation.val().b;
            }
        } else if self.op.val() == Op::Imul24 {
            self.operands.next.c = 0.into();
        } else if self.op.val() == Op::Imad16 {
            // Halves are never negative as 24-bit numbers, so `signed` does not matter.
            self.operands.next.high = false;
            self.operands.next.a = self.operation.val().a & 0xffff;
            self.operands.next.b = self.operation.val().b & 0xffff;
            if self.modifiers.val().negate_a {
                self.operands.next.a = self.operation.val().a >> 16;
            }
            if self.modifiers.val().negate_b {
                self.operands.next.b = self.operation.val().b >> 16;
            }
        }
    }
}
