//! Frames: words and their CRC-32, as bytes between two flags.

use tesla_hdl::prelude::*;
use tesla_isa::host::serial;

use super::Byte;

const FLAG: u64 = serial::FLAG as u64;
const ESCAPE: u64 = serial::ESCAPE as u64;
const FLIP: u64 = serial::FLIP as u64;
/// The polynomial of Ethernet and zlib, with its highest power in the lowest bit.
const POLYNOMIAL: u64 = 0xedb8_8320;
/// The CRC of any bytes that end in their own.
const RESIDUE: u64 = 0x2144_df1c;

/// The CRC-32 of a row of bytes.
#[derive(LogicBlock, Part)]
struct Crc {
    clock: Signal<In, Clk<Memory>>,
    /// Start a new row.
    clear: Signal<In, bool>,
    /// The row's next byte.
    byte: Signal<In, Maybe<Byte>>,
    /// The CRC up to the last clock.
    value: Signal<Out, Word>,

    remainder: Signal<Local, Word>,
    sum: Reg<Memory, Word>,
}

impl Logic for Crc {
    #[hdl_gen]
    fn update(&mut self) {
        self.value.next = self.sum.q.val();
        self.remainder.next = !self.sum.q.val() ^ bit_cast::<32, 8>(self.byte.val().data);
        for _bit in 0..8 {
            if self.remainder.val().get_bit(0) {
                self.remainder.next = (self.remainder.val() >> 1) ^ POLYNOMIAL;
            } else {
                self.remainder.next = self.remainder.val() >> 1;
            }
        }
        if self.clear.val() {
            self.sum.d.next = 0.into();
        } else if self.byte.val().valid {
            self.sum.d.next = !self.remainder.val();
        }
    }
}

/// Finds the words in a row of bytes, and says at each flag whether they were a sound frame. Each
/// flag starts afresh, so damage to one frame never reaches the next.
///
/// Memory domain. No latency.
#[derive(LogicBlock, Part)]
pub(super) struct Deframer {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// A byte from the line.
    pub byte: Signal<In, Maybe<Byte>>,
    /// A word of the frame; the last is its CRC.
    pub word: Signal<Out, Maybe<Word>>,
    /// The frame ends, and whether it is intact.
    pub ending: Signal<Out, Maybe<bool>>,

    plain: Signal<Local, Maybe<Byte>>,
    crc: Crc,
    escaped: Reg<Memory, bool>,
    /// How many bytes of the word have come.
    count: Reg<Memory, Bits<2>>,
    /// The last three.
    earlier: Reg<Memory, Bits<24>>,
}

impl Logic for Deframer {
    #[hdl_gen]
    fn update(&mut self) {
        self.plain.next.valid =
            self.byte.val().valid && self.byte.val().data != FLAG && self.byte.val().data != ESCAPE;
        self.plain.next.data = self.byte.val().data;
        if self.escaped.q.val() {
            self.plain.next.data = self.byte.val().data ^ FLIP;
        }
        if self.byte.val().valid {
            self.escaped.d.next = self.byte.val().data == ESCAPE;
        }

        self.crc.byte.next = self.plain.val();
        self.word.next.valid = self.plain.val().valid && self.count.q.val() == 3;
        self.word.next.data = (bit_cast::<32, 8>(self.plain.val().data) << 24)
            | bit_cast::<32, 24>(self.earlier.q.val());
        if self.plain.val().valid {
            self.count.d.next = self.count.q.val() + 1;
            self.earlier.d.next = self.word.val().data.get_bits::<24>(8);
        }

        self.ending.next.valid = self.byte.val().valid && self.byte.val().data == FLAG;
        self.ending.next.data = self.crc.value.val() == RESIDUE && self.count.q.val() == 0;
        self.crc.clear.next = self.ending.val().valid;
        if self.ending.val().valid {
            self.count.d.next = 0.into();
        }
    }
}

/// A word of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct Piece {
    /// The word.
    pub word: Word,
    /// Only the CRC follows it.
    pub last: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
enum Framing {
    #[default]
    Idle,
    Open,
    Body,
    /// The next word is awaited.
    Gap,
    Sum,
    Check,
    Close,
}

/// Turns words into a frame's bytes.
///
/// Memory domain. Latency 1; a word in 5 clocks, and one more for each escape.
#[derive(LogicBlock, Part)]
pub(super) struct Framer {
    /// The memory clock.
    pub clock: Signal<In, Clk<Memory>>,
    /// The words.
    pub pieces: Receiver<Piece>,
    /// The bytes for the line.
    pub bytes: Sender<Byte>,

    plain: Signal<Local, Byte>,
    within: Signal<Local, bool>,
    must_escape: Signal<Local, bool>,
    plain_goes: Signal<Local, bool>,
    crc: Crc,
    phase: Reg<Memory, Framing>,
    /// Shifts down as its bytes go.
    held: Reg<Memory, Piece>,
    count: Reg<Memory, Bits<2>>,
    escaped: Reg<Memory, bool>,
}

impl Logic for Framer {
    #[hdl_gen]
    fn update(&mut self) {
        self.within.next =
            self.phase.q.val() == Framing::Body || self.phase.q.val() == Framing::Check;
        self.plain.next = self.held.q.val().word.get_bits::<8>(0);
        self.must_escape.next =
            (self.plain.val() == FLAG || self.plain.val() == ESCAPE) && !self.escaped.q.val();
        self.bytes.valid.next = self.within.val()
            || self.phase.q.val() == Framing::Open
            || self.phase.q.val() == Framing::Close;
        if !self.within.val() {
            self.bytes.data.next = FLAG.into();
        } else if self.must_escape.val() {
            self.bytes.data.next = ESCAPE.into();
        } else if self.escaped.q.val() {
            self.bytes.data.next = self.plain.val() ^ FLIP;
        } else {
            self.bytes.data.next = self.plain.val();
        }

        self.plain_goes.next =
            self.within.val() && self.bytes.ready.val() && !self.must_escape.val();
        self.crc.clear.next = self.phase.q.val() == Framing::Open;
        self.crc.byte.next.valid = self.plain_goes.val();
        self.crc.byte.next.data = self.plain.val();
        if self.within.val() && self.bytes.ready.val() {
            self.escaped.d.next = self.must_escape.val();
        }
        self.pieces.ready.next =
            self.phase.q.val() == Framing::Idle || self.phase.q.val() == Framing::Gap;
        if self.pieces.valid.val() && self.pieces.ready.val() {
            self.held.d.next = self.pieces.data.val();
        } else if self.phase.q.val() == Framing::Sum {
            self.held.d.next.word = self.crc.value.val();
        } else if self.plain_goes.val() {
            self.held.d.next.word = self.held.q.val().word >> 8;
            self.count.d.next = self.count.q.val() + 1;
        }

        match self.phase.q.val() {
            Framing::Idle => {
                if self.pieces.valid.val() {
                    self.phase.d.next = Framing::Open;
                }
            }
            Framing::Open => {
                if self.bytes.ready.val() {
                    self.phase.d.next = Framing::Body;
                }
            }
            Framing::Body => {
                if self.plain_goes.val() && self.count.q.val() == 3 {
                    self.phase.d.next = Framing::Gap;
                    if self.held.q.val().last {
                        self.phase.d.next = Framing::Sum;
                    }
                }
            }
            Framing::Gap => {
                if self.pieces.valid.val() {
                    self.phase.d.next = Framing::Body;
                }
            }
            Framing::Sum => {
                self.phase.d.next = Framing::Check;
            }
            Framing::Check => {
                if self.plain_goes.val() && self.count.q.val() == 3 {
                    self.phase.d.next = Framing::Close;
                }
            }
            Framing::Close => {
                if self.bytes.ready.val() {
                    self.phase.d.next = Framing::Idle;
                }
            }
        }
    }
}
