//! The two published rules by which a half-warp's accesses become memory transactions.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::records::{FIRST_BEAT, HALF_WARP, HalfMask};

/// A half-warp, part of which may have been served.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Demand {
    /// Each thread's address.
    pub addresses: Array<Word, HALF_WARP>,
    /// The base-2 logarithm of a word's bytes.
    pub width: Bits<3>,
    /// The threads that take part.
    pub threads: HalfMask,
    /// Those of them that are yet to be served.
    pub pending: HalfMask,
    /// The address of the first of those.
    pub leader: Word,
}

/// The aligned sectors around the leader's address.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Transaction {
    /// The threads that it serves.
    pub served: HalfMask,
    /// Its sectors less one.
    pub extra_sectors: Bits<2>,
}

/// Finds a half-warp's next memory transaction, by the one rule that the chip has. Combinational.
#[derive(LogicBlock, Part)]
pub struct Coalescer {
    /// The half-warp.
    pub demand: Signal<In, Demand>,
    /// Its next transaction.
    pub transaction: Signal<Out, Transaction>,

    by_segment: bool,
}

impl Coalescer {
    /// The coalescer of compute capability 1.2 and 1.3 if `by_segment`, else of 1.0 and 1.1.
    pub fn new(by_segment: bool) -> Self {
        Self { by_segment, ..Self::default() }
    }
}

impl Logic for Coalescer {
    #[hdl_gen]
    fn update(&mut self) {
        let demand = self.demand.val();
        self.transaction.next =
            if self.by_segment { segment_rule(demand) } else { in_order_rule(demand) };
    }
}

/// If every thread `k` that takes part uses word `k` of one aligned segment, words of 4, 8 and 16
/// bytes take one transaction of 64 bytes, one of 128, and two of 128. Otherwise, and for smaller
/// words, each thread takes one of 32 bytes.
#[hdl_fn]
fn in_order_rule(demand: Demand) -> Transaction {
    let Demand { addresses, width, threads, pending, leader } = demand;
    let segment = leader & (bits::<32>(0xffff_fff0) << width);
    let in_place: HalfMask =
        (0..HALF_WARP).mask(|k| addresses[k] == segment | (k.to_bits::<8>() << width).resize());
    if width < 2 || (threads & !in_place).any() {
        Transaction { served: lowest_one(pending), extra_sectors: 0.into() }
    } else if width == 2 {
        Transaction { served: pending, extra_sectors: 1.into() }
    } else if width == 4 && (pending & FIRST_BEAT).any() {
        Transaction { served: pending & FIRST_BEAT, extra_sectors: 3.into() }
    } else {
        Transaction { served: pending, extra_sectors: 3.into() }
    }
}

/// A transaction serves all threads in the leader's segment, which has 32 bytes for bytes, 64 for
/// halves and 128 for wider words. While only one half of it is used, it shrinks to that half.
#[hdl_fn]
fn segment_rule(demand: Demand) -> Transaction {
    /// The bits of a sector's address that may differ within the segment.
    let within: Bits<2> = if demand.width < 2 { demand.width.resize() } else { 3.into() };
    /// Those that do differ.
    let mut spread = bits::<2>(0);
    let mut served = HalfMask::default();
    for (k, address) in demand.addresses.into_iter().enumerate() {
        let difference: SectorAddress = (address ^ demand.leader).get_bits(5);
        if demand.pending.get_bit(k) && !(difference & !within.resize()).any() {
            served.set_bit(k, true);
            spread = spread | difference.resize();
        }
    }
    Transaction { served, extra_sectors: spread | spread >> 1 }
}
