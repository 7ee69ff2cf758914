//! Programs that are nothing but control flow.

use tesla_isa::{Instruction, NO_JOIN, Op};

use crate::random::Random;

/// The odds of a statement in which every thread takes part.
pub const ALWAYS: u64 = 16;

#[derive(Clone, Copy)]
pub struct Statement {
    pub instruction: Instruction,
    /// The sixteenths of the threads that take part.
    pub odds: u64,
    pub is_illegal: bool,
}

/// A few functions, anywhere in the code space.
pub struct Code {
    origin: u32,
    statements: Vec<Statement>,
    /// The first instruction of each function. One calls those before it, and the last is the kernel.
    entries: Vec<u32>,
}

impl Code {
    /// Properly nested branches, loops and calls, which threads may leave by `ret` and `exit`.
    pub fn nested(random: &mut Random) -> Self {
        let border = (1 + random.below(255)) << 12 & usize::MAX << random.below(20);
        let origin = (border.max(1 << 12) - random.below(64)) as u32;
        let mut code = Self { origin, statements: vec![], entries: vec![] };
        for _ in 0..=random.below(3) {
            let entry = code.end();
            code.block(1 + random.below(4), random);
            code.push(Op::Ret, ALWAYS);
            code.entries.push(entry);
        }
        code
    }

    /// The same with some of: barriers and yields at any place, endless loops, recursion, jumps and
    /// join points to anywhere, and faults.
    pub fn tangled(random: &mut Random) -> Self {
        let mut code = Self::nested(random);
        let kinds: [&[Op]; 7] = [
            &[Op::Yield],
            &[Op::Bra],
            &[Op::Bra, Op::Yield],
            &[Op::Call],
            &[Op::WarpSync],
            &[Op::Bar, Op::BarSync, Op::BarArrive],
            &[Op::Trap, Op::Mov, Op::Mov, Op::Mov],
        ];
        let ops = Vec::from_iter((0..=random.below(3)).flat_map(|_| *random.pick(&kinds)).copied());
        let (origin, length) = (code.origin, code.statements.len());
        for (pc, it) in (origin..).zip(&mut code.statements) {
            let [here, there] = [(); 2].map(|()| origin + random.below(length) as u32);
            if it.instruction.op == Op::Mov && random.one_in(2) {
                let op = *random.pick(&ops);
                let target = *random.pick(&[pc, pc.saturating_sub(1).max(origin), here, here]);
                let join = *random.pick(&[pc + 1, pc + 1, there, NO_JOIN]);
                it.instruction = Instruction { target, join, ..Instruction::new(op) };
                it.odds = *random.pick(&[1, 8, 15, ALWAYS, ALWAYS]);
            } else if it.instruction.op == Op::Bra && random.one_in(8) {
                it.instruction.join = *random.pick(&[there, NO_JOIN]);
            }
            it.is_illegal = random.one_in(400);
        }
        code
    }

    /// A function that calls itself for ever.
    pub fn recursive(random: &mut Random) -> Self {
        let origin = random.below(1 << 19) as u32;
        let mut code = Self { origin, statements: vec![], entries: vec![origin] };
        let call = code.push(Op::Call, ALWAYS);
        code.statements[call].instruction.target = origin;
        code
    }

    pub fn entry(&self) -> u32 {
        self.entries[self.entries.len() - 1]
    }

    pub fn at(&self, pc: u32) -> Option<Statement> {
        self.statements.get(pc.checked_sub(self.origin)? as usize).copied()
    }

    fn end(&self) -> u32 {
        self.origin + self.statements.len() as u32
    }

    /// Appends a statement, and gives its index.
    fn push(&mut self, op: Op, odds: u64) -> usize {
        let instruction = Instruction::new(op);
        self.statements.push(Statement { instruction, odds, is_illegal: false });
        self.statements.len() - 1
    }

    /// Gives a branch its target, and the next statement as its join point.
    fn close(&mut self, branch: usize, target: u32) {
        let join = self.end();
        let it = &mut self.statements[branch].instruction;
        (it.target, it.join) = (target, join);
    }

    fn block(&mut self, depth: usize, random: &mut Random) {
        for _ in 0..=random.below(3) {
            let odds = *random.pick(&[2, 8, 8, 14]);
            match random.below(10) {
                0..3 if depth > 0 => {
                    let branch = self.push(Op::Bra, odds);
                    self.block(depth - 1, random);
                    let skip = random.one_in(2).then(|| self.push(Op::Bra, ALWAYS));
                    let otherwise = self.end();
                    if let Some(skip) = skip {
                        self.block(depth - 1, random);
                        self.close(skip, self.end());
                    }
                    self.close(branch, otherwise);
                }
                3 if depth > 0 => {
                    let top = self.end();
                    self.block(depth - 1, random);
                    let way_out = random.one_in(2).then(|| self.push(Op::Bra, 4));
                    let way_back = self.push(Op::Bra, odds.min(6));
                    self.close(way_back, top);
                    way_out.into_iter().for_each(|branch| self.close(branch, self.end()));
                }
                4 if !self.entries.is_empty() => {
                    let call = self.push(Op::Call, *random.pick(&[odds, ALWAYS]));
                    self.statements[call].instruction.target = *random.pick(&self.entries);
                }
                5 => _ = self.push(*random.pick(&[Op::Ret, Op::Ret, Op::Exit]), odds.min(3)),
                _ => _ = self.push(Op::Mov, ALWAYS),
            }
        }
    }
}
