//! The instruction decoder, built from the instruction table.

mod access;
mod form;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, field};
use tesla_vocabulary::{Fault, Modifiers, Op, from_word};

use access::AccessRules;
use form::Form;

use super::CacheOffset;
use crate::types::{Decoded, Pc, PredicateIndex, RegisterRange, Unit};

/// Turns a word into a `Decoded`, one clock later. What the codec refuses is illegal.
#[derive(LogicBlock, Part)]
pub struct Decoder {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The instruction.
    pub word: Signal<In, Maybe<Bits<64>>>,
    /// Registers for each thread. An instruction that names another is illegal.
    pub registers: Signal<In, Bits<7>>,
    /// There was no word, because the PC is past the end of the code.
    pub past_end: Signal<In, bool>,
    /// The instruction, but for the value of a constant operand.
    pub decoded: Signal<Out, Decoded>,
    /// Where that constant is.
    pub constant: Signal<Out, Maybe<CacheOffset>>,

    table: Rom<Shader, Form, 7>,
    held: Reg<Shader, Bits<64>>,
    access: AccessRules,

    zero_register: Constant<Bits<7>>,
    true_predicate: Constant<PredicateIndex>,
    special_registers: Constant<Pc>,
    /// The bits that `b` may have set as a register, an immediate and an aligned constant.
    b_bits: [Constant<Bits<64>>; 3],
    form: Signal<Local, Form>,
    field: Signal<Local, Operands>,
    immediate: Signal<Local, Word>,
    /// The registers d, a, b and c.
    spans: Signal<Local, Array<RegisterRange, 4>>,
    span: Signal<Local, RegisterRange>,
    allowed: Signal<Local, Bits<64>>,
    illegal: Signal<Local, bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Opcode {
    op: Bits<7>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Operands {
    guard: PredicateIndex,
    negate_guard: bool,
    d: Bits<7>,
    a: Bits<7>,
    b_kind: SourceKind,
    b: Bits<7>,
    c: Bits<7>,
    pd: PredicateIndex,
    ps: PredicateIndex,
    negate_ps: bool,
    immediate: Bits<20>,
    constant: Bits<17>,
    long: Word,
    join: Pc,
    target: Pc,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum SourceKind {
    #[default]
    Register,
    Immediate,
    Constant,
    Reserved,
}

impl Decoder {
    /// The decoder of those instructions that the configuration has.
    pub fn new(config: &Config) -> Self {
        let aligned = field::CONSTANT.mask() & !(3 << field::CONSTANT.offset);
        Self {
            b_bits: [field::B.mask(), field::IMMEDIATE.mask(), aligned]
                .map(|mask| Constant::new(bits(mask))),
            table: Rom::new(|opcode| Form::of(opcode, config)),
            access: AccessRules::new(config),
            zero_register: constant(tesla_isa::Register::ZERO.0.into()),
            true_predicate: constant(tesla_isa::Predicate::TRUE.0.into()),
            special_registers: constant(tesla_isa::Special::ALL.len()),
            ..Self::default()
        }
    }
}

impl Logic for Decoder {
    #[hdl_gen]
    fn update(&mut self) {
        let cut_opcode: Opcode = from_word(self.word.val().data);
        self.table.read.next = self.word.val().valid;
        self.table.read_address.next = cut_opcode.op;
        if self.word.val().valid {
            self.held.d.next = self.word.val().data;
        }
        let cut_operands: Operands = from_word(self.held.q.val());
        let cut_modifiers: Modifiers = from_word(self.held.q.val());
        self.form.next = self.table.read_data.val();
        self.field.next = cut_operands;
        self.illegal.next = self.form.val().op == Op::Illegal;

        self.spans.next[0].used = self.form.val().d;
        self.spans.next[0].first = self.field.val().d;
        self.spans.next[1].used = self.form.val().a;
        self.spans.next[1].first = self.field.val().a;
        self.spans.next[2].used =
            self.form.val().b && self.field.val().b_kind == SourceKind::Register;
        self.spans.next[2].first = self.field.val().b;
        self.spans.next[3].used = self.form.val().c;
        self.spans.next[3].first = self.field.val().c;
        for i in 0..4 {
            self.spans.next[i].extra = 0.into();
        }
        if self.form.val().pair_d {
            self.spans.next[0].extra = 1.into();
        }
        if self.form.val().pair_sources {
            for i in 1..4 {
                self.spans.next[i].extra = 1.into();
            }
        }
        self.access.op.next = self.form.val().op;
        self.access.word.next = self.held.q.val();
        if self.form.val().address {
            self.spans.next[0].extra = self.access.d_extra.val();
            self.spans.next[2] = self.access.data.val();
            self.illegal.next = self.access.illegal.val();
        }
        for i in 0..4 {
            self.span.next = self.spans.val()[i];
            if self.span.val().first == self.zero_register.val() {
                self.spans.next[i].used = false;
            } else if self.span.val().used
                && ((self.span.val().first.get_bits::<2>(0) & self.span.val().extra).any()
                    || (self.span.val().first | self.span.val().extra.get_bits::<7>(0))
                        >= self.registers.val())
            {
                self.illegal.next = true;
            }
        }
        self.decoded.next.d = self.spans.val()[0];
        self.decoded.next.a = self.spans.val()[1];
        self.decoded.next.b = self.spans.val()[2];
        self.decoded.next.c = self.spans.val()[3];

        self.decoded.next.guard.predicate = self.field.val().guard;
        self.decoded.next.guard.negated = self.field.val().negate_guard;
        self.decoded.next.pd = self.true_predicate.val();
        if self.form.val().pd {
            self.decoded.next.pd = self.field.val().pd;
        }
        self.decoded.next.ps.predicate = self.true_predicate.val();
        self.decoded.next.ps.negated = self.field.val().negate_ps;
        if self.form.val().ps {
            self.decoded.next.ps.predicate = self.field.val().ps;
        }

        self.immediate.next = bit_cast::<32, 20>(self.field.val().immediate);
        if self.form.val().float {
            self.immediate.next = self.immediate.val() << 12;
        } else if self.field.val().immediate.get_bit(19) {
            self.immediate.next = self.immediate.val() | 0xfff0_0000_u64;
        }
        self.decoded.next.value = 0.into();
        if self.form.val().long {
            self.decoded.next.value = self.field.val().long;
        } else if self.form.val().target {
            self.decoded.next.value = bit_cast::<32, 20>(self.field.val().target);
        } else if self.form.val().address
            || self.form.val().special
            || (self.form.val().b && self.field.val().b_kind == SourceKind::Immediate)
        {
            self.decoded.next.value = self.immediate.val();
        }
        self.constant.next.valid =
            self.form.val().b && self.field.val().b_kind == SourceKind::Constant;
        self.constant.next.data = bit_cast::<23, 17>(self.field.val().constant);

        self.allowed.next = self.form.val().allowed;
        if self.form.val().b {
            match self.field.val().b_kind {
                SourceKind::Register => {
                    self.allowed.next = self.allowed.val() | self.b_bits[0].val()
                }
                SourceKind::Immediate => {
                    self.allowed.next = self.allowed.val() | self.b_bits[1].val()
                }
                SourceKind::Constant => {
                    self.allowed.next = self.allowed.val() | self.b_bits[2].val()
                }
                SourceKind::Reserved => self.illegal.next = true,
            }
        }
        if (self.held.q.val() & !self.allowed.val()).any()
            || (self.form.val().sized && cut_modifiers.width > 4)
            || (self.form.val().special
                && self.field.val().immediate >= self.special_registers.val())
        {
            self.illegal.next = true;
        }

        self.decoded.next.op = self.form.val().op;
        self.decoded.next.join = self.field.val().join;
        self.decoded.next.modifiers = cut_modifiers;
        self.decoded.next.unit = Unit::Control;
        if self.past_end.val() {
            self.decoded.next.fault = Fault::BadPc;
        } else if self.illegal.val() {
            self.decoded.next.fault = Fault::IllegalInstruction;
        } else {
            self.decoded.next.fault = Fault::None;
            self.decoded.next.unit = self.form.val().unit;
        }
    }
}
