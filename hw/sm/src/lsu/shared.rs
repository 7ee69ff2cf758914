//! Shared memory.

use tesla_hdl::prelude::*;
use tesla_memory::batch::Fill;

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
    /// With graphics: words to write beside any load. No lane stores in the same clock.
    pub fill: Option<Signal<In, Maybe<Fill>>>,

    banks: Vec<SharedBank>,
    /// The bank that each lane reads.
    sources: Reg<Shader, Array<Bits<5>, LANES>>,
}

impl SharedMemory {
    /// A memory of this many bytes, in a power of two of banks. To take fills it needs at least eight.
    pub fn new(bytes: usize, banks: usize, fills: bool) -> Self {
        let words = bytes / 4 / banks;
        Self {
            fill: fills.then(Signal::default),
            banks: repeat(banks, || SharedBank::new(words, banks, fills)),
            ..Self::default()
        }
    }
}

impl Logic for SharedMemory {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: access } = self.access.val();
        let wanted = access.words.map(|word| bank_of(word, self.banks.len()));
        assert!(!valid || !conflicts(access, wanted), "lanes share a bank only to read one word");
        if valid && !access.store {
            self.sources.set(wanted);
        }
        self.words.next = Array::from_fn(|_| self.banks[0].word.val());
        for (i, bank) in self.banks.iter_mut().enumerate() {
            bank.index.next = i.to_bits();
            bank.access.next = self.access.val();
            if let (Some(fill), Some(port)) = (&mut self.fill, &mut bank.fill) {
                port.next = fill.val();
            }
            for lane in 0..LANES {
                if self.sources.q()[lane] == i as u64 {
                    self.words.next[lane] = bank.word.val();
                }
            }
        }
    }
}

/// The bank, out of `banks`, that holds a word.
#[hdl_fn]
fn bank_of(word: Bits<14>, banks: usize) -> Bits<5> {
    word.resize() & (banks as u64 - 1)
}

/// Two lanes want one bank, and do not read the same word.
#[hdl_fn]
fn conflicts(access: SharedAccess, banks: Array<Bits<5>, LANES>) -> bool {
    let SharedAccess { store, lanes, words, .. } = access;
    (0..LANES).any(|i| {
        (0..i).any(|j| {
            let meet = lanes.get_bit(i) && lanes.get_bit(j) && banks[i] == banks[j];
            meet && (store || words[i] != words[j])
        })
    })
}

/// One bank: a RAM for each byte of the word, so that bytes are written separately.
#[derive(LogicBlock, Part)]
struct SharedBank {
    clock: Signal<In, Clk<Shader>>,
    index: Signal<In, Bits<5>>,
    access: Signal<In, Maybe<SharedAccess>>,
    word: Signal<Out, Word>,
    fill: Option<Signal<In, Maybe<Fill>>>,

    bytes: Vec<Ram<Shader, Bits<8>, 14>>,
    banks: usize,
}

impl SharedBank {
    fn new(words: usize, banks: usize, fills: bool) -> Self {
        Self {
            fill: fills.then(Signal::default),
            bytes: repeat(4, || Ram::new(words)),
            banks,
            ..Self::default()
        }
    }
}

impl Logic for SharedBank {
    #[hdl_gen]
    fn update(&mut self) {
        let Maybe { valid, data: access } = self.access.val();
        /// What the lane that wants this bank asks; no bytes if none does.
        let (mut entry, mut enables, mut data) = (bits::<14>(0), bits::<4>(0), access.data[0]);
        for (lane, word) in access.words.into_iter().enumerate() {
            if access.lanes.get_bit(lane) && bank_of(word, self.banks) == self.index.val() {
                entry = word >> self.banks.ilog2() as u64;
                enables = access.bytes[lane];
                data = access.data[lane];
            }
        }
        let (mut stores, mut target) = (valid && access.store, entry);
        if let Some(port) = &mut self.fill {
            let Maybe { valid: fills, data: Fill { words, first, count } } = port.val();
            /// Which of the fill's words would be in this bank.
            let place = bank_of(self.index.val().resize() - first, self.banks);
            if fills {
                stores = place < count.resize::<5>();
                enables = Bits::mask();
                target = (first + place.resize::<14>()) >> self.banks.ilog2() as u64;
                data = words.unpack::<Row>()[place.resize::<3>().index()];
            }
        }
        for (i, ram) in self.bytes.iter_mut().enumerate() {
            ram.read(valid && !access.store, entry);
            ram.write(stores && enables.get_bit(i), target, data.get_bits(8 * i));
        }
        self.word.next = Array::<Bits<8>, 4>::from_fn(|i| self.bytes[i].data()).cast();
    }
}
