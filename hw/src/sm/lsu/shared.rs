//! Shared memory.

use super::records::Step;
use super::route::Route;
use crate::prelude::*;
use crate::sm::types::{LANES, Row};

/// Word-interleaved banks behind two crossbars.
///
/// Takes eight lanes a clock, of which no two may want different words of one bank. A load's words
/// follow one clock later.
#[derive(LogicBlock, Part)]
pub struct SharedMemory {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// There is an access in this clock.
    pub enable: Signal<In, bool>,
    /// The access.
    pub step: Signal<In, Step>,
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
        dff_setup!(self, clock, sources);
        for bank in 0..self.banks.len() {
            self.banks[bank].clock.next = self.clock.val();
            self.banks[bank].index.next = bank.to_bits::<5>();
            self.banks[bank].enable.next = self.enable.val();
            self.banks[bank].step.next = self.step.val();
        }
        for lane in 0..LANES {
            if self.enable.val() {
                self.sources.d.next[lane].item =
                    self.step.val().addresses[lane].item.get_bits::<5>(2) & self.bank_mask.val();
            }
            self.crossbar[lane].select.next = self.sources.q.val()[lane].item;
            for bank in 0..self.banks.len() {
                self.crossbar[lane].inputs[bank].next = self.banks[bank].word.val();
            }
            self.words.next[lane].item = self.crossbar[lane].chosen.val();
        }
    }
}

/// One bank: a RAM for each byte of the word, so that bytes are written separately.
#[derive(LogicBlock, Part)]
struct SharedBank {
    clock: Signal<In, Clk<Shader>>,
    index: Signal<In, Bits<5>>,
    enable: Signal<In, bool>,
    step: Signal<In, Step>,
    word: Signal<Out, Word>,

    route: Route,
    bytes: Vec<Ram<Shader, Bits<8>, 14>>,
    bank_shift: Constant<Bits<3>>,
    selected: Signal<Local, bool>,
    entry: Signal<Local, Bits<14>>,
}

impl SharedBank {
    fn new(words: usize, banks: usize) -> Self {
        Self {
            route: Route::new(banks),
            bytes: repeat(4, || Ram::new(words)),
            bank_shift: constant(banks.ilog2() as usize),
            ..Self::default()
        }
    }
}

impl Logic for SharedBank {
    #[hdl_gen]
    fn update(&mut self) {
        self.route.step.next = self.step.val();
        self.route.column.next = self.index.val();
        self.selected.next = self.enable.val() && self.route.access.val().valid;
        self.entry.next =
            self.route.access.val().data.address.get_bits::<14>(2) >> self.bank_shift.val();
        self.word.next = 0.into();
        for byte in 0..4_usize {
            self.bytes[byte].clock.next = self.clock.val();
            self.bytes[byte].read.next = self.selected.val() && !self.step.val().access.store;
            self.bytes[byte].read_address.next = self.entry.val();
            self.bytes[byte].write.next = self.selected.val()
                && self.step.val().access.store
                && self.route.access.val().data.bytes.get_bit(byte);
            self.bytes[byte].write_address.next = self.entry.val();
            self.bytes[byte].write_data.next =
                self.route.access.val().data.data.get_bits::<8>(8 * byte);
            self.word.next = self.word.val()
                | (self.bytes[byte].read_data.val().get_bits::<32>(0) << (8 * byte).to_bits::<5>());
        }
    }
}
