//! Atomics on shared memory.

use tesla_hdl::prelude::*;
use tesla_memory::AtomicAlu;

use super::records::Step;
use crate::types::{LANES, Row};

/// Works out what an atomic's second step writes, from what its first step read.
///
/// No other access comes between the two, and a pass has one thread for each bank.
#[derive(LogicBlock, Part)]
pub struct SharedAtomics {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The step. The first has the operand, and the second that of a compare-and-swap.
    pub step: Signal<In, Step>,
    /// It is taken in this clock.
    pub taken: Signal<In, bool>,
    /// What the step before it read.
    pub old: Signal<In, Row>,
    /// What to write.
    pub new: Signal<Out, Row>,

    operands: Reg<Shader, Row>,
    alus: [AtomicAlu; LANES],
}

impl Logic for SharedAtomics {
    #[hdl_gen]
    fn update(&mut self) {
        let step = self.step.val();
        if self.taken.val() && step.access.atomic {
            self.operands.set(step.data);
        }
        for (lane, alu) in self.alus.iter_mut().enumerate() {
            alu.operation.next = step.access.operation;
            alu.old.next = self.old.val()[lane];
            alu.operand.next = self.operands.q()[lane];
            alu.replacement.next = step.data[lane];
            alu.carry.next = false;
            alu.partner_differs.next = false;
            self.new.next[lane] = alu.new.val();
        }
    }
}
