//! One thread's row of the path table.

use tesla_hdl::prelude::*;

use super::super::{Depth, NO_JOIN, STACK_BITS, stack_address};
use crate::types::{Pc, SLOT_BITS, SlotIndex};

/// A place at which a thread is to wait for others: a join point, or else a return address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Pending {
    pub pc: Pc,
    pub is_join: bool,
}

/// Where a thread is, if it does not run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Row {
    pub pc: Pc,
    /// The joins and returns that it has pending,
    pub depth: Depth,
    /// and the innermost of them. With none, it is no join.
    pub top: Pending,
}

#[hdl_fn]
impl Row {
    /// Where its path ends.
    pub fn join(self) -> Pc {
        if self.top.is_join { self.top.pc } else { NO_JOIN.into() }
    }
}

/// What a step does to a thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Change {
    /// It stops running, and will go on from here.
    pub stop: Maybe<Pc>,
    pub push: Maybe<Pending>,
    pub pops: bool,
}

/// A row on its way back to the RAM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct WriteBack {
    warp: SlotIndex,
    row: Row,
    /// Its top comes from the stack.
    has_popped: bool,
}

/// The rows of one lane's threads, one for each warp, and under each the stack of what it has pending.
///
/// A row is read in one clock, changed in the next, and written in the third.
#[derive(LogicBlock, Part)]
pub struct ThreadRows {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The warp of the next clock's step,
    pub coming: Signal<In, Maybe<SlotIndex>>,
    /// and that of this clock's.
    pub warp: Signal<In, SlotIndex>,
    /// This is that warp's first step, so its row is left over from another.
    pub is_first: Signal<In, bool>,
    /// The thread has returned, so its place is its return address.
    pub has_returned: Signal<In, bool>,
    /// Its row.
    pub row: Signal<Out, Row>,
    /// What the step does to it.
    pub change: Signal<In, Change>,

    stack_depth: usize,
    rows: Ram<Shader, Row, SLOT_BITS>,
    stacks: Ram<Shader, Pending, STACK_BITS>,
    write_back: Delay<Shader, WriteBack>,
}

impl ThreadRows {
    /// The rows for this many warps, with stacks of this depth.
    pub fn new(warps: usize, stack_depth: usize) -> Self {
        let (rows, stacks) = (Ram::new(warps), Ram::new(warps * stack_depth));
        Self { stack_depth, rows, stacks, ..Self::default() }
    }
}

impl Logic for ThreadRows {
    #[hdl_gen]
    fn update(&mut self) {
        let (coming, warp, is_first) = (self.coming.val(), self.warp.val(), self.is_first.val());
        self.rows.read(coming.valid, coming.data);
        let mut before = self.rows.data();
        if is_first {
            before.depth = 0.into();
            before.top.is_join = false;
        }
        if self.has_returned.val() {
            before.pc = before.top.pc;
        }
        self.row.next = before;

        let Change { stop, push, pops } = self.change.val();
        let after = Row {
            pc: if stop.valid { stop.data } else { before.pc },
            depth: up_down(before.depth, push.valid, pops),
            top: if push.valid { push.data } else { before.top },
        };
        assert!(!pops || before.depth.any(), "a thread pops only what it has pushed");
        let free = stack_address(warp, before.depth, self.stack_depth);
        self.stacks.write(push.valid, free, before.top);
        self.stacks.read(pops, stack_address(warp, after.depth, self.stack_depth));

        let changes = is_first || stop.valid || push.valid || pops;
        let changed = WriteBack { warp, row: after, has_popped: pops };
        let late = self.write_back.delay(Maybe::new(changes, changed));
        let top = if late.data.has_popped { self.stacks.data() } else { late.data.row.top };
        assert!(!(late.valid && coming.is(late.data.warp)), "a row is written before it is read");
        self.rows.write(late.valid, late.data.warp, Row { top, ..late.data.row });
    }
}
