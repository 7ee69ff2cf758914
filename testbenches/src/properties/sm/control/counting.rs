//! What each counter counts.

use tesla_hw::prelude::*;
use tesla_hw::sm::activity::Activity;
use tesla_hw::sm::control::Events;
use tesla_hw::sm::types::{Mask, Unit};
use tesla_hw::vocabulary::{Op, Wait};
use tesla_isa::Config;
use tesla_isa::host::Counter;

/// What one clock adds to `counter`.
pub fn amount(counter: Counter, activity: &Activity, events: &Events, config: &Config) -> u32 {
    let Activity { issue, stall, resident, .. } = *activity;
    let issued = |unit| issue.valid && issue.data.unit == unit;
    let stalled = |wait| stall.valid && stall.data == wait;
    let ones = |counts: bool, mask: Mask| u32::from(counts) * mask.to_u32().count_ones();
    u32::from(match counter {
        Counter::ThreadInstructions => return ones(issue.valid, issue.data.mask),
        Counter::WarpSlots => return ones(stall.valid, resident),
        Counter::TensorClocks => return ones(config.tensor_cores, events.tensors.resize()),
        Counter::TensorInstructions => config.tensor_cores && issued(Unit::Tensor),
        Counter::Rays => config.rt_core && events.ray.ray,
        Counter::RayNodes => config.rt_core && events.ray.node,
        Counter::RayTriangles => config.rt_core && events.ray.triangle,
        Counter::WarpInstructions => issue.valid,
        Counter::DualIssues => issued(Unit::Sfu) && issue.data.op == Op::Fmul,
        Counter::Fp64Instructions => config.fp64 && issued(Unit::Fp64),
        Counter::DivergentBranches => events.diverged,
        Counter::GlobalLoadTransactions => events.lsu.global_load,
        Counter::GlobalStoreTransactions => events.lsu.global_store,
        Counter::LocalLoadTransactions => events.lsu.local_load,
        Counter::LocalStoreTransactions => events.lsu.local_store,
        Counter::GlobalAtomicTransactions => config.global_atomics && events.lsu.global_atomic,
        Counter::TextureRequests => config.textures && events.lsu.texture,
        Counter::L1Hits => config.l1_bytes > 0 && events.lsu.l1_hit,
        Counter::L1Misses => config.l1_bytes > 0 && events.lsu.l1_miss,
        Counter::SharedConflictReplays => events.lsu.replay,
        Counter::RegisterBankConflicts => events.bank_conflict,
        Counter::InstructionCacheHits => events.hits.instruction,
        Counter::InstructionCacheMisses => events.misses.instruction,
        Counter::ConstantCacheHits => events.hits.constant,
        Counter::ConstantCacheMisses => events.misses.constant,
        Counter::ActiveSlots => stall.valid,
        Counter::StallUnit => stalled(Wait::Unit),
        Counter::StallResult => stalled(Wait::Result),
        Counter::StallFetch => stalled(Wait::Fetch),
        Counter::StallMemory => stalled(Wait::Memory),
        Counter::StallMiss => stalled(Wait::Miss),
        Counter::StallBarrier => stalled(Wait::Barrier),
    })
}
