//! Chooses the instructions that only the wide back end has.
//!
//! Any logic of three inputs is one instruction there, so chains of gates are fused. And a comparison
//! gives a mask with one bit for each lane. It stays so if all its users can take it that way.

use super::graph::{Gate, Id, ONES, ZERO};
use super::guards::Guards;
use super::tape::Logic;
use super::vector::{INPUTS, LIMB_BITS, Opcode, Vector, by_table};

/// A truth table, and the gates that it is of.
type Cut = (u8, Vec<Id>);

struct Fuser<'a> {
    logic: &'a mut Logic,
    guards: &'a mut Guards,
    uses: Vec<u32>,
    /// The constants that have one bit.
    bits: [Id; LIMB_BITS],
}

/// `guards` are those of the logic, and stay so.
pub fn fuse(logic: &mut Logic, guards: &mut Guards) {
    let bits = std::array::from_fn(|bit| logic.constant(Vector::splat(1 << bit)));
    guards.of_gate.resize(logic.graph.len(), None);
    let ops: Vec<Id> =
        logic.graph.ids().filter(|id| guards.of_gate[id.index()].is_some()).collect();
    let mut uses = vec![0; logic.graph.len()];
    let operands = ops.iter().flat_map(|&id| logic.graph.operands(id)).copied();
    let stored = logic.stores.iter().flat_map(|store| [store.enable, store.value]);
    operands.chain(stored).chain(guards.masks()).for_each(|id| uses[id.index()] += 1);
    let mut fuser = Fuser { logic, guards, uses, bits };
    for &id in &ops {
        fuser.fuse_test(id);
        fuser.fuse_logic(id);
    }
    fuser.choose_bits(&ops);
}

impl Fuser<'_> {
    /// Whether a gate has no other user, and runs just when this one does.
    fn belongs_to(&self, operand: Id, user: Id) -> bool {
        let regions = &self.guards.of_gate;
        self.uses[operand.index()] == 1 && regions[operand.index()] == regions[user.index()]
    }

    fn replace(&mut self, id: Id, opcode: Opcode, operands: [Id; 3]) {
        operands[..opcode.arity()].iter().for_each(|it| self.uses[it.index()] += 1);
        let mut released = self.logic.graph.operands(id).to_vec();
        self.logic.graph.replace(id, opcode, operands);
        while let Some(old) = released.pop() {
            self.uses[old.index()] -= 1;
            if self.uses[old.index()] == 0 && self.guards.of_gate[old.index()].take().is_some() {
                released.extend(self.logic.graph.operands(old));
            }
        }
    }

    /// A comparison of some bits with zero.
    fn fuse_test(&mut self, id: Id) {
        let graph = &self.logic.graph;
        if let Gate::Op(Opcode::Equal, [a, ZERO, _] | [ZERO, a, _]) = graph.gate(id)
            && let Gate::Op(Opcode::And, operands) = graph.gate(a)
            && self.belongs_to(a, id)
        {
            self.replace(id, Opcode::Disjoint, operands);
        }
    }

    fn cut(&self, id: Id) -> Option<Cut> {
        let Gate::Op(opcode, operands) = self.logic.graph.gate(id) else { return None };
        let mut inputs: Vec<Id> = vec![];
        let tables = operands.map(|operand| match operand {
            ZERO => 0,
            ONES => !0,
            _ => INPUTS[index_in(&mut inputs, operand)],
        });
        Some((by_table(opcode.table()?, tables), inputs))
    }

    fn fuse_logic(&mut self, id: Id) {
        let Some((table, inputs)) = self.cut(id) else { return };
        for &inner in &inputs {
            let Some((inner_table, inner_inputs)) = self.cut(inner) else { continue };
            let mut all: Vec<Id> = inputs.iter().copied().filter(|&it| it != inner).collect();
            inner_inputs.iter().for_each(|&it| _ = index_in(&mut all, it));
            let is_free = inner_inputs.len() == 1 && inputs.len() != 2;
            if all.len() > 3 || all.is_empty() || !(is_free || self.belongs_to(inner, id)) {
                continue;
            }
            let of = |input: Option<&Id>| {
                all.iter().position(|it| Some(it) == input).map(|it| INPUTS[it])
            };
            let fused =
                by_table(inner_table, [0, 1, 2].map(|it| of(inner_inputs.get(it)).unwrap_or(0)));
            let table = by_table(table, [0, 1, 2].map(|it| of(inputs.get(it)).unwrap_or(fused)));
            self.replace(id, Opcode::Logic(table), [0, 1, 2].map(|it| all[it.min(all.len() - 1)]));
            return self.fuse_logic(id);
        }
    }

    /// A gate as an instruction that takes `mask` as bits, if there is one.
    fn with_bits(&self, id: Id, mask: Id) -> Option<(Opcode, [Id; 3])> {
        let Gate::Op(opcode, [a, b, c]) = self.logic.graph.gate(id) else { return None };
        let other = if a == mask { b } else { a };
        let (opcode, operands) = match opcode {
            Opcode::And => (Opcode::Keep, [mask, other, ZERO]),
            Opcode::Or => (Opcode::Blend, [mask, ONES, other]),
            Opcode::AndNot if a == mask => (Opcode::Blend, [mask, ZERO, b]),
            Opcode::Mux if a == mask => (Opcode::Blend, [mask, b, c]),
            _ => return None,
        };
        (!operands[1..].contains(&mask)).then_some((opcode, operands))
    }

    /// A comparison that does what a gate does.
    fn as_comparison(&self, id: Id) -> Option<(Opcode, [Id; 3])> {
        let Gate::Op(opcode, operands @ [a, ..]) = self.logic.graph.gate(id) else { return None };
        match (opcode, self.logic.graph.gate(a)) {
            (Opcode::Sar(15), Gate::Op(Opcode::Shl(by), [of, ..])) if self.belongs_to(a, id) => {
                Some((Opcode::Overlap, [of, self.bits[15 - usize::from(by)], ZERO]))
            }
            _ => opcode.compares().then_some((opcode, operands)),
        }
    }

    fn choose_bits(&mut self, ops: &[Id]) {
        let mut users = vec![vec![]; self.logic.graph.len()];
        let ops: Vec<_> =
            ops.iter().filter(|id| self.guards.of_gate[id.index()].is_some()).collect();
        for &&id in &ops {
            self.logic.graph.operands(id).iter().for_each(|it| users[it.index()].push(id));
        }
        // The value of a store is a vector.
        self.logic.stores.iter().for_each(|store| users[store.value.index()].push(ZERO));
        for &mask in ops {
            let Some((opcode, operands)) = self.as_comparison(mask) else { continue };
            let users = &users[mask.index()];
            let forms: Option<Vec<_>> = users.iter().map(|&it| self.with_bits(it, mask)).collect();
            if let Some(forms) = forms {
                self.replace(mask, opcode, operands);
                self.logic.forms[mask.index()].is_bits = true;
                users.iter().zip(forms).for_each(|(&id, it)| self.replace(id, it.0, it.1));
            }
        }
    }
}

/// The place of a gate in a list, to which it is added if need be.
fn index_in(list: &mut Vec<Id>, id: Id) -> usize {
    list.iter().position(|&it| it == id).unwrap_or_else(|| {
        list.push(id);
        list.len() - 1
    })
}
