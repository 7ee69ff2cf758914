//! From one lane's coordinates to the texels around them.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::axis::{Axis, AxisMode};
use super::records::{Footprint, TexelPair};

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
    /// The sectors of a row.
    pub row: Bits<15>,
    /// The sectors of a plane.
    pub plane: SectorAddress,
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

    axes: [Axis; 3],
    first: Reg<Core, Bypass>,
    second: Reg<Core, Bypass>,
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let Point { active, coordinates } = self.point.val();
        let SamplerState { modes, last_index } = self.sampler.val();
        for (i, axis) in self.axes.iter_mut().enumerate() {
            axis.coordinate.next = coordinates[i];
            axis.mode.next = modes[i];
            axis.enter.next = self.enter.val();
            axis.advance.next = self.advance.val();
        }
        let outside = last_index.valid && coordinates[0] > last_index.data.resize::<32>();
        if self.enter.val() {
            let index = Maybe::new(last_index.valid, coordinates[0].resize::<27>());
            self.first.set(Bypass { reads: active && !outside, index });
        }
        if self.advance.val() {
            self.second.set(self.first.q());
        }

        let Bypass { reads, index } = self.second.q();
        let Strides { texel_shift, row, plane } = self.strides.val();
        let x = self.axes[0].pair.val();
        let column = if index.valid { index } else { x.near.map(|it| it.resize::<27>()) };
        self.footprint.next = Footprint {
            x: TexelPair {
                near: column.when(reads).map(|it| it.resize::<32>() << texel_shift),
                far: x.far.when(reads).map(|it| it.resize::<32>() << texel_shift),
                weight: x.weight,
            },
            y: in_sectors(self.axes[1].pair.val(), row),
            z: in_sectors(self.axes[2].pair.val(), plane),
        };
    }
}

/// Makes distances of two rows' or planes' numbers.
#[hdl_fn]
fn in_sectors<const N: usize>(
    pair: TexelPair<Bits<16>>,
    stride: Bits<N>,
) -> TexelPair<SectorAddress> {
    TexelPair {
        near: pair.near.map(|index| index.times::<27>(stride)),
        far: pair.far.map(|index| index.times::<27>(stride)),
        weight: pair.weight,
    }
}
