//! A partition's outstanding-request table.

use tesla_hdl::prelude::*;

use crate::link::{Request, Tag};
use crate::packet::Packet;

const SLOT_BITS: usize = 8;

/// The sectors that an access touches. They all lie in one aligned group of four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Footprint {
    /// Which group.
    group: Bits<25>,
    /// Which of its sectors; none in a free slot.
    sectors: Bits<4>,
}

#[hdl_fn]
fn overlap(a: Footprint, b: Footprint) -> bool {
    a.group == b.group && (a.sectors & b.sectors).any()
}

/// Remembers the reads, or the writes, that memory has not answered yet: whom to answer, and which
/// sectors they touch. They are answered oldest first.
///
/// Memory domain. An entry counts for `overlaps` from the next clock, and can leave after 2.
#[derive(LogicBlock, Part)]
pub(super) struct RequestTable {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The partition's next request.
    pub request: Signal<In, Packet<Request>>,
    /// It touches a sector that an entry touches.
    pub overlaps: Signal<Out, bool>,
    /// A slot is free.
    pub room: Signal<Out, bool>,
    /// Record it. Only if there is room.
    pub enter: Signal<In, bool>,
    /// Whom the oldest entry belongs to. Taking that frees its slot.
    pub oldest: Sender<Packet<Tag>>,

    owners: Fifo<Memory, Packet<Tag>>,
    /// A ring, from `head` up to `tail`.
    slots: Vec<Reg<Memory, Footprint>>,
    head: Reg<Memory, Bits<SLOT_BITS>>,
    tail: Reg<Memory, Bits<SLOT_BITS>>,
    used: Reg<Memory, Bits<SLOT_BITS>>,
}

impl RequestTable {
    pub fn new(entries: usize) -> Self {
        Self { owners: Fifo::new(entries), slots: repeat(entries, Reg::default), ..Self::default() }
    }
}

impl Logic for RequestTable {
    #[hdl_gen]
    fn update(&mut self) {
        let last_slot = self.slots.len() as u64 - 1;
        let Request { address, extra_sectors, tag, .. } = self.request.val().message;
        let footprint = Footprint {
            group: address.get_bits(2),
            sectors: ((bits::<4>(2) << extra_sectors) - 1) << address.resize::<2>(),
        };
        self.overlaps.next = self.slots.iter().any(|slot| overlap(slot.q(), footprint));
        self.room.next = self.used.q() <= last_slot;

        let enters = self.enter.val();
        assert!(!enters || self.room.val(), "a request enters only if there is room");
        self.owners.push.offer(enters, self.request.val().carrying(tag));
        connect(&mut self.owners.pop, &mut self.oldest);
        let leaves = self.oldest.fire();

        let (first, free) = (self.head.q(), self.tail.q());
        for (i, slot) in self.slots.iter_mut().enumerate() {
            if enters && free == i as u64 {
                slot.set(footprint);
            } else if leaves && first == i as u64 {
                slot.d.next.sectors = 0.into();
            }
        }
        if enters {
            self.tail.set(if free == last_slot { 0.into() } else { free + 1 });
        }
        if leaves {
            self.head.set(if first == last_slot { 0.into() } else { first + 1 });
        }
        self.used.set(up_down(self.used.q(), enters, leaves));
    }
}
