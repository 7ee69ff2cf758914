//! Expressions, with the widths that Rust's types give them.

use num_bigint::BigInt;
use rust_hdl::prelude::ast::{VerilogExpression, VerilogLiteral, VerilogOp, VerilogOpUnary};
use tesla_hdl::reflect::{Direction, Shape};

use super::graph::{Graph, ones};
use super::path::{Place, Resolved, Root};
use super::statement::Run;
use super::value::{Outcome, Value, field, leaf_count};
use crate::netlist::{Binary, NodeId, Reduce};

impl<'a> Run<'a, '_, '_> {
    pub fn evaluate(&mut self, expression: &'a VerilogExpression) -> Outcome<Value<'a>> {
        use VerilogExpression as E;
        match expression {
            E::Signal(text) => self.named(text),
            E::Literal(literal) => Ok(self.draft.graph.parse(literal)),
            E::Paren(inner) => self.evaluate(inner),
            E::Signed(inner) | E::Unsigned(inner) => Ok(match self.evaluate(inner)? {
                Value::Number { node, .. } => {
                    Value::Number { node, signed: matches!(expression, E::Signed(_)) }
                }
                other => other,
            }),
            E::Cast(inner, width) => {
                let value = self.evaluate(inner)?;
                self.draft.graph.bits_of(value, *width, Value::Int(0))
            }
            E::Slice(inner, width, low) => {
                let (value, low) = (self.evaluate(inner)?, self.evaluate(low)?);
                self.draft.graph.bits_of(value, *width, low)
            }
            E::Index(inner, index) => {
                let (value, index) = (self.evaluate(inner)?, self.evaluate(index)?);
                let graph = &mut self.draft.graph;
                let node = graph.number(&value)?;
                let index = graph.position(&index, graph.width(node) - 1)?;
                let shifted = graph.binary(Binary::Shr, node, index);
                Ok(Value::unsigned(graph.slice(shifted, 0, 1)))
            }
            E::IndexReplace(inner, index, bit) => {
                let (value, index) = (self.evaluate(inner)?, self.evaluate(index)?);
                let bit = self.evaluate(bit)?;
                self.draft.graph.replace_bit(&value, &index, &bit).map(Value::unsigned)
            }
            E::Unary(op, inner) => {
                let value = self.evaluate(inner)?;
                self.draft.graph.unary(op, value)
            }
            E::Binary(left, op, right) => {
                let left = self.evaluate(left)?;
                // `i > 0 && self.v[i - 1].val()` must not look at item -1.
                let decided = match (op, &left) {
                    (VerilogOp::LogicalAnd, Value::Number { node, .. }) => {
                        self.draft.graph.is_zero(*node)
                    }
                    (VerilogOp::LogicalOr, Value::Number { node, .. }) => {
                        self.draft.graph.is_ones(*node)
                    }
                    _ => false,
                };
                if decided {
                    return Ok(left);
                }
                let right = self.evaluate(right)?;
                self.draft.graph.operate(left, op, right)
            }
        }
    }

    pub fn named(&mut self, text: &'a str) -> Outcome<Value<'a>> {
        Ok(match self.names.resolve(text)? {
            Resolved::Int(value) => Value::Int(value),
            Resolved::Place(place) => self.read(&place),
            Resolved::Foreign => Value::Variant(text),
        })
    }

    pub fn read(&mut self, place: &Place<'a>) -> Value<'a> {
        let leaves = place.leaf..place.leaf + leaf_count(place.shape);
        let nodes = match place.root {
            Root::Constant(shape, words) => {
                self.draft.graph.constant_leaves(shape, words)[leaves].to_vec()
            }
            // A block sees its own outputs and locals as assigned so far. Every other signal
            // shows the value of the last pass, which in the end is the settled one.
            Root::Signal { direction, of_child, first_wire, .. } => {
                let own = !of_child && direction != Direction::In;
                let wires = self.draft.wires[first_wire..][leaves].iter_mut();
                (wires.map(|wire| {
                    wire.was_read = true;
                    if own { wire.state.value } else { wire.settled }
                }))
                .collect()
            }
        };
        Value::of(place.shape, nodes)
    }
}

/// A literal's width and value. Its fields are private, but it prints as `32'h1f`.
pub(super) fn digits(literal: &VerilogLiteral) -> (usize, BigInt) {
    let text = format!("{literal:x}");
    let parsed = text.split_once("'h").and_then(|(width, digits)| {
        Some((width.parse().ok()?, BigInt::parse_bytes(digits.as_bytes(), 16)?))
    });
    parsed.expect("rust-hdl is pinned, and prints literals in this form")
}

impl Graph {
    fn parse<'a>(&mut self, literal: &VerilogLiteral) -> Value<'a> {
        let (width, value) = digits(literal);
        match i128::try_from(&value) {
            Ok(value) if width > 1 => Value::Int(value),
            _ => Value::unsigned(self.constant(value.into_parts().1, width)),
        }
    }

    /// A bit position. rust-hdl panics if it is past `last`.
    fn position(&mut self, position: &Value, last: usize) -> Outcome<NodeId> {
        let node = self.number(position)?;
        match self.value(node) {
            Some(bit) if bit > last.into() => {
                Err(format!("uses bit position {}, past the last, {last}", signed(position, bit)))
            }
            _ => Ok(node),
        }
    }

    /// `get_bits`, `bit_cast`, or a struct's field.
    fn bits_of<'a>(&mut self, of: Value<'a>, width: usize, low: Value) -> Outcome<Value<'a>> {
        match (&of, &low) {
            (Value::Typed(shape, nodes), &Value::Int(low)) => {
                let (leaf, shape) = field(shape, |_, at, bits| (at as i128, bits) == (low, width))
                    .ok_or("takes bits of a value that is no number; use a `Cast` cell")?;
                Ok(Value::of(shape, nodes[leaf..][..leaf_count(shape)].to_vec()))
            }
            _ if width == 0 => Ok(Value::Int(0)),
            (&Value::Int(value), Value::Int(0)) => {
                self.literal(value, width, false).map(Value::unsigned)
            }
            _ => {
                let signed = matches!(of, Value::Number { signed: true, .. });
                let node = self.number(&of)?;
                let low = self.position(&low, self.width(node))?;
                let shifted = self.binary(Binary::Shr, node, low);
                Ok(Value::Number { node: self.resize(shifted, width), signed })
            }
        }
    }

    fn replace_bit(&mut self, of: &Value, index: &Value, bit: &Value) -> Outcome<NodeId> {
        let (of, bit) = (self.number(of)?, self.number(bit)?);
        let width = self.width(of);
        let index = self.position(index, width - 1)?;
        if let Some(index) = self.value(index).and_then(|index| usize::try_from(index).ok()) {
            let mut parts = vec![];
            parts.extend((index > 0).then(|| self.slice(of, 0, index)));
            parts.push(self.resize(bit, 1));
            parts.extend((index + 1 < width).then(|| self.slice(of, index + 1, width - index - 1)));
            return Ok(self.concat(&parts));
        }
        let one = self.constant(1u8.into(), width);
        let mask = self.binary(Binary::Shl, one, index);
        let others = self.not(mask);
        let set = self.binary(Binary::Or, of, mask);
        let cleared = self.binary(Binary::And, of, others);
        let bit = self.resize(bit, 1);
        Ok(self.mux(bit, set, cleared))
    }

    fn unary<'a>(&mut self, op: &VerilogOpUnary, value: Value<'a>) -> Outcome<Value<'a>> {
        let node = self.number(&value)?;
        let signed = matches!(value, Value::Number { signed: true, .. });
        let reduce = match (op, value) {
            (_, Value::Typed(..)) => return Err(USER_OPERATOR.into()),
            (VerilogOpUnary::Not, Value::Int(value)) => {
                return Ok(Value::Int((!value as u64).into()));
            }
            (VerilogOpUnary::Neg, Value::Int(value)) => return Ok(Value::Int(-value)),
            (VerilogOpUnary::Not, _) => return Ok(Value::Number { node: self.not(node), signed }),
            (VerilogOpUnary::Neg, _) => {
                let zero = self.zero(self.width(node));
                return Ok(Value::Number { node: self.binary(Binary::Sub, zero, node), signed });
            }
            (VerilogOpUnary::All, _) => Reduce::All,
            (VerilogOpUnary::Any, _) => Reduce::Any,
            (VerilogOpUnary::Xor, _) => Reduce::Parity,
        };
        Ok(Value::unsigned(self.reduce(reduce, node)))
    }

    pub fn operate<'a>(&mut self, a: Value, op: &VerilogOp, b: Value) -> Outcome<Value<'a>> {
        use VerilogOp as V;
        let signed = [&a, &b].iter().any(|v| matches!(v, Value::Number { signed: true, .. }));
        let less = if signed { Binary::LtSigned } else { Binary::Lt };
        let (op, swap, invert) = match op {
            V::Add => (Binary::Add, false, false),
            V::Sub => (Binary::Sub, false, false),
            V::Mul => (Binary::Mul, false, false),
            V::LogicalAnd | V::BitAnd => (Binary::And, false, false),
            V::LogicalOr | V::BitOr => (Binary::Or, false, false),
            V::BitXor => (Binary::Xor, false, false),
            V::Shl => (Binary::Shl, false, false),
            V::Shr => (Binary::Shr, false, false),
            V::Eq => (Binary::Eq, false, false),
            V::Ne => (Binary::Eq, false, true),
            V::Lt => (less, false, false),
            V::Gt => (less, true, false),
            V::Le => (less, true, true),
            V::Ge => (less, false, true),
        };
        let (a, b) = if swap { (b, a) } else { (a, b) };
        if matches!(op, Binary::Eq | Binary::Lt | Binary::LtSigned) {
            let node = self.compare(op, a, b)?;
            return Ok(Value::unsigned(if invert { self.not(node) } else { node }));
        }
        let node = match (&a, op, &b) {
            (Value::Typed(..), ..) | (.., Value::Typed(..)) => return Err(USER_OPERATOR.into()),
            (&Value::Int(a), _, &Value::Int(b)) => {
                return integers(a, op, b).map(Value::Int).ok_or("overflows an integer".into());
            }
            (_, Binary::Shl | Binary::Shr, _) => {
                let (a, b) = (self.number(&a)?, self.number(&b)?);
                self.binary(op, a, b)
            }
            (_, Binary::Mul, _) if !signed => {
                let (a, b) = (self.number(&a)?, self.number(&b)?);
                self.binary(op, a, b)
            }
            _ => {
                let [a, b] = self.balance(a, b)?;
                if op == Binary::Mul { self.signed_product(a, b) } else { self.binary(op, a, b) }
            }
        };
        Ok(Value::Number { node, signed })
    }

    fn compare(&mut self, op: Binary, a: Value, b: Value) -> Outcome<NodeId> {
        let shape = match (&a, &b) {
            (Value::Int(a), Value::Int(b)) => {
                return Ok(self.bit(if op == Binary::Eq { a == b } else { a < b }));
            }
            (&Value::Typed(shape, _), _) | (_, &Value::Typed(shape, _)) => shape,
            _ => {
                let [a, b] = self.balance(a, b)?;
                return Ok(self.binary(op, a, b));
            }
        };
        if op != Binary::Eq && !matches!(shape, Shape::Enum { .. }) {
            return Err(USER_OPERATOR.into());
        }
        let mut all = self.bit(true);
        for (a, b) in self.coerce(a, shape)?.into_iter().zip(self.coerce(b, shape)?) {
            let leaf = self.binary(op, a, b);
            all = self.binary(Binary::And, all, leaf);
        }
        Ok(all)
    }

    /// Two operands at one width. Rust lets widths differ only for `usize` and `Bits + bool`.
    fn balance(&mut self, a: Value, b: Value) -> Outcome<[NodeId; 2]> {
        let shape = |value: &Value| match *value {
            Value::Number { node, signed: true } => Shape::Signed(self.width(node)),
            Value::Number { node, .. } => Shape::Bits(self.width(node)),
            _ => Shape::Bits(1),
        };
        let shape = std::cmp::max_by_key(shape(&a), shape(&b), Shape::width);
        Ok([self.coerce(a, &shape)?[0], self.coerce(b, &shape)?[0]])
    }

    fn signed_product(&mut self, a: NodeId, b: NodeId) -> NodeId {
        let width = self.width(a);
        let [a, b] = [a, b].map(|factor| {
            let sign = self.slice(factor, width - 1, 1);
            let (set, clear) = (self.constant(ones(width), width), self.zero(width));
            let extension = self.mux(sign, set, clear);
            self.concat(&[factor, extension])
        });
        let product = self.binary(Binary::Mul, a, b);
        self.resize(product, 2 * width)
    }
}

const USER_OPERATOR: &str =
    "applies an operator to a struct or an enum, and lowering cannot see that operator's code";

/// A position as its author would recognise it: `i - 1` may be negative.
fn signed(position: &Value, bits: num_bigint::BigUint) -> String {
    if let Value::Int(value) = position { value.to_string() } else { bits.to_string() }
}

fn integers(a: i128, op: Binary, b: i128) -> Option<i128> {
    match op {
        Binary::And => Some(a & b),
        Binary::Or => Some(a | b),
        Binary::Xor => Some(a ^ b),
        Binary::Add => a.checked_add(b),
        Binary::Sub => a.checked_sub(b),
        Binary::Mul => a.checked_mul(b),
        Binary::Shl => a.checked_mul(2i128.checked_pow(b.try_into().ok()?)?),
        Binary::Shr => a.checked_shr(b.try_into().ok()?),
        Binary::Eq | Binary::Lt | Binary::LtSigned => None,
    }
}
