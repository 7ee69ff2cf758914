//! The SM's event counters.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, host};
use tesla_vocabulary::{Op, Wait};

use crate::activity::Activity;
use crate::lsu::LsuEvents;
use crate::types::{Caches, Mask, Unit};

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

    happened: Reg<Shader, Bits<EVENTS>>,
    /// One for each event that can happen on this chip,
    tallies: Vec<Counter<Shader, 1>>,
    /// with that event's bit, and the index by which the host knows it.
    _wiring: Vec<(usize, u64)>,
    masks: [Reg<Shader, Mask>; SUMS.len()],
    amounts: [Reg<Shader, Bits<6>>; SUMS.len()],
    sums: [Counter<Shader, 6>; SUMS.len()],
}

impl Counters {
    /// The counters of the units that the configuration has, all zero.
    pub fn new(config: &Config) -> Self {
        let events = Increments::shape().parts();
        let wiring: Vec<_> = host::Counter::ALL
            .iter()
            .filter(|counter| match counter {
                host::Counter::GlobalAtomicTransactions => config.global_atomics,
                host::Counter::TextureRequests => config.textures,
                host::Counter::Fp64Instructions => config.fp64,
                _ => true,
            })
            .filter_map(|&counter| {
                let bit = events.iter().position(|(name, ..)| name == counter.name())?;
                Some((bit, counter as u64))
            })
            .collect();
        Self { tallies: repeat(wiring.len(), Counter::default), _wiring: wiring, ..Self::default() }
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        let Activity { issue, stall, resident, .. } = self.activity.val();
        let Events { diverged, bank_conflict, hits, misses, lsu } = self.events.val();
        let unit = issue.map(|it| it.unit);
        let increments = Increments {
            warp_instructions: issue.valid,
            dual_issues: unit.is(Unit::Sfu) && issue.data.op == Op::Fmul,
            divergent_branches: diverged,
            global_load_transactions: lsu.global_load,
            global_store_transactions: lsu.global_store,
            local_load_transactions: lsu.local_load,
            local_store_transactions: lsu.local_store,
            shared_conflict_replays: lsu.replay,
            register_bank_conflicts: bank_conflict,
            instruction_cache_hits: hits.instruction,
            instruction_cache_misses: misses.instruction,
            constant_cache_hits: hits.constant,
            constant_cache_misses: misses.constant,
            active_slots: stall.valid,
            stall_unit: stall.is(Wait::Unit),
            stall_result: stall.is(Wait::Result),
            stall_fetch: stall.is(Wait::Fetch),
            stall_memory: stall.is(Wait::Memory),
            stall_miss: stall.is(Wait::Miss),
            stall_barrier: stall.is(Wait::Barrier),
            global_atomic_transactions: lsu.global_atomic,
            texture_requests: lsu.texture,
            fp64_instructions: unit.is(Unit::Fp64),
        };
        self.happened.set(increments.cast());
        self.value.next = 0.into();
        for (tally, &(bit, index)) in self.tallies.iter_mut().zip(&self._wiring) {
            tally.clear.next = self.clear.val();
            tally.amount.next = self.happened.q().get_bits(bit);
            if self.select.val() == index {
                self.value.next = tally.total.val();
            }
        }

        self.masks[0].set(if issue.valid { issue.data.mask } else { 0.into() });
        self.masks[1].set(if stall.valid { resident } else { 0.into() });
        for (i, sum) in self.sums.iter_mut().enumerate() {
            self.amounts[i].set(count_ones(self.masks[i].q()));
            sum.clear.next = self.clear.val();
            sum.amount.next = self.amounts[i].q();
            if self.select.val() == SUMS[i] as u64 {
                self.value.next = sum.total.val();
            }
        }
    }
}
