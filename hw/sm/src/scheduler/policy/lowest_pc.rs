//! Lowest PC first.

use tesla_hdl::prelude::*;

use super::PolicyPort;
use crate::types::{Pc, SlotMask};

/// Prefers the warps that are furthest behind in the code, which keeps warps together.
#[derive(LogicBlock, Part)]
pub struct LowestPc {
    /// The warps.
    pub port: PolicyPort,
}

impl LowestPc {
    /// The policy for this many warps.
    pub fn new(warps: usize) -> Self {
        Self { port: PolicyPort::watching(warps) }
    }
}

impl Logic for LowestPc {
    #[hdl_gen]
    fn update(&mut self) {
        // From the top bit down, a warp with a 1 drops out if another that is left has a 0.
        self.port.preferred.next =
            (0..Pc::BITS).rev().fold(self.port.eligible.val(), |left, bit| {
                let zeros: SlotMask =
                    self.port.warps.iter().mask(|warp| !warp.val().pc.get_bit(bit));
                if (left & zeros).any() { left & zeros } else { left }
            });
    }
}
