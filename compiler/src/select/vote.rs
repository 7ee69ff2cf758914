//! Votes among the threads of a warp.

use tesla_isa::{Modifiers, Op};

use super::operand::U32;
use super::{Selected, Selector, invalid};
use crate::ir::{self, Class, Flag, Kind, Word};
use crate::ptx::{self, Instruction, Type};

fn any(flag: Flag) -> Flag {
    flag.builder.test(Kind::Machine(Op::Vany), Modifiers::default(), &[flag.operand])
}

fn all(flag: Flag) -> Flag {
    flag.builder.test(Kind::Machine(Op::Vall), Modifiers::default(), &[flag.operand])
}

fn ballot(flag: Flag) -> Word {
    flag.builder.compute(Kind::Machine(Op::Ballot), Modifiers::default(), &[flag.operand])
}

/// Whether `flag` holds in any thread of the group that `members` names. The chip's vote is the
/// whole warp's, so the groups take turns, in the order of their lowest lanes.
fn any_among<'a>(members: Word<'a>, flag: Flag<'a>) -> Flag<'a> {
    let b = flag.builder;
    let lowest = members & -members;
    let (turn, outcome, again) = (b.value(Class::Word), b.value(Class::Predicate), b.block());
    b.assign(turn, 1);
    b.assign(outcome, ir::Operand::FALSE);
    b.enter(again);
    let ours = lowest.equals(turn);
    b.assign(outcome, b.flag(outcome) | (ours & any(ours & flag)));
    let more = any(b.word(turn).below(lowest));
    b.assign(turn, b.word(turn) << 1);
    b.branch(more, again);
    b.flag(outcome)
}

impl<'a> Selector<'a, '_> {
    pub(super) fn vote(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (to, flag) = (&it.operands[0], self.flag(&it.operands[1])?);
        let members = it.operands.get(2).map(|mask| self.word(mask, U32)).transpose()?;
        if it.has("ballot") == (ty.kind == ptx::Kind::Predicate) {
            return invalid("a ballot gives `.b32`, and any other vote `.pred`");
        }
        // Where threads run apart, each vote must wait for its members. A ballot serves for all.
        let awaited = members.filter(|_| self.context.options.config.independent_threads);
        let ballot_of = |members, flag: Flag| {
            self.together(members, Op::Ballot, Modifiers::default(), &[flag.operand]) & members
        };
        if it.has("ballot") {
            return self.write(to, members.map_or_else(|| ballot(flag), |it| ballot_of(it, flag)));
        }
        members.into_iter().filter(|_| awaited.is_none()).for_each(|members| self.meet(members));
        // A thread must be in its own mask, so those that share a number are all one group.
        let groups = members.filter(|members| members.operand.immediate().is_none());
        let any = |flag: Flag<'a>| match (awaited, groups) {
            (Some(members), _) => !ballot_of(members, flag).equals(0),
            (None, Some(members)) => any_among(members, flag),
            (None, None) => any(flag),
        };
        let all = || if awaited.or(groups).is_some() { !any(!flag) } else { all(flag) };
        let outcome = match ["any", "all", "uni"].map(|mode| it.has(mode)) {
            [true, false, false] => any(flag),
            [false, true, false] => all(),
            [false, false, true] => all() | !any(flag),
            _ => return invalid("it takes one of `.any`, `.all`, `.uni` and `.ballot`"),
        };
        self.write_flag(to, outcome)
    }

    pub(super) fn active_mask(&mut self, it: &Instruction, _: Type) -> Selected {
        self.write(&it.operands[0], ballot(self.b.flag(ir::Operand::TRUE)))
    }
}
