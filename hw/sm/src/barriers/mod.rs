//! Named barriers: sixteen for each block, which count, and can wait for only some of its warps.

mod waiter;

use tesla_hdl::prelude::*;
use tesla_isa::config::{MAX_BLOCKS, MAX_THREADS};
use tesla_isa::{BARRIERS, Config, WARP_SIZE};

use waiter::{BarrierName, Waiter};

use crate::types::{
    BlockIndex, BlockMask, Mask, Rank, SlotIndex, SlotMask, ThreadCount, WarpIndex, bits_for,
    in_turn,
};

/// One of a block's barriers.
pub type BarrierIndex = Bits<{ bits_for(BARRIERS as usize) }>;
/// A number of warps, up to those of the largest block.
pub type WarpCount = Bits<{ bits_for(MAX_THREADS / WARP_SIZE + 1) }>;
/// For each of a block's barriers, the warps that have arrived since it last opened.
type Arrived = Array<Rank, { BARRIERS as usize }>;

/// A warp that reaches a barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Arrival {
    /// The warp.
    pub warp: WarpIndex,
    /// Its block's slot.
    pub block: BlockIndex,
    /// The barrier.
    pub number: BarrierIndex,
    /// The warps that open it, or 0 for all that have not finished.
    pub quorum: WarpCount,
    /// The warp waits there. With no quorum it must.
    pub waits: bool,
    /// Its threads that count.
    pub votes: Mask,
}

/// All that passes between the barriers and a core's scheduler, as the barriers see it.
#[bundle(BarrierSocket)]
pub struct BarrierPort {
    /// One of the core's warps arrives. No two cores have one in the same clock.
    pub arrival: Signal<In, Maybe<Arrival>>,
    /// The warps that wait for a quorum, from two clocks after their arrival.
    pub held: Signal<Out, SlotMask>,
    /// A warp of interest,
    pub current: Signal<In, SlotIndex>,
    /// and the threads that counted at the barrier that it last left.
    pub count: Signal<Out, ThreadCount>,
}

/// Counts the warps that reach each barrier, and their threads' votes.
///
/// Shader domain; an arrival a clock, which takes effect in the next. A barrier with a quorum holds
/// its warps here. One for all warps is the block table's own, which the slots wait at on every
/// chip: this block only adds up its votes, and keeps it shut if the warps name different ones.
#[derive(LogicBlock, Part)]
pub struct NamedBarriers {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// A warp starts.
    pub start: Signal<In, Maybe<WarpIndex>>,
    /// The blocks that still have a warp. The barriers of any other are emptied.
    pub occupied: Signal<In, BlockMask>,
    /// The blocks whose barrier for all warps is shut,
    pub shut: Signal<In, BlockMask>,
    /// and those in which it has to stay so.
    pub keeps_shut: Signal<Out, BlockMask>,
    /// The cores.
    pub cores: Vec<BarrierPort>,

    arriving: Delay<Shader, Arrival>,
    /// One for each block slot.
    arrived: Vec<Reg<Shader, Arrived>>,
    /// One for each warp slot.
    waiters: Vec<Waiter>,
    /// The blocks in which two warps wait for all the others, at different barriers.
    deadlocked: Reg<Shader, BlockMask>,
}

impl NamedBarriers {
    /// The barriers of an SM of the configuration, all empty.
    pub fn new(config: &Config) -> Self {
        Self {
            cores: repeat(config.cores_per_sm, BarrierPort::default),
            arrived: repeat(config.block_slots(), Reg::default),
            waiters: repeat(config.warps, Waiter::default),
            ..Self::default()
        }
    }
}

#[hdl_fn]
impl NamedBarriers {
    /// Counts an arrival towards its quorum, and says whether it completes that.
    fn count_arrival(&mut self, arrival: Maybe<Arrival>) -> bool {
        let Arrival { block, number, quorum, .. } = arrival.data;
        let slots = self.arrived.len();
        let blocks = Array::<Arrived, MAX_BLOCKS>::from_fn(|slot| self.arrived[slot % slots].q());
        let before = blocks[block.index()];
        let warps: WarpCount = before[number.index()].resize() + 1;
        let opens = quorum.any() && warps >= quorum;
        let left: Rank = if opens { 0.into() } else { warps.resize() };
        let after = Arrived::from_fn(|n| if number == n as u64 { left } else { before[n] });
        for (slot, arrived) in self.arrived.iter_mut().enumerate() {
            if !self.occupied.val().get_bit(slot) {
                arrived.set(Arrived::default());
            } else if arrival.valid && quorum.any() && block == slot as u64 {
                arrived.set(after);
            }
        }
        opens
    }

    /// Tells each core of its own warps. Neighbouring warp slots are in different cores.
    fn answer_cores(&mut self) {
        let cores = self.cores.len();
        let slots = self.waiters.len() / cores;
        for (c, core) in self.cores.iter_mut().enumerate() {
            let (mut held, mut count) = (SlotMask::default(), ThreadCount::default());
            for slot in 0..slots {
                let waiter = &self.waiters[slot * cores + c];
                held.set_bit(slot, waiter.held.val());
                if slot == 0 || core.current.val() == slot as u64 {
                    count = waiter.count.val();
                }
            }
            core.held.next = held;
            core.count.next = count;
        }
    }
}

impl Logic for NamedBarriers {
    #[hdl_gen]
    fn update(&mut self) {
        let mut issued = Maybe::<Arrival>::default();
        for (c, core) in self.cores.iter().enumerate() {
            assert!(!(issued.valid && core.arrival.val().valid), "the cores take turns");
            issued = in_turn(c, issued, core.arrival.val());
        }
        let arrival = self.arriving.delay(issued);
        let Arrival { warp, block, number, quorum, waits, votes } = arrival.data;
        let opens = self.count_arrival(arrival);

        // Those who wait at the barrier all have its count so far, and all get the new one.
        let none = ThreadCount::default();
        let so_far = self.waiters.iter().fold(none, |sum, it| sum | it.count_there.val());
        let total = so_far + count_ones(votes).resize();
        let name = BarrierName { block, number, has_quorum: quorum.any() };
        for (index, waiter) in self.waiters.iter_mut().enumerate() {
            let own: WarpIndex = index.to_bits();
            waiter.starts.next = self.start.val().is(own);
            waiter.reached.next = Maybe::new(arrival.valid, name);
            waiter.joins.next = arrival.valid && waits && warp == own;
            waiter.total.next = total;
            waiter.opens.next = opens;
            waiter.shut.next = self.shut.val();
        }
        self.answer_cores();

        let in_hand: BlockMask = if arrival.valid { one_hot(block) } else { 0.into() };
        if !quorum.any() && self.waiters.iter().any(|it| it.waits_elsewhere.val()) {
            self.deadlocked.set(self.deadlocked.q() | in_hand);
        }
        self.keeps_shut.next = self.deadlocked.q() | in_hand;
    }
}
