//! The SM's event counters.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, host};
use tesla_vocabulary::{Op, Wait};

use crate::lsu::LsuEvents;
use crate::types::{Activity, Caches, Mask, Unit};

/// What happens in one clock, outside the scheduler's `Activity`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
pub struct Events {
    /// A branch splits a warp.
    pub diverged: bool,
    /// A register read or write loses its bank.
    pub bank_conflict: bool,
    /// The caches that hit.
    pub hits: Caches,
    /// The caches that begin a fill.
    pub misses: Caches,
    /// What the load/store unit does.
    pub lsu: LsuEvents,
}

/// A bit for each `tesla_isa::host::Counter` that counts by one, under its name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Wire)]
struct Increments {
    warp_instructions: bool,
    dual_issues: bool,
    divergent_branches: bool,
    global_load_transactions: bool,
    global_store_transactions: bool,
    local_load_transactions: bool,
    local_store_transactions: bool,
    shared_conflict_replays: bool,
    register_bank_conflicts: bool,
    instruction_cache_hits: bool,
    instruction_cache_misses: bool,
    constant_cache_hits: bool,
    constant_cache_misses: bool,
    active_slots: bool,
    stall_unit: bool,
    stall_result: bool,
    stall_fetch: bool,
    stall_memory: bool,
    stall_miss: bool,
    stall_barrier: bool,
    global_atomic_transactions: bool,
    texture_requests: bool,
    fp64_instructions: bool,
}

const EVENTS: usize = Increments::BITS;
/// The other counters, each of which adds up the bits of a mask.
const SUMS: [host::Counter; 2] = [host::Counter::ThreadInstructions, host::Counter::WarpSlots];

/// Counts events two or three clocks after they happen, off everyone else's critical path.
#[derive(LogicBlock, Part)]
pub struct Counters {
    /// The shader clock.
    pub clock: Signal<In, Clk<Shader>>,
    /// Start again from zero.
    pub clear: Signal<In, bool>,
    /// What the scheduler does.
    pub activity: Signal<In, Activity>,
    /// What else happens.
    pub events: Signal<In, Events>,
    /// The counter to read.
    pub select: Signal<In, Bits<5>>,
    /// Its value; zero if there is none.
    pub value: Signal<Out, Word>,

    flags: Cast<Increments, Bits<EVENTS>>,
    happened: Reg<Shader, Bits<EVENTS>>,
    /// One for each event that can happen on this chip,
    tallies: Vec<Counter<Shader, 1>>,
    /// with that event's bit,
    tally_events: Vec<Constant<Bits<EVENTS>>>,
    /// and the index by which the host knows it.
    tally_indices: Vec<Constant<Bits<5>>>,
    masks: [Reg<Shader, Mask>; 2],
    ones: [Ones; 2],
    amounts: [Reg<Shader, Bits<6>>; 2],
    sums: [Counter<Shader, 6>; 2],
    sum_indices: [Constant<Bits<5>>; 2],
    add: Signal<Local, Increments>,
    stall: Signal<Local, Wait>,
}

impl Counters {
    /// The counters of the units that the configuration has, all zero.
    pub fn new(config: &Config) -> Self {
        let events = Increments::shape().parts();
        let (tally_events, tally_indices): (Vec<_>, Vec<_>) = host::Counter::ALL
            .iter()
            .filter(|counter| match counter {
                host::Counter::GlobalAtomicTransactions => config.global_atomics,
                host::Counter::TextureRequests => config.textures,
                host::Counter::Fp64Instructions => config.fp64,
                _ => true,
            })
            .filter_map(|&counter| {
                let bit = events.iter().position(|(name, ..)| name == counter.name())?;
                Some((constant(1 << bit), constant(counter as usize)))
            })
            .unzip();
        Self {
            tallies: repeat(tally_events.len(), Counter::default),
            tally_events,
            tally_indices,
            sum_indices: SUMS.map(|counter| constant(counter as usize)),
            ..Self::default()
        }
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        self.add.next.warp_instructions = self.activity.val().issue.valid;
        self.add.next.dual_issues = self.activity.val().issue.valid
            && self.activity.val().issue.data.op == Op::Fmul
            && self.activity.val().issue.data.unit == Unit::Sfu;
        self.add.next.fp64_instructions =
            self.activity.val().issue.valid && self.activity.val().issue.data.unit == Unit::Fp64;
        self.add.next.divergent_branches = self.events.val().diverged;
        self.add.next.global_load_transactions = self.events.val().lsu.global_load;
        self.add.next.global_store_transactions = self.events.val().lsu.global_store;
        self.add.next.local_load_transactions = self.events.val().lsu.local_load;
        self.add.next.local_store_transactions = self.events.val().lsu.local_store;
        self.add.next.global_atomic_transactions = self.events.val().lsu.global_atomic;
        self.add.next.texture_requests = self.events.val().lsu.texture;
        self.add.next.shared_conflict_replays = self.events.val().lsu.replay;
        self.add.next.register_bank_conflicts = self.events.val().bank_conflict;
        self.add.next.instruction_cache_hits = self.events.val().hits.instruction;
        self.add.next.instruction_cache_misses = self.events.val().misses.instruction;
        self.add.next.constant_cache_hits = self.events.val().hits.constant;
        self.add.next.constant_cache_misses = self.events.val().misses.constant;
        self.add.next.active_slots = self.activity.val().stall.valid;
        self.stall.next = Wait::Free;
        if self.activity.val().stall.valid {
            self.stall.next = self.activity.val().stall.data;
        }
        self.add.next.stall_unit = self.stall.val() == Wait::Unit;
        self.add.next.stall_result = self.stall.val() == Wait::Result;
        self.add.next.stall_fetch = self.stall.val() == Wait::Fetch;
        self.add.next.stall_memory = self.stall.val() == Wait::Memory;
        self.add.next.stall_miss = self.stall.val() == Wait::Miss;
        self.add.next.stall_barrier = self.stall.val() == Wait::Barrier;

        self.flags.from.next = self.add.val();
        self.happened.d.next = self.flags.to.val();
        self.value.next = 0.into();
        for i in 0..self.tallies.len() {
            self.tallies[i].clear.next = self.clear.val();
            self.tallies[i].amount.next =
                (self.happened.q.val() & self.tally_events[i].val()).any().into();
            if self.select.val() == self.tally_indices[i].val() {
                self.value.next = self.tallies[i].total.val();
            }
        }

        self.masks[0].d.next = 0.into();
        if self.add.val().warp_instructions {
            self.masks[0].d.next = self.activity.val().issue.data.mask;
        }
        self.masks[1].d.next = 0.into();
        if self.add.val().active_slots {
            self.masks[1].d.next = self.activity.val().resident;
        }
        for i in 0..2 {
            self.ones[i].mask.next = self.masks[i].q.val();
            self.amounts[i].d.next = self.ones[i].count.val();
            self.sums[i].clear.next = self.clear.val();
            self.sums[i].amount.next = self.amounts[i].q.val();
            if self.select.val() == self.sum_indices[i].val() {
                self.value.next = self.sums[i].total.val();
            }
        }
    }
}
