//! An and-inverter graph with latches.

use std::ops::Not;

use rustc_hash::FxHashMap;

use crate::netlist::Binary;

/// A gate's value or its opposite: twice the gate's index, plus one if inverted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Literal(u32);

pub(super) const LOW: Literal = Literal(0);
pub(super) const HIGH: Literal = Literal(1);

impl Literal {
    pub fn gate(self) -> usize {
        self.0 as usize / 2
    }

    pub fn is_inverted(self) -> bool {
        self.0 & 1 == 1
    }

    /// Its level, if [`Graph::levels`] has found that it has only one.
    pub fn level(self, levels: &[Option<bool>]) -> Option<bool> {
        levels[self.gate()].map(|level| level != self.is_inverted())
    }

    pub fn inverted_if(self, invert: bool) -> Self {
        Self(self.0 ^ u32::from(invert))
    }
}

impl From<bool> for Literal {
    fn from(level: bool) -> Self {
        LOW.inverted_if(level)
    }
}

impl Not for Literal {
    type Output = Self;
    fn not(self) -> Self {
        self.inverted_if(true)
    }
}

#[derive(Clone, Copy)]
enum Gate {
    Low,
    Input,
    /// Starts low, and takes this value at each step.
    Latch(Literal),
    /// The operands come earlier.
    And(Literal, Literal),
}

pub(super) struct Graph {
    gates: Vec<Gate>,
    known: FxHashMap<(Literal, Literal), Literal>,
    unknown: FxHashMap<(Binary, [Vec<Literal>; 2]), Vec<Literal>>,
}

impl Graph {
    pub fn new() -> Self {
        Self { gates: vec![Gate::Low], known: FxHashMap::default(), unknown: FxHashMap::default() }
    }

    fn add(&mut self, gate: Gate) -> Literal {
        self.gates.push(gate);
        Literal(2 * (self.gates.len() as u32 - 1))
    }

    pub fn input(&mut self) -> Literal {
        self.add(Gate::Input)
    }

    /// New inputs that stand for an operation's result, unless it has been asked for before.
    pub fn unknown(
        &mut self,
        kind: Binary,
        operands: [&[Literal]; 2],
        width: usize,
    ) -> Vec<Literal> {
        let key = (kind, operands.map(<[_]>::to_vec));
        let known = self.unknown.remove(&key);
        let result = known.unwrap_or_else(|| (0..width).map(|_| self.input()).collect());
        self.unknown.insert(key, result.clone());
        result
    }

    /// A latch that starts at `first`. [`Self::connect`] gives it its next value.
    pub fn latch(&mut self, first: bool) -> Literal {
        self.add(Gate::Latch(LOW)).inverted_if(first)
    }

    pub fn connect(&mut self, latch: Literal, next: Literal) {
        self.gates[latch.gate()] = Gate::Latch(next.inverted_if(latch.is_inverted()));
    }

    /// The same value from a gate of its own, which nothing simplifies away.
    pub fn buffer(&mut self, of: Literal) -> Literal {
        if of.gate() == 0 { of } else { self.add(Gate::And(HIGH, of)) }
    }

    pub fn and(&mut self, a: Literal, b: Literal) -> Literal {
        let (a, b) = (a.min(b), a.max(b));
        if a == LOW || a == !b {
            LOW
        } else if a == HIGH || a == b {
            b
        } else if let Some(&known) = self.known.get(&(a, b)) {
            known
        } else {
            let gate = self.add(Gate::And(a, b));
            self.known.insert((a, b), gate);
            gate
        }
    }

    pub fn or(&mut self, a: Literal, b: Literal) -> Literal {
        !self.and(!a, !b)
    }

    pub fn xor(&mut self, a: Literal, b: Literal) -> Literal {
        self.mux(a.min(b), !a.max(b), a.max(b))
    }

    pub fn mux(&mut self, select: Literal, then: Literal, otherwise: Literal) -> Literal {
        if then == otherwise {
            return then;
        }
        let (then, otherwise) = (self.and(select, then), self.and(!select, otherwise));
        self.or(then, otherwise)
    }

    pub fn any(&mut self, bits: impl IntoIterator<Item = Literal>) -> Literal {
        bits.into_iter().fold(LOW, |any, bit| self.or(any, bit))
    }

    /// The level of each gate that has only one. Latches count as low until something can raise them.
    pub fn levels(&self) -> Vec<Option<bool>> {
        let first = |gate: &Gate| (!matches!(gate, Gate::Input)).then_some(false);
        let mut levels: Vec<_> = self.gates.iter().map(first).collect();
        let (mut latches, mut ands) = (vec![], vec![]);
        for (index, &gate) in self.gates.iter().enumerate() {
            match gate {
                Gate::Latch(next) => latches.push((index, next)),
                Gate::And(a, b) => ands.push((index, a, b)),
                Gate::Low | Gate::Input => {}
            }
        }
        // What is unknown stays so, and need not be looked at again.
        loop {
            ands.retain(|&(index, a, b)| {
                levels[index] = match (a.level(&levels), b.level(&levels)) {
                    (Some(false), _) | (_, Some(false)) => Some(false),
                    (a, b) => a.and(b),
                };
                levels[index].is_some()
            });
            let (low, raised): (Vec<_>, Vec<_>) =
                latches.into_iter().partition(|&(_, next)| next.level(&levels) == Some(false));
            if raised.is_empty() {
                return levels;
            }
            raised.into_iter().for_each(|(index, _)| levels[index] = None);
            latches = low;
        }
    }

    /// Which gates `roots` depend on, now or later. No way leads through one that `is_cut`.
    pub fn cone(&self, roots: &[Literal], is_cut: impl Fn(usize) -> bool) -> Vec<bool> {
        let (mut reached, mut pending) = (vec![false; self.gates.len()], roots.to_vec());
        while let Some(literal) = pending.pop() {
            let gate = literal.gate();
            if !is_cut(gate) && !std::mem::replace(&mut reached[gate], true) {
                match self.gates[gate] {
                    Gate::Latch(next) => pending.push(next),
                    Gate::And(a, b) => pending.extend([a, b]),
                    Gate::Low | Gate::Input => {}
                }
            }
        }
        reached
    }

    /// The cone of `output` in the binary AIGER format, without its constant gates, and the number
    /// of its and gates. There is none if the output stays low.
    pub fn aiger(&self, output: Literal) -> Option<(Vec<u8>, usize)> {
        let levels = self.levels();
        if output.level(&levels) == Some(false) {
            return None;
        }
        let reached = self.cone(&[output], |gate| levels[gate].is_some());
        let (mut inputs, mut latches, mut ands) = (vec![], vec![], vec![]);
        for (index, gate) in self.gates.iter().enumerate().filter(|(index, _)| reached[*index]) {
            match gate {
                Gate::Low => {}
                Gate::Input => inputs.push(index),
                Gate::Latch(_) => latches.push(index),
                Gate::And(..) => ands.push(index),
            }
        }
        let mut numbers = vec![0; self.gates.len()];
        for (number, &gate) in (1..).zip(inputs.iter().chain(&latches).chain(&ands)) {
            numbers[gate] = 2 * number;
        }
        let code = |literal: Literal| {
            let varying = numbers[literal.gate()] + u32::from(literal.is_inverted());
            literal.level(&levels).map_or(varying, u32::from)
        };
        let (i, l, a) = (inputs.len(), latches.len(), ands.len());
        let mut text = format!("aig {} {i} {l} 1 {a}\n", i + l + a);
        let mut deltas = vec![];
        for &gate in latches.iter().chain(&ands) {
            match self.gates[gate] {
                Gate::Latch(next) => text += &format!("{}\n", code(next)),
                Gate::And(a, b) => {
                    let (low, high) = (code(a).min(code(b)), code(a).max(code(b)));
                    push_number(&mut deltas, numbers[gate] - high);
                    push_number(&mut deltas, high - low);
                }
                Gate::Low | Gate::Input => {}
            }
        }
        text += &format!("{}\n", code(output));
        Some(([text.into_bytes(), deltas].concat(), a))
    }
}

/// Seven bits a byte, the lowest first, with the top bit set in all bytes but the last.
fn push_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}
