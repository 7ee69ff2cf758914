//! The RTL engines, behind one interface.
//!
//! An [`Engine`] runs any block as its top. A [`Schedule`] says which clocks rise next, and a
//! [`Bench`] is the short way to both for a block's test.
//!
//! Clocks are events: [`Engine::edge`] applies a whole pulse, so a clock's level always reads low.
//! Every register and RAM starts at zero.

mod assertions;
mod back_end;
mod bench;
mod clocks;
mod error;
mod fast;
mod kind;
mod names;
mod observer;
mod rust_hdl;
mod state;
mod verilator;

use std::cell::RefCell;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use tesla_export::netlist::Netlist;
use tesla_export::verilog::UserVerilog;
use tesla_hdl::reflect::{Direction, Part, Shape, Wire, load_bits, store_bits};

pub use assertions::Violation;
pub use back_end::BackEnd;
pub use bench::Bench;
pub use clocks::{Clock, Domains, Schedule, Tick};
pub use error::EngineError;
pub use kind::EngineKind;
pub use names::SignalInfo;
pub use observer::Observer;
pub use state::State;
pub use verilator::{VerilatorBuild, check_user_verilog};

use assertions::{Checker, Finding};
use clocks::ClockPins;
use kind::Options;
use names::Place;
use verilator::Verilator;

/// What each engine implements. Signals are whole ports or locals, numbered in the order watched.
trait Backend {
    /// Makes a signal readable (and an input of the top writable) under the next number.
    fn watch(&mut self, place: &Place) -> Result<(), EngineError>;
    /// Changes an input. A `settle` follows before the next `read` or `edge`.
    fn write(&mut self, top: &mut dyn Part, signal: usize, words: &[u64]);
    /// Fills `words`, which has just the signal's size.
    fn read(&mut self, top: &mut dyn Part, signal: usize, words: &mut [u64]);
    /// Brings all logic up to date with the inputs and the state.
    fn settle(&mut self, top: &mut dyn Part) -> Result<(), EngineError>;
    /// Clocks the state of `domains`. A `settle` follows before the next `read` or `edge`.
    fn edge(&mut self, top: &mut dyn Part, domains: Domains);
    /// The assertions that have failed since the last call: for each block, at least its first.
    /// An engine that is always worth asking need only know those of the last edge.
    fn take_findings(&mut self) -> Vec<Finding>;
    /// Whether to take the findings now, so many edges after the last time.
    fn is_worth_asking(&mut self, _edges: usize) -> bool {
        true
    }
    /// The findings will be taken soon, whatever that costs.
    fn expect_check(&mut self) {}
    /// Gives all state random contents. A `settle` follows before the next `read` or `edge`.
    fn scramble(&mut self, _seed: u64) -> Result<(), EngineError> {
        Err(EngineError::OnlyFast("scramble its state"))
    }
    /// Copies all state but the inputs.
    fn save(&mut self) -> Result<State, EngineError> {
        Err(EngineError::OnlyFast("save its state"))
    }
    /// Sets all state but the inputs. A `settle` follows before the next `read` or `edge`.
    fn restore(&mut self, _state: &State) -> Result<(), EngineError> {
        Err(EngineError::OnlyFast("go on from a saved state"))
    }
}

/// A port, a local signal or a field of one, in the engine that looked it up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Signal {
    whole: usize,
    offset: usize,
    width: usize,
    writable: bool,
}

impl Signal {
    /// The number of bits.
    pub fn width(self) -> usize {
        self.width
    }
}

/// A running design. Reads see the effect of every earlier write and edge.
pub struct Engine {
    kind: EngineKind,
    pins: ClockPins,
    /// Each reset input, with the level that asserts it.
    resets: Vec<(Signal, bool)>,
    observers: RefCell<Vec<Box<dyn Observer>>>,
    scrambled: bool,
    runs_user_verilog: bool,
    checker: Checker,
    // Reading settles the logic first, which no caller can observe.
    inner: RefCell<Inner>,
}

struct Inner {
    top: Box<dyn Part>,
    backend: Box<dyn Backend>,
    numbers: FxHashMap<Vec<usize>, usize>,
    /// Each name that has been looked up.
    signals: FxHashMap<String, Signal>,
    values: Vec<Value>,
    /// Counts writes and edges, so that a value is fetched once between two of them.
    version: u64,
    settled: bool,
    failure: Option<EngineError>,
}

struct Value {
    words: Vec<u64>,
    /// The version in which it was fetched. An input is always current.
    version: u64,
}

impl Engine {
    /// No engine uses more threads than this.
    pub const MOST_THREADS: usize = 16;

    /// Sets up an engine of the given kind with `top` as its top block and all inputs zero.
    pub fn new(kind: EngineKind, top: Box<dyn Part>) -> Result<Self, EngineError> {
        Self::with_threads(kind, top, 1)
    }

    /// As [`Self::new`], but on up to so many threads, which change no result: no more than the host
    /// has cores, and one for the rust-hdl engine.
    pub fn with_threads(
        kind: EngineKind,
        top: Box<dyn Part>,
        threads: usize,
    ) -> Result<Self, EngineError> {
        Self::build(
            kind,
            top,
            None,
            Options { threads: Self::usable(threads), ..Options::default() },
        )
    }

    fn usable(threads: usize) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        threads.min(cores).clamp(1, Self::MOST_THREADS)
    }

    /// Runs `netlist`, which is that of `top`, on Verilator with the user's modules in the place of ours.
    pub fn with_user_verilog(
        top: Box<dyn Part>,
        netlist: Netlist,
        verilog: Arc<UserVerilog>,
        threads: usize,
    ) -> Result<Self, EngineError> {
        let pins = ClockPins::of(&*top)?;
        let backend = Verilator::new(netlist, &pins, Self::usable(threads), Some(verilog))?;
        let mut engine = Self::around(EngineKind::Verilator, top, pins, Box::new(backend))?;
        engine.runs_user_verilog = true;
        Ok(engine)
    }

    /// As [`Self::new`], but runs `netlist`: that of `top`, perhaps with faults planted in it.
    /// The rust-hdl engine runs no netlist, and is refused.
    pub fn from_netlist(
        kind: EngineKind,
        top: Box<dyn Part>,
        netlist: Netlist,
    ) -> Result<Self, EngineError> {
        Self::build(kind, top, Some(netlist), Options::default())
    }

    /// The fast engine with a back end of one's choice.
    pub fn with_back_end(top: Box<dyn Part>, back_end: BackEnd) -> Result<Self, EngineError> {
        let back_end = Some(back_end.name().parse().map_err(EngineError::BackEnd)?);
        Self::build(EngineKind::Fast, top, None, Options { back_end, ..Options::default() })
    }

    /// The fast engine at its most intricate, to test it: modules share programs however small they
    /// are, and the work is dealt out to three threads at random, again and again.
    #[doc(hidden)]
    pub fn restless(top: Box<dyn Part>) -> Result<Self, EngineError> {
        Self::build(
            EngineKind::Fast,
            top,
            None,
            Options { threads: 3, back_end: None, is_restless: true },
        )
    }

    fn build(
        kind: EngineKind,
        top: Box<dyn Part>,
        netlist: Option<Netlist>,
        options: Options,
    ) -> Result<Self, EngineError> {
        let pins = ClockPins::of(&*top)?;
        let backend = kind.backend(&*top, netlist, &pins, options)?;
        Self::around(kind, top, pins, backend)
    }

    fn around(
        kind: EngineKind,
        top: Box<dyn Part>,
        pins: ClockPins,
        backend: Box<dyn Backend>,
    ) -> Result<Self, EngineError> {
        let (numbers, signals, values) = Default::default();
        let inner = Inner {
            top,
            backend,
            numbers,
            signals,
            values,
            version: 0,
            settled: false,
            failure: None,
        };
        let (resets, observers) = Default::default();
        let inner = RefCell::new(inner);
        let checker = Checker::new(!pins.resets.is_empty());
        let (scrambled, runs_user_verilog) = (false, false);
        let mut engine =
            Self { kind, pins, resets, observers, scrambled, runs_user_verilog, checker, inner };
        for (name, active) in engine.pins.resets.clone() {
            engine.resets.push((engine.input(&name)?, active));
        }
        Ok(engine)
    }

    /// Which engine this is.
    pub fn kind(&self) -> EngineKind {
        self.kind
    }

    /// Whether some modules are the user's, which need have none of our signals but their ports.
    pub fn runs_user_verilog(&self) -> bool {
        self.runs_user_verilog
    }

    /// The name of the top block's type.
    pub fn top_name(&self) -> &'static str {
        names::block_name(&*self.inner.borrow().top)
    }

    /// The top's inputs and outputs, in declaration order.
    pub fn ports(&self) -> Vec<SignalInfo> {
        names::ports(&*self.inner.borrow().top)
    }

    /// Calls `visit` with every port and local signal of the design, in declaration order.
    pub fn for_each_signal(&self, mut visit: impl FnMut(SignalInfo)) {
        names::walk(&*self.inner.borrow().top, true, &mut visit);
    }

    /// Looks up a signal or a field of one, such as `sms[1].scheduler.issue.data.pc`.
    ///
    /// On Verilator, look up the first signal that is not a port before the first read or edge.
    pub fn signal(&self, name: &str) -> Result<Signal, EngineError> {
        let inner = &mut *self.inner.borrow_mut();
        if let Some(&signal) = inner.signals.get(name) {
            return Ok(signal);
        }
        let (place, field) = names::find(&*inner.top, name)?;
        let is_input = place.is_port && place.direction == Direction::In;
        let whole = match inner.numbers.get(&place.members) {
            Some(&whole) => whole,
            None => {
                inner.backend.watch(&place)?;
                let words = vec![0; place.shape.width().div_ceil(64)];
                inner.values.push(Value { words, version: if is_input { u64::MAX } else { 0 } });
                inner.numbers.insert(place.members, inner.values.len() - 1);
                inner.touch();
                inner.values.len() - 1
            }
        };
        let is_clock = field.offset == 0 && self.pins.is_clock(&place.name);
        let width = field.shape.width();
        let signal = Signal { whole, offset: field.offset, width, writable: is_input && !is_clock };
        inner.signals.insert(name.to_owned(), signal);
        Ok(signal)
    }

    /// Looks up, to read, a whole signal that was added to the netlist of [`Self::from_netlist`].
    /// The blocks do not know it, so the caller gives its width.
    pub fn added_signal(&self, name: &str, width: usize) -> Result<Signal, EngineError> {
        let inner = &mut *self.inner.borrow_mut();
        let (name, direction, shape) = (name.to_owned(), Direction::Local, Shape::Bits(width));
        inner.backend.watch(&Place { name, members: vec![], direction, shape, is_port: false })?;
        inner.values.push(Value { words: vec![0; width.div_ceil(64)], version: 0 });
        inner.touch();
        Ok(Signal { whole: inner.values.len() - 1, offset: 0, width, writable: false })
    }

    /// The same for an input from [`Netlist::add_input`], to set.
    pub fn added_input(&self, name: &str, width: usize) -> Result<Signal, EngineError> {
        let signal = self.added_signal(name, width)?;
        self.inner.borrow_mut().values[signal.whole].version = u64::MAX;
        Ok(Signal { writable: true, ..signal })
    }

    /// As [`Self::signal`], but only for what may be set: an input of the top that is no clock.
    pub fn input(&self, name: &str) -> Result<Signal, EngineError> {
        let signal = self.signal(name)?;
        signal.writable.then_some(signal).ok_or_else(|| EngineError::NotAnInput(name.to_owned()))
    }

    /// The layout of a signal or a field.
    pub fn shape(&self, name: &str) -> Result<Shape, EngineError> {
        Ok(names::find(&*self.inner.borrow().top, name)?.1.shape)
    }

    /// Sets an input from little-endian words. Missing bits are zero, and extra ones are ignored.
    ///
    /// # Panics
    /// If [`Self::input`] would refuse the signal.
    pub fn write(&mut self, signal: Signal, words: &[u64]) {
        assert!(signal.writable, "only an input of the top block that is no clock can be set");
        let inner = self.inner.get_mut();
        let value = &mut inner.values[signal.whole].words;
        let mut changed = false;
        for at in (0..signal.width).step_by(64) {
            let width = (signal.width - at).min(64);
            let bits = load_bits(words, at, width);
            if bits != load_bits(value, signal.offset + at, width) {
                store_bits(value, signal.offset + at, width, bits);
                changed = true;
            }
        }
        if changed {
            inner.backend.write(&mut *inner.top, signal.whole, value);
            inner.touch();
        }
    }

    /// Sets an input from a number.
    pub fn set_u64(&mut self, signal: Signal, value: u64) {
        self.write(signal, &[value]);
    }

    /// Sets an input from a value, which must have the signal's width.
    pub fn set<T: Wire>(&mut self, signal: Signal, value: T) {
        assert_eq!(T::BITS, signal.width, "the value and the signal differ in width");
        self.write(signal, &value.to_words());
    }

    /// Reads a signal into little-endian words, filling the rest of them with zeros.
    pub fn read(&self, signal: Signal, words: &mut [u64]) {
        let inner = &mut *self.inner.borrow_mut();
        let value = inner.fetch(signal.whole);
        for (word, at) in words.iter_mut().zip((0..).step_by(64)) {
            *word = load_bits(value, signal.offset + at, signal.width.saturating_sub(at).min(64));
        }
    }

    /// The low 64 bits of a signal.
    pub fn get_u64(&self, signal: Signal) -> u64 {
        let mut word = [0];
        self.read(signal, &mut word);
        word[0]
    }

    /// A signal as a value, which must have the signal's width.
    pub fn get<T: Wire>(&self, signal: Signal) -> T {
        assert_eq!(T::BITS, signal.width, "the type and the signal differ in width");
        T::load(self.inner.borrow_mut().fetch(signal.whole), signal.offset)
    }

    /// Brings all logic up to date. Reads and edges do so themselves; a failure that a read met is
    /// reported by the next call of this or of [`Self::edge`].
    pub fn settle(&self) -> Result<(), EngineError> {
        let inner = &mut *self.inner.borrow_mut();
        inner.settle();
        inner.failure.clone().map_or(Ok(()), Err)
    }

    /// The clock domains: one for each `Clk<D>` input, or `bool` input named `DOMAIN_clk`.
    pub fn domain_names(&self) -> &[String] {
        &self.pins.domains
    }

    /// The set that holds one domain.
    pub fn domain(&self, name: &str) -> Result<Domains, EngineError> {
        self.pins.domain(name)
    }

    /// The set of all domains.
    pub fn all_domains(&self) -> Domains {
        (0..self.pins.domains.len()).map(Domains::only).collect()
    }

    /// The domain whose clock is bit 0 of this whole signal, if it is a clock.
    pub fn clock_of(&self, signal: &SignalInfo) -> Option<Domains> {
        match signal.shape {
            Shape::Clock(domain) => self.domain(domain).ok(),
            _ => self.pins.clocks.iter().find(|pin| pin.0 == signal.name).map(|pin| pin.1),
        }
    }

    /// Asserts or releases the reset of every `Clk<D>` input, and `rst_n`. Resets are synchronous.
    pub fn set_reset(&mut self, asserted: bool) {
        for (signal, active) in self.resets.clone() {
            self.set_u64(signal, u64::from(asserted == active));
        }
    }

    /// Each reset input, with the level that asserts it.
    pub fn reset_pins(&self) -> &[(String, bool)] {
        &self.pins.resets
    }

    /// Applies one rising edge to all of `domains` at the same instant.
    ///
    /// If an assertion fails, the edge has still happened, and the run may go on.
    pub fn edge(&mut self, domains: Domains) -> Result<(), EngineError> {
        self.settle()?;
        self.announce(domains)?;
        let earlier = self.follow_reset();
        let inner = self.inner.get_mut();
        inner.backend.edge(&mut *inner.top, domains);
        inner.touch();
        earlier.and(self.count_edge(domains))
    }
}

impl Inner {
    fn touch(&mut self) {
        self.version += 1;
        self.settled = false;
    }

    fn settle(&mut self) {
        if !self.settled && self.failure.is_none() {
            self.failure = self.backend.settle(&mut *self.top).err();
            self.settled = true;
        }
    }

    fn fetch(&mut self, whole: usize) -> &[u64] {
        if self.values[whole].version < self.version {
            self.settle();
            if self.failure.is_none() {
                self.backend.read(&mut *self.top, whole, &mut self.values[whole].words);
            }
            self.values[whole].version = self.version;
        }
        &self.values[whole].words
    }
}
