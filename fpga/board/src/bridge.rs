//! The bridge from a serial line's bytes to accesses.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial::{self, Operation, Outcome};

use super::Byte;
use super::frame::{Deframer, FrameWord, Framer};

const READ: u64 = Operation::Read as u64;
const WRITE: u64 = Operation::Write as u64;
const FILL: u64 = Operation::Fill as u64;
const DONE: u64 = Outcome::Done as u64;
const REFUSED: u64 = Outcome::Refused as u64;
const MALFORMED: u64 = Outcome::Malformed as u64;
const MAX_WORDS: u64 = serial::MAX_WORDS as u64;
/// The words before a request's values: the header and the address.
const HEAD_WORDS: u64 = 2;
/// The words of a request with no values: those and the CRC.
const BARE_WORDS: u64 = HEAD_WORDS + 1;

const INDEX_BITS: usize = 9;
/// A word's index in a request. The highest stands for any that is too far.
type WordIndex = Bits<INDEX_BITS>;

/// A read or write of a word. The bridge makes one at a time, and each gets one answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Access {
    /// A write, not a read.
    pub write: bool,
    /// The word's first byte. The two lowest bits are ignored.
    pub address: Word,
    /// What to write.
    pub data: Word,
}

/// The outcome of an [`Access`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Answer {
    /// It was refused, and had no effect.
    pub refused: bool,
    /// What was read.
    pub data: Word,
}

/// The first word of a request, and of its reply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Header {
    /// Differs from the last request's, unless this is that one again.
    sequence: Byte,
    /// What to do.
    operation: Byte,
    /// To how many words.
    count: Bits<16>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Serving {
    #[default]
    Listen,
    Judge,
    SendHeader,
    SendAddress,
    Fetch,
    Ask,
    Await,
    SendData,
    SendOutcome,
}

/// Carries out a host's requests, one at a time, and replies to each.
///
/// A request has no effect until all of it has come and its CRC is right; a damaged one gets no
/// reply. A write that repeats the last request's sequence number is answered but not done again,
/// so the host may send any request twice. Bytes that come during a request are dropped.
///
/// Memory domain. A word takes 2 clocks, and those until its answer.
#[derive(LogicBlock, Part)]
pub struct Bridge {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// A byte from the host.
    pub received: Signal<In, Maybe<Byte>>,
    /// Bytes for the host.
    pub replies: Sender<Byte>,
    /// An access, valid for one clock. Its data hold until the answer.
    pub access: Signal<Out, Maybe<Access>>,
    /// Its answer, in any later clock.
    pub answer: Signal<In, Maybe<Answer>>,
    /// A request is being carried out.
    pub busy: Signal<Out, bool>,

    deframer: Deframer,
    framer: Framer,
    request: Ram<Memory, Word, INDEX_BITS>,
    phase: Reg<Memory, Serving>,
    /// The index of the next word to come, or of the next value to write.
    index: Reg<Memory, WordIndex>,
    header: Reg<Memory, Word>,
    address: Reg<Memory, Word>,
    /// The accesses that are yet to be made.
    left: Reg<Memory, Bits<16>>,
    read_data: Reg<Memory, Word>,
    last_sequence: Reg<Memory, Maybe<Byte>>,
    outcome: Reg<Memory, Bits<2>>,
}

impl Logic for Bridge {
    #[hdl_gen]
    fn update(&mut self) {
        let (phase, index) = (self.phase.q(), self.index.q());
        let Header { sequence, operation, count } = self.header.q().cast();
        let listens = phase == Serving::Listen;
        self.busy.next = !listens;

        // The request.
        self.deframer.byte.next = self.received.val().when(listens);
        let (word, ending) = (self.deframer.word.val(), self.deframer.ending.val());
        self.request.write(word.valid && listens, index, word.data);
        self.request.read(phase == Serving::Fetch, index);
        let (is_read, values) = (operation == READ, (index - BARE_WORDS).resize::<16>());
        let is_sound = if is_read {
            values == 0 && count <= MAX_WORDS
        } else if operation == WRITE {
            values == count && count <= MAX_WORDS
        } else {
            operation == FILL && values == 1
        };

        // Its accesses.
        let (address, answer) = (self.address.q(), self.answer.val());
        let access = Access { write: !is_read, address, data: self.request.data() };
        self.access.next = Maybe::new(phase == Serving::Ask, access);

        // The reply.
        let (sends, reply) = match phase {
            Serving::SendHeader => (true, self.header.q()),
            Serving::SendAddress => (true, address),
            Serving::SendOutcome => (true, self.outcome.q().resize()),
            _ => (phase == Serving::SendData, self.read_data.q()),
        };
        self.framer
            .words
            .offer(sends, FrameWord { word: reply, last: phase == Serving::SendOutcome });
        let sent = self.framer.words.fire();
        connect(&mut self.framer.bytes, &mut self.replies);

        match phase {
            Serving::Listen if word.valid && !index.all() => {
                self.index.set(index + 1);
                if index == 0 {
                    self.header.set(word.data);
                } else if index == 1 {
                    self.address.set(word.data);
                }
            }
            Serving::Listen if ending.is(true) && index >= BARE_WORDS => {
                self.phase.set(Serving::Judge)
            }
            Serving::Listen if ending.valid => self.index.set(0.into()),
            Serving::Judge => {
                self.phase.set(Serving::SendHeader);
                self.index.set(HEAD_WORDS.into());
                self.last_sequence.set(Maybe::new(true, sequence));
                if !is_sound {
                    self.outcome.set(MALFORMED.into());
                } else if is_read || !self.last_sequence.q().is(sequence) {
                    self.outcome.set(DONE.into());
                    self.left.set(count);
                }
            }
            Serving::SendHeader if sent => self.phase.set(Serving::SendAddress),
            Serving::SendAddress | Serving::SendData if sent => self.phase.set(Serving::Fetch),
            Serving::Fetch if self.left.q().any() => self.phase.set(Serving::Ask),
            Serving::Fetch => self.phase.set(Serving::SendOutcome),
            Serving::Ask => {
                self.phase.set(Serving::Await);
                self.left.set(self.left.q() - 1);
                self.index.set(index + (operation == WRITE));
            }
            Serving::Await if answer.valid => {
                self.phase.set(if is_read { Serving::SendData } else { Serving::Fetch });
                self.address.set(address + 4);
                if answer.data.refused {
                    self.outcome.set(REFUSED.into());
                }
                if is_read {
                    self.read_data.set(answer.data.data);
                }
            }
            Serving::SendOutcome if sent => {
                self.phase.set(Serving::Listen);
                self.index.set(0.into());
            }
            _ => {}
        }
    }
}
