//! The ROPs' arithmetic, bit for bit.
//!
//! # Depth and stencil
//!
//! The stencil test compares the reference with the stored stencil, both under the test mask. The
//! depth test compares the pixel's depth with the stored one. The stencil then changes by the operation
//! for that outcome, in the bits of the write mask. A pixel passes if it passes both tests, and only
//! then can its depth be stored.
//!
//! # Colour
//!
//! A channel is an integer of 16 bits, where [`ONE`] is 1. Each goes through these steps.
//!
//! 1. A stored byte `b` counts as `257 * b`, or in sRGB as [`FROM_SRGB`] says. Alpha is never in sRGB.
//! 2. If it is blended, the source and the destination are multiplied by their weights and added or
//!    subtracted, all exactly. That is divided by [`ONE`], rounded to the nearest integer, and clamped
//!    to a channel's range. The minimum and the maximum are exact.
//! 3. The result `v` becomes the byte nearest to `v / 257`, or in sRGB the one that [`TO_SRGB`] says.
//! 4. The logic operation, if any, joins each bit of that with the stored one.
//! 5. The byte is stored, if its channel is written.
//!
//! No division has a tie. A byte is within 0.51 of the exact result, and in sRGB within 0.95. The
//! weights one and zero change nothing, and steps 1 and 3 give back every byte.

use std::array::from_fn;
use std::sync::LazyLock;

/// The value of a channel that stands for 1.
pub const ONE: u32 = 0xffff;
/// The low bits of a channel that [`TO_SRGB`] does not look at.
pub const SRGB_DROPPED_BITS: usize = 4;

/// For each byte in sRGB, the nearest linear channel.
pub static FROM_SRGB: LazyLock<[u16; 256]> = LazyLock::new(|| {
    from_fn(|byte| {
        let x = byte as f64 / 255.0;
        let linear = if x <= 0.04045 { x / 12.92 } else { ((x + 0.055) / 1.055).powf(2.4) };
        (linear * f64::from(ONE)).round() as u16
    })
});

/// For each run of 16 linear channels, the byte in sRGB that is nearest to the middle of the run.
pub static TO_SRGB: LazyLock<[u8; 1 << (16 - SRGB_DROPPED_BITS)]> = LazyLock::new(|| {
    from_fn(|run| {
        let x = ((run << SRGB_DROPPED_BITS) as f64 + 7.5) / f64::from(ONE);
        let encoded = if x <= 0.003_130_8 { x * 12.92 } else { 1.055 * x.powf(1.0 / 2.4) - 0.055 };
        (encoded * 255.0).round() as u8
    })
});

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_srgb_byte_survives_the_trip() {
        for (byte, &linear) in FROM_SRGB.iter().enumerate() {
            assert_eq!(usize::from(TO_SRGB[usize::from(linear) >> SRGB_DROPPED_BITS]), byte);
        }
        assert_eq!([FROM_SRGB[0], FROM_SRGB[255]], [0, 0xffff]);
    }
}
