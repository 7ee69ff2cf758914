//! The coalescing rule of compute capability 1.0.

use super::records::{HALF_WARP, HalfMask};
use crate::prelude::*;

/// Finds the threads that a half-warp's next memory transaction serves. Combinational.
///
/// If every thread `k` that takes part uses word `k` of one aligned segment, words of 4, 8 and 16
/// bytes take one transaction of 64 bytes, one of 128, and two of 128. Otherwise, and for smaller
/// words, each thread takes one of 32 bytes.
#[derive(LogicBlock, Part)]
pub struct Coalescer {
    /// Each thread's address.
    pub addresses: Signal<In, Array<Word, HALF_WARP>>,
    /// The base-2 logarithm of a word's bytes.
    pub width: Signal<In, Bits<3>>,
    /// The threads that take part.
    pub threads: Signal<In, HalfMask>,
    /// The first of them that is yet to be served, as one bit.
    pub leader: Signal<In, HalfMask>,
    /// Its address.
    pub leader_address: Signal<In, Word>,
    /// The threads that its transaction serves.
    pub served: Signal<Out, HalfMask>,
    /// That transaction's sectors less one.
    pub extra_sectors: Signal<Out, Bits<2>>,

    segment: Signal<Local, Word>,
    place: Signal<Local, Bits<8>>,
    in_place: Signal<Local, HalfMask>,
}

impl Logic for Coalescer {
    #[hdl_gen]
    fn update(&mut self) {
        self.segment.next =
            self.leader_address.val() & (bits::<32>(0xffff_fff0_u64) << self.width.val());
        self.in_place.next = 0.into();
        for k in 0..HALF_WARP {
            self.place.next = k.to_bits::<8>();
            self.in_place.next = self.in_place.val().replace_bit(
                k,
                self.addresses.val()[k].item
                    == (self.segment.val()
                        | bit_cast::<32, 8>(self.place.val() << self.width.val())),
            );
        }

        self.served.next = self.leader.val();
        self.extra_sectors.next = 0.into();
        if self.width.val() >= 2 && !(self.threads.val() & !self.in_place.val()).any() {
            self.served.next = self.threads.val();
            self.extra_sectors.next = 3.into();
            if self.width.val() == 2 {
                self.extra_sectors.next = 1.into();
            } else if self.width.val() == 4 {
                self.served.next = self.threads.val() & 0xff00;
                if (self.leader.val() & 0x00ff).any() {
                    self.served.next = self.threads.val() & 0x00ff;
                }
            }
        }
    }
}
