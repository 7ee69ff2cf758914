//! The register file's banks, and the groups that a read sweeps.

use tesla_hdl::prelude::*;

use super::{READ_PORTS, RESERVED_PORTS};
use crate::types::{Beat, LANES, LaneMask, Row};

/// The rows of a warp's register, and so the banks of a group.
pub const BEATS: usize = tesla_isa::WARP_SIZE / LANES;

/// Where a register is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Location {
    /// The group of banks.
    pub group: Bits<2>,
    /// The row in each of them.
    pub entry: Bits<9>,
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
    pub index: Signal<In, Bits<2>>,
    /// What each read port asks for, of any group.
    pub wanted: Signal<In, Array<Maybe<Location>, READ_PORTS>>,
    /// The port that this group serves.
    pub granted: Signal<Out, Bits<READ_PORTS>>,
    /// Each bank's last read.
    pub rows: [Signal<Out, Row>; BEATS],
    /// The writes to all groups.
    pub writes: Vec<Signal<In, Maybe<BankWrite>>>,

    banks: Vec<Bank>,
    arbiter: Arbiter<Shader, READ_PORTS, 3>,
    sweep: Vec<Delay<Shader, Bits<9>>>,
    reserved: Constant<Bits<READ_PORTS>>,
    requests: Signal<Local, Bits<READ_PORTS>>,
    read: Signal<Local, Maybe<Bits<9>>>,
}

impl BankGroup {
    /// A group that holds this many registers, under this many write ports.
    pub fn new(entries: usize, writers: usize) -> Self {
        Self {
            writes: repeat(writers, Signal::default),
            banks: repeat(BEATS, || Bank::new(entries, writers)),
            arbiter: Arbiter::default(),
            sweep: repeat(BEATS - 1, || Delay::new(1)),
            reserved: constant((1 << RESERVED_PORTS) - 1),
            ..Self::default()
        }
    }
}

impl Logic for BankGroup {
    #[hdl_gen]
    fn update(&mut self) {
        self.requests.next = 0.into();
        for p in 0..READ_PORTS {
            self.requests.next = self.requests.val().replace_bit(
                p,
                self.wanted.val()[p].valid && self.wanted.val()[p].data.group == self.index.val(),
            );
        }
        // Only one reserved port asks at a time, and its read is no turn of the others'.
        self.arbiter.requests.next = self.requests.val() & !self.reserved.val();
        self.arbiter.accept.next = true;
        self.granted.next = self.arbiter.grant.val();
        if (self.requests.val() & self.reserved.val()).any() {
            self.arbiter.accept.next = false;
            self.granted.next = self.requests.val() & self.reserved.val();
        }

        self.read.next.valid = self.requests.val().any();
        self.read.next.data = 0.into();
        for p in 0..READ_PORTS {
            if self.granted.val().get_bit(p) {
                self.read.next.data = self.read.val().data | self.wanted.val()[p].data.entry;
            }
        }
        self.banks[0].read.next = self.read.val();
        for i in 0..self.sweep.len() {
            self.sweep[i].d.next = self.read.val();
            self.read.next = self.sweep[i].q.val();
            self.banks[i + 1].read.next = self.read.val();
        }
        for beat in 0..BEATS {
            self.banks[beat].group.next = self.index.val();
            self.banks[beat].beat.next = beat.to_bits::<2>();
            for p in 0..self.writes.len() {
                self.banks[beat].writes[p].next = self.writes[p].val();
            }
            self.rows[beat].next = self.banks[beat].row.val();
        }
    }
}

/// Rows of eight words: one RAM for each lane, so that lanes are written separately.
#[derive(LogicBlock, Part)]
struct Bank {
    clock: Signal<In, Clk<Shader>>,
    group: Signal<In, Bits<2>>,
    beat: Signal<In, Beat>,
    read: Signal<In, Maybe<Bits<9>>>,
    row: Signal<Out, Row>,
    /// At most one of them is for this bank.
    writes: Vec<Signal<In, Maybe<BankWrite>>>,

    lanes: Vec<Ram<Shader, Word, 9>>,
    write: Signal<Local, BankWrite>,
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
        self.write.next = (self.writes[0].val()).data;
        self.write.next.lanes = 0.into();
        for p in 0..self.writes.len() {
            if (self.writes[p].val()).valid
                && (self.writes[p].val()).data.location.group == self.group.val()
                && (self.writes[p].val()).data.beat == self.beat.val()
            {
                self.write.next = (self.writes[p].val()).data;
            }
        }
        for lane in 0..LANES {
            self.lanes[lane].read.next = self.read.val().valid;
            self.lanes[lane].read_address.next = self.read.val().data;
            self.row.next[lane] = self.lanes[lane].read_data.val();
            self.lanes[lane].write.next = self.write.val().lanes.get_bit(lane);
            self.lanes[lane].write_address.next = self.write.val().location.entry;
            self.lanes[lane].write_data.next = self.write.val().row[lane];
        }
    }
}
