//! Which assertions a simulator has to check.

use super::{Assertion, Binary, Claim, Instance, Module, Netlist, NodeId, Op};

impl Netlist {
    /// The indices of a module's assertions, in one list for each clock and reset. A handshake that
    /// an instance asserts of the very same stream is left out.
    pub fn assertions_by_clock(&self, module: &Module) -> Vec<Vec<usize>> {
        let key = |index: usize| (module.assertions[index].clock, module.assertions[index].reset);
        let mut lists: Vec<Vec<usize>> = vec![];
        for (index, assertion) in module.assertions.iter().enumerate() {
            if self.is_inherited(module, assertion) {
                continue;
            }
            match lists.iter_mut().find(|list| key(list[0]) == key(index)) {
                Some(list) => list.push(index),
                None => lists.push(vec![index]),
            }
        }
        lists
    }

    fn is_inherited(&self, outer: &Module, assertion: &Assertion) -> bool {
        let Some(ours) = handshake(assertion) else { return false };
        let Op::Output { instance, .. } = outer[ours[0]].op else { return false };
        let instance = &outer.instances[instance];
        let border = Border { outer, instance, inner: &self[instance.module] };
        border.inner.assertions.iter().filter_map(handshake).any(|theirs| {
            ours.len() == theirs.len()
                && ours.iter().zip(theirs).all(|(&ours, theirs)| border.joins(ours, theirs))
        })
    }
}

/// All the nodes of a handshake's assertion, with `valid` first.
fn handshake(assertion: &Assertion) -> Option<Vec<NodeId>> {
    let Claim::Holds { when, values } = &assertion.claim else { return None };
    Some([&values[..], &[*when, assertion.clock.level, assertion.reset]].concat())
}

/// The pins between a module and one of its instances.
struct Border<'a> {
    outer: &'a Module,
    instance: &'a Instance,
    inner: &'a Module,
}

impl Border<'_> {
    /// Whether a node outside and one inside are plainly the same value.
    fn joins(&self, outside: NodeId, inside: NodeId) -> bool {
        let mut outputs = self.instance.outputs.iter().zip(&self.inner.outputs);
        outputs.any(|pin| pin == (&outside, &inside))
            || match (&self.outer[outside].op, &self.inner[inside].op) {
                (_, &Op::Input(pin)) => self.instance.inputs[pin] == outside,
                (&Op::Not(a), &Op::Not(x)) => self.joins(a, x),
                (&Op::Binary(Binary::And, a, b), &Op::Binary(Binary::And, x, y)) => {
                    self.joins(a, x) && self.joins(b, y) || self.joins(a, y) && self.joins(b, x)
                }
                _ => false,
            }
    }
}
