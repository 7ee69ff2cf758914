//! Random kernels whose results do not depend on timing.
//!
//! They use every operation, width and address space, and branch anywhere. No two threads race: each
//! stores only to bytes of its own, and reads another's only between barriers.

use tesla_isa::{
    CONSTANT_BANK_BYTES, Combine, Compare, Condition, Instruction, Kernel, Modifier, Op, Operand,
    Predicate, Register, Rounding, Slot, Space, Special, Unit, Width, place_joins,
};

use crate::random::Random;

/// The bytes of the input buffer, and of the constants, that a kernel reads.
pub const INPUT_BYTES: u32 = 4096;
/// The bytes of output for each thread: 32 for coalesced accesses, 32 for scattered ones, and 48 for
/// the final registers. The buffer must have room for a multiple of 16 threads.
pub const OUTPUT_BYTES: u32 = 112;

/// Registers from `r0` that hold anything, and are part of the result.
const DATA: u8 = 8;
const ADDRESS: Register = Register(DATA);
const FUEL: Register = Register(DATA + 1);
/// The thread's number in its block, and in the grid.
const THREAD: Register = Register(DATA + 2);
const GLOBAL: Register = Register(DATA + 3);
/// Predicates from `p0` that hold anything. The next one closes loops.
const PREDICATES: u8 = 4;
const AGAIN: Predicate = Predicate(PREDICATES);
/// The bytes of local memory, and of a thread's part of shared memory.
const CELL: u32 = 16;

/// The parameters: the two buffers, and the grid's threads rounded up to a multiple of 16.
const INPUT: Operand = Operand::Constant(0);
const OUTPUT: Operand = Operand::Constant(4);
const THREADS: Operand = Operand::Constant(8);

/// The kernel of this seed for blocks of this many threads, with about `length` random statements.
pub fn kernel(seed: u64, threads: u32, length: usize) -> Kernel {
    let mut writer = Writer { random: Random::new(seed), code: vec![], calls: vec![], threads };
    writer.prologue();
    for _ in 0..3 {
        writer.tangle(length / 4, true);
        writer.exchange();
    }
    writer.epilogue();
    for call in std::mem::take(&mut writer.calls) {
        writer.code[call].target = writer.code.len() as u32;
    }
    writer.tangle(length / 4, false);
    writer.code.push(Instruction::new(Op::Ret));

    place_joins(&mut writer.code);
    let encode = |i: &Instruction| i.encode().unwrap_or_else(|error| panic!("{i:?}: {error}"));
    Kernel {
        name: format!("random_{seed}"),
        code: writer.code.iter().map(encode).collect(),
        registers: u32::from(GLOBAL.0) + 1,
        shared_bytes: CELL * threads,
        local_bytes: CELL,
        ..Kernel::default()
    }
}

struct Writer {
    random: Random,
    code: Vec<Instruction>,
    calls: Vec<usize>,
    threads: u32,
}

fn number(value: u32) -> Operand {
    Operand::Immediate(value)
}

fn when(predicate: Predicate) -> Condition {
    Condition { predicate, negated: false }
}

impl Writer {
    fn emit(&mut self, op: Op, d: Register, a: Register, b: Operand) -> &mut Instruction {
        self.push(Instruction { d, a, b, ..Instruction::new(op) })
    }

    fn push(&mut self, instruction: Instruction) -> &mut Instruction {
        self.code.push_mut(instruction)
    }

    fn access(
        &mut self,
        op: Op,
        space: Space,
        width: Width,
        d: Register,
        offset: u32,
    ) -> &mut Instruction {
        let access = self.emit(op, d, ADDRESS, Register::ZERO.into());
        (access.modifiers.space, access.modifiers.width) = (space, width);
        access.offset = offset as i32;
        access
    }

    fn special(&mut self, d: Register, special: Special) {
        self.push(Instruction { d, special, ..Instruction::new(Op::S2r) });
    }

    /// `d = d * factor + term`, with both read from special registers.
    fn index(&mut self, d: Register, factor: Special, term: Special) {
        self.special(Register(0), factor);
        self.special(Register(1), term);
        self.emit(Op::Imad24, d, d, Register(0).into()).c = Register(1);
    }

    /// Points at this thread's `bytes` in the part of the output that has `before` bytes of each
    /// thread in front of it.
    fn point_at_output(&mut self, before: u32, bytes: u32) {
        self.emit(Op::Mov, ADDRESS, Register::ZERO, THREADS);
        self.emit(Op::Imul24, ADDRESS, ADDRESS, number(before));
        self.emit(Op::Imad24, ADDRESS, GLOBAL, number(bytes)).c = ADDRESS;
        self.emit(Op::Iadd, ADDRESS, ADDRESS, OUTPUT);
    }

    fn prologue(&mut self) {
        self.special(THREAD, Special::ThreadZ);
        self.index(THREAD, Special::BlockSizeY, Special::ThreadY);
        self.index(THREAD, Special::BlockSizeX, Special::ThreadX);
        self.special(GLOBAL, Special::BlockY);
        self.index(GLOBAL, Special::GridX, Special::BlockX);
        self.emit(Op::Imad24, GLOBAL, GLOBAL, number(self.threads)).c = THREAD;
        self.emit(Op::Mov, FUEL, Register::ZERO, number(4));
        self.emit(Op::Shl, ADDRESS, GLOBAL, number(5));
        self.emit(Op::And, ADDRESS, ADDRESS, number(INPUT_BYTES - 1));
        self.emit(Op::Iadd, ADDRESS, ADDRESS, INPUT);
        self.access(Op::Ld, Space::Global, Width::Quad, Register(0), 0);
        self.access(Op::Ld, Space::Global, Width::Quad, Register(4), 16);
        self.access(Op::St, Space::Local, Width::Quad, Register(0), 0).a = Register::ZERO;
        self.emit(Op::Imul24, ADDRESS, THREAD, number(CELL));
        self.access(Op::St, Space::Shared, Width::Quad, Register(4), 0);
        for p in 0..PREDICATES {
            let test = self.emit(Op::Isetp, Register::ZERO, Register(p), Register(p + 1).into());
            (test.pd, test.modifiers.compare) = (Predicate(p), Compare::Less);
        }
    }

    fn epilogue(&mut self) {
        let results = 64;
        self.point_at_output(results, 48);
        self.access(Op::St, Space::Global, Width::Quad, Register(0), 0);
        self.access(Op::St, Space::Global, Width::Quad, Register(4), 16);
        for p in 0..PREDICATES {
            self.emit(Op::Sel, Register(p), Register::ZERO, number(1)).ps = when(Predicate(p));
        }
        self.access(Op::St, Space::Global, Width::Quad, Register(0), 32);
        self.push(Instruction::new(Op::Exit));
    }

    /// Threads read each other's shared memory, in any pattern of banks, between two barriers.
    fn exchange(&mut self) {
        self.push(Instruction::new(Op::Bar));
        for _ in 0..self.random.below(3) {
            let width = *self.random.pick(Width::ALL);
            self.point_within(1 << (CELL * self.threads).ilog2(), width);
            self.load(Space::Shared, width, 0);
        }
        self.push(Instruction::new(Op::Bar));
    }

    /// Statements with branches to any among them or to their end. Backward ones burn fuel.
    fn tangle(&mut self, statements: usize, in_main: bool) {
        let mut starts = vec![];
        let mut branches = vec![];
        for at in 0..statements {
            starts.push(self.code.len() as u32);
            let mut guard = self.condition();
            match self.random.below(24) {
                0..3 => {
                    let to = self.random.below(statements + 1);
                    if to <= at {
                        self.emit(Op::Iadd, FUEL, FUEL, number(u32::MAX));
                        let test = self.emit(Op::Isetp, Register::ZERO, FUEL, number(0));
                        (test.pd, test.ps, test.modifiers.signed) = (AGAIN, guard, true);
                        (test.modifiers.compare, test.modifiers.combine) =
                            (Compare::Greater, Combine::And);
                        guard = when(AGAIN);
                    }
                    branches.push((self.code.len(), to));
                    self.push(Instruction { guard, ..Instruction::new(Op::Bra) });
                }
                3 if in_main => {
                    self.calls.push(self.code.len());
                    self.push(Instruction { guard, ..Instruction::new(Op::Call) });
                }
                3 => _ = self.push(Instruction { guard, ..Instruction::new(Op::Ret) }),
                4 if self.random.one_in(6) => {
                    let (a, b) = (self.register(), self.register().into());
                    let test = self.emit(Op::Isetp, Register::ZERO, a, b);
                    (test.pd, test.modifiers.compare) = (AGAIN, Compare::Equal);
                    self.push(Instruction { guard: when(AGAIN), ..Instruction::new(Op::Exit) });
                }
                4 => {
                    let op = *self.random.pick(&[Op::Nop, Op::Membar]);
                    self.push(Instruction::new(op));
                }
                5..11 => self.memory(),
                _ => self.arithmetic(),
            }
        }
        starts.push(self.code.len() as u32);
        branches.into_iter().for_each(|(branch, to)| self.code[branch].target = starts[to]);
    }

    fn register(&mut self) -> Register {
        if self.random.one_in(20) {
            Register::ZERO
        } else {
            Register(self.random.below(DATA.into()) as u8)
        }
    }

    fn predicate(&mut self) -> Predicate {
        if self.random.one_in(8) {
            Predicate::TRUE
        } else {
            Predicate(self.random.below(PREDICATES.into()) as u8)
        }
    }

    fn condition(&mut self) -> Condition {
        Condition { predicate: self.predicate(), negated: self.random.one_in(2) }
    }

    fn guard(&mut self) -> Condition {
        if self.random.one_in(4) { self.condition() } else { Condition::ALWAYS }
    }

    fn arithmetic(&mut self) {
        let computes = |op: &&Op| !matches!(op.row().unit, Unit::Control | Unit::Lsu);
        let mut ops: Vec<Op> = Op::ALL.iter().filter(computes).copied().collect();
        // More multiplies, for the dual issue.
        ops.extend([Op::Fmul; 5]);
        let mut it = Instruction::new(*self.random.pick(&ops));
        let row = it.op.row();
        it.guard = self.guard();
        for slot in row.slots {
            match slot {
                Slot::D => it.d = self.register(),
                Slot::A => it.a = self.register(),
                Slot::C => it.c = self.register(),
                Slot::Pd => it.pd = self.predicate(),
                Slot::Ps => it.ps = self.condition(),
                Slot::Long => it.b = number(self.random.bits() as u32),
                // The later ones depend on where and when the warp runs.
                Slot::Special => {
                    it.special = *self.random.pick(&Special::ALL[..=Special::Lane as usize])
                }
                _ => {
                    it.b = match self.random.below(5) {
                        0 => number(
                            row.immediate
                                .expand(self.random.bits() as u32 >> self.random.below(20) >> 12),
                        ),
                        1 => Operand::Constant(
                            CONSTANT_BANK_BYTES
                                + 4 * self.random.below(INPUT_BYTES as usize / 4) as u32,
                        ),
                        _ => self.register().into(),
                    }
                }
            }
        }
        for modifier in row.modifiers {
            let (m, random) = (&mut it.modifiers, &mut self.random);
            match modifier {
                Modifier::Atomic | Modifier::Geometry | Modifier::PairD | Modifier::PairSources => {
                }
                Modifier::NegateA | Modifier::InvertA | Modifier::HalfA => {
                    m.negate_a = random.one_in(3)
                }
                Modifier::NegateB | Modifier::InvertB | Modifier::HalfB => {
                    m.negate_b = random.one_in(3)
                }
                Modifier::NegateC => m.negate_c = random.one_in(3),
                Modifier::AbsoluteA => m.absolute_a = random.one_in(3),
                Modifier::AbsoluteB => m.absolute_b = random.one_in(3),
                Modifier::Signed => m.signed = random.one_in(2),
                Modifier::Saturate => m.saturate = random.one_in(8),
                Modifier::High => m.high = random.one_in(2),
                Modifier::Rounding => m.rounding = *random.pick(Rounding::ALL),
                Modifier::Truncate => m.rounding = *random.pick(&Rounding::ALL[..2]),
                Modifier::Compare => m.compare = *random.pick(Compare::ALL),
                Modifier::Combine => m.combine = *random.pick(Combine::ALL),
                Modifier::Width | Modifier::Space => m.width = *random.pick(Width::ALL),
            }
        }
        self.push(it);
    }

    /// Points at an aligned place in `bytes`: the same for all threads, strided, or scattered.
    fn point_within(&mut self, bytes: u32, width: Width) {
        let source = if self.random.one_in(3) { self.register() } else { THREAD };
        let stride = *self.random.pick(&[0, 1, 1, 1, 2, 3, 8, 16]) * width.bytes();
        self.emit(Op::Imul24, ADDRESS, source, number(stride));
        self.emit(Op::And, ADDRESS, ADDRESS, number((bytes - 1) & !(width.bytes() - 1)));
    }

    fn data(&mut self, width: Width) -> Register {
        let first = self.register();
        let span = width.registers() as u8;
        if span == 1 { first } else { Register(first.0 % DATA / span * span) }
    }

    fn load(&mut self, space: Space, width: Width, offset: u32) {
        let (d, guard, signed) = (self.data(width), self.guard(), self.random.one_in(2));
        let load = self.access(Op::Ld, space, width, d, offset);
        (load.guard, load.modifiers.signed) = (guard, signed);
    }

    fn memory(&mut self) {
        let width = *self.random.pick(Width::ALL);
        let bytes = width.bytes();
        let mut offset = self.random.below((CELL / bytes) as usize) as u32 * bytes;
        let space = match self.random.below(7) {
            0 => {
                self.point_within(INPUT_BYTES, width);
                return self.load(Space::Constant, width, CONSTANT_BANK_BYTES);
            }
            1 => {
                self.point_within(INPUT_BYTES, width);
                self.emit(Op::Iadd, ADDRESS, ADDRESS, INPUT);
                return self.load(Space::Global, width, 0);
            }
            // Each width has a part of the output in which neighbouring threads are neighbours.
            2 | 3 => {
                offset = 0;
                self.point_at_output(bytes, bytes);
                Space::Global
            }
            4 => {
                self.point_at_output(32, 32);
                Space::Global
            }
            5 => {
                self.emit(Op::Imul24, ADDRESS, THREAD, number(CELL));
                Space::Shared
            }
            _ => {
                offset = 0;
                self.point_within(CELL, width);
                Space::Local
            }
        };
        // Often both, to see a thread's own accesses kept in order.
        let kinds = *self.random.pick(&["l", "s", "sl", "ls", "ssl"]);
        for kind in kinds.chars() {
            if kind == 'l' {
                self.load(space, width, offset);
            } else {
                let (d, guard) = (self.data(width), self.guard());
                self.access(Op::St, space, width, d, offset).guard = guard;
            }
        }
    }
}
