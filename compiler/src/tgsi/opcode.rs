//! TGSI's opcodes, and what the arithmetic ones compute.

use tesla_isa::Compare::{self, *};
use tesla_isa::{Op, Rounding};

use super::float::ONE;
use crate::ir::{Routine, Word};

#[derive(Debug)]
pub struct Opcode {
    pub name: &'static str,
    /// A letter for each source: `f` for a float and `i` for an integer.
    pub sources: &'static str,
    pub action: Action,
}

/// A result from a word of each source. Those that the opcode lacks are zero.
type Formula = for<'a> fn([Word<'a>; 3]) -> Word<'a>;

#[derive(Clone, Copy, Debug)]
pub enum Action {
    /// Each component comes from the same one of the sources.
    Each(Formula),
    /// Every component comes from the first of the sources.
    First(Formula),
    /// The product of the first so many components.
    Dot(usize),
    /// A difference between a quad's pixels.
    Derivative(Op),
    Sample(Level),
    Flow(Flow),
}

/// How a sample finds its level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// From the quad's coordinates.
    Implicit,
    /// The same, once they are divided by `w`.
    Projected,
    /// The same as `Implicit`, plus `w`.
    Biased,
    /// It is `w`.
    Explicit,
    /// From derivatives in the second and third sources.
    Gradients,
}

/// What has no destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    If,
    Else,
    EndIf,
    Loop,
    EndLoop,
    Break,
    Continue,
    /// Discards the pixel; with a source, only if a component of that is negative.
    Kill,
    Nothing,
    End,
}

macro_rules! opcodes {
    ($($name:ident $sources:literal $action:expr;)*) => {
        &[$(Opcode { name: stringify!($name), sources: $sources, action: $action }),*]
    };
}

impl Opcode {
    pub fn named(name: &str) -> Option<&'static Self> {
        OPCODES.iter().find(|it| it.name == name)
    }
}

use Action::{Derivative, Dot, Each, First, Sample};

const OPCODES: &[Opcode] = opcodes! {
    MOV "f" Each(|[a, ..]| a);
    ADD "ff" Each(|[a, b, _]| a.plus(b));
    MUL "ff" Each(|[a, b, _]| a.times(b));
    MAD "fff" Each(|[a, b, c]| a.times_plus(b, c));
    DIV "ff" Each(|[a, b, _]| a.times(b.reciprocal()));
    LRP "fff" Each(|[a, b, c]| a.times_plus(b, a.negated().times_plus(c, c)));
    MIN "ff" Each(|[a, b, _]| a.lesser(b));
    MAX "ff" Each(|[a, b, _]| a.greater(b));
    SSG "f" Each(|[a, ..]| a.signum());
    FRC "f" Each(|[a, ..]| a.fraction());
    FLR "f" Each(|[a, ..]| a.rounded(Rounding::Down));
    CEIL "f" Each(|[a, ..]| a.rounded(Rounding::Up));
    TRUNC "f" Each(|[a, ..]| a.rounded(Rounding::Zero));
    ROUND "f" Each(|[a, ..]| a.rounded(Rounding::Nearest));
    DP2 "ff" Dot(2);
    DP3 "ff" Dot(3);
    DP4 "ff" Dot(4);

    RCP "f" First(|[a, ..]| a.reciprocal());
    RSQ "f" First(|[a, ..]| a.through(Op::Rsqrt));
    SQRT "f" First(|[a, ..]| a.through(Op::Rsqrt).reciprocal());
    EX2 "f" First(|[a, ..]| a.exp2());
    LG2 "f" First(|[a, ..]| a.through(Op::Lg2));
    POW "ff" First(|[a, b, _]| a.power(b));
    SIN "f" First(|[a, ..]| a.through(Op::RrSin).through(Op::Sin));
    COS "f" First(|[a, ..]| a.through(Op::RrSin).through(Op::Cos));

    SLT "ff" Each(|it| floats(it, Less, ONE));
    SLE "ff" Each(|it| floats(it, LessEqual, ONE));
    SGT "ff" Each(|it| floats(it, Greater, ONE));
    SGE "ff" Each(|it| floats(it, GreaterEqual, ONE));
    SEQ "ff" Each(|it| floats(it, Equal, ONE));
    SNE "ff" Each(|it| floats(it, NotEqualUnordered, ONE));
    FSLT "ff" Each(|it| floats(it, Less, !0));
    FSGE "ff" Each(|it| floats(it, GreaterEqual, !0));
    FSEQ "ff" Each(|it| floats(it, Equal, !0));
    FSNE "ff" Each(|it| floats(it, NotEqualUnordered, !0));
    ISLT "ii" Each(|it| integers(it, Less, true));
    ISGE "ii" Each(|it| integers(it, GreaterEqual, true));
    USLT "ii" Each(|it| integers(it, Less, false));
    USGE "ii" Each(|it| integers(it, GreaterEqual, false));
    USEQ "ii" Each(|it| integers(it, Equal, false));
    USNE "ii" Each(|it| integers(it, NotEqual, false));
    CMP "fff" Each(|[a, b, c]| a.compare_floats(Less, 0).select(b, c));
    UCMP "iff" Each(|[a, b, c]| a.equals(0).select(c, b));

    F2I "f" Each(|[a, ..]| a.to_integer(true, Rounding::Zero));
    F2U "f" Each(|[a, ..]| a.to_integer(false, Rounding::Zero));
    I2F "i" Each(|[a, ..]| a.to_float(true, Rounding::Nearest));
    U2F "i" Each(|[a, ..]| a.to_float(false, Rounding::Nearest));
    ARL "f" Each(|[a, ..]| a.to_integer(true, Rounding::Down));
    ARR "f" Each(|[a, ..]| a.to_integer(true, Rounding::Nearest));
    UARL "i" Each(|[a, ..]| a);

    UADD "ii" Each(|[a, b, _]| a + b);
    UMUL "ii" Each(|[a, b, _]| a * b);
    UMAD "iii" Each(|[a, b, c]| a.multiply_add(b, c));
    IMUL_HI "ii" Each(|[a, b, _]| a.multiply_high(true, b));
    UMUL_HI "ii" Each(|[a, b, _]| a.multiply_high(false, b));
    UDIV "ii" Each(|[a, b, _]| Routine::Divide.apply(&[a, b])[0]);
    UMOD "ii" Each(|[a, b, _]| Routine::Divide.apply(&[a, b])[1]);
    IDIV "ii" Each(|[a, b, _]| negate_by(divide_magnitudes(a, b)[0], (a ^ b).sign_mask()));
    MOD "ii" Each(|[a, b, _]| negate_by(divide_magnitudes(a, b)[1], a.sign_mask()));
    INEG "i" Each(|[a, ..]| -a);
    IABS "i" Each(|[a, ..]| a.max(true, -a));
    ISSG "i" Each(|[a, ..]| a.min(true, 1).max(true, !0));
    IMIN "ii" Each(|[a, b, _]| a.min(true, b));
    IMAX "ii" Each(|[a, b, _]| a.max(true, b));
    UMIN "ii" Each(|[a, b, _]| a.min(false, b));
    UMAX "ii" Each(|[a, b, _]| a.max(false, b));
    NOT "i" Each(|[a, ..]| !a);
    AND "ii" Each(|[a, b, _]| a & b);
    OR "ii" Each(|[a, b, _]| a | b);
    XOR "ii" Each(|[a, b, _]| a ^ b);
    SHL "ii" Each(|[a, b, _]| a << (b & 31));
    ISHR "ii" Each(|[a, b, _]| a.shift_right(true, b & 31));
    USHR "ii" Each(|[a, b, _]| a >> (b & 31));

    DDX "f" Derivative(Op::Ddx);
    DDY "f" Derivative(Op::Ddy);
    TEX "f" Sample(Level::Implicit);
    TXP "f" Sample(Level::Projected);
    TXB "f" Sample(Level::Biased);
    TXL "f" Sample(Level::Explicit);
    TXD "fff" Sample(Level::Gradients);

    IF "f" Action::Flow(Flow::If);
    UIF "i" Action::Flow(Flow::If);
    ELSE "" Action::Flow(Flow::Else);
    ENDIF "" Action::Flow(Flow::EndIf);
    BGNLOOP "" Action::Flow(Flow::Loop);
    ENDLOOP "" Action::Flow(Flow::EndLoop);
    BRK "" Action::Flow(Flow::Break);
    CONT "" Action::Flow(Flow::Continue);
    KILL "" Action::Flow(Flow::Kill);
    KILL_IF "f" Action::Flow(Flow::Kill);
    NOP "" Action::Flow(Flow::Nothing);
    END "" Action::Flow(Flow::End);
};

/// `truth` if the comparison holds, and else zero. Zero goes first, where it needs no register.
fn floats<'a>([a, b, _]: [Word<'a>; 3], compare: Compare, truth: u32) -> Word<'a> {
    (!a.compare_floats(compare, b)).select(0, truth)
}

fn integers<'a>([a, b, _]: [Word<'a>; 3], compare: Compare, signed: bool) -> Word<'a> {
    (!a.compare(compare, signed, b)).select(0, !0)
}

fn divide_magnitudes<'a>(a: Word<'a>, b: Word<'a>) -> Vec<Word<'a>> {
    Routine::Divide.apply(&[a.max(true, -a), b.max(true, -b)])
}

/// `value`, negated where `mask` is all ones.
fn negate_by<'a>(value: Word<'a>, mask: Word<'a>) -> Word<'a> {
    (value ^ mask) - mask
}
