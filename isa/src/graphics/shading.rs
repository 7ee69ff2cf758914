//! What a shader's threads read and write.
//!
//! A batch is one warp: up to 32 vertices, or up to 8 quads. A quad starts at an even x and y, and
//! its four lanes are its pixels, x first. All four run, whether or not they are covered. Which
//! vertices or quads share a batch is not defined, and changes no result.
//!
//! # Inputs
//!
//! Each thread has a record, of which `lda` reads a word. A vertex's has four words for each
//! attribute. A pixel has its primitive's, with [`PLANE_WORDS`] for each plane: the floats `c`, `a`
//! and `b`, and a word that is not defined. Nor is any word past the record.
//!
//! A plane's value is `c + a * dx + b * dy`, where `dx` and `dy` count pixels from the primitive's
//! origin: a pixel with even coordinates, none of them greater than those of any of its quads.
//!
//! `ipa` takes the plane at a multiple of 4 words. A float with exponent field `e` and significand `m`
//! of 24 bits counts as `m * 2^(e - 150)`, even for `e` = 255, and a denormal as 0. With `E` the greatest
//! of the three fields, each `m << 16` is shifted right by `E - e` and then given its sign. The sum is
//! exact. It is rounded as `fadd` rounds, to +0 if it is 0, and then multiplied as by `fmul`. In a vertex
//! shader the result is not defined.
//!
//! `ddx` subtracts, as `fadd` does, the left pixel of a thread's row from the right one, and `ddy` the
//! upper pixel of its column from the lower one. The result is +0 unless both take part.
//!
//! # Outputs
//!
//! `out` writes words of a thread's output. One that it never writes is not defined, and one past the
//! end is lost. A vertex has [`Linkage::outputs`] words, of which the first four are its position in clip
//! space. A pixel has [`PIXEL_OUTPUTS`].
//!
//! A colour's channel or a shader's depth is clamped to [0, 1], where NaN counts as 0. It is multiplied
//! exactly by 65,535 or by the greatest depth, and rounded to an integer, halves up.
//!
//! Otherwise the depth comes from a plane of its own, of 48-bit integers that count 2^-16 steps of the
//! depth buffer. `c + a * dx + b * dy + 2^15` is taken modulo 2^48 as a number with a sign. Its low 16
//! bits are dropped, and it is clamped to the depths that there are.

use super::{Linkage, MAX_ATTRIBUTES, MAX_OUTPUTS, MAX_PLANES};
use crate::WARP_SIZE;

/// The words of a record from one plane to the next.
pub const PLANE_WORDS: u32 = 4;
/// The quads in a batch.
pub const BATCH_QUADS: usize = WARP_SIZE / 4;
/// The first word past those that `lda`, `ipa` and `out` can name.
pub const MAX_WORDS: u32 = 512;
/// A pixel's output of red. Green, blue and alpha follow.
pub const COLOUR_WORD: u32 = 0;
/// Its depth, if [`Linkage::gives_depth`].
pub const DEPTH_WORD: u32 = 4;
/// If [`Linkage::discards`], the word that is not 0 for a pixel that is discarded.
pub const DISCARD_WORD: u32 = 5;
/// The words of a pixel's output.
pub const PIXEL_OUTPUTS: usize = 6;

impl Linkage {
    /// Whether its counts are in range.
    pub const fn is_valid(&self) -> bool {
        self.attributes as usize <= MAX_ATTRIBUTES
            && 4 <= self.outputs
            && self.outputs as usize <= MAX_OUTPUTS
            && self.planes as usize <= MAX_PLANES
    }

    /// The words from one vertex's record to the next in shared memory. It is odd, so that
    /// neighbouring lanes read different banks.
    pub const fn vertex_stride(&self) -> u32 {
        4 * self.attributes + 1
    }

    /// The same for primitives. It is an odd number of sectors, which have two planes each.
    pub const fn primitive_stride(&self) -> u32 {
        8 * (self.planes.div_ceil(2) | 1)
    }

    /// The shared memory of a batch. Each of its quads may be of another primitive.
    pub fn batch_bytes(&self) -> u32 {
        let vertices = WARP_SIZE as u32 * self.vertex_stride();
        4 * vertices.max(BATCH_QUADS as u32 * self.primitive_stride())
    }
}
