//! Finds out where the threads of a warp are sure to be together.

use tesla_isa::{Op, Unit};

use crate::ir::{Access, Block, Callee, Function, Instruction, Kind, Operand};

/// What is known of the threads that have a meeting ahead. Less is known with each.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Warp {
    /// They come to it on one path.
    Whole,
    /// They all come to it, but a turn may have ended, and so some may be late.
    Scattered,
    /// They may come to different ones.
    Astray,
}

/// Whether all the warp's threads must run it as one instruction.
fn is_aligned(it: &Instruction) -> bool {
    match it.kind {
        Kind::Machine(op) => op.row().unit == Unit::Tensor,
        kind => matches!(kind, Kind::Load(Access { matrices: true, .. })),
    }
}

/// Whether it needs other threads of its warp.
pub fn needs_members(it: &Instruction) -> bool {
    matches!(it.kind, Kind::Together(_)) || is_aligned(it)
}

fn is_call(it: &Instruction) -> bool {
    matches!(it.kind, Kind::Call(Callee::Function(_)))
}

/// Any function may have a meeting.
fn is_meeting(it: &Instruction) -> bool {
    needs_members(it) || is_call(it) || matches!(it.kind, Kind::Machine(op) if op.is_barrier())
}

/// The mask of an operation that has one.
fn members(it: &Instruction) -> Option<Operand> {
    it.sources.last().copied().filter(|_| matches!(it.kind, Kind::Together(_)))
}

/// Makes an operation whose members are known to be there the chip's own. Gives whether any is left.
pub fn make_plain(it: &mut Instruction) -> bool {
    let Kind::Together(op) = it.kind else { return true };
    it.kind = Kind::Machine(op);
    it.sources.pop();
    op != Op::WarpSync
}

/// Leaves only those [`Kind::Together`] that need a test, and adds `warpsync` where that is enough.
/// The function's blocks have no parameters.
pub fn settle(function: &mut Function, is_kernel: bool) {
    let splits = function.splits(|it| function.blocks[it].instructions.iter().any(is_meeting));
    // Threads that differ about their masks can finish one operation at two places.
    let may_differ = splits.iter().any(|it| it.strays) || function.instructions().any(is_call);
    let mut entering = vec![Warp::Whole; splits.len()];
    entering[0] = if is_kernel { Warp::Whole } else { Warp::Astray };
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (index, (block, split)) in function.blocks.iter().zip(&splits).enumerate() {
            let mut warp = through(block, entering[index], may_differ).0;
            let loops = block.edges.iter().any(|it| it.target <= index);
            if split.strays {
                warp = Warp::Astray;
            } else if split.is_partial && (loops || split.escapes) {
                warp = warp.max(Warp::Scattered);
            }
            for edge in &block.edges {
                changed |= warp > entering[edge.target];
                entering[edge.target] = entering[edge.target].max(warp);
            }
        }
    }
    for (block, warp) in function.blocks.iter_mut().zip(entering) {
        block.instructions = through(block, warp, may_differ).1;
    }
}

/// What is known after a block, and its new instructions.
fn through(block: &Block, mut warp: Warp, may_differ: bool) -> (Warp, Vec<Instruction>) {
    let mut output = Vec::new();
    // Where a `warpsync` hinders the scheduler least, and whether the warp has been whole since.
    let (mut last_fence, mut is_gathered) = (0, false);
    for mut it in block.instructions.iter().cloned() {
        let mask = members(&it);
        if may_differ && mask.is_some_and(|it| it.immediate().is_none()) {
            warp = Warp::Astray;
        }
        let is_full = mask == Some(Operand::Immediate(u32::MAX));
        let only_waits = it.kind == Kind::Together(Op::WarpSync);
        // In any other case its members may be at another operation, or be only some of those late.
        let gathers = is_aligned(&it) || (is_full && (warp == Warp::Scattered || only_waits));
        if gathers && warp != Warp::Whole && !is_gathered {
            let place = if only_waits { output.len() } else { last_fence };
            output.insert(place, Instruction::new(Kind::Machine(Op::WarpSync), &[], &[], it.line));
            is_gathered = is_aligned(&it);
        }
        match it.kind {
            _ if is_call(&it) => warp = Warp::Astray,
            Kind::Call(_) | Kind::Machine(Op::Yield) => warp = warp.max(Warp::Scattered),
            _ if warp == Warp::Scattered && (gathers || (is_meeting(&it) && mask.is_none())) => {
                warp = Warp::Whole
            }
            _ => {}
        }
        let is_kept = !(gathers || warp == Warp::Whole) || make_plain(&mut it);
        let is_fence = it.is_fence() || only_waits;
        output.extend(is_kept.then_some(it));
        if is_fence {
            (last_fence, is_gathered) = (output.len(), false);
        }
    }
    (warp, output)
}
