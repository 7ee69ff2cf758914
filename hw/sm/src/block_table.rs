//! The block table: what makes one block of warps that are in different cores.

use tesla_hdl::prelude::*;
use tesla_isa::Config;
use tesla_isa::config::MAX_CORES;
use tesla_vocabulary::Wait;

use crate::scheduler::Context;
use crate::types::{BlockMask, CoreIndex, NewWarp, WarpIndex, core_of_warp};

/// All that passes between the block table and a core, as the table sees it.
#[bundle(WarpSocket)]
pub struct WarpPort {
    /// Warps to start.
    pub start: Sender<NewWarp>,
    /// The blocks that have a warp in the core, or that `shut_elsewhere` names.
    pub occupied: Signal<In, BlockMask>,
    /// The blocks in which a warp of the core has yet to reach the barrier,
    pub shut: Signal<In, BlockMask>,
    /// and those in which another core's has, or one that has not started.
    pub shut_elsewhere: Signal<Out, BlockMask>,
    /// It is not the core's turn.
    pub yields: Signal<Out, bool>,
    /// A warp slot to show.
    pub inspect: Sender<WarpIndex>,
    /// What it waits for, one clock after it was taken.
    pub inspected_wait: Signal<In, Wait>,
    /// Its context, at the same time.
    pub inspected_context: Signal<In, Context>,
}

/// Deals warps out to the cores, keeps each block's barrier, and gives the cores their turns.
///
/// Neighbouring warp slots are in different cores. A block's barrier opens, in all cores at once, in
/// the clock in which none of its warps keeps it shut. A core uses what they share only in its turn,
/// so they never meet at a front end, at the barriers or at a shared pipe.
#[derive(LogicBlock, Part)]
pub struct BlockTable {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Warps to start.
    pub new_warps: Receiver<NewWarp>,
    /// The blocks whose barrier must stay shut, such as one that has more warps to come,
    pub kept_shut: Signal<In, BlockMask>,
    /// and all those in which it is shut.
    pub shut: Signal<Out, BlockMask>,
    /// The blocks that still have a warp, or will.
    pub occupied: Signal<Out, BlockMask>,
    /// A warp slot to show. It holds still until the answer.
    pub inspect: Receiver<WarpIndex>,
    /// What it waits for, one clock after it was taken.
    pub inspected_wait: Signal<Out, Wait>,
    /// Its context, at the same time.
    pub inspected_context: Signal<Out, Context>,
    /// The cores.
    pub cores: Vec<WarpPort>,

    /// If there are several turns, the core whose it is.
    turn: Option<Reg<Shader, CoreIndex>>,
    turns: usize,
}

impl BlockTable {
    /// The table of an SM of the configuration.
    pub fn new(config: &Config) -> Self {
        let cores = config.cores_per_sm;
        let turns = if config.sub_cores { MAX_CORES } else { cores };
        let turn = (turns > 1).then(Reg::default);
        Self { cores: repeat(cores, WarpPort::default), turn, turns, ..Self::default() }
    }

    /// The blocks whose barrier is kept shut from outside one core.
    #[hdl_fn]
    fn shut_outside(&self, core: usize) -> BlockMask {
        (0..self.cores.len()).fold(self.kept_shut.val(), |shut, other| {
            if other == core { shut } else { shut | self.cores[other].shut.val() }
        })
    }
}

impl Logic for BlockTable {
    #[hdl_gen]
    fn update(&mut self) {
        let count = self.cores.len();
        let occupied =
            self.cores.iter().fold(BlockMask::default(), |all, it| all | it.occupied.val());
        self.occupied.next = occupied;
        self.shut.next = self.shut_outside(0) | self.cores[0].shut.val();
        let mut favoured = CoreIndex::default();
        if let Some(turn) = &mut self.turn {
            favoured = turn.q();
            turn.set((favoured + occupied.any()) & (self.turns as u64 - 1));
        }

        let (new_warp, inspect) = (self.new_warps.offered(), self.inspect.offered());
        let (starts_in, shown) =
            (core_of_warp(new_warp.data.warp, count), core_of_warp(inspect.data, count));
        for c in 0..count {
            self.cores[c].shut_elsewhere.next = self.shut_outside(c);
            let core = &mut self.cores[c];
            core.yields.next = favoured != c as u64;
            core.start.offer(new_warp.valid && starts_in == c as u64, new_warp.data);
            if c == 0 || starts_in == c as u64 {
                self.new_warps.accept(core.start.ready.val());
            }
            core.inspect.offer(inspect.valid && shown == c as u64, inspect.data);
            if c == 0 || shown == c as u64 {
                self.inspect.accept(core.inspect.ready.val());
                self.inspected_wait.next = core.inspected_wait.val();
                self.inspected_context.next = core.inspected_context.val();
            }
        }
    }
}
