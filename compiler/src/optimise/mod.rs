//! Passes over the single-assignment form.

mod algebra;
mod dead_code;
mod double;
mod evaluate;
mod flow;
mod generic;
mod known_bits;
mod locks;
mod pairs;
mod reloads;
mod simplify;
mod ssa;

use super::ir::Function;

pub use algebra::swap_sources;
pub use generic::resolve_generic_addresses;
pub use known_bits::KnownBits;
pub use locks::enclose_critical_sections;
pub use pairs::keep_pairs_whole;
pub use ssa::make_single_assignment;

/// Few functions change after this many rounds, and nothing depends on their being finished.
const MAX_ROUNDS: usize = 6;

/// Folds, propagates and prunes until little more is to be had.
pub fn clean_up(function: &mut Function) {
    for _ in 0..MAX_ROUNDS {
        let simplified = simplify::simplify(function);
        let straightened = flow::straighten(function);
        if !(dead_code::remove(function) || simplified || straightened) {
            break;
        }
    }
}
