//! Random instructions by which a warp's threads see each other's values.

use tesla_isa::{Condition, Instruction, Op, Register, Segment, Shuffle, Slot, Space, Width};

use super::writer::{ADDRESS, THREAD, Writer, number};

impl Writer<'_> {
    /// Those that the chip has.
    pub fn exchanges(&self) -> Vec<Op> {
        let has = |&op: &Op| self.config.lacks(&Instruction::new(op)).is_none();
        [Op::Shfl, Op::Shfl, Op::Match, Op::Ldm].into_iter().filter(has).collect()
    }

    /// Any one of them.
    pub fn exchange(&mut self) {
        let ops = self.exchanges();
        let mut it = Instruction::new(*self.random.pick(&ops));
        match it.op {
            Op::Shfl => {
                it.modifiers.shuffle = *self.random.pick(Shuffle::ALL);
                it.modifiers.segment =
                    *self.random.pick(&[Segment::ALL, &[Segment::Warp]].concat());
                let any = self.register();
                it.a = *self.random.pick(&[Register::ZERO, Register::ZERO, THREAD, any]);
                it.offset = self.random.bits() as i32 >> *self.random.pick(&[12, 26, 29]);
                it.c = self.register();
            }
            Op::Match => {
                // With few bits left, many threads agree.
                let (source, bits) = (self.register(), self.random.bits() as u32);
                let mask = *self.random.pick(&[u32::MAX, 3, 1 << 18, bits & bits >> 7 & 0x3_0c03]);
                self.emit(Op::And, ADDRESS, source, number(mask));
                it.a = ADDRESS;
            }
            _ => {
                it.modifiers.width = *self.random.pick(&[Width::Word, Width::Double, Width::Quad]);
                it.modifiers.transpose = self.random.one_in(2);
                it.offset = self.point_into(Space::Shared, Width::Quad, Condition::ALWAYS) as i32;
                it.a = ADDRESS;
            }
        }
        (it.guard, it.d) = (self.guard(), self.group(it.words(Slot::D)));
        self.push(it);
    }
}
