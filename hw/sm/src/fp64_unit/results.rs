//! The double-precision unit's way back to the register file.

use tesla_hdl::prelude::*;

use crate::types::{Beat, LANES, LaneMask, Physical, Row, RowWrite, ScoreboardTag};

/// Where one thread's result goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Destination {
    /// Its instruction.
    pub tag: ScoreboardTag,
    /// The register of its low word.
    pub d: Physical,
    /// It has a high word, for the register after that.
    pub pair: bool,
    /// The thread.
    pub thread: Bits<5>,
    /// The thread takes part.
    pub active: bool,
}

/// Gathers eight threads' results, and writes their low words and then their high words.
#[derive(LogicBlock, Part)]
pub struct Results {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A thread. They come in order.
    pub destination: Signal<In, Maybe<Destination>>,
    /// Its result.
    pub result: Signal<In, Bits<64>>,
    /// The rows, from the clock after their last thread. Both must be taken within eight clocks.
    pub write: Sender<RowWrite>,

    /// The results so far, shifting down by a lane a clock.
    partial: Reg<Shader, Rows>,
    complete: Reg<Shader, Rows>,
    register: Reg<Shader, Physical>,
    beat: Reg<Shader, Beat>,
    low_waits: Reg<Shader, bool>,
    high_waits: Reg<Shader, bool>,
    rows: Signal<Local, Rows>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Rows {
    low: Row,
    high: Row,
    lanes: LaneMask,
}

impl Logic for Results {
    #[hdl_gen]
    fn update(&mut self) {
        self.write.valid.next = self.low_waits.q.val() || self.high_waits.q.val();
        self.write.data.next.register = self.register.q.val() + !self.low_waits.q.val();
        self.write.data.next.beat = self.beat.q.val();
        self.write.data.next.lanes = self.complete.q.val().lanes;
        self.write.data.next.row = self.complete.q.val().high;
        if self.low_waits.q.val() {
            self.write.data.next.row = self.complete.q.val().low;
        }
        if self.write.ready.val() {
            self.low_waits.d.next = false;
            self.high_waits.d.next = self.high_waits.q.val() && self.low_waits.q.val();
        }

        for lane in 1..LANES {
            self.rows.next.low[lane - 1] = self.partial.q.val().low[lane];
            self.rows.next.high[lane - 1] = self.partial.q.val().high[lane];
        }
        self.rows.next.low[7] = self.result.val().get_bits::<32>(0);
        self.rows.next.high[7] = self.result.val().get_bits::<32>(32);
        self.rows.next.lanes =
            (self.partial.q.val().lanes >> 1).replace_bit(7, self.destination.val().data.active);
        if self.destination.val().valid {
            self.partial.d.next = self.rows.val();
            if self.destination.val().data.thread.get_bits::<3>(0).all() {
                self.complete.d.next = self.rows.val();
                self.register.d.next = self.destination.val().data.d;
                self.beat.d.next = self.destination.val().data.thread.get_bits::<2>(3);
                self.low_waits.d.next = true;
                self.high_waits.d.next = self.destination.val().data.pair;
            }
        }
    }
}
