//! The register file.

mod bank;
mod read_port;

use tesla_hdl::prelude::*;
use tesla_isa::{Config, WARP_SIZE};

use bank::{BankGroup, BankWrite, Location};
use read_port::ReadPort;

use super::types::{BEATS, Physical, Row, RowWrite};

/// Read ports: three for the SPs and doubles, two for the SFUs, two for the load/store unit.
pub const READ_PORTS: usize = 7;
/// The first read ports, which win over the rest.
pub const RESERVED_PORTS: usize = 3;
/// The priority of each write port, 0 first: the SPs', the SFUs', the load/store unit's and, if
/// there is one, the double-precision unit's.
const WRITE_PRIORITIES: [usize; 4] = [0, 2, 3, 1];

/// How many write ports the configuration's register file has.
pub fn write_ports(config: &Config) -> usize {
    WRITE_PRIORITIES.len() - usize::from(!config.fp64)
}

/// The registers of all the SM's warps, in banks of RAM with one read and one write port each.
///
/// Shader domain. A warp's register is four rows of eight words, one in each bank of a group of
/// four, and neighbouring registers are in different groups. A read sweeps its group one bank a
/// clock, so reads that start in different clocks never meet, and each group starts one a clock.
///
/// A read's rows follow its grant by one to four clocks; its port can be granted again with the
/// last of them. A read of no register gives zeros and needs no bank. The reserved ports are always
/// granted, as long as no two of them ask in one clock; the rest take turns. A write is of one row,
/// and waits only while a port with priority wants the same bank. The next clock's read sees it.
/// In an SM, the scoreboard keeps a row from being read in the clock in which it is written.
#[derive(LogicBlock, Part)]
pub struct RegisterFile {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The registers to read.
    pub reads: [Receiver<Maybe<Physical>>; READ_PORTS],
    /// Their rows.
    pub rows: [Signal<Out, Maybe<Row>>; READ_PORTS],
    /// The rows to write.
    pub writes: Vec<Receiver<RowWrite>>,
    /// A read or a write lost its bank in this clock.
    pub conflict: Signal<Out, bool>,

    groups: Vec<BankGroup>,
    ports: Vec<ReadPort>,

    group_mask: Constant<Physical>,
    group_shift: Constant<Bits<2>>,
    priorities: Vec<Constant<Bits<2>>>,
    register: Signal<Local, Physical>,
    wanted: Signal<Local, Array<Maybe<Location>, READ_PORTS>>,
    granted: Signal<Local, Bits<READ_PORTS>>,
    placed: Vec<Signal<Local, BankWrite>>,
    write: Signal<Local, BankWrite>,
    rival: Signal<Local, BankWrite>,
    won: Signal<Local, Maybe<BankWrite>>,
}

impl RegisterFile {
    /// The register file with the configuration's size and banks.
    pub fn new(config: &Config) -> Self {
        let groups = config.register_banks / BEATS;
        let entries = (config.registers / WARP_SIZE).div_ceil(groups);
        let writers = write_ports(config);
        Self {
            writes: repeat(writers, Receiver::default),
            placed: repeat(writers, Signal::default),
            priorities: WRITE_PRIORITIES[..writers].iter().copied().map(constant).collect(),
            groups: repeat(groups, || BankGroup::new(entries, writers)),
            ports: repeat(READ_PORTS, || ReadPort::new(config.register_banks)),
            group_mask: constant(groups - 1),
            group_shift: constant(groups.ilog2() as usize),
            ..Self::default()
        }
    }
}

impl Logic for RegisterFile {
    #[hdl_gen]
    fn update(&mut self) {
        self.conflict.next = false;
        self.granted.next = 0.into();
        for g in 0..self.groups.len() {
            self.granted.next = self.granted.val() | self.groups[g].granted.val();
        }
        for p in 0..READ_PORTS {
            self.register.next = (self.reads[p].data.val()).data;
            self.wanted.next[p].valid = self.reads[p].valid.val()
                && (self.reads[p].data.val()).valid
                && self.ports[p].available.val();
            self.wanted.next[p].data.group =
                bit_cast::<2, 9>(self.register.val() & self.group_mask.val());
            self.wanted.next[p].data.entry = self.register.val() >> self.group_shift.val();
            self.reads[p].ready.next = self.granted.val().get_bit(p)
                || (self.ports[p].available.val() && !(self.reads[p].data.val()).valid);
            if self.wanted.val()[p].valid && !self.granted.val().get_bit(p) {
                self.conflict.next = true;
            }

            self.ports[p].starts.next = self.reads[p].valid.val() && self.reads[p].ready.val();
            self.ports[p].zeros.next = !(self.reads[p].data.val()).valid;
            self.ports[p].group.next = self.wanted.val()[p].data.group;
            for g in 0..self.groups.len() {
                for beat in 0..BEATS {
                    self.ports[p].banks[4 * g + beat].next = self.groups[g].rows[beat].val();
                }
            }
            self.rows[p].next = self.ports[p].row.val();
        }

        for p in 0..self.writes.len() {
            self.register.next = (self.writes[p].data.val()).register;
            self.write.next.location.group =
                bit_cast::<2, 9>(self.register.val() & self.group_mask.val());
            self.write.next.location.entry = self.register.val() >> self.group_shift.val();
            self.write.next.beat = (self.writes[p].data.val()).beat;
            self.write.next.lanes = (self.writes[p].data.val()).lanes;
            self.write.next.row = (self.writes[p].data.val()).row;
            self.placed[p].next = self.write.val();
        }
        for p in 0..self.writes.len() {
            self.write.next = self.placed[p].val();
            self.writes[p].ready.next = true;
            for other in 0..self.writes.len() {
                self.rival.next = self.placed[other].val();
                if self.priorities[other].val() < self.priorities[p].val()
                    && self.writes[other].valid.val()
                    && self.rival.val().location.group == self.write.val().location.group
                    && self.rival.val().beat == self.write.val().beat
                {
                    self.writes[p].ready.next = false;
                }
            }
            if self.writes[p].valid.val() && !self.writes[p].ready.val() {
                self.conflict.next = true;
            }
            self.won.next.valid = self.writes[p].valid.val() && self.writes[p].ready.val();
            self.won.next.data = self.write.val();
            for g in 0..self.groups.len() {
                self.groups[g].writes[p].next = self.won.val();
            }
        }

        for g in 0..self.groups.len() {
            self.groups[g].index.next = g.to_bits::<2>();
            self.groups[g].wanted.next = self.wanted.val();
        }
    }
}
