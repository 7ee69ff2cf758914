//! A warp's control stack.

use tesla_isa::NO_JOIN;

use super::{Cause, Overflow, Path, Waiting};
use crate::lanes;

/// Threads that wait for their turn.
#[derive(Clone, Copy)]
struct Entry {
    path: Path,
    is_call: bool,
}

#[derive(Clone)]
pub struct Stack {
    entries: Vec<Entry>,
    room: usize,
    /// The threads that have returned, and wait for their call to end.
    parked: u32,
}

impl Stack {
    pub fn new(room: usize) -> Self {
        Self { entries: vec![], room, parked: 0 }
    }

    #[inline(always)]
    pub fn branch(
        &mut self,
        path: &mut Path,
        taken: u32,
        target: u32,
        join: u32,
    ) -> Result<(), Overflow> {
        if taken != path.active {
            if join != NO_JOIN && join != path.join {
                self.push(Path { pc: join, ..*path }, false)?;
                path.join = join;
            }
            if path.pc != path.join {
                self.push(Path { active: path.active & !taken, ..*path }, false)?;
            }
        }
        (path.pc, path.active) = (target, taken);
        Ok(())
    }

    pub fn call(&mut self, path: &mut Path, callers: u32, target: u32) -> Result<(), Overflow> {
        self.push(*path, true)?;
        *path = Path { pc: target, active: callers, join: NO_JOIN };
        Ok(())
    }

    pub fn ret(&mut self, threads: u32) {
        self.parked |= threads;
    }

    /// Pops entries until some threads have an instruction to run, or none are left.
    pub fn switch(&mut self, path: &mut Path, live: u32) {
        while path.active == 0 || path.pc == path.join {
            let Some(Entry { path: next, is_call }) = self.entries.pop() else {
                path.active = 0;
                return;
            };
            if is_call {
                self.parked &= !next.active;
            }
            *path = Path { active: next.active & live & !self.parked, ..next };
        }
    }

    pub fn waiting(&self, running: &Path, live: u32) -> Vec<Waiting> {
        let mut join_above = running.join;
        let describe = |&Entry { path, is_call }: &Entry| {
            let is_join = std::mem::replace(&mut join_above, path.join) == path.pc;
            let cause = match (is_call, is_join) {
                (true, _) => Cause::Return,
                (_, true) => Cause::Join,
                _ => Cause::Turn,
            };
            Waiting { threads: path.active & live, pc: path.pc, cause }
        };
        self.entries.iter().rev().map(describe).collect()
    }

    /// `pc` is the thread's, if it runs.
    pub fn calls(&self, lane: usize, pc: Option<u32>) -> Vec<u32> {
        let mut own = self.entries.iter().rev().filter(|it| lanes::holds(it.path.active, lane));
        let has_returned = lanes::holds(self.parked, lane);
        let pc = pc.or_else(|| own.find(|it| it.is_call || !has_returned).map(|it| it.path.pc));
        pc.into_iter().chain(own.filter(|it| it.is_call).map(|it| it.path.pc)).collect()
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&self.entries[..])
    }

    #[inline(always)]
    fn push(&mut self, path: Path, is_call: bool) -> Result<(), Overflow> {
        self.entries.push(Entry { path, is_call });
        if self.entries.len() > self.room { Err(Overflow) } else { Ok(()) }
    }
}
