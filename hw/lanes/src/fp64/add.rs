//! The third and fourth stages, which add in a window so wide that nothing is rounded.
//!
//! ```text
//!  163          111 110 109 108                        3  2  1     0
//! | addend, at most |  gap  |          product          | guard | sticky |
//! ```
//!
//! The product stays put and the addend slides. A product that is further below the addend than the
//! gap is worth less than a quarter of the addend's last bit, and rounds alike wherever it is.

use tesla_hdl::prelude::*;
use tesla_vocabulary::Rounding;

use super::multiply::{SPLIT, Terms};
use super::normalise::{Header, Sum};

/// The place of the product's lowest bit.
const PRODUCT: u64 = 3;
/// The bits in the window.
pub const WINDOW: usize = PRODUCT as usize + 106 + 2 + 53;
/// How far the window's top bit is above the product's units.
pub const ADDEND_LEAD: u64 = WINDOW as u64 - 1 - (PRODUCT + 104);
/// The window, and below it room for all of an addend that has left it.
const SLIDE: usize = WINDOW + 53;
const SLIDE_TOP: u64 = WINDOW as u64;
const HIGH_PART: u64 = SPLIT as u64;

/// Two magnitudes, lined up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Addends {
    /// The exact product.
    pub product: Bits<106>,
    /// The addend in the window. Its lowest bit is set if any bit was lost.
    pub addend: Bits<WINDOW>,
    /// Their signs differ.
    pub subtract: bool,
    /// The rest, with the product's sign.
    pub header: Header,
}

/// Completes the product, and slides the addend to its place. Combinational.
#[derive(LogicBlock, Part)]
pub struct Align {
    /// The terms.
    pub terms: Signal<In, Terms>,
    /// The same, ready to add.
    pub addends: Signal<Out, Addends>,

    slid: Signal<Local, Bits<SLIDE>>,
}

impl Logic for Align {
    #[hdl_gen]
    fn update(&mut self) {
        self.addends.next.product = (bit_cast::<106, 79>(self.terms.val().high) << HIGH_PART)
            + bit_cast::<106, 80>(self.terms.val().low);
        self.slid.next = (bit_cast::<SLIDE, 53>(self.terms.val().addend) << SLIDE_TOP)
            >> self.terms.val().distance;
        self.addends.next.addend = self
            .slid
            .val()
            .get_bits::<WINDOW>(53)
            .replace_bit(0, self.slid.val().get_bits::<54>(0).any());
        self.addends.next.subtract = self.terms.val().subtract;
        self.addends.next.header = self.terms.val().header;
    }
}

/// Adds the magnitudes, or takes the smaller from the larger. Combinational.
#[derive(LogicBlock, Part)]
pub struct Add {
    /// The magnitudes.
    pub addends: Signal<In, Addends>,
    /// Their sum.
    pub sum: Signal<Out, Sum<WINDOW>>,

    product: Signal<Local, Bits<WINDOW>>,
    addend: Signal<Local, Bits<WINDOW>>,
}

impl Logic for Add {
    #[hdl_gen]
    fn update(&mut self) {
        self.product.next = bit_cast::<WINDOW, 106>(self.addends.val().product) << PRODUCT;
        self.addend.next = self.addends.val().addend;
        self.sum.next.header = self.addends.val().header;
        if !self.addends.val().subtract {
            self.sum.next.significand = self.product.val() + self.addend.val();
        } else if self.product.val() < self.addend.val() {
            self.sum.next.significand = self.addend.val() - self.product.val();
            self.sum.next.header.sign = !self.addends.val().header.sign;
        } else {
            self.sum.next.significand = self.product.val() - self.addend.val();
            if self.product.val() == self.addend.val() {
                self.sum.next.header.sign =
                    self.addends.val().header.ending.rounding == Rounding::Down;
            }
        }
    }
}
