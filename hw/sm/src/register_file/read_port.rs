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
        Self { banks: repeat(banks, Signal::default), ..Self::default() }
    }
}

impl Logic for ReadPort {
    #[hdl_gen]
    fn update(&mut self) {
        let Sweep { active, busy, zeros, group, beat } = self.sweep.q();
        self.available.next = !busy;
        if self.starts.val() {
            let (zeros, group) = (self.zeros.val(), self.group.val());
            self.sweep.set(Sweep { active: true, busy: true, zeros, group, beat: 0.into() });
        } else if busy {
            self.sweep.set(Sweep { beat: beat + 1, busy: beat != 2, ..self.sweep.q() });
        } else {
            self.sweep.d.next.active = false;
        }

        let bank: Bits<4> = concat(group, beat);
        let row = (1..self.banks.len()).fold(self.banks[0].val(), |row, i| {
            if bank == i as u64 { self.banks[i].val() } else { row }
        });
        self.row.next = Maybe::new(active, if active && !zeros { row } else { Row::default() });
    }
}
