//! One output of the crossbars that take lanes to banks, or to the words of a sector.

use super::records::{ShortAddress, Step};
use crate::prelude::*;
use crate::sm::types::LANES;

/// What one lane asks of one word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct WordAccess {
    /// The low bits of its address.
    pub address: ShortAddress,
    /// The bytes to store.
    pub bytes: Bits<4>,
    /// The data, repeated to fill the word.
    pub data: Word,
}

/// Picks the lane whose word falls in this column of a word-interleaved memory. Combinational.
///
/// If several do, they read the same word, and any will serve.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
pub struct Route {
    /// The lanes.
    pub step: Signal<In, Step>,
    /// Which column this is.
    pub column: Signal<In, Bits<5>>,
    /// The lane's access, if there is one.
    pub access: Signal<Out, Maybe<WordAccess>>,

    column_mask: Constant<Bits<5>>,
    nothing: Constant<Maybe<WordAccess>>,
}

impl Route {
    /// One of this many columns: a power of two.
    pub fn new(columns: usize) -> Self {
        Self { column_mask: constant(columns - 1), ..Self::default() }
    }
}

impl Logic for Route {
    #[hdl_gen]
    fn update(&mut self) {
        self.access.next = self.nothing.val();
        for lane in 0..LANES {
            if self.step.val().lanes.get_bit(lane)
                && (self.step.val().addresses[lane].item.get_bits::<5>(2) & self.column_mask.val())
                    == self.column.val()
            {
                self.access.next.valid = true;
                self.access.next.data.address = self.step.val().addresses[lane].item;
                self.access.next.data.bytes = self.step.val().bytes[lane].item;
                self.access.next.data.data = self.step.val().data[lane].item;
            }
        }
    }
}
