//! Random loads, stores and atomics.

use tesla_isa::{Atomic, CONSTANT_BANK_BYTES, Instruction, Op, Register, Slot, Space, Width};

use super::writer::{ADDRESS, ARENAS, BLOCK, CELL, INPUT, THREAD, Writer, number};
use super::{ARENA_BYTES, INPUT_BYTES};

impl Writer<'_> {
    /// Points at an aligned place in `bytes`: the same for all threads, strided, or scattered.
    fn point_within(&mut self, bytes: u32, width: Width) {
        let source = if self.random.one_in(3) { self.register() } else { THREAD };
        let stride = *self.random.pick(&[0, 1, 1, 1, 2, 3, 8, 16]) * width.bytes();
        self.emit(Op::Imul24, ADDRESS, source, number(stride));
        self.emit(Op::And, ADDRESS, ADDRESS, number((bytes - 1) & !(width.bytes() - 1)));
    }

    /// Points into any thread's cell of shared memory, and gives the offset to add.
    fn point_at_shared(&mut self, width: Width) -> u32 {
        self.point_within(1 << (CELL * self.threads).ilog2(), width);
        self.shared_start
    }

    /// The same for the block's own arena.
    fn point_at_arena(&mut self, width: Width) -> u32 {
        self.point_within(ARENA_BYTES, width);
        self.emit(Op::Imad24, ADDRESS, BLOCK, number(ARENA_BYTES)).c = ADDRESS;
        self.emit(Op::Iadd, ADDRESS, ADDRESS, ARENAS);
        2 * ARENA_BYTES
    }

    fn load(&mut self, space: Space, width: Width, offset: u32) {
        let (d, guard, signed) =
            (self.group(width.registers()), self.guard(), self.random.one_in(2));
        let load = self.access(Op::Ld, space, width, d, offset);
        (load.guard, load.modifiers.signed) = (guard, signed);
    }

    pub fn load_or_store(&mut self) {
        let width = *self.random.pick(Width::ALL);
        let bytes = width.bytes();
        let within_cell = self.random.below((CELL / bytes) as usize) as u32 * bytes;
        let (space, offset) = match self.random.below(9) {
            0 => {
                self.point_within(INPUT_BYTES, width);
                return self.load(Space::Constant, width, CONSTANT_BANK_BYTES);
            }
            1 => {
                // Offsets may be far, and negative.
                let offset = (self.random.bits() as i32 >> 12).max(1 - (1 << 19));
                self.point_within(INPUT_BYTES, width);
                self.emit(Op::Iadd, ADDRESS, ADDRESS, INPUT);
                self.emit(Op::Iadd, ADDRESS, ADDRESS, number(-offset as u32));
                return self.load(Space::Global, width, offset as u32);
            }
            // Each width has a part of the output in which neighbouring threads are neighbours.
            2 | 3 => {
                self.point_at_output(bytes, bytes);
                (Space::Global, 0)
            }
            4 => {
                self.point_at_output(32, 32);
                (Space::Global, within_cell)
            }
            5 => (Space::Global, self.point_at_arena(width)),
            6 => {
                self.emit(Op::Imul24, ADDRESS, THREAD, number(CELL));
                (Space::Shared, self.shared_start + within_cell)
            }
            7 => (Space::Shared, self.point_at_shared(width)),
            _ => {
                self.point_within(CELL, width);
                (Space::Local, self.local_start)
            }
        };
        // Often both, to see accesses kept in order.
        let kinds = *self.random.pick(&["l", "s", "sl", "ls", "ssl"]);
        for kind in kinds.chars() {
            if kind == 'l' {
                self.load(space, width, offset);
            } else {
                let (d, guard) = (self.group(width.registers()), self.guard());
                self.access(Op::St, space, width, d, offset).guard = guard;
            }
        }
    }

    /// An atomic among a block's loads and stores, or on words that all blocks fight over.
    pub fn atomic(&mut self) {
        let mut it = Instruction { a: ADDRESS, guard: self.guard(), ..Instruction::new(Op::Atom) };
        let m = &mut it.modifiers;
        (m.space, m.width, m.atomic) = match self.random.below(4) {
            0 => (Space::Shared, Width::Word, *self.random.pick(Atomic::ALL)),
            1 => {
                let operations = [Atomic::Add, Atomic::Exchange, Atomic::CompareAndSwap];
                (Space::Global, Width::Double, *self.random.pick(&operations))
            }
            _ => (Space::Global, Width::Word, *self.random.pick(Atomic::ALL)),
        };
        let (space, width) = (m.space, m.width);
        if self.config.lacks(&it).is_some() {
            return self.load_or_store();
        }
        (it.d, it.c) = (self.group(it.words(Slot::D)), self.group(it.words(Slot::C)));
        let contended = space == Space::Global && it.d != Register::ZERO && self.random.one_in(2);
        let offset = if contended {
            self.point_within(ARENA_BYTES, width);
            self.emit(Op::Iadd, ADDRESS, ADDRESS, ARENAS);
            (width.registers() - 1) * ARENA_BYTES
        } else if space == Space::Global {
            self.point_at_arena(width)
        } else {
            self.point_at_shared(width)
        };
        // A comparison with what is there may succeed.
        if it.modifiers.atomic == Atomic::CompareAndSwap && !contended && self.random.one_in(2) {
            self.access(Op::Ld, space, width, it.c, offset);
        }
        self.push(Instruction { offset: offset as i32, ..it });
    }
}
