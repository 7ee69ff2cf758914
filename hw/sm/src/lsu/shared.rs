//! Shared memory.

use tesla_hdl::prelude::*;

use crate::types::{LANES, LaneMask, Row};

/// What eight lanes ask of shared memory in one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SharedAccess {
    /// They write.
    pub store: bool,
    /// The lanes that take part. No two may want one bank, unless they read the same word.
    pub lanes: LaneMask,
    /// Each one's word.
    pub words: Array<Bits<14>, LANES>,
    /// The bytes of it that each one writes.
    pub bytes: Array<Bits<4>, LANES>,
    /// What it writes.
    pub data: Row,
}

/// Word-interleaved banks behind two crossbars.
///
/// Shader domain; eight lanes a clock. A load's words follow one clock later, and hold until the
/// next load.
#[derive(LogicBlock, Part)]
pub struct SharedMemory {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The access.
    pub access: Signal<In, Maybe<SharedAccess>>,
    /// Each lane's word.
    pub words: Signal<Out, Row>,

    banks: Vec<SharedBank>,
    /// The bank that each lane reads.
    sources: Reg<Shader, Array<Bits<5>, LANES>>,
    crossbar: Vec<Mux<Word, 5>>,
    bank_mask: Constant<Bits<5>>,
}

impl SharedMemory {
    /// A memory of this many bytes, in a power of two of banks.
    pub fn new(bytes: usize, banks: usize) -> Self {
        Self {
            banks: repeat(banks, || SharedBank::new(bytes / 4 / banks, banks)),
            crossbar: repeat(LANES, || Mux::new(banks)),
            bank_mask: constant(banks - 1),
            ..Self::default()
        }
    }
}

impl Logic for SharedMemory {
    #[hdl_gen]
    fn update(&mut self) {
        for bank in 0..self.banks.len() {
            self.banks[bank].index.next = bank.to_bits::<5>();
            self.banks[bank].access.next = self.access.val();
        }
        for lane in 0..LANES {
            if self.access.val().valid && !self.access.val().data.store {
                self.sources.d.next[lane] =
                    self.access.val().data.words[lane].get_bits::<5>(0) & self.bank_mask.val();
            }
            self.crossbar[lane].select.next = self.sources.q.val()[lane];
            for bank in 0..self.banks.len() {
                self.crossbar[lane].inputs[bank].next = self.banks[bank].word.val();
            }
            self.words.next[lane] = self.crossbar[lane].chosen.val();
        }
    }
}

/// One bank: a RAM for each byte of the word, so that bytes are written separately.
#[derive(LogicBlock, Part)]
struct SharedBank {
    clock: Signal<In, Clk<Shader>>,
    index: Signal<In, Bits<5>>,
    access: Signal<In, Maybe<SharedAccess>>,
    word: Signal<Out, Word>,

    bytes: Vec<Ram<Shader, Bits<8>, 14>>,
    bank_mask: Constant<Bits<5>>,
    bank_shift: Constant<Bits<3>>,
    /// What the lane that wants this bank asks; no bytes if none does.
    entry: Signal<Local, Bits<14>>,
    enables: Signal<Local, Bits<4>>,
    data: Signal<Local, Word>,
}

impl SharedBank {
    fn new(words: usize, banks: usize) -> Self {
        Self {
            bytes: repeat(4, || Ram::new(words)),
            bank_mask: constant(banks - 1),
            bank_shift: constant(banks.ilog2() as usize),
            ..Self::default()
        }
    }
}

impl Logic for SharedBank {
    #[hdl_gen]
    fn update(&mut self) {
        self.entry.next = 0.into();
        self.enables.next = 0.into();
        self.data.next = self.access.val().data.data[0];
        for lane in 0..LANES {
            if self.access.val().data.lanes.get_bit(lane)
                && (self.access.val().data.words[lane].get_bits::<5>(0) & self.bank_mask.val())
                    == self.index.val()
            {
                self.entry.next = self.access.val().data.words[lane] >> self.bank_shift.val();
                self.enables.next = self.access.val().data.bytes[lane];
                self.data.next = self.access.val().data.data[lane];
            }
        }

        self.word.next = 0.into();
        for byte in 0..4_usize {
            self.bytes[byte].read.next = self.access.val().valid && !self.access.val().data.store;
            self.bytes[byte].read_address.next = self.entry.val();
            self.bytes[byte].write.next = self.access.val().valid
                && self.access.val().data.store
                && self.enables.val().get_bit(byte);
            self.bytes[byte].write_address.next = self.entry.val();
            self.bytes[byte].write_data.next = self.data.val().get_bits::<8>(8 * byte);
            self.word.next = self.word.val()
                | (self.bytes[byte].read_data.val().get_bits::<32>(0) << (8 * byte).to_bits::<5>());
        }
    }
}
