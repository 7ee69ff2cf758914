//! The rules by which a new operation becomes a simpler one.

use super::graph::{Gate, Graph, Id, ONES, ZERO};
use super::implication::Assumption;
use super::vector::Opcode;

/// How many muxes deep a choice among constants is compared without making it.
const CHOICE_DEPTH: usize = 2;

impl Graph {
    /// Inversions move towards the users, where a mux or an `AndNot` absorbs them.
    pub(super) fn simplify(&mut self, opcode: Opcode, [a, b, c]: [Id; 3]) -> Option<Id> {
        use Opcode::{Add, And, AndNot, Equal, Greater, Max, Or, Sar, Shl, Shr, Sub, Xor};
        let constant = self.uniform(b);
        Some(match (opcode, self.inverted(a), self.inverted(b)) {
            (Opcode::Mux, ..) => return self.simplify_mux(a, b, c),
            (Shl(0) | Shr(0) | Sar(0), ..) => a,
            (Or | Xor | Add | Sub | Max | Opcode::ShlBy | Opcode::ShrBy, ..) if b == ZERO => a,
            (And | Or | Max, ..) if a == b => a,
            (Xor | Sub | AndNot | Greater, ..) if a == b => ZERO,
            (Equal, ..) if a == b => ONES,
            (Or, ..) if b == ONES => ONES,
            (And, ..) if constant.is_some_and(|kept| self.ones(a) & !kept == 0) => a,
            (Equal, ..) if constant.is_some_and(|value| value & !self.ones(a) != 0) => ZERO,
            (Opcode::MulLow, ..) if constant == Some(1) => a,
            (AndNot, ..) if self.value(a).is_some() || b == ONES => {
                let kept = self.not(a);
                self.and(kept, b)
            }
            (AndNot, Some(a), _) => self.and(a, b),
            (AndNot, _, Some(b)) => self.inverse_of(Or, a, b),
            (And, Some(a), Some(b)) => self.inverse_of(Or, a, b),
            (And, Some(a), _) => self.binary(AndNot, a, b),
            (And, _, Some(b)) => self.binary(AndNot, b, a),
            (Or, Some(a), Some(b)) => self.inverse_of(And, a, b),
            (Or, Some(a), _) => self.inverse_of(AndNot, b, a),
            (Or, _, Some(b)) => self.inverse_of(AndNot, a, b),
            (Xor, Some(a), _) if b == ONES => a,
            (Xor, Some(a), _) => self.inverse_of(Xor, a, b),
            (Xor, _, Some(b)) => self.inverse_of(Xor, a, b),
            (And | AndNot | Or, ..) => {
                let nested = self.simplify_nested(opcode, a, constant);
                let choices: Vec<_> = self.choices(Gate::Op(opcode, [a, b, c])).collect();
                return nested
                    .or_else(|| choices.into_iter().find_map(|it| self.simplify_choice(it)));
            }
            (Equal, ..) if constant.is_some() && self.chooses_constants(a, CHOICE_DEPTH) => {
                let [select, then, otherwise] = self.as_muxes(a).next()?;
                let [then, otherwise] = [then, otherwise].map(|arm| self.binary(Equal, arm, b));
                self.mux(select, then, otherwise)
            }
            _ => return self.simplify_nested(opcode, a, constant),
        })
    }

    /// Rules for an operation with a constant, on the result of another.
    fn simplify_nested(&mut self, opcode: Opcode, a: Id, constant: Option<u16>) -> Option<Id> {
        use Opcode::{And, Shl, Shr};
        let Gate::Op(inner, [x, y, _]) = self.gate(a) else { return None };
        Some(match (opcode, inner, constant, self.uniform(y)) {
            (And, And, Some(outer), Some(inner)) => self.with(And, x, outer & inner),
            (Shl(by), Shl(first), ..) if by + first < 16 => self.unary(Shl(by + first), x),
            (Shr(by), Shr(first), ..) if by + first < 16 => self.unary(Shr(by + first), x),
            _ => return None,
        })
    }

    fn simplify_mux(&mut self, select: Id, then: Id, otherwise: Id) -> Option<Id> {
        if let Some(inner) = self.inverted(select) {
            return Some(self.mux(inner, otherwise, then));
        }
        Some(match () {
            _ if select == ONES || then == otherwise => then,
            _ if select == ZERO => otherwise,
            _ if otherwise == ZERO || otherwise == select => self.and(select, then),
            _ if then == ZERO => self.binary(Opcode::AndNot, select, otherwise),
            _ if then == ONES || then == select => self.or(select, otherwise),
            _ if otherwise == ONES => self.inverse_of(Opcode::AndNot, then, select),
            _ => return self.simplify_choice([select, then, otherwise]),
        })
    }

    /// Rules for all that can be read as a mux, by what its arms are when they are chosen.
    fn simplify_choice(&mut self, [select, then, otherwise]: [Id; 3]) -> Option<Id> {
        let [if_set, if_clear] = [true, false].map(|set| Assumption::new(self, select, set));
        let arms = (if_set.resolve(then), if_clear.resolve(otherwise));
        if if_set.resolve(otherwise) == arms.0 {
            return Some(otherwise);
        } else if if_clear.resolve(then) == arms.1 {
            return Some(then);
        } else if arms != (then, otherwise) {
            return Some(self.mux(select, arms.0, arms.1));
        }
        // Two choices of one number become one, whose select all limbs share.
        let inner = |arm| self.as_muxes(arm).next().filter(|_| !self.is_mask(arm));
        let (opcode, operands, arms) = match (inner(then), inner(otherwise)) {
            (_, Some([second, same, rest])) if same == then => {
                (Opcode::Or, [select, second], [then, rest])
            }
            (_, Some([second, rest, same])) if same == then => {
                (Opcode::AndNot, [select, second], [rest, then])
            }
            (Some([second, rest, same]), _) if same == otherwise => {
                (Opcode::And, [select, second], [rest, otherwise])
            }
            (Some([second, same, rest]), _) if same == otherwise => {
                (Opcode::AndNot, [second, select], [rest, otherwise])
            }
            _ => return None,
        };
        let select = self.binary(opcode, operands[0], operands[1]);
        Some(self.mux(select, arms[0], arms[1]))
    }

    /// Each way to read a gate as a mux: a mask, and what the gate is where that is set and clear.
    pub(super) fn as_muxes(&self, id: Id) -> impl Iterator<Item = [Id; 3]> {
        self.choices(self.gate(id))
    }

    fn choices(&self, gate: Gate) -> impl Iterator<Item = [Id; 3]> {
        let ways = match gate {
            Gate::Op(Opcode::Mux, operands) => [Some(operands), None],
            Gate::Op(Opcode::And, [a, b, _]) => [Some([a, b, ZERO]), Some([b, a, ZERO])],
            Gate::Op(Opcode::Or, [a, b, _]) => [Some([a, ONES, b]), Some([b, ONES, a])],
            Gate::Op(Opcode::AndNot, [a, b, _]) => [Some([a, ZERO, b]), None],
            _ => [None; 2],
        };
        ways.into_iter().flatten().filter(|it| self.is_mask(it[0]) && self.value(it[0]).is_none())
    }

    /// Whether a number is one of a few constants, chosen by at most so many muxes in a row.
    fn chooses_constants(&self, id: Id, depth: usize) -> bool {
        let is_fit =
            |&arm: &Id| self.value(arm).is_some() || self.chooses_constants(arm, depth - 1);
        depth > 0 && self.as_muxes(id).next().is_some_and(|mux| mux[1..].iter().all(is_fit))
    }

    fn inverse_of(&mut self, opcode: Opcode, a: Id, b: Id) -> Id {
        let result = self.binary(opcode, a, b);
        self.not(result)
    }
}

#[cfg(test)]
mod tests {
    use std::array::from_fn;

    use super::super::graph::Facts;
    use super::super::vector::Vector;
    use super::*;

    /// Builds random control logic, as a `match` makes it, and computes it beside that with no rule.
    #[test]
    fn no_rule_changes_a_value() {
        for seed in 0..300 {
            let (mut dice, mut graph) = (fastrand::Rng::with_seed(seed), Graph::new());
            let (mut masks, mut numbers, mut states) = (vec![], vec![], vec![]);
            for facts in
                [Facts::MASK, Facts::MASK, Facts::number(3), Facts::number(7), Facts::number(255)]
            {
                let state = (graph.state(facts), Vector(from_fn(|_| facts.fit(dice.u16(..)))));
                if facts.is_mask { &mut masks } else { &mut numbers }.push(state);
                states.push(state);
            }
            for value in [0, 1, 2, 127] {
                numbers.push((graph.splat(value), Vector::splat(value)));
            }
            let constants = numbers[3..].to_vec();
            masks.push((ONES, Vector::splat(!0)));
            for _ in 0..120 {
                let mut pick = |from: &[(Id, Vector)]| {
                    let oldest = if dice.bool() { 0 } else { from.len().saturating_sub(4) };
                    from[dice.usize(oldest..from.len())]
                };
                let ([s, t, u], [x, y]) = (from_fn(|_| pick(&masks)), from_fn(|_| pick(&numbers)));
                let (field, constant, none) =
                    (pick(&numbers[..3]), pick(&constants), (ZERO, Vector::default()));
                let bitwise =
                    [Opcode::And, Opcode::AndNot, Opcode::Or, Opcode::Xor][dice.usize(..4)];
                let (opcode, operands, is_mask) = match dice.u8(..8) {
                    0 => (Opcode::Equal, [field, constant, none], true),
                    1 => (Opcode::Equal, [x, constant, none], true),
                    2 | 3 => (bitwise, [s, t, none], true),
                    4 => (Opcode::Mux, [s, t, u], true),
                    5 => (bitwise, [s, x, none], false),
                    _ => (Opcode::Mux, [s, x, y], false),
                };
                let [a, b, c] = operands.map(|it| it.1);
                let result = (graph.op(opcode, operands.map(|it| it.0)), opcode.apply(&a, &b, &c));
                if is_mask { &mut masks } else { &mut numbers }.push(result);
            }
            let mut values: Vec<Vector> = vec![];
            for id in graph.ids() {
                let given = graph.value(id).or(states.iter().find(|it| it.0 == id).map(|it| &it.1));
                values.push(match graph.gate(id) {
                    Gate::Op(opcode, [a, b, c]) => {
                        opcode.apply(&values[a.index()], &values[b.index()], &values[c.index()])
                    }
                    _ => *given.unwrap(),
                });
            }
            for (id, expected) in masks.into_iter().chain(numbers) {
                assert_eq!(values[id.index()], expected, "seed {seed}: {:?}", graph.gate(id));
            }
        }
    }

    #[test]
    fn an_arm_that_leaves_a_signal_alone_costs_it_nothing() {
        let mut graph = Graph::new();
        let [phase, old, new] = [3, 255, 255].map(|ones| graph.state(Facts::number(ones)));
        let [first, second] = [1, 2].map(|value| graph.with(Opcode::Equal, phase, value));
        let changed = graph.mux(second, new, old);
        assert_eq!(graph.mux(first, old, changed), changed);
    }
}
