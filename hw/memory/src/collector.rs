//! Memory's answers on their way from the pins.

use tesla_hdl::prelude::*;

use super::axi::{Beat, Beats};
use crate::link::{Response, Sector, Tag};
use crate::packet::Packet;

/// What the AXI read data channel carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct ReadBeat {
    /// The bytes.
    pub data: Beat,
    /// The read failed.
    pub error: bool,
    /// It ends its burst.
    pub last: bool,
}

/// Turns pairs of read beats, and write responses, into responses for the SMs that asked.
///
/// A sector leaves with its second beat, so writes are answered in the clocks between. Neither
/// channel's `ready` then depends on the other's `valid`, which AXI forbids.
///
/// Memory domain. No latency; a read beat in every clock, and beside them a write in every second.
#[derive(LogicBlock, Part)]
pub(super) struct Collector {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The read data channel.
    pub beats: Receiver<ReadBeat>,
    /// Whom each read belongs to.
    pub readers: Receiver<Packet<Tag>>,
    /// The write response channel: whether the write failed.
    pub outcomes: Receiver<bool>,
    /// Whom each write belongs to.
    pub writers: Receiver<Packet<Tag>>,
    /// There is room for a response.
    pub room: Signal<In, bool>,
    /// A response.
    pub response: Signal<Out, Maybe<Packet<Response>>>,
    /// Memory has answered with an error since reset. Straight from a register.
    pub failed: Signal<Out, bool>,

    beat_comes: Signal<Local, bool>,
    whole: Cast<Beats, Sector>,
    first_beat: Reg<Memory, Beat>,
    second_is_due: Reg<Memory, bool>,
    sector: Reg<Memory, Bits<2>>,
    error_seen: Reg<Memory, bool>,
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        self.beats.ready.next =
            self.readers.valid.val() && (self.room.val() || !self.second_is_due.q.val());
        self.beat_comes.next = self.beats.valid.val() && self.beats.ready.val();
        self.readers.ready.next = self.beat_comes.val() && self.beats.data.val().last;
        self.outcomes.ready.next =
            self.writers.valid.val() && self.room.val() && !self.second_is_due.q.val();
        self.writers.ready.next = self.outcomes.valid.val() && self.outcomes.ready.val();

        self.whole.from.next[0] = self.first_beat.q.val();
        self.whole.from.next[1] = self.beats.data.val().data;
        self.response.next.data.message.data = self.whole.to.val();
        self.response.next.data.message.write = !self.second_is_due.q.val();
        if self.second_is_due.q.val() {
            self.response.next.valid = self.beat_comes.val();
            self.response.next.data.sm = self.readers.data.val().sm;
            self.response.next.data.client = self.readers.data.val().client;
            self.response.next.data.message.tag = self.readers.data.val().message;
            self.response.next.data.message.sector = self.sector.q.val();
            self.response.next.data.message.last = self.beats.data.val().last;
        } else {
            self.response.next.valid = self.writers.ready.val();
            self.response.next.data.sm = self.writers.data.val().sm;
            self.response.next.data.client = self.writers.data.val().client;
            self.response.next.data.message.tag = self.writers.data.val().message;
            self.response.next.data.message.sector = 0.into();
            self.response.next.data.message.last = true;
        }

        if self.beat_comes.val() {
            self.second_is_due.d.next = !self.second_is_due.q.val();
            if !self.second_is_due.q.val() {
                self.first_beat.d.next = self.beats.data.val().data;
            } else if self.beats.data.val().last {
                self.sector.d.next = 0.into();
            } else {
                self.sector.d.next = self.sector.q.val() + 1;
            }
        }
        if (self.beat_comes.val() && self.beats.data.val().error)
            || (self.writers.ready.val() && self.outcomes.data.val())
        {
            self.error_seen.d.next = true;
        }
        self.failed.next = self.error_seen.q.val();
    }
}
