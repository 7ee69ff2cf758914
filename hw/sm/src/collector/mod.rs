//! The operand collector, for the units that may have to wait for the register file.

mod buffer;

use tesla_hdl::prelude::*;

use buffer::OperandBuffer;

use super::pipe::PipePort;
use super::types::{BEATS, Beat, Dispatch, Physical, Row, WarpIndex, bits_for};

/// Instructions that a collector holds. The scheduler sends no more until it gets a credit.
pub const QUEUE: usize = tesla_isa::pipes::MAX_QUEUE;

/// The place of one of them.
pub type QueueSlot = Bits<{ bits_for(QUEUE) }>;

/// An instruction whose operands are at hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Job {
    /// The instruction.
    pub instruction: Dispatch,
    /// Where in the collector its operands are.
    pub slot: QueueSlot,
}

/// A row in the collector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct RowAddress {
    /// The quarter of the warp.
    pub beat: Beat,
    /// The job's slot.
    pub slot: QueueSlot,
    /// The register of a wide source; otherwise 0.
    pub word: Bits<2>,
}

/// Copies each instruction's sources from the register file as its banks allow, in order. They are
/// `a` and `b`, and may be `c`.
///
/// A job comes out four clocks after its instruction went in, if no bank is taken and each source is
/// one register. The last reads' rows are still arriving then, but no faster reader than one row a
/// clock, in order, can tell. A collector that gives two rows a clock holds a job back until the last
/// row of the first such source arrives, and one that gives four until that row is there.
#[derive(LogicBlock, Part)]
pub struct Collector {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// An instruction.
    pub dispatch: Signal<In, Maybe<Dispatch>>,
    /// Reads of the register file, for each source.
    pub reads: Vec<Sender<Maybe<Physical>>>,
    /// Their rows.
    pub rows: Vec<Signal<In, Maybe<Row>>>,
    /// The last read of this warp's instruction has been granted.
    pub collected: Signal<Out, Maybe<WarpIndex>>,
    /// The instructions, in order.
    pub jobs: Sender<Job>,
    /// A row of each source to look at, and so on for each row that it gives in a clock.
    pub lookups: Vec<Signal<In, Maybe<RowAddress>>>,
    /// Those rows, from the next clock until the next lookup.
    pub operands: Vec<Signal<Out, Row>>,

    waiting: Fifo<Shader, Dispatch>,
    finished: Fifo<Shader, Job>,
    slot: Reg<Shader, QueueSlot>,
    /// For each source: its rows,
    buffers: Vec<OperandBuffer>,
    /// where its next row goes,
    cursors: Vec<Reg<Shader, RowAddress>>,
    /// the register to read next, if it can have several,
    words: Vec<Option<Reg<Shader, Bits<2>>>>,
    /// and whether all its reads have been granted.
    granted: Vec<Reg<Shader, bool>>,
    /// The source of each lookup, and which of that source's it is.
    _places: Vec<(usize, usize)>,
    /// The first source of which it gives several rows a clock.
    fastest: usize,
}

impl Collector {
    /// An empty collector of `a` and `b`, of which `b` is at most this many registers.
    pub(super) fn with_registers(registers: usize) -> Self {
        Self::with_sources(&[1, registers])
    }

    /// An empty collector, whose sources are each at most this many registers: up to four.
    pub(super) fn with_sources(registers: &[usize]) -> Self {
        Self::with_rows(registers, &vec![1; registers.len()])
    }

    /// The same, which gives so many rows of each source a clock: one, two or four.
    pub(super) fn with_rows(registers: &[usize], rows: &[usize]) -> Self {
        let sources = registers.len();
        let pairs = (0..BEATS).flat_map(|r| (0..sources).map(move |source| (source, r)));
        let places = Vec::from_iter(pairs.filter(|&(source, r)| r < rows[source]));
        let buffer = |source: usize| OperandBuffer::new(registers[source], rows[source]);
        Self {
            reads: repeat(sources, Sender::default),
            rows: repeat(sources, Signal::default),
            lookups: repeat(places.len(), Signal::default),
            operands: repeat(places.len(), Signal::default),
            _places: places,
            fastest: rows.iter().position(|&rows| rows > 1).unwrap_or(0),
            waiting: Fifo::new(QUEUE),
            finished: Fifo::new(QUEUE),
            buffers: (0..sources).map(buffer).collect(),
            cursors: repeat(sources, Reg::default),
            words: registers.iter().map(|&most| (most > 1).then(Reg::default)).collect(),
            granted: repeat(sources, Reg::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl Collector {
    /// Takes the instructions that come in at a pipe's port, and reads their operands through it.
    pub(super) fn serve(&mut self, port: &mut PipePort) {
        port.report_nothing();
        self.dispatch.next = port.dispatch.val();
        port.collected.next = self.collected.val();
        for (source, read) in self.reads.iter_mut().enumerate() {
            connect(read, &mut port.reads[source]);
            self.rows[source].next = port.rows[source].val();
        }
    }

    /// Reads the registers of the oldest instruction's source, and gives whether all have been granted.
    fn read(&mut self, source: usize) -> bool {
        let Maybe { valid, data: head } = self.waiting.pop.offered();
        let firsts = Array([head.a, head.b, head.c]);
        let extras = Array([head.a_extra, head.b_extra, head.c_extra]);
        let (mut word, mut is_last) = (bits::<2>(0), true);
        if let Some(next) = &self.words[source] {
            word = next.q();
            is_last = word == extras[source];
        }
        let register = firsts[source].map(|first| first + word.resize());
        self.reads[source].offer(valid && !self.granted[source].q(), register);

        let (goes, cursor) = (self.reads[source].fire(), self.cursors[source].q());
        if goes {
            self.cursors[source].set(RowAddress { beat: 0.into(), slot: self.slot.q(), word });
            if let Some(next) = &mut self.words[source] {
                next.set(if is_last { 0.into() } else { word + 1 });
            }
        } else if self.rows[source].val().valid {
            self.cursors[source].set(RowAddress { beat: cursor.beat + 1, ..cursor });
        }
        self.granted[source].q() || (goes && is_last)
    }
}

impl Logic for Collector {
    #[hdl_gen]
    fn update(&mut self) {
        let dispatch = self.dispatch.val();
        self.waiting.push.offer(dispatch.valid, dispatch.data);
        assert!(!dispatch.valid || self.waiting.push.ready.val(), "an instruction has a credit");
        let (head, slot) = (self.waiting.pop.data.val(), self.slot.q());
        let sources = self.reads.len();
        let rows = self.buffers[self.fastest].rows.len();

        let (mut granted, mut done) = (bits::<3>(0), true);
        for source in 0..sources {
            let has_all = self.read(source);
            granted.set_bit(source, has_all);
            done &= has_all;
        }
        for (source, kept) in self.granted.iter_mut().enumerate() {
            kept.set(granted.get_bit(source) && !done);
        }
        if done {
            self.slot.set(slot + 1);
        }

        self.collected.next = Maybe::new(done, head.tag.warp);
        self.waiting.pop.accept(done);
        self.finished.push.offer(done, Job { instruction: head, slot });
        let (job, arriving) = (self.finished.pop.offered(), self.cursors[self.fastest].q());
        let early = rows > 1
            && self.rows[self.fastest].val().valid
            && arriving.slot == job.data.slot
            && (rows == BEATS || !arriving.beat.all());
        self.jobs.offer(job.valid && !early, job.data);
        self.finished.pop.accept(self.jobs.ready.val() && !early);

        for (source, buffer) in self.buffers.iter_mut().enumerate() {
            buffer.row.next = self.rows[source].val();
            buffer.place.next = self.cursors[source].q();
        }
        for (i, &(source, r)) in self._places.iter().enumerate() {
            self.buffers[source].lookups[r].next = self.lookups[i].val();
            self.operands[i].next = self.buffers[source].rows[r].val();
        }
    }
}
