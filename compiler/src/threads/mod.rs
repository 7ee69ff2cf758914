//! The passes for a chip whose threads are scheduled independently.
//!
//! There a warp joins where it would on a control stack, but only as long as no thread has to wait too
//! long. So code that needs threads to be together must see to that, unless it is known that they are.
//!
//! | Step | Does |
//! |---|---|
//! | `wholeness` | finds what is known of a warp at each shuffle, vote, match and matrix operation |
//! | `rendezvous` | where too little is, writes a test, and the one copy at which threads meet if it fails |

mod rendezvous;
mod wholeness;

use tesla_isa::Op;

use crate::allocate::replace_parameters;
use crate::ir::{Builder, Function, Kind};
use crate::optimise::{clean_up, make_single_assignment};

pub use rendezvous::meeting_place;

/// Replaces every [`Kind::Together`], and makes the warp whole for each matrix operation.
pub fn await_members(function: &mut Function, is_kernel: bool) {
    if !function.instructions().any(wholeness::needs_members) {
        return;
    }
    let mut plain = function.clone();
    replace_parameters(&mut plain);
    wholeness::settle(&mut plain, is_kernel);
    // Most kernels need no test and no `warpsync`, and keep their blocks as they are.
    let costs = |kind| matches!(kind, Kind::Together(_) | Kind::Machine(Op::WarpSync));
    if plain.instructions().all(|it| !costs(it.kind)) {
        for block in &mut function.blocks {
            block.instructions.retain_mut(wholeness::make_plain);
        }
    } else {
        *function = plain;
        Builder::rewrite(function, |b, it| match it.kind {
            Kind::Together(op) => rendezvous::test_or_meet(b, op, &it),
            _ => b.push(it),
        });
        function.sort_blocks();
        make_single_assignment(function);
    }
    clean_up(function);
}
