//! Which threads of a warp run, and where: divergence, calls and exits.

use tesla_isa::NO_JOIN;

/// Threads that wait for their turn.
#[derive(Clone, Copy)]
struct Entry {
    pc: u32,
    mask: u32,
    join: u32,
    is_call: bool,
}

#[derive(Clone)]
pub struct Control {
    pub pc: u32,
    /// The threads at `pc`. Between instructions it is empty only if the warp has finished.
    pub active: u32,
    /// Where the active threads stop to wait for others.
    join: u32,
    /// The threads that have not exited.
    live: u32,
    /// The threads that have returned, and wait for their call to end.
    parked: u32,
    stack: Vec<Entry>,
}

impl Control {
    pub fn new(threads: u32) -> Self {
        Self { pc: 0, active: threads, join: NO_JOIN, live: threads, parked: 0, stack: vec![] }
    }

    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// Sends the `taken` threads to `target`. The pc is already past the branch.
    pub fn branch(&mut self, taken: u32, target: u32, join: u32) {
        if taken != self.active {
            if join != NO_JOIN && join != self.join {
                self.push(join, self.active, false);
                self.join = join;
            }
            if self.pc != self.join {
                self.push(self.pc, self.active & !taken, false);
            }
        }
        (self.pc, self.active) = (target, taken);
    }

    pub fn call(&mut self, callers: u32, target: u32) {
        self.push(self.pc, self.active, true);
        (self.pc, self.active, self.join) = (target, callers, NO_JOIN);
    }

    pub fn ret(&mut self, threads: u32) {
        self.parked |= threads;
        self.active &= !threads;
    }

    pub fn exit(&mut self, threads: u32) {
        self.live &= !threads;
        self.active &= !threads;
    }

    fn push(&mut self, pc: u32, mask: u32, is_call: bool) {
        self.stack.push(Entry { pc, mask, join: self.join, is_call });
    }

    /// Pops entries until some threads have an instruction to run, or none are left.
    #[inline(always)]
    pub fn settle(&mut self) {
        while self.active == 0 || self.pc == self.join {
            let Some(Entry { pc, mask, join, is_call }) = self.stack.pop() else {
                self.active = 0;
                return;
            };
            if is_call {
                self.parked &= !mask;
            }
            (self.pc, self.active, self.join) = (pc, mask & self.live & !self.parked, join);
        }
    }
}
