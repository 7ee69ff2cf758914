//! The operand collector, for the units that may have to wait for the register file.

use tesla_hdl::prelude::*;

use super::register_file::BEATS;
use super::types::{Beat, Dispatch, Physical, Row, WarpIndex};

/// Instructions that a collector holds. The scheduler sends no more until it gets a credit.
pub const QUEUE: usize = 4;

/// An instruction whose operands are at hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Job {
    /// The instruction.
    pub instruction: Dispatch,
    /// Where in the collector its operands are.
    pub slot: Bits<2>,
}

/// A row in the collector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct RowAddress {
    /// The quarter of the warp.
    pub beat: Beat,
    /// The job's slot.
    pub slot: Bits<2>,
    /// The register of a wide store; otherwise 0.
    pub word: Bits<2>,
}

/// Copies each instruction's `a` and `b` from the register file as its banks allow, in order.
///
/// A job comes out four clocks after its instruction went in, if no bank is taken. The last read's
/// rows are still arriving then, but no faster reader than one row a clock, in order, can tell.
#[derive(LogicBlock, Part)]
pub struct Collector {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of the register file, for `a` and for `b`.
    pub reads: [Sender<Maybe<Physical>>; 2],
    /// Their rows.
    pub rows: [Signal<In, Maybe<Row>>; 2],
    /// The last read of this warp's instruction has been granted.
    pub collected: Signal<Out, Maybe<WarpIndex>>,
    /// The instructions, in order.
    pub jobs: Sender<Job>,
    /// A row of `a`, and one of `b`, to look at.
    pub lookups: [Signal<In, Maybe<RowAddress>>; 2],
    /// Those rows, from the next clock until the next lookup.
    pub operands: [Signal<Out, Row>; 2],

    waiting: Fifo<Shader, Dispatch>,
    finished: Fifo<Shader, Job>,
    buffers: [OperandBuffer; 2],
    slot: Reg<Shader, Bits<2>>,
    /// The register of `b` to read next.
    word: Reg<Shader, Bits<2>>,
    a_granted: Reg<Shader, bool>,
    b_granted: Reg<Shader, bool>,

    head: Signal<Local, Dispatch>,
    a_done: Signal<Local, bool>,
    b_done: Signal<Local, bool>,
}

impl Collector {
    /// An empty collector, whose `b` can be four registers.
    pub fn new() -> Self {
        Self::with_registers(4)
    }

    /// One whose `b` is at most this many registers.
    pub(super) fn with_registers(registers: usize) -> Self {
        Self {
            waiting: Fifo::new(QUEUE),
            finished: Fifo::new(QUEUE),
            buffers: [1, registers].map(OperandBuffer::new),
            ..Self::default()
        }
    }
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        self.waiting.push.valid.next = self.dispatch.val().valid;
        self.waiting.push.data.next = self.dispatch.val().data;
        self.head.next = self.waiting.pop.data.val();

        self.reads[0].valid.next = self.waiting.pop.valid.val() && !self.a_granted.q.val();
        self.reads[0].data.next = self.head.val().a;
        self.reads[1].valid.next = self.waiting.pop.valid.val() && !self.b_granted.q.val();
        self.reads[1].data.next.valid = self.head.val().b.valid;
        self.reads[1].data.next.data = self.head.val().b.data + bit_cast::<9, 2>(self.word.q.val());
        self.a_done.next =
            self.a_granted.q.val() || (self.reads[0].valid.val() && self.reads[0].ready.val());
        self.b_done.next = self.b_granted.q.val();
        if self.reads[1].valid.val() && self.reads[1].ready.val() {
            self.b_done.next = self.word.q.val() == self.head.val().b_extra;
            self.word.d.next = self.word.q.val() + 1;
        }

        self.collected.next.valid = self.a_done.val() && self.b_done.val();
        self.collected.next.data = self.head.val().tag.warp;
        self.a_granted.d.next = self.a_done.val() && !self.collected.val().valid;
        self.b_granted.d.next = self.b_done.val() && !self.collected.val().valid;
        if self.collected.val().valid {
            self.word.d.next = 0.into();
            self.slot.d.next = self.slot.q.val() + 1;
        }
        self.waiting.pop.ready.next = self.collected.val().valid;
        self.finished.push.valid.next = self.collected.val().valid;
        self.finished.push.data.next.instruction = self.head.val();
        self.finished.push.data.next.slot = self.slot.q.val();
        connect(&mut self.finished.pop, &mut self.jobs);

        self.buffers[0].word.next = 0.into();
        self.buffers[1].word.next = self.word.q.val();
        for i in 0..2 {
            self.buffers[i].granted.next = self.reads[i].valid.val() && self.reads[i].ready.val();
            self.buffers[i].slot.next = self.slot.q.val();
            self.buffers[i].row.next = self.rows[i].val();
            self.buffers[i].lookup.next = self.lookups[i].val();
            self.operands[i].next = self.buffers[i].operand.val();
        }
    }
}

/// Stores the rows of one read port. A row is not looked at while it arrives.
#[derive(LogicBlock, Part)]
struct OperandBuffer {
    clock: Signal<In, Clk<Shader>>,
    /// The next four rows are for this slot and word.
    granted: Signal<In, bool>,
    slot: Signal<In, Bits<2>>,
    word: Signal<In, Bits<2>>,
    row: Signal<In, Maybe<Row>>,
    lookup: Signal<In, Maybe<RowAddress>>,
    operand: Signal<Out, Row>,

    rows: Ram<Shader, Row, 6>,
    cursor: Reg<Shader, RowAddress>,
    write_address: Cast<RowAddress, Bits<6>>,
    read_address: Cast<RowAddress, Bits<6>>,
}

impl OperandBuffer {
    fn new(registers: usize) -> Self {
        Self { rows: Ram::new(registers * QUEUE * BEATS), ..Self::default() }
    }
}

impl Logic for OperandBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        if self.granted.val() {
            self.cursor.d.next.slot = self.slot.val();
            self.cursor.d.next.word = self.word.val();
            self.cursor.d.next.beat = 0.into();
        } else if self.row.val().valid {
            self.cursor.d.next.beat = self.cursor.q.val().beat + 1;
        }
        self.write_address.from.next = self.cursor.q.val();
        self.rows.write.next = self.row.val().valid;
        self.rows.write_address.next = self.write_address.to.val();
        self.rows.write_data.next = self.row.val().data;

        self.read_address.from.next = self.lookup.val().data;
        self.rows.read.next = self.lookup.val().valid
            && !(self.row.val().valid && self.read_address.to.val() == self.write_address.to.val());
        self.rows.read_address.next = self.read_address.to.val();
        self.operand.next = self.rows.read_data.val();
    }
}
