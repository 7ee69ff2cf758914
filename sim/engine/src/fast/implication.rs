//! What follows for some masks if another is known to be set or clear in a lane.
//!
//! A `match` gives every signal a mux for every arm, though most arms leave most signals alone. As the
//! arms exclude each other, those muxes change nothing.

use super::graph::{Gate, Graph, Id, ONES, ZERO};
use super::vector::Opcode;

const MOST_LITERALS: usize = 8;
/// How many gates deep a mask is decided, and how many muxes are passed.
const DEPTH: usize = 3;
const LONGEST_CHAIN: usize = 24;

/// The values of one limb for which a mask is set. The last bit stands for all from there up.
#[derive(Clone, Copy, PartialEq)]
pub struct Cases {
    of: Id,
    set: u128,
}

impl Cases {
    const OTHERS: u16 = u128::BITS as u16 - 1;

    /// Those of a new gate, if it depends on one limb in a simple way.
    pub fn after(graph: &Graph, gate: Gate) -> Option<Self> {
        let Gate::Op(opcode, [a, b, c]) = gate else { return None };
        if opcode == Opcode::Equal {
            let value = graph.uniform(b).filter(|&value| value < Self::OTHERS)?;
            return Some(Self { of: a, set: 1 << value });
        }
        let first = graph.cases(a)?;
        let set = |id| match id {
            ONES => Some(!0),
            _ => graph.cases(id).filter(|it| it.of == first.of).map(|it| it.set),
        };
        let set = match opcode {
            Opcode::And => first.set & set(b)?,
            Opcode::AndNot => !first.set & set(b)?,
            Opcode::Or => first.set | set(b)?,
            Opcode::Xor => first.set ^ set(b)?,
            Opcode::Mux => first.set & set(b)? | !first.set & set(c)?,
            _ => return None,
        };
        Some(Self { set, ..first })
    }
}

/// Some masks, each with whether it is set.
pub struct Assumption<'a> {
    graph: &'a Graph,
    literals: [(Id, bool); MOST_LITERALS],
    len: usize,
}

impl<'a> Assumption<'a> {
    pub fn new(graph: &'a Graph, mask: Id, set: bool) -> Self {
        let (mut literals, mut len) = ([(mask, set); MOST_LITERALS], 1);
        for at in 0..MOST_LITERALS {
            let (mask, set) = literals[at];
            let implied: &[_] = match (graph.gate(mask), set) {
                _ if at >= len => break,
                (Gate::Op(Opcode::Xor, [a, ONES, _]), _) => &[(a, !set)],
                (Gate::Op(Opcode::And, [a, b, _]), true) => &[(a, true), (b, true)],
                (Gate::Op(Opcode::AndNot, [a, b, _]), true) => &[(a, false), (b, true)],
                (Gate::Op(Opcode::Or, [a, b, _]), false) => &[(a, false), (b, false)],
                _ => &[],
            };
            for &literal in
                implied.iter().filter(|it| graph.is_mask(it.0)).take(MOST_LITERALS - len)
            {
                (literals[len], len) = (literal, len + 1);
            }
        }
        Self { graph, literals, len }
    }

    /// Whether a mask is then set, if that follows.
    fn decide(&self, mask: Id, depth: usize) -> Option<bool> {
        let literals = &self.literals[..self.len];
        if let Some(literal) = literals.iter().find(|it| it.0 == mask) {
            return Some(literal.1);
        }
        if let Some(Cases { of, set }) = self.graph.cases(mask) {
            let possible = literals.iter().fold(!0, |possible, &(known, is_set)| {
                let cases = self.graph.cases(known).filter(|it| it.of == of);
                possible & cases.map_or(!0, |it| if is_set { it.set } else { !it.set })
            });
            if possible & set == 0 || possible & !set == 0 {
                return Some(possible & set != 0);
            }
        }
        let (Gate::Op(opcode, [a, b, _]), 1..) = (self.graph.gate(mask), depth) else {
            return None;
        };
        let operand = |id, flip: bool| self.decide(id, depth - 1).map(|it| it != flip);
        let both = |a: Option<bool>, b: &dyn Fn() -> Option<bool>| match a {
            Some(false) => Some(false),
            _ => b().filter(|&b| !b || a.is_some()),
        };
        match opcode {
            Opcode::Xor if b == ONES => operand(a, true),
            Opcode::And => both(operand(a, false), &|| operand(b, false)),
            Opcode::AndNot => both(operand(a, true), &|| operand(b, false)),
            Opcode::Or => both(operand(a, true), &|| operand(b, true)).map(|it| !it),
            _ => None,
        }
    }

    /// The earliest gate that is then sure to have the value of this one.
    pub fn resolve(&self, mut id: Id) -> Id {
        for _ in 0..LONGEST_CHAIN {
            if let Some(set) = self.graph.is_mask(id).then(|| self.decide(id, DEPTH)).flatten() {
                return if set { ONES } else { ZERO };
            }
            let chosen = |[select, then, otherwise]: [Id; 3]| {
                self.decide(select, DEPTH).map(|set| if set { then } else { otherwise })
            };
            match self.graph.as_muxes(id).find_map(chosen) {
                Some(arm) => id = arm,
                None => break,
            }
        }
        id
    }
}
