//! What passes between the texture unit's stages.

use tesla_hdl::prelude::*;
use tesla_memory::link::{SampleKind, Sector, SectorAddress, Tag};
use tesla_vocabulary::Geometry;

use super::sampling::{Decoding, LaneSample, LevelPass, SampleBatch};

/// The texels around a sample in one plane: x is the low bit of their number, and y the high.
pub const CORNERS: usize = 4;
/// The channels that a fetch can have.
pub const CHANNELS: usize = 4;

/// How a channel is stored: [`tesla_isa::texture::Storage`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Storage {
    /// 8 bits.
    #[default]
    Byte,
    /// 16 bits.
    Short,
    /// 32 bits, a float if real.
    Word,
    /// 16 bits, a float if real.
    Half,
}

/// What lies beyond the end of an axis: [`tesla_isa::texture::Addressing`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Addressing {
    /// The texture again.
    #[default]
    Wrap,
    /// The texel at the edge.
    Clamp,
    /// The mirror image.
    Mirror,
    /// The border colour.
    Border,
}

/// How to read a channel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Format {
    /// Its size.
    pub storage: Storage,
    /// An integer has a sign.
    pub signed: bool,
    /// It is to be made a float. Otherwise its bits are passed on.
    pub real: bool,
}

/// A [`tesla_isa::texture::Descriptor`], as it lies in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Descriptor {
    /// The address of the first texel.
    pub base: Word,
    /// The width less one.
    pub last_x: Bits<27>,
    /// Ignored.
    pub after_width: Bits<5>,
    /// The height less one.
    pub last_y: Bits<16>,
    /// The depth less one.
    pub last_z: Bits<16>,
    /// The sectors from one row to the next.
    pub pitch: Bits<15>,
    /// How to read a channel.
    pub format: Format,
    /// The logarithm of a texel's channels.
    pub channel_shift: Bits<2>,
    /// Filter linearly.
    pub linear: bool,
    /// Coordinates run from 0 to 1.
    pub normalised: bool,
    /// Each axis's mode.
    pub addressing: Array<Addressing, 3>,
    /// Ignored.
    pub after_modes: Bits<3>,
    /// The border colour's channels.
    pub border: Array<Word, CHANNELS>,
}

/// Who waits for a fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Requester {
    /// The SM's place in the TPC.
    pub sm: Bits<2>,
    /// Its name for the fetch.
    pub tag: Tag,
}

/// A fetch by eight lanes, with all its coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fetch {
    /// Who waits for it.
    pub requester: Requester,
    /// The last channel wanted.
    pub last_channel: Bits<2>,
    /// The instruction.
    pub kind: SampleKind,
    /// The kind of coordinates.
    pub geometry: Geometry,
    /// Where the descriptor is.
    pub descriptor: SectorAddress,
    /// The lanes that take part.
    pub lanes: Bits<8>,
    /// Each lane's x.
    pub x: Sector,
    /// Each lane's y, or zero.
    pub y: Sector,
    /// Each lane's z, or zero.
    pub z: Sector,
    /// Each lane's bias or level, or zero.
    pub extra: Sector,
}

/// The two texels around a coordinate. One that is not valid is not to be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct TexelPair<T: Wire> {
    /// The lower one.
    pub near: Maybe<T>,
    /// The higher one.
    pub far: Maybe<T>,
    /// The higher one's share, in 256ths.
    pub weight: Bits<8>,
}

/// The texels around one sample, by their distances from the texture's base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Footprint {
    /// Along a row, in bytes.
    pub x: TexelPair<Word>,
    /// Down the rows, in bytes.
    pub y: TexelPair<Word>,
    /// Through the planes, in sectors.
    pub z: TexelPair<SectorAddress>,
    /// What the lane keeps, if it samples.
    pub sample: LaneSample,
}

/// What is common to as many lanes of a fetch as there are filter units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Batch {
    /// Who waits for it.
    pub requester: Requester,
    /// The last channel wanted.
    pub last_channel: Bits<2>,
    /// It has the fetch's last lanes.
    pub last: bool,
    /// Two planes are blended.
    pub volume: bool,
    /// The address of the first texel.
    pub base: Word,
    /// How to read a channel.
    pub format: Format,
    /// The logarithm of a channel's bytes.
    pub size_shift: Bits<2>,
    /// The logarithm of a texel's channels.
    pub channel_shift: Bits<2>,
    /// The border colour's channels. A sample's border is one texel, in the first.
    pub border: Array<Word, CHANNELS>,
    /// Valid if it is a sample's.
    pub sample: Maybe<SampleBatch>,
}

/// Where a batch's results for one channel go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Route {
    /// Who waits for them.
    pub requester: Requester,
    /// The channel.
    pub channel: Bits<2>,
    /// No other channel follows.
    pub last_channel: bool,
    /// No other lanes follow.
    pub last_batch: bool,
}

/// What the filter units do in one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Filtering {
    /// How to read the texels.
    pub format: Format,
    /// They are the near plane of a volume, which gives no result yet.
    pub front: bool,
    /// They are its far plane.
    pub back: bool,
    /// They are a sample's, and so fractions of 24 bits.
    pub sampled: bool,
    /// Their level.
    pub pass: LevelPass,
    /// Their channel.
    pub channel: Bits<2>,
}

/// One channel of one plane of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Step {
    /// Where the results go.
    pub route: Route,
    /// How they are made.
    pub filtering: Filtering,
    /// What stands in for a texel that is not read.
    pub border: Word,
    /// How to decode the texels, if they are a sample's.
    pub decoding: Decoding,
}

/// The far texels' shares, in 256ths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Weights {
    /// Along a row.
    pub x: Bits<8>,
    /// Between rows.
    pub y: Bits<8>,
    /// Between planes.
    pub z: Bits<8>,
}

/// One lane's part of a step: first the corners' addresses, and after the cache their channels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Quad<T: Wire> {
    /// The four texels.
    pub corners: Array<T, CORNERS>,
    /// How to blend them.
    pub weights: Weights,
    /// What the lane keeps, if it samples.
    pub sample: LaneSample,
}

/// The sectors that a lane's corners still wait for.
pub type PendingSectors = Array<Maybe<SectorAddress>, CORNERS>;

/// A read of one sector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Miss {
    /// The sector.
    pub address: SectorAddress,
    /// Who is to get it.
    pub tag: MissTag,
}

/// The tag of a read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct MissTag {
    /// The low bits of the line's place in its set, or the sector of a descriptor.
    pub slot: Bits<3>,
    /// The set.
    pub set: Bits<4>,
    /// It is for a descriptor cache instead.
    pub descriptor: bool,
}

/// The answer to a [`Miss`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Fill {
    /// Who is to get it.
    pub tag: MissTag,
    /// The sector.
    pub data: Sector,
}

/// The cache's lookups in one clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct TextureEvents {
    /// Sectors that were there, or on their way.
    pub hits: Bits<5>,
    /// Sectors that had to be read.
    pub misses: Bits<5>,
}
