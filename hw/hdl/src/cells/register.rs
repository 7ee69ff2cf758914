//! The register.

use super::clock::Edge;
use crate::prelude::*;

/// A register with a synchronous reset, by default to `T::default()`.
///
/// `dff_setup!(self, clock, a, b)` clocks registers `a` and `b` and makes them hold their values
/// unless the block assigns `d` later.
#[derive(LogicBlock, Part)]
#[part(role = Role::Register { reset: (!self._ignores_reset).then(|| self._reset.to_words()) })]
pub struct Reg<D: Domain, T: Wire> {
    /// The domain's clock and reset.
    pub clock: Signal<In, Clk<D>>,
    /// The next value.
    pub d: Signal<In, T>,
    /// The current value.
    pub q: Signal<Out, T>,
    _reset: T,
    _ignores_reset: bool,
    _edge: Edge,
}

impl<D: Domain, T: Wire> Reg<D, T> {
    /// A register that resets to `value`.
    pub fn reset_to(value: T) -> Self {
        Self { _reset: value, ..Self::default() }
    }

    /// A register that ignores the reset, as those that make the reset must.
    pub fn without_reset() -> Self {
        Self { _ignores_reset: true, ..Self::default() }
    }
}

impl<D: Domain, T: Wire> Logic for Reg<D, T> {
    fn update(&mut self) {
        if self._edge.rose(self.clock.val()) {
            let reset = self.clock.val().reset && !self._ignores_reset;
            self.q.next = if reset { self._reset } else { self.d.val() };
        }
    }
}

/// Gives registers their clock, and has each keep its value unless later code assigns it.
#[macro_export]
macro_rules! dff_setup {
    ($block:ident, $clock:ident, $($register:ident),+) => {$(
        $block.$register.clock.next = $block.$clock.val();
        $block.$register.d.next = $block.$register.q.val();
    )+};
}
