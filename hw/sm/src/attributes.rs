//! The way from a batch's records to the SFUs.

use tesla_hdl::prelude::*;
use tesla_lanes::sfu::{PLANE_LATENCY, PlaneEquation, PlaneQuery};
use tesla_memory::batch::{Layout, QuadOffset};

use super::types::{BEATS, BLOCK_BITS, Beat, BlockIndex, LANES, LaneMask, Row, WarpResources};

/// The clocks from a query to its planes' values.
pub const LATENCY: usize = 3 + PLANE_LATENCY;
/// The quads in a beat.
const QUADS: usize = LANES / 4;

/// What the SFUs need of the rest of the SM in a draw, as they see it.
#[bundle(AttributeSocket)]
pub struct AttributePort {
    /// The launch is a draw. It changes only while they are idle.
    pub drawing: Signal<In, bool>,
    /// A batch that is about to start,
    pub layout: Signal<In, Maybe<Layout>>,
    /// and its slot.
    pub slot: Signal<In, BlockIndex>,
    /// A read of shared memory, which is never refused.
    pub read: Signal<Out, Maybe<RecordRead>>,
    /// Its words, one clock later.
    pub words: Signal<In, Row>,
}

/// A word of shared memory for each of some lanes. Different words are in different banks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct RecordRead {
    /// The lanes.
    pub lanes: LaneMask,
    /// Each one's word.
    pub words: Array<Bits<14>, LANES>,
}

/// One beat of an `lda` or an `ipa`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct AttributeQuery {
    /// It is an `ipa`.
    pub interpolates: bool,
    /// The word of the record.
    pub word: Bits<9>,
    /// The warp's slot and shared memory.
    pub resources: WarpResources,
    /// The quarter of the warp.
    pub beat: Beat,
    /// The lanes that take part.
    pub lanes: LaneMask,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Located {
    interpolates: bool,
    quads: Array<QuadOffset, QUADS>,
}

/// Reads the records of eight threads a clock, and evaluates the planes of their two quads.
///
/// No read has a bank conflict: vertices' records are an odd number of words apart, and those of
/// neighbouring quads are the same, or an odd number of sectors apart.
#[derive(LogicBlock, Part)]
pub struct AttributeUnit {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The rest of the SM.
    pub port: AttributePort,
    /// What to read.
    pub query: Signal<In, Maybe<AttributeQuery>>,
    /// For an `ipa`, each lane's value of the plane, [`LATENCY`] clocks later.
    pub values: Signal<Out, Row>,
    /// For an `lda`, each lane's word, from 5 clocks later. There is room for 16 rows.
    pub loaded: Sender<Row>,

    layouts: Ram<Shader, Layout, BLOCK_BITS>,
    asked: Delay<Shader, AttributeQuery>,
    reading: Delay<Shader, RecordRead>,
    #[part(default = Delay::new(2))]
    located: Delay<Shader, Located>,
    planes: [PlaneEquation; QUADS],
    #[part(default = Fifo::new(16))]
    rows: Fifo<Shader, Row>,
}

impl Logic for AttributeUnit {
    #[hdl_gen]
    fn update(&mut self) {
        let (new, query) = (self.port.layout.val(), self.query.val());
        self.layouts.write(new.valid, self.port.slot.val(), new.data);
        self.layouts.read(query.valid, query.data.resources.block);

        // Clock 1: find the words. Clock 2: ask for them.
        let (asked, layout) = (self.asked.delay(query), self.layouts.data());
        let beats: Array<Array<QuadOffset, QUADS>, BEATS> = layout.quads.cast();
        let quads = beats[asked.data.beat.index()];
        self.port.read.next = self.reading.delay(asked.map(|it| locate(it, layout, quads)));

        // Clock 3: they arrive.
        let located = asked.map(|it| Located { interpolates: it.interpolates, quads });
        let Maybe { valid, data: Located { interpolates, quads } } = self.located.delay(located);
        let words = self.port.words.val();
        for (q, equation) in self.planes.iter_mut().enumerate() {
            let plane = Array::from_fn(|term| words[4 * q + term]);
            let query = PlaneQuery { plane, dx: quads[q].dx, dy: quads[q].dy };
            equation.query.next = Maybe::new(valid && interpolates, query);
        }
        self.values.next = Row::from_fn(|lane| self.planes[lane / 4].values.val().data[lane % 4]);
        self.rows.push.offer(valid && !interpolates, words);
        assert!(!valid || self.rows.push.ready.val(), "there is room for a loaded row");
        connect(&mut self.rows.pop, &mut self.loaded);
    }
}

/// The word that each lane reads. For a plane, a quad's first three lanes read its three terms.
#[hdl_fn]
fn locate(query: AttributeQuery, layout: Layout, quads: Array<QuadOffset, QUADS>) -> RecordRead {
    let AttributeQuery { interpolates, word, resources, beat, lanes } = query;
    let start: Bits<14> = (resources.shared.resize::<14>() << 2) + word.resize::<14>();
    let stride: Bits<14> = layout.stride.resize();
    /// The words from one lane of a quad to the next.
    let pitch: Bits<14> = match (interpolates, layout.pixels) {
        (true, _) => 1.into(),
        (false, true) => 0.into(),
        _ => stride,
    };
    let mut read = RecordRead { lanes, ..RecordRead::default() };
    for q in 0..QUADS {
        let first_thread: Bits<5> = concat(beat, (4 * q).to_bits::<3>());
        let record = if layout.pixels { quads[q].record.resize() } else { first_thread };
        let mut address = start + stride.times::<14>(record);
        for lane in 0..4_usize {
            read.words[4 * q + lane] = address;
            address = address + pitch;
            if interpolates {
                read.lanes.set_bit(4 * q + lane, lane < 3 && lanes.get_bits::<4>(4 * q).any());
            }
        }
    }
    read
}
