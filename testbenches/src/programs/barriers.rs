//! Random uses of named barriers, none of which can leave a warp waiting for ever.

use tesla_isa::{
    BARRIERS, Barrier, Compare, Condition, Instruction, Op, Register, Special, WARP_SIZE,
};

use super::writer::{AGAIN, THREAD, Writer, number};

impl Writer<'_> {
    /// A barrier for all warps that have not finished.
    pub fn barrier(&mut self) {
        if self.config.independent_threads && self.random.one_in(2) {
            self.for_all_threads(Op::WarpSync);
        }
        if self.config.named_barriers && !self.random.one_in(4) {
            let number = self.random.below(BARRIERS as usize) as u32;
            for guard in self.parts() {
                self.wait(guard, Barrier { number, warps: 0 });
            }
        } else {
            self.for_all_threads(Op::Bar);
        }
    }

    /// Guards of which each thread passes just one. Independent threads can meet from two places.
    fn parts(&mut self) -> Vec<Condition> {
        if self.config.independent_threads && self.random.one_in(3) {
            let some = self.condition();
            vec![some, Condition { negated: !some.negated, ..some }]
        } else {
            vec![Condition::ALWAYS]
        }
    }

    fn for_all_threads(&mut self, op: Op) {
        for guard in self.parts() {
            self.push(Instruction { guard, ..Instruction::new(op) });
        }
    }

    /// Rounds in which the first warps and the rest wait at a barrier each, or some wait for the
    /// others. No thread may have exited.
    pub fn meetings(&mut self, rounds: usize) {
        let warps = self.threads.div_ceil(WARP_SIZE as u32);
        let first = self.random.below(BARRIERS as usize) as u32;
        let mut unused = 0;
        for _ in 0..rounds {
            // A warp that does not wait can run ahead, so a number is used once between two barriers for all.
            if unused + 2 > BARRIERS || self.random.one_in(3) {
                self.barrier();
                unused = 0;
            }
            let [one, other] = [unused, unused + 1].map(|index| (first + 7 * index) % BARRIERS);
            unused += 2;
            self.load_or_store();

            let leaders = 1 + self.random.below(warps as usize) as u32;
            let test =
                self.emit(Op::Isetp, Register::ZERO, THREAD, number(leaders * WARP_SIZE as u32));
            (test.pd, test.modifiers.compare) = (AGAIN, Compare::Less);
            let [leads, follows] =
                [false, true].map(|negated| Condition { predicate: AGAIN, negated });
            if leaders < warps && self.random.one_in(2) {
                self.wait(leads, Barrier { number: one, warps: leaders });
                self.wait(follows, Barrier { number: other, warps: warps - leaders });
            } else {
                let (goes, stays) = *self.random.pick(&[(leads, follows), (follows, leads)]);
                self.arrive(goes, Barrier { number: one, warps });
                self.wait(stays, Barrier { number: one, warps });
            }
        }
        // Arrivals that are left over must not count for the slot's next block.
        if (warps as usize) < WARP_SIZE && self.random.one_in(2) {
            self.barrier();
            self.arrive(Condition::ALWAYS, Barrier { number: first, warps: warps + 1 });
        }
    }

    fn arrive(&mut self, guard: Condition, barrier: Barrier) {
        let offset = barrier.offset();
        self.push(Instruction { guard, offset, ..Instruction::new(Op::BarArrive) });
    }

    /// Waits, and reads the count.
    fn wait(&mut self, guard: Condition, barrier: Barrier) {
        let (offset, ps, d) = (barrier.offset(), self.condition(), self.register());
        self.push(Instruction { guard, offset, ps, ..Instruction::new(Op::BarSync) });
        self.special(d, Special::BarrierCount);
    }
}
