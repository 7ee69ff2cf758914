//! The special registers: thread, block and clock.

use tesla_hdl::prelude::*;
use tesla_memory::link::SmIndex;
use tesla_vocabulary::Special;

use super::types::{Beat, BlockIndex, LANE_BITS, LANES, Launch, Row, WarpIndex, WarpResources};

/// A quarter of a warp's special register.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct SpecialQuery {
    /// The register.
    pub register: Special,
    /// The warp's slot.
    pub warp: WarpIndex,
    /// Its block and rank.
    pub resources: WarpResources,
    /// The quarter.
    pub beat: Beat,
}

/// A block that has been given a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct NewBlock {
    /// The slot.
    pub slot: BlockIndex,
    /// Its x in the low half, its y in the high.
    pub id: Word,
}

/// Answers `s2r`, a row in one clock.
///
/// Thread indices would take two divisions. But all blocks of a launch have one shape, so when it
/// begins a counter walks through a block, one thread a clock, and writes them into a table.
#[derive(LogicBlock, Part)]
pub struct SpecialRegisters {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// The SM's place in the chip.
    pub index: Signal<In, SmIndex>,
    /// The launch registers.
    pub launch: Signal<In, Launch>,
    /// A launch begins.
    pub starts: Signal<In, bool>,
    /// The threads in a block, once the table is complete.
    pub threads: Signal<Out, Maybe<Bits<10>>>,
    /// A block begins.
    pub new_block: Signal<In, Maybe<NewBlock>>,
    /// The SM holds a block, so its clock register counts.
    pub running: Signal<In, bool>,
    /// What to read.
    pub query: Signal<In, Maybe<SpecialQuery>>,
    /// The answer.
    pub row: Signal<Out, Row>,

    thread_ids: [Ram<Shader, ThreadId, 6>; LANES],
    walking: Reg<Shader, bool>,
    walked: Reg<Shader, Bits<10>>,
    position: Reg<Shader, ThreadId>,
    block_ids: Ram<Shader, Word, 3>,
    clocks: Counter<Shader, 1>,
    /// The clock as of a warp's first beat, so that all its threads read the same.
    sampled: Reg<Shader, Word>,
    asked: Delay<Shader, SpecialQuery>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct ThreadId {
    x: Bits<10>,
    y: Bits<10>,
    z: Bits<10>,
}

impl SpecialRegisters {
    /// The registers, before any launch.
    pub fn new() -> Self {
        Self { asked: Delay::new(1), ..Self::default() }
    }
}

#[hdl_fn]
impl SpecialRegisters {
    /// Takes the walk through the block one thread further.
    fn walk(&mut self) {
        let (launch, ThreadId { x, y, z }) = (self.launch.val(), self.position.q());
        let (row_ends, layer_ends) = (x + 1 >= launch.block_x, y + 1 >= launch.block_y);
        self.walked.set(self.walked.q() + 1);
        self.position.set(match (row_ends, layer_ends) {
            (false, _) => ThreadId { x: x + 1, y, z },
            (true, false) => ThreadId { x: 0.into(), y: y + 1, z },
            (true, true) => ThreadId { x: 0.into(), y: 0.into(), z: z + 1 },
        });
        // No shape that the host may write keeps the walk going past the table's end.
        if (row_ends && layer_ends && z + 1 >= launch.block_z) || self.walked.q() == 511 {
            self.walking.set(false);
        }
    }

    /// The value of a register that is the same in all of a warp's threads.
    fn uniform(&self, asked: SpecialQuery) -> Word {
        let launch = self.launch.val();
        match asked.register {
            Special::BlockSizeX => launch.block_x.resize(),
            Special::BlockSizeY => launch.block_y.resize(),
            Special::BlockSizeZ => launch.block_z.resize(),
            Special::BlockX => self.block_ids.data() & 0xffff,
            Special::BlockY => self.block_ids.data() >> 16,
            Special::GridX => launch.grid_x.resize(),
            Special::GridY => launch.grid_y.resize(),
            Special::Warp => asked.warp.resize(),
            Special::Sm => self.index.val().resize(),
            _ => self.sampled.q(),
        }
    }
}

impl Logic for SpecialRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        let (walking, walked) = (self.walking.q(), self.walked.q());
        if self.starts.val() {
            self.walking.set(true);
            self.walked.set(0.into());
            self.position.set(ThreadId::default());
        } else if walking {
            self.walk();
        }
        self.threads.next = Maybe::new(!walking, walked);

        let (block, query) = (self.new_block.val(), self.query.val());
        self.block_ids.write(block.valid, block.data.slot, block.data.id);
        self.block_ids.read(query.valid, query.data.resources.block);
        self.clocks.clear.next = self.starts.val();
        self.clocks.amount.next = self.running.val().into();
        if query.valid && query.data.beat == 0 {
            self.sampled.set(self.clocks.total.val());
        }

        let asked = self.asked.delay(query).data;
        let uniform = self.uniform(asked);
        for (lane, ids) in self.thread_ids.iter_mut().enumerate() {
            let number = lane.to_bits::<LANE_BITS>();
            let walked_here = walking && walked.resize() == number;
            ids.write(walked_here, walked.get_bits(LANE_BITS), self.position.q());
            ids.read(query.valid && !walking, concat(query.data.resources.rank, query.data.beat));
            self.row.next[lane] = match asked.register {
                Special::ThreadX => ids.data().x.resize(),
                Special::ThreadY => ids.data().y.resize(),
                Special::ThreadZ => ids.data().z.resize(),
                Special::Lane => concat(asked.beat, number),
                _ => uniform,
            };
        }
    }
}
