//! The record of what a core does. Lock-step and the report read nothing else of an SM.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Op, Wait};

use crate::special::BlockId;
use crate::types::{
    EntryMask, Mask, NewWarp, Pc, PredicateWrite, Retirements, RowWrite, ScoreboardTag, SlotMask,
    Unit, Waits, WarpIndex, in_turn,
};

/// What a core does in one clock. Each field is a signal of its own, so that a reader pays only for
/// those that it looks at.
#[derive(Part)]
#[part(interface)]
pub struct CoreActivity {
    /// The warp that starts,
    pub start: Signal<Out, Maybe<NewWarp>>,
    /// and its block.
    pub block: Signal<Out, BlockId>,
    /// The slots that hold a warp.
    pub resident: Signal<Out, SlotMask>,
    /// What each waits for.
    pub waits: Signal<Out, Waits>,
    /// This clock is an issue slot. Its outcome shows two clocks later:
    pub issue_slot: Signal<Out, bool>,
    /// why nothing issues, or `Turn` if something does;
    pub stall: Signal<Out, Maybe<Wait>>,
    /// the instruction that leaves for its unit;
    pub issue: Signal<Out, Maybe<Issue>>,
    /// the program that its warp runs;
    pub program: Signal<Out, ProgramKind>,
    /// its scoreboard entry, or if it takes none, one that is free or none;
    pub entry: Signal<Out, EntryMask>,
    /// and whether it splits its warp.
    pub diverged: Signal<Out, bool>,
    /// What the load/store unit begins for one of the core's instructions.
    pub pass: Signal<Out, Maybe<PassEvent>>,
    /// What each write port of the register file takes.
    pub writes: Vec<Signal<Out, Maybe<RowWrite>>>,
    /// A register read or write loses its bank.
    pub bank_conflict: Signal<Out, bool>,
    /// The tensor cores work.
    pub tensor_works: Signal<Out, bool>,
    /// The predicate that is written.
    pub predicate_write: Signal<Out, Maybe<PredicateWrite>>,
    /// The instruction that each pipe finishes.
    pub retire: Signal<Out, Retirements>,
}

/// The part of its cores' records that an SM counts, and that a trace shows by default. Cores that
/// take turns have one for them all. With `sub_cores` each has its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Activity {
    /// The instruction that leaves for its unit.
    pub issue: Maybe<Issue>,
    /// Valid once for each issue slot: why nothing issues, or `Turn` if something does.
    pub stall: Maybe<Wait>,
    /// The instruction that each pipe of the table finishes. Where two cores finish one each, it shows the second's.
    pub retire: Retirements,
    /// The slots that hold a warp, in the core whose issue slot it is.
    pub resident: SlotMask,
}

/// What a warp's threads are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum ProgramKind {
    /// Those of a kernel.
    #[default]
    Compute,
    /// Vertices.
    Vertex,
    /// Pixels.
    Pixel,
}

/// An instruction that issues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Issue {
    /// Its warp.
    pub warp: WarpIndex,
    /// Its index.
    pub pc: Pc,
    /// Its operation.
    pub op: Op,
    /// The unit that it goes to.
    pub unit: Unit,
    /// The threads that take part.
    pub mask: Mask,
}

/// A transaction with memory, or one more round of the shared memory's banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PassEvent {
    /// The instruction.
    pub tag: ScoreboardTag,
    /// It is such a round.
    pub replay: bool,
}

#[hdl_fn]
impl CoreActivity {
    /// Adds the record of the SM's core with this number to that of the cores before it.
    pub(crate) fn added_to(&self, number: usize, earlier: Activity) -> Activity {
        let (issue, stall) = (self.issue.val(), self.stall.val());
        let (own, resident) = (self.retire.val(), self.resident.val());
        let retire = Array::from_fn(|pipe| in_turn(number, earlier.retire[pipe], own[pipe]));
        if number == 0 || stall.valid {
            Activity { issue, stall, retire, resident }
        } else {
            Activity { retire, ..earlier }
        }
    }
}
