//! What a warp can be doing, and what that is called.

use serde::Serialize;

/// What a warp does in an issue slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// There is none.
    #[default]
    Empty,
    /// It could issue, but another does.
    Ready,
    /// It waits for a busy unit.
    Unit,
    /// It waits for an arithmetic result.
    Result,
    /// It waits for memory.
    Memory,
    /// It waits for its next instruction.
    Fetch,
    /// It waits for a cache.
    Miss,
    /// It waits at a barrier.
    Barrier,
    /// It has exited, and waits for its last instructions.
    Drain,
    /// It issues.
    Issue,
}

/// The words for a [`State`].
#[derive(Clone, Copy, Debug, Serialize)]
pub struct StateNames {
    /// Ours.
    pub name: &'static str,
    /// What a warp in that state waits for.
    pub awaits: &'static str,
    /// The warp states among which Nsight Compute would divide it.
    pub nsight: &'static str,
}

impl State {
    /// How many there are.
    pub const COUNT: usize = Self::Issue as usize + 1;

    /// The words for each, in order.
    pub const NAMES: [StateNames; Self::COUNT] = [
        names("no warp", "", ""),
        names("ready", "their turn", "Not Selected"),
        names(
            "busy unit",
            "a busy unit",
            "Math Pipe Throttle, MIO Throttle, LG Throttle, Tex Throttle",
        ),
        names("result", "arithmetic results", "Wait, Short Scoreboard"),
        names("memory", "memory", "Long Scoreboard, Short Scoreboard"),
        names("fetch", "their next instruction", "No Instructions, Branch Resolving"),
        names("cache miss", "the instruction or constant cache", "No Instructions, IMC Miss"),
        names("barrier", "a barrier", "Barrier"),
        names("exited", "their last instructions", "Drain"),
        names("issue", "", "Selected"),
    ];

    /// The words for this one.
    pub fn names(self) -> StateNames {
        Self::NAMES[self as usize]
    }
}

const fn names(name: &'static str, awaits: &'static str, nsight: &'static str) -> StateNames {
    StateNames { name, awaits, nsight }
}
