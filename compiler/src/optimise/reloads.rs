//! Sees through the local variables of unoptimised code, which loads an address anew for each use.

use std::collections::HashMap;

use tesla_isa::Space;

use crate::ir::{Function, Kind, Operand, Value};

/// For each value that repeats an earlier load or computation, what that gave. The blocks are taken
/// in order as if none branched, so this is a guess, and no result of the program may rest on it.
pub fn likely_originals(function: &Function) -> HashMap<Value, Operand> {
    let (mut originals, mut slots, mut computed) = (HashMap::new(), HashMap::new(), HashMap::new());
    for it in function.instructions() {
        let original = |it: &Operand| {
            it.value().and_then(|it| originals.get(&it)).map_or(*it, |&to| it.with(to))
        };
        let sources: Vec<_> = it.sources.iter().map(original).collect();
        let words = (it.offset..).step_by(4).map(|offset| (it.modifiers.space, sources[0], offset));
        match it.kind {
            Kind::Store(_) if it.modifiers.space == Space::Local => {
                slots.extend(words.zip(sources[2..].iter().copied()));
            }
            Kind::Load(_) => {
                for (&result, word) in it.results.iter().zip(words) {
                    originals.insert(result, *slots.entry(word).or_insert(result.into()));
                }
            }
            Kind::Special(_) | Kind::Machine(_) | Kind::Multiply | Kind::Logic => {
                let first = computed.entry((it.kind, it.modifiers, sources)).or_insert(&it.results);
                originals
                    .extend(it.results.iter().zip(*first).map(|(&it, &first)| (it, first.into())));
            }
            _ => {}
        }
    }
    originals
}
