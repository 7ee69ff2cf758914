//! Greedy then oldest.

use tesla_hdl::prelude::*;

use super::PolicyPort;
use crate::types::SlotMask;

/// Lets a favourite jump the queue. When it stalls, the next to issue becomes the favourite.
#[derive(LogicBlock, Part)]
pub struct Greedy {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The warps.
    pub port: PolicyPort,

    favourite: Reg<Shader, SlotMask>,
}

impl Logic for Greedy {
    #[hdl_gen]
    fn update(&mut self) {
        let (favourite, eligible) = (self.favourite.q(), self.port.eligible.val());
        self.port.preferred.next = if (favourite & eligible).any() { favourite } else { eligible };
        if self.port.issued.val().any() && !(favourite & self.port.not_stalled.val()).any() {
            self.favourite.set(self.port.issued.val());
        }
    }
}
