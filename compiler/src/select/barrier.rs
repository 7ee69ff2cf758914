//! Barriers. The chip's instructions hold a barrier's number and its threads, so where the PTX has
//! either in a register, tests choose among instructions. Those on a known value fold away.

use tesla_isa::config::MAX_THREADS;
use tesla_isa::{BARRIERS, Barrier, Modifiers, Op, Special, WARP_SIZE};

use super::operand::U32;
use super::{Selected, Selector, invalid};
use crate::ir::{self, Flag, Kind, Meeting, Word};
use crate::ptx::{self, Instruction, Number, Operand, Type};

/// Appends what `each` does for the one of `choices`, in ascending order, that `word` is.
fn choose(word: Word, choices: &[u32], each: &dyn Fn(u32)) {
    let (b, first, last) = (word.builder, choices[0], choices[choices.len() - 1]);
    let Some(place) = (first ^ last).checked_ilog2() else { return each(first) };
    let (low, high) = choices.split_at(choices.partition_point(|it| (it >> place) & 1 == 0));
    let (other, done) = (b.block(), b.block());
    b.branch(!(word & (1_u32 << place)).equals(0), other);
    choose(word, low, each);
    b.branch(ir::Operand::TRUE, done);
    b.start(other);
    choose(word, high, each);
    b.enter(done);
}

impl<'a> Selector<'a, '_> {
    pub(super) fn barrier(&mut self, it: &Instruction, ty: Type) -> Selected {
        let b = self.b;
        let is_named = self.context.options.config.named_barriers;
        match &it.operands[..] {
            [mask] if it.has("warp") => self.synchronise(self.word(mask, U32)?),
            [to, barrier @ .., condition] if it.has("red") => {
                let condition = self.flag(condition)?;
                let counted = if it.has("and") { !condition } else { condition };
                self.reach(Op::BarSync, barrier, counted)?;
                let count =
                    b.compute(Kind::Special(Special::BarrierCount), Modifiers::default(), &[]);
                match (["popc", "and", "or"].map(|name| it.has(name)), ty.kind) {
                    ([true, false, false], ptx::Kind::Unsigned) => self.write(to, count)?,
                    ([false, true, false], ptx::Kind::Predicate) => {
                        self.write_flag(to, count.equals(0))?
                    }
                    ([false, false, true], ptx::Kind::Predicate) => {
                        self.write_flag(to, !count.equals(0))?
                    }
                    _ => return invalid("it takes `.popc.u32`, `.and.pred` or `.or.pred`"),
                }
            }
            both if it.has("arrive") => self.reach(Op::BarArrive, both, b.flag(0))?,
            // Where there is one barrier, every number means that.
            [number] if !is_named || *number == Operand::Number(Number::Integer(0)) => {
                b.effect(Kind::Machine(Op::Bar), &[])
            }
            barrier => self.reach(Op::BarSync, barrier, b.flag(0))?,
        }
        Ok(())
    }

    /// `barrier` is a number, and perhaps the threads to wait for.
    fn reach(&self, op: Op, barrier: &[Operand], counted: Flag) -> Selected {
        const WARP: u32 = WARP_SIZE as u32;
        let (b, is_sync) = (self.b, op == Op::BarSync);
        let all = Operand::Number(Number::Integer(0));
        let (number, numbers) = self.among(&barrier[0], 0, BARRIERS - 1, 1)?;
        let least = if is_sync { 0 } else { WARP };
        let (threads, counts) =
            self.among(barrier.get(1).unwrap_or(&all), least, MAX_THREADS as u32, WARP)?;
        b.effect(Kind::Meet(Meeting::Whole), &[]);
        choose(number, &numbers, &|number| {
            choose(threads, &counts, &|threads| {
                let sources = Vec::from_iter(is_sync.then_some(counted.operand));
                let offset = Barrier { number, warps: threads / WARP }.offset();
                let it = ir::Instruction::new(Kind::Machine(op), &[], &sources, b.line.get());
                b.push(ir::Instruction { offset, ..it });
            });
        });
        Ok(())
    }

    /// An operand that must be a multiple of `step` within bounds, and the values that it may have.
    /// Any other is refused, or if it is in a register, a trap.
    fn among(
        &self,
        operand: &Operand,
        least: u32,
        most: u32,
        step: u32,
    ) -> Selected<(Word<'a>, Vec<u32>)> {
        let (b, word) = (self.b, self.word(operand, U32)?);
        let mut values: Vec<u32> = (least..=most).step_by(step as usize).collect();
        if let Some(known) = word.operand.immediate() {
            values.retain(|&it| it == known);
            if values.is_empty() {
                return invalid(format!(
                    "a barrier is from 0 to {}, and its threads are whole warps, up to {MAX_THREADS}",
                    BARRIERS - 1
                ));
            }
        }
        let valid = b.block();
        b.branch((word - least).below(most - least + 1) & (word & (step - 1)).equals(0), valid);
        b.stop(Kind::Machine(Op::Trap), &[]);
        b.start(valid);
        Ok((word, values))
    }
}
