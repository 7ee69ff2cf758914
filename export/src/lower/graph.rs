//! A hash-consed graph under construction, and the operations that only move bits.

use num_bigint::BigUint;
use rustc_hash::FxHashMap;

use crate::netlist::{Node, NodeId, Op};

#[derive(Default)]
pub(super) struct Graph {
    pub nodes: Vec<Node>,
    known: FxHashMap<Node, NodeId>,
}

/// The number whose low `width` bits are set.
pub(super) fn ones(width: usize) -> BigUint {
    (BigUint::from(1u8) << width) - 1u8
}

pub(super) fn from_words(words: &[u64]) -> BigUint {
    BigUint::new(words.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]).collect())
}

impl Graph {
    /// Adds a node as it is.
    pub fn add(&mut self, op: Op, width: usize) -> NodeId {
        *self.known.entry(Node { op, width }).or_insert_with_key(|node| {
            self.nodes.push(node.clone());
            NodeId(self.nodes.len() as u32 - 1)
        })
    }

    pub fn existing(&self, op: Op, width: usize) -> Option<NodeId> {
        self.known.get(&Node { op, width }).copied()
    }

    pub fn op(&self, id: NodeId) -> &Op {
        &self.nodes[id.index()].op
    }

    pub fn width(&self, id: NodeId) -> usize {
        self.nodes[id.index()].width
    }

    /// The low `width` bits of a number.
    pub fn constant(&mut self, value: BigUint, width: usize) -> NodeId {
        let mut words = (value & ones(width)).to_u64_digits();
        words.resize(width.div_ceil(64), 0);
        self.add(Op::Const(words), width)
    }

    pub fn zero(&mut self, width: usize) -> NodeId {
        self.add(Op::Const(vec![0; width.div_ceil(64)]), width)
    }

    pub fn bit(&mut self, value: bool) -> NodeId {
        self.add(Op::Const(vec![value.into()]), 1)
    }

    pub fn value(&self, id: NodeId) -> Option<BigUint> {
        match self.op(id) {
            Op::Const(words) => Some(from_words(words)),
            _ => None,
        }
    }

    pub fn is_constant(&self, id: NodeId) -> bool {
        matches!(self.op(id), Op::Const(_))
    }

    pub fn is_zero(&self, id: NodeId) -> bool {
        matches!(self.op(id), Op::Const(words) if words.iter().all(|&word| word == 0))
    }

    pub fn is_ones(&self, id: NodeId) -> bool {
        matches!(self.op(id), Op::Const(words)
            if words.iter().map(|word| word.count_ones() as usize).sum::<usize>() == self.width(id))
    }

    /// The width without the high bits that are always zero; at least 1.
    pub fn significant(&self, id: NodeId) -> usize {
        let top = *self.parts(id).last().expect("a node has bits");
        let spare = self.value(top).map_or(0, |value| self.width(top) - value.bits() as usize);
        (self.width(id) - spare).max(1)
    }

    fn parts(&self, id: NodeId) -> Vec<NodeId> {
        match self.op(id) {
            Op::Concat(parts) => parts.clone(),
            _ => vec![id],
        }
    }

    /// `width` bits from `low` up, all within the operand.
    pub fn slice(&mut self, of: NodeId, low: usize, width: usize) -> NodeId {
        debug_assert!(width > 0 && low + width <= self.width(of));
        if width == self.width(of) {
            return of;
        }
        match self.op(of) {
            Op::Const(words) => self.constant(from_words(words) >> low, width),
            &Op::Slice { of, low: base } => self.slice(of, base + low, width),
            Op::Concat(parts) => {
                let (mut start, mut taken) = (0, vec![]);
                for part in parts.clone() {
                    let end = start + self.width(part);
                    let (from, to) = (start.max(low), end.min(low + width));
                    if from < to {
                        taken.push(self.slice(part, from - start, to - from));
                    }
                    start = end;
                }
                self.concat(&taken)
            }
            _ => self.add(Op::Slice { of, low }, width),
        }
    }

    /// `width` bits from `low` up, with zeros past the operand's end.
    pub fn window(&mut self, of: NodeId, low: usize, width: usize) -> NodeId {
        match self.width(of).saturating_sub(low) {
            0 => self.zero(width),
            there if there >= width => self.slice(of, low, width),
            there => {
                let parts = [self.slice(of, low, there), self.zero(width - there)];
                self.concat(&parts)
            }
        }
    }

    pub fn resize(&mut self, of: NodeId, width: usize) -> NodeId {
        self.window(of, 0, width)
    }

    /// One or more values side by side, the first lowest.
    pub fn concat(&mut self, parts: &[NodeId]) -> NodeId {
        let mut flat: Vec<NodeId> = vec![];
        for part in parts.iter().flat_map(|&part| self.parts(part)).collect::<Vec<_>>() {
            match flat.last().and_then(|&last| self.fuse(last, part)) {
                Some(fused) => *flat.last_mut().expect("just seen") = fused,
                None => flat.push(part),
            }
        }
        let width = flat.iter().map(|&part| self.width(part)).sum();
        if let [only] = flat[..] { only } else { self.add(Op::Concat(flat), width) }
    }

    /// Two neighbours as one node, if both are constants or they continue one slice.
    fn fuse(&mut self, lower: NodeId, upper: NodeId) -> Option<NodeId> {
        let (split, width) = (self.width(lower), self.width(lower) + self.width(upper));
        match (self.op(lower), self.op(upper)) {
            (Op::Const(a), Op::Const(b)) => {
                Some(self.constant(from_words(a) | from_words(b) << split, width))
            }
            (&Op::Slice { of, low }, &Op::Slice { of: other, low: next })
                if of == other && next == low + split =>
            {
                Some(self.slice(of, low, width))
            }
            _ => None,
        }
    }

    /// Two values of one width, cut wherever either is concatenated. Empty if neither is.
    pub fn segments(&mut self, a: NodeId, b: NodeId) -> Vec<(NodeId, NodeId)> {
        let mut cuts = vec![0];
        for id in [a, b] {
            let mut end = 0;
            cuts.extend(self.parts(id).into_iter().map(|part| {
                end += self.width(part);
                end
            }));
        }
        cuts.sort_unstable();
        cuts.dedup();
        if cuts.len() == 2 {
            return vec![];
        }
        let [a, b] = [a, b].map(|id| self.cut(id, &cuts));
        a.into_iter().zip(b).collect()
    }

    /// The pieces between `cuts`, which include the ends of all the node's parts.
    fn cut(&mut self, id: NodeId, cuts: &[usize]) -> Vec<NodeId> {
        let (parts, mut part, mut start) = (self.parts(id), 0, 0);
        let piece = |span: &[usize]| {
            if span[0] == start + self.width(parts[part]) {
                (part, start) = (part + 1, span[0]);
            }
            self.slice(parts[part], span[0] - start, span[1] - span[0])
        };
        cuts.windows(2).map(piece).collect()
    }
}
