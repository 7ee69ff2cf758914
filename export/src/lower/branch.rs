//! `if`, `match`, `&&` and `||`, as multiplexers and gates.

use std::collections::{BTreeMap, BTreeSet};

use tesla_hdl::describe::{self, Body};
use tesla_hdl::reflect::Shape;

use super::draft::{Assigned, State};
use super::statement::Run;
use super::value::{Outcome, Value, leaf_count};
use crate::netlist::{Binary, NodeId};

impl<'a> Run<'a, '_, '_> {
    pub fn lazy(&mut self, is_and: bool, left: Value, right: &'a Body) -> Outcome<Value<'a>> {
        let graph = &mut self.draft.graph;
        let left = graph.number(&left)?;
        let undecided = if is_and { left } else { graph.not(left) };
        if graph.is_zero(undecided) {
            return Ok(Value::unsigned(left));
        }
        if graph.is_ones(undecided) {
            return self.body(right);
        }
        let (end, right) = self.try_out(undecided, right);
        self.merge(&[undecided], &[end, BTreeMap::new()]);
        let graph = &mut self.draft.graph;
        let right = graph.number(&right?)?;
        Ok(Value::unsigned(graph.binary(
            if is_and { Binary::And } else { Binary::Or },
            left,
            right,
        )))
    }

    /// Runs the arm of which a test holds, or else `rest`.
    pub fn choose(
        &mut self,
        cases: &'a [(Vec<describe::Value>, Body)],
        mut rest: Option<&'a Body>,
        shape: &'a Shape,
    ) -> Outcome<Value<'a>> {
        let (mut arms, mut seen): (Vec<(NodeId, &Body)>, _) = (vec![], BTreeSet::new());
        for (tests, body) in cases {
            let mut any = self.draft.graph.bit(false);
            for &test in tests {
                let test = self.value(test)?;
                let test = self.draft.graph.number(&test)?;
                if seen.insert(test) {
                    any = self.draft.graph.binary(Binary::Or, any, test);
                }
            }
            arms.extend((!self.draft.graph.is_zero(any)).then_some((any, body)));
        }
        let certain = arms.iter().find(|arm| self.draft.graph.is_ones(arm.0)).map(|arm| arm.1);
        if arms.is_empty() && rest.is_none() {
            rest = cases.last().map(|case| &case.1);
        }
        if let Some(body) = certain.or(rest.filter(|_| arms.is_empty())) {
            let value = self.body(body)?;
            return Ok(Value::of(shape, self.draft.graph.coerce(value, shape)?));
        }

        let graph = &mut self.draft.graph;
        let conditions: Vec<_> = arms.iter().map(|arm| arm.0).collect();
        let any = conditions.iter().fold(graph.bit(false), |a, &b| graph.binary(Binary::Or, a, b));
        arms.extend(rest.map(|body| (graph.not(any), body)));
        let (ends, values): (Vec<_>, Vec<_>) =
            arms.iter().map(|arm| self.try_out(arm.0, arm.1)).unzip();
        self.merge(&conditions, &ends);
        let values = values.into_iter().map(|value| self.draft.graph.coerce(value?, shape));
        let values = values.collect::<Outcome<Vec<_>>>()?;
        let leaf = |leaf| {
            let choices: Vec<NodeId> = values.iter().map(|value: &Vec<_>| value[leaf]).collect();
            self.select(&conditions, &choices, None)
        };
        Ok(Value::of(shape, (0..leaf_count(shape)).map(leaf).collect()))
    }

    /// The states that some code would leave the wires in, and its value.
    fn try_out(
        &mut self,
        condition: NodeId,
        body: &'a Body,
    ) -> (BTreeMap<usize, State>, Outcome<Value<'a>>) {
        let (start, outer_wires) = (self.journal.len(), self.draft.wires.len());
        self.conditions.push(condition);
        let value = self.body(body);
        self.conditions.pop();
        let mut reached = BTreeMap::new();
        // The body's own variables end with it.
        for (wire, before) in self.journal.drain(start..).rev().filter(|it| it.0 < outer_wires) {
            let after = std::mem::replace(&mut self.draft.wires[wire].state, before);
            reached.entry(wire).or_insert(after);
        }
        (reached, value)
    }

    /// Gives each wire its state in the arm whose condition holds. One more end is for if none does.
    fn merge(&mut self, conditions: &[NodeId], ends: &[BTreeMap<usize, State>]) {
        for wire in ends.iter().flat_map(BTreeMap::keys).copied().collect::<BTreeSet<_>>() {
            let before = self.draft.wires[wire].state;
            let states: Vec<_> =
                ends.iter().map(|end| *end.get(&wire).unwrap_or(&before)).collect();
            let agree = states.iter().all(|state| state.assigned == states[0].assigned);
            let assigned = if agree { states[0].assigned } else { Assigned::Sometimes };
            let choices: Vec<_> = states.iter().map(|state| state.value).collect();
            let value = self.select(conditions, &choices, Some(before.value));
            self.set(wire, State { value, assigned, joins: 0 });
        }
    }

    /// One multiplexer for each distinct value but the one that remains.
    fn select(
        &mut self,
        conditions: &[NodeId],
        choices: &[NodeId],
        before: Option<NodeId>,
    ) -> NodeId {
        let mut groups: Vec<(NodeId, Vec<NodeId>)> = vec![];
        for (&condition, &value) in conditions.iter().zip(choices) {
            match groups.iter_mut().find(|group| group.0 == value) {
                Some(group) => group.1.push(condition),
                None => groups.push((value, vec![condition])),
            }
        }
        let commonest = groups.iter().max_by_key(|group| (Some(group.0) == before, group.1.len()));
        let remains = choices.get(conditions.len()).or(commonest.map(|group| &group.0));
        let remains = *remains.unwrap_or(&choices[0]);
        let graph = &mut self.draft.graph;
        let others = groups.into_iter().rev().filter(|group| group.0 != remains);
        others.fold(remains, |otherwise, (value, conditions)| {
            let any =
                conditions[1..].iter().fold(conditions[0], |a, &b| graph.binary(Binary::Or, a, b));
            graph.mux(any, value, otherwise)
        })
    }
}
