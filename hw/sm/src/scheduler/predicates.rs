//! The predicate registers.

use tesla_hdl::prelude::*;

use crate::types::{Condition, Mask, PredicateIndex, PredicateWrite, WarpIndex};

/// Seven predicates for each thread, stored as one mask for each warp and predicate.
///
/// A read takes one clock. A write takes two, as it merges with the threads that do not change.
#[derive(LogicBlock, Part)]
pub struct Predicates {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The warp to read.
    pub read: Signal<In, Maybe<WarpIndex>>,
    /// Its guard and its source predicate.
    pub conditions: [Signal<In, Condition>; 2],
    /// The threads for which each holds.
    pub values: [Signal<Out, Mask>; 2],
    /// A result. Never in two clocks running.
    pub write: Signal<In, Maybe<PredicateWrite>>,

    /// Equal copies: one for each condition, and one for merging.
    copies: [Ram<Shader, Mask, 8>; 3],
    asked: [Reg<Shader, Condition>; 2],
    merging: Delay<Shader, PredicateWrite>,
    true_predicate: Constant<PredicateIndex>,
    everyone: Constant<Mask>,
    result: Signal<Local, PredicateWrite>,
}

impl Predicates {
    /// The predicates of this many warps.
    pub fn new(warps: usize) -> Self {
        Self {
            copies: std::array::from_fn(|_| Ram::new(warps * 8)),
            merging: Delay::new(1),
            true_predicate: constant(tesla_isa::Predicate::TRUE.0.into()),
            everyone: Constant::new(Mask::mask()),
            ..Self::default()
        }
    }
}

impl Logic for Predicates {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..2 {
            self.copies[i].read.next = self.read.val().valid;
            self.copies[i].read_address.next = (bit_cast::<8, 5>(self.read.val().data) << 3)
                | (self.conditions[i].val()).predicate.get_bits::<8>(0);
            self.asked[i].d.next = self.asked[i].q.val();
            if self.read.val().valid {
                self.asked[i].d.next = self.conditions[i].val();
            }
            self.values[i].next = self.copies[i].read_data.val();
            if (self.asked[i].q.val()).predicate == self.true_predicate.val() {
                self.values[i].next = self.everyone.val();
            }
            if (self.asked[i].q.val()).negated {
                self.values[i].next = !self.values[i].val();
            }
        }

        self.copies[2].read.next = self.write.val().valid;
        self.copies[2].read_address.next = (bit_cast::<8, 5>(self.write.val().data.warp) << 3)
            | bit_cast::<8, 3>(self.write.val().data.predicate);
        self.merging.d.next = self.write.val();
        self.result.next = self.merging.q.val().data;
        for i in 0..3 {
            self.copies[i].write.next = self.merging.q.val().valid;
            self.copies[i].write_address.next = (bit_cast::<8, 5>(self.result.val().warp) << 3)
                | bit_cast::<8, 3>(self.result.val().predicate);
            self.copies[i].write_data.next = (self.result.val().values & self.result.val().mask)
                | (self.copies[2].read_data.val() & !self.result.val().mask);
        }
    }
}
