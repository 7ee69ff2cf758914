//! Signals that know their types, and are looked up once.

use std::marker::PhantomData;

use tesla_hw::reflect::Wire;
use tesla_sim::engine::{Engine, EngineError, Signal};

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

#[track_caller]
fn checked<T: Wire>(name: &str, found: Result<Signal, EngineError>) -> Signal {
    match found {
        Ok(signal) if signal.width() == T::BITS => signal,
        Ok(signal) => panic!("`{name}` has {} bits, not {}", signal.width(), T::BITS),
        Err(error) => panic!("{error}"),
    }
}
