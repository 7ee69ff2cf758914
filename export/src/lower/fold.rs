//! Logic and arithmetic, simplified as they are built.

use num_bigint::BigUint;

use super::graph::{Graph, ones};
use crate::netlist::{Binary, NodeId, Op, Reduce};

impl Graph {
    /// Any operation, through the simplifications.
    pub fn build(&mut self, op: Op, width: usize) -> NodeId {
        match op {
            Op::Not(a) => self.not(a),
            Op::Reduce(op, a) => self.reduce(op, a),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Mux { select, then, otherwise } => self.mux(select, then, otherwise),
            Op::Slice { of, low } => self.slice(of, low, width),
            Op::Concat(parts) => self.concat(&parts),
            source => self.add(source, width),
        }
    }

    pub fn not(&mut self, a: NodeId) -> NodeId {
        let width = self.width(a);
        match (self.op(a), self.value(a)) {
            (&Op::Not(inner), _) => inner,
            (_, Some(value)) => self.constant(value ^ ones(width), width),
            _ => self.add(Op::Not(a), width),
        }
    }

    pub fn reduce(&mut self, op: Reduce, a: NodeId) -> NodeId {
        let a = if op == Reduce::All { a } else { self.trim(a) };
        match (op, self.value(a)) {
            (Reduce::Any, Some(_)) => self.bit(!self.is_zero(a)),
            (Reduce::All, Some(_)) => self.bit(self.is_ones(a)),
            (Reduce::Parity, Some(value)) => self.bit(value.count_ones() % 2 == 1),
            _ if self.width(a) == 1 => a,
            _ => self.add(Op::Reduce(op, a), 1),
        }
    }

    fn trim(&mut self, a: NodeId) -> NodeId {
        self.resize(a, self.significant(a))
    }

    pub fn binary(&mut self, op: Binary, a: NodeId, b: NodeId) -> NodeId {
        use Binary::*;
        let width = match op {
            Eq | Lt | LtSigned => 1,
            Mul => self.width(a) + self.width(b),
            _ => self.width(a),
        };
        if matches!(op, Shl | Shr) {
            return self.shift(op, a, b);
        }
        if let (Some(x), Some(y)) = (self.value(a), self.value(b)) {
            return self.constant(evaluate(op, x, y, self.width(a)), width);
        }
        let commutes = matches!(op, And | Or | Xor | Add | Mul | Eq);
        let (a, b) = if commutes && self.is_constant(a) { (b, a) } else { (a, b) };
        let simpler = match op {
            And | Or | Xor => self.bitwise(op, a, b),
            Add | Sub if self.is_zero(b) => Some(a),
            Sub if a == b => Some(self.zero(width)),
            Add => self.narrow_sum(a, b),
            Mul => self.narrow_product(a, b),
            Eq | Lt | LtSigned if a == b => Some(self.bit(op == Eq)),
            Eq | Lt => self.narrow_comparison(op, a, b),
            _ => None,
        };
        simpler
            .or_else(|| self.existing(Op::Binary(op, b, a), width).filter(|_| commutes))
            .unwrap_or_else(|| self.add(Op::Binary(op, a, b), width))
    }

    fn bitwise(&mut self, op: Binary, a: NodeId, b: NodeId) -> Option<NodeId> {
        match op {
            Binary::And if self.is_zero(b) => return Some(b),
            Binary::And if self.is_ones(b) || a == b => return Some(a),
            Binary::Or if self.is_ones(b) || a == b => return Some(b),
            Binary::Or | Binary::Xor if self.is_zero(b) => return Some(a),
            Binary::Xor if self.is_ones(b) => return Some(self.not(a)),
            Binary::Xor if a == b => return Some(self.zero(self.width(a))),
            _ => {}
        }
        // `high << 8 | low` is how the dialect concatenates.
        let segments = self.segments(a, b);
        let plain = |id| self.is_zero(id) || self.is_ones(id);
        if segments.is_empty() || !segments.iter().all(|&(x, y)| plain(x) || plain(y)) {
            return None;
        }
        let parts: Vec<_> = segments.into_iter().map(|(x, y)| self.binary(op, x, y)).collect();
        Some(self.concat(&parts))
    }

    fn narrow_sum(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (width, needed) = (self.width(a), self.significant(a).max(self.significant(b)) + 1);
        (needed < width).then(|| {
            let [a, b] = [a, b].map(|id| self.resize(id, needed));
            let sum = self.binary(Binary::Add, a, b);
            self.resize(sum, width)
        })
    }

    fn narrow_product(&mut self, a: NodeId, b: NodeId) -> Option<NodeId> {
        let width = self.width(a) + self.width(b);
        if let Some(factor) = self.value(b).filter(|factor| factor.count_ones() <= 1) {
            let wide = self.resize(a, width);
            return Some(self.shift_left(wide, factor.trailing_zeros().map_or(width, |n| n as _)));
        }
        let (x, y) = (self.trim(a), self.trim(b));
        ((x, y) != (a, b)).then(|| {
            let product = self.binary(Binary::Mul, x, y);
            self.resize(product, width)
        })
    }

    fn narrow_comparison(&mut self, op: Binary, a: NodeId, b: NodeId) -> Option<NodeId> {
        let (left, right) = (self.significant(a), self.significant(b));
        if self.is_constant(b) && right > left {
            return Some(self.bit(op == Binary::Lt));
        }
        if op == Binary::Lt && (self.is_zero(b) || self.value(a).is_some_and(|a| a >= ones(right)))
        {
            return Some(self.bit(false));
        }
        if left.max(right) < self.width(a) {
            let [a, b] = [a, b].map(|id| self.resize(id, left.max(right)));
            return Some(self.binary(op, a, b));
        }
        (op == Binary::Eq && self.width(a) == 1 && self.is_constant(b))
            .then(|| if self.is_zero(b) { self.not(a) } else { a })
    }

    fn shift(&mut self, op: Binary, a: NodeId, amount: NodeId) -> NodeId {
        let width = self.width(a);
        match self.value(amount).map(|amount| usize::try_from(amount).unwrap_or(width)) {
            Some(amount) if op == Binary::Shl => self.shift_left(a, amount),
            Some(amount) => self.window(a, amount, width),
            None if self.is_zero(a) => a,
            None => {
                let amount = self.trim(amount);
                self.add(Op::Binary(op, a, amount), width)
            }
        }
    }

    fn shift_left(&mut self, a: NodeId, amount: usize) -> NodeId {
        let width = self.width(a);
        match amount {
            0 => a,
            _ if amount >= width => self.zero(width),
            _ => {
                let parts = [self.zero(amount), self.slice(a, 0, width - amount)];
                self.concat(&parts)
            }
        }
    }

    pub fn mux(&mut self, select: NodeId, then: NodeId, otherwise: NodeId) -> NodeId {
        let arm = |id, taken: bool| match *self.op(id) {
            Op::Mux { select: s, then, otherwise } if s == select => {
                [otherwise, then][usize::from(taken)]
            }
            _ => id,
        };
        let (then, otherwise) = (arm(then, true), arm(otherwise, false));
        if then == otherwise || self.is_ones(select) {
            return then;
        }
        if self.is_zero(select) {
            return otherwise;
        }
        let simpler = match self.width(then) {
            1 => self.mux_as_gate(select, then, otherwise),
            _ => self.mux_of_what_differs(select, then, otherwise),
        };
        simpler.unwrap_or_else(|| self.add(Op::Mux { select, then, otherwise }, self.width(then)))
    }

    fn mux_as_gate(&mut self, select: NodeId, then: NodeId, otherwise: NodeId) -> Option<NodeId> {
        let (when, fixed, other) = match (self.is_constant(then), self.is_constant(otherwise)) {
            (true, _) => (select, then, otherwise),
            (_, true) => (self.not(select), otherwise, then),
            _ => return None,
        };
        // The setting and clearing of a flag stay recognisable as such.
        if matches!(self.op(other), Op::Register(_) | Op::Mux { .. }) {
            return None;
        }
        Some(if self.is_zero(fixed) {
            let unless = self.not(when);
            self.binary(Binary::And, unless, other)
        } else {
            self.binary(Binary::Or, when, other)
        })
    }

    /// Leaves out the bits that both arms share, as after `replace_bit` under an `if`.
    fn mux_of_what_differs(&mut self, select: NodeId, a: NodeId, b: NodeId) -> Option<NodeId> {
        let segments = self.segments(a, b);
        if segments.iter().all(|(x, y)| x != y) {
            return None;
        }
        let mut parts = vec![];
        for run in segments.chunk_by(|p, q| (p.0 == p.1) == (q.0 == q.1)) {
            let (then, otherwise): (Vec<_>, Vec<_>) = run.iter().copied().unzip();
            let (then, otherwise) = (self.concat(&then), self.concat(&otherwise));
            parts.push(self.mux(select, then, otherwise));
        }
        Some(self.concat(&parts))
    }
}

/// An operation other than a shift, on constants of `width` bits, before wrapping.
fn evaluate(op: Binary, a: BigUint, b: BigUint, width: usize) -> BigUint {
    let sign = BigUint::from(1u8) << (width - 1);
    match op {
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Add => a + b,
        Binary::Sub => a + (sign << 1) - b,
        Binary::Mul => a * b,
        Binary::Eq => (a == b).into(),
        Binary::Lt => (a < b).into(),
        Binary::LtSigned => ((a ^ &sign) < (b ^ &sign)).into(),
        Binary::Shl | Binary::Shr => unreachable!("a shift by a constant only moves bits"),
    }
}
