//! A read port of the register file.

use tesla_hdl::prelude::*;

use crate::types::{Beat, Row};

/// Follows a granted read from bank to bank, and picks up its four rows.
#[derive(LogicBlock, Part)]
pub struct ReadPort {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A read may begin in this clock.
    pub available: Signal<Out, bool>,
    /// One does,
    pub starts: Signal<In, bool>,
    /// of no register,
    pub zeros: Signal<In, bool>,
    /// or in this group.
    pub group: Signal<In, Bits<2>>,
    /// Every bank's last read.
    pub banks: Vec<Signal<In, Row>>,
    /// This port's row.
    pub row: Signal<Out, Maybe<Row>>,

    sweep: Reg<Shader, Sweep>,
    crossbar: Mux<Row, 4>,
    zero_row: Constant<Row>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Sweep {
    active: bool,
    /// It is active, and not at its last row.
    busy: bool,
    zeros: bool,
    group: Bits<2>,
    beat: Beat,
}

impl ReadPort {
    /// A port onto this many banks.
    pub fn new(banks: usize) -> Self {
        Self { banks: repeat(banks, Signal::default), crossbar: Mux::new(banks), ..Self::default() }
    }
}

impl Logic for ReadPort {
    #[hdl_gen]
    fn update(&mut self) {
        self.available.next = !self.sweep.q.val().busy;
        if self.starts.val() {
            self.sweep.d.next.active = true;
            self.sweep.d.next.busy = true;
            self.sweep.d.next.zeros = self.zeros.val();
            self.sweep.d.next.group = self.group.val();
            self.sweep.d.next.beat = 0.into();
        } else if self.available.val() {
            self.sweep.d.next.active = false;
        } else {
            self.sweep.d.next.beat = self.sweep.q.val().beat + 1;
            self.sweep.d.next.busy = self.sweep.q.val().beat != 2;
        }

        for i in 0..self.banks.len() {
            self.crossbar.inputs[i].next = self.banks[i].val();
        }
        self.crossbar.select.next = (bit_cast::<4, 2>(self.sweep.q.val().group) << 2)
            | bit_cast::<4, 2>(self.sweep.q.val().beat);
        self.row.next.valid = self.sweep.q.val().active;
        self.row.next.data = self.zero_row.val();
        if self.sweep.q.val().active && !self.sweep.q.val().zeros {
            self.row.next.data = self.crossbar.chosen.val();
        }
    }
}
