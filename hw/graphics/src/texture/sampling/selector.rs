//! From one lane's level of detail to a level, as an address unit is to see it.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Float, negate_if};
use tesla_memory::link::SectorAddress;
use tesla_vocabulary::graphics::{LevelFilter, Texels, Wrap};

use super::records::{Detail, LaneSample, Mipmap, Sampler};
use crate::fraction::to_fraction;
use crate::texture::address_unit::{Point, Strides};
use crate::texture::axis::AxisMode;
use crate::texture::records::Addressing;

const INFINITY: u64 = 0x7f80_0000;

/// One lane of a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Probe {
    /// Its coordinates.
    pub point: Point,
    /// Its bias or level, or zero.
    pub extra: Word,
    /// Its quad's level of detail.
    pub detail: Detail,
}

/// A lane in the address unit's first stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Selection {
    /// The level's last piece in x and y.
    last_column: Bits<9>,
    last_row: Bits<11>,
    origin: SectorAddress,
    level_weight: Bits<8>,
    reference: Word,
}

/// Picks a lane's level and filter, and tells an address unit that level's size at once, and its layout
/// two stages later. One lane a clock.
#[derive(LogicBlock, Part)]
pub struct LevelSelector {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What the lanes share.
    pub mipmap: Signal<In, Mipmap>,
    /// The lane.
    pub probe: Signal<In, Probe>,
    /// Take the coarser of its two levels.
    pub coarse: Signal<In, bool>,
    /// It has two.
    pub blends: Signal<Out, bool>,
    /// Where it is, and whether it reads this level.
    pub point: Signal<Out, Point>,
    /// How to read those coordinates.
    pub modes: Signal<Out, Array<AxisMode, 3>>,

    /// The first stage takes the lane in this clock.
    pub enter: Signal<In, bool>,
    /// The second takes what the first holds.
    pub advance: Signal<In, bool>,
    /// The layout of the level in the second stage.
    pub strides: Signal<Out, Strides>,
    /// What the lane there keeps.
    pub sample: Signal<Out, LaneSample>,

    first: Reg<Core, Selection>,
    layout: Reg<Core, Strides>,
    kept: Reg<Core, LaneSample>,
}

impl Logic for LevelSelector {
    #[hdl_gen]
    fn update(&mut self) {
        let Mipmap { sampler, volume, ends, .. } = self.mipmap.val();
        let (probe, coarse) = (self.probe.val(), self.coarse.val());
        let Point { active, coordinates } = probe.point;

        let detail = level_of_detail(sampler, probe);
        let minifies = detail.any() && !detail.get_bit(15);
        let linear = if minifies { sampler.minify_linear } else { sampler.magnify_linear };
        let place: Bits<12> = if minifies { place_of(sampler, detail) } else { 0.into() };
        let level_weight = place.resize::<8>();
        let level = place.get_bits::<4>(8) + coarse;
        let has_two = active && level_weight.any();
        let reads = if coarse { has_two } else { active };
        self.blends.next = has_two;

        let mut axes: Array<AxisMode, 3> = Array::from_fn(|axis| AxisMode {
            last: last_texel(sampler.size(axis) >> level),
            addressing: addressing(sampler.wrap[axis], linear),
            normalised: sampler.normalised,
            linear,
        });
        let mut wrapped: Array<Word, 3> =
            Array::from_fn(|axis| wrap(coordinates[axis], sampler.wrap[axis], ends[axis]));
        if !volume {
            let last: Bits<16> =
                if sampler.texels == Texels::Shadow { 0.into() } else { sampler.last[2] & 0x1fff };
            axes[2] = AxisMode { last, addressing: Addressing::Clamp, ..AxisMode::default() };
            wrapped[2] = coordinates[2];
        }
        self.modes.next = axes;
        self.point.next = Point { active: reads, coordinates: wrapped };

        if self.enter.val() {
            assert!(
                !reads || level <= sampler.last_level,
                "the texture has the level that is read"
            );
            self.first.set(Selection {
                last_column: axes[0].last.get_bits(4),
                last_row: axes[1].last.get_bits(2),
                origin: sampler.levels[level.index()].get_bits::<27>(5) >> 3 << 3,
                level_weight,
                reference: coordinates[2],
            });
        }
        if self.advance.val() {
            let held = self.first.q();
            /// A piece has eight sectors.
            let row = (held.last_column.resize::<15>() + 1) << 3;
            let plane: SectorAddress = (held.last_row.resize::<12>() + 1).times(row);
            let tiled = Maybe::new(true, held.origin);
            self.layout.set(Strides { texel_shift: 2.into(), row, plane, tiled });
            let reference = to_fraction(held.reference.cast(), true);
            self.kept.set(LaneSample { level_weight: held.level_weight, reference });
        }
        self.strides.next = self.layout.q();
        self.sample.next = self.kept.q();
    }
}

/// Adds the biases, and keeps the sum within the sampler's limits.
#[hdl_fn]
fn level_of_detail(sampler: Sampler, probe: Probe) -> Detail {
    let (detail, bias): (Bits<18>, Bits<18>) =
        (sign_extend(probe.detail), sign_extend(sampler.bias));
    let (least, greatest): (Bits<18>, Bits<18>) =
        (sign_extend(sampler.least), sign_extend(sampler.greatest));
    let sum = detail + bias + in_256ths(probe.extra);
    let below = if (greatest - sum).get_bit(17) { greatest } else { sum };
    if (below - least).get_bit(17) { sampler.least } else { below.resize() }
}

#[hdl_fn]
fn in_256ths(word: Word) -> Bits<18> {
    /// The exponent of 64.
    let top = bits::<8>(133);
    let Float { fraction, exponent, sign } = word.cast::<Float>();
    let size: Bits<15> = if exponent.all() && fraction.any() {
        0.into()
    } else if exponent > top {
        0x7fff.into()
    } else {
        fraction.get_bits::<14>(9).resize::<15>().replace_bit(14, true) >> (top - exponent)
    };
    negate_if(sign, size.resize()).resize()
}

/// The finer level and the coarser one's weight, for a level of detail above 0.
#[hdl_fn]
fn place_of(sampler: Sampler, detail: Detail) -> Bits<12> {
    let place: Detail = match sampler.level_filter {
        LevelFilter::None => 0.into(),
        LevelFilter::Nearest => (detail + 127) & 0xff00,
        LevelFilter::Linear => detail,
    };
    let last = sampler.last_level.resize::<16>() << 8;
    if place > last { last.resize() } else { place.resize() }
}

#[hdl_fn]
fn last_texel(size: Bits<14>) -> Bits<16> {
    if size.any() { (size - 1).resize() } else { 0.into() }
}

/// What an address unit is to do beyond the ends.
#[hdl_fn]
fn addressing(mode: Wrap, linear: bool) -> Addressing {
    match mode {
        Wrap::Repeat => Addressing::Wrap,
        Wrap::Mirror => Addressing::Mirror,
        Wrap::Border | Wrap::MirrorBorder => Addressing::Border,
        Wrap::Clamp | Wrap::MirrorClamp if linear => Addressing::Border,
        _ => Addressing::Clamp,
    }
}

/// What a mode does to a coordinate before that. Floats without a sign are in the order of their bits.
#[hdl_fn]
fn wrap(coordinate: Word, mode: Wrap, end: Word) -> Word {
    let mirrors = matches!(mode, Wrap::MirrorClamp | Wrap::MirrorEdge | Wrap::MirrorBorder);
    let mirrored = if mirrors { coordinate.replace_bit(31, false) } else { coordinate };
    if !matches!(mode, Wrap::Clamp | Wrap::MirrorClamp) || mirrored <= end {
        mirrored
    } else if mirrored > INFINITY {
        // It is negative, or NaN.
        0.into()
    } else {
        end
    }
}
