//! From a shader's float to a colour's channel or a depth.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::Float;

/// Clamps a float to [0, 1], and multiplies it by the greatest depth if `wide`, or else by 65,535.
/// Halves round up.
#[hdl_fn]
pub fn to_fraction(float: Float, wide: bool) -> Bits<24> {
    let Float { fraction, exponent, sign } = float;
    let significand = fraction.resize::<48>().replace_bit(23, true);
    let product = (if wide { significand << 24 } else { significand << 16 }) - significand;
    /// How far the float is below [1/2, 1).
    let distance = bits::<8>(126) - exponent;
    let halves = product.get_bits::<25>(23) >> distance.resize::<5>();
    if sign || (exponent.all() && fraction.any()) || exponent < 126 - 31 {
        0.into()
    } else if exponent > 126 {
        0xff_ffff.into()
    } else {
        halves.get_bits::<24>(1) + halves.get_bit(0)
    }
}
