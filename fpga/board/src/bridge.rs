//! The bridge from a serial line's bytes to accesses.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial::{self, Operation, Outcome};

use super::frame::{Deframer, Framer};
use super::{Access, Answer, Byte};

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

const PLACE_BITS: usize = 9;
/// A word's place in a request. The highest stands for any that is too far.
type Place = Bits<PLACE_BITS>;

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

    is_read: Signal<Local, bool>,
    is_sound: Signal<Local, bool>,
    values: Signal<Local, Bits<16>>,
    deframer: Deframer,
    framer: Framer,
    fields: Cast<Word, Header>,
    request: Ram<Memory, Word, PLACE_BITS>,
    phase: Reg<Memory, Serving>,
    /// The place of the next word to come, or of the next value to write.
    place: Reg<Memory, Place>,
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
        self.busy.next = self.phase.q.val() != Serving::Listen;
        self.deframer.byte.next.valid = self.received.val().valid && !self.busy.val();
        self.deframer.byte.next.data = self.received.val().data;
        connect(&mut self.framer.bytes, &mut self.replies);

        self.request.write.next = self.deframer.word.val().valid && !self.busy.val();
        self.request.write_address.next = self.place.q.val();
        self.request.write_data.next = self.deframer.word.val().data;
        self.request.read.next = self.phase.q.val() == Serving::Fetch;
        self.request.read_address.next = self.place.q.val();

        self.fields.from.next = self.header.q.val();
        self.is_read.next = self.fields.to.val().operation == READ;
        self.values.next = bit_cast::<16, PLACE_BITS>(self.place.q.val() - BARE_WORDS);
        if self.is_read.val() {
            self.is_sound.next = self.values.val() == 0 && self.fields.to.val().count <= MAX_WORDS;
        } else if self.fields.to.val().operation == WRITE {
            self.is_sound.next = self.values.val() == self.fields.to.val().count
                && self.fields.to.val().count <= MAX_WORDS;
        } else {
            self.is_sound.next = self.fields.to.val().operation == FILL && self.values.val() == 1;
        }

        self.access.next.valid = self.phase.q.val() == Serving::Ask;
        self.access.next.data.write = !self.is_read.val();
        self.access.next.data.address = self.address.q.val();
        self.access.next.data.data = self.request.read_data.val();
        self.framer.pieces.valid.next = false;
        self.framer.pieces.data.next.word = self.read_data.q.val();
        self.framer.pieces.data.next.last = false;

        match self.phase.q.val() {
            Serving::Listen => {
                if self.deframer.word.val().valid && !self.place.q.val().all() {
                    self.place.d.next = self.place.q.val() + 1;
                    if self.place.q.val() == 0 {
                        self.header.d.next = self.deframer.word.val().data;
                    } else if self.place.q.val() == 1 {
                        self.address.d.next = self.deframer.word.val().data;
                    }
                } else if self.deframer.ending.val().valid {
                    if self.deframer.ending.val().data && self.place.q.val() >= BARE_WORDS {
                        self.phase.d.next = Serving::Judge;
                    } else {
                        self.place.d.next = 0.into();
                    }
                }
            }
            Serving::Judge => {
                self.phase.d.next = Serving::SendHeader;
                self.place.d.next = HEAD_WORDS.into();
                self.last_sequence.d.next.valid = true;
                self.last_sequence.d.next.data = self.fields.to.val().sequence;
                if !self.is_sound.val() {
                    self.outcome.d.next = MALFORMED.into();
                } else if self.is_read.val()
                    || !self.last_sequence.q.val().valid
                    || self.last_sequence.q.val().data != self.fields.to.val().sequence
                {
                    self.outcome.d.next = DONE.into();
                    self.left.d.next = self.fields.to.val().count;
                }
            }
            Serving::SendHeader => {
                self.framer.pieces.valid.next = true;
                self.framer.pieces.data.next.word = self.header.q.val();
                if self.framer.pieces.ready.val() {
                    self.phase.d.next = Serving::SendAddress;
                }
            }
            Serving::SendAddress => {
                self.framer.pieces.valid.next = true;
                self.framer.pieces.data.next.word = self.address.q.val();
                if self.framer.pieces.ready.val() {
                    self.phase.d.next = Serving::Fetch;
                }
            }
            Serving::Fetch => {
                self.phase.d.next = Serving::SendOutcome;
                if self.left.q.val().any() {
                    self.phase.d.next = Serving::Ask;
                }
            }
            Serving::Ask => {
                self.phase.d.next = Serving::Await;
                self.left.d.next = self.left.q.val() - 1;
                if self.fields.to.val().operation == WRITE {
                    self.place.d.next = self.place.q.val() + 1;
                }
            }
            Serving::Await => {
                if self.answer.val().valid {
                    self.phase.d.next = Serving::Fetch;
                    self.address.d.next = self.address.q.val() + 4;
                    if self.answer.val().data.refused {
                        self.outcome.d.next = REFUSED.into();
                    }
                    if self.is_read.val() {
                        self.phase.d.next = Serving::SendData;
                        self.read_data.d.next = self.answer.val().data.data;
                    }
                }
            }
            Serving::SendData => {
                self.framer.pieces.valid.next = true;
                if self.framer.pieces.ready.val() {
                    self.phase.d.next = Serving::Fetch;
                }
            }
            Serving::SendOutcome => {
                self.framer.pieces.valid.next = true;
                self.framer.pieces.data.next.word = bit_cast::<32, 2>(self.outcome.q.val());
                self.framer.pieces.data.next.last = true;
                if self.framer.pieces.ready.val() {
                    self.phase.d.next = Serving::Listen;
                    self.place.d.next = 0.into();
                }
            }
        }
    }
}
