//! The sampler of `smp`, `smpb` and `smpl`, and their arithmetic, bit for bit.
//!
//! Every sampler and every coordinate has a result. Addresses wrap at 2^32, and `>>` rounds down. With
//! two coordinates, z is 0 and is not filtered.
//!
//! # The level of detail
//!
//! Levels count 256ths. A quad has two gradients: from its lane 0 to lane 1, and to lane 2. A gradient
//! has a component for x and y, and in a volume for z. It is 0 unless both lanes take part and name
//! the same sampler.
//!
//! 1. A float with exponent field `e` and a significand of 24 bits counts as that even for `e` = 255,
//!    and a denormal as 0. With `E` the greater field of the two, each significand is shifted right by
//!    `E - e` and then given its sign. Their distance, times level 0's size if coordinates are
//!    normalised, and times `2^(E - 150)`, is the component in texels.
//! 2. With `2^k` the top bit of the greatest component, each is cut to a multiple of `2^(k - 12)`. The sum
//!    of their squares, rounded to 9 significant bits with halves up, is `(1 + f / 256) * 2^n`.
//! 3. The gradient's logarithm is `128 * n +` [`half_logarithm`]`(f)`, limited to 16 bits with the sign.
//!    That of 0 is the least.
//!
//! `smp` and `smpb` start from the greater of the two logarithms, and `smpl` from 0. A lane adds
//! [`Sampler::bias`], and its own extra coordinate if it has one: that is multiplied by 256, rounded toward
//! zero and limited to ±32,767, and NaN counts as 0. The sum is limited first to [`Sampler::greatest`] and
//! then to [`Sampler::least`], which gives `d`.
//!
//! If `d` is not above 0, the lane magnifies level 0. Otherwise it minifies the level that its
//! [`LevelFilter`] gives. From the last level on, it takes that alone.
//!
//! # Within a level
//!
//! Each level halves the width and the height, and a volume's depth, rounding down but not below 1. Its
//! slices are [surfaces](super::surface) of the least pitch, which follow each other without a gap.
//!
//! After what its [`Wrap`] does to it, a coordinate gives two texels and a weight as in
//! [`crate::texture`]. The z of layers is plain, clamped and not filtered: layer `i` runs from `i` to `i + 1`.
//!
//! A channel of a texel or of the border becomes 24 bits `v`, as its [`Texels`] says, and then `m = v << 6`.
//! Pairs are blended along x, y and z and then between levels, by `near + ((far - near) * weight >> 8)`.
//! The result is rounded as that of `tex` is for an unsigned integer of 24 bits, so that a lone texel is the
//! float nearest to `v / (2^24 - 1)`.

use super::{MAX_SIDE, Test};
use crate::choices::named;

/// The words of a sampler. Its address is a multiple of 32 bytes.
pub const SAMPLER_WORDS: usize = 32;
/// Its bytes.
pub const SAMPLER_BYTES: u32 = 4 * SAMPLER_WORDS as u32;
/// The words that are read. The rest are spare.
pub const USED_WORDS: usize = FIRST_LEVEL_WORD + MAX_LEVELS;
/// The most levels of a texture.
pub const MAX_LEVELS: usize = 16;
const FIRST_LEVEL_WORD: usize = 8;

/// Calls `$callback!` with each kind of choice in a sampler.
#[doc(hidden)]
#[macro_export]
macro_rules! sampler_choices {
    ($callback:ident) => {
        $callback! {
            /// What a texel's word holds, and how it becomes channels of 24 bits.
            Texels {
                #[default] Colour "colour" "Four bytes, red lowest. Each is repeated three times.",
                Srgb "srgb" "The same, but red, green and blue are made linear as the ROPs do, and the upper of those two bytes is repeated.",
                Depth "depth" "A depth in the low 24 bits, which is every channel.",
                Shadow "shadow" "A depth. Every channel is all ones if the reference passes the test against it, or else 0.",
            }
        }
        $callback! {
            /// Where a channel of the result comes from.
            Swizzle {
                #[default] Red "r" "The first channel.",
                Green "g" "The second.",
                Blue "b" "The third.",
                Alpha "a" "The fourth.",
                Zero "0" "It is 0.",
                One "1" "It is 1.",
            }
        }
        $callback! {
            /// What lies beyond the end of an axis. The codes are Gallium's.
            Wrap {
                #[default] Repeat "repeat" "The texture again.",
                Clamp "clamp" "The coordinate is limited to the ends of level 0. A linear filter then meets the border, and a nearest one the edge.",
                Edge "edge" "The texel at the edge.",
                Border "border" "The border.",
                Mirror "mirror" "The texture's mirror image.",
                MirrorClamp "mirror_clamp" "As clamp, but the coordinate loses its sign first.",
                MirrorEdge "mirror_edge" "As edge, likewise.",
                MirrorBorder "mirror_border" "As border, likewise.",
            }
        }
        $callback! {
            /// Which levels a lane takes when it minifies with a level of detail `d`.
            LevelFilter {
                #[default] None "none" "Level 0.",
                Nearest "nearest" "Level `d + 127 >> 8`.",
                Linear "linear" "Level `d >> 8`, and the next with weight `d & 255`.",
            }
        }
    };
}
sampler_choices!(named);

/// A texture with levels, and how to sample it. A code that a choice lacks counts as its first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sampler {
    /// Level 0's size less one, in 13 bits each: along x and y (the halves of word 0), and z (word 1).
    pub last: [u32; 3],
    /// Word 1, bits 16 to 19: the number of levels less one.
    pub last_level: u32,
    /// Word 2, bits 0 and 1. With [`Texels::Shadow`] only slice 0 is read, and z is the reference: it
    /// becomes 24 bits as [a shader's depth](super::shading) does.
    pub texels: Texels,
    /// Bits 4 to 6: when a reference passes.
    pub test: Test,
    /// Bit 7: the slices are a volume's, not layers. A flat texture is one layer.
    pub volume: bool,
    /// Bits 8 to 19, three for each channel of the result.
    pub swizzle: [Swizzle; 4],
    /// Bit 20: coordinates run from 0 to 1. Otherwise repeat and mirror act as edge.
    pub normalised: bool,
    /// Word 3, bits 0 to 8, three for each axis.
    pub wrap: [Wrap; 3],
    /// Bit 9: filter linearly when magnifying.
    pub magnify_linear: bool,
    /// Bit 10: and when minifying.
    pub minify_linear: bool,
    /// Bits 11 and 12.
    pub level_filter: LevelFilter,
    /// Bits 16 to 31, in 256ths: added to the level of detail.
    pub bias: i16,
    /// Word 4, low half: the least level of detail.
    pub least: i16,
    /// Its high half: the greatest.
    pub greatest: i16,
    /// Word 5: the border, as a texel.
    pub border: u32,
    /// Words 8 to 23: each level's address, whose low 8 bits count as 0.
    pub levels: [u32; MAX_LEVELS],
}

impl Sampler {
    /// The sampler that these words are. Spare bits are ignored.
    pub fn from_words(words: [u32; SAMPLER_WORDS]) -> Self {
        fn choice<T: Copy>(all: &[T], code: u32) -> T {
            *all.get(code as usize).unwrap_or(&all[0])
        }
        let [sides, slices, format, modes, limits, border, ..] = words;
        Self {
            last: [sides, sides >> 16, slices].map(|it| it % MAX_SIDE),
            last_level: slices >> 16 & 15,
            texels: choice(Texels::ALL, format & 3),
            test: choice(Test::ALL, format >> 4 & 7),
            volume: format >> 7 & 1 == 1,
            swizzle: [8, 11, 14, 17].map(|at| choice(Swizzle::ALL, format >> at & 7)),
            normalised: format >> 20 & 1 == 1,
            wrap: [0, 3, 6].map(|at| choice(Wrap::ALL, modes >> at & 7)),
            magnify_linear: modes >> 9 & 1 == 1,
            minify_linear: modes >> 10 & 1 == 1,
            level_filter: choice(LevelFilter::ALL, modes >> 11 & 3),
            bias: (modes >> 16) as i16,
            least: limits as i16,
            greatest: (limits >> 16) as i16,
            border,
            levels: std::array::from_fn(|level| words[FIRST_LEVEL_WORD + level] & !0xff),
        }
    }

    /// Its words. Each field must fit its bits.
    pub fn to_words(&self) -> [u32; SAMPLER_WORDS] {
        let [red, green, blue, alpha] = self.swizzle.map(|it| it as u32);
        let [x, y, z] = self.wrap.map(|it| it as u32);
        let half = |value: i16| u32::from(value as u16);
        let fields = [
            (0, 0, self.last[0]),
            (0, 16, self.last[1]),
            (1, 0, self.last[2]),
            (1, 16, self.last_level),
            (2, 0, self.texels as u32),
            (2, 4, self.test as u32),
            (2, 7, self.volume.into()),
            (2, 8, red | green << 3 | blue << 6 | alpha << 9),
            (2, 20, self.normalised.into()),
            (3, 0, x | y << 3 | z << 6),
            (3, 9, self.magnify_linear.into()),
            (3, 10, self.minify_linear.into()),
            (3, 11, self.level_filter as u32),
            (3, 16, half(self.bias)),
            (4, 0, half(self.least)),
            (4, 16, half(self.greatest)),
            (5, 0, self.border),
        ];
        let mut words = [0; SAMPLER_WORDS];
        fields.into_iter().for_each(|(word, at, value)| words[word] |= value << at);
        words[FIRST_LEVEL_WORD..USED_WORDS].copy_from_slice(&self.levels);
        words
    }
}

/// Half the binary logarithm of `1 + fraction / 256`, to the nearest 256th.
pub fn half_logarithm(fraction: u8) -> u8 {
    ((1.0 + f64::from(fraction) / 256.0).log2() * 128.0).round() as u8
}
