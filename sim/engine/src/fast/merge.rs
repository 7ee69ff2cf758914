//! Merges registers that always hold the same value, and memories that are accessed alike.
//!
//! Equal units often carry equal control, such as a valid bit down each of eight pipelines. Once
//! those registers are one, all that is decoded from them is shared too.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::circuit::{Access, Circuit, Memory, Register};
use super::graph::{Gate, Graph, Id, ZERO};

/// The smaller circuit, and for each old gate the new one.
pub fn merge(mut circuit: Circuit) -> (Circuit, Vec<Id>) {
    circuit.graph.forget();
    let classes = classes(&circuit);
    let (mut graph, renumber, registers) = rebuild(&circuit, &classes)
        .or_else(|| rebuild(&circuit, &(0..circuit.graph.len() as u64).collect::<Vec<_>>()))
        .expect("registers that are all distinct cannot disagree");

    let mut memories: Vec<Memory> = vec![];
    let mut known: FxHashMap<(Access, Option<u32>), usize> = FxHashMap::default();
    let update = |id: &mut Id| *id = renumber[id.index()];
    for Memory { site, mut access, mut columns } in circuit.memories {
        for port in [&mut access.read].into_iter().chain(&mut access.write) {
            port.address.iter_mut().chain([&mut port.enable]).for_each(update);
        }
        for column in &mut columns {
            [&mut column.read_data, &mut column.write_enable, &mut column.write_data]
                .into_iter()
                .for_each(update);
        }
        // Write enables may differ, as those of the bytes of a word do.
        let mut key = access.clone();
        let enable =
            key.write.as_mut().map_or(ZERO, |port| std::mem::replace(&mut port.enable, ZERO));
        let index = *known.entry((key, site.group)).or_insert(memories.len());
        let Some(memory) = memories.get_mut(index) else {
            memories.push(Memory { site, access, columns });
            continue;
        };
        memory.columns.extend(columns);
        if let Some(port) = &mut memory.access.write {
            port.enable = graph.or(port.enable, enable);
        }
    }
    graph.forget();
    (Circuit { graph, registers, memories }, renumber)
}

pub fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x9e37_79b9_7f4a_7c15) * 0xd6e8_feb8_6659_fd93;
    let scrambled = (product as u64 ^ (product >> 64) as u64).wrapping_add(b);
    (scrambled ^ scrambled >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

/// A hash for each gate, equal for registers that are equivalent.
///
/// All registers start at zero, so assume that all are equal, and split those whose inputs differ
/// under that assumption until no more do.
fn classes(circuit: &Circuit) -> Vec<u64> {
    let Circuit { graph, registers, .. } = circuit;
    let mut hashes: Vec<u64> = graph.ids().map(|id| mix(id.0.into(), 0)).collect();
    for register in registers {
        let kind = (register.domain, register.site.group, graph.facts(register.q));
        hashes[register.q.index()] = mix(FxBuildHasher.hash_one(kind), 1);
    }
    let op = |id| match graph.gate(id) {
        Gate::Op(opcode, operands) => {
            Some((id, FxBuildHasher.hash_one(opcode), opcode.commutes(), operands))
        }
        _ => None,
    };
    let mut ops: Vec<_> = graph.ids().rev().filter_map(op).collect();
    let (mut open, mut count): (Vec<&Register>, _) = (registers.iter().collect(), 0);
    loop {
        // A register that is alone in its class stays so, and its logic is of no more interest.
        let mut used = vec![false; graph.len()];
        open.iter().flat_map(|it| it.inputs()).for_each(|id| used[id.index()] = true);
        ops.retain(|(id, .., operands)| {
            let is_used = used[id.index()];
            operands.iter().for_each(|operand| used[operand.index()] |= is_used);
            is_used
        });
        for &(id, opcode, commutes, operands) in ops.iter().rev() {
            let [a, b, c] = operands.map(|operand| hashes[operand.index()]);
            let (a, b) = if commutes { (a.min(b), a.max(b)) } else { (a, b) };
            hashes[id.index()] = mix(mix(a ^ opcode, b), c);
        }
        let refine = |register: &&Register| {
            let own = hashes[register.q.index()];
            register.inputs().into_iter().fold(own, |hash, id| mix(hash, hashes[id.index()]))
        };
        let refined: Vec<u64> = open.iter().map(refine).collect();
        let mut sizes = FxHashMap::<u64, usize>::default();
        for (register, hash) in open.iter().zip(refined) {
            hashes[register.q.index()] = hash;
            *sizes.entry(hash).or_default() += 1;
        }
        if sizes.len() <= count {
            return hashes;
        }
        open.retain(|register| sizes[&hashes[register.q.index()]] > 1);
        count = sizes.values().filter(|&&size| size > 1).count();
    }
}

/// Builds the graph again with one register for each class. That the members of a class then have
/// the very same inputs proves them equal; it fails only if hashes collided.
fn rebuild(circuit: &Circuit, classes: &[u64]) -> Option<(Graph, Vec<Id>, Vec<Register>)> {
    let old = &circuit.graph;
    let mut is_register = vec![false; old.len()];
    circuit.registers.iter().for_each(|register| is_register[register.q.index()] = true);
    let (mut graph, mut renumber) = (Graph::new(), vec![ZERO; old.len()]);
    let mut states = FxHashMap::default();
    for id in old.ids() {
        renumber[id.index()] = match (old.gate(id), old.value(id)) {
            (_, Some(&value)) => graph.constant(value),
            (Gate::Op(opcode, operands), _) => {
                graph.op(opcode, operands.map(|o| renumber[o.index()]))
            }
            (Gate::Wire { value, group, pin }, _) => {
                graph.push(Gate::Wire { value: renumber[value.index()], group, pin }, old.facts(id))
            }
            _ if is_register[id.index()] => {
                let facts = old.facts(id);
                *states.entry((classes[id.index()], facts)).or_insert_with(|| graph.state(facts))
            }
            _ => graph.state(old.facts(id)),
        };
    }
    let mut registers: Vec<Register> = vec![];
    let mut known = FxHashMap::default();
    for register in &circuit.registers {
        let [enable, next, reset, reset_value] = register.inputs().map(|id| renumber[id.index()]);
        let q = renumber[register.q.index()];
        let new = Register { q, enable, next, reset, reset_value, ..*register };
        let index = *known.entry(q).or_insert(registers.len());
        match registers.get_mut(index) {
            None => registers.push(new),
            Some(twin) if *twin == (Register { site: twin.site, lanes: twin.lanes, ..new }) => {
                twin.lanes |= new.lanes
            }
            Some(_) => return None,
        }
    }
    Some((graph, renumber, registers))
}
