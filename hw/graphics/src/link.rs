//! What travels between the stages of the graphics pipeline. All of it is in the core domain.

use tesla_hdl::prelude::*;
use tesla_memory::batch::SlotCount;

/// A vertex's lane in its batch.
pub type Lane = Bits<5>;
/// A pixel's x or y.
pub type Coordinate = Bits<13>;

/// One attribute of one vertex, on its way to a TPC. A batch's come attribute by attribute, each for all
/// its vertices. With no attributes a batch is a single message, whose words are not used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct VertexInput {
    /// The vertex.
    pub lane: Lane,
    /// The attribute.
    pub attribute: Bits<4>,
    /// Its four words.
    pub words: Array<Word, 4>,
    /// It ends the batch, and so `lane` is the batch's last.
    pub last: bool,
}

/// One word of the output of eight vertices, on its way back. A batch's come in any order: every word
/// below `outputs`, for every eight lanes that have a vertex.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct VertexOutput {
    /// The word.
    pub word: Bits<7>,
    /// Which eight lanes.
    pub beat: Bits<2>,
    /// Each one's value.
    pub row: Array<Word, 8>,
    /// It ends the batch.
    pub last: bool,
}

/// The kinds of [`Primitive`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum Shape {
    /// One vertex.
    #[default]
    Point,
    /// Two.
    Line,
    /// Three.
    Triangle,
}

/// A primitive of a batch of vertices. Every batch has at least one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Primitive {
    /// Its kind.
    pub shape: Shape,
    /// Its vertices. A point or a line repeats its last.
    pub lanes: Array<Lane, 3>,
    /// Which of the three gives flat values.
    pub provoking: Bits<2>,
    /// It is a line that starts the stipple pattern again.
    pub restarts: bool,
    /// It ends the batch.
    pub last: bool,
}

/// The depth at a primitive's origin, and its slopes: see [`tesla_isa::graphics::shading`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct DepthPlane {
    /// At the origin.
    pub c: Bits<48>,
    /// For each pixel in x.
    pub a: Bits<48>,
    /// For each pixel in y.
    pub b: Bits<48>,
}

/// What the pixels of a primitive share, beside its record.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Header {
    /// Its origin's x, which is even.
    pub x: Coordinate,
    /// Its origin's y, which is even.
    pub y: Coordinate,
    /// It is a back face.
    pub back: bool,
    /// Its depth.
    pub depth: DepthPlane,
}

/// Up to 8×4 pixels of a primitive, at least one of them covered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Stamp {
    /// The least x: a multiple of 8.
    pub x: Coordinate,
    /// The least y: a multiple of 4.
    pub y: Coordinate,
    /// The covered pixels of each of its two rows of four quads, x first.
    pub coverage: Array<Bits<4>, 8>,
}

/// The kinds of [`PixelWork`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub enum WorkKind {
    /// A [`Header`]. A primitive begins.
    #[default]
    Header,
    /// The next sector of its record, with two planes.
    Planes,
    /// A [`Stamp`].
    Stamp,
}

/// What the pixel distributor sends a TPC. Before a primitive's first stamp there, the TPC gets its header
/// and all its planes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct PixelWork {
    /// What it is.
    pub kind: WorkKind,
    /// That, in the low bits.
    pub payload: Array<Word, 8>,
}

/// What a TPC does in one clock, for the counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct TpcActivity {
    /// A batch of vertices starts.
    pub vertex_batch: bool,
    /// A batch of pixels starts.
    pub pixel_batch: bool,
    /// A quad is taken into a batch.
    pub quad: bool,
    /// Its SMs that hold a batch of vertices,
    pub vertex_sms: Bits<3>,
    /// and those that hold one of pixels.
    pub pixel_sms: Bits<3>,
    /// Its texture unit looks texels up.
    pub texture_lookup: bool,
}

/// All that the front of the pipeline and a TPC tell each other, from the front's side.
#[bundle(TpcPortMate)]
pub struct TpcPort {
    /// The bus of state registers.
    pub state: Signal<Out, Maybe<tesla_vocabulary::graphics::StateWrite>>,
    /// The batches that an SM can hold at once. It holds still throughout a draw.
    pub slots: Signal<Out, SlotCount>,
    /// Empties the texture cache. Only while the TPC is idle.
    pub sync: Signal<Out, bool>,
    /// Batches of vertices to shade.
    pub vertices: Sender<VertexInput>,
    /// Their outputs, in the same order.
    pub outputs: Receiver<VertexOutput>,
    /// Pixels to shade and draw.
    pub pixels: Sender<PixelWork>,
    /// The pixels that have passed all tests in this clock.
    pub passed: Signal<In, Bits<3>>,
    /// It holds no work, its SMs have no batch and no store in flight, and the ROPs have answered
    /// every request. It is low from the clock after one in which it takes anything.
    pub idle: Signal<In, bool>,
    /// What it does.
    pub activity: Signal<In, TpcActivity>,
}
