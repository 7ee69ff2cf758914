//! Writes a kernel's frame and its control flow.

use tesla_isa::{
    Combine, Compare, Condition, Config, Instruction, Kernel, Op, Operand, Predicate, Register,
    Space, Special, Width, place_joins,
};

use super::{INPUT_BYTES, fits, placement};
use crate::random::Random;

/// Registers from `r0` that hold anything, and are part of the result.
const DATA: u8 = 8;
pub const ADDRESS: Register = Register(DATA);
const FUEL: Register = Register(DATA + 1);
/// The thread's number in its block, and in the grid.
pub const THREAD: Register = Register(DATA + 2);
const GLOBAL: Register = Register(DATA + 3);
/// The block's number.
pub const BLOCK: Register = Register(DATA + 4);
/// The fewest registers that a kernel has.
pub const REGISTERS: u32 = 16;
/// Predicates from `p0` that hold anything. The next one closes loops.
const PREDICATES: u8 = 4;
pub const AGAIN: Predicate = Predicate(PREDICATES);
/// The bytes of local memory, and of shared memory, that are written for each thread at the start.
pub const CELL: u32 = 16;

/// The parameters: the buffers, and the grid's threads rounded up to a multiple of 16.
pub const INPUT: Operand = Operand::Constant(0);
const OUTPUT: Operand = Operand::Constant(4);
pub const ARENAS: Operand = Operand::Constant(8);
pub const TEXTURES: Operand = Operand::Constant(12);
pub const TREES: Operand = Operand::Constant(16);
const THREADS: Operand = Operand::Constant(20);

pub struct Writer<'a> {
    pub config: &'a Config,
    pub random: Random,
    pub threads: u32,
    /// Where the cells start in shared and in local memory.
    pub shared_start: u32,
    pub local_start: u32,
    seed: u64,
    registers: u32,
    code: Vec<Instruction>,
    calls: Vec<usize>,
}

pub fn number(value: u32) -> Operand {
    Operand::Immediate(value)
}

fn when(predicate: Predicate) -> Condition {
    Condition { predicate, negated: false }
}

impl<'a> Writer<'a> {
    /// A writer for blocks of `threads`, which now and then take all that an SM has to give.
    pub fn new(config: &'a Config, seed: u64, threads: u32) -> Self {
        let mut random = Random::new(seed);
        let mut sometimes = |end| if random.one_in(3) { random.below(end) as u32 } else { 0 };
        let (mut more_registers, mut shared_cells) = (sometimes(112), sometimes(4096));
        let local_start = sometimes(1024) * CELL;
        while !fits(config, threads, REGISTERS + more_registers, shared_cells * CELL)
            && more_registers + shared_cells > 0
        {
            (more_registers, shared_cells) = (more_registers * 3 / 4, shared_cells * 3 / 4);
        }
        let (registers, shared_start) = (REGISTERS + more_registers, shared_cells * CELL);
        let (code, calls) = Default::default();
        Self { config, random, threads, shared_start, local_start, seed, registers, code, calls }
    }

    /// A kernel of about `length` random statements.
    pub fn kernel(mut self, length: usize) -> Kernel {
        self.prologue();
        if self.config.named_barriers {
            self.push(Instruction::new(Op::Bar));
            let rounds = self.random.below(2 + length / 8);
            self.meetings(rounds);
        }
        for _ in 0..3 {
            self.barrier();
            self.tangle(length / 4, true);
        }
        self.epilogue();
        for call in std::mem::take(&mut self.calls) {
            self.code[call].target = self.code.len() as u32;
        }
        self.tangle(length / 4, false);
        self.code.push(Instruction::new(Op::Ret));

        place_joins(&mut self.code);
        placement::rename(&mut self.code, self.registers, &mut self.random);
        let reach = if self.random.one_in(8) { 1 << 15 } else { 1 << 9 };
        let code = placement::push_back(self.code, self.random.below(reach) as u32);
        let encode = |i: &Instruction| i.encode().unwrap_or_else(|error| panic!("{i:?}: {error}"));
        Kernel {
            name: format!("random_{}", self.seed),
            code: code.iter().map(encode).collect(),
            registers: self.registers,
            shared_bytes: self.shared_start + CELL * self.threads,
            local_bytes: self.local_start + CELL,
            ..Kernel::default()
        }
    }

    pub fn emit(&mut self, op: Op, d: Register, a: Register, b: Operand) -> &mut Instruction {
        self.push(Instruction { d, a, b, ..Instruction::new(op) })
    }

    pub fn push(&mut self, instruction: Instruction) -> &mut Instruction {
        self.code.push_mut(instruction)
    }

    pub fn access(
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

    pub fn special(&mut self, d: Register, special: Special) {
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
    pub fn point_at_output(&mut self, before: u32, bytes: u32) {
        self.emit(Op::Mov, ADDRESS, Register::ZERO, THREADS);
        self.emit(Op::Imul24, ADDRESS, ADDRESS, number(before));
        self.emit(Op::Imad24, ADDRESS, GLOBAL, number(bytes)).c = ADDRESS;
        self.emit(Op::Iadd, ADDRESS, ADDRESS, OUTPUT);
    }

    fn prologue(&mut self) {
        self.special(THREAD, Special::ThreadZ);
        self.index(THREAD, Special::BlockSizeY, Special::ThreadY);
        self.index(THREAD, Special::BlockSizeX, Special::ThreadX);
        if self.config.grid_depth {
            self.special(BLOCK, Special::BlockZ);
            self.index(BLOCK, Special::GridY, Special::BlockY);
        } else {
            self.special(BLOCK, Special::BlockY);
        }
        self.index(BLOCK, Special::GridX, Special::BlockX);
        self.emit(Op::Imad24, GLOBAL, BLOCK, number(self.threads)).c = THREAD;
        self.emit(Op::Mov, FUEL, Register::ZERO, number(4));
        self.emit(Op::Shl, ADDRESS, GLOBAL, number(5));
        self.emit(Op::And, ADDRESS, ADDRESS, number(INPUT_BYTES - 1));
        self.emit(Op::Iadd, ADDRESS, ADDRESS, INPUT);
        self.access(Op::Ld, Space::Global, Width::Quad, Register(0), 0);
        self.access(Op::Ld, Space::Global, Width::Quad, Register(4), 16);
        self.access(Op::St, Space::Local, Width::Quad, Register(0), self.local_start).a =
            Register::ZERO;
        self.emit(Op::Imul24, ADDRESS, THREAD, number(CELL));
        self.access(Op::St, Space::Shared, Width::Quad, Register(4), self.shared_start);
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
                5..10 => self.load_or_store(),
                10 => self.atomic(),
                11 if self.random.one_in(2) => self.fetch(),
                12 | 13 if !self.exchanges().is_empty() => self.exchange(),
                14 | 15 if self.config.independent_threads => {
                    self.push(Instruction { guard, ..Instruction::new(Op::Yield) });
                    let d = self.register();
                    self.special(d, Special::Elsewhere);
                }
                16 if self.config.rt_core => self.trace(),
                // With a bypass, the clock is used before it is written.
                17 if self.config.sub_cores && self.random.one_in(2) => {
                    let (time, d) = (self.register(), self.register());
                    self.special(time, Special::Clock);
                    self.emit(Op::Iadd, d, d, time.into());
                }
                _ => self.arithmetic(),
            }
        }
        starts.push(self.code.len() as u32);
        branches.into_iter().for_each(|(branch, to)| self.code[branch].target = starts[to]);
    }

    pub fn register(&mut self) -> Register {
        if self.random.one_in(20) {
            Register::ZERO
        } else {
            Register(self.random.below(DATA.into()) as u8)
        }
    }

    pub fn predicate(&mut self) -> Predicate {
        if self.random.one_in(8) {
            Predicate::TRUE
        } else {
            Predicate(self.random.below(PREDICATES.into()) as u8)
        }
    }

    pub fn condition(&mut self) -> Condition {
        Condition { predicate: self.predicate(), negated: self.random.one_in(2) }
    }

    pub fn guard(&mut self) -> Condition {
        if self.random.one_in(4) { self.condition() } else { Condition::ALWAYS }
    }

    /// Any register of the data, for an operand of this many words.
    pub fn group(&mut self, words: u32) -> Register {
        match self.register() {
            Register::ZERO if words > 1 => Register(0),
            first => Register(first.0 / words as u8 * words as u8),
        }
    }
}
