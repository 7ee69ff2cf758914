//! The engine that runs the blocks' own `update` on rust-hdl's signals. It uses nothing from the
//! netlist, so it is the witness that lowering is right.
//!
//! rust-hdl's `update_all` runs every block in every pass. Here a block runs only when a signal that
//! it can read has changed, and a clock pulse goes straight to the cells of its domain.

mod monitor;

use tesla_hdl::describe::lets;
use tesla_hdl::reflect::bridge::{has_changed, update_all};
use tesla_hdl::reflect::{Direction, Kind, Part, Role, Shape, members};
use tesla_hdl::witness;

use super::names::{find, push_step};
use super::{Backend, ClockPins, Domains, EngineError, Finding, Place};
use monitor::Monitor;

/// The member indices that lead from a block to one of its parts.
type Route = Vec<usize>;

/// A pass settles at least one more signal of a block that has no loop. This allows for the rest.
const SPARE_PASSES: usize = 8;

pub(super) struct RustHdl {
    top: Node,
    watched: Vec<Route>,
    /// The top's clock inputs, until the wires from them have been checked.
    unchecked: Vec<(Route, Domains)>,
    /// What failed at the last edge.
    findings: Vec<Finding>,
}

/// What the engine knows about one block.
#[derive(Default)]
struct Node {
    name: String,
    route: Route,
    inputs: Vec<Route>,
    outputs: Vec<Route>,
    locals: Vec<Route>,
    children: Vec<Node>,
    /// The clock inputs, if the block is a cell that holds state.
    clocks: Vec<(Route, Domains)>,
    is_register: bool,
    /// The domains of all cells at or below this block.
    domains: Domains,
    /// The block's `update` has to run.
    stale: bool,
    /// A cell at or below this block was clocked since it last settled.
    clocked: bool,
    /// A register whose inputs are as they were at its last edge, so that another changes nothing.
    at_rest: bool,
    most_passes: usize,
    /// The first `assert!` that did not hold when `update` last ran.
    verdict: Option<witness::Violation>,
    /// One for each of its clocks.
    monitors: Vec<Monitor>,
    /// The domains of all monitors at or below this block.
    monitored: Domains,
}

impl RustHdl {
    pub(super) fn new(top: &dyn Part, pins: &ClockPins) -> Result<Self, EngineError> {
        let pin = |(name, domain): &(String, Domains)| Ok((find(top, name)?.0.members, *domain));
        let unchecked = pins.clocks.iter().map(pin).collect::<Result<_, EngineError>>()?;
        let top = Node::new(top, String::new(), vec![], pins)?;
        Ok(Self { top, watched: vec![], unchecked, findings: vec![] })
    }

    /// Raises each domain's pins without running any cell, to see that just its cells would notice.
    fn check_clocks(&mut self, top: &mut dyn Part) -> Result<(), EngineError> {
        let pins = std::mem::take(&mut self.unchecked);
        for high in pins.iter().map(|pin| pin.1).chain([Domains::default()]) {
            pins.iter().for_each(|(route, domain)| set_level(follow(top, route), *domain == high));
            self.top.take_inputs(top);
            self.top.settle(top)?;
            self.top.check_levels(top, high)?;
        }
        Ok(())
    }
}

impl Backend for RustHdl {
    fn watch(&mut self, place: &Place) -> Result<(), EngineError> {
        self.watched.push(place.members.clone());
        Ok(())
    }

    fn write(&mut self, top: &mut dyn Part, signal: usize, words: &[u64]) {
        follow(top, &self.watched[signal]).drive(words);
    }

    fn read(&mut self, top: &mut dyn Part, signal: usize, words: &mut [u64]) {
        let (&last, way) = self.watched[signal].split_last().expect("a signal is not the top");
        let owner = follow(top, way);
        words.copy_from_slice(&match owner.member(last) {
            Some(signal) => signal.part.value(),
            None => {
                let name = lets(owner)[last - members(owner).count()].0;
                witness::read(owner, name)
            }
        });
    }

    fn settle(&mut self, top: &mut dyn Part) -> Result<(), EngineError> {
        if !self.unchecked.is_empty() {
            return self.check_clocks(top);
        }
        self.top.take_inputs(top);
        self.top.settle(top).map(drop)
    }

    fn edge(&mut self, top: &mut dyn Part, domains: Domains) {
        self.findings.clear();
        self.top.check(top, domains, &mut self.findings);
        self.top.pulse(top, domains);
    }

    fn take_findings(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings)
    }
}

impl Node {
    fn new(
        block: &dyn Part,
        name: String,
        route: Route,
        pins: &ClockPins,
    ) -> Result<Self, EngineError> {
        let role = match block.kind() {
            Kind::Block(info) => info.role,
            _ => Role::Module,
        };
        let is_register = matches!(role, Role::Register { .. });
        let holds_state = is_register || matches!(role, Role::Ram { .. } | Role::Rom { .. });
        let mut node =
            Self { name: name.clone(), route, is_register, stale: true, ..Self::default() };
        node.collect(block, &name, &[], holds_state, pins)?;
        let own = node.clocks.iter().map(|(_, domain)| *domain);
        node.domains = own.chain(node.children.iter().map(|child| child.domains)).collect();
        if !holds_state {
            node.monitors = Monitor::all(block, pins);
        }
        let own = node.monitors.iter().map(|monitor| monitor.domain);
        node.monitored = own.chain(node.children.iter().map(|child| child.monitored)).collect();
        let ports = node.children.iter().map(|child| child.inputs.len() + child.outputs.len());
        node.most_passes =
            SPARE_PASSES + node.outputs.len() + node.locals.len() + ports.sum::<usize>();
        Ok(node)
    }

    fn collect(
        &mut self,
        part: &dyn Part,
        name: &str,
        route: &[usize],
        holds_state: bool,
        pins: &ClockPins,
    ) -> Result<(), EngineError> {
        for (index, member) in members(part).enumerate() {
            let route = [route, &[index]].concat();
            let mut name = name.to_owned();
            push_step(&mut name, member.name, index);
            match member.part.kind() {
                Kind::Signal(Direction::In, shape) => {
                    if let (Shape::Clock(domain), true) = (shape, holds_state) {
                        self.clocks.push((route.clone(), pins.domain(domain)?));
                    }
                    self.inputs.push(route);
                }
                Kind::Signal(Direction::Out, _) => self.outputs.push(route),
                Kind::Signal(Direction::Local, _) => self.locals.push(route),
                Kind::Constant(_) => {}
                Kind::List | Kind::Interface(_) => {
                    self.collect(member.part, &name, &route, holds_state, pins)?;
                }
                Kind::Block(_) => self.children.push(Self::new(member.part, name, route, pins)?),
            }
        }
        Ok(())
    }

    /// Lets the block see what its parent wrote, and tells whether that is new.
    fn take_inputs(&mut self, block: &mut dyn Part) -> bool {
        let changed = commit(block, &self.inputs);
        self.at_rest &= !changed;
        self.stale |= changed;
        changed
    }

    /// Runs the block and those below it until nothing changes. Tells whether an output did.
    fn settle(&mut self, block: &mut dyn Part) -> Result<bool, EngineError> {
        if !self.clocks.is_empty() {
            // A cell's outputs change only at an edge.
            self.stale = false;
            return Ok(std::mem::take(&mut self.clocked) && commit(block, &self.outputs));
        }
        if std::mem::take(&mut self.clocked) {
            for child in self.children.iter_mut().filter(|child| child.clocked) {
                self.stale |= child.settle(follow(block, &child.route))?;
            }
        }
        let mut outputs_changed = false;
        for _ in 0..self.most_passes {
            if !self.stale {
                return Ok(outputs_changed);
            }
            self.verdict = witness::check(block);
            self.monitors.iter_mut().for_each(|monitor| monitor.has_run = true);
            // A block can read back all that it writes, so any change calls for another pass.
            self.stale = commit(block, &self.outputs);
            outputs_changed |= self.stale;
            self.stale |= commit(block, &self.locals);
            for child in &mut self.children {
                let part = follow(block, &child.route);
                self.stale |= child.take_inputs(part);
                if child.stale {
                    self.stale |= child.settle(part)?;
                }
            }
        }
        let name = if self.name.is_empty() { "the top block" } else { &format!("`{}`", self.name) };
        Err(EngineError::NeverSettles(name.to_owned()))
    }

    fn check_levels(&self, block: &mut dyn Part, high: Domains) -> Result<(), EngineError> {
        for (route, domain) in &self.clocks {
            if follow(block, route).value()[0] & 1 != u64::from(*domain == high) {
                return Err(EngineError::MiswiredClock(self.name.clone()));
            }
        }
        self.children
            .iter()
            .try_for_each(|child| child.check_levels(follow(block, &child.route), high))
    }

    /// Finds the assertions that fail at an edge of `domains`, here and below.
    fn check(&mut self, block: &mut dyn Part, domains: Domains, findings: &mut Vec<Finding>) {
        for monitor in self.monitors.iter_mut().filter(|it| it.domain.intersects(domains)) {
            findings.extend(monitor.edge(block, &self.name, self.verdict));
        }
        for child in self.children.iter_mut().filter(|it| it.monitored.intersects(domains)) {
            child.check(follow(block, &child.route), domains, findings);
        }
    }

    /// Raises and lowers the clocks of the cells in `domains`. Their new outputs reach no other
    /// cell's inputs before the next `settle`, so all edges are simultaneous.
    fn pulse(&mut self, block: &mut dyn Part, domains: Domains) {
        for child in &mut self.children {
            if child.domains.intersects(domains) && !child.at_rest {
                child.pulse(follow(block, &child.route), domains);
                self.clocked |= child.clocked;
            }
        }
        if self.clocks.is_empty() || !self.domains.intersects(domains) {
            return;
        }
        for high in [true, false] {
            for (route, _) in self.clocks.iter().filter(|clock| clock.1.intersects(domains)) {
                let clock = follow(block, route);
                set_level(clock, high);
                update_all(clock);
            }
            block.evaluate();
        }
        self.clocked = true;
        self.at_rest = self.is_register;
    }
}

fn set_level(clock: &mut dyn Part, high: bool) {
    clock.drive(&[clock.value()[0] & !1 | u64::from(high)]);
}

fn follow<'a>(block: &'a mut dyn Part, route: &[usize]) -> &'a mut dyn Part {
    route.iter().fold(block, |part, &index| {
        part.member_mut(index).expect("a route was found in this design")
    })
}

/// Makes the signals' next values their current ones, and tells whether any differed.
fn commit(block: &mut dyn Part, signals: &[Route]) -> bool {
    signals.iter().fold(false, |changed, route| {
        let signal = follow(block, route);
        update_all(signal);
        has_changed(signal) || changed
    })
}
