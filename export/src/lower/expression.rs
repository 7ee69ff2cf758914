//! Operators and conversions, with the widths that Rust's types give them.

use tesla_hdl::describe::{Conversion, Operator};
use tesla_hdl::reflect::Shape;

use super::graph::{Graph, ones};
use super::value::{Outcome, Value, leaf_count, parts};
use crate::netlist::{Binary, NodeId, Reduce};

impl Graph {
    pub fn apply<'a>(&mut self, operator: Operator, operands: &[Value]) -> Outcome<Value<'a>> {
        match (operator, operands) {
            (_, [value]) => self.unary(operator, value),
            (Operator::Bit, [value, index]) => {
                self.bits_of(value, 1, index, 1).map(Value::unsigned)
            }
            (Operator::Replace, [value, low, bits]) => {
                self.replace(value, low, bits).map(Value::unsigned)
            }
            (_, [a, b]) => self.operate(a.clone(), operator, b.clone()),
            _ => Err(MALFORMED.into()),
        }
    }

    pub fn convert<'a>(
        &mut self,
        conversion: Conversion,
        operands: &[Value],
        to: &'a Shape,
    ) -> Outcome<Value<'a>> {
        let width = to.width();
        let nodes = match (conversion, operands) {
            _ if width == 0 => vec![],
            (Conversion::Into, &[Value::Number { node, .. }]) if self.width(node) > width => {
                return Err("converts to fewer bits with `into`; use `resize`".into());
            }
            (Conversion::Same | Conversion::Into, [value]) => self.coerce(value.clone(), to)?,
            (Conversion::Resize, [value]) => {
                let node = self.number(value)?;
                vec![self.resize(node, width)]
            }
            (Conversion::Bits, [value, low]) => vec![self.bits_of(value, width, low, 0)?],
            (Conversion::Product, [a, b]) => {
                let (a, b) = (self.number(a)?, self.number(b)?);
                let product = self.binary(Binary::Mul, a, b);
                vec![self.resize(product, width)]
            }
            (Conversion::Cast, [value, default]) => {
                let defaults = self.coerce(default.clone(), to)?;
                self.reinterpret(value.clone(), to, &defaults)?
            }
            (Conversion::Pack, _) => {
                let part = |(value, (_, _, shape)): (&Value, (_, _, &Shape))| {
                    self.coerce(value.clone(), shape)
                };
                operands.iter().zip(parts(to)).map(part).collect::<Outcome<Vec<_>>>()?.concat()
            }
            (Conversion::Mask, _) if operands.len() > width => {
                return Err(format!("makes a mask of {width} bits from {}", operands.len()));
            }
            (Conversion::Mask, _) => {
                let mut bits =
                    operands.iter().map(|bit| self.number(bit)).collect::<Outcome<Vec<_>>>()?;
                bits.push(self.zero(1));
                let mask = self.concat(&bits);
                vec![self.resize(mask, width)]
            }
            _ => vec![],
        };
        if nodes.len() == leaf_count(to) { Ok(Value::of(to, nodes)) } else { Err(MALFORMED.into()) }
    }

    /// The item of an array that a signal names.
    pub fn select_item<'a>(&mut self, array: &Value<'a>, index: NodeId) -> Outcome<Value<'a>> {
        let Value::Typed(Shape::Array { item, len }, nodes) = array else {
            return Err(MALFORMED.into());
        };
        let bits = self.significant(index);
        let Some(choices) = 1usize.checked_shl(bits as u32).filter(|choices| choices <= len) else {
            return Err(format!(
                "has an index of {bits} bits into {len} items; narrow it, or loop over them"
            ));
        };
        let size = leaf_count(item);
        let mut chosen = nodes[..size].to_vec();
        for at in 1..choices {
            let code = self.constant(at.into(), self.width(index));
            let select = self.binary(Binary::Eq, index, code);
            for (chosen, &node) in chosen.iter_mut().zip(&nodes[at * size..]) {
                *chosen = self.mux(select, node, *chosen);
            }
        }
        Ok(Value::of(item, chosen))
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

    /// `width` bits from `low` up, of which the first `within` must be there.
    fn bits_of(&mut self, of: &Value, width: usize, low: &Value, within: usize) -> Outcome<NodeId> {
        let node = self.number(of)?;
        let low = self.position(low, self.width(node) - within)?;
        let shifted = self.binary(Binary::Shr, node, low);
        Ok(self.resize(shifted, width))
    }

    fn replace(&mut self, of: &Value, low: &Value, bits: &Value) -> Outcome<NodeId> {
        let (of, bits) = (self.number(of)?, self.number(bits)?);
        let (width, size) = (self.width(of), self.width(bits));
        let low =
            self.position(low, width.checked_sub(size).ok_or("sets more bits than there are")?)?;
        if let Some(low) = self.value(low).and_then(|low| usize::try_from(low).ok()) {
            let mut parts = vec![];
            parts.extend((low > 0).then(|| self.slice(of, 0, low)));
            parts.push(bits);
            parts.extend(
                (low + size < width).then(|| self.slice(of, low + size, width - low - size)),
            );
            return Ok(self.concat(&parts));
        }
        let field = self.constant(ones(size), width);
        let mask = self.binary(Binary::Shl, field, low);
        let others = self.not(mask);
        let cleared = self.binary(Binary::And, of, others);
        if size == 1 {
            let set = self.binary(Binary::Or, of, mask);
            return Ok(self.mux(bits, set, cleared));
        }
        let bits = self.resize(bits, width);
        let placed = self.binary(Binary::Shl, bits, low);
        Ok(self.binary(Binary::Or, cleared, placed))
    }

    fn unary<'a>(&mut self, op: Operator, value: &Value) -> Outcome<Value<'a>> {
        let node = self.number(value)?;
        let signed = matches!(value, Value::Number { signed: true, .. });
        let reduce = match (op, value) {
            (_, Value::Typed(..)) => return Err(USER_OPERATOR.into()),
            (Operator::Not, &Value::Int(value)) => {
                return Ok(Value::Int((!value as u64).into()));
            }
            (Operator::Neg, &Value::Int(value)) => return Ok(Value::Int(-value)),
            (Operator::Not, _) => return Ok(Value::Number { node: self.not(node), signed }),
            (Operator::Neg, _) => {
                let zero = self.zero(self.width(node));
                return Ok(Value::Number { node: self.binary(Binary::Sub, zero, node), signed });
            }
            (Operator::All, _) => Reduce::All,
            (Operator::Any, _) => Reduce::Any,
            (_, _) => Reduce::Parity,
        };
        Ok(Value::unsigned(self.reduce(reduce, node)))
    }

    pub fn operate<'a>(&mut self, a: Value, op: Operator, b: Value) -> Outcome<Value<'a>> {
        use Operator as V;
        let signed = [&a, &b].iter().any(|v| matches!(v, Value::Number { signed: true, .. }));
        let less = if signed { Binary::LtSigned } else { Binary::Lt };
        let (op, swap, invert) = match op {
            V::Add => (Binary::Add, false, false),
            V::Sub => (Binary::Sub, false, false),
            V::Mul => (Binary::Mul, false, false),
            V::And => (Binary::And, false, false),
            V::Or => (Binary::Or, false, false),
            V::Xor => (Binary::Xor, false, false),
            V::Shl => (Binary::Shl, false, false),
            V::Shr => (Binary::Shr, false, false),
            V::Eq => (Binary::Eq, false, false),
            V::Ne => (Binary::Eq, false, true),
            V::Lt => (less, false, false),
            V::Gt => (less, true, false),
            V::Le => (less, true, true),
            V::Ge => (less, false, true),
            _ => return Err(MALFORMED.into()),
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

const MALFORMED: &str = "calls a method that has the name of one of the dialect's, on another type";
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
