//! The banks of shared memory, which also hold the L1 cache's data.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_LOAD_STORE_LANES;
use tesla_memory::batch::Fill;

use super::records::{MAX_ROWS, bits_of, rows_of};
use crate::types::{LANES, Row};

/// A word of the banks.
pub type WordIndex = Bits<15>;

/// What one lane asks of the banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WordAccess {
    /// Its word.
    pub word: WordIndex,
    /// The bytes of it that a write changes.
    pub bytes: Bits<4>,
    /// What it writes.
    pub data: Word,
}

/// What a row of lanes asks.
pub type RowAccess = Array<Maybe<WordAccess>, LANES>;
/// What all lanes ask.
type Lanes = Array<Maybe<WordAccess>, MAX_LOAD_STORE_LANES>;

/// Word-interleaved banks behind two crossbars.
///
/// Shader domain; up to four rows of lanes a clock. A read's words follow one clock later, and hold
/// until the next read. No two lanes may want one bank, unless they read the same word. With
/// `warp_coalescing` they may also write the same word, and the highest lane wins each byte.
#[derive(LogicBlock, Part)]
pub struct SharedMemory {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The lanes read,
    pub read: Signal<In, bool>,
    /// or they write.
    pub write: Signal<In, bool>,
    /// The lanes.
    pub rows: Vec<Signal<In, RowAccess>>,
    /// Each one's word.
    pub words: Vec<Signal<Out, Row>>,
    /// With graphics: words to write beside any read. No lane writes in the same clock.
    pub fill: Option<Signal<In, Maybe<Fill>>>,

    banks: Vec<SharedBank>,
    /// The bank that each lane reads.
    sources: Vec<Reg<Shader, Array<Bits<5>, LANES>>>,
    merges: bool,
}

impl SharedMemory {
    /// The configuration's banks. To take fills they must be at least eight.
    pub fn new(config: &Config) -> Self {
        let rows = rows_of(config);
        Self {
            rows: repeat(rows, Signal::default),
            words: repeat(rows, Signal::default),
            fill: config.has_graphics().then(Signal::default),
            banks: repeat(config.shared_banks, || SharedBank::new(config)),
            sources: repeat(rows, Reg::without_reset),
            merges: config.warp_coalescing,
            ..Self::default()
        }
    }

    /// Two lanes want one bank, and may not.
    #[hdl_fn]
    fn conflicts(&self, lanes: Lanes) -> bool {
        let exclusive = !self.merges && self.write.val();
        let banks = lanes.map(|lane| bank_of(lane.data.word, self.banks.len()));
        (0..LANES * self.rows.len()).any(|i| {
            (0..i).any(|j| {
                let meet = lanes[i].valid && lanes[j].valid && banks[i] == banks[j];
                meet && (exclusive || lanes[i].data.word != lanes[j].data.word)
            })
        })
    }
}

impl Logic for SharedMemory {
    #[hdl_gen]
    fn update(&mut self) {
        let (read, write) = (self.read.val(), self.write.val());
        let (rows, banks) = (self.rows.len(), self.banks.len());
        let asked: Array<RowAccess, MAX_ROWS> =
            Array::from_fn(|r| if r < rows { self.rows[r].val() } else { RowAccess::default() });
        let lanes: Lanes = asked.cast();
        assert!(
            !(read || write) || !self.conflicts(lanes),
            "lanes share a bank only to share a word"
        );
        let sent: Array<RowAccess, MAX_ROWS> =
            if self.merges { merged(lanes, LANES * rows).cast() } else { asked };

        for row in 0..rows {
            if read {
                self.sources[row].set(asked[row].map(|lane| bank_of(lane.data.word, banks)));
            }
            self.words[row].next = Array::from_fn(|_| self.banks[0].word.val());
        }
        for (i, bank) in self.banks.iter_mut().enumerate() {
            bank.index.next = i.to_bits();
            bank.read.next = read;
            bank.write.next = write;
            if let (Some(fill), Some(port)) = (&mut self.fill, &mut bank.fill) {
                port.next = fill.val();
            }
            for row in 0..rows {
                bank.rows[row].next = sent[row];
                for lane in 0..LANES {
                    if self.sources[row].q()[lane] == i as u64 {
                        self.words[row].next[lane] = bank.word.val();
                    }
                }
            }
        }
    }
}

/// The bank, out of `banks`, that holds a word.
#[hdl_fn]
fn bank_of(word: WordIndex, banks: usize) -> Bits<5> {
    word.resize() & (banks as u64 - 1)
}

/// Gives each of the first `count` lanes also the bytes that lower ones write to its word.
#[hdl_fn]
fn merged(lanes: Lanes, count: usize) -> Lanes {
    let masks = lanes.map(|lane| bits_of(lane.data.bytes));
    Array::from_fn(|k| {
        let Maybe { valid, data: own } = lanes[k];
        let (mut bytes, mut data) = (own.bytes, own.data);
        for j in (0..k).filter(|_| k < count) {
            let Maybe { valid: writes, data: lower } = lanes[j];
            if writes && lower.word == own.word {
                bytes = bytes | lower.bytes;
                data = data & !masks[j] | lower.data & masks[j];
            }
        }
        let data = data & !masks[k] | own.data & masks[k];
        Maybe::new(valid, WordAccess { word: own.word, bytes, data })
    })
}

/// One bank: a RAM for each byte of the word, so that bytes are written separately.
#[derive(LogicBlock, Part)]
struct SharedBank {
    clock: Signal<In, Clk<Shader>>,
    index: Signal<In, Bits<5>>,
    read: Signal<In, bool>,
    write: Signal<In, bool>,
    rows: Vec<Signal<In, RowAccess>>,
    word: Signal<Out, Word>,
    fill: Option<Signal<In, Maybe<Fill>>>,

    bytes: Vec<Ram<Shader, Bits<8>, 15>>,
    banks: usize,
}

impl SharedBank {
    fn new(config: &Config) -> Self {
        let words = (config.shared_bytes + config.l1_bytes) / 4 / config.shared_banks;
        Self {
            rows: repeat(rows_of(config), Signal::default),
            fill: config.has_graphics().then(Signal::default),
            bytes: repeat(4, || Ram::new(words)),
            banks: config.shared_banks,
            ..Self::default()
        }
    }
}

impl Logic for SharedBank {
    #[hdl_gen]
    fn update(&mut self) {
        /// What the highest lane that wants this bank asks; no bytes if none does.
        let (mut entry, mut enables, mut data) =
            (bits::<15>(0), bits::<4>(0), self.rows[0].val()[0].data.data);
        for row in &self.rows {
            for Maybe { valid, data: lane } in row.val() {
                if valid && bank_of(lane.word, self.banks) == self.index.val() {
                    entry = lane.word >> self.banks.ilog2() as u64;
                    enables = lane.bytes;
                    data = lane.data;
                }
            }
        }
        let (mut stores, mut target) = (self.write.val(), entry);
        if let Some(port) = &mut self.fill {
            let Maybe { valid: fills, data: Fill { words, first, count } } = port.val();
            let first: WordIndex = first.resize();
            /// Which of the fill's words would be in this bank.
            let place = bank_of(self.index.val().resize::<15>() - first, self.banks);
            if fills {
                stores = place < count.resize::<5>();
                enables = Bits::mask();
                target = (first + place.resize::<15>()) >> self.banks.ilog2() as u64;
                data = words.unpack::<Row>()[place.resize::<3>().index()];
            }
        }
        for (i, ram) in self.bytes.iter_mut().enumerate() {
            ram.read(self.read.val(), entry);
            ram.write(stores && enables.get_bit(i), target, data.get_bits(8 * i));
        }
        self.word.next = Array::<Bits<8>, 4>::from_fn(|i| self.bytes[i].data()).cast();
    }
}
