//! The library of cells, each against a model that gives every output in every clock.

mod instances;
mod logic;
mod state;
mod streams;

use tesla_export::netlist::leaves;
use tesla_hw::reflect::{Shape, store_bits};
use tesla_sim::engine::{Engine, EngineError, Signal};

use crate::random::Random;
pub(super) use instances::{instances, instances_in};

/// A value of any type, in little-endian words.
type Value = Vec<u64>;

/// A signal whose type is known only when the property runs.
pub(super) struct Pins {
    signal: Signal,
    /// The offset and width of each leaf, with the codes that it may take if it is an enum.
    leaves: Vec<(usize, usize, Vec<u64>)>,
}

impl Pins {
    pub(super) fn new(engine: &Engine, name: &str) -> Result<Self, EngineError> {
        let codes = |shape: &Shape| match shape {
            Shape::Enum { variants, .. } => variants.iter().map(|variant| variant.1).collect(),
            _ => vec![],
        };
        let shape = engine.shape(name)?;
        let leaves =
            leaves(&shape).into_iter().map(|it| (it.offset, it.shape.width(), codes(it.shape)));
        Ok(Self { signal: engine.signal(name)?, leaves: leaves.collect() })
    }

    fn get(&self, engine: &Engine) -> Value {
        let mut value = vec![0; self.signal.width().div_ceil(64)];
        engine.read(self.signal, &mut value);
        value
    }

    /// Drives the signal with a random value of its type, and gives that.
    pub(super) fn shake(&self, engine: &mut Engine, random: &mut Random) -> Value {
        let mut value = vec![0; self.signal.width().div_ceil(64)];
        for (offset, width, codes) in &self.leaves {
            for at in (0..*width).step_by(64) {
                let bits = (width - at).min(64);
                let drawn = if codes.is_empty() {
                    random.bits() >> (64 - bits)
                } else {
                    *random.pick(codes)
                };
                store_bits(&mut value, offset + at, bits, drawn);
            }
        }
        engine.write(self.signal, &value);
        value
    }
}
