//! The two published rules by which a half-warp's accesses become memory transactions.

use tesla_hdl::prelude::*;

use super::records::{HALF_WARP, HalfMask};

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

    in_order: Vec<InOrderRule>,
    by_segment: Vec<SegmentRule>,
}

impl Coalescer {
    /// The coalescer of compute capability 1.2 and 1.3 if `segments`, else of 1.0 and 1.1.
    pub fn new(segments: bool) -> Self {
        Self {
            in_order: repeat(usize::from(!segments), InOrderRule::new),
            by_segment: repeat(usize::from(segments), SegmentRule::default),
            ..Self::default()
        }
    }
}

impl Logic for Coalescer {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..self.in_order.len() {
            self.in_order[i].demand.next = self.demand.val();
            self.transaction.next = self.in_order[i].transaction.val();
        }
        for i in 0..self.by_segment.len() {
            self.by_segment[i].demand.next = self.demand.val();
            self.transaction.next = self.by_segment[i].transaction.val();
        }
    }
}

/// If every thread `k` that takes part uses word `k` of one aligned segment, words of 4, 8 and 16
/// bytes take one transaction of 64 bytes, one of 128, and two of 128. Otherwise, and for smaller
/// words, each thread takes one of 32 bytes.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct InOrderRule {
    demand: Signal<In, Demand>,
    transaction: Signal<Out, Transaction>,

    segment: Signal<Local, Word>,
    place: Signal<Local, Bits<8>>,
    in_place: Signal<Local, HalfMask>,
    pending: Signal<Local, HalfMask>,
    first: Lowest<HALF_WARP, 4>,
}

impl InOrderRule {
    fn new() -> Self {
        Self { first: Lowest::new(), ..Self::default() }
    }
}

impl Logic for InOrderRule {
    #[hdl_gen]
    fn update(&mut self) {
        self.segment.next =
            self.demand.val().leader & (bits::<32>(0xffff_fff0_u64) << self.demand.val().width);
        self.in_place.next = 0.into();
        for k in 0..HALF_WARP {
            self.place.next = k.to_bits::<8>();
            self.in_place.next = self.in_place.val().replace_bit(
                k,
                self.demand.val().addresses[k]
                    == (self.segment.val()
                        | bit_cast::<32, 8>(self.place.val() << self.demand.val().width)),
            );
        }

        self.pending.next = self.demand.val().pending;
        self.first.mask.next = self.pending.val();
        self.transaction.next.served = self.first.one_hot.val();
        self.transaction.next.extra_sectors = 0.into();
        if self.demand.val().width >= 2 && !(self.demand.val().threads & !self.in_place.val()).any()
        {
            self.transaction.next.served = self.pending.val();
            self.transaction.next.extra_sectors = 3.into();
            if self.demand.val().width == 2 {
                self.transaction.next.extra_sectors = 1.into();
            } else if self.demand.val().width == 4 && (self.pending.val() & 0x00ff).any() {
                self.transaction.next.served = self.pending.val() & 0x00ff;
            }
        }
    }
}

/// A transaction serves all threads in the leader's segment, which has 32 bytes for bytes, 64 for
/// halves and 128 for wider words. While only one half of it is used, it shrinks to that half.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct SegmentRule {
    demand: Signal<In, Demand>,
    transaction: Signal<Out, Transaction>,

    /// The bits of a sector's address that may differ within the segment.
    within: Signal<Local, Bits<2>>,
    difference: Signal<Local, Word>,
    served: Signal<Local, HalfMask>,
    /// Those that do differ.
    spread: Signal<Local, Bits<2>>,
}

impl Logic for SegmentRule {
    #[hdl_gen]
    fn update(&mut self) {
        match self.demand.val().width.index() {
            0 => self.within.next = 0.into(),
            1 => self.within.next = 1.into(),
            _ => self.within.next = 3.into(),
        }
        self.served.next = 0.into();
        self.spread.next = 0.into();
        for k in 0..HALF_WARP {
            self.difference.next = self.demand.val().addresses[k] ^ self.demand.val().leader;
            self.served.next = self.served.val().replace_bit(
                k,
                self.demand.val().pending.get_bit(k)
                    && !self.difference.val().get_bits::<25>(7).any()
                    && !(self.difference.val().get_bits::<2>(5) & !self.within.val()).any(),
            );
            if self.served.val().get_bit(k) {
                self.spread.next = self.spread.val() | self.difference.val().get_bits::<2>(5);
            }
        }
        self.transaction.next.served = self.served.val();
        self.transaction.next.extra_sectors = self.spread.val() | (self.spread.val() >> 1);
    }
}
