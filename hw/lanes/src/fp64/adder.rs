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

use super::multiplier::{SPLIT, Terms};
use super::normaliser::{Header, Sum};

/// The place of the product's lowest bit.
const PRODUCT: u64 = 3;
/// The bits in the window.
pub const WINDOW: usize = PRODUCT as usize + 106 + 2 + 53;
/// How far the window's top bit is above the product's units.
pub const ADDEND_LEAD: u64 = WINDOW as u64 - 1 - (PRODUCT + 104);
/// The window, and below it room for all of an addend that has left it.
const SLIDE: usize = WINDOW + 53;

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

/// Completes the product, and slides the addend to its place.
#[hdl_fn]
pub fn align(terms: Terms) -> Addends {
    let Terms { low, high, addend, distance, subtract, header } = terms;
    let product = (high.resize::<106>() << SPLIT as u64) + low.resize::<106>();
    let slid = (addend.resize::<SLIDE>() << WINDOW as u64) >> distance;
    let addend = slid.get_bits::<WINDOW>(53).replace_bit(0, slid.resize::<54>().any());
    Addends { product, addend, subtract, header }
}

/// Adds the magnitudes, or takes the smaller from the larger.
#[hdl_fn]
pub fn add(addends: Addends) -> Sum<WINDOW> {
    let Addends { addend, subtract, header, .. } = addends;
    let product = addends.product.resize::<WINDOW>() << PRODUCT;
    let (significand, sign) = if !subtract {
        (product + addend, header.sign)
    } else if product < addend {
        (addend - product, !header.sign)
    } else {
        let minus_zero = header.ending.rounding == Rounding::Down;
        (product - addend, if product == addend { minus_zero } else { header.sign })
    };
    Sum { significand, header: Header { sign, ..header } }
}
