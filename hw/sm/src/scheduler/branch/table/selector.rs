//! Finds the path that a warp runs next.

use tesla_hdl::prelude::*;
use tesla_isa::WARP_SIZE;

use super::super::Depth;
use super::thread::Row;
use crate::types::{Mask, Pc, bits_for};

/// A warp's threads, by what holds them up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Census {
    /// They have not exited.
    pub live: Mask,
    /// They have returned, and have yet to pass their call's entry.
    pub returned: Mask,
    /// They wait for the rest of the warp, after a barrier or a `warpsync`.
    pub blocked: Mask,
    /// They have had their turn in this round.
    pub asleep: Mask,
}

/// One step towards the next path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Selection {
    /// These threads pop an entry,
    pub pops: Mask,
    /// and these have returned from no function, and so end.
    pub ends: Mask,
    /// These leave the join or the return that they waited at.
    pub released: Mask,
    /// These are the next path, if the search is over,
    pub path: Mask,
    /// which runs from here
    pub pc: Pc,
    /// to here.
    pub join: Pc,
    /// No thread is awake, so a new round begins.
    pub wakes_all: bool,
}

/// Looks at all the rows of a warp at once. It has no clock.
///
/// The awake thread with the most entries pending leads, as it would on a control stack. If that
/// waits at a join, then no thread that is awake can still come there. Of these, it does the first
/// that applies:
///
/// 1. Threads that have returned drop the joins of their function.
/// 2. If the leader waits, all that wait in the same place pop their entry.
/// 3. If the whole warp is at one pc, but with different entries, its joins are dropped.
/// 4. The threads at the leader's pc, with its join, become the path.
#[derive(LogicBlock, Part)]
pub struct PathSelector {
    /// Each thread's row.
    pub rows: [Signal<In, Row>; WARP_SIZE],
    /// The threads' states.
    pub census: Signal<In, Census>,
    /// What to do.
    pub selection: Signal<Out, Selection>,
}

#[hdl_fn]
impl PathSelector {
    /// Those of some threads whose depth is the greatest, found a bit at a time from the top.
    fn deepest(&self, threads: Mask) -> Mask {
        (0..Depth::BITS).fold(threads, |best, step| {
            let bit = Depth::BITS - 1 - step;
            let deeper: Mask = self.rows.iter().mask(|it| it.val().depth.get_bit(bit));
            if (best & deeper).any() { best & deeper } else { best }
        })
    }
}

impl Logic for PathSelector {
    #[hdl_gen]
    fn update(&mut self) {
        let Census { live, returned, blocked, asleep } = self.census.val();
        let have_join: Mask = self.rows.iter().mask(|it| it.val().top.is_join);
        let at_top: Mask = self.rows.iter().mask(|it| it.val().pc == it.val().top.pc);
        let nested: Mask = self.rows.iter().mask(|it| it.val().depth.any());
        let (joining, free) = (live & have_join, live & !blocked);
        let waiting = free & at_top & (joining | returned);

        /// The rest have exited while these were blocked, so some run their instruction again.
        let retries = !free.any();
        let peers = if retries { live } else { free };
        let awake = free & !asleep;
        let deepest = self.deepest(if awake.any() { awake } else { peers });
        let ready = deepest & !waiting;
        let lane =
            lowest_index::<{ bits_for(WARP_SIZE) }, _>(if ready.any() { ready } else { deepest });
        let leader = Array::<Row, WARP_SIZE>::from_fn(|t| self.rows[t].val())[lane.index()];

        let same_pc: Mask = self.rows.iter().mask(|it| it.val().pc == leader.pc);
        let same_depth: Mask = self.rows.iter().mask(|it| it.val().depth == leader.depth);
        let same_join: Mask = self.rows.iter().mask(|it| it.val().join() == leader.join());
        let here = peers & same_pc;
        let path = here & same_join & !waiting;

        let mut it = Selection {
            pc: if retries { leader.pc - 1 } else { leader.pc },
            join: leader.join(),
            wakes_all: !awake.any(),
            ..Selection::default()
        };
        if (returned & (joining | !nested)).any() {
            it.pops = returned & joining;
            it.ends = returned & !nested;
        } else if !ready.any() {
            it.released = here & same_depth & waiting;
            it.pops = it.released;
        } else if here == live && path & same_depth != live && joining.any() {
            it.pops = joining;
        } else {
            it.path = path;
        }
        self.selection.next = it;
    }
}
