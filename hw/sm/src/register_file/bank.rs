//! The register file's banks, and the groups that a read sweeps.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_REGISTER_BANKS;

use crate::pipe::{READ_PORTS, RESERVED_PORTS};
use crate::types::{BEATS, Beat, LANES, LaneMask, REGISTER_BITS, Row, bits_for};

/// A group of banks.
pub type GroupIndex = Bits<{ bits_for(MAX_REGISTER_BANKS / BEATS) }>;
/// A row of a bank.
type Entry = Bits<REGISTER_BITS>;

/// Where a register is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Location {
    /// The group of banks.
    pub group: GroupIndex,
    /// The row in each of them.
    pub entry: Entry,
}

/// A write that has won its bank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct BankWrite {
    /// The register.
    pub location: Location,
    /// The bank within the group.
    pub beat: Beat,
    /// The lanes that change.
    pub lanes: LaneMask,
    /// Their values.
    pub row: Row,
}

/// Four banks. Grants one read a clock, and passes it along from bank to bank.
#[derive(LogicBlock, Part)]
pub struct BankGroup {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Which group this is.
    pub index: Signal<In, GroupIndex>,
    /// What each read port asks for, of any group.
    pub wanted: Signal<In, Array<Maybe<Location>, READ_PORTS>>,
    /// The port that this group serves.
    pub granted: Signal<Out, Bits<READ_PORTS>>,
    /// Each bank's last read.
    pub rows: [Signal<Out, Row>; BEATS],
    /// The writes to all groups.
    pub writes: Vec<Signal<In, Maybe<BankWrite>>>,

    banks: Vec<Bank>,
    arbiter: Arbiter<Shader, READ_PORTS, { bits_for(READ_PORTS) }>,
    sweep: Vec<Delay<Shader, Entry>>,
    /// If the last bank forwards a port's writes: the one that met its last read, and that port.
    forwarded: Option<Delay<Shader, BankWrite>>,
    forwarded_port: usize,
}

impl BankGroup {
    /// A group that holds this many registers, under this many write ports, of which it may forward one.
    pub fn new(entries: usize, writers: usize, forwards: Option<usize>) -> Self {
        Self {
            forwarded: forwards.map(|_| Delay::default()),
            forwarded_port: forwards.unwrap_or_default(),
            writes: repeat(writers, Signal::default),
            banks: repeat(BEATS, || Bank::new(entries, writers)),
            sweep: repeat(BEATS - 1, Delay::default),
            ..Self::default()
        }
    }
}

impl Logic for BankGroup {
    #[hdl_gen]
    fn update(&mut self) {
        let wanted = self.wanted.val();
        let requests: Bits<READ_PORTS> =
            wanted.into_iter().mask(|it| it.valid && it.data.group == self.index.val());
        // Only one reserved port asks at a time, and its read is no turn of the others'.
        let reserved = requests & ((1u64 << RESERVED_PORTS) - 1);
        self.arbiter.requests.next = requests ^ reserved;
        self.arbiter.accept.next = !reserved.any();
        let granted = if reserved.any() { reserved } else { self.arbiter.grant.val() };
        self.granted.next = granted;

        let entry = wanted.into_iter().enumerate().fold(Entry::default(), |entry, (port, it)| {
            if granted.get_bit(port) { entry | it.data.entry } else { entry }
        });
        let mut read = Maybe::new(requests.any(), entry);
        for (beat, bank) in self.banks.iter_mut().enumerate() {
            if beat > 0 {
                read = self.sweep[beat - 1].delay(read);
            }
            bank.read.next = read;
            bank.group.next = self.index.val();
            bank.beat.next = beat.to_bits();
            for (input, write) in bank.writes.iter_mut().zip(&self.writes) {
                input.next = write.val();
            }
            self.rows[beat].next = bank.row.val();
        }

        if let Some(forwarded) = &mut self.forwarded {
            let write = self.writes[self.forwarded_port].val();
            let BankWrite { location, beat, .. } = write.data;
            let meets = location.group == self.index.val() && beat.all() && read.is(location.entry);
            let Maybe { valid, data: met } = forwarded.delay(write.when(meets));
            for lane in 0..LANES {
                if valid && met.lanes.get_bit(lane) {
                    self.rows[BEATS - 1].next[lane] = met.row[lane];
                }
            }
        }
    }
}

/// Rows of eight words: one RAM for each lane, so that lanes are written separately.
#[derive(LogicBlock, Part)]
struct Bank {
    clock: Signal<In, Clk<Shader>>,
    group: Signal<In, GroupIndex>,
    beat: Signal<In, Beat>,
    read: Signal<In, Maybe<Entry>>,
    row: Signal<Out, Row>,
    /// At most one of them is for this bank.
    writes: Vec<Signal<In, Maybe<BankWrite>>>,

    lanes: Vec<Ram<Shader, Word, REGISTER_BITS>>,
}

impl Bank {
    fn new(entries: usize, writers: usize) -> Self {
        Self {
            writes: repeat(writers, Signal::default),
            lanes: repeat(LANES, || Ram::new(entries)),
            ..Self::default()
        }
    }
}

impl Logic for Bank {
    #[hdl_gen]
    fn update(&mut self) {
        let mut write = BankWrite { lanes: 0.into(), ..self.writes[0].val().data };
        for port in &self.writes {
            let Maybe { valid, data } = port.val();
            if valid && data.location.group == self.group.val() && data.beat == self.beat.val() {
                write = data;
            }
        }
        for (lane, words) in self.lanes.iter_mut().enumerate() {
            words.read(self.read.val().valid, self.read.val().data);
            words.write(write.lanes.get_bit(lane), write.location.entry, write.row[lane]);
            self.row.next[lane] = words.data();
        }
    }
}
