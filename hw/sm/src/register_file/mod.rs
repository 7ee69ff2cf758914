//! The register file.

mod bank;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, Unit, WARP_SIZE};

use bank::{BankGroup, BankWrite, GroupIndex, GroupShape, Location};

use super::pipe::Seats;
use super::types::{BEATS, Beat, CoreRegister, Physical, Row, RowWrite};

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
/// With `sub_cores` every bank has a bypass instead, and a read even gets what is written in the clock
/// in which its row comes out. A lane's result can so be another's operand at once.
///
/// The table of pipes gives [the ports](Seats::read_ports), and the copies of the banks that they
/// read. All copies take the same writes.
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
    /// For each read port, the read that it follows from bank to bank.
    sweeps: Vec<Reg<Shader, Sweep>>,
    /// Its copy, and its place among that copy's ports.
    _places: Vec<(usize, usize)>,
    _seats: Seats,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Sweep {
    active: bool,
    /// It is active, and not at its last row.
    busy: bool,
    /// It is of no register.
    zeros: bool,
    group: GroupIndex,
    beat: Beat,
}

impl RegisterFile {
    /// The register file with the configuration's size and banks.
    pub fn new(config: &Config) -> Self {
        let (seats, groups) = (Seats::new(config), config.register_banks / BEATS);
        let entries = (config.core_registers() / WARP_SIZE).div_ceil(groups);
        let ports = seats.read_ports(config);
        let (readers, writers) = (ports.len(), seats.0.len());
        let rank = |port: usize| (ports[port].copy, !ports[port].reserved, port);
        let place = |port: usize| {
            let ahead = |&other: &usize| rank(other).0 == rank(port).0 && rank(other) < rank(port);
            (ports[port].copy, (0..readers).filter(ahead).count())
        };
        let copies = ports.iter().map(|port| port.copy + 1).max().unwrap_or(0);
        let first_copy = ports.iter().filter(|port| port.copy == 0);
        let shape = GroupShape {
            entries,
            readers: first_copy.clone().count(),
            reserved: first_copy.filter(|port| port.reserved).count(),
            writers,
            forwards: (config.fp64 && !config.sub_cores).then(|| seats.find(Unit::Sfu, 0)),
            bypasses: config.sub_cores,
        };
        Self {
            reads: repeat(readers, Receiver::default),
            rows: repeat(readers, Signal::default),
            writes: repeat(writers, Receiver::default),
            groups: repeat(copies * groups, || BankGroup::new(shape)),
            groups_per_copy: groups,
            sweeps: repeat(readers, Reg::default),
            _places: (0..readers).map(place).collect(),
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
        let (first, own) = (self._places[number].0 * self.groups_per_copy, self._places[number].1);
        let Maybe { valid: asks, data: register } = self.reads[number].offered();
        let (sweep, location) = (self.sweeps[number].q(), self.locate(register.data));
        let wanted = Maybe::new(asks && register.valid && !sweep.busy, location);
        let mut granted = false;
        for g in 0..self.groups_per_copy {
            let group = &mut self.groups[first + g];
            group.wanted[own].next = wanted;
            granted |= group.granted.val().get_bit(own);
        }
        self.reads[number].accept(granted || (!sweep.busy && !register.valid));
        self.sweeps[number].set(if self.reads[number].fire() {
            let (zeros, group) = (!register.valid, location.group);
            Sweep { active: true, busy: true, zeros, group, beat: 0.into() }
        } else if sweep.busy {
            Sweep { beat: sweep.beat + 1, busy: sweep.beat != 2, ..sweep }
        } else {
            Sweep { active: false, ..sweep }
        });
        self.rows[number].next = self.pick_up(sweep, first);
        wanted.valid && !granted
    }

    /// The row that a sweep has come to, in the copy whose groups begin at `first`.
    fn pick_up(&self, sweep: Sweep, first: usize) -> Maybe<Row> {
        let Sweep { active, zeros, group, beat, .. } = sweep;
        let bank: Bits<{ GroupIndex::BITS + Beat::BITS }> = concat(group, beat);
        let row =
            (1..self.groups_per_copy * BEATS).fold(self.groups[first].rows[0].val(), |row, i| {
                if bank == i as u64 {
                    self.groups[first + i / BEATS].rows[i % BEATS].val()
                } else {
                    row
                }
            });
        Maybe::new(active, if active && !zeros { row } else { Row::default() })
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
            let Maybe { valid, data: rival } = self.offer(other);
            let same_bank =
                rival.location.group == own.data.location.group && rival.beat == own.data.beat;
            self._seats.outranks(other, number) && valid && same_bank
        });
        self.writes[number].accept(!yields);
        for group in &mut self.groups {
            group.writes[number].next = own.when(!yields);
        }
        own.valid && yields
    }
}

impl Logic for RegisterFile {
    #[hdl_gen]
    fn update(&mut self) {
        for (g, group) in self.groups.iter_mut().enumerate() {
            group.index.next = (g % self.groups_per_copy).to_bits();
            for port in &mut group.wanted {
                port.next = Maybe::default();
            }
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
