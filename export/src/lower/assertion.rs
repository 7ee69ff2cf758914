//! A block's assertions: those that it states, and the handshake of each stream that it offers.

use std::panic::Location;

use tesla_hdl::reflect::{Direction, Role, Shape};

use super::draft::{Draft, Entry, Scope};
use super::statement::Run;
use super::survey::{Class, Item};
use super::value::{Outcome, Value};
use crate::netlist::{Assertion, Binary, Claim, Clock, NodeId};

impl<'a> Run<'a, '_, '_> {
    pub fn assert(
        &mut self,
        holds: Value,
        name: &'static str,
        at: &'static Location,
    ) -> Outcome<Value<'a>> {
        let first = self.scope.iter().find_map(|it| self.draft.clock_of(&it.1));
        let (clock, reset) = first.ok_or("has an assertion, which needs a clock")?;
        let graph = &mut self.draft.graph;
        let holds = graph.number(&holds)?;
        let fails =
            self.conditions.iter().fold(graph.not(holds), |a, &b| graph.binary(Binary::And, a, b));
        let (file, line) = (at.file(), at.line());
        let (name, block) = (name.to_owned(), self.prefix.trim_end_matches('.').to_owned());
        let claim = Claim::Never(fails);
        self.draft.module.assertions.push(Assertion {
            name,
            block,
            file,
            line,
            clock,
            reset,
            claim,
        });
        Ok(Value::UNIT)
    }
}

impl Draft<'_> {
    /// The clock and the reset of a field that is a clock.
    fn clock_of(&self, entry: &Entry) -> Option<(Clock, NodeId)> {
        let Entry::Signal { direction, shape: Shape::Clock(domain), wires } = entry else {
            return None;
        };
        let [level, reset] = [0, 1].map(|leaf| self.wires[wires.start + leaf].settled);
        (*direction != Direction::Out).then_some((Clock { domain, level }, reset))
    }

    /// In a crossing cell, a stream has the clock that is declared before it. Any other block with
    /// several clocks only passes its sub-blocks' streams on.
    pub fn assert_handshakes(&mut self, class: &Class, scope: &Scope, path: &str) {
        let clocks: Vec<_> = scope.iter().filter_map(|it| self.clock_of(&it.1)).collect();
        if clocks.len() > 1 && class.info.role != Role::Crossing {
            return;
        }
        let mut current = clocks.first().copied();
        for (field, (_, entry)) in class.fields.iter().zip(scope) {
            current = self.clock_of(entry).or(current);
            let (Some((clock, reset)), false) = (current, field.is_arbitrated) else { continue };
            let mut found = vec![];
            senders(&field.item, entry, field.name.to_owned(), &mut found);
            for (name, ports) in found {
                let nodes = |at: usize| match &ports[at].1 {
                    Entry::Signal { wires, .. } => {
                        self.wires[wires.clone()].iter().map(|it| it.settled).collect()
                    }
                    _ => vec![],
                };
                let [valid, data, ready]: [Vec<NodeId>; 3] = [0, 1, 2].map(nodes);
                let refused = self.graph.not(ready[0]);
                let when = self.graph.binary(Binary::And, valid[0], refused);
                self.module.assertions.push(Assertion {
                    name: format!("a stalled offer on `{name}` holds still"),
                    block: path.to_owned(),
                    file: class.info.file,
                    line: class.info.line,
                    clock,
                    reset,
                    claim: Claim::Holds { when, values: [valid, data].concat() },
                });
            }
        }
    }
}

fn senders<'e, 'a>(
    item: &Item,
    entry: &'e Entry<'a>,
    name: String,
    found: &mut Vec<(String, &'e Scope<'a>)>,
) {
    match (item, entry) {
        (Item::Interface("Sender", _), Entry::Interface(ports)) => found.push((name, ports)),
        (Item::Interface(_, fields), Entry::Interface(ports)) => {
            for (field, (_, entry)) in fields.iter().zip(ports).filter(|it| !it.0.is_arbitrated) {
                senders(&field.item, entry, format!("{name}.{}", field.name), found);
            }
        }
        (Item::List(items), Entry::List(entries)) => {
            for (index, (item, entry)) in items.iter().zip(entries).enumerate() {
                senders(item, entry, format!("{name}[{index}]"), found);
            }
        }
        _ => {}
    }
}
