//! Votes: the only instructions in which a warp's threads see one another's values.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Combine, Op};

use super::types::{Dispatch, Mask};

/// Counts a vote, and leaves the SPs an ordinary instruction that writes the outcome. Combinational.
///
/// A warp's source predicate is read as one mask, so all 32 votes are at hand before the first beat.
#[derive(LogicBlock, Part)]
pub struct Vote {
    /// Any instruction for the SPs.
    pub instruction: Signal<In, Dispatch>,
    /// The same, with `mov` for `ballot`, and `isetp.eq.and` for `vany` and `vall`.
    pub counted: Signal<Out, Dispatch>,

    has_votes: Constant<bool>,
    has_ballot: Constant<bool>,
    op: Signal<Local, Op>,
    ayes: Signal<Local, Mask>,
}

impl Vote {
    /// A counter for `vany` and `vall`, for `ballot`, or for all three.
    pub fn new(votes: bool, ballot: bool) -> Self {
        Self {
            has_votes: Constant::new(votes),
            has_ballot: Constant::new(ballot),
            ..Self::default()
        }
    }
}

impl Logic for Vote {
    #[hdl_gen]
    fn update(&mut self) {
        self.op.next = self.instruction.val().op;
        self.ayes.next = self.instruction.val().ps & self.instruction.val().mask;
        self.counted.next = self.instruction.val();
        if self.has_ballot.val() && self.op.val() == Op::Ballot {
            self.counted.next.op = Op::Mov;
            self.counted.next.value = self.ayes.val();
        }
        if self.has_votes.val() && (self.op.val() == Op::Vany || self.op.val() == Op::Vall) {
            // Both sources are absent, and so equal.
            self.counted.next.op = Op::Isetp;
            self.counted.next.modifiers.compare.equal = true;
            self.counted.next.modifiers.combine = Combine::And;
            self.counted.next.ps = 0.into();
            if self.ayes.val() == self.instruction.val().mask
                || (self.op.val() == Op::Vany && self.ayes.val().any())
            {
                self.counted.next.ps = self.instruction.val().mask;
            }
        }
    }
}
