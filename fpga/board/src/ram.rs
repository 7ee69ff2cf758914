//! The board's memory.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial::RamMap;

use super::{Access, Answer, Byte};

/// The bytes that the chip's data bus carries in a clock.
const BEAT_BYTES: usize = 16;
/// No AXI burst leaves its page, and each window is made of whole pages.
const PAGE_BYTES: usize = 4096;
/// Enough to number the beats of the largest RAM.
const ROW_BITS: usize = 16;

/// What an AXI address channel carries, for an incrementing burst of whole beats.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Burst {
    /// The first byte.
    pub address: Word,
    /// Beats less one.
    pub extra_beats: Bits<8>,
}

/// What the AXI write data channel carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WriteBeat {
    /// The bytes.
    pub data: Bits<128>,
    /// Which of them count.
    pub strobes: Bits<BEAT_BYTES>,
    /// It ends its burst.
    pub last: bool,
}

/// What the AXI read data channel carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct ReadBeat {
    /// The bytes.
    pub data: Bits<128>,
    /// There is no RAM at its address.
    pub error: bool,
    /// It ends its burst.
    pub last: bool,
}

/// Finds the page of the RAM that answers to a page of the addresses. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Windows {
    page: Signal<In, Bits<20>>,
    found: Signal<Out, Maybe<Byte>>,

    /// For each window: its first page, its length, and where the RAM has it.
    firsts: Vec<Constant<Bits<9>>>,
    lengths: Vec<Constant<Bits<9>>>,
    places: Vec<Constant<Byte>>,
    offset: Signal<Local, Bits<9>>,
}

impl Windows {
    fn new(map: RamMap) -> Self {
        let (mut windows, mut place) = (Self::default(), 0);
        for window in map.windows() {
            windows.firsts.push(constant(window.start as usize / PAGE_BYTES));
            windows.lengths.push(constant(window.len() / PAGE_BYTES));
            windows.places.push(constant(place / PAGE_BYTES));
            place += window.len();
        }
        windows
    }
}

impl Logic for Windows {
    #[hdl_gen]
    fn update(&mut self) {
        self.found.next.valid = false;
        self.found.next.data = 0.into();
        for w in 0..self.firsts.len() {
            self.offset.next = self.page.val().get_bits::<9>(0) - self.firsts[w].val();
            if self.offset.val() < self.lengths[w].val() {
                self.found.next.valid = !self.page.val().get_bits::<11>(9).any();
                self.found.next.data = self.offset.val().get_bits::<8>(0) + self.places[w].val();
            }
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Bursting {
    #[default]
    Idle,
    Reading,
    Writing,
}

/// Block RAM behind the chip's AXI port, at the addresses of a [`RamMap`]. Any other address gets an
/// error. The bridge may reach it while the chip does not, and is refused otherwise.
///
/// Memory domain. One burst at a time, reads and writes in turn: a clock to start it, and then a
/// beat in each. The bridge has its answer in the next clock.
#[derive(LogicBlock, Part)]
pub struct BoardRam {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The chip is in reset: its bursts are forgotten, and the bridge is refused.
    pub halted: Signal<In, bool>,
    /// The read address channel.
    pub reads: Receiver<Burst>,
    /// The read data channel.
    pub read_beats: Sender<ReadBeat>,
    /// The first byte of each write.
    pub writes: Receiver<Word>,
    /// The write data channel.
    pub write_beats: Receiver<WriteBeat>,
    /// The write response channel: whether the write failed.
    pub outcomes: Sender<bool>,
    /// The bridge's access.
    pub access: Signal<In, Maybe<Access>>,
    /// Its answer.
    pub answer: Signal<Out, Maybe<Answer>>,
    /// The pieces of the RAM that the chip has written to; all of them after a reset.
    pub written: Signal<Out, Word>,
    /// Clears them.
    pub forget: Signal<In, bool>,

    /// Turns a page of the RAM into its piece.
    piece_shift: Constant<Bits<3>>,
    address: Signal<Local, Word>,
    row: Signal<Local, Bits<ROW_BITS>>,
    /// The bridge's access is made in this clock.
    serves: Signal<Local, bool>,
    fetches: Signal<Local, bool>,
    stores: Signal<Local, bool>,
    may_write: Signal<Local, bool>,
    piece: Signal<Local, Bits<5>>,
    windows: Windows,
    /// A RAM for each byte of a beat. None reads and writes at once, so one port is enough.
    lanes: Vec<Ram<Memory, Byte, ROW_BITS>>,
    beat: Cast<Array<Byte, BEAT_BYTES>, Bits<128>>,
    word: Mux<Word, 2>,

    phase: Reg<Memory, Bursting>,
    /// What is left of the burst.
    burst: Reg<Memory, Burst>,
    /// The burst began in the last clock, and its address is taken in this one.
    fresh: Reg<Memory, bool>,
    wrote_last: Reg<Memory, bool>,
    beat_valid: Reg<Memory, bool>,
    beat_error: Reg<Memory, bool>,
    beat_last: Reg<Memory, bool>,
    outcome: Reg<Memory, Maybe<bool>>,
    /// The bridge has an answer, and whether that is a refusal.
    answered: Reg<Memory, Maybe<bool>>,
    marks: Reg<Memory, Word>,
}

impl BoardRam {
    /// The RAM that `map` describes.
    pub fn new(map: RamMap) -> Self {
        let bytes = map.bytes() as usize;
        Self {
            piece_shift: constant((bytes / RamMap::PIECES as usize / PAGE_BYTES).ilog2() as usize),
            windows: Windows::new(map),
            lanes: repeat(BEAT_BYTES, || Ram::new(bytes / BEAT_BYTES)),
            word: Mux::new(BEAT_BYTES / 4),
            marks: Reg::reset_to(Word::mask()),
            ..Self::default()
        }
    }
}

impl Logic for BoardRam {
    #[hdl_gen]
    fn update(&mut self) {
        self.address.next = self.burst.q.val().address;
        if self.phase.q.val() == Bursting::Idle {
            self.address.next = self.access.val().data.address;
        }
        self.windows.page.next = self.address.val().get_bits::<20>(12);
        self.row.next = (bit_cast::<ROW_BITS, 8>(self.windows.found.val().data) << 8)
            | bit_cast::<ROW_BITS, 8>(self.address.val().get_bits::<8>(4));

        self.fetches.next = self.phase.q.val() == Bursting::Reading
            && (!self.beat_valid.q.val() || self.read_beats.ready.val());
        self.write_beats.ready.next = self.phase.q.val() == Bursting::Writing;
        self.stores.next = self.write_beats.valid.val() && self.write_beats.ready.val();
        self.serves.next = self.access.val().valid
            && self.phase.q.val() == Bursting::Idle
            && self.windows.found.val().valid
            && !self.beat_valid.q.val()
            && !self.halted.val();
        for i in 0..self.lanes.len() {
            self.lanes[i].read_address.next = self.row.val();
            self.lanes[i].write_address.next = self.row.val();
            self.lanes[i].read.next =
                self.fetches.val() || (self.serves.val() && !self.access.val().data.write);
            if self.phase.q.val() == Bursting::Idle {
                self.lanes[i].write.next = self.serves.val()
                    && self.access.val().data.write
                    && self.address.val().get_bits::<2>(2) == (i >> 2).to_bits::<2>();
                self.lanes[i].write_data.next =
                    self.access.val().data.data.get_bits::<8>(8 * (i & 3));
            } else {
                self.lanes[i].write.next = self.stores.val()
                    && self.windows.found.val().valid
                    && self.write_beats.data.val().strobes.get_bit(i);
                self.lanes[i].write_data.next =
                    self.write_beats.data.val().data.get_bits::<8>(8 * i);
            }
            self.beat.from.next[i] = self.lanes[i].read_data.val();
        }

        for i in 0..self.word.inputs.len() {
            self.word.inputs[i].next = self.beat.to.val().get_bits::<32>(32 * i);
        }
        self.word.select.next = self.access.val().data.address.get_bits::<2>(2);
        self.answered.d.next.valid = self.access.val().valid;
        self.answered.d.next.data = !self.serves.val();
        self.answer.next.valid = self.answered.q.val().valid;
        self.answer.next.data.refused = self.answered.q.val().data;
        self.answer.next.data.data = self.word.chosen.val();

        self.reads.ready.next = self.fresh.q.val() && !self.wrote_last.q.val();
        self.writes.ready.next = self.fresh.q.val() && self.wrote_last.q.val();
        self.may_write.next = self.writes.valid.val() && !self.outcome.q.val().valid;
        self.fresh.d.next = false;
        if self.phase.q.val() == Bursting::Idle {
            self.fresh.d.next = self.reads.valid.val() || self.may_write.val();
            if self.may_write.val() && !(self.reads.valid.val() && self.wrote_last.q.val()) {
                self.phase.d.next = Bursting::Writing;
                self.wrote_last.d.next = true;
                self.burst.d.next.address = self.writes.data.val();
            } else if self.reads.valid.val() {
                self.phase.d.next = Bursting::Reading;
                self.wrote_last.d.next = false;
                self.burst.d.next = self.reads.data.val();
            }
        } else if self.fetches.val() || self.stores.val() {
            self.burst.d.next.extra_beats = self.burst.q.val().extra_beats - 1;
            self.burst.d.next.address = ((self.burst.q.val().address >> 12) << 12)
                | bit_cast::<32, 12>(self.burst.q.val().address.get_bits::<12>(0) + 16);
        }

        self.read_beats.valid.next = self.beat_valid.q.val();
        self.read_beats.data.next.data = self.beat.to.val();
        self.read_beats.data.next.error = self.beat_error.q.val();
        self.read_beats.data.next.last = self.beat_last.q.val();
        if self.fetches.val() {
            self.beat_valid.d.next = true;
            self.beat_error.d.next = !self.windows.found.val().valid;
            self.beat_last.d.next = !self.burst.q.val().extra_beats.any();
            if !self.burst.q.val().extra_beats.any() {
                self.phase.d.next = Bursting::Idle;
            }
        } else if self.read_beats.ready.val() {
            self.beat_valid.d.next = false;
        }

        self.outcomes.valid.next = self.outcome.q.val().valid;
        self.outcomes.data.next = self.outcome.q.val().data;
        if self.stores.val() && self.write_beats.data.val().last {
            self.phase.d.next = Bursting::Idle;
            self.outcome.d.next.valid = true;
            self.outcome.d.next.data = !self.windows.found.val().valid;
        } else if self.outcomes.ready.val() {
            self.outcome.d.next.valid = false;
        }

        self.written.next = self.marks.q.val();
        self.piece.next =
            (self.windows.found.val().data >> self.piece_shift.val()).get_bits::<5>(0);
        if self.forget.val() {
            self.marks.d.next = 0.into();
        } else if self.stores.val() && self.windows.found.val().valid {
            self.marks.d.next = self.marks.q.val() | (bits::<32>(1) << self.piece.val());
        }

        if self.halted.val() {
            self.phase.d.next = Bursting::Idle;
            self.fresh.d.next = false;
            self.beat_valid.d.next = false;
            self.outcome.d.next.valid = false;
        }
    }
}
