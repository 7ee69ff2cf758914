//! An engine for tests: signals by name, and a panic where a program would get an error.

use std::ops::{Deref, DerefMut};

use tesla_hdl::reflect::{Part, Wire};

use super::{Domains, Engine, EngineError, EngineKind, Signal};

/// A block under test, just out of reset. It dereferences to its [`Engine`].
///
/// ```
/// use tesla_hdl::prelude::*;
/// use tesla_engine::Bench;
///
/// let mut bench = Bench::new(Fifo::<Core, Word>::new(4));
/// bench.poke("push.valid", true);
/// bench.poke_u64("push.data", 42);
/// bench.steps(2);
/// assert_eq!(bench.peek_u64("pop.data"), 42);
/// assert_eq!(bench.peek_u64("written.q"), 2);
/// ```
pub struct Bench {
    engine: Engine,
}

impl Bench {
    /// Edges with the reset held, and again after it: enough for any reset synchroniser.
    const RESET_EDGES: usize = 4;

    /// Runs `block` on the engine that the variable `TESLA_ENGINE` names, or the default one.
    #[track_caller]
    pub fn new(block: impl Part + 'static) -> Self {
        let chosen = std::env::var("TESLA_ENGINE").map(|name| name.parse());
        match chosen.unwrap_or(Ok(EngineKind::default())) {
            Ok(kind) => Self::on(kind, block),
            Err(message) => panic!("TESLA_ENGINE: {message}"),
        }
    }

    /// Runs `block` on the given engine.
    #[track_caller]
    pub fn on(kind: EngineKind, block: impl Part + 'static) -> Self {
        Self::from_engine(expect(Engine::new(kind, Box::new(block))))
    }

    /// Takes over an engine, and resets it.
    #[track_caller]
    pub fn from_engine(engine: Engine) -> Self {
        let mut bench = Self { engine };
        bench.reset();
        bench
    }

    /// Resets every domain. Inputs and RAMs keep their values.
    #[track_caller]
    pub fn reset(&mut self) {
        self.engine.set_reset(true);
        self.steps(Self::RESET_EDGES);
        self.engine.set_reset(false);
        if self.engine.resets.iter().any(|&(_, active_high)| !active_high) {
            self.steps(Self::RESET_EDGES);
        }
    }

    /// One rising edge of all clocks together.
    #[track_caller]
    pub fn step(&mut self) {
        self.pulse(self.engine.all_domains());
    }

    /// `count` steps.
    #[track_caller]
    pub fn steps(&mut self, count: usize) {
        for _ in 0..count {
            self.step();
        }
    }

    /// One rising edge of the named domains together.
    #[track_caller]
    pub fn step_domains(&mut self, names: &[&str]) {
        self.pulse(expect(names.iter().map(|name| self.engine.domain(name)).collect()));
    }

    /// Sets an input, or a field of one.
    #[track_caller]
    pub fn poke<T: Wire>(&mut self, name: &str, value: T) {
        assert_eq!(T::BITS, self.named(name).width, "the value and `{name}` differ in width");
        self.engine.set(self.named_input(name), value);
    }

    /// Sets an input, or a field of one, to a number that fits it.
    #[track_caller]
    pub fn poke_u64(&mut self, name: &str, value: u64) {
        let signal = self.named_input(name);
        assert!(signal.width >= 64 || value >> signal.width == 0, "{value} does not fit `{name}`");
        self.engine.set_u64(signal, value);
    }

    /// Reads any signal, or a field of one.
    #[track_caller]
    pub fn peek<T: Wire>(&self, name: &str) -> T {
        let signal = self.named(name);
        assert_eq!(T::BITS, signal.width, "the type and `{name}` differ in width");
        expect(self.engine.settle());
        self.engine.get(signal)
    }

    /// Reads any signal of up to 64 bits, or a field of one.
    #[track_caller]
    pub fn peek_u64(&self, name: &str) -> u64 {
        let signal = self.named(name);
        assert!(signal.width <= 64, "`{name}` is wider than 64 bits");
        expect(self.engine.settle());
        self.engine.get_u64(signal)
    }

    #[track_caller]
    fn pulse(&mut self, domains: Domains) {
        expect(self.engine.edge(domains));
    }

    #[track_caller]
    fn named(&self, name: &str) -> Signal {
        expect(self.engine.signal(name))
    }

    #[track_caller]
    fn named_input(&self, name: &str) -> Signal {
        expect(self.engine.input(name))
    }
}

#[track_caller]
fn expect<T>(result: Result<T, EngineError>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

impl Deref for Bench {
    type Target = Engine;
    fn deref(&self) -> &Engine {
        &self.engine
    }
}

impl DerefMut for Bench {
    fn deref_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }
}
