//! Random loads, stores and atomics.
//!
//! No block reads what another writes, but by an atomic, so a cache that is not coherent shows no
//! stale word to lock-step.

use tesla_isa::{
    Atomic, CONSTANT_BANK_BYTES, Caching, Condition, Instruction, Op, Register, Slot, Space, Width,
};

use super::writer::{ADDRESS, ARENAS, BLOCK, CELL, INPUT, THREAD, Writer, number};
use super::{ARENA_BYTES, INPUT_BYTES};

/// What an access adds to its address register, and where that leads.
#[derive(Clone, Copy)]
struct Aim {
    space: Space,
    offset: u32,
    generic: bool,
}

impl Aim {
    fn apply(self, it: &mut Instruction) {
        (it.modifiers.space, it.modifiers.generic) = (self.space, self.generic);
        (it.a, it.offset) = (ADDRESS, self.offset as i32);
    }
}

impl Writer<'_> {
    /// Points at an aligned place in `bytes`: the same for all threads, strided, or scattered.
    fn point_within(&mut self, bytes: u32, width: Width, guard: Condition) {
        let source = if self.random.one_in(3) { self.register() } else { THREAD };
        let stride = *self.random.pick(&[0, 1, 1, 1, 2, 3, 8, 16, 32]) * width.bytes();
        let mask = (bytes - 1) & !(width.bytes() - 1);
        self.emit(Op::Imul24, ADDRESS, source, number(stride)).guard = guard;
        self.emit(Op::And, ADDRESS, ADDRESS, number(mask)).guard = guard;
    }

    /// Points some threads into a space where they may race, and gives the offset to add: into the
    /// block's own arena, any thread's cell of shared memory, their own local one, or the constants.
    pub fn point_into(&mut self, space: Space, width: Width, guard: Condition) -> u32 {
        let (bytes, offset) = match space {
            Space::Global => (ARENA_BYTES, 2 * ARENA_BYTES),
            Space::Shared => (1 << (CELL * self.threads).ilog2(), self.shared_start),
            Space::Local => (CELL, self.local_start),
            Space::Constant => (INPUT_BYTES, CONSTANT_BANK_BYTES),
        };
        self.point_within(bytes, width, guard);
        if space == Space::Global {
            let skip = self.emit(Op::Imad24, ADDRESS, BLOCK, number(ARENA_BYTES));
            (skip.c, skip.guard) = (ADDRESS, guard);
            self.emit(Op::Iadd, ADDRESS, ADDRESS, ARENAS).guard = guard;
        }
        offset
    }

    /// Gives each thread a generic address in one of `spaces`.
    fn point_anywhere(&mut self, spaces: &[Space], width: Width) -> Aim {
        for turn in 0..2 + self.random.below(2) {
            let guard = if turn == 0 { Condition::ALWAYS } else { self.condition() };
            let space = *self.random.pick(spaces);
            let offset = space.window() + self.point_into(space, width, guard);
            self.emit(Op::Iadd, ADDRESS, ADDRESS, number(offset)).guard = guard;
        }
        Aim { space: Space::Global, offset: 0, generic: true }
    }

    /// The way to an offset in a space: by its name, or now and then through its window.
    fn aim(&mut self, space: Space, offset: u32) -> Aim {
        if self.config.generic_addresses && self.random.one_in(4) {
            Aim { space: Space::Global, offset: offset.wrapping_add(space.window()), generic: true }
        } else {
            Aim { space, offset, generic: false }
        }
    }

    fn load(&mut self, aim: Aim, width: Width, d: Register) -> &mut Instruction {
        let caching = *self.random.pick(Caching::ALL);
        let load = self.access(Op::Ld, aim.space, width, d, aim.offset);
        aim.apply(load);
        if aim.space == Space::Global {
            load.modifiers.caching = caching;
        }
        load
    }

    pub fn load_or_store(&mut self) {
        let width = *self.random.pick(Width::ALL);
        let (bytes, all) = (width.bytes(), Condition::ALWAYS);
        let within_cell = self.random.below((CELL / bytes) as usize) as u32 * bytes;
        // Often both, to see accesses kept in order.
        let mut kinds = *self.random.pick(&["l", "s", "sl", "ls", "ssl", "lsl", "ll"]);
        let aim = if self.config.generic_addresses && self.random.one_in(8) {
            let writable = [Space::Global, Space::Shared, Space::Local];
            self.point_anywhere(if kinds.contains('s') { &writable } else { Space::ALL }, width)
        } else {
            let (space, offset) = match self.random.below(9) {
                0 => {
                    kinds = "l";
                    (Space::Constant, self.point_into(Space::Constant, width, all))
                }
                1 => {
                    // Offsets may be far, and negative.
                    let offset = (self.random.bits() as i32 >> 12).max(1 - (1 << 19));
                    self.point_within(INPUT_BYTES, width, all);
                    self.emit(Op::Iadd, ADDRESS, ADDRESS, INPUT);
                    self.emit(Op::Iadd, ADDRESS, ADDRESS, number(-offset as u32));
                    kinds = "l";
                    (Space::Global, offset as u32)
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
                5 => (Space::Global, self.point_into(Space::Global, width, all)),
                6 => {
                    self.emit(Op::Imul24, ADDRESS, THREAD, number(CELL));
                    (Space::Shared, self.shared_start + within_cell)
                }
                7 => (Space::Shared, self.point_into(Space::Shared, width, all)),
                _ => (Space::Local, self.point_into(Space::Local, width, all)),
            };
            self.aim(space, offset)
        };
        for kind in kinds.chars() {
            let (d, guard) = (self.group(width.registers()), self.guard());
            if kind == 'l' {
                let signed = self.random.one_in(2);
                let load = self.load(aim, width, d);
                (load.guard, load.modifiers.signed) = (guard, signed);
            } else {
                let store = self.access(Op::St, aim.space, width, d, aim.offset);
                aim.apply(store);
                store.guard = guard;
            }
        }
    }

    /// An atomic among a block's loads and stores, or on words that all blocks fight over.
    pub fn atomic(&mut self) {
        let mut it = Instruction { guard: self.guard(), ..Instruction::new(Op::Atom) };
        let m = &mut it.modifiers;
        m.space = if self.random.one_in(3) { Space::Shared } else { Space::Global };
        (m.width, m.atomic) = if self.random.one_in(4) {
            let operations = [Atomic::Add, Atomic::Exchange, Atomic::CompareAndSwap];
            let adds_doubles = self.config.double_atomics && m.space == Space::Global;
            let doubles = if adds_doubles { &[Atomic::FloatAdd; 2][..] } else { &[] };
            (Width::Double, *self.random.pick(&[&operations, doubles].concat()))
        } else if self.config.float_atomics && self.random.one_in(5) {
            (Width::Word, Atomic::FloatAdd)
        } else {
            (Width::Word, *self.random.pick(Atomic::ALL))
        };
        let (space, width) = (m.space, m.width);
        if self.config.lacks(&it).is_some() {
            return self.load_or_store();
        }
        let mut generic = it;
        (generic.modifiers.space, generic.modifiers.generic) = (Space::Global, true);
        let can_be_generic = self.config.lacks(&generic).is_none() && generic.encode().is_ok();

        (it.d, it.c) = (self.group(it.words(Slot::D)), self.group(it.words(Slot::C)));
        let contended = space == Space::Global && it.d != Register::ZERO && self.random.one_in(2);
        let aim = if can_be_generic && !contended && self.random.one_in(4) {
            self.point_anywhere(&[Space::Global, Space::Shared], width)
        } else {
            let offset = if contended {
                self.point_within(ARENA_BYTES, width, Condition::ALWAYS);
                self.emit(Op::Iadd, ADDRESS, ADDRESS, ARENAS);
                (width.registers() - 1) * ARENA_BYTES
            } else {
                self.point_into(space, width, Condition::ALWAYS)
            };
            if can_be_generic {
                self.aim(space, offset)
            } else {
                Aim { space, offset, generic: false }
            }
        };
        // A comparison with what is there may succeed. A load also brings the line into the L1
        // cache, where the next must not find it.
        let looks = !contended && self.random.one_in(2);
        if looks {
            let d = self.group(width.registers());
            self.load(
                aim,
                width,
                if it.modifiers.atomic == Atomic::CompareAndSwap { it.c } else { d },
            );
        }
        aim.apply(&mut it);
        self.push(it);
        if looks {
            let d = self.group(width.registers());
            self.load(aim, width, d);
        }
    }
}
