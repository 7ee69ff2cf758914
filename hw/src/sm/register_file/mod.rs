//! The register file.

mod bank;
mod read_port;

use bank::{BEATS, BankGroup, BankWrite, Location};
use read_port::ReadPort;
use tesla_isa::{Config, WARP_SIZE};

use super::types::{Physical, Row, RowWrite};
use crate::prelude::*;

/// Read ports: three for the SPs, two for the SFUs, two for the load/store unit.
pub const READ_PORTS: usize = 7;
/// The first read ports, which win over the rest.
pub const RESERVED_PORTS: usize = 3;
/// Write ports: the SPs', the SFUs' and the load/store unit's, in order of priority.
pub const WRITE_PORTS: usize = 3;

/// The registers of all the SM's warps, in banks of RAM with one read and one write port each.
///
/// Shader domain. A warp's register is four rows of eight words, one in each bank of a group of
/// four, and neighbouring registers are in different groups. A read sweeps its group one bank a
/// clock, so reads that start in different clocks never meet, and each group starts one a clock.
///
/// A read's rows follow its grant by one to four clocks; its port can be granted again with the
/// last of them. A read of no register gives zeros and needs no bank. The reserved ports are always
/// granted, as long as no two of them ask in one clock; the rest take turns. A write is of one row,
/// and waits only while an earlier port writes to the same bank. It is seen by the next clock's read.
#[derive(LogicBlock, Part)]
pub struct RegisterFile {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The registers to read.
    pub reads: [Receiver<Maybe<Physical>>; READ_PORTS],
    /// Their rows.
    pub rows: [Signal<Out, Maybe<Row>>; READ_PORTS],
    /// The rows to write.
    pub writes: [Receiver<RowWrite>; WRITE_PORTS],
    /// A read or a write lost its bank in this clock.
    pub conflict: Signal<Out, bool>,

    groups: Vec<BankGroup>,
    ports: Vec<ReadPort>,

    group_mask: Constant<Physical>,
    group_shift: Constant<Bits<2>>,
    register: Signal<Local, Physical>,
    wanted: Signal<Local, Array<Maybe<Location>, READ_PORTS>>,
    granted: Signal<Local, Bits<READ_PORTS>>,
    placed: Signal<Local, Array<Maybe<BankWrite>, WRITE_PORTS>>,
    bank_taken: Signal<Local, Bits<16>>,
    bank: Signal<Local, Bits<16>>,
}

impl RegisterFile {
    /// The register file with the configuration's size and banks.
    pub fn new(config: &Config) -> Self {
        let groups = config.register_banks / BEATS;
        let entries = (config.registers / WARP_SIZE).div_ceil(groups);
        Self {
            groups: repeat(groups, || BankGroup::new(entries)),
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
            self.wanted.next[p].item.valid = self.reads[p].valid.val()
                && (self.reads[p].data.val()).valid
                && self.ports[p].available.val();
            self.wanted.next[p].item.data.group =
                bit_cast::<2, 9>(self.register.val() & self.group_mask.val());
            self.wanted.next[p].item.data.entry = self.register.val() >> self.group_shift.val();
            self.reads[p].ready.next = self.granted.val().get_bit(p)
                || (self.ports[p].available.val() && !(self.reads[p].data.val()).valid);
            if self.wanted.val()[p].item.valid && !self.granted.val().get_bit(p) {
                self.conflict.next = true;
            }

            self.ports[p].clock.next = self.clock.val();
            self.ports[p].starts.next = self.reads[p].valid.val() && self.reads[p].ready.val();
            self.ports[p].zeros.next = !(self.reads[p].data.val()).valid;
            self.ports[p].group.next = self.wanted.val()[p].item.data.group;
            for g in 0..self.groups.len() {
                for beat in 0..BEATS {
                    self.ports[p].banks[4 * g + beat].next = self.groups[g].rows[beat].val();
                }
            }
            self.rows[p].next = self.ports[p].row.val();
        }

        self.bank_taken.next = 0.into();
        for p in 0..WRITE_PORTS {
            self.register.next = (self.writes[p].data.val()).register;
            self.placed.next[p].item.data.location.group =
                bit_cast::<2, 9>(self.register.val() & self.group_mask.val());
            self.placed.next[p].item.data.location.entry =
                self.register.val() >> self.group_shift.val();
            self.placed.next[p].item.data.beat = (self.writes[p].data.val()).beat;
            self.placed.next[p].item.data.lanes = (self.writes[p].data.val()).lanes;
            self.placed.next[p].item.data.row = (self.writes[p].data.val()).row;
            self.bank.next = bits::<16>(1)
                << ((self.placed.val()[p].item.data.location.group.get_bits::<4>(0) << 2)
                    | self.placed.val()[p].item.data.beat.get_bits::<4>(0));
            self.writes[p].ready.next = !(self.bank_taken.val() & self.bank.val()).any();
            self.placed.next[p].item.valid =
                self.writes[p].valid.val() && self.writes[p].ready.val();
            if self.writes[p].valid.val() {
                self.conflict.next = self.conflict.val() || !self.writes[p].ready.val();
                self.bank_taken.next = self.bank_taken.val() | self.bank.val();
            }
        }

        for g in 0..self.groups.len() {
            self.groups[g].clock.next = self.clock.val();
            self.groups[g].index.next = g.to_bits::<2>();
            self.groups[g].wanted.next = self.wanted.val();
            self.groups[g].writes.next = self.placed.val();
        }
    }
}
