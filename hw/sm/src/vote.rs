//! Votes: the only instructions in which a warp's threads see one another's values.

use tesla_hdl::prelude::*;
use tesla_vocabulary::{Combine, Op};

use super::types::Dispatch;

/// Counts a vote, and leaves the SPs an ordinary instruction that writes the outcome: `isetp.eq.and`
/// for `vany` and `vall`. Any other instruction stays as it is.
///
/// A warp's source predicate is read as one mask, so all 32 votes are at hand before the first beat.
#[hdl_fn]
pub fn count_vote(instruction: Dispatch) -> Dispatch {
    let Dispatch { op, ps, mask, .. } = instruction;
    let mut counted = instruction;
    if matches!(op, Op::Vany | Op::Vall) {
        let carried = ps & mask == mask || (op == Op::Vany && (ps & mask).any());
        // Both sources are absent, and so equal.
        counted.op = Op::Isetp;
        counted.modifiers.compare.equal = true;
        counted.modifiers.combine = Combine::And;
        counted.ps = if carried { mask } else { 0.into() };
    }
    counted
}

/// The same for `ballot`, which becomes a `mov`.
#[hdl_fn]
pub fn count_ballot(it: Dispatch) -> Dispatch {
    if it.op == Op::Ballot { Dispatch { op: Op::Mov, value: it.ps & it.mask, ..it } } else { it }
}
