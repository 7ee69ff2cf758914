//! The filter unit.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Class, Raw, negate_if, normalise_or_shift, round};
use tesla_vocabulary::Rounding;

use super::number::{Number, blend, decode, from_fraction};
use super::records::{Filtering, Format, Quad, Storage};
use super::sampling::LevelBlender;

/// The clocks from a step's texels to its result.
pub const LATENCY: usize = 4;
/// Doubling a period of 7 bits this often fills a word.
const DOUBLINGS: u64 = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Rows {
    near: Number,
    far: Number,
    y: Bits<8>,
    z: Bits<8>,
    level: Bits<8>,
    filtering: Filtering,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Plane {
    number: Number,
    z: Bits<8>,
    level: Bits<8>,
    filtering: Filtering,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Level {
    number: Number,
    level: Bits<8>,
    filtering: Filtering,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Normal {
    raw: Raw,
    format: Format,
    sampled: bool,
}

/// A filter unit: one channel of a bilinear sample a clock, in any format, or of a trilinear one in
/// two. Its stages blend along x, y and z, blend levels and normalise, and round. Latency 4; it never
/// stalls.
#[derive(LogicBlock, Part)]
pub struct FilterUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What to do.
    pub filtering: Signal<In, Maybe<Filtering>>,
    /// The texels and their weights.
    pub texels: Signal<In, Quad<Word>>,
    /// The result of the step of four clocks ago, unless that was a volume's near plane or a finer level.
    pub result: Signal<Out, Word>,

    rows: Delay<Core, Rows>,
    plane: Delay<Core, Plane>,
    /// The plane before, for a volume.
    front: Reg<Core, Number>,
    level: Delay<Core, Level>,
    blender: Option<LevelBlender>,
    normal: Delay<Core, Normal>,
}

impl FilterUnit {
    /// With `graphics` it also filters samples.
    pub fn new(graphics: bool) -> Self {
        Self { blender: graphics.then(LevelBlender::default), ..Self::default() }
    }
}

impl Logic for FilterUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let rows = self.rows.delay(self.filtering.val().map(|it| along_x(it, self.texels.val())));
        let plane = self.plane.delay(rows.map(along_y));
        if plane.data.filtering.front {
            self.front.set(plane.data.number);
        }
        let level = self.level.delay(plane.map(|it| along_z(it, self.front.q())));
        let mut number = level.data.number;
        if let Some(blender) = &mut self.blender {
            blender.filtering.next = level.map(|it| it.filtering);
            blender.number.next = level.data.number;
            blender.weight.next = level.data.level;
            number = blender.blended.val();
        }
        let normal = self.normal.delay(level.map(|it| normalise(number, it.filtering)));
        self.result.next = finish(normal.data);
    }
}

#[hdl_fn]
fn along_x(filtering: Filtering, texels: Quad<Word>) -> Rows {
    let corners = texels.corners.map(|texel| {
        if filtering.sampled { from_fraction(texel) } else { decode(texel, filtering.format) }
    });
    let near = blend(corners[0], corners[1], texels.weights.x);
    let far = blend(corners[2], corners[3], texels.weights.x);
    let (y, z, level) = (texels.weights.y, texels.weights.z, texels.sample.level_weight);
    Rows { near, far, y, z, level, filtering }
}

#[hdl_fn]
fn along_y(rows: Rows) -> Plane {
    let Rows { near, far, y, z, level, filtering } = rows;
    Plane { number: blend(near, far, y), z, level, filtering }
}

#[hdl_fn]
fn along_z(plane: Plane, front: Number) -> Level {
    let near = if plane.filtering.back { front } else { plane.number };
    Level {
        number: blend(near, plane.number, plane.z),
        level: plane.level,
        filtering: plane.filtering,
    }
}

/// Bits that are passed on go through as a significand, shifted by nothing.
#[hdl_fn]
fn normalise(number: Number, filtering: Filtering) -> Normal {
    let Filtering { format, sampled, .. } = filtering;
    let negative = number.mantissa.get_bit(31);
    let (class, sign) = match (number.plus_infinity, number.minus_infinity) {
        (false, false) => (Class::Finite, negative),
        (true, true) => (Class::Nan, negative),
        _ => (Class::Infinite, number.minus_infinity),
    };
    let significand = negate_if(format.real && negative, number.mantissa);
    let raw = Raw { significand, exponent: number.exponent.resize::<10>() + 258, sign, class };
    Normal { raw: normalise_or_shift(raw, Maybe::new(!format.real, bits::<5>(0))), format, sampled }
}

/// Scales an integer so that the greatest is 1, and rounds.
#[hdl_fn]
fn finish(result: Normal) -> Word {
    let Normal { raw: normal, format, sampled } = result;
    let size: Bits<7> = match format.storage {
        _ if sampled => 24.into(),
        Storage::Short => 16.into(),
        _ => 8.into(),
    };
    /// The integer's bits without its sign.
    let period = if format.signed { size - 1 } else { size };
    // v / 255 is 0.vvvv... in base 256.
    let mut repeated = normal.significand >> 1;
    for doubling in 0..DOUBLINGS {
        repeated = repeated + (repeated >> (period << doubling));
    }
    let scaled = if !matches!(format.storage, Storage::Byte | Storage::Short) {
        normal
    } else if repeated.get_bit(31) {
        Raw { significand: repeated | 1, exponent: normal.exponent + 1, ..normal }
    } else {
        Raw { significand: (repeated << 1) | 1, ..normal }
    };
    if format.real { round(scaled, Rounding::Nearest, false) } else { normal.significand }
}
