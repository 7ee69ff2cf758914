//! The register file's banks, and the groups that a read sweeps.

use tesla_hdl::prelude::*;
use tesla_isa::config::MAX_REGISTER_BANKS;

use crate::types::{BEATS, Beat, LANES, LaneMask, REGISTER_BITS, Row, bits_for};

/// A group of banks.
pub type GroupIndex = Bits<{ bits_for(MAX_REGISTER_BANKS / BEATS) }>;
/// The most read ports on one copy of the banks.
const MAX_PORTS: usize = 16;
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
    /// What each read port asks for, of any group. The reserved ones come first.
    pub wanted: Vec<Signal<In, Maybe<Location>>>,
    /// The port that this group serves.
    pub granted: Signal<Out, Bits<MAX_PORTS>>,
    /// Each bank's last read.
    pub rows: [Signal<Out, Row>; BEATS],
    /// The writes to all groups.
    pub writes: Vec<Signal<In, Maybe<BankWrite>>>,

    banks: Vec<Bank>,
    reserved: usize,
    arbiter: Arbiter<Shader, MAX_PORTS, { bits_for(MAX_PORTS) }>,
    sweep: Vec<Delay<Shader, Entry>>,
    /// If the last bank forwards a port's writes: the one that met its last read, and that port.
    forwarded: Option<Delay<Shader, BankWrite>>,
    forwarded_port: usize,
}

/// What all groups of a register file have in common.
#[derive(Clone, Copy)]
pub struct GroupShape {
    /// The registers in a group.
    pub entries: usize,
    /// Its read ports,
    pub readers: usize,
    /// and those of them that are reserved.
    pub reserved: usize,
    /// Its write ports,
    pub writers: usize,
    /// and the one whose writes the last bank forwards.
    pub forwards: Option<usize>,
    /// Every bank has a bypass.
    pub bypasses: bool,
}

impl BankGroup {
    /// A group of this shape.
    pub fn new(shape: GroupShape) -> Self {
        let GroupShape { entries, readers, reserved, writers, forwards, bypasses } = shape;
        assert!(readers <= MAX_PORTS, "a copy of the banks has at most {MAX_PORTS} read ports");
        Self {
            wanted: repeat(readers, Signal::default),
            reserved,
            forwarded: forwards.map(|_| Delay::default()),
            forwarded_port: forwards.unwrap_or_default(),
            writes: repeat(writers, Signal::default),
            banks: repeat(BEATS, || Bank::new(entries, writers, bypasses)),
            sweep: repeat(BEATS - 1, Delay::default),
            ..Self::default()
        }
    }
}

impl Logic for BankGroup {
    #[hdl_gen]
    fn update(&mut self) {
        let requests: Bits<MAX_PORTS> =
            self.wanted.iter().mask(|it| it.val().map(|place| place.group).is(self.index.val()));
        // Only one reserved port asks at a time, and its read is no turn of the others'.
        let reserved = requests & ((1u64 << self.reserved) - 1);
        self.arbiter.requests.next = requests ^ reserved;
        self.arbiter.accept.next = !reserved.any();
        let granted = if reserved.any() { reserved } else { self.arbiter.grant.val() };
        self.granted.next = granted;

        let entry = self.wanted.iter().enumerate().fold(Entry::default(), |entry, (port, it)| {
            if granted.get_bit(port) { entry | it.val().data.entry } else { entry }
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
            let met = forwarded.delay(write.when(meets));
            self.rows[BEATS - 1].next = overwrite(self.banks[BEATS - 1].row.val(), met);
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
    bypass: Option<Bypass>,
}

impl Bank {
    fn new(entries: usize, writers: usize, bypasses: bool) -> Self {
        Self {
            bypass: bypasses.then(Bypass::default),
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
        if let Some(bypass) = &mut self.bypass {
            bypass.read.next = self.read.val();
            bypass.write.next = write;
            bypass.stored.next = Row::from_fn(|lane| self.lanes[lane].data());
            self.row.next = bypass.row.val();
        }
    }
}

/// Brings a bank's row up to date with the two writes that its RAM cannot show yet: that of the clock
/// of the read, and that of the next, in which the row is used.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Bypass {
    clock: Signal<In, Clk<Shader>>,
    read: Signal<In, Maybe<Entry>>,
    write: Signal<In, BankWrite>,
    /// What the RAM gives for the last clock's read,
    stored: Signal<In, Row>,
    /// and what the register holds after this clock.
    row: Signal<Out, Row>,

    last_read: Delay<Shader, Entry>,
    /// The write that met it.
    met: Delay<Shader, BankWrite>,
}

impl Logic for Bypass {
    #[hdl_gen]
    fn update(&mut self) {
        let (read, write) = (self.read.val(), self.write.val());
        let last_read = self.last_read.delay(read);
        let meets = write.lanes.any() && read.is(write.location.entry);
        let earlier = self.met.delay(Maybe::new(meets, write));
        let now = Maybe::new(last_read.is(write.location.entry), write);
        self.row.next = overwrite(overwrite(self.stored.val(), earlier), now);
    }
}

/// A row after a write to it, if there is one.
#[hdl_fn]
fn overwrite(row: Row, write: Maybe<BankWrite>) -> Row {
    let Maybe { valid, data: BankWrite { lanes, row: new, .. } } = write;
    Row::from_fn(|lane| if valid && lanes.get_bit(lane) { new[lane] } else { row[lane] })
}
