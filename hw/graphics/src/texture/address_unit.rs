//! From one lane's coordinates to the texels around them.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::axis::{AxisMode, Folded, fold_coordinate, locate};
use super::records::{Footprint, TexelPair};
use super::sampling::LaneSample;

/// One lane of a fetch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Point {
    /// The lane takes part.
    pub active: bool,
    /// Its x, y and z.
    pub coordinates: Array<Word, 3>,
}

/// How to read a fetch's coordinates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SamplerState {
    /// Along each axis, for floats.
    pub modes: Array<AxisMode, 3>,
    /// Valid if x is an integer instead: the greatest that it may be.
    pub last_index: Maybe<Bits<27>>,
}

/// The distances between neighbouring texels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Strides {
    /// The logarithm of a texel's bytes.
    pub texel_shift: Bits<3>,
    /// The sectors of a row, or if tiled of a row of pieces.
    pub row: Bits<15>,
    /// The sectors of a plane.
    pub plane: SectorAddress,
    /// Valid if the planes are [surfaces](tesla_isa::graphics::surface): where the first begins.
    pub tiled: Maybe<SectorAddress>,
}

/// What bypasses the axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Bypass {
    /// The lane may read texels.
    reads: bool,
    /// An integer x.
    index: Maybe<Bits<27>>,
}

/// An address unit: one sample a clock, in any geometry. Latency 2.
#[derive(LogicBlock, Part)]
pub struct AddressUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// The sample.
    pub point: Signal<In, Point>,
    /// How to read it.
    pub sampler: Signal<In, SamplerState>,
    /// The first stage takes them in this clock.
    pub enter: Signal<In, bool>,
    /// The second takes what the first holds.
    pub advance: Signal<In, bool>,
    /// The layout of the texture in the second stage.
    pub strides: Signal<In, Strides>,
    /// The texels of the sample there.
    pub footprint: Signal<Out, Footprint>,

    graphics: bool,
    /// The two stages of each axis.
    folded: [Reg<Core, Folded>; 3],
    pairs: [Reg<Core, TexelPair<Bits<16>>>; 3],
    first: Reg<Core, Bypass>,
    second: Reg<Core, Bypass>,
}

impl AddressUnit {
    /// With `graphics` it also knows tiled surfaces.
    pub fn new(graphics: bool) -> Self {
        Self { graphics, ..Self::default() }
    }
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let Point { active, coordinates } = self.point.val();
        let SamplerState { modes, last_index } = self.sampler.val();
        let outside = last_index.valid && coordinates[0] > last_index.data.resize::<32>();
        if self.enter.val() {
            let index = Maybe::new(last_index.valid, coordinates[0].resize::<27>());
            self.first.set(Bypass { reads: active && !outside, index });
            for (axis, folded) in self.folded.iter_mut().enumerate() {
                folded.set(fold_coordinate(coordinates[axis], modes[axis]));
            }
        }
        if self.advance.val() {
            self.second.set(self.first.q());
            for (pair, folded) in self.pairs.iter_mut().zip(&self.folded) {
                pair.set(locate(folded.q()));
            }
        }

        let Bypass { reads, index } = self.second.q();
        let Strides { texel_shift, row, plane, tiled } = self.strides.val();
        let (x, y, z) = (self.pairs[0].q(), self.pairs[1].q(), self.pairs[2].q());
        let tiles = if self.graphics { tiled } else { Maybe::default() };
        let column = if index.valid { index } else { x.near.map(|it| it.resize::<27>()) };
        let far_column = x.far.map(|it| it.resize::<27>());
        self.footprint.next = Footprint {
            x: TexelPair {
                near: column.when(reads).map(|it| along_row(it, texel_shift, tiles.valid)),
                far: far_column.when(reads).map(|it| along_row(it, texel_shift, tiles.valid)),
                weight: x.weight,
            },
            y: TexelPair {
                near: y.near.map(|it| down_rows(it, row, tiles.valid)),
                far: y.far.map(|it| down_rows(it, row, tiles.valid)),
                weight: y.weight,
            },
            z: TexelPair {
                near: z.near.map(|it| it.times::<27>(plane) + tiles.data),
                far: z.far.map(|it| it.times::<27>(plane) + tiles.data),
                weight: z.weight,
            },
            sample: LaneSample::default(),
        };
    }
}

/// The bytes to a column. A tiled one skips the other rows of each sector and each piece.
#[hdl_fn]
fn along_row(x: Bits<27>, texel_shift: Bits<3>, tiled: bool) -> Word {
    let bytes = x.resize::<32>() << texel_shift;
    if tiled { (bytes >> 6 << 8) | (bytes & 0x30) << 1 | (bytes & 0xf) } else { bytes }
}

/// The bytes to a row. A piece has four, of which a sector has two.
#[hdl_fn]
fn down_rows(y: Bits<16>, stride: Bits<15>, tiled: bool) -> Word {
    let (strides, within): (Bits<16>, Bits<16>) =
        if tiled { (y >> 2, (y & 2) << 6 | (y & 1) << 4) } else { (y, 0.into()) };
    strides.times::<27>(stride).resize::<32>() << 5 | within.resize::<32>()
}
