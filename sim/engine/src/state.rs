//! An engine's state as data: to scramble it, or to go on from it in another engine.

use serde::{Deserialize, Serialize};
use tesla_hdl::reflect::Direction;

use super::{Domains, Engine, EngineError, Signal};

/// The registers, RAMs and inputs of a design at one moment. It depends only on the netlist: not on
/// the number of threads, nor on the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// A checksum of the netlist.
    pub(super) design: u32,
    pub(super) limbs: Vec<u16>,
    /// The words of each input port.
    pub(super) inputs: Vec<Vec<u64>>,
    /// For each domain, its edges since the end of the last reset.
    #[serde(default)]
    pub(super) cycles: [u64; Domains::LIMIT],
}

impl Engine {
    /// Fills every register and RAM with random bits, as at power-up. ROMs and inputs stay.
    ///
    /// Only the fast engine can, and Verilator with the user's Verilog, where an `initial` value stays.
    /// Registers that the fast engine has merged, having the same inputs and reset,
    /// get the same bits: one of the states in which the hardware may wake. Assertions count again
    /// after the next reset.
    pub fn scramble(&mut self, seed: u64) -> Result<(), EngineError> {
        self.suspend_assertions();
        let inner = self.inner.get_mut();
        inner.touch();
        self.scrambled = true;
        inner.backend.scramble(seed)
    }

    /// Whether [`Self::scramble`] has been called.
    pub fn is_scrambled(&self) -> bool {
        self.scrambled
    }

    /// A copy of all state. Only the fast engine gives one.
    pub fn save(&self) -> Result<State, EngineError> {
        let inputs = self.inputs()?;
        let inner = &mut *self.inner.borrow_mut();
        let inputs = inputs.iter().map(|input| inner.values[input.whole].words.clone()).collect();
        Ok(State { inputs, cycles: self.checker.cycles, ..inner.backend.save()? })
    }

    /// Whether [`Self::restore`] would take a state.
    pub fn fits(&self, state: &State) -> Result<bool, EngineError> {
        let shape = |it: &State| {
            (it.design, it.limbs.len(), it.inputs.iter().map(Vec::len).collect::<Vec<_>>())
        };
        Ok(shape(&self.save()?) == shape(state))
    }

    /// Goes on from a saved state. One of another design is refused, and changes nothing.
    pub fn restore(&mut self, state: &State) -> Result<(), EngineError> {
        let inputs = self.inputs()?;
        let inner = self.inner.get_mut();
        let sizes = inputs.iter().map(|input| input.width.div_ceil(64));
        if !sizes.eq(state.inputs.iter().map(Vec::len)) {
            return Err(EngineError::AnotherDesign);
        }
        inner.backend.restore(state)?;
        for (input, words) in inputs.iter().zip(&state.inputs) {
            inner.values[input.whole].words.clone_from(words);
            inner.backend.write(&mut *inner.top, input.whole, words);
        }
        inner.touch();
        self.start_checking(state.cycles);
        Ok(())
    }

    fn inputs(&self) -> Result<Vec<Signal>, EngineError> {
        let inputs = self.ports().into_iter().filter(|port| port.direction == Direction::In);
        inputs.map(|port| self.signal(&port.name)).collect()
    }
}
