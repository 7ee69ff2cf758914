//! A partition's requests on their way to the pins.

use tesla_hdl::prelude::*;

use super::axi::{Beat, Beats};
use crate::link::{Request, SECTOR_BYTES, Sector};

/// What an AXI address channel carries, apart from constants.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Burst {
    /// The first byte.
    pub address: Word,
    /// Beats less one.
    pub extra_beats: Bits<8>,
}

/// What the AXI write data channel carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct WriteBeat {
    /// The bytes.
    pub data: Beat,
    /// Which of them count.
    pub strobes: Bits<16>,
    /// It ends its burst.
    pub last: bool,
}

/// A write's data, waiting for the bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Payload {
    /// The bytes.
    beats: Beats,
    /// Which of them count.
    byte_mask: Bits<SECTOR_BYTES>,
}

/// Turns requests into AXI bursts of two beats a sector.
///
/// Memory domain. Latency 1; a read in every clock, or a write in every second.
#[derive(LogicBlock, Part)]
pub(super) struct Issuer {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// Requests that may go ahead.
    pub requests: Receiver<Request>,
    /// The read address channel.
    pub reads: Sender<Burst>,
    /// The write address channel.
    pub writes: Sender<Burst>,
    /// The write data channel.
    pub beats: Sender<WriteBeat>,

    burst: Signal<Local, Burst>,
    write_goes: Signal<Local, bool>,
    halves: Cast<Sector, Beats>,
    read_address: Stage<Memory, Burst>,
    write_address: Stage<Memory, Burst>,
    write_data: Stage<Memory, Payload>,
    second_beat: Reg<Memory, bool>,
}

impl Logic for Issuer {
    #[hdl_gen]
    fn update(&mut self) {
        self.burst.next.address = self.requests.data.val().address.get_bits::<32>(0) << 5;
        self.burst.next.extra_beats =
            (self.requests.data.val().extra_sectors.get_bits::<8>(0) << 1) | 1;
        self.requests.ready.next = self.read_address.push.ready.val();
        if self.requests.data.val().write {
            self.requests.ready.next =
                self.write_address.push.ready.val() && self.write_data.push.ready.val();
        }

        self.read_address.push.valid.next =
            self.requests.valid.val() && !self.requests.data.val().write;
        self.read_address.push.data.next = self.burst.val();
        connect(&mut self.read_address.pop, &mut self.reads);

        self.write_goes.next = self.requests.valid.val()
            && self.requests.data.val().write
            && self.requests.ready.val();
        self.write_address.push.valid.next = self.write_goes.val();
        self.write_address.push.data.next = self.burst.val();
        self.write_address.push.data.next.extra_beats = 1.into();
        connect(&mut self.write_address.pop, &mut self.writes);

        self.halves.from.next = self.requests.data.val().data;
        self.write_data.push.valid.next = self.write_goes.val();
        self.write_data.push.data.next.beats = self.halves.to.val();
        self.write_data.push.data.next.byte_mask = self.requests.data.val().byte_mask;
        self.beats.valid.next = self.write_data.pop.valid.val();
        self.beats.data.next.last = self.second_beat.q.val();
        if self.second_beat.q.val() {
            self.beats.data.next.data = self.write_data.pop.data.val().beats[1];
            self.beats.data.next.strobes =
                self.write_data.pop.data.val().byte_mask.get_bits::<16>(16);
        } else {
            self.beats.data.next.data = self.write_data.pop.data.val().beats[0];
            self.beats.data.next.strobes =
                self.write_data.pop.data.val().byte_mask.get_bits::<16>(0);
        }
        self.write_data.pop.ready.next = self.beats.ready.val() && self.second_beat.q.val();
        if self.beats.valid.val() && self.beats.ready.val() {
            self.second_beat.d.next = !self.second_beat.q.val();
        }
    }
}
