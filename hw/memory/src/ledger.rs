//! A partition's record of its accesses in flight.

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

/// Remembers the reads, or the writes, that memory has not answered yet: whom to answer, and which
/// sectors they touch. They are answered oldest first.
///
/// Memory domain. An entry counts for `overlaps` from the next clock, and can leave after 2.
#[derive(LogicBlock, Part)]
pub(super) struct Ledger {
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

    last_slot: Constant<Bits<SLOT_BITS>>,
    footprint: Signal<Local, Footprint>,
    leave: Signal<Local, bool>,
    owners: Fifo<Memory, Packet<Tag>>,
    /// A ring, from `head` up to `tail`.
    slots: Vec<Reg<Memory, Footprint>>,
    head: Reg<Memory, Bits<SLOT_BITS>>,
    tail: Reg<Memory, Bits<SLOT_BITS>>,
    used: Reg<Memory, Bits<SLOT_BITS>>,
    slot: Signal<Local, Footprint>,
}

impl Ledger {
    pub fn new(entries: usize) -> Self {
        Self {
            last_slot: constant(entries - 1),
            owners: Fifo::new(entries),
            slots: repeat(entries, Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for Ledger {
    #[hdl_gen]
    fn update(&mut self) {
        self.footprint.next.group = self.request.val().message.address.get_bits::<25>(2);
        self.footprint.next.sectors = ((bits::<4>(2) << self.request.val().message.extra_sectors)
            - 1)
            << self.request.val().message.address.get_bits::<2>(0);

        self.room.next = self.used.q.val() <= self.last_slot.val();
        self.owners.push.valid.next = self.enter.val();
        self.owners.push.data.next.sm = self.request.val().sm;
        self.owners.push.data.next.client = self.request.val().client;
        self.owners.push.data.next.message = self.request.val().message.tag;
        connect(&mut self.owners.pop, &mut self.oldest);
        self.leave.next = self.owners.pop.valid.val() && self.oldest.ready.val();

        self.overlaps.next = false;
        for i in 0..self.slots.len() {
            self.slot.next = self.slots[i].q.val();
            self.overlaps.next = self.overlaps.val()
                || (self.slot.val().group == self.footprint.val().group
                    && (self.slot.val().sectors & self.footprint.val().sectors).any());
            if self.leave.val() && self.head.q.val() == i.to_bits::<SLOT_BITS>() {
                self.slot.next.sectors = 0.into();
            }
            if self.enter.val() && self.tail.q.val() == i.to_bits::<SLOT_BITS>() {
                self.slot.next = self.footprint.val();
            }
            self.slots[i].d.next = self.slot.val();
        }

        if self.enter.val() {
            self.tail.d.next = self.tail.q.val() + 1;
            if self.tail.q.val() == self.last_slot.val() {
                self.tail.d.next = 0.into();
            }
        }
        if self.leave.val() {
            self.head.d.next = self.head.q.val() + 1;
            if self.head.q.val() == self.last_slot.val() {
                self.head.d.next = 0.into();
            }
        }
        if self.enter.val() && !self.leave.val() {
            self.used.d.next = self.used.q.val() + 1;
        } else if self.leave.val() && !self.enter.val() {
            self.used.d.next = self.used.q.val() - 1;
        }
    }
}
