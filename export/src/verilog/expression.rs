//! Nodes as Verilog expressions.
//!
//! Every operand has exactly the width that its operator works at, so Verilog's widening by
//! context never applies; and mixed operators get parentheses, so neither does its precedence.

use std::collections::BTreeMap;

use tesla_hdl::reflect::Shape;

use super::names::snake_case;
use super::nets::Nets;
use super::text::{number, select};
use crate::netlist::{Binary, NodeId, Op, Reduce};

pub(super) struct Printer<'a> {
    pub nets: Nets<'a>,
    /// The `localparam` of each variant used so far, by enum, code, variant and width.
    pub codes: BTreeMap<(&'static str, u64, &'static str, usize), String>,
}

/// An expression's text, and how it binds.
struct Term(String, Binding);

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Atom,
    /// `!` or `~`.
    Prefix,
    Infix(&'static str),
    /// A reduction or a choice, always in parentheses when it is an operand.
    Loose,
}

impl Term {
    fn wrapped_unless(self, plain: impl Fn(Binding) -> bool) -> String {
        if self.1 == Binding::Atom || plain(self.1) { self.0 } else { format!("({})", self.0) }
    }
}

impl Printer<'_> {
    /// A node where it is used. A constant of the `expected` enum goes by its name.
    pub fn value(&mut self, id: NodeId, expected: Option<&Shape>) -> String {
        self.term(id, expected).0
    }

    /// The condition that each of some bits has the given value.
    pub fn conjunction(&mut self, bits: &[(NodeId, bool)]) -> String {
        match *bits {
            [(id, true)] => self.term(id, None).0,
            [(id, false)] => self.invert(id).0,
            _ => self.terms(bits),
        }
    }

    /// The same, as an operand of `&&`.
    pub fn terms(&mut self, bits: &[(NodeId, bool)]) -> String {
        let terms = bits.iter().map(|&(id, set)| {
            let term = if set { self.term(id, None) } else { self.invert(id) };
            term.wrapped_unless(|b| matches!(b, Binding::Prefix | Binding::Infix("&&")))
        });
        terms.collect::<Vec<_>>().join(" && ")
    }

    /// What a node's own net is assigned.
    pub fn definition(&mut self, id: NodeId) -> String {
        self.expand(id, None).0
    }

    /// Several nodes as one value, the first lowest.
    pub fn packed(&mut self, parts: &[NodeId]) -> String {
        if let [only] = parts {
            return self.value(*only, None);
        }
        let runs = parts.chunk_by(|a, b| a == b).rev().map(|run| {
            let part = self.term(run[0], None).wrapped_unless(|_| true);
            if run.len() == 1 { part } else { format!("{{{}{{{part}}}}}", run.len()) }
        });
        format!("{{{}}}", runs.collect::<Vec<_>>().join(", "))
    }

    fn term(&mut self, id: NodeId, expected: Option<&Shape>) -> Term {
        match self.nets.net(id) {
            Some(net) if !matches!(self.nets.module[id].op, Op::Const(_)) => {
                Term(net.to_owned(), Binding::Atom)
            }
            _ => self.expand(id, expected),
        }
    }

    fn expand(&mut self, id: NodeId, expected: Option<&Shape>) -> Term {
        let module = self.nets.module;
        let (width, expected) = (module[id].width, expected.or(self.nets.enums.get(&id).copied()));
        let atom = |text| Term(text, Binding::Atom);
        match module[id].op {
            Op::Const(ref words) => {
                atom(self.variant(words[0], expected).unwrap_or_else(|| number(words, width)))
            }
            Op::ReadData { memory, leaf } => {
                let below = &module.memories[memory].read_data[..leaf];
                let low = below.iter().map(|&id| module[id].width).sum();
                atom(format!("{}{}", self.nets.spelling.memories[memory].1, select(low, width)))
            }
            Op::Slice { of, low } => atom(self.value(of, None) + &select(low, width)),
            Op::Concat(ref parts) => atom(self.packed(parts)),
            Op::Not(a) => self.invert(a),
            Op::Reduce(op, a) => {
                let operator = match op {
                    Reduce::Any => '|',
                    Reduce::All => '&',
                    Reduce::Parity => '^',
                };
                let operand = self.term(a, None).wrapped_unless(|_| false);
                Term(format!("{operator}{operand}"), Binding::Loose)
            }
            Op::Binary(op, a, b) => self.binary(op, a, b, false),
            Op::Mux { select, then, otherwise } => {
                let select = self.term(select, None).wrapped_unless(|b| b == Binding::Prefix);
                let then = self.term(then, expected).wrapped_unless(|b| b != Binding::Loose);
                let otherwise = self.value(otherwise, expected);
                Term(format!("{select} ? {then}\n: {otherwise}"), Binding::Loose)
            }
            Op::Input(_) | Op::Register(_) | Op::Output { .. } => {
                unreachable!("pins and registers have nets, which are not assigned")
            }
        }
    }

    fn variant(&mut self, code: u64, shape: Option<&Shape>) -> Option<String> {
        let Shape::Enum { name, width, variants } = shape? else { return None };
        let (variant, _) = variants.iter().find(|variant| variant.1 == code)?;
        let path = || format!("{}_{}", snake_case(name), snake_case(variant)).to_uppercase();
        let known = self.codes.entry((name, code, variant, *width));
        Some(known.or_insert_with(|| self.nets.namer.claim(&path())).clone())
    }

    fn invert(&mut self, id: NodeId) -> Term {
        let node = &self.nets.module[id];
        match (&node.op, self.nets.net(id)) {
            (&Op::Binary(op @ (Binary::Eq | Binary::Lt | Binary::LtSigned), a, b), None) => {
                self.binary(op, a, b, true)
            }
            (&Op::Not(inner), None) => self.term(inner, None),
            _ => {
                let operator = if node.width == 1 { '!' } else { '~' };
                let operand = self.term(id, None).wrapped_unless(|_| false);
                Term(format!("{operator}{operand}"), Binding::Prefix)
            }
        }
    }

    fn binary(&mut self, op: Binary, a: NodeId, b: NodeId, inverted: bool) -> Term {
        let module = self.nets.module;
        let (left, right) = (module[a].width, module[b].width);
        // A constant reads best on the right.
        let swap =
            matches!(op, Binary::Lt | Binary::LtSigned) && matches!(module[a].op, Op::Const(_));
        let operator = match (op, inverted, swap) {
            (Binary::And, ..) if left == 1 => "&&",
            (Binary::Or, ..) if left == 1 => "||",
            (Binary::And, ..) => "&",
            (Binary::Or, ..) => "|",
            (Binary::Xor, ..) => "^",
            (Binary::Add, ..) => "+",
            (Binary::Sub, ..) => "-",
            (Binary::Mul, ..) => "*",
            (Binary::Shl, ..) => "<<",
            (Binary::Shr, ..) => ">>",
            (Binary::Eq, false, _) => "==",
            (Binary::Eq, true, _) => "!=",
            (Binary::Lt | Binary::LtSigned, false, false) => "<",
            (Binary::Lt | Binary::LtSigned, false, true) => ">",
            (Binary::Lt | Binary::LtSigned, true, false) => ">=",
            (Binary::Lt | Binary::LtSigned, true, true) => "<=",
        };
        let (a, b) = if swap { (b, a) } else { (a, b) };
        let shape = self.nets.enums.get(&a).copied().filter(|_| op == Binary::Eq);
        let (a, b) = (self.term(a, None), self.term(b, shape));
        let (a, b) = match op {
            Binary::Mul => (format!("{{{right}'d0, {}}}", a.0), format!("{{{left}'d0, {}}}", b.0)),
            Binary::LtSigned => (format!("$signed({})", a.0), format!("$signed({})", b.0)),
            _ => {
                let chains = matches!(op, Binary::And | Binary::Or | Binary::Xor | Binary::Add);
                let plain = |binding| {
                    binding == Binding::Prefix || chains && binding == Binding::Infix(operator)
                };
                (a.wrapped_unless(plain), b.wrapped_unless(plain))
            }
        };
        Term(format!("{a} {operator} {b}"), Binding::Infix(operator))
    }
}
