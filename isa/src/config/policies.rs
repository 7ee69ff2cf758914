//! The fields that are a choice among names.

use serde::{Deserialize, Serialize};

/// Which ready warp issues.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Policy {
    /// The warp whose last turn is longest ago.
    #[default]
    RoundRobin,
    /// The warp that was launched first.
    OldestFirst,
    /// The same warp until it stalls, then the oldest.
    GreedyThenOldest,
    /// The warp that is furthest behind in the code, then the oldest.
    LowestPc,
}

/// Which line of a full set a cache replaces.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Replacement {
    /// The one that was filled first.
    #[default]
    Fifo,
    /// The one whose last use is longest ago.
    Lru,
    /// Any, by a pseudo-random sequence.
    Random,
}

/// What a store does to a cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WritePolicy {
    /// It goes on to memory, and its line leaves the cache.
    #[default]
    Evict,
    /// It goes on to memory, and also changes its line if that is there.
    Through,
    /// It stays in the cache until its line is replaced, or the launch ends.
    Back,
}

impl WritePolicy {
    pub(super) fn back() -> Self {
        Self::Back
    }
}

/// A kind of DRAM. A channel of any moves 16 bytes in a memory clock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dram {
    /// 64 pins at double data rate.
    #[default]
    Gddr3,
    /// 32 pins at quadruple data rate.
    Gddr5,
    /// 32 pins in two halves that work apart.
    Gddr6,
}
