//! The special registers: thread, block and clock.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_THREADS;
use tesla_memory::link::SmIndex;
use tesla_vocabulary::Special;

use super::types::{
    BLOCK_BITS, Beat, BlockIndex, LANE_BITS, LANES, Launch, Row, ThreadCount, WarpIndex,
    WarpResources, bits_for,
};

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

/// A block's place in its grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct BlockId {
    /// Its x.
    pub x: Bits<16>,
    /// Its y.
    pub y: Bits<16>,
    /// Its z: 0 on a chip without `grid_depth`.
    pub z: Bits<16>,
}

/// A block that has been given a slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct NewBlock {
    /// The slot.
    pub slot: BlockIndex,
    /// The block.
    pub id: BlockId,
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
    pub threads: Signal<Out, Maybe<ThreadCount>>,
    /// A block begins.
    pub new_block: Signal<In, Maybe<NewBlock>>,
    /// The SM holds a block, so its clock register counts.
    pub running: Signal<In, bool>,
    /// What to read.
    pub query: Signal<In, Maybe<SpecialQuery>>,
    /// The answer.
    pub row: Signal<Out, Row>,

    block_threads: usize,
    has_depth: bool,
    thread_ids: [Ram<Shader, ThreadId, { bits_for(MAX_THREADS / LANES) }>; LANES],
    walking: Reg<Shader, bool>,
    walked: Reg<Shader, ThreadCount>,
    position: Reg<Shader, ThreadId>,
    block_ids: Ram<Shader, BlockId, BLOCK_BITS>,
    clocks: Counter<Shader, 1>,
    /// The clock as of a warp's first beat, so that all its threads read the same.
    sampled: Reg<Shader, Word>,
    asked: Delay<Shader, SpecialQuery>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct ThreadId {
    x: Coordinate,
    y: Coordinate,
    z: Coordinate,
}

type Coordinate = Bits<{ bits_for(MAX_THREADS) }>;

impl SpecialRegisters {
    /// The registers, before any launch.
    pub fn new(config: &Config) -> Self {
        let block_threads = config.block_threads;
        let thread_ids = std::array::from_fn(|_| Ram::new(block_threads / LANES));
        let block_ids = Ram::new(config.block_slots());
        Self {
            block_threads,
            has_depth: config.grid_depth,
            thread_ids,
            block_ids,
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl SpecialRegisters {
    /// Keeps only the bits that the chip's largest block needs.
    fn trim(&self, count: ThreadCount) -> ThreadCount {
        count & (2 * self.block_threads as u64 - 1)
    }

    /// Takes the walk through the block one thread further.
    fn walk(&mut self) {
        let (launch, ThreadId { x, y, z }) = (self.launch.val(), self.position.q());
        let row_ends = self.trim(x.resize() + 1) >= self.trim(launch.block_x);
        let layer_ends = self.trim(y.resize() + 1) >= self.trim(launch.block_y);
        self.walked.set(self.trim(self.walked.q() + 1));
        self.position.set(match (row_ends, layer_ends) {
            (false, _) => ThreadId { x: x + 1, y, z },
            (true, false) => ThreadId { x: 0.into(), y: y + 1, z },
            (true, true) => ThreadId { x: 0.into(), y: 0.into(), z: z + 1 },
        });
        // No shape that the host may write keeps the walk going past the table's end.
        let table_ends = self.walked.q() == self.block_threads as u64 - 1;
        let block_ends = row_ends && layer_ends && z + 1 >= launch.block_z;
        self.walking.set(!block_ends && !table_ends);
    }

    /// The value of a register that is the same in all of a warp's threads.
    fn uniform(&self, asked: SpecialQuery) -> Word {
        let launch = self.launch.val();
        match asked.register {
            Special::BlockSizeX => self.trim(launch.block_x).resize(),
            Special::BlockSizeY => self.trim(launch.block_y).resize(),
            Special::BlockSizeZ => launch.block_z.resize(),
            Special::BlockX => self.block_ids.data().x.resize(),
            Special::BlockY => self.block_ids.data().y.resize(),
            Special::BlockZ if self.has_depth => self.block_ids.data().z.resize(),
            Special::GridX => launch.grid_x.resize(),
            Special::GridY => launch.grid_y.resize(),
            Special::GridZ if self.has_depth => launch.grid_z.resize(),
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
