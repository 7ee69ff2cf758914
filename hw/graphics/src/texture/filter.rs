//! The filter unit.

use tesla_hdl::prelude::*;
use tesla_lanes::arith::{Class, Normalise, Raw, Round};
use tesla_vocabulary::Rounding;

use super::number::{Blend, Decode, Number};
use super::records::{CORNERS, Filtering, Format, Quad, Storage};

/// The clocks from a step's texels to its result.
pub const LATENCY: usize = 4;
/// Doubling a period of 7 bits this often fills a word.
const DOUBLINGS: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Rows {
    near: Number,
    far: Number,
    y: Bits<8>,
    z: Bits<8>,
    filtering: Filtering,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Plane {
    number: Number,
    z: Bits<8>,
    filtering: Filtering,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Formatted<T: Wire> {
    value: T,
    format: Format,
}

/// A filter unit: one channel of a bilinear sample a clock, in any format, or of a trilinear one in
/// two. Its stages blend along x, y and z, normalise and round. Latency 4; it never stalls.
#[derive(LogicBlock, Part)]
pub struct FilterUnit {
    /// The core clock.
    pub clock: Signal<In, Clk<Core>>,
    /// What to do.
    pub filtering: Signal<In, Maybe<Filtering>>,
    /// The texels and their weights.
    pub texels: Signal<In, Quad<Word>>,
    /// The result of the step of four clocks ago, unless that was a volume's near plane.
    pub result: Signal<Out, Word>,

    decode: [Decode; CORNERS],
    along_x: [Blend; 2],
    rows: Delay<Core, Rows>,
    along_y: Blend,
    plane: Delay<Core, Plane>,
    /// The plane before, for a volume.
    front: Reg<Core, Number>,
    along_z: Blend,
    sample: Delay<Core, Formatted<Number>>,
    number: Signal<Local, Number>,
    normalise: Normalise,
    normal: Delay<Core, Formatted<Raw>>,
    finish: Finish,
}

impl FilterUnit {
    /// An empty pipeline.
    pub fn new() -> Self {
        Self {
            rows: Delay::new(1),
            plane: Delay::new(1),
            sample: Delay::new(1),
            normalise: Normalise::new(),
            normal: Delay::new(1),
            ..Self::default()
        }
    }
}

impl Logic for FilterUnit {
    #[hdl_gen]
    fn update(&mut self) {
        for corner in 0..CORNERS {
            self.decode[corner].texel.next = self.texels.val().corners[corner];
            self.decode[corner].format.next = self.filtering.val().data.format;
        }
        for y in 0..2 {
            self.along_x[y].near.next = self.decode[2 * y].number.val();
            self.along_x[y].far.next = self.decode[2 * y + 1].number.val();
            self.along_x[y].weight.next = self.texels.val().weights.x;
        }
        self.rows.d.next.valid = self.filtering.val().valid;
        self.rows.d.next.data.near = self.along_x[0].blend.val();
        self.rows.d.next.data.far = self.along_x[1].blend.val();
        self.rows.d.next.data.y = self.texels.val().weights.y;
        self.rows.d.next.data.z = self.texels.val().weights.z;
        self.rows.d.next.data.filtering = self.filtering.val().data;

        self.along_y.near.next = self.rows.q.val().data.near;
        self.along_y.far.next = self.rows.q.val().data.far;
        self.along_y.weight.next = self.rows.q.val().data.y;
        self.plane.d.next.valid = self.rows.q.val().valid;
        self.plane.d.next.data.number = self.along_y.blend.val();
        self.plane.d.next.data.z = self.rows.q.val().data.z;
        self.plane.d.next.data.filtering = self.rows.q.val().data.filtering;

        if self.plane.q.val().data.filtering.front {
            self.front.d.next = self.plane.q.val().data.number;
        }
        self.along_z.near.next = self.plane.q.val().data.number;
        if self.plane.q.val().data.filtering.back {
            self.along_z.near.next = self.front.q.val();
        }
        self.along_z.far.next = self.plane.q.val().data.number;
        self.along_z.weight.next = self.plane.q.val().data.z;
        self.sample.d.next.valid = self.plane.q.val().valid;
        self.sample.d.next.data.value = self.along_z.blend.val();
        self.sample.d.next.data.format = self.plane.q.val().data.filtering.format;

        // Bits that are passed on go through as a significand, shifted by nothing.
        self.number.next = self.sample.q.val().data.value;
        self.normalise.by.next.valid = !self.sample.q.val().data.format.real;
        self.normalise.by.next.data = 0.into();
        self.normalise.raw.next.sign = self.number.val().mantissa.get_bit(31);
        self.normalise.raw.next.significand = self.number.val().mantissa;
        if self.sample.q.val().data.format.real && self.number.val().mantissa.get_bit(31) {
            self.normalise.raw.next.significand = !self.number.val().mantissa + 1;
        }
        self.normalise.raw.next.exponent = bit_cast::<10, 8>(self.number.val().exponent) + 258;
        self.normalise.raw.next.class = Class::Finite;
        if self.number.val().plus_infinity && self.number.val().minus_infinity {
            self.normalise.raw.next.class = Class::Nan;
        } else if self.number.val().plus_infinity || self.number.val().minus_infinity {
            self.normalise.raw.next.class = Class::Infinite;
            self.normalise.raw.next.sign = self.number.val().minus_infinity;
        }
        self.normal.d.next.valid = self.sample.q.val().valid;
        self.normal.d.next.data.value = self.normalise.normal.val();
        self.normal.d.next.data.format = self.sample.q.val().data.format;

        self.finish.normal.next = self.normal.q.val().data.value;
        self.finish.format.next = self.normal.q.val().data.format;
        self.result.next = self.finish.word.val();
    }
}

/// Scales an integer so that the greatest is 1, and rounds. Combinational.
#[derive(LogicBlock, Part)]
#[part(role = Role::Inline)]
struct Finish {
    normal: Signal<In, Raw>,
    format: Signal<In, Format>,
    word: Signal<Out, Word>,

    /// The integer's bits without its sign, doubled in each round.
    period: Signal<Local, Bits<7>>,
    repeated: Signal<Local, Word>,
    round: Round,
}

impl Logic for Finish {
    #[hdl_gen]
    fn update(&mut self) {
        // v / 255 is 0.vvvv... in base 256.
        self.period.next = 8.into();
        if self.format.val().storage == Storage::Short {
            self.period.next = 16.into();
        }
        if self.format.val().signed {
            self.period.next = self.period.val() - 1;
        }
        self.repeated.next = self.normal.val().significand >> 1;
        for doubling in 0..DOUBLINGS {
            self.repeated.next = self.repeated.val()
                + (self.repeated.val() >> (self.period.val() << doubling.to_bits::<2>()));
        }

        self.round.normal.next = self.normal.val();
        if self.format.val().storage == Storage::Byte || self.format.val().storage == Storage::Short
        {
            self.round.normal.next.significand = (self.repeated.val() << 1) | 1;
            if self.repeated.val().get_bit(31) {
                self.round.normal.next.significand = self.repeated.val() | 1;
                self.round.normal.next.exponent = self.normal.val().exponent + 1;
            }
        }
        self.round.rounding.next = Rounding::Nearest;
        self.round.saturate.next = false;
        self.word.next = self.normal.val().significand;
        if self.format.val().real {
            self.word.next = self.round.word.val();
        }
    }
}
