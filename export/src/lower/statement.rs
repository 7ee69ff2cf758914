//! Runs a block's description once, symbolically.

use std::sync::Arc;

use tesla_hdl::describe::{self, Address, Body, Source, Step};
use tesla_hdl::reflect::{BlockInfo, Direction, Role, Shape};

use super::draft::{Assigned, Draft, Entry, Purpose, Scope, State, Wire};
use super::survey::{Class, Code};
use super::value::{Outcome, Value, leaf_count, parts};
use crate::Rule;
use crate::netlist::{NodeId, Signal, SignalKind};

/// One pass over one block's code.
pub(super) struct Run<'a, 'd, 'c> {
    pub draft: &'d mut Draft<'c>,
    pub block: &'a BlockInfo,
    pub scope: &'a Scope<'a>,
    /// What the names of the block's signals start with.
    pub prefix: String,
    code: &'a Code,
    /// For each step that has run. One that was refused has none.
    results: Vec<Option<Computed<'a>>>,
    /// The `let`s, each with whether it is traced.
    names: Vec<(Computed<'a>, &'static str, &'static str, bool)>,
    /// The state of each wire before each assignment, to undo a branch.
    pub journal: Vec<(usize, State)>,
    /// Those of the branches that enclose the present statement.
    pub conditions: Vec<NodeId>,
    pub source: Source,
}

#[derive(Clone)]
struct Computed<'a> {
    value: Value<'a>,
    place: Option<Place<'a>>,
}

/// Wires that can be named on the left of an assignment.
#[derive(Clone, Copy)]
struct Place<'a> {
    first_wire: usize,
    shape: &'a Shape,
    /// Why this block may not drive them.
    foreign: Option<&'static str>,
}

/// The cause of a step whose operand was refused, which is not worth a second fault.
const FOLLOWS: &str = "";

impl<'a, 'd, 'c> Run<'a, 'd, 'c> {
    /// Runs the code of a block at `path`, and checks that it drives all that it must.
    pub fn block(draft: &'d mut Draft<'c>, class: &'a Class, scope: &'a Scope<'a>, path: &str) {
        let (block, faults) = (&class.info, draft.faults.len());
        let code = match &class.code {
            Ok(code) => code,
            Err((source, cause)) => {
                return draft.report(
                    Rule::Construct,
                    block,
                    *source,
                    subject(*source),
                    cause.clone(),
                );
            }
        };
        let prefix = if path.is_empty() { String::new() } else { format!("{path}.") };
        let (results, source) = (vec![None; code.steps.len()], Source::default());
        let (names, journal, conditions) = Default::default();
        let mut run =
            Self { draft, block, scope, prefix, code, results, names, journal, conditions, source };
        scope.iter().for_each(|(_, entry)| run.inherit(entry));
        // A step that fails has reported that.
        _ = run.body(&code.body);
        if run.draft.faults.len() == faults {
            scope.iter().for_each(|(_, entry)| run.check_drivers(entry, false));
            run.publish_names();
        }
    }

    /// A sub-block takes its parent's clock of the same domain, and a register keeps its value.
    fn inherit(&mut self, entry: &Entry) {
        let (role, ports) = match entry {
            Entry::List(items) => return items.iter().for_each(|item| self.inherit(item)),
            Entry::Child(role, ports) => (role, ports),
            _ => return,
        };
        let is_register = matches!(role, Role::Register { .. });
        for (name, port) in ports {
            let Entry::Signal { direction: Direction::In, shape, wires } = port else { continue };
            let from = match shape {
                _ if is_register && *name == "d" => ports.iter().find(|it| it.0 == "q"),
                Shape::Clock(_) => self.scope.iter().find(|(_, own)| {
                    matches!(own, Entry::Signal { direction, shape: own, .. }
                        if own == shape && *direction != Direction::Out)
                }),
                _ => None,
            };
            if let Some((_, Entry::Signal { wires: from, .. })) = from {
                for (to, from) in wires.clone().zip(from.clone()) {
                    let value = self.draft.wires[from].settled;
                    self.set(to, State { value, assigned: Assigned::Always, joins: 0 });
                }
            }
        }
    }

    pub fn body(&mut self, body: &'a Body) -> Outcome<Value<'a>> {
        for &describe::Value(index) in &body.steps {
            let (step, source) = &self.code.steps[index];
            self.source = *source;
            match self.step(step) {
                Ok(computed) => self.results[index] = Some(computed),
                Err(cause) if cause == FOLLOWS => {}
                Err(cause) => {
                    self.draft.report(Rule::Construct, self.block, *source, subject(*source), cause)
                }
            }
        }
        self.value(body.result)
    }

    fn computed(&self, step: describe::Value) -> Outcome<Computed<'a>> {
        self.results[step.0].clone().ok_or(FOLLOWS.into())
    }

    pub fn value(&self, step: describe::Value) -> Outcome<Value<'a>> {
        self.computed(step).map(|it| it.value)
    }

    fn values(&self, steps: &[describe::Value]) -> Outcome<Vec<Value<'a>>> {
        steps.iter().map(|&step| self.value(step)).collect()
    }

    fn step(&mut self, step: &'a Step) -> Outcome<Computed<'a>> {
        let value = match *step {
            Step::Unit => Value::UNIT,
            Step::Number(value) => Value::Int(value),
            Step::Constant(of, ref words) => {
                Value::of(of.shape(), self.draft.graph.constant_leaves(of.shape(), words))
            }
            Step::Read(signal) => self.read(signal)?,
            Step::Next(signal) => return self.place(signal).map(|place| self.so_far(place)),
            Step::Variable(first) => return self.variable(self.value(first)?),
            Step::Get(variable) => {
                return Ok(self.so_far(self.computed(variable)?.place.ok_or(FOLLOWS)?));
            }
            Step::Field(whole, name) => {
                return part(self.computed(whole)?, |_, field| field == name);
            }
            Step::Item(whole, index) => {
                let (whole, index) = (self.computed(whole)?, self.value(index)?);
                let index = self.draft.graph.number(&index)?;
                match self.draft.graph.value(index) {
                    Some(index) => return part(whole, |at, _| index == at.into()),
                    None => self.draft.graph.select_item(&whole.value, index)?,
                }
            }
            Step::Apply(operator, ref operands) => {
                let operands = self.values(operands)?;
                self.draft.graph.apply(operator, &operands)?
            }
            Step::Convert(conversion, ref operands, to) => {
                let operands = self.values(operands)?;
                self.draft.graph.convert(conversion, &operands, to.shape())?
            }
            Step::Assign { place, value, is_connection } => {
                let place = self.computed(place)?.place;
                let place =
                    place.ok_or("assigns an item that a signal names; loop over the items")?;
                self.assign(place, self.value(value)?, is_connection)?
            }
            Step::Name { wire, name, doc, is_traced } => {
                let mut computed = self.computed(wire)?;
                // A variable is known by its last value, and any other `let` by its only one.
                computed.place.take_if(|_| !matches!(self.code.steps[wire.0].0, Step::Variable(_)));
                self.names.push((computed, name, doc, is_traced));
                Value::UNIT
            }
            Step::Assert { holds, name, at } => self.assert(self.value(holds)?, name, at)?,
            Step::Lazy { is_and, left, ref right } => {
                self.lazy(is_and, self.value(left)?, right)?
            }
            Step::Choose { ref arms, ref rest, of } => {
                self.choose(arms, rest.as_ref(), of.shape())?
            }
        };
        Ok(Computed { value, place: None })
    }

    /// A signal or a constant, and whether it is a sub-block's.
    fn entry(&self, signal: Address) -> Outcome<(&'a Entry<'a>, bool)> {
        let route = self.code.routes.get(&signal).ok_or("reaches past the ports of a sub-block")?;
        let (mut entry, mut of_child) = (&self.scope[route[0]].1, false);
        for &index in &route[1..] {
            of_child |= matches!(entry, Entry::Child(..));
            entry = match entry {
                Entry::List(items) => &items[index],
                Entry::Interface(scope) | Entry::Child(_, scope) => &scope[index].1,
                other => other,
            };
        }
        Ok((entry, of_child))
    }

    fn place(&self, signal: Address) -> Outcome<Place<'a>> {
        let (&Entry::Signal { direction, shape, ref wires }, of_child) = self.entry(signal)? else {
            return Err("is a constant".into());
        };
        let foreign = match (of_child, direction == Direction::In) {
            (true, false) => Some("is a sub-block's output, which that block drives"),
            (false, true) => Some("is an input, which the parent drives"),
            _ => None,
        };
        Ok(Place { first_wire: wires.start, shape, foreign })
    }

    /// A block sees its own outputs and locals as assigned so far. Every other signal shows the value
    /// of rust-hdl's last pass, which in the end is the settled one.
    fn read(&mut self, signal: Address) -> Outcome<Value<'a>> {
        Ok(match self.entry(signal)? {
            (&Entry::Constant(shape, words), _) => {
                Value::of(shape, self.draft.graph.constant_leaves(shape, words))
            }
            (Entry::Signal { direction, shape, wires }, of_child)
                if of_child || *direction == Direction::In =>
            {
                Value::of(
                    shape,
                    self.draft.wires[wires.clone()].iter().map(|it| it.settled).collect(),
                )
            }
            _ => self.so_far(self.place(signal)?).value,
        })
    }

    fn so_far(&self, place: Place<'a>) -> Computed<'a> {
        let wires = &self.draft.wires[place.first_wire..][..leaf_count(place.shape)];
        let value = Value::of(place.shape, wires.iter().map(|wire| wire.state.value).collect());
        Computed { value, place: Some(place) }
    }

    fn variable(&mut self, first: Value<'a>) -> Outcome<Computed<'a>> {
        let (shape, nodes) = self.draft.graph.shaped(first)?;
        let place = Place { first_wire: self.draft.wires.len(), shape, foreign: None };
        self.draft.wires.extend(nodes.into_iter().map(|value| Wire {
            name: String::new(),
            settled: value,
            state: State { value, assigned: Assigned::Always, joins: 0 },
            source: self.source,
            purpose: Purpose::Other,
        }));
        Ok(self.so_far(place))
    }

    fn assign(&mut self, place: Place, value: Value, is_connection: bool) -> Outcome<Value<'a>> {
        if let Some(cause) = place.foreign {
            let name = self.draft.wires.get(place.first_wire).map_or("", |wire| &wire.name);
            let name = name.strip_prefix(&self.prefix).unwrap_or(name).to_owned();
            self.draft.report(Rule::DoubleDriver, self.block, self.source, &name, cause.into());
            return Ok(Value::UNIT);
        }
        for (wire, value) in (place.first_wire..).zip(self.draft.graph.coerce(value, place.shape)?)
        {
            let before = self.draft.wires[wire].state.joins;
            let joins = if is_connection && self.conditions.is_empty() {
                before.saturating_add(1)
            } else {
                0
            };
            self.draft.wires[wire].source = self.source;
            self.set(wire, State { value, assigned: Assigned::Always, joins });
        }
        Ok(Value::UNIT)
    }

    pub fn set(&mut self, wire: usize, state: State) {
        self.journal.push((wire, std::mem::replace(&mut self.draft.wires[wire].state, state)));
    }

    /// Reports the first badly driven leaf of each signal that this block has to drive.
    fn check_drivers(&mut self, entry: &Entry, of_child: bool) {
        match entry {
            Entry::Signal { direction, wires, .. } if of_child == (*direction == Direction::In) => {
                for wire in &self.draft.wires[wires.clone()] {
                    let (rule, cause) = match wire.state.assigned {
                        Assigned::Always if wire.state.joins < 2 => continue,
                        Assigned::Always => {
                            (Rule::DoubleDriver, "is driven by two calls of `connect`")
                        }
                        Assigned::Never => (Rule::MissingDriver, "is never assigned"),
                        Assigned::Sometimes => {
                            (Rule::Latch, "is not assigned on every path; assign a default first")
                        }
                    };
                    let (name, source) = (wire.name[self.prefix.len()..].to_owned(), wire.source);
                    return self.draft.report(rule, self.block, source, &name, cause.into());
                }
            }
            Entry::List(items) => items.iter().for_each(|e| self.check_drivers(e, of_child)),
            Entry::Interface(scope) => {
                scope.iter().for_each(|(_, e)| self.check_drivers(e, of_child))
            }
            Entry::Child(_, scope) if !of_child => {
                scope.iter().for_each(|(_, e)| self.check_drivers(e, true))
            }
            _ => {}
        }
    }

    /// Makes signals of the traced `let`s that nothing hides, and labels of the others.
    fn publish_names(&mut self) {
        let names = std::mem::take(&mut self.names);
        for (index, (computed, name, doc, is_traced)) in names.iter().enumerate() {
            let value =
                computed.place.map_or(computed.value.clone(), |place| self.so_far(place).value);
            let Ok((shape, leaves)) = self.draft.graph.shaped(value) else { continue };
            let is_hidden = || {
                self.scope.iter().any(|field| field.0 == *name)
                    || names[index + 1..].iter().any(|later| later.3 && later.1 == *name)
            };
            let module = &mut self.draft.module;
            let list =
                if *is_traced && !is_hidden() { &mut module.signals } else { &mut module.labels };
            let kind = if self.prefix.is_empty() { SignalKind::Local } else { SignalKind::Merged };
            let (name, shape) = (format!("{}{name}", self.prefix), Arc::new(shape.clone()));
            list.push(Signal { name, doc, shape, kind, direction: Direction::Local, leaves });
        }
    }
}

fn subject(source: Source) -> &'static str {
    if source.subject.is_empty() { "update" } else { source.subject }
}

/// The field or item that is `wanted`, by its index and its name.
fn part<'a>(whole: Computed<'a>, wanted: impl Fn(usize, &str) -> bool) -> Outcome<Computed<'a>> {
    let Value::Typed(shape, nodes) = whole.value else {
        return Err("takes a part of a number".into());
    };
    let all = parts(shape);
    let found = all.iter().enumerate().find(|(index, part)| wanted(*index, part.0));
    let (_, &(_, leaf, shape)) =
        found.ok_or(format!("has an index past the end of {} items", all.len()))?;
    let place = whole.place.map(|it| Place { first_wire: it.first_wire + leaf, shape, ..it });
    Ok(Computed { value: Value::of(shape, nodes[leaf..][..leaf_count(shape)].to_vec()), place })
}
