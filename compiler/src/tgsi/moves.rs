//! Lets neighbouring instructions share the move that brings a constant to a register.
//!
//! The components of a vector often have one factor or one sampler, so a shader gains more from
//! this than a kernel would.

use std::collections::HashMap;

use crate::ir::{Function, Kind, Operand};
use crate::legalise::legalise;

/// The most instructions from a move to another that it stands for. It holds a register that long.
const REACH: usize = 24;

pub fn share(function: &mut Function) {
    legalise(function);
    for block in &mut function.blocks {
        let (mut moves, mut shared, mut place) = (HashMap::new(), HashMap::new(), 0_usize);
        block.instructions.retain_mut(|it| {
            place += 1;
            it.sources.iter_mut().for_each(|it| *it = shared.get(it).copied().unwrap_or(*it));
            // After the optimiser, all copies are those of `legalise`, and their own block reads them.
            if it.kind != Kind::Copy {
                return true;
            }
            let result = Operand::Value(it.results[0]);
            match moves.get(&it.sources[0]) {
                Some(&(earlier, at)) if place - at <= REACH => {
                    shared.insert(result, earlier);
                    false
                }
                _ => {
                    moves.insert(it.sources[0], (result, place));
                    true
                }
            }
        });
    }
}
