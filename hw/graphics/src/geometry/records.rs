//! What travels from the vertex buffer to set-up.

use tesla_hdl::prelude::*;
use tesla_isa::graphics::MAX_CLIP_DISTANCES;

use crate::link::Lane;

/// Where a [`ClipVertex`] has w,
pub const W: usize = 3;
/// its first clip distance,
pub const DISTANCES: usize = 4;
/// and its first weight.
pub const WEIGHTS: usize = DISTANCES + MAX_CLIP_DISTANCES;
/// The floats of a [`ClipVertex`].
pub const VALUES: usize = WEIGHTS + 2;
/// The bits after the point of a fixed weight.
pub const WEIGHT_POINT: u64 = 30;

/// A vertex's position, clip distances and weights.
pub type ClipVertex = Array<Word, VALUES>;
/// A vertex's shares of its primitive's second and third vertex.
pub type Weights = Array<Bits<31>, 2>;
/// A window coordinate, or the difference of two, in 256ths of a pixel and with a sign.
pub type Subpixels = Bits<26>;

/// What goes down the pipeline. The last three draw nothing, and only keep their place in the order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Kind {
    #[default]
    Point,
    Line,
    Triangle,
    /// A triangle whose depth slope sets the polygon offset.
    Slope,
    /// The stipple pattern starts again.
    Restart,
    /// The batch is over.
    End,
}

#[hdl_fn]
impl Kind {
    pub fn is_drawn(self) -> bool {
        matches!(self, Kind::Point | Kind::Line | Kind::Triangle)
    }
}

/// Where a primitive's outputs are in the vertex buffer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Source {
    pub lanes: Array<Lane, 3>,
    pub provoking: Bits<2>,
}

/// One word of the outputs of three vertices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Column {
    pub word: Bits<7>,
    pub lanes: Array<Lane, 3>,
}

/// A primitive, or a piece that clipping has left of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Piece<V: Wire> {
    pub kind: Kind,
    pub source: Source,
    /// A point or a line repeats its last.
    pub vertices: Array<V, 3>,
    /// The edge flags.
    pub flags: Bits<3>,
    /// The points' sizes, if an output gives them.
    pub sizes: Array<Word, 3>,
}

#[hdl_fn]
impl<V: Wire> Piece<V> {
    /// The same with other vertices.
    pub fn with_vertices<U: Wire>(self, vertices: Array<U, 3>) -> Piece<U> {
        let Piece { kind, source, flags, sizes, .. } = self;
        Piece { kind, source, vertices, flags, sizes }
    }
}

/// A vertex that needs no more clipping.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct InnerVertex {
    pub position: Array<Word, 4>,
    pub weights: Weights,
}

/// A place in the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Projected {
    /// x and y.
    pub at: Array<Subpixels, 2>,
    /// From 0 to 1, with 32 bits after the point.
    pub z: Bits<33>,
    pub inverse_w: Word,
}

/// A vertex in the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Corner {
    pub place: Projected,
    pub weights: Weights,
}

/// An item of an array, or the last if the index is past it.
#[hdl_fn]
pub fn pick<T: Wire, const N: usize, const S: usize>(items: Array<T, N>, index: Bits<S>) -> T {
    (0..N - 1).fold(items[N - 1], |other, i| if index == i as u64 { items[i] } else { other })
}
