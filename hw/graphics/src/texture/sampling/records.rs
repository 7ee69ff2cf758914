//! What a sample carries through the texture unit, beyond what a fetch does.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::sampler::MAX_LEVELS;
use tesla_vocabulary::graphics::{LevelFilter, Swizzle, Test, Texels, Wrap};

use crate::texture::records::CHANNELS;

/// A level of detail in 256ths, with a sign.
pub type Detail = Bits<16>;

/// The words of a [`tesla_isa::graphics::sampler::Sampler`] that are used, as they lie in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Sampler {
    /// Level 0's size less one, in the low 13 bits of each.
    pub last: Array<Bits<16>, 3>,
    /// The number of levels less one.
    pub last_level: Bits<4>,
    /// Ignored.
    pub after_levels: Bits<12>,
    /// What a texel holds.
    pub texels: Texels,
    /// Ignored.
    pub after_texels: Bits<2>,
    /// When a reference passes.
    pub test: Test,
    /// The slices are a volume's.
    pub volume: bool,
    /// Where each channel of the result comes from.
    pub swizzle: Array<Swizzle, CHANNELS>,
    /// Coordinates run from 0 to 1.
    pub normalised: bool,
    /// Ignored.
    pub after_format: Bits<11>,
    /// What lies beyond the ends of each axis.
    pub wrap: Array<Wrap, 3>,
    /// Filter linearly when magnifying.
    pub magnify_linear: bool,
    /// Filter linearly when minifying.
    pub minify_linear: bool,
    /// How levels are chosen.
    pub level_filter: LevelFilter,
    /// Ignored.
    pub after_filters: Bits<3>,
    /// Added to the level of detail.
    pub bias: Detail,
    /// Its lower limit.
    pub least: Detail,
    /// Its upper limit.
    pub greatest: Detail,
    /// The border, as a texel.
    pub border: Word,
    /// Ignored.
    pub after_border: Array<Word, 2>,
    /// Each level's address.
    pub levels: Array<Word, MAX_LEVELS>,
}

#[hdl_fn]
impl Sampler {
    /// Level 0's texels along an axis.
    pub fn size(self, axis: usize) -> Bits<14> {
        self.last[axis].resize::<13>().resize::<14>() + 1
    }
}

/// All that the lanes of a sample share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Mipmap {
    /// The sampler.
    pub sampler: Sampler,
    /// z is a coordinate like x and y.
    pub volume: bool,
    /// The far end of each axis, as a coordinate.
    pub ends: Array<Word, 3>,
    /// The level of detail from which each quad's lanes start.
    pub details: Array<Detail, 2>,
}

/// Which of two levels a batch is in. With a single level it is in neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct LevelPass {
    /// The finer, which gives no result yet. The same lanes follow in the other.
    pub fine: bool,
    /// The coarser.
    pub coarse: bool,
}

/// How a texel becomes a channel of 24 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Decoding {
    /// What it holds.
    pub texels: Texels,
    /// When a reference passes.
    pub test: Test,
}

/// What is common to the lanes of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SampleBatch {
    /// How to read its texels.
    pub decoding: Decoding,
    /// Where each channel of the result comes from.
    pub swizzle: Array<Swizzle, CHANNELS>,
    /// Its level.
    pub pass: LevelPass,
}

/// What a lane keeps until its texels have come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct LaneSample {
    /// The coarser level's share, in 256ths.
    pub level_weight: Bits<8>,
    /// The depth with which texels are compared.
    pub reference: Bits<24>,
}
