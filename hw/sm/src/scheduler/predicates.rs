//! The predicate registers.

use tesla_hdl::prelude::*;

use crate::types::{Condition, Mask, PredicateIndex, PredicateWrite, SLOT_BITS, SlotIndex, TRUE};

/// Seven predicates for each thread, stored as one mask for each warp and predicate.
///
/// A read takes one clock. A write takes two, as it merges with the threads that do not change.
#[derive(LogicBlock, Part)]
pub struct Predicates {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The warp to read.
    pub read: Signal<In, Maybe<SlotIndex>>,
    /// Its guard and its source predicate.
    pub conditions: [Signal<In, Condition>; 2],
    /// The threads for which each holds.
    pub values: [Signal<Out, Mask>; 2],
    /// A result, with its warp counted within the core. Never the same predicate in two clocks running.
    pub write: Signal<In, Maybe<PredicateWrite>>,

    /// Equal copies: one for each condition, and one for merging.
    copies: [Ram<Shader, Mask, { SLOT_BITS + PredicateIndex::BITS }>; 3],
    asked: [Reg<Shader, Condition>; 2],
    merging: Delay<Shader, PredicateWrite>,
}

impl Predicates {
    /// The predicates of this many warps.
    pub fn new(warps: usize) -> Self {
        let copies = std::array::from_fn(|_| Ram::new(warps << PredicateIndex::BITS));
        Self { copies, ..Self::default() }
    }
}

impl Logic for Predicates {
    #[hdl_gen]
    fn update(&mut self) {
        let (read, write) = (self.read.val(), self.write.val());
        for (i, asked) in self.asked.iter_mut().enumerate() {
            let condition = self.conditions[i].val();
            self.copies[i].read(read.valid, concat(read.data, condition.predicate));
            if read.valid {
                asked.set(condition);
            }
            let set =
                if asked.q().predicate == TRUE { Mask::mask() } else { self.copies[i].data() };
            self.values[i].next = if asked.q().negated { !set } else { set };
        }

        self.copies[2]
            .read(write.valid, concat(write.data.warp.resize::<SLOT_BITS>(), write.data.predicate));
        let merging = self.merging.delay(write);
        let PredicateWrite { warp, predicate, mask, values } = merging.data;
        let merged = (values & mask) | (self.copies[2].data() & !mask);
        for copy in &mut self.copies {
            copy.write(merging.valid, concat(warp.resize::<SLOT_BITS>(), predicate), merged);
        }
        let is_same = write.data.warp == warp && write.data.predicate == predicate;
        assert!(
            !(write.valid && merging.valid && is_same),
            "no predicate is written in two clocks running"
        );
    }
}
