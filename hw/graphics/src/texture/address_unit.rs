//! From one lane's coordinates to the texels around them.

use tesla_hdl::prelude::*;
use tesla_memory::link::SectorAddress;

use super::axis::{Axis, Ruler};
use super::records::Footprint;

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
pub struct Frame {
    /// Along each axis, for floats.
    pub rulers: Array<Ruler, 3>,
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
    pub frame: Signal<In, Frame>,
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
    column: Signal<Local, Maybe<Bits<27>>>,
    rows: [Multiplier<16, 15, 27>; 2],
    planes: [Multiplier<16, 27, 27>; 2],
    found: Signal<Local, Footprint>,
}

impl Logic for AddressUnit {
    #[hdl_gen]
    fn update(&mut self) {
        for axis in 0..3 {
            self.axes[axis].coordinate.next = self.point.val().coordinates[axis];
            self.axes[axis].ruler.next = self.frame.val().rulers[axis];
            self.axes[axis].enter.next = self.enter.val();
            self.axes[axis].advance.next = self.advance.val();
        }
        if self.enter.val() {
            self.first.d.next.reads = self.point.val().active
                && !(self.frame.val().last_index.valid
                    && self.point.val().coordinates[0]
                        > bit_cast::<32, 27>(self.frame.val().last_index.data));
            self.first.d.next.index.valid = self.frame.val().last_index.valid;
            self.first.d.next.index.data = self.point.val().coordinates[0].get_bits::<27>(0);
        }
        if self.advance.val() {
            self.second.d.next = self.first.q.val();
        }

        self.column.next = self.second.q.val().index;
        if !self.column.val().valid {
            self.column.next.valid = (self.axes[0].span.val()).near.valid;
            self.column.next.data = bit_cast::<27, 16>((self.axes[0].span.val()).near.data);
        }
        self.found.next.x.near.valid = self.second.q.val().reads && self.column.val().valid;
        self.found.next.x.near.data =
            bit_cast::<32, 27>(self.column.val().data) << self.strides.val().texel_shift;
        self.found.next.x.far.valid =
            self.second.q.val().reads && (self.axes[0].span.val()).far.valid;
        self.found.next.x.far.data = bit_cast::<32, 16>((self.axes[0].span.val()).far.data)
            << self.strides.val().texel_shift;
        self.found.next.x.weight = (self.axes[0].span.val()).weight;

        self.rows[0].a.next = (self.axes[1].span.val()).near.data;
        self.rows[1].a.next = (self.axes[1].span.val()).far.data;
        self.planes[0].a.next = (self.axes[2].span.val()).near.data;
        self.planes[1].a.next = (self.axes[2].span.val()).far.data;
        for end in 0..2 {
            self.rows[end].b.next = self.strides.val().row;
            self.planes[end].b.next = self.strides.val().plane;
        }
        self.found.next.y.near.valid = (self.axes[1].span.val()).near.valid;
        self.found.next.y.near.data = self.rows[0].product.val();
        self.found.next.y.far.valid = (self.axes[1].span.val()).far.valid;
        self.found.next.y.far.data = self.rows[1].product.val();
        self.found.next.y.weight = (self.axes[1].span.val()).weight;
        self.found.next.z.near.valid = (self.axes[2].span.val()).near.valid;
        self.found.next.z.near.data = self.planes[0].product.val();
        self.found.next.z.far.valid = (self.axes[2].span.val()).far.valid;
        self.found.next.z.far.data = self.planes[1].product.val();
        self.found.next.z.weight = (self.axes[2].span.val()).weight;
        self.footprint.next = self.found.val();
    }
}
