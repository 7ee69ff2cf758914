//! When each execution unit can take an instruction.

use tesla_hw::sm::collector::QUEUE;
use tesla_hw::sm::types::Unit;

/// The clocks from which the units can take more, and what they have queued.
#[derive(Default)]
pub struct Units {
    /// The clocks between two warps on the SPs.
    sp_interval: usize,
    sp: usize,
    /// When the SPs' read ports are idle.
    ports: usize,
    multipliers: usize,
    fp64: usize,
    /// For the SFUs and the load/store unit.
    pub queued: [usize; 2],
    /// The last that went to the SFUs is a function.
    function: bool,
}

impl Units {
    pub fn new(lanes: usize) -> Self {
        Self { sp_interval: 32 / lanes, ..Self::default() }
    }

    fn can_multiply(&self, clock: usize) -> bool {
        let behind = if self.function { 1 } else { QUEUE };
        self.sp_interval > 2 && clock >= self.multipliers && self.queued[0] < behind
    }

    pub fn is_free(&self, unit: Unit, clock: usize) -> bool {
        match unit {
            Unit::Control => true,
            Unit::Sp => clock >= self.sp,
            Unit::SpOrSfu => clock >= self.sp || self.can_multiply(clock),
            Unit::Sfu => self.queued[0] < QUEUE,
            Unit::Lsu => self.queued[1] < QUEUE,
            Unit::Fp64 => clock >= self.ports.max(self.fp64),
        }
    }

    /// Gives a unit to the instruction that was picked in the last clock.
    pub fn give(&mut self, wanted: Unit, sp_wanted: bool, clock: usize) -> Unit {
        let picked = clock - 1;
        let given = match wanted {
            Unit::SpOrSfu if self.can_multiply(clock) && (sp_wanted || clock < self.sp) => {
                Unit::Sfu
            }
            Unit::SpOrSfu => Unit::Sp,
            unit => unit,
        };
        match given {
            Unit::Sp => (self.sp, self.ports) = (picked + self.sp_interval, picked + 4),
            Unit::Sfu => {
                self.multipliers = self.multipliers.max(picked + 4);
                self.function = wanted == Unit::Sfu;
                self.queued[0] += 1;
            }
            Unit::Lsu => self.queued[1] += 1,
            Unit::Fp64 => {
                (self.sp, self.multipliers, self.fp64) = (picked + 8, picked + 8, picked + 32)
            }
            _ => {}
        }
        given
    }
}
