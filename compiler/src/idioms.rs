//! Tells the sanitizer of the accesses that expect those of other threads, though they are no atomics.

use std::collections::HashSet;

use tesla_isa::marks::Strength;
use tesla_isa::{Atomic, SourceLine};

use crate::ir::{Access, Function, Instruction, Kind, Operand, Value};
use crate::polling::{awaited, origins};
use crate::symbols::Sites;

pub fn mark(function: &mut Function, sites: &Sites) {
    let (checked, tested) = (checked_lines(function, sites), tested_places(function));
    let common = common_values(function);
    for it in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        let SourceLine { file, line } = sites.real(it.line);
        let is_checked = |volatile| checked.contains(&(file, line, volatile));
        match &mut it.kind {
            Kind::Load(Access { intent: Some(intent), volatile, .. })
                if is_checked(false) || is_checked(*volatile) =>
            {
                intent.strength = Strength::Synchronising;
            }
            Kind::Store(Access { intent: Some(intent), .. }) => {
                intent.is_test_and_set = tested.contains(&(it.sources[0], it.offset))
                    && it.sources[2..].iter().all(|it| is_common(it, &common));
            }
            _ => {}
        }
    }
}

fn is_load(it: &&Instruction) -> bool {
    matches!(it.kind, Kind::Load(_))
}

/// The file and line of each load that a loop waits on, or whose value a compare-and-swap checks, and
/// whether only the volatile loads there are meant. A loop's first test is often a copy before the
/// loop, which only its line gives away.
fn checked_lines(function: &Function, sites: &Sites) -> HashSet<(u32, u32, bool)> {
    let is_swap = |it: &&Instruction| {
        matches!(it.kind, Kind::Atomic(_)) && it.modifiers.atomic == Atomic::CompareAndSwap
    };
    let expected = function.instructions().filter(is_swap).filter_map(|it| it.sources[2].value());
    let seeds = origins(function, &Vec::from_iter(&function.blocks), expected);
    let place = |it: &Instruction| {
        let SourceLine { file, line } = sites.real(it.line);
        (file, line, it.kind.access().is_some_and(|it| it.volatile))
    };
    seeds.into_iter().chain(awaited(function)).filter(is_load).map(place).collect()
}

/// The address and offset of each load on which a branch depends.
fn tested_places(function: &Function) -> HashSet<(Operand, i32)> {
    let conditions = function.blocks.iter().filter_map(|it| it.condition.value());
    let deciding = origins(function, &Vec::from_iter(&function.blocks), conditions);
    deciding.into_iter().filter(is_load).map(|it| (it.sources[0], it.offset)).collect()
}

/// The values that come from numbers and the kernel's parameters alone.
fn common_values(function: &Function) -> HashSet<Value> {
    let mut common = HashSet::new();
    for it in
        function.instructions().filter(|it| it.is_pure() && !matches!(it.kind, Kind::Special(_)))
    {
        if it.sources.iter().all(|it| is_common(it, &common)) {
            common.extend(&it.results);
        }
    }
    common
}

fn is_common(operand: &Operand, common: &HashSet<Value>) -> bool {
    operand.value().is_none_or(|it| common.contains(&it))
}
