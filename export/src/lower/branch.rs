//! `if` and `match`, as multiplexers.

use std::collections::{BTreeMap, BTreeSet};

use rust_hdl::prelude::ast::{VerilogCase, VerilogOp, VerilogStatement};
use tesla_hdl::reflect::Shape;

use super::draft::{Assigned, State};
use super::path::integer;
use super::statement::Run;
use super::value::{Outcome, Value};
use crate::netlist::{Binary, NodeId};

type Code<'a> = &'a [VerilogStatement];

impl<'a> Run<'a, '_, '_> {
    pub fn condition(&mut self, test: &Value, then: Code<'a>, otherwise: Code<'a>) -> Outcome<()> {
        let select = self.draft.graph.number(test)?;
        let select = self.draft.graph.resize(select, 1);
        self.choose(vec![(select, then)], Some(otherwise));
        Ok(())
    }

    pub fn arms(&mut self, test: &Value<'a>, cases: &'a [VerilogCase]) -> Outcome<()> {
        let (mut arms, mut rest): (Vec<(NodeId, Code)>, _) = (vec![], None);
        for case in cases {
            let pattern = match (&case.condition[..], integer(&case.condition)) {
                ("default", _) => {
                    rest = Some(&case.block[..]);
                    break;
                }
                (_, Some(value)) => Value::Int(value),
                (text @ ("true" | "false"), _) => {
                    Value::unsigned(self.draft.graph.bit(text == "true"))
                }
                (text, _) => match self.named(text)? {
                    Value::Number { .. } | Value::Typed(..) => {
                        return Err(format!("is matched by the binding `{text}`; use `_`"));
                    }
                    pattern => pattern,
                },
            };
            let matches = self.draft.graph.operate(test.clone(), &VerilogOp::Eq, pattern)?;
            let select = self.draft.graph.number(&matches)?;
            if arms.iter().all(|arm| arm.0 != select) {
                arms.push((select, &case.block));
            }
        }
        // Rust has checked that the arms are exhaustive.
        if rest.is_none() && !matches!(test, Value::Typed(Shape::Enum { .. }, _)) {
            rest = arms.pop().map(|arm| arm.1);
        }
        self.choose(arms, rest);
        Ok(())
    }

    /// Runs the arm whose condition holds, or else `rest`. At most one holds; exactly one if there
    /// is no `rest`.
    fn choose(&mut self, mut arms: Vec<(NodeId, Code<'a>)>, rest: Option<Code<'a>>) {
        let graph = &self.draft.graph;
        arms.retain(|arm| !graph.is_zero(arm.0));
        let certain = arms.iter().find(|arm| graph.is_ones(arm.0)).map(|arm| arm.1);
        if let Some(code) = certain.or(rest.filter(|_| arms.is_empty())) {
            return self.statements(code);
        }
        let codes = arms.iter().map(|arm| arm.1).chain(rest);
        let ends: Vec<_> = codes.map(|code| self.try_out(code)).collect();
        for wire in ends.iter().flat_map(BTreeMap::keys).copied().collect::<BTreeSet<_>>() {
            let before = self.draft.wires[wire].state;
            let states: Vec<_> =
                ends.iter().map(|end| *end.get(&wire).unwrap_or(&before)).collect();
            let agree = states.iter().all(|state| state.assigned == states[0].assigned);
            let assigned = if agree { states[0].assigned } else { Assigned::Sometimes };
            let choices = arms.iter().zip(&states).map(|(arm, state)| (arm.0, state.value));
            let value =
                self.select(choices, states.get(arms.len()).map(|state| state.value), before.value);
            self.set(wire, State { value, assigned, joins: 0 });
        }
    }

    /// The states that some code would leave the wires in.
    fn try_out(&mut self, code: Code<'a>) -> BTreeMap<usize, State> {
        let start = self.journal.len();
        self.branches += 1;
        self.statements(code);
        self.branches -= 1;
        let mut reached = BTreeMap::new();
        for (wire, before) in self.journal.drain(start..).rev() {
            let after = std::mem::replace(&mut self.draft.wires[wire].state, before);
            reached.entry(wire).or_insert(after);
        }
        reached
    }

    /// One multiplexer for each distinct value but the one that remains.
    fn select(
        &mut self,
        choices: impl Iterator<Item = (NodeId, NodeId)>,
        rest: Option<NodeId>,
        before: NodeId,
    ) -> NodeId {
        let mut groups: Vec<(NodeId, Vec<NodeId>)> = vec![];
        for (condition, value) in choices {
            match groups.iter_mut().find(|group| group.0 == value) {
                Some(group) => group.1.push(condition),
                None => groups.push((value, vec![condition])),
            }
        }
        let commonest = groups.iter().max_by_key(|group| (group.0 == before, group.1.len()));
        let remains = rest.or(commonest.map(|group| group.0)).unwrap_or(before);
        let graph = &mut self.draft.graph;
        let others = groups.into_iter().rev().filter(|group| group.0 != remains);
        others.fold(remains, |otherwise, (value, conditions)| {
            let any =
                conditions[1..].iter().fold(conditions[0], |a, &b| graph.binary(Binary::Or, a, b));
            graph.mux(any, value, otherwise)
        })
    }
}
