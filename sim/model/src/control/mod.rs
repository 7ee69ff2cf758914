//! Which threads of a warp run, and where: divergence, calls and exits.

mod stack;
mod table;

use tesla_isa::{Instruction, NO_JOIN, Op};

use crate::lanes;
use crate::program::Program;
use stack::Stack;
use table::Table;

/// The threads that run.
#[derive(Clone, Copy)]
pub struct Path {
    /// Their next instruction.
    pub pc: u32,
    /// Between instructions it is empty only if the warp has finished.
    pub active: u32,
    /// Where they stop to wait for others.
    pub join: u32,
}

/// Where the threads wait that do not run.
#[derive(Clone)]
enum Others {
    Stack(Stack),
    Table(Box<Table>),
}

/// A warp's control flow.
#[derive(Clone)]
pub struct Control {
    /// The threads that run.
    pub path: Path,
    /// The threads that have not exited.
    live: u32,
    others: Others,
}

/// Threads that wait for their turn: an entry of a stack, or a path in a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waiting {
    /// Which they are. An entry of a stack may also have threads that run.
    pub threads: u32,
    /// Where they will go on.
    pub pc: u32,
    /// What they wait for.
    pub cause: Cause,
}

/// What threads wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Their turn to take their side of a branch.
    Turn,
    /// The other sides of a branch.
    Join,
    /// The end of a call.
    Return,
    /// The rest of the warp, at a barrier or a `warpsync`.
    Barrier,
}

/// A branch or a call needs more entries than a stack has.
pub struct Overflow;

impl Control {
    pub(crate) fn new(program: &Program, threads: u32, entry: u32) -> Self {
        Self::with_limits(program.stack_depth, program.path_turn, threads, entry)
    }

    /// A warp whose stacks have `room` entries. With a `turn` of so many backward branches, its
    /// threads are independent.
    pub fn with_limits(room: usize, turn: Option<u32>, threads: u32, entry: u32) -> Self {
        let others = match turn {
            Some(turn) => Others::Table(Box::new(Table::new(room, turn))),
            None => Others::Stack(Stack::new(room)),
        };
        Self { path: Path { pc: entry, active: threads, join: NO_JOIN }, live: threads, others }
    }

    /// The live threads that do not run.
    #[inline(always)]
    pub fn elsewhere(&self) -> u32 {
        self.live & !self.path.active
    }

    /// The stack from the top down, or the table's other paths.
    pub fn waiting(&self) -> Vec<Waiting> {
        match &self.others {
            Others::Stack(stack) => stack.waiting(&self.path, self.live),
            Others::Table(table) => table.waiting(self.elsewhere()),
        }
    }

    /// A thread's next instruction, and then where each of its calls returns to, innermost first.
    /// Nothing if it has ended.
    pub fn calls(&self, lane: usize) -> Vec<u32> {
        let pc = lanes::holds(self.path.active, lane).then_some(self.path.pc);
        match &self.others {
            _ if self.path.active == 0 || !lanes::holds(self.live, lane) => vec![],
            Others::Stack(stack) => stack.calls(lane, pc),
            Others::Table(table) => table.calls(lane, pc),
        }
    }

    /// About what it takes of the host's memory.
    pub(crate) fn bytes(&self) -> usize {
        size_of::<Self>()
            + match &self.others {
                Others::Stack(stack) => stack.bytes(),
                Others::Table(table) => table.bytes(),
            }
    }

    /// Some threads take a branch or make a call. Here and below, the pc is already past it.
    pub fn jump(&mut self, it: &Instruction, threads: u32) -> Result<(), Overflow> {
        let is_split = self.elsewhere() != 0;
        let path = &mut self.path;
        match (&mut self.others, it.op) {
            (Others::Stack(stack), Op::Call) => stack.call(path, threads, it.target),
            (Others::Stack(stack), _) => stack.branch(path, threads, it.target, it.join),
            (Others::Table(table), Op::Call) => table.call(path, threads, it.target),
            (Others::Table(table), _) => {
                let loops = is_split && it.target < path.pc;
                table.branch(path, threads, it.target, it.join)?;
                if loops {
                    table.count_loop(path);
                }
                Ok(())
            }
        }
    }

    /// Some threads return.
    pub fn ret(&mut self, threads: u32) {
        self.path.active &= !threads;
        match &mut self.others {
            Others::Stack(stack) => stack.ret(threads),
            Others::Table(table) => table.ret(threads),
        }
    }

    /// Some threads end.
    pub fn exit(&mut self, threads: u32) {
        self.live &= !threads;
        self.path.active &= !threads;
    }

    /// The path yields.
    pub fn end_turn(&mut self) {
        if let (1.., Others::Table(table)) = (self.elsewhere(), &mut self.others) {
            table.end_turn(&mut self.path);
        }
    }

    /// Some threads reach a barrier or a `warpsync`, and `ayes` count there. If the warp as a whole
    /// has then reached it, gives all that count.
    pub fn gather(&mut self, op: Op, threads: u32, ayes: u32) -> Option<u32> {
        match &mut self.others {
            Others::Stack(_) => Some(ayes),
            Others::Table(table) => table.gather(&mut self.path, self.live, op, threads, ayes),
        }
    }

    /// Finds threads that have an instruction to run, if the path has ended and any are left.
    #[inline(always)]
    pub fn settle(&mut self) {
        if self.path.active == 0 || self.path.pc == self.path.join {
            match &mut self.others {
                Others::Stack(stack) => stack.switch(&mut self.path, self.live),
                Others::Table(table) => table.switch(&mut self.path, &mut self.live),
            }
        }
    }
}
