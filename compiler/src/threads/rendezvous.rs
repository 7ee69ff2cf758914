//! Lets threads finish a shuffle, vote or match together, wherever in the code each of them began it.

use tesla_isa::{Modifiers, Op, Special};

use crate::ir::{Builder, Callee, Flag, Instruction, Kind, Operand, Routine, Word};
use crate::select::source_lane;

/// Whether all the live threads of each thread's mask are on this path, and have that same mask.
fn are_present(members: Word) -> Flag {
    let (b, plain) = (members.builder, Modifiers::default());
    let mut absent = b.compute(Kind::Special(Special::Elsewhere), plain, &[]);
    if members.operand.immediate().is_none() {
        let alike = b.compute(Kind::Machine(Op::Match), plain, &[members.operand]);
        absent = absent | (b.compute(Kind::Machine(Op::Ballot), plain, &[Operand::TRUE]) ^ alike);
    }
    (absent & members).equals(0)
}

/// Does the operation in place. Threads whose members were not all there do it again at the
/// [`meeting_place`].
pub fn test_or_meet(b: &Builder, op: Op, it: &Instruction) {
    let (&members, sources) = it.sources.split_last().expect("the last source is the mask");
    let (is_complete, done) = (are_present(b.word(members)), b.block());
    if op != Op::WarpSync {
        b.emit(Kind::Machine(op), it.modifiers, &it.results, sources);
    }
    b.branch(is_complete, done);
    // One copy serves for all kinds of shuffle, and takes a predicate as a word.
    let arguments = match (op, sources) {
        (Op::Shfl, &[n, value]) => vec![source_lane(it.modifiers, b.word(n)).operand, value],
        (Op::Ballot, &[flag]) => vec![b.flag(flag).select(1, 0).operand],
        _ => sources.to_vec(),
    };
    let call = Kind::Call(Callee::Routine(Routine::Together(op)));
    b.emit(call, Modifiers::default(), &it.results, &[&[members], &arguments[..]].concat());
    b.enter(done);
}

/// The body of a kernel's one copy of an operation. Its arguments are the mask and the sources.
///
/// Threads try the operation, and end their turn if a member is missing. Those that have come
/// meanwhile are then at the same pc, and so become one path with them. There is no branch between
/// the operation and the test, so the same threads make both.
pub fn meeting_place<'a>(op: Op, arguments: &[Word<'a>]) -> Option<Word<'a>> {
    let (members, b) = (arguments[0], arguments[0].builder);
    let (again, done) = (b.block(), b.block());
    let sources: Vec<Operand> = match op {
        Op::Ballot => vec![(!arguments[1].equals(0)).into()],
        _ => arguments[1..].iter().map(|it| it.operand).collect(),
    };
    if op == Op::WarpSync {
        // Threads whose mask is known to be full use the chip's instruction, so these must too.
        b.branch(!members.equals(u32::MAX), again);
        b.effect(Kind::Machine(op), &[]);
        b.branch(Operand::TRUE, done);
    }
    b.enter(again);
    let is_complete = are_present(members);
    let result =
        (op != Op::WarpSync).then(|| b.compute(Kind::Machine(op), Modifiers::default(), &sources));
    b.branch(is_complete, done);
    b.effect(Kind::Machine(Op::Yield), &[]);
    b.branch(Operand::TRUE, again);
    b.start(done);
    result
}
