//! A partition's requests on their way to the pins.

use tesla_hdl::prelude::*;

use super::axi::{Beat, Burst, WriteBeat};
use crate::link::{Request, SECTOR_BYTES};

/// A write's data, waiting for the bus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Payload {
    /// The bytes: a sector, as the two beats that carry it.
    beats: Array<Beat, 2>,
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

    read_address: Stage<Memory, Burst>,
    write_address: Stage<Memory, Burst>,
    write_data: Stage<Memory, Payload>,
    second_beat: Reg<Memory, bool>,
}

impl Logic for Issuer {
    #[hdl_gen]
    fn update(&mut self) {
        let request = self.requests.data.val();
        let burst = Burst {
            address: request.address.resize::<32>() << 5,
            extra_beats: (request.extra_sectors.resize::<8>() << 1) | 1,
        };
        self.requests.accept(if request.write {
            self.write_address.push.ready.val() && self.write_data.push.ready.val()
        } else {
            self.read_address.push.ready.val()
        });

        self.read_address.push.offer(self.requests.valid.val() && !request.write, burst);
        connect(&mut self.read_address.pop, &mut self.reads);

        let write_goes = self.requests.fire() && request.write;
        self.write_address.push.offer(write_goes, Burst { extra_beats: 1.into(), ..burst });
        connect(&mut self.write_address.pop, &mut self.writes);

        let payload = Payload { beats: request.data.cast(), byte_mask: request.byte_mask };
        self.write_data.push.offer(write_goes, payload);
        let Payload { beats: halves, byte_mask } = self.write_data.pop.data.val();
        let last = self.second_beat.q();
        let data = if last { halves[1] } else { halves[0] };
        let strobes = if last { byte_mask.get_bits(16) } else { byte_mask.get_bits(0) };
        self.beats.offer(self.write_data.pop.valid.val(), WriteBeat { data, strobes, last });
        self.write_data.pop.accept(self.beats.ready.val() && last);
        if self.beats.fire() {
            self.second_beat.set(!last);
        }
    }
}
