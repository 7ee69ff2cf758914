//! The SM's event counters.

use tesla_hdl::prelude::*;
use tesla_isa::{Config, host};
use tesla_ray::RayEvents;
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
    /// The cores whose tensor cores work.
    pub tensors: Bits<2>,
    /// What the RT core does.
    pub ray: RayEvents,
}

/// The counters that add up the bits of a mask.
const SUMS: [host::Counter; 3] =
    [host::Counter::ThreadInstructions, host::Counter::WarpSlots, host::Counter::TensorClocks];
/// The others count events, by one.
const EVENTS: usize = host::Counter::ALL.len() - SUMS.len();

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
    /// The event of each of those bits,
    _kinds: Vec<host::Counter>,
    /// and its counter, if it can happen on this chip.
    tallies: Vec<Option<Counter<Shader, 1>>>,
    masks: Vec<Reg<Shader, Mask>>,
    amounts: Vec<Reg<Shader, Bits<6>>>,
    sums: Vec<Counter<Shader, 6>>,
}

impl Counters {
    /// The counters of the units that the configuration has, all zero.
    pub fn new(config: &Config) -> Self {
        let kinds: Vec<_> =
            host::Counter::ALL.iter().copied().filter(|it| !SUMS.contains(it)).collect();
        let can_happen = |kind: &host::Counter| match kind {
            host::Counter::GlobalAtomicTransactions => config.global_atomics,
            host::Counter::TextureRequests => config.textures,
            host::Counter::Fp64Instructions => config.fp64,
            host::Counter::L1Hits | host::Counter::L1Misses => config.l1_bytes > 0,
            host::Counter::TensorInstructions => config.tensor_cores,
            host::Counter::Rays | host::Counter::RayNodes | host::Counter::RayTriangles => {
                config.rt_core
            }
            _ => true,
        };
        let tallies = kinds.iter().map(|kind| can_happen(kind).then(Counter::default)).collect();
        let sums = SUMS.len() - usize::from(!config.tensor_cores);
        Self {
            _kinds: kinds,
            tallies,
            masks: repeat(sums, Reg::default),
            amounts: repeat(sums, Reg::default),
            sums: repeat(sums, Counter::default),
            ..Self::default()
        }
    }

    /// The event of the counter with this bit happens in this clock.
    #[hdl_fn]
    fn happens(&self, bit: usize) -> bool {
        let Activity { issue, stall, .. } = self.activity.val();
        let Events { diverged, bank_conflict, hits, misses, lsu, ray, .. } = self.events.val();
        let unit = issue.map(|it| it.unit);
        match self._kinds[bit] {
            host::Counter::WarpInstructions => issue.valid,
            host::Counter::DualIssues => unit.is(Unit::Sfu) && issue.data.op == Op::Fmul,
            host::Counter::DivergentBranches => diverged,
            host::Counter::GlobalLoadTransactions => lsu.global_load,
            host::Counter::GlobalStoreTransactions => lsu.global_store,
            host::Counter::LocalLoadTransactions => lsu.local_load,
            host::Counter::LocalStoreTransactions => lsu.local_store,
            host::Counter::SharedConflictReplays => lsu.replay,
            host::Counter::RegisterBankConflicts => bank_conflict,
            host::Counter::InstructionCacheHits => hits.instruction,
            host::Counter::InstructionCacheMisses => misses.instruction,
            host::Counter::ConstantCacheHits => hits.constant,
            host::Counter::ConstantCacheMisses => misses.constant,
            host::Counter::ActiveSlots => stall.valid,
            host::Counter::StallUnit => stall.is(Wait::Unit),
            host::Counter::StallResult => stall.is(Wait::Result),
            host::Counter::StallFetch => stall.is(Wait::Fetch),
            host::Counter::StallMemory => stall.is(Wait::Memory),
            host::Counter::StallMiss => stall.is(Wait::Miss),
            host::Counter::StallBarrier => stall.is(Wait::Barrier),
            host::Counter::GlobalAtomicTransactions => lsu.global_atomic,
            host::Counter::TextureRequests => lsu.texture,
            host::Counter::Fp64Instructions => unit.is(Unit::Fp64),
            host::Counter::L1Hits => lsu.l1_hit,
            host::Counter::L1Misses => lsu.l1_miss,
            host::Counter::TensorInstructions => unit.is(Unit::Tensor),
            host::Counter::Rays => ray.ray,
            host::Counter::RayNodes => ray.node,
            host::Counter::RayTriangles => ray.triangle,
            host::Counter::ThreadInstructions
            | host::Counter::WarpSlots
            | host::Counter::TensorClocks => false,
        }
    }
}

impl Logic for Counters {
    #[hdl_gen]
    fn update(&mut self) {
        let Activity { issue, stall, resident, .. } = self.activity.val();
        self.happened.set((0..EVENTS).mask(|bit| self.happens(bit)));
        self.value.next = 0.into();
        for bit in 0..EVENTS {
            if let Some(tally) = &mut self.tallies[bit] {
                tally.clear.next = self.clear.val();
                tally.amount.next = self.happened.q().get_bits(bit);
                if self.select.val() == self._kinds[bit] as u64 {
                    self.value.next = tally.total.val();
                }
            }
        }

        self.masks[0].set(if issue.valid { issue.data.mask } else { 0.into() });
        self.masks[1].set(if stall.valid { resident } else { 0.into() });
        if self.masks.len() == SUMS.len() {
            self.masks[2].set(self.events.val().tensors.resize());
        }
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
