//! The texture descriptor, and the texture unit's arithmetic, bit for bit.
//!
//! Every descriptor and every coordinate has a result. Addresses wrap at 2^32, and `>>` rounds down.
//!
//! # From a coordinate to two texels
//!
//! Along an axis of `n` texels, a float `x` becomes a position `p` with 9 bits after the point. NaN
//! and denormals count as zero, and an infinity as a huge even integer.
//!
//! - Plain coordinates: `p` is `floor(x * 2^9)`, limited to 27 bits with the sign. Wrap and mirror
//!   act as clamp.
//! - Normalised coordinates: `t` is `floor(x * 2^25)`. Wrap keeps its low 25 bits. So does mirror,
//!   but inverts them if bit 25 is set. Clamp and border limit it to 27 bits with the sign. Then
//!   `p = t * n >> 16`.
//!
//! Without filtering, the near texel is `p >> 9` and the weight is 0. With it, `q = p - 255 >> 1` is
//! `x - 0.5` rounded to 8 bits; the near texel is `q >> 8` and the weight `q & 255`. The far texel
//! is the next one, and is read only if the weight is not 0.
//!
//! An index below 0 or above `n - 1` becomes the closer end, or for wrap the other end. For border
//! the texel is not read, and [`Descriptor::border`] stands in for it. An axis that the geometry
//! lacks has index 0 and weight 0. An integer coordinate is the index itself, never filtered, and
//! reads the border if as an unsigned number it is above the last.
//!
//! # From a texel to a number
//!
//! Channel `c` of a texel is at `base + (z * height + y) * pitch + (x * channels + c) * size`. It is
//! the low bits of the aligned word there, shifted down by the address's two low bits, in bytes. A
//! channel that the texture lacks reads the border.
//!
//! Unless the format is `real`, the result is the near texel's channel, extended to 32 bits. An
//! unfiltered 32-bit float is passed on as it is too. Any other channel becomes `m * 2^(e - 156)`:
//!
//! | Channel | `m` | `e` |
//! |---|---|---|
//! | float | the signed significand `<< 6`; 0 for a denormal | the exponent field |
//! | 16-bit float | the signed significand `<< 19` | the exponent field, at least 1, plus 112 |
//! | unsigned `v` of `b` bits | `v << 30 - b` | 126 |
//! | signed `v` of `b` bits | the same, but the most negative `v` counts as one more | 127 |
//!
//! # Filtering
//!
//! Pairs are blended along x, then y, then z. With weight 0 the blend is the near number. Otherwise
//! `e` is the greater of the two, the other's `m` is shifted right to match, and
//! `m = near + ((far - near) * weight >> 8)`. An infinity or a NaN that takes part decides the
//! result as in a sum. A NaN is `0x7fffffff`.
//!
//! Then `|m|` is shifted left to fill 32 bits, giving `s`. An integer of `d` bits without its sign
//! has yet to be divided by `1 - 2^-d`: `s` is halved, `s += s >> k` for `k` = `d`, `2d` and `4d`,
//! and a remainder is assumed. The result is rounded to nearest, ties to even, which makes a lone
//! texel exactly the float nearest to `v / (2^d - 1)`. An `m` of 0 gives +0, and what rounds to
//! less than 2^-126 a zero of its sign.

/// Bytes in a descriptor, which is aligned to as many.
pub const DESCRIPTOR_BYTES: u32 = 32;
/// A row's pitch is a multiple of this many bytes.
pub const PITCH_UNIT: u32 = 32;
/// The greatest pitch, in bytes.
pub const MAX_PITCH: u32 = 0x7fff * PITCH_UNIT;
/// The most texels along an axis, for float coordinates.
pub const MAX_EXTENT: u32 = 1 << 16;
/// The most texels for an integer coordinate.
pub const MAX_TEXELS: u32 = 1 << 27;

/// How a channel is stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// An 8-bit integer.
    #[default]
    Byte,
    /// A 16-bit integer.
    Short,
    /// 32 bits: a float if the format is real.
    Word,
    /// 16 bits: a float if the format is real.
    Half,
}

impl Storage {
    /// All, by code.
    pub const ALL: [Self; 4] = [Self::Byte, Self::Short, Self::Word, Self::Half];

    /// The bytes of one channel.
    pub fn bytes(self) -> u32 {
        match self {
            Self::Byte => 1,
            Self::Short | Self::Half => 2,
            Self::Word => 4,
        }
    }
}

/// What lies beyond the end of an axis. The codes are CUDA's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Addressing {
    /// The texture again.
    #[default]
    Wrap,
    /// The texel at the edge.
    Clamp,
    /// The texture's mirror image.
    Mirror,
    /// The border colour.
    Border,
}

impl Addressing {
    /// All, by code.
    pub const ALL: [Self; 4] = [Self::Wrap, Self::Clamp, Self::Mirror, Self::Border];
}

/// A texture: where its texels are, and how to read them. In memory it is eight words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Descriptor {
    /// Word 0: the address of the first texel.
    pub base: u32,
    /// The size less one, along x (word 1, 27 bits, of which float coordinates use 16), y and z
    /// (the halves of word 2).
    pub last: [u32; 3],
    /// Word 3, bits 0 to 14, in [`PITCH_UNIT`]s: the bytes from one row to the next.
    pub pitch: u32,
    /// Bits 15 and 16.
    pub storage: Storage,
    /// Bit 17: integers have a sign.
    pub signed: bool,
    /// Bit 18: a fetch gives floats. Integers are scaled to [0, 1] or [-1, 1].
    pub real: bool,
    /// Bits 19 and 20, as its logarithm: the channels of a texel.
    pub channels: u32,
    /// Bit 21: filter linearly, if the format is real.
    pub linear: bool,
    /// Bit 22: coordinates run from 0 to 1.
    pub normalised: bool,
    /// Bits 23 to 28, two for each axis.
    pub addressing: [Addressing; 3],
    /// Words 4 to 7: each channel of the border colour, as it would be stored.
    pub border: [u32; 4],
}

impl Descriptor {
    /// The descriptor that these words are. Spare bits are ignored.
    pub fn from_words(words: [u32; 8]) -> Self {
        let [base, width, sizes, modes, border @ ..] = words;
        let flag = |at: u32| modes >> at & 1 == 1;
        let pair = |at: u32| (modes >> at) as usize & 3;
        Self {
            base,
            last: [width % MAX_TEXELS, sizes % MAX_EXTENT, sizes / MAX_EXTENT],
            pitch: (modes & 0x7fff) * PITCH_UNIT,
            storage: Storage::ALL[pair(15)],
            signed: flag(17),
            real: flag(18),
            channels: 1 << pair(19),
            linear: flag(21),
            normalised: flag(22),
            addressing: [23, 25, 27].map(|at| Addressing::ALL[pair(at)]),
            border,
        }
    }

    /// Its words. Each field must fit its bits.
    pub fn to_words(&self) -> [u32; 8] {
        let [x, y, z] = self.addressing.map(|mode| mode as u32);
        let fields = [
            (0, self.pitch / PITCH_UNIT),
            (15, self.storage as u32),
            (17, self.signed.into()),
            (18, self.real.into()),
            (19, self.channels.max(1).ilog2()),
            (21, self.linear.into()),
            (22, self.normalised.into()),
            (23, x),
            (25, y),
            (27, z),
        ];
        let modes = fields.iter().fold(0, |word, (at, value)| word | value << at);
        let [red, green, blue, alpha] = self.border;
        [self.base, self.last[0], self.last[1] | self.last[2] << 16, modes, red, green, blue, alpha]
    }
}
