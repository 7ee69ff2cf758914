//! The way from loaded words to the register file.

use tesla_hdl::prelude::*;

use super::records::Loaded;
use crate::types::{LANES, RowWrite, ScoreboardTag};

/// Takes rows from on and off the chip in turn, picks out and extends bytes and halves, and writes
/// them. One row a clock; latency 1.
///
/// What reads shared memory retires `shared_delay` clocks later, which stands for whatever makes
/// the real chip's path longer than ours.
#[derive(LogicBlock, Part)]
pub struct WriteBack {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Rows from on the chip, and from memory.
    pub results: [Receiver<Loaded>; 2],
    /// The register file's port.
    pub write: Sender<RowWrite>,
    /// The instruction whose last row is written.
    pub retire: Signal<Out, Maybe<ScoreboardTag>>,

    stage: Merge<Shader, Loaded>,
    overdue: Delay<Shader, ScoreboardTag>,
    delays: Constant<bool>,
    held: Signal<Local, Loaded>,
    delayed: Signal<Local, bool>,
    /// The row can go: it does not need the way to retire while a delayed instruction has it.
    offered: Signal<Local, bool>,
    done: Signal<Local, bool>,
    ends: Signal<Local, bool>,
    value: Signal<Local, Word>,
}

impl WriteBack {
    /// An empty stage.
    pub fn new(shared_delay: usize) -> Self {
        Self {
            stage: Merge::new(2),
            overdue: Delay::new(shared_delay),
            delays: Constant::new(shared_delay > 0),
            ..Self::default()
        }
    }
}

impl Logic for WriteBack {
    #[hdl_gen]
    fn update(&mut self) {
        for i in 0..2 {
            connect(&mut self.results[i], &mut self.stage.push[i]);
        }

        self.held.next = self.stage.pop.data.val();
        for lane in 0..LANES {
            self.value.next = self.held.val().words[lane];
            if self.held.val().destination.offsets[lane].get_bit(1) {
                self.value.next = (self.value.val() & 0xffff_0000_u64) | (self.value.val() >> 16);
            }
            if self.held.val().destination.offsets[lane].get_bit(0) {
                self.value.next =
                    (self.value.val() & 0xffff_ff00_u64) | ((self.value.val() >> 8) & 0xff);
            }
            if self.held.val().destination.width == 0 {
                self.value.next = self.value.val() & 0xff;
                if self.held.val().destination.signed && self.value.val().get_bit(7) {
                    self.value.next = self.value.val() | 0xffff_ff00_u64;
                }
            } else if self.held.val().destination.width == 1 {
                self.value.next = self.value.val() & 0xffff;
                if self.held.val().destination.signed && self.value.val().get_bit(15) {
                    self.value.next = self.value.val() | 0xffff_0000_u64;
                }
            }
            self.write.data.next.row[lane] = self.value.val();
        }

        self.delayed.next = self.delays.val() && self.held.val().shared;
        self.offered.next = self.stage.pop.valid.val()
            && !(self.overdue.q.val().valid
                && self.held.val().destination.last
                && !self.delayed.val());
        self.write.valid.next = self.offered.val() && self.held.val().destination.lanes.any();
        self.write.data.next.register = self.held.val().destination.register;
        self.write.data.next.beat = self.held.val().destination.beat;
        self.write.data.next.lanes = self.held.val().destination.lanes;
        self.done.next = self.offered.val() && (!self.write.valid.val() || self.write.ready.val());
        self.stage.pop.ready.next = self.done.val();

        self.ends.next = self.done.val() && self.held.val().destination.last;
        self.overdue.d.next.valid = self.ends.val() && self.delayed.val();
        self.overdue.d.next.data = self.held.val().destination.tag;
        self.retire.next.valid = self.ends.val() && !self.delayed.val();
        self.retire.next.data = self.held.val().destination.tag;
        if self.overdue.q.val().valid {
            self.retire.next = self.overdue.q.val();
        }
    }
}
