//! A warp's control stack.

use tesla_isa::NO_JOIN;

use super::{Overflow, Path};

/// Threads that wait for their turn.
#[derive(Clone, Copy)]
struct Entry {
    path: Path,
    is_call: bool,
}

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

    fn push(&mut self, path: Path, is_call: bool) -> Result<(), Overflow> {
        self.entries.push(Entry { path, is_call });
        if self.entries.len() > self.room { Err(Overflow) } else { Ok(()) }
    }
}
