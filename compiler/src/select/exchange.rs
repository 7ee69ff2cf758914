//! Shuffles and matches: the threads of a warp read each other's registers.

use tesla_isa::{Compare, Modifiers, Op, Segment, Shuffle, Special, WARP_SIZE};

use super::operand::U32;
use super::{Selected, Selector, invalid};
use crate::ir::{self, Flag, Kind, Word};
use crate::ptx::{Instruction, Operand, Type};

const LAST_LANE: u32 = WARP_SIZE as u32 - 1;

/// The lane that a shuffle names, and whether it is within reach. `control` has the limit in its
/// low byte, and in the next one the bits of a lane that number its segment.
fn source<'a>(shuffle: Shuffle, n: Word<'a>, control: Word<'a>) -> (Word<'a>, Flag<'a>) {
    let own = n.builder.compute(Kind::Special(Special::Lane), Modifiers::default(), &[]);
    let (n, segment) = (n & LAST_LANE, (control >> 8) & LAST_LANE);
    let limit = (own & segment) | (control & LAST_LANE & !segment);
    let (lane, within) = match shuffle {
        Shuffle::Index => ((own & segment) | (n & !segment), Compare::LessEqual),
        Shuffle::Up => (own - n, Compare::GreaterEqual),
        Shuffle::Down => (own + n, Compare::LessEqual),
        Shuffle::Butterfly => (own ^ n, Compare::LessEqual),
    };
    let is_within = lane.compare(within, true, limit);
    (is_within.select(lane, own), is_within)
}

/// The `control` that lets a shuffle reach all of a segment.
fn control_of(shuffle: Shuffle, segment: Segment) -> u32 {
    (WARP_SIZE as u32 - segment.lanes()) << 8 | if shuffle == Shuffle::Up { 0 } else { LAST_LANE }
}

/// The lane that the chip's shuffle reads.
pub fn source_lane(Modifiers { shuffle, segment, .. }: Modifiers, n: Word) -> Word {
    source(shuffle, n, n.builder.word(control_of(shuffle, segment))).0
}

/// The two destinations of `d|p`. Without the second, that is a sink.
fn destinations(operand: &Operand) -> (&Operand, &Operand) {
    match operand {
        Operand::List(both) if both.len() == 2 => (&both[0], &both[1]),
        only => (only, &Operand::Sink),
    }
}

impl<'a> Selector<'a, '_> {
    pub(super) fn shuffle(&mut self, it: &Instruction, ty: Type) -> Selected {
        let Some(&shuffle) = Shuffle::ALL.iter().find(|shuffle| it.has(shuffle.name())) else {
            return invalid("it takes one of `.idx`, `.up`, `.down` and `.bfly`");
        };
        let [value, n, control, members] = self.words(it, ty)?;
        let (lane, is_within) = source(shuffle, n, control);
        let is_meant = |&&it: &&Segment| control.operand == control_of(shuffle, it).into();
        let (modifiers, n) = match Segment::ALL.iter().find(is_meant) {
            Some(&segment) => (Modifiers { shuffle, segment, ..Modifiers::default() }, n),
            None => (Modifiers::default(), lane),
        };
        let sources = [n.operand, value.operand];
        let result = match it.has("sync") {
            true => self.together(members, Op::Shfl, modifiers, &sources),
            false => self.b.compute(Kind::Machine(Op::Shfl), modifiers, &sources),
        };
        let (to, verdict) = destinations(&it.operands[0]);
        self.write(to, result)?;
        self.write_flag(verdict, is_within)
    }

    /// `nanosleep`. A sleep may be as short as the chip likes, but others should get their turn.
    pub(super) fn sleep(&mut self, _: &Instruction, _: Type) -> Selected {
        if self.context.options.config.independent_threads {
            self.b.effect(Kind::Machine(Op::Yield), &[]);
        }
        Ok(())
    }

    pub(super) fn match_values(&mut self, it: &Instruction, ty: Type) -> Selected {
        let (value, members) = (self.raw(&it.operands[1], ty)?, self.word(&it.operands[2], U32)?);
        let among_members = |op, source: ir::Operand| {
            self.together(members, op, Modifiers::default(), &[source]) & members
        };
        let mut alike = among_members(Op::Match, value.low.operand);
        if ty.bits == 64 {
            alike = alike & among_members(Op::Match, value.high.operand);
        }
        let (to, verdict) = destinations(&it.operands[0]);
        match (it.has("any"), it.has("all"), verdict) {
            (true, false, Operand::Sink) => self.write(to, alike),
            (false, true, _) => {
                let are_all_alike = alike.equals(among_members(Op::Ballot, ir::Operand::TRUE));
                self.write(to, are_all_alike.select(alike, 0))?;
                self.write_flag(verdict, are_all_alike)
            }
            _ => invalid("it takes `.any` or `.all`, and only `.all` gives a predicate"),
        }
    }
}
