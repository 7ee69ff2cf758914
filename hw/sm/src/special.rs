//! The special registers: thread, block and clock.

use tesla_hdl::prelude::*;
use tesla_memory::link::SmIndex;
use tesla_vocabulary::Special;

use super::types::{Beat, BlockIndex, LANES, Launch, Row, WarpIndex, WarpResources};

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

    uniform: Signal<Local, Word>,
    id: Signal<Local, ThreadId>,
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

impl Logic for SpecialRegisters {
    #[hdl_gen]
    fn update(&mut self) {
        if self.starts.val() {
            self.walking.d.next = true;
            self.walked.d.next = 0.into();
            self.position.d.next.x = 0.into();
            self.position.d.next.y = 0.into();
            self.position.d.next.z = 0.into();
        } else if self.walking.q.val() {
            self.walked.d.next = self.walked.q.val() + 1;
            self.position.d.next.x = self.position.q.val().x + 1;
            if self.position.q.val().x + 1 >= self.launch.val().block_x {
                self.position.d.next.x = 0.into();
                self.position.d.next.y = self.position.q.val().y + 1;
                if self.position.q.val().y + 1 >= self.launch.val().block_y {
                    self.position.d.next.y = 0.into();
                    self.position.d.next.z = self.position.q.val().z + 1;
                    self.walking.d.next = self.position.q.val().z + 1 < self.launch.val().block_z;
                }
            }
            // No shape that the host may write keeps the walk going past the table's end.
            if self.walked.q.val() == 511 {
                self.walking.d.next = false;
            }
        }
        self.threads.next.valid = !self.walking.q.val();
        self.threads.next.data = self.walked.q.val();

        self.block_ids.write.next = self.new_block.val().valid;
        self.block_ids.write_address.next = self.new_block.val().data.slot;
        self.block_ids.write_data.next = self.new_block.val().data.id;
        self.block_ids.read.next = self.query.val().valid;
        self.block_ids.read_address.next = self.query.val().data.resources.block;

        self.clocks.clear.next = self.starts.val();
        self.clocks.amount.next = self.running.val().into();
        if self.query.val().valid && self.query.val().data.beat == 0 {
            self.sampled.d.next = self.clocks.total.val();
        }

        self.asked.d.next = self.query.val();
        match self.asked.q.val().data.register {
            Special::BlockSizeX => {
                self.uniform.next = bit_cast::<32, 10>(self.launch.val().block_x)
            }
            Special::BlockSizeY => {
                self.uniform.next = bit_cast::<32, 10>(self.launch.val().block_y)
            }
            Special::BlockSizeZ => {
                self.uniform.next = bit_cast::<32, 10>(self.launch.val().block_z)
            }
            Special::BlockX => self.uniform.next = self.block_ids.read_data.val() & 0xffff,
            Special::BlockY => self.uniform.next = self.block_ids.read_data.val() >> 16,
            Special::GridX => self.uniform.next = bit_cast::<32, 16>(self.launch.val().grid_x),
            Special::GridY => self.uniform.next = bit_cast::<32, 16>(self.launch.val().grid_y),
            Special::Warp => self.uniform.next = bit_cast::<32, 5>(self.asked.q.val().data.warp),
            Special::Sm => self.uniform.next = bit_cast::<32, 8>(self.index.val()),
            _ => self.uniform.next = self.sampled.q.val(),
        }
        for lane in 0..LANES {
            self.thread_ids[lane].write.next =
                self.walking.q.val() && self.walked.q.val().get_bits::<3>(0) == lane.to_bits::<3>();
            self.thread_ids[lane].write_address.next = self.walked.q.val().get_bits::<6>(3);
            self.thread_ids[lane].write_data.next = self.position.q.val();
            self.thread_ids[lane].read.next = self.query.val().valid && !self.walking.q.val();
            self.thread_ids[lane].read_address.next =
                (bit_cast::<6, 4>(self.query.val().data.resources.rank) << 2)
                    | bit_cast::<6, 2>(self.query.val().data.beat);

            self.id.next = self.thread_ids[lane].read_data.val();
            match self.asked.q.val().data.register {
                Special::ThreadX => self.row.next[lane] = bit_cast::<32, 10>(self.id.val().x),
                Special::ThreadY => self.row.next[lane] = bit_cast::<32, 10>(self.id.val().y),
                Special::ThreadZ => self.row.next[lane] = bit_cast::<32, 10>(self.id.val().z),
                Special::Lane => {
                    self.row.next[lane] = (bit_cast::<32, 2>(self.asked.q.val().data.beat) << 3)
                        | lane.to_bits::<32>();
                }
                _ => self.row.next[lane] = self.uniform.val(),
            }
        }
    }
}
