//! The values of expressions, and their conversions.

use std::sync::LazyLock;

use num_bigint::{BigInt, BigUint};
use tesla_hdl::reflect::Shape;

use super::graph::{Graph, from_words, ones};
use crate::netlist::{Binary, Leaf, NodeId, leaves};

/// The most bits of a number in a `let`.
const WIDEST_VARIABLE: usize = 4096;

/// What went wrong, as the rest of a sentence about a signal.
pub(super) type Outcome<T> = Result<T, String>;

#[derive(Clone)]
pub(super) enum Value<'a> {
    /// A literal or loop variable, which takes the width of its context.
    Int(i128),
    /// `Bits`, `Signed` or `bool`.
    Number { node: NodeId, signed: bool },
    /// An enum, a struct, an array or a clock.
    Typed(&'a Shape, Vec<NodeId>),
}

impl<'a> Value<'a> {
    pub fn unsigned(node: NodeId) -> Self {
        Self::Number { node, signed: false }
    }

    /// The value of a statement.
    pub const UNIT: Self = Self::Int(0);

    pub fn of(shape: &'a Shape, nodes: Vec<NodeId>) -> Self {
        match shape {
            Shape::Bits(0) | Shape::Signed(0) => Self::Int(0),
            Shape::Bits(_) => Self::unsigned(nodes[0]),
            Shape::Signed(_) => Self::Number { node: nodes[0], signed: true },
            _ => Self::Typed(shape, nodes),
        }
    }
}

pub(super) fn leaf_count(shape: &Shape) -> usize {
    match shape {
        Shape::Clock(_) => 2,
        Shape::Struct { fields, .. } => fields.iter().map(|f| leaf_count(&f.shape)).sum(),
        Shape::Array { item, len } => leaf_count(item) * len,
        _ => usize::from(shape.width() > 0),
    }
}

/// A struct's fields or an array's items: each one's name, first leaf and shape.
pub(super) fn parts(shape: &Shape) -> Vec<(&'static str, usize, &Shape)> {
    let named: Vec<(_, &Shape)> = match shape {
        Shape::Clock(_) => vec![("level", &Shape::Bits(1)), ("reset", &Shape::Bits(1))],
        Shape::Struct { fields, .. } => fields.iter().map(|f| (f.name, &f.shape)).collect(),
        Shape::Array { item, len } => vec![("", item); *len],
        _ => vec![],
    };
    let mut end = 0;
    let place = |(name, shape)| {
        let leaf = end;
        end += leaf_count(shape);
        (name, leaf, shape)
    };
    named.into_iter().map(place).collect()
}

impl Graph {
    /// The leaves of a value given as words.
    pub fn constant_leaves(&mut self, shape: &Shape, words: &[u64]) -> Vec<NodeId> {
        let value = from_words(words);
        leaves(shape).iter().map(|l| self.constant(&value >> l.offset, l.shape.width())).collect()
    }

    /// A literal at the width of its context. rust-hdl panics if it does not fit.
    pub fn literal(&mut self, value: i128, width: usize, signed: bool) -> Outcome<NodeId> {
        let fits = if value < 0 { signed } else { BigUint::from(value as u128) <= ones(width) };
        if !fits {
            return Err(format!("uses the number {value}, which does not fit in {width} bits"));
        }
        Ok(self.constant((BigInt::from(value) & BigInt::from(ones(width))).into_parts().1, width))
    }

    /// A value as one node. A bare integer is a `u64`.
    pub fn number(&mut self, value: &Value) -> Outcome<NodeId> {
        match *value {
            Value::Int(value) => self.literal(value, 64, true),
            Value::Number { node, .. } => Ok(node),
            Value::Typed(Shape::Enum { .. }, ref nodes) => Ok(nodes[0]),
            Value::Typed(..) => Err("uses a struct or an array as a number".into()),
        }
    }

    /// A value's own shape, and its leaves. A bare integer is a `u64`.
    pub fn shaped<'a>(&mut self, value: Value<'a>) -> Outcome<(&'a Shape, Vec<NodeId>)> {
        static NUMBERS: LazyLock<Vec<[Shape; 2]>> = LazyLock::new(|| {
            (0..=WIDEST_VARIABLE).map(|n| [Shape::Bits(n), Shape::Signed(n)]).collect()
        });
        if let Value::Typed(shape, nodes) = value {
            return Ok((shape, nodes));
        }
        let (node, signed) =
            (self.number(&value)?, matches!(value, Value::Number { signed: true, .. }));
        let shapes =
            NUMBERS.get(self.width(node)).ok_or(format!("has more than {WIDEST_VARIABLE} bits"))?;
        Ok((&shapes[usize::from(signed)], vec![node]))
    }

    /// The leaves of a value where a `shape` is expected.
    pub fn coerce(&mut self, value: Value, shape: &Shape) -> Outcome<Vec<NodeId>> {
        Ok(match (value, shape) {
            (Value::Typed(given, nodes), _) if std::ptr::eq(given, shape) || given == shape => {
                nodes
            }
            (_, Shape::Bits(0) | Shape::Signed(0)) => vec![],
            (Value::Int(value), Shape::Bits(width)) => vec![self.literal(value, *width, false)?],
            (Value::Int(value), Shape::Signed(width)) => vec![self.literal(value, *width, true)?],
            (Value::Number { node, .. }, Shape::Bits(width) | Shape::Signed(width)) => {
                vec![self.resize(node, *width)]
            }
            (Value::Int(_), _) if shape.width() == 0 => vec![],
            _ => {
                return Err("converts between types with `into`, whose code lowering cannot see; \
                            use `cast` or an `#[hdl_fn]`"
                    .into());
            }
        })
    }

    /// The same bits as the leaves of another shape. As in `Wire::load`, a code that an enum lacks
    /// becomes that leaf's default.
    pub fn reinterpret(
        &mut self,
        value: Value,
        shape: &Shape,
        defaults: &[NodeId],
    ) -> Outcome<Vec<NodeId>> {
        let whole = match value {
            Value::Typed(given, nodes) if given != shape && !nodes.is_empty() => {
                self.concat(&nodes)
            }
            Value::Number { node, .. } => node,
            _ => return self.coerce(value, shape),
        };
        let cut = |(leaf, &default): (Leaf, _)| {
            let bits = self.window(whole, leaf.offset, leaf.shape.width());
            let Shape::Enum { variants, .. } = leaf.shape else { return bits };
            let named = self.is_among(bits, variants.iter().map(|variant| variant.1).collect());
            self.mux(named, bits, default)
        };
        Ok(leaves(shape).into_iter().zip(defaults).map(cut).collect())
    }

    fn is_among(&mut self, code: NodeId, mut codes: Vec<u64>) -> NodeId {
        codes.sort_unstable();
        let mut found = self.bit(false);
        for run in codes.chunk_by(|a, b| a + 1 == *b) {
            let [first, last] =
                [run[0], run[run.len() - 1]].map(|end| self.constant(end.into(), self.width(code)));
            let (below, above) =
                (self.binary(Binary::Lt, code, first), self.binary(Binary::Lt, last, code));
            let (from, to) = (self.not(below), self.not(above));
            let within = self.binary(Binary::And, from, to);
            found = self.binary(Binary::Or, found, within);
        }
        found
    }
}
