//! When assertions count, and which failure is reported.
//!
//! A block sees only its own clock's reset. But resets reach the domains at different times, and one
//! that is still running then sees its neighbours break their word. So the engine also watches the
//! top's pins, and drops what fails while any of them asks for a reset.

use std::cmp::Reverse;
use std::fmt;

use tesla_hdl::reflect::load_bits;

use super::{Domains, Engine, EngineError};

/// The edges from one look to the next, after [`Engine::defer_assertions`].
const DEFERRED: usize = 256;

/// An assertion that did not hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// What it says. One of the user's may say nothing.
    pub name: String,
    /// The path of its block, as in the names of signals; empty for the top.
    pub instance: String,
    /// The domain of its clock.
    pub domain: String,
    /// How many edges that clock had had since the end of the last reset.
    pub cycle: u64,
    /// The source file.
    pub file: String,
    /// The line in it. For a handshake, that of the block's struct.
    pub line: u32,
}

impl fmt::Display for Violation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, instance, domain, cycle, file, line } = self;
        let block = if instance.is_empty() { "the top block" } else { &format!("`{instance}`") };
        let what = if name.is_empty() { "an assertion" } else { &format!("assertion \"{name}\"") };
        write!(formatter, "{file}:{line}: {what} fails in {block}, ")?;
        write!(formatter, "in {domain} cycle {cycle} after reset")
    }
}

impl std::error::Error for Violation {}

/// A failure as a backend finds it.
pub(super) struct Finding {
    pub name: String,
    pub instance: String,
    /// Empty if it is not known, for the user's Verilog. The last edge's then stands for it.
    pub domain: &'static str,
    /// The edges of its clock since the one at which it failed.
    pub age: usize,
    pub file: String,
    pub line: u32,
}

impl Finding {
    /// A failure of an assertion of the module at `path`.
    pub fn of(assertion: &tesla_export::netlist::Assertion, path: &str, age: usize) -> Self {
        let dot = if path.is_empty() || assertion.block.is_empty() { "" } else { "." };
        Self {
            name: assertion.name.clone(),
            instance: format!("{path}{dot}{}", assertion.block),
            domain: assertion.clock.domain,
            age,
            file: assertion.file.into(),
            line: assertion.line,
        }
    }
}

/// Orders blocks that fail at one edge. The deepest is first: a broken stream starts there.
pub(super) fn precedence(path: &str) -> (Reverse<usize>, &str) {
    (Reverse(path.split_terminator('.').count()), path)
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    AwaitingReset,
    InReset,
    Checking,
    Off,
}

pub(super) struct Checker {
    phase: Phase,
    /// For each domain, its edges since the end of the last reset.
    pub cycles: [u64; Domains::LIMIT],
    /// The edges since the backend was last asked.
    unchecked: Vec<Domains>,
    /// How many of those there may be.
    period: usize,
}

impl Checker {
    pub fn new(has_reset_pins: bool) -> Self {
        let phase = if has_reset_pins { Phase::AwaitingReset } else { Phase::Checking };
        Self { phase, cycles: Default::default(), unchecked: vec![], period: 1 }
    }

    fn enter(&mut self, phase: Phase) {
        if self.phase != Phase::Off {
            self.phase = phase;
        }
        self.unchecked.clear();
    }
}

impl Engine {
    /// Reports the first assertion that has failed and is not yet reported.
    ///
    /// [`Self::edge`] reports a failure at once, unless the engine runs on several threads or
    /// [`Self::defer_assertions`] was called. Such a run must end with a call of this.
    pub fn check_assertions(&mut self) -> Result<(), EngineError> {
        let Checker { phase, cycles, unchecked, .. } = &mut self.checker;
        if *phase != Phase::Checking || unchecked.is_empty() {
            return Ok(());
        }
        let findings = self.inner.get_mut().backend.take_findings();
        let dated = findings.iter().filter_map(|finding| {
            let last = unchecked.last().filter(|it| finding.domain.is_empty() && it.0 != 0);
            let last = last.map(|it| Domains::only(it.index()));
            let domain = self.pins.domain(finding.domain).ok().or(last)?;
            let mut edges = unchecked.iter().enumerate().filter(|it| it.1.intersects(domain));
            Some((edges.nth_back(finding.age)?.0, domain.index(), finding))
        });
        let first =
            dated.min_by_key(|&(edge, domain, it)| (edge, precedence(&it.instance), domain));
        unchecked.clear();
        let Some((_, domain, finding)) = first else { return Ok(()) };
        Err(EngineError::Assertion(Box::new(Violation {
            name: finding.name.clone(),
            instance: finding.instance.clone(),
            domain: self.pins.domains[domain].clone(),
            cycle: cycles[domain] - 1 - finding.age as u64,
            file: finding.file.clone(),
            line: finding.line,
        })))
    }

    /// Lets the fast engine report a failure some edges late, with the same message. That is faster.
    pub fn defer_assertions(&mut self) {
        if self.kind == super::EngineKind::Fast {
            self.checker.period = DEFERRED;
        }
    }

    /// Says that [`Self::check_assertions`] will be called within some hundred edges, so that the
    /// threads stop running ahead and need not go back for it.
    pub fn expect_check(&mut self) {
        self.inner.get_mut().backend.expect_check();
    }

    /// Drops all failures until the end of the next reset: for inputs that break the rules on purpose.
    pub fn suspend_assertions(&mut self) {
        self.checker.enter(Phase::AwaitingReset);
    }

    /// Drops all failures from now on.
    pub fn ignore_assertions(&mut self) {
        self.checker.enter(Phase::Off);
    }

    /// The edges of one domain since the end of the last reset.
    pub fn cycles(&self, domain: Domains) -> u64 {
        self.checker.cycles[domain.index()]
    }

    /// Comes before an edge. Fails with what a reset would otherwise hide.
    pub(super) fn follow_reset(&mut self) -> Result<(), EngineError> {
        let values = &self.inner.get_mut().values;
        let is_asserted = |&(pin, active): &(super::Signal, bool)| {
            load_bits(&values[pin.whole].words, pin.offset, 1) == u64::from(active)
        };
        match (self.checker.phase, self.resets.iter().any(is_asserted)) {
            (Phase::Checking | Phase::AwaitingReset, true) => {
                let outcome = self.check_assertions();
                self.checker.enter(Phase::InReset);
                return outcome;
            }
            (Phase::InReset, false) => self.start_checking(Default::default()),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn start_checking(&mut self, cycles: [u64; Domains::LIMIT]) {
        self.inner.get_mut().backend.take_findings();
        self.checker.cycles = cycles;
        self.checker.enter(Phase::Checking);
    }

    /// Comes after an edge.
    pub(super) fn count_edge(&mut self, domains: Domains) -> Result<(), EngineError> {
        let Checker { phase, cycles, unchecked, period } = &mut self.checker;
        for (index, count) in cycles.iter_mut().enumerate() {
            *count += u64::from(domains.intersects(Domains::only(index)));
        }
        if *phase != Phase::Checking {
            return Ok(());
        }
        unchecked.push(domains);
        let edges = unchecked.len();
        if edges >= *period && self.inner.get_mut().backend.is_worth_asking(edges) {
            return self.check_assertions();
        }
        Ok(())
    }
}
