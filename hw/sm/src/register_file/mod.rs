//! The register file.

mod bank;
mod read_port;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, Unit, WARP_SIZE};

use bank::{BankGroup, BankWrite, Location};
use read_port::ReadPort;

use super::pipe::{READ_PORTS, Seats};
use super::types::{BEATS, CoreRegister, Physical, Row, RowWrite};

/// The registers of all a core's warps, in banks of RAM with one read and one write port each.
///
/// Shader domain. A warp's register is four rows of eight words, one in each bank of a group of
/// four, and neighbouring registers are in different groups. A read sweeps its group one bank a
/// clock, so reads that start in different clocks never meet, and each group starts one a clock.
///
/// A read's rows follow its grant by one to four clocks; its port can be granted again with the
/// last of them. A read of no register gives zeros and needs no bank. The reserved ports are always
/// granted, as long as no two of them ask in one clock; the rest take turns. A write is of one row,
/// and waits only while a port with priority wants the same bank. The next clock's read sees it.
/// In an SM, the scoreboard keeps a row from being read in the clock in which it is written, but
/// for one case. The SFUs retire before their last row, which the doubles and the SPs together can
/// hold up until that clock. So on a chip with doubles, a read gets that row as it is written.
///
/// The table of pipes gives the ports. Three reads in four clocks nearly fill a group, so a second
/// row of SPs reads a second copy of the banks, which takes the same writes.
#[derive(LogicBlock, Part)]
pub struct RegisterFile {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The registers to read.
    pub reads: Vec<Receiver<Maybe<Physical>>>,
    /// Their rows.
    pub rows: Vec<Signal<Out, Maybe<Row>>>,
    /// The rows to write.
    pub writes: Vec<Receiver<RowWrite>>,
    /// A read or a write lost its bank in this clock.
    pub conflict: Signal<Out, bool>,

    /// The groups of each copy, one copy after the other.
    groups: Vec<BankGroup>,
    groups_per_copy: usize,
    ports: Vec<ReadPort>,
    _seats: Seats,
}

impl RegisterFile {
    /// The register file with the configuration's size and banks.
    pub fn new(config: &Config) -> Self {
        let (seats, groups) = (Seats::new(config), config.register_banks / BEATS);
        let entries = (config.core_registers() / WARP_SIZE).div_ceil(groups);
        let forwards = config.fp64.then(|| seats.find(Unit::Sfu, 0));
        let (readers, writers) = (seats.read_ports(), seats.0.len());
        Self {
            reads: repeat(readers, Receiver::default),
            rows: repeat(readers, Signal::default),
            writes: repeat(writers, Receiver::default),
            groups: repeat(readers.div_ceil(READ_PORTS) * groups, || {
                BankGroup::new(entries, writers, forwards)
            }),
            groups_per_copy: groups,
            ports: repeat(readers, || ReadPort::new(config.register_banks)),
            _seats: seats,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl RegisterFile {
    fn locate(&self, register: Physical) -> Location {
        let own: CoreRegister = register.resize();
        let group = own.resize() & (self.groups_per_copy - 1).to_bits();
        Location { group, entry: own >> self.groups_per_copy.ilog2() as u64 }
    }

    /// Asks a read port's copy for its bank, and gives whether it lost that.
    fn read(&mut self, number: usize) -> bool {
        let (first, own) = (number / READ_PORTS * self.groups_per_copy, number % READ_PORTS);
        let Maybe { valid: asks, data: register } = self.reads[number].offered();
        let (available, location) =
            (self.ports[number].available.val(), self.locate(register.data));
        let wanted = Maybe::new(asks && register.valid && available, location);
        let port = &mut self.ports[number];
        let mut granted = false;
        for g in 0..self.groups_per_copy {
            let group = &mut self.groups[first + g];
            group.wanted.next[own] = wanted;
            granted |= group.granted.val().get_bit(own);
            for beat in 0..BEATS {
                port.banks[BEATS * g + beat].next = group.rows[beat].val();
            }
        }
        self.reads[number].accept(granted || (available && !register.valid));
        port.starts.next = self.reads[number].fire();
        port.zeros.next = !register.valid;
        port.group.next = location.group;
        self.rows[number].next = port.row.val();
        wanted.valid && !granted
    }

    /// What a write port offers, by its bank.
    fn offer(&self, number: usize) -> Maybe<BankWrite> {
        let RowWrite { register, beat, lanes, row } = self.writes[number].data.val();
        let write = BankWrite { location: self.locate(register), beat, lanes, row };
        Maybe::new(self.writes[number].valid.val(), write)
    }

    /// Gives a write its bank in all copies, unless one with priority wants it, and gives whether it
    /// lost that.
    fn write(&mut self, number: usize) -> bool {
        let own = self.offer(number);
        let yields = (0..self.writes.len()).any(|other| {
            self._seats.outranks(other, number) && same_bank(self.offer(other), own.data)
        });
        self.writes[number].accept(!yields);
        for group in &mut self.groups {
            group.writes[number].next = own.when(!yields);
        }
        own.valid && yields
    }
}

#[hdl_fn]
fn same_bank(rival: Maybe<BankWrite>, write: BankWrite) -> bool {
    rival.map(|it| it.location.group).is(write.location.group) && rival.data.beat == write.beat
}

impl Logic for RegisterFile {
    #[hdl_gen]
    fn update(&mut self) {
        for (g, group) in self.groups.iter_mut().enumerate() {
            group.index.next = (g % self.groups_per_copy).to_bits();
            group.wanted.next = Array::default();
        }
        let mut lost = false;
        for port in 0..self.reads.len() {
            lost |= self.read(port);
        }
        for port in 0..self.writes.len() {
            lost |= self.write(port);
        }
        self.conflict.next = lost;
    }
}
