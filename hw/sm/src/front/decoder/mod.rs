//! The instruction decoder, built from the instruction table.

mod access;
mod form;

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_THREADS;
use tesla_isa::{Config, Instruction, WARP_SIZE, field};
use tesla_vocabulary::{Fault, Modifiers, Op, Special, from_word};

use access::{Accesses, access_operands};
use form::Form;

use super::CacheOffset;
use crate::types::{Condition, Decoded, Pc, PredicateIndex, RegisterRange, TRUE, Unit};

const ZERO_REGISTER: u64 = tesla_isa::Register::ZERO.0 as u64;
/// The bits that the offset of an aligned constant may have set.
const ALIGNED_CONSTANT: u64 = field::CONSTANT.mask() & !(3 << field::CONSTANT.offset);

/// Turns a word into a `Decoded`, one clock later. What the codec refuses is illegal.
#[derive(LogicBlock, Part)]
pub struct Decoder {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The instruction.
    pub word: Signal<In, Maybe<Bits<64>>>,
    /// Registers for each thread. An instruction that names another is illegal.
    pub registers: Signal<In, Bits<7>>,
    /// The launch is a draw. In any other, `lda`, `ipa` and `out` are illegal; in a draw, `trace` is.
    pub drawing: Signal<In, bool>,
    /// There was no word, because the PC is past the end of the code.
    pub past_end: Signal<In, bool>,
    /// The instruction, but for the value of a constant operand.
    pub decoded: Signal<Out, Decoded>,
    /// Where that constant is.
    pub constant: Signal<Out, Maybe<CacheOffset>>,

    table: Rom<Shader, Form, 7>,
    held: Reg<Shader, Bits<64>>,
    accesses: Constant<Accesses>,
    /// A bit for each special register that the chip has.
    specials: Constant<Bits<{ 1 << Special::BITS }>>,
    has_named_barriers: bool,
    has_graphics: bool,
    has_rt_core: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Operands {
    op: Bits<7>,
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
        let has = |&&special: &&tesla_isa::Special| {
            config.lacks(&Instruction { special, ..Instruction::new(tesla_isa::Op::S2r) }).is_none()
        };
        let specials = tesla_isa::Special::ALL.iter().filter(has).map(|&it| 1u64 << it as u32);
        Self {
            table: Rom::new(|opcode| Form::of(opcode, config)),
            accesses: Constant::new(Accesses::of(config)),
            specials: Constant::new(bits(specials.sum::<u64>())),
            has_named_barriers: config.named_barriers,
            has_graphics: config.has_graphics(),
            has_rt_core: config.rt_core,
            ..Self::default()
        }
    }
}

impl Logic for Decoder {
    #[hdl_gen]
    fn update(&mut self) {
        let word = self.word.val();
        self.table.read(word.valid, from_word::<Operands>(word.data).op);
        if word.valid {
            self.held.set(word.data);
        }

        // A clock later: the table's row says what the word's fields mean.
        let (form, held) = (self.table.data(), self.held.q());
        let field: Operands = from_word(held);
        let modifiers: Modifiers = from_word(held);
        let (d_extra, sent, has_access) =
            access_operands(form.op, held, self.accesses.val(), self.has_graphics);
        let b_kind = Maybe::new(form.b, field.b_kind);
        self.constant.next = Maybe::new(b_kind.is(SourceKind::Constant), field.constant.resize());

        /// The registers d, a, b and c.
        let mut ranges = Array([
            range(form.d, field.d, form.extra[0]),
            range(form.a, field.a, form.extra[1]),
            range(b_kind.is(SourceKind::Register), field.b, form.extra[2]),
            range(form.c, field.c, form.extra[3]),
        ]);
        if form.access {
            ranges[0].extra = d_extra;
            ranges[2] = sent;
        }
        ranges =
            ranges.map(|it| RegisterRange { used: it.used && it.first != ZERO_REGISTER, ..it });

        let known = if form.access { has_access } else { form.op != Op::Illegal };
        let special: Bits<{ Special::BITS }> = field.immediate.resize();
        let has_special = field.immediate == special.resize::<20>()
            && self.specials.val().get_bit(special.index());
        let illegal = !known
            || ranges.into_iter().any(|it| it.used && !fits(it, self.registers.val()))
            || (form.word && !self.drawing.val())
            || (self.has_rt_core && form.op == Op::Trace && self.drawing.val())
            || b_kind.is(SourceKind::Reserved)
            || (held & !allowed_bits(form, field.b_kind)).any()
            || (form.sized && modifiers.width > 4)
            || (form.special && !has_special)
            || (self.has_named_barriers && form.barrier && !is_quorum(form.op, field.immediate));
        let fault = if self.past_end.val() {
            Fault::BadPc
        } else if illegal {
            Fault::IllegalInstruction
        } else {
            Fault::None
        };

        let ps = if form.ps { field.ps } else { TRUE.into() };
        self.decoded.next = Decoded {
            op: form.op,
            unit: if fault == Fault::None { form.unit } else { Unit::Control },
            fault,
            guard: Condition { predicate: field.guard, negated: field.negate_guard },
            d: ranges[0],
            a: ranges[1],
            b: ranges[2],
            c: ranges[3],
            pd: if form.pd { field.pd } else { TRUE.into() },
            ps: Condition { predicate: ps, negated: field.negate_ps },
            value: value(form, field),
            join: field.join,
            modifiers,
        };
    }
}

#[hdl_fn]
fn range(used: bool, first: Bits<7>, extra: Bits<2>) -> RegisterRange {
    RegisterRange { used, first, extra }
}

/// The range is aligned, and lies within a thread's `registers`.
#[hdl_fn]
fn fits(it: RegisterRange, registers: Bits<7>) -> bool {
    !(it.first.resize() & it.extra).any() && (it.first | it.extra.resize()) < registers
}

/// A barrier's threads fit a block. A warp that does not wait has to name a number of them.
#[hdl_fn]
fn is_quorum(op: Op, immediate: Bits<20>) -> bool {
    let warps = immediate >> WARP_SIZE.ilog2() as u64;
    warps <= (MAX_THREADS / WARP_SIZE) as u64 && (warps.any() || op != Op::BarArrive)
}

/// The bits that a word may have set.
#[hdl_fn]
fn allowed_bits(form: Form, b_kind: SourceKind) -> Bits<64> {
    match (form.b, b_kind) {
        (true, SourceKind::Register) => form.allowed | field::B.mask(),
        (true, SourceKind::Immediate) => form.allowed | field::IMMEDIATE.mask(),
        (true, SourceKind::Constant) => form.allowed | ALIGNED_CONSTANT,
        _ => form.allowed,
    }
}

/// An instruction's immediate, offset, word, barrier, special register or target; else zero.
#[hdl_fn]
fn value(form: Form, field: Operands) -> Word {
    if form.long {
        field.long
    } else if form.target {
        field.target.resize()
    } else if form.access
        || form.word
        || form.barrier
        || form.special
        || (form.b && field.b_kind == SourceKind::Immediate)
    {
        if form.float { field.immediate.resize() << 12 } else { sign_extend(field.immediate) }
    } else {
        0.into()
    }
}
