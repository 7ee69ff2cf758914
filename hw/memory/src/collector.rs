//! Memory's answers on their way from the pins.

use tesla_hdl::prelude::*;

use super::axi::{Beat, ReadBeat};
use crate::link::{Response, Tag};
use crate::packet::Packet;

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

    first_beat: Reg<Memory, Beat>,
    second_is_due: Reg<Memory, bool>,
    sector: Reg<Memory, Bits<2>>,
    error_seen: Reg<Memory, bool>,
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        let (beat, is_second) = (self.beats.data.val(), self.second_is_due.q());
        self.beats.accept(self.readers.valid.val() && (self.room.val() || !is_second));
        let beat_comes = self.beats.fire();
        self.readers.accept(beat_comes && beat.last);
        self.outcomes.accept(self.writers.valid.val() && self.room.val() && !is_second);
        let write_ends = self.outcomes.fire();
        self.writers.accept(write_ends);

        let owner = if is_second { self.readers.data.val() } else { self.writers.data.val() };
        let message = Response {
            write: !is_second,
            tag: owner.message,
            sector: if is_second { self.sector.q() } else { 0.into() },
            last: !is_second || beat.last,
            data: Array([self.first_beat.q(), beat.data]).cast(),
        };
        let answers = if is_second { beat_comes } else { write_ends };
        self.response.next = Maybe::new(answers, owner.carrying(message));

        if beat_comes {
            self.second_is_due.set(!is_second);
            if is_second {
                self.sector.set(if beat.last { 0.into() } else { self.sector.q() + 1 });
            } else {
                self.first_beat.set(beat.data);
            }
        }
        if (beat_comes && beat.error) || self.outcomes.taken().is(true) {
            self.error_seen.set(true);
        }
        self.failed.next = self.error_seen.q();
    }
}
