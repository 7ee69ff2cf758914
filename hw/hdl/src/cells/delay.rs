//! Pipelines without back-pressure.

use crate::prelude::*;

/// A value that is there only in some clocks, and that cannot be refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Maybe<T: Wire> {
    /// There is a value in this clock.
    pub valid: bool,
    /// The value; meaningless unless valid.
    pub data: T,
}

/// Delays a value by a fixed number of clocks. Data registers load only when valid.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Delay<D: Domain, T: Wire> {
    /// The domain's clock.
    pub clock: Signal<In, Clk<D>>,
    /// The value now.
    pub d: Signal<In, Maybe<T>>,
    /// The value of some clocks ago.
    pub q: Signal<Out, Maybe<T>>,

    tap: Signal<Local, Maybe<T>>,
    valid: Vec<Reg<D, bool>>,
    data: Vec<Reg<D, T>>,
}

impl<D: Domain, T: Wire> Delay<D, T> {
    /// A delay of `clocks`; none is a wire.
    pub fn new(clocks: usize) -> Self {
        Self {
            valid: repeat(clocks, Reg::default),
            data: repeat(clocks, Reg::default),
            ..Self::default()
        }
    }
}

impl<D: Domain, T: Wire> Logic for Delay<D, T> {
    #[hdl_gen]
    fn update(&mut self) {
        self.tap.next = self.d.val();
        for i in 0..self.data.len() {
            self.valid[i].clock.next = self.clock.val();
            self.data[i].clock.next = self.clock.val();
            self.valid[i].d.next = self.tap.val().valid;
            self.data[i].d.next = self.data[i].q.val();
            if self.tap.val().valid {
                self.data[i].d.next = self.tap.val().data;
            }
            self.tap.next.valid = self.valid[i].q.val();
            self.tap.next.data = self.data[i].q.val();
        }
        self.q.next = self.tap.val();
    }
}
