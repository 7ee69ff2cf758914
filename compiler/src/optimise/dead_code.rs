//! Removes what no effect depends on. The upper halves of addresses go here.

use tesla_isa::{Op, Width};

use crate::ir::{Function, Instruction, Kind, Operand, Value};

/// Where a value comes from.
#[derive(Clone, Copy)]
enum Origin<'a> {
    Nowhere,
    Result(&'a Instruction),
    Parameter { block: usize, position: usize },
}

/// Whether anything changed.
pub fn remove(function: &mut Function) -> bool {
    let needed = needed(function);
    let is_needed = |value: &Value| needed[value.index()];
    let kept: Vec<Vec<bool>> =
        function.blocks.iter().map(|it| it.parameters.iter().map(is_needed).collect()).collect();
    let mut changed = kept.iter().flatten().any(|kept| !kept);
    for block in &mut function.blocks {
        block.parameters.retain(is_needed);
        for edge in &mut block.edges {
            let mut kept = kept[edge.target].iter();
            edge.arguments.retain(|_| kept.next() == Some(&true));
        }
        let before = block.instructions.len();
        block.instructions.retain(|it| it.has_effect() || it.results.iter().any(is_needed));
        changed |= block.instructions.len() != before;
        for it in &mut block.instructions {
            if it.kind == Kind::Machine(Op::Iaddc) && !is_needed(&it.results[1]) {
                changed |= drop_carry(it);
            }
            let used = it.results.iter().rposition(is_needed).map_or(0, |last| last + 1);
            match it.kind {
                Kind::Atomic(_) if used == 0 => it.results.clear(),
                Kind::Texture(_) => {
                    it.results.truncate(used.next_power_of_two());
                    it.modifiers.width = Width::ALL[(4 * it.results.len()).ilog2() as usize];
                }
                _ => {}
            }
        }
    }
    changed
}

/// Makes a plain addition of one whose carry in is known, if the modifiers allow it.
fn drop_carry(it: &mut Instruction) -> bool {
    // An inversion is a negation less one.
    let inversions = u32::from(it.modifiers.negate_a) + u32::from(it.modifiers.negate_b);
    let Operand::Immediate(carry) = it.sources[2] else { return false };
    match &mut it.sources[1] {
        _ if carry == inversions => {}
        Operand::Immediate(bits) if !it.modifiers.negate_b => {
            *bits = bits.wrapping_add(carry).wrapping_sub(inversions);
        }
        _ => return false,
    }
    it.kind = Kind::Machine(Op::Iadd);
    it.results.pop();
    it.sources.pop();
    true
}

fn needed(function: &Function) -> Vec<bool> {
    let mut origins = vec![Origin::Nowhere; function.classes.len()];
    let mut incoming = vec![Vec::new(); function.blocks.len()];
    let mut pending = Vec::new();
    for (index, block) in function.blocks.iter().enumerate() {
        for (position, parameter) in block.parameters.iter().enumerate() {
            origins[parameter.index()] = Origin::Parameter { block: index, position };
        }
        for instruction in &block.instructions {
            instruction
                .results
                .iter()
                .for_each(|it| origins[it.index()] = Origin::Result(instruction));
            if instruction.has_effect() {
                pending.extend(instruction.reads());
            }
        }
        pending.extend(block.condition.value());
        block.edges.iter().for_each(|edge| incoming[edge.target].push(&edge.arguments));
    }
    let mut needed = vec![false; origins.len()];
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut needed[value.index()], true) {
            continue;
        }
        match origins[value.index()] {
            Origin::Nowhere => {}
            Origin::Result(instruction) => pending.extend(instruction.reads()),
            Origin::Parameter { block, position } => {
                pending.extend(incoming[block].iter().filter_map(|it| it[position].value()));
            }
        }
    }
    needed
}
