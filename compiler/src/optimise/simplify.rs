//! One sweep over a function: propagates copies and constants, applies the rules of `algebra`, and
//! reuses what a block has computed already. Reuse across blocks would cost registers.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::algebra::{Facts, Outcome};
use super::known_bits::KnownBits;
use crate::ir::{Function, Operand};

/// For each value that has gone, what stands for it.
struct Replacements(Vec<Option<Operand>>);

impl Replacements {
    fn resolve(&self, mut operand: Operand) -> Operand {
        while let Some(other) = operand.value().and_then(|value| self.0[value.index()]) {
            operand = operand.with(other);
        }
        operand
    }
}

/// Whether anything changed.
pub fn simplify(function: &mut Function) -> bool {
    let values = function.classes.len();
    let mut replacements = Replacements(vec![None; values]);
    let mut changed = replace_trivial_parameters(function, &mut replacements);
    let mut facts =
        Facts { definitions: vec![None; values], known: KnownBits::new(function), block: 0 };
    for (index, block) in function.blocks.iter_mut().enumerate() {
        facts.block = index;
        let mut computed = HashMap::new();
        block.instructions.retain_mut(|it| {
            it.sources.iter_mut().for_each(|source| *source = replacements.resolve(*source));
            let results = loop {
                match facts.apply(it) {
                    Outcome::Changed => changed = true,
                    Outcome::Replaced(results) => break Some(results),
                    Outcome::Unchanged if !it.is_pure() => break None,
                    Outcome::Unchanged => {
                        match computed.entry((it.kind, it.modifiers, it.sources.clone())) {
                            Entry::Occupied(earlier) => break Some(Vec::clone(earlier.get())),
                            Entry::Vacant(entry) => {
                                entry.insert(it.results.iter().map(|&it| it.into()).collect());
                                break None;
                            }
                        }
                    }
                }
            };
            let Some(results) = results else {
                facts.known.learn(it);
                if let Some(first) = it.results.first() {
                    facts.definitions[first.index()] = Some((it.clone(), index));
                }
                return true;
            };
            for (old, new) in it.results.iter().zip(results) {
                replacements.0[old.index()] = Some(new);
            }
            changed = true;
            false
        });
        block.final_operands().for_each(|operand| *operand = replacements.resolve(*operand));
    }
    changed
}

/// Replaces each parameter that is given one thing, or else itself. `dead_code` then removes it.
fn replace_trivial_parameters(function: &Function, replacements: &mut Replacements) -> bool {
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    for edge in function.blocks.iter().flat_map(|block| &block.edges) {
        incoming[edge.target].push(&edge.arguments);
    }
    let mut sweep = || {
        let mut found = false;
        for (block, incoming) in function.blocks.iter().zip(&incoming) {
            for (position, &parameter) in block.parameters.iter().enumerate() {
                let given =
                    incoming.iter().map(|arguments| replacements.resolve(arguments[position]));
                let mut others = given.filter(|&it| it != parameter.into());
                if replacements.0[parameter.index()].is_none()
                    && let Some(only) = others.next()
                    && others.all(|other| other == only)
                {
                    replacements.0[parameter.index()] = Some(only);
                    found = true;
                }
            }
        }
        found
    };
    // Each sweep gets through one more level of loops.
    (0..16).take_while(|_| sweep()).count() > 0
}
