//! Where a collector keeps one operand.

use tesla_hdl::prelude::*;

use super::{QUEUE, RowAddress};
use crate::types::{BEATS, Beat, Row};

type Entry = Bits<{ RowAddress::BITS }>;

/// The rows of one operand of each job, in a bank for each row that can be looked at in a clock.
///
/// The rows are skewed over the banks. Four banks give at once a whole register, two beats of a
/// pair, or one beat of four registers. Lookups that meet in a bank must be of the same row.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct OperandBuffer {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A row arrives,
    pub row: Signal<In, Maybe<Row>>,
    /// and belongs here.
    pub place: Signal<In, RowAddress>,
    /// The rows to look at: all in the same clocks.
    pub lookups: Vec<Signal<In, Maybe<RowAddress>>>,
    /// Those rows, from the next clock until the next lookup.
    pub rows: Vec<Signal<Out, Row>>,

    banks: Vec<Ram<Shader, Row, { RowAddress::BITS }>>,
    /// With several banks: that of each lookup.
    sources: Vec<Reg<Shader, Beat>>,
}

impl OperandBuffer {
    /// A buffer for operands of up to this many registers, which gives one, two or four rows a clock.
    pub fn new(registers: usize, rows: usize) -> Self {
        Self {
            lookups: repeat(rows, Signal::default),
            rows: repeat(rows, Signal::default),
            banks: repeat(rows, || Ram::new(registers * QUEUE * BEATS / rows)),
            sources: repeat(if rows > 1 { rows } else { 0 }, Reg::default),
            ..Self::default()
        }
    }
}

impl Logic for OperandBuffer {
    #[hdl_gen]
    fn update(&mut self) {
        let (row, place, banks) = (self.row.val(), self.place.val(), self.banks.len());
        for (b, bank) in self.banks.iter_mut().enumerate() {
            let first = self.lookups[0].val();
            let mut lookup = first.when(bank_of(first.data, banks) == b as u64);
            for r in 1..banks {
                if bank_of(self.lookups[r].val().data, banks) == b as u64 {
                    lookup = self.lookups[r].val();
                }
            }
            let arrives = row.valid && bank_of(place, banks) == b as u64;
            let (written, read) = (entry(place, banks), entry(lookup.data, banks));
            bank.write(arrives, written, row.data);
            // A row is not looked at while it arrives.
            bank.read(lookup.valid && !(arrives && read == written), read);
        }

        for r in 0..banks {
            self.rows[r].next = self.banks[0].data();
            if let Some(source) = self.sources.get_mut(r) {
                if self.lookups[r].val().valid {
                    source.set(bank_of(self.lookups[r].val().data, banks));
                }
                for b in 1..banks {
                    if source.q() == b as u64 {
                        self.rows[r].next = self.banks[b].data();
                    }
                }
            }
        }
    }
}

/// A row's bank, out of this many.
#[hdl_fn]
fn bank_of(address: RowAddress, banks: usize) -> Beat {
    let RowAddress { beat, word, .. } = address;
    (beat ^ (word << 1 | word >> 1)) & (banks as u64 - 1)
}

/// Its place there.
#[hdl_fn]
fn entry(address: RowAddress, banks: usize) -> Entry {
    address.cast::<Entry>() >> banks.ilog2() as u64
}
