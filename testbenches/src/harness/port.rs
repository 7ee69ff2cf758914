//! Signals that know their types, and are looked up once.

use std::marker::PhantomData;

use proptest::test_runner::{TestCaseError, TestCaseResult};
use tesla_hw::reflect::Wire;
use tesla_sim::engine::{Engine, EngineError, Signal};

use super::evidence;
use crate::stimulus::show_words;

/// An input of the top block, or a field of one.
#[derive(Clone, Copy, Debug)]
pub struct Input<T>(Signal, PhantomData<T>);

impl<T: Wire> Input<T> {
    /// The input of this name. Panics if there is none as wide as `T`.
    #[track_caller]
    pub fn new(engine: &Engine, name: &str) -> Self {
        Self(checked::<T>(name, engine.input(name)), PhantomData)
    }

    /// Drives it.
    pub fn set(&self, engine: &mut Engine, value: T) {
        engine.set(self.0, value);
    }
}

/// An output, or any other signal or field that a test reads.
#[derive(Clone, Copy, Debug)]
pub struct Output<T>(Signal, PhantomData<T>);

impl<T: Wire> Output<T> {
    /// The signal of this name. Panics if there is none as wide as `T`.
    #[track_caller]
    pub fn new(engine: &Engine, name: &str) -> Self {
        Self(checked::<T>(name, engine.signal(name)), PhantomData)
    }

    /// Its value now.
    pub fn get(&self, engine: &Engine) -> T {
        engine.get(self.0)
    }
}

/// Fails unless the signal `name` has the value `wanted` now. A failure's table then expects it.
#[track_caller]
pub fn expect<T: Wire>(engine: &Engine, name: &str, wanted: T) -> TestCaseResult {
    compare(name, Output::new(engine, name).get(engine), wanted)
}

/// As [`expect`], for a value that was read from that signal just now.
pub(super) fn compare<T: Wire>(name: &str, found: T, wanted: T) -> TestCaseResult {
    if found == wanted {
        return Ok(());
    }
    evidence::expected(name, T::shape(), wanted.to_words());
    let [found, wanted] = [found, wanted].map(|value| show_words(&T::shape(), &value.to_words()));
    Err(TestCaseError::fail(format!("`{name}` is {found}, not {wanted}")))
}

#[track_caller]
fn checked<T: Wire>(name: &str, found: Result<Signal, EngineError>) -> Signal {
    match found {
        Ok(signal) if signal.width() == T::BITS => signal,
        Ok(signal) => panic!("`{name}` has {} bits, not {}", signal.width(), T::BITS),
        Err(error) => panic!("{error}"),
    }
}
