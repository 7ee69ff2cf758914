//! Operations.

/// The place of a [`Node`] in its module's `nodes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) u32);

impl NodeId {
    /// The index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One value. No two nodes of a module are equal, and constants are folded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    /// How it is computed.
    pub op: Op,
    /// Its number of bits: at least 1, and possibly more than 64.
    pub width: usize,
}

/// How a node gets its value. Values are unsigned, and arithmetic wraps at the node's width.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant, in `width.div_ceil(64)` words.
    Const(Vec<u64>),
    /// The module's input pin of this index.
    Input(usize),
    /// The present value of the module's register of this index.
    Register(usize),
    /// One leaf of the entry that a memory read last. This is state, like a register.
    ReadData {
        /// An index into the module's `memories`.
        memory: usize,
        /// Which leaf of the entry.
        leaf: usize,
    },
    /// An output pin of an instance.
    Output {
        /// An index into the module's `instances`.
        instance: usize,
        /// An index into the `outputs` of that instance and of its module.
        pin: usize,
    },
    /// Every bit inverted.
    Not(NodeId),
    /// One bit from all the operand's bits.
    Reduce(Reduce, NodeId),
    /// An operation on a left and a right operand.
    Binary(Binary, NodeId, NodeId),
    /// A choice between two values of the node's width.
    Mux {
        /// One bit.
        select: NodeId,
        /// The value if it is set.
        then: NodeId,
        /// The value if it is clear.
        otherwise: NodeId,
    },
    /// Some adjacent bits, all within the operand.
    Slice {
        /// The operand.
        of: NodeId,
        /// The lowest bit taken.
        low: usize,
    },
    /// Two or more values side by side, the first in the lowest bits. Zero extension and shifts by
    /// a constant take this form too.
    Concat(Vec<NodeId>),
}

/// The operations of [`Op::Reduce`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduce {
    /// Some bit is set.
    Any,
    /// Every bit is set.
    All,
    /// An odd number of bits are set.
    Parity,
}

/// The operations of [`Op::Binary`]. Unless noted, both operands have the node's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// The sum.
    Add,
    /// The difference.
    Sub,
    /// The whole product: the node's width is the sum of the operands' widths.
    Mul,
    /// A left shift. The amount has any width up to 64; shifting by the width or more gives zero.
    Shl,
    /// A right shift with zero fill. The amount is as for [`Self::Shl`].
    Shr,
    /// One bit: two operands of one width are equal.
    Eq,
    /// One bit: of two operands of one width, the left is less.
    Lt,
    /// As [`Self::Lt`], in two's complement.
    LtSigned,
}

impl Op {
    /// The nodes that this one is computed from. Constants, pins and state have none.
    pub fn operands(&self) -> impl Iterator<Item = NodeId> + '_ {
        let (few, many): ([Option<NodeId>; 3], &[NodeId]) = match *self {
            Self::Not(a) | Self::Reduce(_, a) | Self::Slice { of: a, .. } => {
                ([Some(a), None, None], &[])
            }
            Self::Binary(_, a, b) => ([Some(a), Some(b), None], &[]),
            Self::Mux { select, then, otherwise } => ([select, then, otherwise].map(Some), &[]),
            Self::Concat(ref parts) => ([None; 3], parts),
            _ => ([None; 3], &[]),
        };
        few.into_iter().flatten().chain(many.iter().copied())
    }

    /// The same, to be renumbered.
    pub(crate) fn operands_mut(&mut self) -> Vec<&mut NodeId> {
        match self {
            Self::Not(a) | Self::Reduce(_, a) | Self::Slice { of: a, .. } => vec![a],
            Self::Binary(_, a, b) => vec![a, b],
            Self::Mux { select, then, otherwise } => vec![select, then, otherwise],
            Self::Concat(parts) => parts.iter_mut().collect(),
            _ => vec![],
        }
    }
}
