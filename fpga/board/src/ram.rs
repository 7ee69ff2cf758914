//! The board's memory.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial::RamMap;

use super::{Access, Answer, Burst, Byte, ReadBeat, WriteBeat};

/// The bytes that the chip's data bus carries in a clock.
const BEAT_BYTES: usize = 16;
/// No AXI burst leaves its page, and each window is made of whole pages.
const PAGE_BYTES: usize = 4096;
/// Enough to number the beats of the largest RAM.
const ROW_BITS: usize = 16;

/// For each window, in pages: its first address, its length, and where the RAM has it.
fn windows(map: RamMap) -> Vec<(u64, u64, u64)> {
    let (mut windows, mut base) = (vec![], 0);
    for window in map.windows() {
        let pages = (window.len() / PAGE_BYTES) as u64;
        windows.push((window.start as u64 / PAGE_BYTES as u64, pages, base));
        base += pages;
    }
    windows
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
    /// The chip is in reset: its bursts are forgotten, even what is on offer, and the bridge is refused.
    pub halted: Signal<In, bool>,
    /// The read address channel.
    pub reads: Receiver<Burst>,
    /// The read data channel.
    #[part(arbitrated)]
    pub read_beats: Sender<ReadBeat>,
    /// The first byte of each write.
    pub writes: Receiver<Word>,
    /// The write data channel.
    pub write_beats: Receiver<WriteBeat>,
    /// The write response channel: whether the write failed.
    #[part(arbitrated)]
    pub outcomes: Sender<bool>,
    /// The bridge's access.
    pub access: Signal<In, Maybe<Access>>,
    /// Its answer.
    pub answer: Signal<Out, Maybe<Answer>>,
    /// The pieces of the RAM that the chip has written to; all of them after a reset.
    pub written: Signal<Out, Word>,
    /// Clears them.
    pub forget: Signal<In, bool>,

    _windows: Vec<(u64, u64, u64)>,
    /// Turns a page of the RAM into its piece.
    piece_shift: usize,
    /// A RAM for each byte of a beat. None reads and writes at once, so one port is enough.
    lanes: Vec<Ram<Memory, Byte, ROW_BITS>>,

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
            piece_shift: (bytes / RamMap::PIECES as usize / PAGE_BYTES).ilog2() as usize,
            _windows: windows(map),
            lanes: repeat(BEAT_BYTES, || Ram::new(bytes / BEAT_BYTES)),
            marks: Reg::reset_to(Word::mask()),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl BoardRam {
    /// The page of the RAM that answers to an address.
    fn page(&self, address: Word) -> Maybe<Byte> {
        let mut found = Maybe::default();
        for &(first, length, base) in self._windows.iter() {
            let offset = address.get_bits::<9>(12) - first;
            if offset < length {
                found = Maybe::new(address >> 21 == 0, offset.resize::<8>() + base);
            }
        }
        found
    }

    /// Starts a burst if `idle`, and takes its address in the next clock.
    fn start_burst(&mut self, idle: bool) {
        let (may_read, wrote_last) = (self.reads.valid.val(), self.wrote_last.q());
        let may_write = self.writes.valid.val() && !self.outcome.q().valid;
        self.reads.accept(self.fresh.q() && !wrote_last);
        self.writes.accept(self.fresh.q() && wrote_last);
        self.fresh.set(idle && (may_read || may_write));
        if idle && may_write && !(may_read && wrote_last) {
            self.phase.set(Bursting::Writing);
            self.wrote_last.set(true);
            self.burst.d.next.address = self.writes.data.val();
        } else if idle && may_read {
            self.phase.set(Bursting::Reading);
            self.wrote_last.set(false);
            self.burst.set(self.reads.data.val());
        }
    }
}

impl Logic for BoardRam {
    #[hdl_gen]
    fn update(&mut self) {
        let (phase, burst, access) = (self.phase.q(), self.burst.q(), self.access.val());
        let (idle, write_beat) = (phase == Bursting::Idle, self.write_beats.data.val());
        let address = if idle { access.data.address } else { burst.address };
        let page = self.page(address);
        let row: Bits<ROW_BITS> = concat(page.data, address.get_bits::<8>(4));

        // The RAM's one port.
        self.write_beats.accept(phase == Bursting::Writing);
        let stores = self.write_beats.fire();
        let fetches =
            phase == Bursting::Reading && (!self.beat_valid.q() || self.read_beats.ready.val());
        /// The bridge's access is made in this clock.
        let serves =
            access.valid && idle && page.valid && !self.beat_valid.q() && !self.halted.val();
        let word = access.data.address.get_bits::<2>(2);
        for (i, lane) in self.lanes.iter_mut().enumerate() {
            lane.read(fetches || (serves && !access.data.write), row);
            if idle {
                let writes = serves && access.data.write && word == i as u64 / 4;
                lane.write(writes, row, access.data.data.get_bits(8 * (i % 4)));
            } else {
                let writes = stores && page.valid && write_beat.strobes.get_bit(i);
                lane.write(writes, row, write_beat.data.get_bits(8 * i));
            }
        }
        let beat: Bits<128> = Array::<Byte, BEAT_BYTES>::from_fn(|i| self.lanes[i].data()).cast();

        // The bridge's answer.
        let words: Array<Word, 4> = beat.cast();
        self.answered.set(Maybe::new(access.valid, !serves));
        self.answer.next =
            self.answered.q().map(|refused| Answer { refused, data: words[word.index()] });

        // The address channels.
        self.start_burst(idle);
        if fetches || stores {
            let address =
                concat(address.get_bits::<20>(12), address.resize::<12>() + BEAT_BYTES as u64);
            self.burst.set(Burst { address, extra_beats: burst.extra_beats - 1 });
        }

        // The read data channel.
        let (error, last) = (self.beat_error.q(), self.beat_last.q());
        self.read_beats.offer(self.beat_valid.q(), ReadBeat { data: beat, error, last });
        if fetches {
            self.beat_valid.set(true);
            self.beat_error.set(!page.valid);
            self.beat_last.set(burst.extra_beats == 0);
            if burst.extra_beats == 0 {
                self.phase.set(Bursting::Idle);
            }
        } else if self.read_beats.ready.val() {
            self.beat_valid.set(false);
        }

        // The write response channel.
        self.outcomes.offer(self.outcome.q().valid, self.outcome.q().data);
        if stores && write_beat.last {
            self.phase.set(Bursting::Idle);
            self.outcome.set(Maybe::new(true, !page.valid));
        } else if self.outcomes.ready.val() {
            self.outcome.d.next.valid = false;
        }

        self.written.next = self.marks.q();
        let piece: Bits<5> = (page.data >> self.piece_shift as u64).resize();
        if self.forget.val() {
            self.marks.set(0.into());
        } else if stores && page.valid {
            self.marks.set(self.marks.q() | one_hot::<32, 5>(piece));
        }

        if self.halted.val() {
            self.phase.set(Bursting::Idle);
            self.fresh.set(false);
            self.beat_valid.set(false);
            self.outcome.d.next.valid = false;
        }
    }
}
