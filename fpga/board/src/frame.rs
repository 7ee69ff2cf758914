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

/// Whether a byte needs an escape within a frame.
#[hdl_fn]
fn is_special(byte: Byte) -> bool {
    byte == FLAG || byte == ESCAPE
}

/// The CRC-32 of a row of bytes, from that of all but the last. An empty row has 0.
#[hdl_fn]
fn crc_with(crc: Word, byte: Byte) -> Word {
    !(0..8).fold(!crc ^ byte.resize::<32>(), |rest, _| {
        if rest.get_bit(0) { (rest >> 1) ^ POLYNOMIAL } else { rest >> 1 }
    })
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

    crc: Reg<Memory, Word>,
    escaped: Reg<Memory, bool>,
    /// How many bytes of the word have come.
    count: Reg<Memory, Bits<2>>,
    /// The last three.
    earlier: Reg<Memory, Bits<24>>,
}

impl Logic for Deframer {
    #[hdl_gen]
    fn update(&mut self) {
        let (byte, count) = (self.byte.val(), self.count.q());
        let unescaped = if self.escaped.q() { byte.data ^ FLIP } else { byte.data };
        let plain = Maybe::new(byte.valid && !is_special(byte.data), unescaped);
        if byte.valid {
            self.escaped.set(byte.data == ESCAPE);
        }

        self.word.next =
            Maybe::new(plain.valid && count == 3, concat(plain.data, self.earlier.q()));
        if plain.valid {
            self.crc.set(crc_with(self.crc.q(), plain.data));
            self.count.set(count + 1);
            self.earlier.set(self.word.val().data.get_bits(8));
        }

        let ends = byte.valid && byte.data == FLAG;
        self.ending.next = Maybe::new(ends, self.crc.q() == RESIDUE && count == 0);
        if ends {
            self.crc.set(0.into());
            self.count.set(0.into());
        }
    }
}

/// A word of a frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub(super) struct FrameWord {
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
    pub words: Receiver<FrameWord>,
    /// The bytes for the line.
    pub bytes: Sender<Byte>,

    crc: Reg<Memory, Word>,
    phase: Reg<Memory, Framing>,
    /// Shifts down as its bytes go.
    held: Reg<Memory, FrameWord>,
    count: Reg<Memory, Bits<2>>,
    escaped: Reg<Memory, bool>,
}

impl Logic for Framer {
    #[hdl_gen]
    fn update(&mut self) {
        let (phase, held, escaped) = (self.phase.q(), self.held.q(), self.escaped.q());
        let within = matches!(phase, Framing::Body | Framing::Check);
        let plain: Byte = held.word.resize();
        let must_escape = is_special(plain) && !escaped;
        let byte = match (within, must_escape, escaped) {
            (false, _, _) => FLAG.into(),
            (_, true, _) => ESCAPE.into(),
            (_, _, true) => plain ^ FLIP,
            _ => plain,
        };
        self.bytes.offer(within || matches!(phase, Framing::Open | Framing::Close), byte);
        self.words.accept(matches!(phase, Framing::Idle | Framing::Gap));

        let (comes, goes) = (self.words.fire(), self.bytes.fire());
        let plain_goes = within && goes && !must_escape;
        if phase == Framing::Open {
            self.crc.set(0.into());
        } else if plain_goes {
            self.crc.set(crc_with(self.crc.q(), plain));
        }
        if within && goes {
            self.escaped.set(must_escape);
        }
        if comes {
            self.held.set(self.words.data.val());
        } else if phase == Framing::Sum {
            self.held.d.next.word = self.crc.q();
        } else if plain_goes {
            self.held.d.next.word = held.word >> 8;
            self.count.set(self.count.q() + 1);
        }

        let word_ends = plain_goes && self.count.q() == 3;
        self.phase.set(match phase {
            Framing::Idle if comes => Framing::Open,
            Framing::Open if goes => Framing::Body,
            Framing::Body if word_ends && held.last => Framing::Sum,
            Framing::Body if word_ends => Framing::Gap,
            Framing::Gap if comes => Framing::Body,
            Framing::Sum => Framing::Check,
            Framing::Check if word_ends => Framing::Close,
            Framing::Close if goes => Framing::Idle,
            _ => phase,
        });
    }
}
